"""`diarize`: one whole recording in, its turns out."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamdiar.audio.intake import MOST_CHANNELS, Intake
from streamdiar.audio.sources import Source, open_file, reopen_file
from streamdiar.blas import one_blas_thread
from streamdiar.clock import FRAME_RATE
from streamdiar.diarization import Diarization
from streamdiar.enrolment import load_voices
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.chunks import offline_intake
from streamdiar.models import load_detector, load_models
from streamdiar.settings import Settings
from streamdiar.turns import join_turns, merge_channels

type Progress = Callable[[float, float | None], None]

METHOD_MODULES = {"vbhmm": "offline.engine", "bic": "bic.offline", "distance": "bic.distance", "pitch": "bic.pitch"}
"""Each has a `label`: from 16 kHz blocks of one offline step, the last of them padded, to pieces of turns."""
SLIVER_SECONDS = 0.095  # shorter than any word
ARRAY_CHUNK_SAMPLES = 1 << 18


def diarize(
    audio: str | os.PathLike[str] | ArrayLike,
    sample_rate: int | None = None,
    settings: Settings | None = None,
    *,
    separate_channels: bool = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Diarization | Any:
    """Who speaks when in a file, or in samples at `sample_rate`. Other keyword arguments are fields of `Settings`.

    `progress` is called with the seconds heard so far and, if the file states it, their total.
    A folder is handed to `diarize_many`, and gives its `Batch`.
    """
    if not isinstance(audio, str | os.PathLike):
        source = _array_source(audio, sample_rate)
        settings = Settings.for_mode("offline", settings, overrides)
        if separate_channels:
            return _by_channel(source(), lambda: nullcontext(source()), settings, progress)
        return diarize_source(source(), settings, progress)
    if sample_rate is not None:
        raise StreamdiarError("sample_rate is for arrays: a file states its own")
    if os.path.isdir(audio):
        from streamdiar.batch.many import diarize_many

        return diarize_many([audio], settings, separate_channels=separate_channels, progress=progress, **overrides)
    settings = Settings.for_mode("offline", settings, overrides)
    prepare(settings)
    return diarize_file(Path(audio), settings, separate_channels, progress)


@one_blas_thread()
def prepare(settings: Settings) -> None:
    """Load the models and voices, so that a fault in them is not blamed on a recording."""
    if settings.method == "vbhmm":
        load_models(settings)
        load_voices(settings)
    else:
        load_detector(settings)


def diarize_file(
    path: Path,
    settings: Settings,
    separate_channels: bool = False,
    progress: Progress | None = None,
    warn: Callable[[str], None] = warnings.warn,
    track: int | None = None,
) -> Diarization:
    with open_file(path, warn, track) as source:
        try:
            if separate_channels:
                result = _by_channel(source, lambda: reopen_file(path, track), settings, progress)
            else:
                result = diarize_source(source, settings, progress)
        except StreamdiarError as error:
            raise StreamdiarError(f"{path}: {error}") from error
    return replace(result, name=path.stem, audio=path.absolute())


@one_blas_thread()
def diarize_source(source: Source, settings: Settings, progress: Progress | None = None) -> Diarization:
    intake = offline_intake(source.rate, settings)

    def blocks() -> Iterator[np.ndarray]:
        for block in intake.read(source.chunks):
            yield block
            if progress:
                progress(intake.received / intake.rate, source.seconds)

    method = import_module(f"streamdiar.{METHOD_MODULES[settings.method]}")
    found = method.label(blocks(), settings)
    pieces = join_turns(found.turns if settings.method == "vbhmm" else found)
    end = intake.received * FRAME_RATE // intake.rate / FRAME_RATE
    turns = tuple(replace(turn, end=min(turn.end, end)) for turn in pieces)
    turns = tuple(turn for turn in turns if turn.duration > SLIVER_SECONDS)
    result = Diarization(turns, intake.received / intake.rate)
    if settings.least_speakers > 1 and len(result.speakers) < settings.least_speakers:
        speech = sum(turn.duration for turn in turns)
        raise StreamdiarError(f"{speech:.1f} s of speech is too little to find {settings.least_speakers} speakers in")
    return result


def _by_channel(
    first: Source, reopen: Callable[[], AbstractContextManager[Source]], settings: Settings, progress: Progress | None
) -> Diarization:
    """The audio is read once for each channel, which keeps memory bounded."""
    count = first.channels
    if count == 1:
        return diarize_source(first, settings, progress)
    if count > MOST_CHANNELS:
        raise StreamdiarError(f"over {MOST_CHANNELS} channels: is the shape (samples, channels)?")
    results: list[Diarization] = []

    def report(heard: float, total: float | None) -> None:
        if progress:
            progress((sum(result.duration for result in results) + heard) / count, total)

    for channel in range(count):
        with reopen() if channel else nullcontext(first) as source:
            chunks = (chunk[:, channel] for chunk in source.chunks)
            results.append(diarize_source(replace(source, chunks=chunks, channels=1), settings, report))
    return Diarization(merge_channels(results), results[0].duration)


def _array_source(audio: ArrayLike, sample_rate: int | None) -> Callable[[], Source]:
    if sample_rate is None:
        raise StreamdiarError("an array of samples needs its sample_rate; for several files, use diarize_many")
    Intake(sample_rate, 0)  # checks the rate
    samples = np.atleast_1d(audio)
    starts, channels = range(0, len(samples), ARRAY_CHUNK_SAMPLES), max(1, samples.shape[1]) if samples.ndim == 2 else 1

    def source() -> Source:
        chunks = (samples[start : start + ARRAY_CHUNK_SAMPLES] for start in starts)
        return Source(sample_rate, chunks, len(samples) / sample_rate, channels=channels)

    return source
