"""Gather the training speech into a bank, with the teachers' embedding of every clip at every speed.

python -m training.teach DATA BANK --more MORE

MORE is a folder that `training.prepare` wrote. A corpus in it replaces DATA's copy of that corpus.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path

import numpy as np
import torch

from streamdiar.speakers.catalogue import SHIPPED
from training.bank import CLIPS_FILE, SPEECH_FILE, SPEEDS, UNIT_LEVEL, Clips, at_speed
from training.corpus import read_at_unit_level
from training.identities import list_clips, number_speakers
from training.teachers import Resemblyzer, Shipped

WINDOW_SAMPLES = 25_840  # the 160 frames that Resemblyzer was trained on
PLACES = (1.0, 0.0, 0.5)  # in a clip, of what Resemblyzer hears at each of SPEEDS
BATCH_CLIPS = 24
HEARD_FILE = "heard.npz"


def window(samples: np.ndarray, place: float) -> np.ndarray:
    """`place` runs from 0, the clip's start, to 1, its end."""
    start = int(place * max(len(samples) - WINDOW_SAMPLES, 0))
    return np.resize(samples[start:], WINDOW_SAMPLES)


def hear(clips: list[tuple[str, Path]], start: Path, bank: Path, threads: int) -> None:
    resemblyzer, shipped = Resemblyzer(), Shipped(start)

    def hear_batch(batch: tuple[tuple[str, Path], ...]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        recordings = [read_at_unit_level(path) for _, path in batch]
        versions = [
            window(at_speed(samples, speed), place)
            for samples in recordings
            for speed, place in zip(SPEEDS, PLACES, strict=True)
        ]
        # Who speaks is judged by both teachers, so they hear different words.
        others = np.stack([window(samples, 0) for samples in recordings])
        stored = [(samples * UNIT_LEVEL).clip(-(2**15), 2**15 - 1).astype(np.int16) for samples in recordings]
        return stored, resemblyzer(np.stack(versions)).reshape(len(batch), len(SPEEDS), -1), shipped(others)

    lengths, by_resemblyzer, by_shipped = [], [], []
    batches = batched(clips, BATCH_CLIPS, strict=False)
    with (bank / SPEECH_FILE).open("wb") as speech, ThreadPoolExecutor(threads) as pool:
        for stored, first, second in pool.map(hear_batch, batches):
            speech.write(np.concatenate(stored).tobytes())
            lengths += map(len, stored)
            by_resemblyzer.append(first)
            by_shipped.append(second)
    ends, names = np.cumsum(lengths), np.array([name for name, _ in clips])
    heard = Clips(np.stack([ends - lengths, ends], 1), names, *map(np.concatenate, (by_resemblyzer, by_shipped)))
    np.savez(bank / HEARD_FILE, **heard._asdict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds voices/")
    parser.add_argument("bank", type=Path, help="folder to write")
    parser.add_argument("--more", type=Path, help="folder of more speech")
    parser.add_argument("--start", type=Path, default=SHIPPED["builtin"], help="the weights that training starts from")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    arguments.bank.mkdir(parents=True, exist_ok=True)
    if not (arguments.bank / HEARD_FILE).exists():
        hear(list(list_clips(arguments.data, arguments.more)), arguments.start, arguments.bank, arguments.threads)
    with np.load(arguments.bank / HEARD_FILE) as heard:
        clips = number_speakers(Clips(**heard))
    np.savez(arguments.bank / CLIPS_FILE, **clips._asdict())
    print(f"{len(clips.spans)} clips of {clips.speakers.max() + 1} speakers")


if __name__ == "__main__":
    main()
