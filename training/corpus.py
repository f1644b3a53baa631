"""The training folder: voices/<speaker>/*, noise/* and rir/*, all at 16 kHz."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from streamdiar.clock import SAMPLE_RATE

HELD_OUT_MIN_SECONDS = 20
HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Corpus:
    voices: dict[str, np.ndarray]
    noises: dict[str, np.ndarray]
    rooms: list[np.ndarray]


def load_corpus(folder: Path, *, held_out: bool) -> Corpus:
    """The speakers that the network trains on, or those that it never hears."""
    recordings = {speaker.name: _visible(speaker) for speaker in _visible(folder / "voices")}
    talkative = [
        name
        for name, paths in recordings.items()
        if sum(soundfile.info(path).duration for path in paths) >= HELD_OUT_MIN_SECONDS
    ]
    unheard = set(talkative[::HELD_OUT_EVERY])
    return Corpus(
        voices={
            name: np.concatenate([_read_at_unit_level(path) for path in paths])
            for name, paths in recordings.items()
            if (name in unheard) == held_out
        },
        noises={path.stem: _read_at_unit_level(path) for path in _visible(folder / "noise")},
        rooms=[_from_direct_sound(_read_at_unit_level(path)) for path in _visible(folder / "rir")],
    )


def unit_level(samples: np.ndarray) -> np.ndarray:
    return samples / (np.sqrt(samples @ samples / len(samples)) + np.float32(1e-9))


def excerpt(samples: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """`length` samples from a random place, looping a recording that is too short."""
    if len(samples) < length:
        return np.resize(np.roll(samples, rng.integers(len(samples))), length)
    start = rng.integers(len(samples) - length + 1)
    return samples[start : start + length]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _read_at_unit_level(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32")
    if rate != SAMPLE_RATE or samples.ndim != 1:
        raise ValueError(f"{path} is not mono audio at {SAMPLE_RATE} Hz")
    return unit_level(samples)


def _from_direct_sound(response: np.ndarray) -> np.ndarray:
    return response[max(0, int(np.abs(response).argmax()) - 16) :]
