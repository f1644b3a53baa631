"""A simulated conversation that nothing was trained or tuned on. As a program: DATA FILE SECONDS SPEAKERS."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from streamdiar.clock import SAMPLE_RATE
from training.corpus import load_corpus
from training.simulate import simulate

SEED = 2027
_corpus = cache(load_corpus)


def conversation(data: Path, seconds: float, speakers: int) -> np.ndarray:
    """Held-out voices over light noise. They say about half a minute each, and then the conversation repeats."""
    corpus = _corpus(data / "train", held_out=True)
    samples, _ = simulate(corpus, "near", speakers, min(seconds, 1800), np.random.default_rng(SEED))
    return np.resize(samples.astype(np.float32), round(seconds * SAMPLE_RATE))


if __name__ == "__main__":
    data, file, seconds, speakers = sys.argv[1:]
    soundfile.write(file, conversation(Path(data), float(seconds), int(speakers)), SAMPLE_RATE)
