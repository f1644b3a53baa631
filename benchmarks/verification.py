"""Speaker verification inside one recording: can a model tell apart people who share a channel?

python -m benchmarks.verification DATA [--models builtin campplus] [--folders DISTURBED/* CONVERSATIONS]

Wherever one person speaks alone, the recording is cut into chunks of 1.5 s. Each pair of chunks of one recording is a
trial, scored by cosine. No engine or calibration takes part. The equal error rate is given twice: with a threshold for
each recording (the mean, weighted by chunks), and with one threshold for all trials, where long recordings count most.
"""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from benchmarks.common import new_parser, print_header, print_row, run
from streamdiar import StreamdiarError, Turn
from streamdiar.clock import SAMPLE_RATE
from streamdiar.results.rttm import read_rttm
from streamdiar.speakers.catalogue import load_speaker_model
from training.verify import embed, equal_error_rate

CHUNK_SAMPLES = SAMPLE_RATE * 3 // 2

type Chunks = tuple[np.ndarray, np.ndarray]  # a row for each chunk, of samples or of an embedding; its speaker


def cut(samples: np.ndarray, turns: list[Turn]) -> Chunks:
    speakers = sorted({turn.speaker for turn in turns})
    speaking = np.zeros((len(speakers), len(samples)), bool)
    for turn in turns:
        speaking[speakers.index(turn.speaker), round(turn.start * SAMPLE_RATE) : round(turn.end * SAMPLE_RATE)] = True
    chunks, owners = [], []
    for speaker, alone in enumerate(speaking & (speaking.sum(0) == 1)):
        for start, end in np.flatnonzero(np.diff(alone, prepend=False, append=False)).reshape(-1, 2):
            for first in range(start, end - CHUNK_SAMPLES + 1, CHUNK_SAMPLES):
                chunks.append(samples[first : first + CHUNK_SAMPLES])
                owners.append(speaker)
    return np.array(chunks), np.array(owners)


def read_chunks(folder: Path) -> Iterator[Chunks]:
    for path in sorted(folder.iterdir()):
        if path.suffix != ".rttm" and path.with_suffix(".rttm").is_file():
            samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
            turns = [turn for own in read_rttm(path.with_suffix(".rttm")).values() for turn in own]
            chunks, owners = cut(soxr.resample(samples.mean(1), rate, SAMPLE_RATE), turns)
            if 1 < len(set(owners)) < len(owners):  # it has trials of both kinds
                yield chunks, owners


class Figures(NamedTuple):
    error_rate: float  # with a threshold for each recording
    pooled_error_rate: float
    same_cosine: float
    other_cosine: float


def measure(recordings: list[Chunks]) -> Figures:
    """For unit embeddings."""
    scores, same = [], []
    for embeddings, owners in recordings:
        first, second = np.triu_indices(len(owners), 1)
        scores.append((embeddings @ embeddings.T)[first, second])
        same.append(owners[first] == owners[second])
    rates = list(map(equal_error_rate, scores, same, strict=True))
    rate = np.average(rates, weights=[len(owners) for _, owners in recordings])
    cosines, targets = np.concatenate(scores), np.concatenate(same)
    return Figures(float(rate), equal_error_rate(cosines, targets), cosines[targets].mean(), cosines[~targets].mean())


def benchmark(arguments: Namespace) -> None:
    paths = (str(arguments.campplus) if name == "campplus" else name for name in arguments.models)
    models = dict(zip(arguments.models, (load_speaker_model(path, 1) for path in paths), strict=True))
    print_header(["Folder", "Model", "Chunks", "Error rate", "One threshold", "Same cosine", "Other cosine"])
    for folder in arguments.folders or [arguments.data / "eval" / "real"]:
        recordings = list(read_chunks(folder))
        if not recordings:
            raise StreamdiarError(f"{folder} has no recording with a reference RTTM and two speakers")
        for name, model in models.items():
            found = measure([(np.array([embed(model, one) for one in own]), owners) for own, owners in recordings])
            cells = [f"{rate:.1%}" for rate in found[:2]] + [f"{cosine:.2f}" for cosine in found[2:]]
            print_row([folder.name, name, str(sum(len(owners) for _, owners in recordings)), *cells])


if __name__ == "__main__":
    parser = new_parser(__doc__)
    parser.add_argument("--models", nargs="+", default=["builtin", "campplus"], metavar="MODEL")
    parser.add_argument("--folders", nargs="+", type=Path, metavar="FOLDER", help="default: DATA/eval/real")
    run(parser, benchmark)
