"""The engine's promises hold with an agent's calls mixed in at seeded random moments."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import soxr
from helpers import RATE, cut, final_pieces, labels

from streamdiar import Diarizer, Event, Update, join_turns

SECONDS, CALLS = 20, ["flush"] * 8 + ["skip"] * 4 + ["rename"] * 3 + ["enroll", "fall_back", "fall_back"]
CASES = [
    (16_000, {}),
    (44_100, {"latency": 0.5}),
    (8_000, {"activity": "energy", "latency": 3}),
    (22_050, {"method": "bic"}),
]


def play(demo, seed, *, chopped):
    """One script's updates. If `chopped`, its bytes are cut anywhere, and the stream is twice saved and restored."""
    (rate, settings), script, knife = CASES[seed], *np.random.default_rng(seed).spawn(2)
    start = script.uniform(0, 20)
    data = (soxr.resample(cut(demo[0], start, start + SECONDS), RATE, rate) * 30_000).astype("<i2").tobytes()
    moments = np.sort(script.integers(0, len(data), len(CALLS)))  # even inside a sample
    moments[5] = moments[4]
    stream, updates, restores = Diarizer(rate, **settings), [], knife.choice(len(CALLS), 2)
    calls = [*script.permutation(CALLS), "finish"]
    for number, (call, audio) in enumerate(zip(calls, np.split(np.frombuffer(data, np.uint8), moments), strict=True)):
        edges = np.cumsum(np.exp(knife.uniform(-1, 10, 300 * chopped)).astype(int))
        for piece in np.split(audio, edges[edges < len(audio)]):
            updates.append(stream.push(piece.tobytes()))
            assert updates[-1].final_until >= stream.seconds - stream.settings.latency - 1e-9
        if call in ("flush", "finish"):
            updates.append(getattr(stream, call)())
            assert (updates[-1].final_until, updates[-1].pending) == (stream.seconds, ())
        elif call == "skip":
            stream.skip(script.choice([0, 0.003, 0.02, 1.7, 86_400]))
        elif call == "rename" and (heard := sorted(labels(updates[-1].pending))):
            stream.rename(heard[0], str(script.choice(["Ana", "Bo"])))
        elif call == "enroll" and stream.settings.method != "bic":
            stream.enroll("Cy", cut(demo[0], 12.5, 17.8), RATE)
        elif call == "fall_back":
            stream.fall_back(call not in calls[:number])
        if chopped and number in restores:
            stream = Diarizer.restore(stream.save())
    return updates


@pytest.fixture(scope="module", params=range(len(CASES)), ids=lambda seed: str(CASES[seed]))
def runs(request, demo):
    return [play(demo, request.param, chopped=chopped) for chopped in (False, True)]


def gathered(updates, field):
    return [item for update in updates for item in getattr(update, field)]


def test_chunking_and_checkpoints_change_nothing(runs):
    for field in ("final", "events", "aliases", "changes"):
        assert gathered(runs[0], field) == gathered(runs[1], field)
    assert len(labels(final_pieces(runs[0]))) > 1 and gathered(runs[0], "aliases")


def test_final_labels_are_only_ever_added_to(runs):
    for earlier, update in pairwise([Update((), (), 0.0), *runs[1]]):
        assert earlier.final_until <= update.final_until
        assert all(earlier.final_until <= turn.start < turn.end <= update.final_until for turn in update.final)
        assert all(update.final_until <= turn.start < turn.end for turn in update.pending)


def test_each_turn_has_one_start_and_one_stop_in_order(runs):
    events, turns = gathered(runs[1], "events"), join_turns(final_pieces(runs[1]))
    starts = Counter(Event("start", turn.speaker, turn.start) for turn in turns)
    assert Counter(events) == starts + Counter(Event("stop", turn.speaker, turn.end) for turn in turns)
    assert all(earlier.time <= later.time for earlier, later in pairwise(events))
