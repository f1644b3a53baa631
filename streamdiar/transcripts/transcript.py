"""A transcript: a recogniser's words, and who said them."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from streamdiar.errors import StreamdiarError
from streamdiar.files import read_text, refuse_inputs, write_atomically
from streamdiar.results import catalogue, subtitles
from streamdiar.results.parsing import BadJsonError, documents
from streamdiar.results.records import as_record, as_table, json_bytes
from streamdiar.results.result import Result, check_renaming
from streamdiar.results.subtitles import Layout
from streamdiar.transcripts import shapes, timing
from streamdiar.transcripts.attribution import SpeakerIndex, label_segments
from streamdiar.transcripts.captions import delayed_layout, read_cues
from streamdiar.transcripts.rolling import unrolled
from streamdiar.transcripts.segments import Item, spans_of, speaker_of, words_of
from streamdiar.transcripts.writing import as_cues, as_text, bare_segments
from streamdiar.turns import Turn

RESULT_FIELDS = ("recording", "duration", "model", "speakers", "talk_time", "turns")  # our own transcripts have them


@dataclass(frozen=True)
class Transcript:
    """`data` is what the recogniser gave, with "segments" added if it is a dictionary that had none."""

    data: Any
    format: str = "json"
    path: Path | None = None
    layouts: tuple[Layout | None, ...] = field(default=(), repr=False)  # of a subtitle file's cues
    diarization: Result | None = field(default=None, repr=False)

    @classmethod
    def of(cls, given: str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any], encoding: str | None = None) -> Self:
        """From a JSON, SRT or WebVTT file, or from a recogniser's own objects."""
        if not isinstance(given, str | os.PathLike):
            response: Any = getattr(given, "json_response", given)  # AssemblyAI's client wraps its JSON
            is_whole = isinstance(response, Mapping) or hasattr(response, "model_dump")
            return cls(shapes.adopted(response if is_whole else list(response), "the transcript"))
        path = Path(given)
        text, form = read_text(path, encoding), catalogue.stored_format(path)
        if form not in ("srt", "vtt"):
            return cls(shapes.adopted(parse_json(text, path), path), "json", path)
        cues = read_cues(text, form, path)
        if segments := unrolled(cues, form):
            return cls({"segments": segments}, form, path)
        segments = [
            {"start": cue.start, "end": cue.end, "text": cue.text} | ({"speaker": cue.speaker} if cue.speaker else {})
            for cue in cues
        ]
        return cls({"segments": segments}, form, path, tuple(cue.layout for cue in cues))

    @property
    def segments(self) -> list[Item]:
        return shapes.segments_of(self.data)

    @property
    def end(self) -> float:
        return max((end for _, end in spans_of(self.segments)), default=0.0)

    @property
    def speakers(self) -> list[str]:
        """In order of their first words."""
        items = (item for segment in self.segments for item in (segment, *words_of(segment)))
        return list(dict.fromkeys(filter(None, map(speaker_of, items))))

    @property
    def result(self) -> Result:
        """The turns that it was labelled with or, if it was read from a file, a turn for each segment."""
        if self.diarization:
            return self.diarization
        turns = [Turn(cue.start, cue.end, cue.speaker) for cue in as_cues(self.segments) if cue.speaker]
        return Result.of(turns, catalogue.without_backup_suffix(self.path or Path("recording")).stem, self.end)

    def labelled(self, result: Result) -> Self:
        """A copy in which every segment and word has a "speaker"."""
        source, data, layouts = self.path or "the transcript", self.data, self.layouts
        timing.refuse_restarts(self.segments, result, source, is_edited=self.format != "json")
        is_usual = self.format == "json" and not is_result(data)
        if delay := timing.missing_delay(self.segments, result, is_usual=is_usual):
            warnings.warn(
                f"the sound starts {delay:.3f} s into the video, so that is added to the times of {source}",
                stacklevel=1,
            )
            data = shapes.delayed(data, delay)
            if self.format == "vtt":
                layouts = tuple(layout and delayed_layout(layout, delay) for layout in layouts)
        return replace(self, data=data, layouts=layouts).with_speakers(result)

    def with_speakers(self, result: Result) -> Self:
        """`labelled`, for times that are known to be on the recording's clock."""
        segments = label_segments(self.segments, SpeakerIndex(result))
        return replace(self, data=shapes.with_segments(self.data, segments)).with_turns(result)

    def with_turns(self, result: Result) -> Self:
        """A copy whose words keep their speakers."""
        data = self.data
        if is_result(data):
            data = as_record(result) | {name: value for name, value in data.items() if name not in RESULT_FIELDS}
        return replace(self, data=data, diarization=result)

    def rename(self, names: Mapping[str, str]) -> Self:
        """A copy with new labels, all changed at once. Two labels with one name become one speaker."""
        turns = self.diarization
        check_renaming(names, list(dict.fromkeys(self.speakers + (turns.speakers if turns else []))))

        def renamed(item: Item) -> Item:
            speaker = speaker_of(item)
            return item | {"speaker": names[speaker]} if speaker and speaker in names else item

        segments = [renamed(s | {"words": list(map(renamed, s["words"]))} if words_of(s) else s) for s in self.segments]
        copy = replace(self, data=shapes.with_segments(self.data, segments))
        if not turns:
            return copy
        return copy.with_turns(turns.rename({old: names[old] for old in turns.speakers if old in names}))

    def to_record(self) -> dict[str, Any]:
        """What a report holds: a JSON result, and the segments without the recogniser's other fields."""
        return as_record(self.result) | {"segments": bare_segments(self.segments)}

    def render(self, format: str) -> bytes:
        """The content of a file: json, vtt, srt, txt, csv, html, textgrid or eaf; or rttm, of its turns."""
        if format == "json":
            return json_bytes(self.data)
        cues, result = as_cues(self.segments), self.result
        match format:
            case "vtt" | "srt":
                if format == self.format and len(self.layouts) == len(cues):
                    cues = [replace(cue, layout=layout) for cue, layout in zip(cues, self.layouts, strict=True)]
                text = subtitles.write(cues, format)
            case "txt":
                text = as_text(cues)
            case "csv":
                text = as_table(result.name, "text", [(cue, cue.text) for cue in cues])
            case "html":
                text = catalogue.as_report(self.to_record(), result)
            case "textgrid" | "eaf":
                text = catalogue.as_tiers(cues, result, format)
            case _ if format in catalogue.SUFFIXES:
                return catalogue.render(result, format)
            case _:
                known = ", ".join(catalogue.TRANSCRIPT_SUFFIXES)
                raise StreamdiarError(f"the format must be one of {known}, not {format!r}")
        return text.encode(errors="replace")

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file atomically, in the format of its suffix unless another is given."""
        refuse_inputs([Path(path)], [self.path, self.result.audio])
        write_atomically(Path(path), self.render(format or catalogue.format_of(path, catalogue.TRANSCRIPT_SUFFIXES)))


def is_result(data: Any) -> bool:
    """Whether JSON is ours: a result, which may have segments too. Some recognisers have turns of their own."""
    return isinstance(data, dict) and "turns" in data and ("talk_time" in data or data.get("segments") is None)


def parse_json(text: str, path: Path) -> Any:
    """Several values, one after another, are a list."""
    try:
        values = list(documents(text, path))
    except BadJsonError as error:
        hint = "" if catalogue.stored_format(path) == "json" else "; subtitles must be named .srt or .vtt"
        raise StreamdiarError(f"{error}{hint}") from error
    if not values:
        raise StreamdiarError(f"{path} is empty")
    return values[0] if len(values) == 1 else values
