"""Gather the training speech into a bank, with the teachers' embedding of every clip at every speed.

python -m training.teach DATA BANK --more MORE

MORE is a folder that `training.prepare` wrote. A corpus in it replaces DATA's copy of that corpus.
"""

import argparse
from collections.abc import Callable
from itertools import batched
from pathlib import Path

import numpy as np
import torch

from streamdiar.speakers.catalogue import SHIPPED
from training.bank import CLIPS_FILE, SPEECH_FILE, SPEEDS, UNIT_LEVEL, Clips, at_speed, group_means
from training.corpus import read_at_unit_level
from training.identities import list_clips, number_speakers
from training.teachers import Resemblyzer, Shipped

WINDOW_SAMPLES = 25_840  # the 160 frames that Resemblyzer was trained on
MOST_WINDOWS = 2  # of a clip: their mean says more about the voice, and less about the words, than one does
BATCH_CLIPS = 24
HEARD_FILE = "heard.npz"


def windows(samples: np.ndarray) -> np.ndarray:
    samples = np.resize(samples, max(len(samples), WINDOW_SAMPLES))
    count = min(MOST_WINDOWS, round(len(samples) / WINDOW_SAMPLES))
    starts = np.linspace(0, len(samples) - WINDOW_SAMPLES, count).astype(int)
    return np.stack([samples[start : start + WINDOW_SAMPLES] for start in starts])


def embed(teacher: Callable[[np.ndarray], np.ndarray], recordings: list[np.ndarray]) -> np.ndarray:
    parts = list(map(windows, recordings))
    return group_means(teacher(np.concatenate(parts)), np.repeat(np.arange(len(parts)), list(map(len, parts))))


def hear(clips: list[tuple[str, Path]], start: Path, bank: Path) -> None:
    resemblyzer, shipped = Resemblyzer(), Shipped(start)
    lengths, by_resemblyzer, by_shipped = [], [], []
    with (bank / SPEECH_FILE).open("wb") as speech:
        for batch in batched(clips, BATCH_CLIPS, strict=False):
            recordings = [read_at_unit_level(path) for _, path in batch]
            for samples in recordings:
                speech.write((samples * UNIT_LEVEL).clip(-(2**15), 2**15 - 1).astype(np.int16).tobytes())
                lengths.append(len(samples))
            versions = [at_speed(samples, speed) for samples in recordings for speed in SPEEDS]
            by_resemblyzer.append(embed(resemblyzer, versions).reshape(len(batch), len(SPEEDS), -1))
            by_shipped.append(embed(shipped, recordings))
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
    torch.set_num_threads(arguments.threads)
    arguments.bank.mkdir(parents=True, exist_ok=True)
    if not (arguments.bank / HEARD_FILE).exists():
        hear(list(list_clips(arguments.data, arguments.more)), arguments.start, arguments.bank)
    with np.load(arguments.bank / HEARD_FILE) as heard:
        clips = number_speakers(Clips(**heard))
    np.savez(arguments.bank / CLIPS_FILE, **clips._asdict())
    print(f"{len(clips.spans)} clips of {clips.speakers.max() + 1} speakers")


if __name__ == "__main__":
    main()
