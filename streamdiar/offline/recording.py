"""`diarize`: one whole recording in, its turns out."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamdiar.audio.intake import Intake
from streamdiar.audio.sources import Source, open_file
from streamdiar.clock import FRAME_RATE, FRAME_SAMPLES
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.pages import offline_timing
from streamdiar.offline import engine
from streamdiar.result import Diarization
from streamdiar.settings import Settings
from streamdiar.turns import Turn, join_turns

Progress = Callable[[float, float | None], None]
Method = Callable[[Iterable[np.ndarray], Settings], Iterable[Turn]]
"""From 16 kHz blocks of one offline step, the last of them padded, to pieces of turns."""

METHODS: dict[str, Method] = {"vbhmm": engine.label}
ARRAY_CHUNK_SAMPLES = 1 << 18


def diarize(
    audio: str | os.PathLike[str] | ArrayLike,
    sample_rate: int | None = None,
    settings: Settings | None = None,
    *,
    progress: Progress | None = None,
    **overrides: Any,
) -> Diarization:
    """Who speaks when in a file, or in samples at `sample_rate`. Other keyword arguments are fields of `Settings`.

    `progress` is called with the seconds heard so far and, if the file states it, their total.
    """
    settings = Settings.for_mode("offline", settings, overrides)
    with _open(audio, sample_rate) as source:
        return diarize_source(source, settings, progress)


def diarize_source(source: Source, settings: Settings, progress: Progress | None = None) -> Diarization:
    intake = Intake(source.rate, offline_timing(settings).step * FRAME_SAMPLES)

    def blocks() -> Iterator[np.ndarray]:
        for block in intake.read(source.chunks):
            yield block
            if progress:
                progress(intake.received / intake.rate, source.seconds)

    pieces = join_turns(METHODS[settings.method](blocks(), settings))
    end = intake.received * FRAME_RATE // intake.rate / FRAME_RATE
    turns = tuple(replace(turn, end=min(turn.end, end)) for turn in pieces if turn.start < end)
    result = Diarization(turns, intake.received / intake.rate)
    if settings.least_speakers > 1 and len(result.speakers) < settings.least_speakers:
        speech = sum(turn.duration for turn in turns)
        raise StreamdiarError(f"{speech:.1f} s of speech is too little to find {settings.least_speakers} speakers in")
    return result


def _open(audio: str | os.PathLike[str] | ArrayLike, sample_rate: int | None) -> AbstractContextManager[Source]:
    if isinstance(audio, str | os.PathLike):
        if sample_rate is not None:
            raise StreamdiarError("sample_rate is for arrays: a file states its own")
        return open_file(Path(audio))
    if sample_rate is None:
        raise StreamdiarError("an array of samples needs its sample_rate")
    samples = np.atleast_1d(audio)
    chunks = (samples[start : start + ARRAY_CHUNK_SAMPLES] for start in range(0, len(samples), ARRAY_CHUNK_SAMPLES))
    return nullcontext(Source(sample_rate, chunks, len(samples) / sample_rate if sample_rate else None))
