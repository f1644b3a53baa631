"""The BIC paper's experiment, and live BIC's speaker counts, accuracy, delay and cost.

python -m benchmarks.bic_paper DATA

The paper's own corpus is not public. The conversations are simulated from the readers in DATA/train.
"""

import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.common import SETS, find_recordings, new_parser, print_header, print_row, run
from benchmarks.pairs import Conversation, conversations
from benchmarks.speech import read_turns
from streamdiar import Diarizer, Settings, StreamdiarError, Turn, Update, diarize, join_turns
from streamdiar.audio.frames import CHUNK_SECONDS
from streamdiar.audio.intake import Intake
from streamdiar.audio.sources import open_file
from streamdiar.bic import offline as bic
from streamdiar.clock import FRAME_RATE, SAMPLE_RATE
from streamdiar.frontend.chunks import offline_intake
from streamdiar.results.scoring import Errors, score

TOLERANCE_SECONDS = 0.25  # between a change point and the new speaker's start
CALLS = ("MUL", "SNG", "auto_repairs", "phone2")
BASELINES: dict[str, dict[str, Any]] = {
    f"{metric.title()}, {count}": {"method": "distance", "metric": metric, "coefficients": count}
    for metric in ("euclidean", "mahalanobis")
    for count in (12, 13)
} | {"Pitch": {"method": "pitch"}}
BIC_SYSTEMS: dict[str, dict[str, Any]] = {
    f"BIC, {name}{refined}": {"method": "bic", "refinement": refinement, **features}
    for name, features in (("MFCC", {}), ("MFCC and deltas", {"deltas": 1}), ("LPCC", {"cepstra": "lpcc"}))
    for refined, refinement in (("", "none"), (", refined", "window"))
}


def changes_of(turns: Iterable[Turn]) -> np.ndarray:
    ordered = sorted(turns, key=lambda turn: turn.start)
    return np.array([turn.start for before, turn in pairwise(ordered) if turn.speaker != before.speaker])


def matches(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.abs(true[:, None] - found) <= TOLERANCE_SECONDS


def change_errors(talks: Sequence[Conversation], found: Iterable[np.ndarray]) -> str:
    """Missed, as a share of the true changes, and false, as a share of those found."""
    tables = [matches(changes_of(talk.turns), own) for talk, own in zip(talks, found, strict=True)]
    missed, false = (np.concatenate([~table.any(axis) for table in tables]) for axis in (1, 0))
    return f"{100 * missed.mean():.0f} / {100 * false.sum() / max(len(false), 1):.0f}"


def der(pairs: Iterable[tuple[Iterable[Turn], Iterable[Turn]]]) -> str:
    return f"{100 * sum((score(true, found) for true, found in pairs), Errors()).der:.1f}"


def run_system(talk: Conversation, options: dict[str, Any]) -> tuple[list[Turn], list[Turn], np.ndarray]:
    """Turns with two speakers given, turns with the count unknown, and the change points before clustering."""
    if options["method"] != "bic":
        given, unknown = (list(diarize(talk.samples, SAMPLE_RATE, speakers=count, **options)) for count in (2, None))
        return given, unknown, np.zeros(0)
    settings = Settings(**options)
    blocks = offline_intake(SAMPLE_RATE, settings).read([talk.samples])
    pieces = list(bic.find_pieces(blocks, settings))
    given, unknown = (join_turns(bic.label_pieces(pieces, Settings(speakers=count, **options))) for count in (2, None))
    return given, unknown, np.array([piece.change / FRAME_RATE for piece in pieces if piece.change is not None])


def offline_table(talks: Sequence[Conversation]) -> None:
    columns = "DER, 2 given", "DER", "like pitch", "unlike pitch", "Found 2", "Detected: missed / false"
    print_header(["Method", *columns, "Final: missed / false"])
    for name, options in (BASELINES | BIC_SYSTEMS).items():
        given, unknown, detected = zip(*(run_system(talk, options) for talk in talks), strict=True)
        scored = [(talk.turns, turns, talk.like_pitch) for talk, turns in zip(talks, unknown, strict=True)]
        cells = [
            der(zip((talk.turns for talk in talks), given, strict=True)),
            *(der(row[:2] for row in scored if row[2] in kinds) for kinds in ((True, False), (True,), (False,))),
            f"{sum(len({turn.speaker for turn in turns}) == 2 for turns in unknown)} of {len(talks)}",
            change_errors(talks, detected) if name in BIC_SYSTEMS else "",
            change_errors(talks, map(changes_of, unknown)),
        ]
        print_row([name, *cells])


def stream(samples: np.ndarray) -> tuple[list[Update], float]:
    """An update for each chunk, and the CPU seconds that they took."""
    size, started = round(CHUNK_SECONDS * SAMPLE_RATE), time.process_time()
    diarizer = Diarizer(method="bic")
    updates = [diarizer.push(samples[start : start + size]) for start in range(0, len(samples), size)]
    return [*updates, diarizer.finish()], time.process_time() - started


def delays(true: np.ndarray, found: Sequence[tuple[float, int]]) -> list[float]:
    """From each true change that was found to the end of the chunk whose update told of it."""
    table = matches(true, np.array([change for change, _ in found]))
    return [(found[row.argmax()][1] + 1) * CHUNK_SECONDS - at for at, row in zip(true, table, strict=True) if row.any()]


def live_row(name: str, recordings: Iterable[tuple[np.ndarray, list[Turn]]]) -> None:
    scored, counts, waits, cpu, audio = [], [], [], 0.0, 0.0
    for samples, reference in recordings:
        updates, seconds = stream(samples)
        turns = join_turns(piece for update in updates for piece in update.final)
        found = [(change, index) for index, update in enumerate(updates) for change in update.changes]
        waits += delays(changes_of(reference), found)
        scored.append((reference, turns))
        counts.append(str(len({turn.speaker for turn in turns})))
        cpu, audio = cpu + seconds, audio + len(samples) / SAMPLE_RATE
    if scored:
        share = len(waits) / max(1, sum(len(changes_of(reference)) for reference, _ in scored))
        delay = f"{np.median(waits):.1f}" if waits else ""
        print_row([name, der(scored), " ".join(counts), f"{share:.0%}", delay, f"{cpu / audio:.4f}"])


def labelled(arguments: Namespace, group: str) -> Iterator[tuple[np.ndarray, list[Turn]]]:
    for path in find_recordings(arguments.data, arguments.recordings):
        if group == ("two-person calls" if path.stem.startswith(CALLS) else f"other {path.parent.name}"):
            with open_file(path) as source:
                samples = np.concatenate(list(Intake(source.rate, SAMPLE_RATE).read(source.chunks)))
            yield samples, read_turns(path.with_suffix(".rttm"))


def benchmark(arguments: Namespace) -> None:
    talks = list(conversations(arguments.data, arguments.count, tuning=arguments.tuning))
    if not talks:
        raise StreamdiarError(f"{arguments.data / 'train' / 'voices'} has too few LibriSpeech readers")
    minutes = sum(len(talk.samples) for talk in talks) / SAMPLE_RATE / 60
    changes = sum(len(changes_of(talk.turns)) for talk in talks)
    print(f"{len(talks)} simulated conversations, {minutes:.0f} minutes, {changes} changes; not the paper's corpus\n")
    if arguments.only != "live":
        offline_table(talks)
        print()
    if arguments.only != "offline":
        print_header(["Live BIC", "DER", "Speakers found", "Changes found", "Median delay (s)", "CPU s per audio s"])
        live_row("simulated pairs", ((talk.samples, talk.turns) for talk in talks))
        for group in ("two-person calls", *(f"other {name}" for name in SETS)):
            live_row(group, labelled(arguments, group))


if __name__ == "__main__":
    parser = new_parser(__doc__)
    parser.add_argument("--count", type=int, default=16, help="most simulated conversations")
    parser.add_argument("--tuning", action="store_true", help="use the readers that the defaults were tuned on")
    parser.add_argument("--only", choices=("offline", "live"), help="print one of the two tables")
    run(parser, benchmark)
