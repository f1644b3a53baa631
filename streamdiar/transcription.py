"""`transcribe`: from a recording to a transcript with speakers."""

import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamdiar.audio.intake import Intake
from streamdiar.audio.sources import reopen_file
from streamdiar.clock import SAMPLE_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.recordings import diarize
from streamdiar.results.records import as_record
from streamdiar.settings import Settings
from streamdiar.transcripts import DEFAULT_WHISPER
from streamdiar.transcripts.transcript import Transcript
from streamdiar.transcripts.whisper import Whisper

DIARIZATION_SHARE = 0.1  # of the work, roughly


def transcribe(
    audio: str | os.PathLike[str] | ArrayLike,
    sample_rate: int | None = None,
    settings: Settings | None = None,
    *,
    whisper: str | os.PathLike[str] | Whisper = DEFAULT_WHISPER,
    language: str | None = None,
    track: int | None = None,
    separate_channels: bool = False,
    progress: Callable[[float, float | None], None] | None = None,
    **overrides: Any,
) -> Transcript:
    """Who says what in a file, or in samples at `sample_rate`. Other keyword arguments are fields of `Settings`.

    `whisper` is a model's name or folder, and `language` a code such as "en"; by default it is detected.
    `progress` is called with the work done so far and its total, if known, both as seconds of the recording.
    """
    if hasattr(audio, "read"):
        raise StreamdiarError("transcribe reads a recording twice: give its path or its samples, not an open file")
    settings, report = Settings.for_mode("offline", settings, overrides), progress or (lambda *_: None)
    if not isinstance(whisper, Whisper):
        whisper = Whisper(os.fspath(whisper), language, settings.threads, warnings.warn)
    with ExitStack() as stack:
        chunks: Iterable[ArrayLike]
        if isinstance(audio, str | os.PathLike):
            source = stack.enter_context(reopen_file(Path(audio), track))  # first, so that a pipe is not used up
            chunks, rate = source.chunks, source.rate
        else:
            chunks, rate = _in_chunks(np.atleast_1d(audio)), sample_rate or 0
        result = diarize(
            audio,
            sample_rate,
            settings,
            track=track,
            separate_channels=separate_channels,
            progress=lambda heard, total: report(DIARIZATION_SHARE * heard, total),
        )

        def advance(time: float) -> None:
            report(min(result.duration, time + DIARIZATION_SHARE * (result.duration - time)), result.duration)

        segments, language = whisper.recognise(Intake(rate, SAMPLE_RATE).read(chunks), result, advance)
    report(result.duration, result.duration)
    return Transcript(as_record(result) | {"language": language, "segments": segments}).with_speakers(result)


def _in_chunks(samples: np.ndarray) -> Iterable[np.ndarray]:
    return np.array_split(samples, len(samples) // SAMPLE_RATE + 1)
