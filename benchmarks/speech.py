"""Labelled recordings as arrays."""

from pathlib import Path

import numpy as np
import soxr

from streamdiar import Turn
from streamdiar.audio.sources import open_file
from streamdiar.clock import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.results.rttm import read_rttm


def read_samples(path: Path) -> np.ndarray:
    with open_file(path) as source:
        return soxr.resample(np.concatenate([chunk.mean(1) for chunk in source.chunks]), source.rate, SAMPLE_RATE)


def read_turns(path: Path) -> list[Turn]:
    return [turn for turns in read_rttm(path).values() for turn in turns]


def read_recording(path: Path) -> tuple[np.ndarray, list[Turn]]:
    return read_samples(path), read_turns(path.with_suffix(".rttm"))


def speaking(turns: list[Turn], frames: int) -> dict[str, np.ndarray]:
    """Each speaker's (frames,) booleans."""
    masks = {speaker: np.zeros(frames, bool) for speaker in sorted({turn.speaker for turn in turns})}
    for turn in turns:
        masks[turn.speaker][round(turn.start * FRAME_RATE) : round(turn.end * FRAME_RATE)] = True
    return masks


def speaking_alone(turns: list[Turn], frames: int) -> dict[str, np.ndarray]:
    masks = speaking(turns, frames)
    alone = np.sum(list(masks.values()), 0) == 1
    return {speaker: mask & alone for speaker, mask in masks.items()}


def solo_speech(samples: np.ndarray, turns: list[Turn]) -> dict[str, np.ndarray]:
    """All that each speaker says while no one else does."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    return {speaker: frames[mask].ravel() for speaker, mask in speaking_alone(turns, len(frames)).items()}
