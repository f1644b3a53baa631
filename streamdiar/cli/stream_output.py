"""What a stream writes as it goes, and at its end."""

import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from streamdiar.cli.backups import GrowingFile
from streamdiar.cli.outputs import LIVE_WRITERS, Destination
from streamdiar.diarization import Diarization
from streamdiar.errors import StreamdiarError
from streamdiar.results.records import JsonLinesWriter
from streamdiar.results.rttm import RttmWriter
from streamdiar.speakers.clips import ClipCollector
from streamdiar.turns import Turn, Update, apply_alias, join_turns


class StreamOutput:
    """One stream's results. RTTM and JSON Lines are written as it goes, and the rest by `finish`."""

    def __init__(self, destination: Destination, name: str, rate: int, model: str | None, stack: ExitStack) -> None:
        self._destination, self._name, self._rate, self._model = destination, name, rate, model
        destination.note(name, None)
        self._at_end = [form for form in destination.suffixes if form not in LIVE_WRITERS]
        self._writers: list[RttmWriter | JsonLinesWriter] = []
        for form in destination.suffixes.keys() & LIVE_WRITERS.keys():
            path = destination.paths(name).get(form)
            file = cast(BinaryIO, stack.enter_context(closing(GrowingFile(path)))) if path else sys.stdout.buffer
            self._writers.append(stack.enter_context(closing(LIVE_WRITERS[form](file, name))))
        self._clips = ClipCollector(rate) if destination.voices else None
        self._turns: list[Turn] = []
        self._samples = 0

    def hear(self, chunk: np.ndarray) -> None:
        if self._clips:
            self._clips.hear(chunk)
        self._samples += len(chunk)

    def add(self, update: Update) -> None:
        for writer in self._writers:
            writer.write(update)
        if self._clips:
            self._clips.add(update)
        if self._at_end:
            self._turns += update.final
            for alias in update.aliases:
                self._turns = apply_alias(self._turns, alias)

    def finish(self, audio: Path | None, track: int | None) -> None:
        if self._clips:
            self._destination.save_voices(self._name, self._clips.finish())
        turns, seconds = tuple(join_turns(self._turns)), self._samples / self._rate
        result = Diarization(turns, seconds, self._name, audio, track, self._model)
        for form in self._at_end:
            self._destination.write(self._name, form, result.render(form))


@contextmanager
def audio_output(path: Path, rate: int) -> Generator[Callable[[np.ndarray], None]]:
    """A function that appends (samples, channels) to a new FLAC file, which a crash leaves readable."""
    import soundfile

    with ExitStack() as stack:
        files: list[soundfile.SoundFile] = []

        def append(samples: np.ndarray) -> None:
            try:
                if not files:
                    files.append(stack.enter_context(soundfile.SoundFile(path, "x", rate, samples.shape[1], "PCM_24")))
                files[0].write(samples)
            except soundfile.LibsndfileError as error:
                raise StreamdiarError(f"cannot write {path}: {error.error_string}") from error

        yield append
