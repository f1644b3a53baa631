"""Simulated audio that nothing was trained or tuned on. As a program: DATA FILE talk|silence|room-tone SECONDS."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

from streamdiar.clock import SAMPLE_RATE
from training.corpus import load_corpus
from training.simulate import simulate

SEED, SPEAKERS = 2027, 8
_corpus = cache(load_corpus)


def conversation(data: Path, seconds: float, speakers: int) -> np.ndarray:
    """Held-out voices over light noise. They say about half a minute each, and then the conversation repeats."""
    corpus = _corpus(data / "train", held_out=True)
    samples, _ = simulate(corpus, "near", speakers, min(seconds, 1800), np.random.default_rng(SEED))
    return np.resize(samples.astype(np.float32), round(seconds * SAMPLE_RATE))


def room_tone(seconds: float) -> np.ndarray:
    """Synthetic: rumble, hiss and mains hum, about 50 dB under full scale."""
    white = np.random.default_rng(SEED).standard_normal(round(seconds * SAMPLE_RATE), np.float32)
    hum = np.sin(2 * np.pi * np.arange(320) / 320, dtype=np.float32)
    return 1e-3 * (white / 3 + lfilter([0.5], [1, -0.98], white).astype(np.float32) + np.resize(hum, len(white)))


def main(data: str, file: str, sound: str, seconds: str) -> None:
    sounds = {
        "talk": lambda length: conversation(Path(data), length, SPEAKERS),
        "silence": lambda length: np.zeros(round(length * SAMPLE_RATE), np.float32),
        "room-tone": room_tone,
    }
    soundfile.write(file, sounds[sound](float(seconds)), SAMPLE_RATE)


if __name__ == "__main__":
    main(*sys.argv[1:])
