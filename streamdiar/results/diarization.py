"""A finished diarization."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamdiar.errors import StreamdiarError
from streamdiar.files import refuse_inputs, write_atomically
from streamdiar.results import catalogue
from streamdiar.turns import Stretch, Turn, Update, stretches

if TYPE_CHECKING:
    from streamdiar.transcripts.transcript import Transcript


@dataclass(frozen=True)
class Diarization:
    """The turns of one recording, in order of their start. Iterate over it to get them."""

    turns: tuple[Turn, ...]
    duration: float
    name: str = field(default="recording", compare=False)
    audio: Path | None = field(default=None, compare=False)
    """The recording's file, from which reports and clips take their sound."""

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.turns)

    def __len__(self) -> int:
        return len(self.turns)

    @property
    def speakers(self) -> list[str]:
        """In order of their first turn."""
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    @property
    def talk_time(self) -> dict[str, float]:
        """The seconds for which each speaker talks."""
        seconds = dict.fromkeys(self.speakers, 0.0)
        for stretch in stretches(self.turns):
            for speaker in stretch.speakers:
                seconds[speaker] += stretch.end - stretch.start
        return seconds

    @property
    def overlaps(self) -> list[Stretch]:
        """The times at which two people or more speak."""
        return [stretch for stretch in stretches(self.turns) if len(stretch.speakers) > 1]

    def render(self, format: str) -> bytes:
        """The content of a file: rttm, json, jsonl, csv, vtt, srt, audacity, html, png or svg."""
        return catalogue.render(self, format)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file atomically, in the format of its suffix unless another is given."""
        refuse_inputs([Path(path)], [self.audio])
        write_atomically(Path(path), self.render(format or catalogue.format_of(path, catalogue.SUFFIXES)))

    def label(self, transcript: str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]) -> Transcript:
        """A copy of a transcript with speakers on it. Give a file, or what a recogniser returned."""
        from streamdiar.transcripts.transcript import Transcript

        return Transcript.of(transcript).labelled(self)

    def clips(self) -> dict[str, bytes | None]:
        """A WAV file of each speaker alone, or None for one who says too little."""
        from streamdiar.audio.sources import reopen_file
        from streamdiar.speakers.clips import ClipCollector

        if self.audio is None:
            raise StreamdiarError("clips are cut from the recording's file, and this result has none")
        with reopen_file(self.audio) as source:
            collector = ClipCollector(source.rate)
            collector.add(Update(self.turns, (), self.duration))
            for chunk in source.chunks:
                collector.hear(chunk)
        return collector.finish()

    def save_voices(self, folder: str | os.PathLike[str]) -> dict[str, Path]:
        """Write the speakers' clips, replacing none, and give the paths of those that are new."""
        from streamdiar.speakers.clips import save_clip

        clips = self.clips()
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = {speaker: save_clip(Path(folder), speaker, clip) for speaker, clip in clips.items() if clip}
        return {speaker: path for speaker, path in paths.items() if path}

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
