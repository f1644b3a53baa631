"""Transcripts: reading a recogniser's, and writing it again with speakers."""

import json
import os
import textwrap
from collections.abc import Iterable, Mapping
from copy import replace
from dataclasses import asdict, dataclass, field, is_dataclass
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Any, Self

from streamdiar.errors import StreamdiarError
from streamdiar.files import LATEST_SECONDS, read_text, refuse_inputs, write_atomically
from streamdiar.results import subtitles
from streamdiar.results.catalogue import TRANSCRIPT_SUFFIXES, format_of
from streamdiar.results.display import clock, one_line
from streamdiar.results.records import json_bytes
from streamdiar.results.result import Result
from streamdiar.results.subtitles import Cue, Layout
from streamdiar.transcripts.attribution import (
    SENTENCE_ENDS,
    Item,
    SpeakerIndex,
    label_segments,
    label_words,
    spans_of,
    text_of,
)

WORD_LISTS = ("word_segments", "words", "chunks")  # beside the segments, from WhisperX, OpenAI's API and transformers
LONGEST_SENTENCE_SECONDS = 10
PARAGRAPH_SECONDS = 60
TEXT_WIDTH = 100
LONGEST_NAME = 40


@dataclass(frozen=True)
class Transcript:
    """`data` is what the recogniser gave: a dictionary with "segments", or a list of segments."""

    data: Any
    format: str = "json"
    path: Path | None = None
    layouts: tuple[Layout | None, ...] = field(default=(), repr=False)  # of a subtitle file's cues
    diarization: Result | None = field(default=None, repr=False)

    @classmethod
    def of(cls, given: str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]) -> Self:
        """From a JSON, SRT or WebVTT file, or from a recogniser's own objects."""
        if not isinstance(given, str | os.PathLike):
            data = dict(given) if isinstance(given, Mapping) else [_plain(segment) for segment in given]
            return cls(_checked(data, "the transcript"))
        path = Path(given)
        text, form = read_text(path), path.suffix.lower()[1:]
        if form in ("srt", "vtt"):
            cues = subtitles.read(text, form, path)
            segments = [{"start": cue.start, "end": cue.end, "text": cue.text} for cue in cues]
            return cls({"segments": segments}, form, path, tuple(cue.layout for cue in cues))
        try:
            data = json.loads(text, strict=False)
        except json.JSONDecodeError as error:
            hint = "" if form == "json" else "; subtitles must be named .srt or .vtt"
            raise StreamdiarError(f"{path}, line {error.lineno}: not JSON ({error.msg}){hint}") from error
        except (RecursionError, ValueError) as error:
            raise StreamdiarError(f"{path} is nested too deeply, or holds too long a number") from error
        return cls(_checked(data, str(path)), "json", path)

    @property
    def segments(self) -> list[Item]:
        return self.data if isinstance(self.data, list) else self.data["segments"]

    @property
    def end(self) -> float:
        return max((end for _, end in spans_of(self.segments)), default=0)

    def labelled(self, diarization: Result) -> Transcript:
        """A copy in which every segment and word has a "speaker"."""
        index = SpeakerIndex(diarization)
        segments = label_segments(self.segments, index)
        if isinstance(self.data, list):
            return replace(self, data=segments, diarization=diarization)
        data = self.data | {"segments": segments}
        words = [word for segment in segments for word in segment.get("words") or []]
        for name in WORD_LISTS:
            if data.get(name) and len(data[name]) == len(words):  # the same words again: they must agree
                data[name] = [own | {"speaker": word["speaker"]} for own, word in zip(data[name], words, strict=True)]
            elif data.get(name):
                data[name] = label_words(data[name], index, (0, self.end))
        return replace(self, data=data, diarization=diarization)

    def cues(self) -> list[Cue]:
        pairs = zip(spans_of(self.segments), self.segments, strict=True)
        return [Cue(*span, segment.get("speaker"), one_line(text_of(segment))) for span, segment in pairs]

    def paragraphs(self) -> list[list[Cue]]:
        """The cues of one speaker in a row, broken about once a minute."""
        paragraphs: list[list[Cue]] = []
        for _, cues in groupby((cue for cue in self.cues() if cue.text), lambda cue: cue.speaker):
            paragraphs.append([])
            for cue in cues:
                if paragraphs[-1] and cue.start - paragraphs[-1][0].start > PARAGRAPH_SECONDS:
                    paragraphs.append([])
                paragraphs[-1].append(cue)
        return paragraphs

    def render(self, format: str) -> bytes:
        """The content of a file: json, vtt, srt, txt or html."""
        match format:
            case "json":
                return json_bytes(self.data)
            case "vtt" | "srt":
                cues = self.cues()
                if format == self.format and self.layouts:
                    cues = [replace(cue, layout=layout) for cue, layout in zip(cues, self.layouts, strict=True)]
                text = subtitles.write(cues, format)
            case "txt":
                text = "\n".join(map(_readable, self.paragraphs()))
            case "html":
                from streamdiar.results.records import as_record
                from streamdiar.viewer.report import report

                result = self.diarization or Result((), 0)
                record = as_record(replace(result, duration=max(result.duration, self.end)))
                segments = [{"start": c.start, "end": c.end, "text": c.text, "speaker": c.speaker} for c in self.cues()]
                text = report(record | {"segments": segments}, result.audio, result.track)
            case _:
                raise StreamdiarError(f"the format must be one of {', '.join(TRANSCRIPT_SUFFIXES)}, not {format!r}")
        return text.encode(errors="replace")

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file atomically, in the format of its suffix unless another is given."""
        refuse_inputs([Path(path)], [self.path, None if self.diarization is None else self.diarization.audio])
        write_atomically(Path(path), self.render(format or format_of(path, TRANSCRIPT_SUFFIXES)))


def holds_words(path: Path) -> bool:
    """Whether a file is a transcript, and not a result, whose cues and labels are only speakers' names."""
    try:
        match path.suffix:
            case ".json":
                return bool(Transcript.of(path).segments)
            case ".srt" | ".vtt":
                texts = [cue.text for cue in Transcript.of(path).cues()]
            case ".txt":
                texts = [line.rpartition("\t")[2].strip() for line in read_text(path).splitlines()]
            case _:
                return False
    except StreamdiarError:
        return path.suffix != ".json"  # subtitles that cannot be read, as in an old code page, are not results
    return any(len(text) > LONGEST_NAME or text.endswith(SENTENCE_ENDS) for text in texts)


def _readable(cues: list[Cue]) -> str:
    text = textwrap.fill(" ".join(cue.text for cue in cues), TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
    return f"[{clock(cues[0].start)}] {one_line(cues[0].speaker or '')}".rstrip() + f"\n{text}\n"


def _plain(segment: Any) -> Any:
    """faster-whisper's segments are dataclasses."""
    return asdict(segment) if is_dataclass(segment) and not isinstance(segment, type) else segment


def _checked(data: Any, source: str) -> Any:
    if isinstance(data, dict) and "segments" not in data and "chunks" in data:
        data = data | {"segments": _sentences(data["chunks"], source)}
    if not isinstance(data, list) and not (isinstance(data, dict) and "segments" in data):
        raise StreamdiarError(f'{source} has no "segments", so it is not JSON of Whisper, faster-whisper or WhisperX')
    segments = _checked_items(data if isinstance(data, list) else data["segments"], source, "segment")
    for number, segment in enumerate(segments, 1):
        _checked_items(segment.get("words") or [], f"{source}, segment {number}", "word")
    if isinstance(data, dict):
        for name in WORD_LISTS:
            _checked_items(data.get(name) or [], f"{source}, {name}", "word")
    if segments and set(spans_of(segments)) == {(0, 0)} and not any("start" in segment for segment in segments):
        raise StreamdiarError(f'{source} has no times: its segments need "start" and "end", in seconds')
    return data


def _checked_items(items: Any, place: str, noun: str) -> list[Item]:
    if not isinstance(items, list):
        raise StreamdiarError(f"{place}: the {noun}s are not a list")
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise StreamdiarError(f"{place}, {noun} {number}: expected an object, not {item!r:.40}")
        for name in ("start", "end"):
            time = item.get(name)
            if time is not None and (isinstance(time, bool) or not isinstance(time, Real) or _is_far(time)):
                raise StreamdiarError(f"{place}, {noun} {number}: {name} is {time!r:.40}, not a number of seconds")
        for name in ("text", "word"):
            if not isinstance(item.get(name), str | None):
                raise StreamdiarError(f"{place}, {noun} {number}: {name} is {item[name]!r:.40}, not text")
    return items


def _is_far(time: Any) -> bool:
    return abs(time) >= LATEST_SECONDS


def _sentences(chunks: Any, source: str) -> list[Item]:
    """Segments for the output of a transformers pipeline, which has only chunks."""
    words = []
    for number, chunk in enumerate(_checked_items(chunks, source, "chunk"), 1):
        times = chunk.get("timestamp")
        if not isinstance(times, list | tuple) or len(times) != 2:
            raise StreamdiarError(f"{source}, chunk {number}: its timestamp is not a start and an end")
        words.append({"word": chunk.get("text") or "", "start": times[0], "end": times[1]})
    sentences: list[list[Item]] = []
    for word in _checked_items(words, source, "chunk"):
        is_long = sentences and (word["start"] or 0) - (sentences[-1][0]["start"] or 0) > LONGEST_SENTENCE_SECONDS
        if not sentences or is_long or sentences[-1][-1]["word"].endswith(SENTENCE_ENDS):
            sentences.append([])
        sentences[-1].append(word)
    segments = [{"text": "".join(word["word"] for word in words), "words": words} for words in sentences]
    return [{"start": start, "end": end} | s for s, (start, end) in zip(segments, spans_of(segments), strict=True)]
