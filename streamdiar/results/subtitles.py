"""WebVTT and SubRip (SRT)."""

import html
import re
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from pathlib import Path

from streamdiar.errors import StreamdiarError
from streamdiar.results.display import one_line

TIME = r"(?:(\d{1,6}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
TIMING = re.compile(rf"{TIME}\s*-->\s*{TIME}(?:\s+(.*))?")
LIKE_TIMING = re.compile(r"\d+:\d+[\d:.,]*\s*-+>\s*\d+:|\S+\s+-->\s+\d+:")
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
TAGS = {
    "vtt": re.compile(r"<[^\s<>][^<>]*>"),
    "srt": re.compile(r"</?(?:[biu]|font\b[^<>]*)>|\{\\[^{}]*\}", re.IGNORECASE),
}
WORD_JOINER = "\u2060"


@dataclass(frozen=True)
class Layout:
    """What a cue had in its own file, and keeps when it is written in that format again."""

    before: tuple[str, ...]  # the header, styles and notes
    identifier: str
    settings: str
    markup: str
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    speaker: str | None
    text: str = ""
    layout: Layout | None = None


def write(cues: Sequence[Cue], form: str) -> str:
    blocks: list[str] = []
    for number, cue in enumerate(cues, 1):
        layout = cue.layout or Layout((), "", "", _escaped(cue.text, form))
        timing = f"{_stamp(cue.start, form)} --> {_stamp(cue.end, form)} {layout.settings}".strip()
        identifier = layout.identifier or (str(number) if form == "srt" else "")
        lines = identifier, timing, _with_speaker(layout.markup, cue.speaker, form)
        blocks += *layout.before, "\n".join(filter(None, lines)), *layout.after
    if form == "vtt" and not (blocks and blocks[0].startswith("WEBVTT")):
        blocks.insert(0, "WEBVTT")
    return "".join(f"{block}\n\n" for block in blocks)


def read(text: str, form: str, path: Path) -> list[Cue]:
    cues: list[Cue] = []
    notes: list[str] = []
    for number, lines in _blocks(text):
        timed = next((index for index, line in enumerate(lines[:2]) if TIMING.fullmatch(line)), None)
        if timed is None or lines[0].startswith("WEBVTT"):
            if form == "vtt" and re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", lines[0]):
                notes.append("\n".join(lines))
            elif not all(line.startswith(("#", ";")) for line in lines):
                at = int(len(lines) > 1 and (lines[0].isdigit() or "->" in lines[1]))
                example = f"{_stamp(1, form)} --> {_stamp(2.5, form)}"
                raise StreamdiarError(f"{path}, line {number + at}: expected {example}, not {lines[at][:60]!r}")
            continue
        *times, settings = TIMING.findall(lines[timed])[0]
        start, end = _seconds(*times[:4]), _seconds(*times[4:])
        if end < start:
            raise StreamdiarError(f"{path}, line {number + timed}: the cue ends before it starts")
        markup = _without_voice("\n".join(lines[timed + 1 :])) if form == "vtt" else "\n".join(lines[timed + 1 :])
        plain = TAGS[form].sub("", markup)
        layout = Layout(tuple(notes), lines[0] if timed else "", settings, markup)
        cues.append(Cue(start, end, None, html.unescape(plain) if form == "vtt" else plain, layout))
        notes = []
    if cues and cues[-1].layout:
        cues[-1] = replace(cues[-1], layout=replace(cues[-1].layout, after=tuple(notes)))
    return cues


def _blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Groups of lines, each with its first line's number. A blank line ends one, and a second timing does too."""
    block: list[str] = []
    first = 1
    for number, whole in enumerate([*text.split("\n"), ""], 1):
        line = whole.lstrip("\ufeff").strip()
        if whole.isspace() and block and TIMING.fullmatch(block[-1]):
            continue  # YouTube begins a cue's text with a line of one space
        follows_identifier = len(block) == 1 and not (LIKE_TIMING.match(block[0]) or block[0].startswith("WEBVTT"))
        if block and LIKE_TIMING.match(line) and not follows_identifier:
            identifier = [block.pop()] if block[-1].isdigit() else []
            yield first, block
            block, first = identifier, number - len(identifier)
        if line:
            first = first if block else number
            block.append(line)
        elif block:
            yield first, block
            block = []


def _with_speaker(markup: str, speaker: str | None, form: str) -> str:
    """Players do not show WebVTT's voice tag, so the name is in the text as well."""
    if speaker is None:
        return markup
    name = _escaped(speaker, form)
    text = f"{name}: {markup.removeprefix(f'{name}: ')}" if markup else name
    return f"<v {name}>{text}" if form == "vtt" else text


def _without_voice(markup: str) -> str:
    voice = VOICE.match(markup)
    return VOICE.sub("", markup).replace("</v>", "").removeprefix(f"{voice[1]}: " if voice else "")


def _escaped(text: str, form: str) -> str:
    if form == "vtt":
        return html.escape(one_line(text), quote=False)
    # SRT has no escapes. An invisible character keeps a player from seeing a tag, an override or a timing.
    return re.sub(r"<(?=[/!a-zA-Z])|\{(?=\\|\w:)|\\(?=[Nnh])|--(?=>)", rf"\g<0>{WORD_JOINER}", one_line(text))


def _stamp(seconds: float, form: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    point = "," if form == "srt" else "."
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{point}{milliseconds % 1000:03}"


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return float(f"{int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")
