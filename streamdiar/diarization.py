"""`Diarization`: a result, with the conveniences that reach the packages below."""

import os
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from streamdiar.errors import StreamdiarError
from streamdiar.files import refuse_inputs, write_atomically
from streamdiar.results import catalogue
from streamdiar.results.result import Result

if TYPE_CHECKING:  # what few programs need is imported on first use, to keep `import streamdiar` quick
    from streamdiar.transcripts.transcript import Transcript


class Diarization(Result):
    """Who speaks when in one recording. It is immutable, and iterates over its turns in order of their start."""

    @classmethod
    def load(cls, path: str | os.PathLike[str], recording: str | None = None, encoding: str | None = None) -> Self:
        """From JSON, JSON Lines, RTTM, a labelled transcript or a report. `recording` chooses among several."""
        from streamdiar.transcripts.stored import load, turns_of

        first, *others = load(Path(path), encoding, recording)
        if others:
            raise StreamdiarError(f"{path} holds {len(others) + 1} recordings: name one with recording=")
        return cls(**vars(turns_of(first)))

    def render(self, format: str) -> bytes:
        """The content of a file: rttm, json, jsonl, csv, vtt, srt, audacity, textgrid, eaf, html, png or svg."""
        return catalogue.render(self, format)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file atomically, in the format of its suffix unless another is given."""
        refuse_inputs([Path(path)], [self.audio])
        write_atomically(Path(path), self.render(format or catalogue.format_of(path, catalogue.SUFFIXES)))

    def label(
        self, transcript: str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any], encoding: str | None = None
    ) -> Transcript:
        """A copy of a transcript with speakers on it. Give a file, or what a recogniser returned."""
        from streamdiar.transcripts.transcript import Transcript

        return Transcript.of(transcript, encoding).labelled(self)

    def clips(self) -> dict[str, bytes | None]:
        """A WAV file of each speaker alone, or None for one who says too little."""
        from streamdiar.results.excerpts import clips

        return clips(self)

    def save_voices(self, folder: str | os.PathLike[str]) -> dict[str, Path]:
        """Write the speakers' clips, replacing none, and give the paths of those that are new."""
        from streamdiar.speakers.clips import save_clip

        clips = self.clips()
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = {speaker: save_clip(Path(folder), speaker, clip) for speaker, clip in clips.items() if clip}
        return {speaker: path for speaker, path in paths.items() if path}

    def save_speaker_audio(self, folder: str | os.PathLike[str]) -> dict[str, Path]:
        """Write the recording once for each speaker, silent outside their turns, as `<name>-<speaker>.flac`."""
        from streamdiar.results.excerpts import speaker_audio, speaker_paths

        paths = speaker_paths(self, Path(folder), self.name)
        for speaker, flac in speaker_audio(self):
            write_atomically(paths[speaker], flac)
        return paths

    def to_annotation(self) -> Any:
        """A `pyannote.core.Annotation`."""
        core = _optional("pyannote.core")
        annotation = core.Annotation(uri=self.name)
        for track, turn in enumerate(self.turns):
            annotation[core.Segment(turn.start, turn.end), track] = turn.speaker
        return annotation

    def to_records(self) -> list[dict[str, Any]]:
        """Plain dictionaries of start, end and speaker."""
        return [{"start": turn.start, "end": turn.end, "speaker": turn.speaker} for turn in self.turns]

    def to_whisperx(self) -> Any:
        """The `pandas.DataFrame` that `whisperx.assign_word_speakers` takes."""
        return _optional("pandas").DataFrame(self.to_records(), columns=["start", "end", "speaker"])


def _optional(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise StreamdiarError(f"this needs {package}: pip install {package}") from error
