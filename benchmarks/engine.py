"""Runs streamdiar on a recording."""

from copy import replace
from typing import Any

import numpy as np

import streamdiar
from streamdiar import Diarizer, Turn, join_turns
from streamdiar.clock import SAMPLE_RATE

SHIFT_SAMPLES = 1830  # no multiple of a frame, a segment or a step


def find_turns(kind: str, samples: np.ndarray, settings: dict[str, Any], shift: int = 0) -> list[Turn]:
    """Live turns are final labels as emitted: no alias is applied to them. Each `shift` starts the audio later."""
    samples, late = np.pad(samples, (shift * SHIFT_SAMPLES, 0)), shift * SHIFT_SAMPLES / SAMPLE_RATE
    if kind == "offline":
        turns = list(streamdiar.diarize(samples, SAMPLE_RATE, **{"threads": 1} | settings))
    else:
        diarizer = Diarizer(SAMPLE_RATE, **settings)
        turns = join_turns([*diarizer.push(samples).final, *diarizer.finish().final])
    return [replace(turn, start=max(turn.start - late, 0), end=turn.end - late) for turn in turns if turn.end > late]
