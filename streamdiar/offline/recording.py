"""One whole recording in, its turns out."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from copy import replace
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamdiar.audio.intake import MOST_CHANNELS, Intake
from streamdiar.audio.sources import Source, open_file, rereadable
from streamdiar.blas import one_blas_thread
from streamdiar.clock import FRAME_RATE
from streamdiar.enrolment import load_voices
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.chunks import offline_intake
from streamdiar.models import load_detector, load_models, model_name, resolve_model
from streamdiar.offline import engine
from streamdiar.settings import Settings
from streamdiar.turns import Turn, join_turns, merge_channels, on_channel

type Progress = Callable[[float, float | None], None]

CLASSIC_MODULES = {"bic": "offline", "distance": "distance", "pitch": "pitch"}
"""In `bic`. Each has a `label`: from 16 kHz blocks of one offline step, the last of them padded, to pieces of turns."""
SLIVER_SECONDS = 0.095  # shorter than any word
ARRAY_CHUNK_SAMPLES = 1 << 18
MOST_USUAL_CORES = 8  # each holds a chunk in memory, and decoding on one core keeps few more busy


class Diarized(NamedTuple):
    turns: tuple[Turn, ...]
    duration: float
    model: str | None
    embeddings: Mapping[str, np.ndarray]


def usual_cores(recordings: int = 1) -> int:
    """For each of so many recordings that are worked on at once."""
    return max(1, min((os.process_cpu_count() or 1) // recordings, MOST_USUAL_CORES))


@one_blas_thread()
def prepare(settings: Settings) -> Settings:
    """Choose and load the models, and the voices, so that a fault in them is not blamed on a recording."""
    settings = resolve_model(settings)
    if settings.method == "vbhmm":
        load_models(_for_one_thread(settings))
        load_voices(_for_one_thread(settings))
    else:
        load_detector(_for_one_thread(settings))
    return settings


def _for_one_thread(settings: Settings) -> Settings:
    """The cores share out the chunks. A network on several threads would sum in another order."""
    return replace(settings, threads=1)


def diarize_file(
    audio: Path | BinaryIO,
    settings: Settings,
    separate_channels: bool = False,
    progress: Progress | None = None,
    warn: Callable[[str], None] = warnings.warn,
    track: int | None = None,
    name: str = "",
) -> Diarized:
    name = name or str(audio)
    with ExitStack() as stack:
        audio = rereadable(audio, name, stack)
        source = stack.enter_context(open_file(audio, warn, track, name))
        try:
            if separate_channels:
                return _by_channel(source, lambda: open_file(audio, lambda _: None, track, name), settings, progress)
            return diarize_source(source, settings, progress)
        except StreamdiarError as error:
            raise StreamdiarError(f"{name}: {error}") from error


def diarize_array(
    audio: ArrayLike, rate: int, settings: Settings, separate_channels: bool, progress: Progress | None
) -> Diarized:
    Intake(rate, 0)  # checks the rate
    samples = np.atleast_1d(audio)
    starts, channels = range(0, len(samples), ARRAY_CHUNK_SAMPLES), max(1, samples.shape[1]) if samples.ndim == 2 else 1

    def source() -> Source:
        chunks = (samples[start : start + ARRAY_CHUNK_SAMPLES] for start in starts)
        return Source(rate, chunks, len(samples) / rate, channels=channels)

    if separate_channels:
        return _by_channel(source(), lambda: nullcontext(source()), settings, progress)
    return diarize_source(source(), settings, progress)


@one_blas_thread()
def diarize_source(source: Source, settings: Settings, progress: Progress | None = None) -> Diarized:
    intake = offline_intake(source.rate, settings)
    cores, settings = settings.threads or usual_cores(), _for_one_thread(settings)

    def blocks() -> Iterator[np.ndarray]:
        for block in intake.read(source.chunks):
            yield block
            if progress:
                progress(intake.received / intake.rate, source.seconds)

    if settings.method == "vbhmm":
        found, embeddings = engine.label(blocks(), settings, cores)
    else:
        classic = import_module(f"streamdiar.bic.{CLASSIC_MODULES[settings.method]}")
        found, embeddings = list(classic.label(blocks(), settings)), {}
    end = intake.received * FRAME_RATE // intake.rate / FRAME_RATE
    clipped = (replace(turn, end=min(turn.end, end)) for turn in join_turns(found))
    turns = tuple(turn for turn in clipped if turn.duration > SLIVER_SECONDS)
    speakers = {turn.speaker for turn in turns}
    if settings.least_speakers > max(1, len(speakers)):
        speech = sum(turn.duration for turn in turns)
        raise StreamdiarError(f"{speech:.1f} s of speech is too little to find {settings.least_speakers} speakers in")
    embeddings = {speaker: vector for speaker, vector in embeddings.items() if speaker in speakers}
    return Diarized(turns, intake.received / intake.rate, model_name(settings), embeddings)


def _by_channel(
    first: Source, reopen: Callable[[], AbstractContextManager[Source]], settings: Settings, progress: Progress | None
) -> Diarized:
    """The audio is read once for each channel, which keeps memory bounded."""
    count = first.channels
    if count == 1:
        return diarize_source(first, settings, progress)
    if count > MOST_CHANNELS:
        raise StreamdiarError(f"over {MOST_CHANNELS} channels: is the shape (samples, channels)?")
    results: list[Diarized] = []

    def report(heard: float, total: float | None) -> None:
        if progress:
            progress((sum(result.duration for result in results) + heard) / count, total)

    for channel in range(count):
        with reopen() if channel else nullcontext(first) as source:
            chunks = (chunk[:, channel] for chunk in source.chunks)
            results.append(diarize_source(replace(source, chunks=chunks, channels=1), settings, report))
    embeddings = {
        on_channel(speaker, channel): vector
        for channel, result in enumerate(results)
        for speaker, vector in result.embeddings.items()
    }
    return results[0]._replace(turns=merge_channels(result.turns for result in results), embeddings=embeddings)
