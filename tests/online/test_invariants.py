"""The engine's promises, as properties of seeded random conversations between the demo's synthetic voices."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import pairwise, zip_longest

import numpy as np
import pytest
import soxr
from helpers import RATE, cut, final_pieces, in_new_process, labels, stream

from streamdiar import Diarizer, Update

SECONDS = 14
CASES = [  # detector, sample rate, latency
    ("neural", 16_000, 1.0),
    ("neural", 44_100, 2.0),
    ("neural", 16_000, 5.0),
    ("energy", 16_000, 2.0),
    ("energy", 44_100, 0.5),
    ("energy", 44_100, 1.37),
]


@dataclass
class Run:
    """A conversation, and what it gives when pushed whole."""

    audio: np.ndarray
    rate: int
    settings: dict
    updates: list[Update]
    seed: int

    def again(self, chunks):
        return stream(chunks, self.rate, **self.settings)

    def diarizer(self):
        return Diarizer(self.rate, **self.settings)


def conversation(demo, rate, rng):
    """Turns of random length and level that may overlap or leave pauses, over faint noise."""
    samples, turns = demo
    audio = rng.normal(0, 1e-3, (SECONDS + 6) * RATE).astype(np.float32)
    time, first = rng.uniform(0, 0.5), rng.integers(3)
    for turn in (turns[first:3] + turns[:first]) * 2:
        if time < SECONDS:
            speech = cut(samples, turn.start, turn.start + rng.uniform(3.5, 5))
            audio[round(time * RATE) :][: len(speech)] += rng.uniform(0.4, 1) * speech
            time += len(speech) / RATE + rng.uniform(-0.8, 0.8)
    return soxr.resample(audio[: SECONDS * RATE + rng.integers(RATE)], RATE, rate)


def random_chunks(audio, rng):
    """From no samples at all to seconds of them."""
    edges = np.cumsum(np.exp(rng.uniform(-1, 11, 1000)).astype(int))
    return np.split(audio, edges[edges < len(audio)])


def outcome(updates):
    return final_pieces(updates), [alias for update in updates for alias in update.aliases], updates[-1].final_until


def before(time, updates):
    return {replace(piece, end=min(piece.end, time)) for piece in final_pieces(updates) if piece.start < time}


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "{}-{}Hz-{}s".format(*case))
def run(request, demo):
    activity, rate, latency = request.param
    seed, settings = CASES.index(request.param), {"activity": activity, "latency": latency}
    audio = conversation(demo, rate, np.random.default_rng(seed))
    updates = stream([audio], rate, **settings)
    assert len(labels(final_pieces(updates))) > 1, "with a single label, the properties would say little"
    return Run(audio, rate, settings, updates, seed)


@pytest.fixture
def rng(run):
    return np.random.default_rng([run.seed, 1])


def test_any_chunking_gives_the_same_final_turns(run, rng):
    for chunks in (random_chunks(run.audio, rng), np.array_split(run.audio, 100 * SECONDS)):
        assert outcome(run.again(chunks)) == outcome(run.updates)


def test_cutting_a_recording_short_changes_no_label_older_than_the_latency(run, rng):
    for length in rng.integers(6 * run.rate, len(run.audio), 2):
        settled = length / run.rate - run.settings["latency"]
        assert before(settled, run.again([run.audio[:length]])) == before(settled, run.updates) != set()


def test_labels_are_final_within_the_latency_at_every_sample(run):
    # Updates fall on the 10 ms frames, and the worst moment is one sample before one.
    diarizer, size = run.diarizer(), run.rate // 100
    for start in range(0, 8 * run.rate, size):
        update = diarizer.push(run.audio[start : start + size - 1])
        assert update.final_until >= (start + size - 1) / run.rate - run.settings["latency"]
        update = diarizer.push(run.audio[start + size - 1 : start + size])
        assert update.final_until >= (start + size) / run.rate - run.settings["latency"] - 1e-9


def test_updates_only_ever_add_to_what_is_final(run, rng):
    updates = run.again(random_chunks(run.audio, rng))
    for earlier, update in pairwise([Update((), (), 0.0), *updates]):
        assert earlier.final_until <= update.final_until
        assert all(earlier.final_until <= turn.start < turn.end <= update.final_until for turn in update.final)
        assert all(update.final_until <= turn.start < turn.end for turn in update.pending)
        assert all(0 <= turn.confidence <= 1 for turn in update.final + update.pending)


def test_nobody_overlaps_themselves(run):
    pieces = sorted(final_pieces(run.updates), key=lambda piece: (piece.speaker, piece.start))
    assert all(first.end <= second.start for first, second in pairwise(pieces) if first.speaker == second.speaker)


def test_interleaved_streams_do_not_affect_each_other(run, rng, demo):
    ours, theirs, updates = run.diarizer(), run.diarizer(), []
    other_audio = conversation(demo, run.rate, rng)
    for chunk, other in zip_longest(random_chunks(run.audio, rng), random_chunks(other_audio, rng), fillvalue=[]):
        theirs.push(other)
        updates.append(ours.push(chunk))
    theirs.finish()
    assert outcome([*updates, ours.finish()]) == outcome(run.updates)


def test_a_stream_restored_from_its_saved_state_carries_on_unchanged(run, rng):
    diarizer, updates = run.diarizer(), []
    for chunk in np.split(run.audio, np.sort(rng.integers(len(run.audio), size=4))):
        updates.append(diarizer.push(chunk))
        diarizer = Diarizer.restore(diarizer.save())
    assert outcome([*updates, diarizer.finish()]) == outcome(run.updates)


@pytest.mark.parametrize("run", [CASES[1], CASES[3]], indirect=True, ids=["neural", "energy"])
def test_five_runs_are_identical_in_any_thread_or_process(run):
    with ThreadPoolExecutor(3) as pool:
        repeats = list(pool.map(run.again, [[run.audio]] * 3))
    assert [*repeats, in_new_process(run.again, [run.audio])] == [run.updates] * 4


def container_sizes(value, path="state"):
    """The number of items under each name in a state. Anything but plain data is refused."""
    if isinstance(value, np.ndarray):
        assert value.dtype != object, path
        return Counter({path: value.size})
    if value is None or isinstance(value, int | float | str | bytes | np.generic):
        return Counter({path: len(value) if isinstance(value, str | bytes) else 1})
    if is_dataclass(value):
        parts = [(f"{path}.{field.name}", getattr(value, field.name)) for field in fields(value)]
    else:
        assert isinstance(value, list | tuple | set | dict), f"{path} is a {type(value).__name__}, not plain data"
        parts = [(path, item) for item in (value.items() if isinstance(value, dict) else value)]
    sizes = Counter()
    for name, part in parts:
        sizes.update(container_sizes(part, name))
    return sizes


# The recent turns take five minutes to fill. The cheap detector runs long enough to hold them to a bound too.
@pytest.mark.parametrize(("activity", "repeats", "filling"), [("energy", 7, ()), ("neural", 2, "state.recent")])
def test_state_is_plain_data_and_no_part_of_it_keeps_growing(demo, activity, repeats, filling):
    diarizer = Diarizer(activity=activity, memory=16, latency=5)
    peaks = [Counter(), Counter()]
    for peak in peaks:
        for chunk in np.array_split(demo[0], 4) * repeats:
            diarizer.push(chunk)
            peak |= container_sizes([part for name, part in vars(diarizer._stream).items() if name != "setup"])
    early, late = peaks
    grown = {name for name, size in late.items() if size > 1.5 * early[name] + 8 and not name.startswith(filling)}
    assert {name: (early[name], late[name]) for name in grown} == {}
