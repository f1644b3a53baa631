"""The training folder: voices/<speaker>/*, noise/* and rir/*, all at 16 kHz."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from streamdiar.clock import SAMPLE_RATE
from training.reserved import refuse_if_reserved

HELD_OUT_MIN_SECONDS = 20
HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Corpus:
    voices: dict[str, np.ndarray]
    noises: dict[str, np.ndarray]
    rooms: list[np.ndarray]


def load_corpus(folder: Path, *, held_out: bool) -> Corpus:
    """The speakers that the network trains on, or those that it never hears."""
    recordings = list_voices(folder)
    unheard = held_out_speakers(recordings)
    voices = {
        name: np.concatenate([read_at_unit_level(path) for path in paths])
        for name, paths in recordings.items()
        if (name in unheard) == held_out
    }
    return Corpus(voices, load_noises(folder), load_rooms(folder))


def list_voices(folder: Path) -> dict[str, list[Path]]:
    recordings = {speaker.name: visible(speaker) for speaker in visible(folder / "voices")}
    for speaker in recordings:
        refuse_if_reserved(speaker)
    return recordings


def held_out_speakers(recordings: dict[str, list[Path]]) -> list[str]:
    talkative = [
        name
        for name, paths in recordings.items()
        if sum(soundfile.info(path).duration for path in paths) >= HELD_OUT_MIN_SECONDS
    ]
    return talkative[::HELD_OUT_EVERY]


def load_noises(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: read_at_unit_level(path) for path in visible(folder / "noise")}


def load_rooms(folder: Path) -> list[np.ndarray]:
    return [_from_direct_sound(read_at_unit_level(path)) for path in visible(folder / "rir")]


def unit_level(samples: np.ndarray) -> np.ndarray:
    return samples / (np.sqrt(samples @ samples / len(samples)) + np.float32(1e-9))


def excerpt(samples: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """`length` samples from a random place, looping a recording that is too short."""
    if len(samples) < length:
        return np.resize(np.roll(samples, rng.integers(len(samples))), length)
    start = rng.integers(len(samples) - length + 1)
    return samples[start : start + length]


def visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def read_at_unit_level(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32")
    if rate != SAMPLE_RATE or samples.ndim != 1:
        raise ValueError(f"{path} is not mono audio at {SAMPLE_RATE} Hz")
    return unit_level(samples)


def _from_direct_sound(response: np.ndarray) -> np.ndarray:
    return response[max(0, int(np.abs(response).argmax()) - 16) :]
