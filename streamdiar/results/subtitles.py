"""Writing WebVTT and SubRip (SRT)."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from streamdiar.results.display import one_line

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
        timing = f"{stamp(cue.start, form)} --> {stamp(cue.end, form)} {layout.settings}".strip()
        identifier = layout.identifier or (str(number) if form == "srt" else "")
        lines = identifier, timing, _with_speaker(layout.markup, cue.speaker, form)
        blocks += *layout.before, "\n".join(filter(None, lines)), *layout.after
    if form == "vtt" and not (blocks and blocks[0].startswith("WEBVTT")):
        blocks.insert(0, "WEBVTT")
    return "".join(f"{block}\n\n" for block in blocks)


def stamp(seconds: float, form: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    point = "," if form == "srt" else "."
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{point}{milliseconds % 1000:03}"


def _with_speaker(markup: str, speaker: str | None, form: str) -> str:
    """Players do not show WebVTT's voice tag, so the name is in the text as well."""
    if speaker is None:
        return markup
    name = _escaped(speaker, form)
    if form == "srt":
        name = name.replace(": ", f":{WORD_JOINER} ")  # or the name would seem to end there
    text = f"{name}: {markup.removeprefix(f'{name}: ')}" if markup else name
    return f"<v {name}>{text}" if form == "vtt" else text


def _escaped(text: str, form: str) -> str:
    if form == "vtt":
        return html.escape(one_line(text), quote=False)
    # SRT has no escapes. An invisible character keeps a player from seeing a tag, an override or a timing.
    return re.sub(r"<(?=[/!a-zA-Z])|\{(?=\\|\w:)|\\(?=[Nnh])|--(?=>)", rf"\g<0>{WORD_JOINER}", one_line(text))
