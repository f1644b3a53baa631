"""All training speech in one file, with what the teachers made of each clip."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from streamdiar.clock import SAMPLE_RATE

SPEEDS = (1.0, 0.9, 1.1)  # each speed of a voice counts as another speaker
SPEECH_FILE, CLIPS_FILE = "speech.pcm", "clips.npz"
UNIT_LEVEL = 1500  # in the file's 16-bit samples


class Clips(NamedTuple):
    spans: np.ndarray  # (clips, 2): first and end sample
    speakers: np.ndarray  # (clips,), numbered from 0
    resemblyzer: np.ndarray  # (clips, speeds, 256)
    shipped: np.ndarray  # (clips, 128): by the weights that training starts from


def load_bank(folder: Path) -> tuple[np.ndarray, Clips]:
    with np.load(folder / CLIPS_FILE) as clips:
        return np.asarray(np.memmap(folder / SPEECH_FILE, np.int16, "r")), Clips(**clips)


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE, "QQ")


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def group_means(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The direction of each group's mean. Groups are numbered from 0."""
    sums = np.zeros((groups.max() + 1, *vectors.shape[1:]), np.float32)
    np.add.at(sums, groups, vectors)
    return unit(sums)
