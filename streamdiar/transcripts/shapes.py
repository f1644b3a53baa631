"""A recogniser's JSON, kept whole, with our segments added to it and our speakers on its own words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeGuard

import msgspec

from streamdiar.errors import StreamdiarError
from streamdiar.results.parsing import checked
from streamdiar.results.subtitles import stamp
from streamdiar.transcripts import recognisers
from streamdiar.transcripts.attribution import SpeakerIndex
from streamdiar.transcripts.segments import Item, Span, own_span, spans_of, speaker_of, word_spans, words_of
from streamdiar.turns import Turn


@dataclass(frozen=True)
class Shape:
    schema: Any
    lists: tuple[str, ...]  # the paths of the recogniser's own words and phrases; * is every item of a list
    per_second: int = 1  # of their "start" and "end"


WHISPER = Shape(recognisers.Whisper, ("words", "word_segments", "chunks"))
WHISPER_CPP = Shape(recognisers.WhisperCpp, ("transcription",))
ASSEMBLYAI_PARTS = ("utterances", "sentences", "paragraphs")
ASSEMBLYAI = Shape(
    recognisers.AssemblyAi, ("words", *ASSEMBLYAI_PARTS, *(f"{p}.*.words" for p in ASSEMBLYAI_PARTS)), 1000
)
DEEPGRAM = Shape(
    recognisers.Deepgram,
    (
        "results.channels.*.alternatives.0.words",
        "results.channels.*.alternatives.0.paragraphs.paragraphs",
        "results.utterances",
        "results.utterances.*.words",
    ),
)
VOSK = Shape(recognisers.VoskResult, ("result", "alternatives.0.result", "monologues.*.terms"))
VOSK_LIST = Shape(list[recognisers.VoskResult], ("*.result", "*.alternatives.0.result"))
WORD_LIST = Shape(list[recognisers.VoskWord], ("",))
SEGMENT_LIST = Shape(list[recognisers.Segment], ())


def adopted(given: Any, source: object) -> Any:
    """A checked copy in plain types. A dictionary has "segments" in it afterwards."""
    data = _copied(given, source)
    if _is_assemblyai_list(data):
        data = {"sentences" if "words" in data[0] else "words": data}
    shape = _shape_of(data)
    if shape is None:
        known = "Whisper, WhisperX, whisper.cpp, transformers, OpenAI, Vosk, Deepgram or AssemblyAI"
        raise StreamdiarError(f'{source} has no "segments" or timed words, so it is not JSON of {known}')
    typed = checked(data, shape.schema, source)
    if isinstance(data, dict):
        checked({"segments": data.get("segments")}, recognisers.Whisper, source)
        if not data.get("segments"):
            for item in (item for items in _own_lists(data, shape) for item in items if speaker_of(item)):
                item["recogniser_speaker"] = item["speaker"]
        data["segments"] = typed.read(data.get("segments"))
    segments = segments_of(data)
    if segments and not any(own_span(item) for segment in segments for item in (segment, *words_of(segment))):
        raise StreamdiarError(f'{source} has no times: its segments need "start" and "end", in seconds')
    return data


def segments_of(data: Any) -> list[Item]:
    shape = _shape_of(data)
    if shape is VOSK_LIST:
        return [segment for result in msgspec.convert(data, VOSK_LIST.schema) for segment in result.read()]
    if shape is WORD_LIST:
        return recognisers.VoskResult(msgspec.convert(data, WORD_LIST.schema)).read()
    return data if isinstance(data, list) else data["segments"]


def with_segments(data: Any, segments: list[Item]) -> Any:
    """A copy with these segments, whose speakers the recogniser's own words and phrases get too."""
    shape = _shape_of(data) or WHISPER
    if shape is SEGMENT_LIST:
        return segments
    copy = _copied(data if isinstance(data, list) else data | {"segments": None}, "the transcript")
    if own_lists := list(filter(None, _own_lists(copy, shape))):
        _pass_on_speakers(segments, own_lists, shape)
    return copy if isinstance(copy, list) else copy | {"segments": segments}


def _pass_on_speakers(segments: list[Item], own_lists: list[list[Item]], shape: Shape) -> None:
    words = [word for segment in segments for word in words_of(segment)]
    spoken = [
        (span, speaker_of(item))
        for segment, whole in zip(segments, spans_of(segments), strict=True)
        for item, span in zip(
            words_of(segment) or [segment], word_spans(words_of(segment), whole) or [whole], strict=True
        )
    ]
    exact, index = dict(spoken), SpeakerIndex(Turn(*span, name) for span, name in spoken if name and span[0] < span[1])
    for items in own_lists:
        for number, item in enumerate(items):
            if len(items) == len(words):  # the same words again, of which some may have no times
                item["speaker"] = speaker_of(words[number])
            else:
                span = _span(item, shape)
                item["speaker"] = span and (exact[span] if span in exact else index.speaker(span))


def delayed(data: Any, seconds: float) -> Any:
    """A copy in which every time is later."""
    copy, shape = _copied(data, "the transcript"), _shape_of(data) or WHISPER

    def later(time: Any, per_second: int) -> Any:
        if not _is_time(time):
            return time
        return round(time + seconds, 3) if per_second == 1 else round(time + seconds * per_second)

    nodes = [(copy, shape.per_second)]
    while nodes:
        node, per_second = nodes.pop()
        if isinstance(node, list):
            nodes += ((child, per_second) for child in node)
        elif isinstance(node, dict):
            node |= {name: later(node[name], per_second) for name in ("start", "end") if name in node}
            if isinstance(node.get("timestamp"), list | tuple):
                node["timestamp"] = [later(time, 1) for time in node["timestamp"]]
            if isinstance(node.get("offsets"), dict):
                node["offsets"] = {name: later(time, 1000) for name, time in node["offsets"].items()}
                node["timestamps"] = {
                    name: stamp(t / 1000, "srt") for name, t in node["offsets"].items() if _is_time(t)
                }
            nodes += ((child, 1 if name == "segments" else per_second) for name, child in node.items())
    return copy


def _shape_of(data: Any) -> Shape | None:
    match data:
        case [*_] if _any_has(data, "result", "alternatives"):
            return VOSK_LIST
        case [*_] if _any_has(data, "word"):
            return WORD_LIST
        case [*_] if not data or _any_has(data, "text", "words"):
            return SEGMENT_LIST
        case {"transcription": [*_]}:
            return WHISPER_CPP
        case {"results": {"channels": _}}:
            return DEEPGRAM
        case {} if _is_assemblyai(data):
            return ASSEMBLYAI
        case {"result": [*_]} | {"alternatives": [*_]} | {"monologues": [*_]}:
            return VOSK
        case {"segments": [*_]} | {"chunks": [*_]} | {"words": [*_]}:
            return WHISPER
    return None


def _any_has(items: list[Any], *names: str) -> bool:
    return any(isinstance(item, dict) and not item.keys().isdisjoint(names) for item in items)


def _is_assemblyai(data: Item) -> bool:
    """Other recognisers have words of the same fields, in seconds."""
    match next(filter(None, map(data.get, ("words", *ASSEMBLYAI_PARTS))), None):
        case [{"text": _, "start": start, "end": end} as first, *_] if "word" not in first:
            return "audio_url" in data or (isinstance(start, int) and isinstance(end, int))
    return False


def _is_assemblyai_list(data: Any) -> bool:
    """Its client gives words, utterances and sentences as bare lists, which would pass for segments in seconds."""

    def is_part(item: Any) -> bool:
        match item:
            case {"text": _, "start": int(), "end": int(), "confidence": _}:
                return "word" not in item
        return False

    return isinstance(data, list) and bool(data) and all(map(is_part, data))


def _own_lists(data: Any, shape: Shape) -> Iterator[list[Item]]:
    for path in shape.lists:
        nodes = [data]
        for step in filter(None, path.split(".")):
            if step in ("*", "0"):
                nodes = [
                    item for node in nodes if isinstance(node, list) for item in node[: None if step == "*" else 1]
                ]
            else:
                nodes = [node.get(step) for node in nodes if isinstance(node, dict)]
        yield [item for node in nodes if isinstance(node, list) for item in node if isinstance(item, dict)]


def _span(item: Item, shape: Shape) -> Span | None:
    match item:
        case {"offsets": {"from": start, "to": end}}:
            per_second = 1000
        case {"timestamp": [start, end]}:
            per_second = 1
        case _:
            start, end, per_second = item.get("start"), item.get("end"), shape.per_second
    return own_span({name: time / per_second for name, time in (("start", start), ("end", end)) if _is_time(time)})


def _is_time(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and abs(value) < 1e15


def _copied(given: Any, source: object) -> Any:
    def plain(value: Any) -> Any:
        """numpy's numbers and arrays, and the pydantic models that the hosted recognisers' clients give."""
        for method in ("tolist", "model_dump"):
            if hasattr(value, method):
                return getattr(value, method)()
        return dict(value) if isinstance(value, Mapping) else str(value)

    try:
        return msgspec.to_builtins(given, enc_hook=plain)
    except RecursionError as error:
        raise StreamdiarError(f"{source} is nested too deeply") from error
