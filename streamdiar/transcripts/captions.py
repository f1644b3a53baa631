"""Reading WebVTT and SubRip (SRT), with the faults that people's files have."""

import html
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass
from pathlib import Path

from streamdiar.errors import StreamdiarError
from streamdiar.files import split_lines
from streamdiar.results.subtitles import WORD_JOINER, Cue, Layout, stamp
from streamdiar.turns import is_anonymous

TIME = r"(?:(\d{1,6}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
TIMING = re.compile(rf"{TIME}\s*-->\s*{TIME}(?:\s+(.*))?")
WORD_TIME = re.compile(f"<{TIME}>")
LIKE_TIMING = re.compile(r"\d+:\d[\d:.,]*\s*-+>\s*\d+:|\S+\s+-->\s+\d+:|\d+:\d\d:\S+\s+-->")
BAD_TIMING = re.compile(r"\d:\d.*->|->.*\d:\d|^\d+:\d\d:[\W\d]*$")
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
NAME = re.compile(r"([^\n]{1,80}?): ")
TAGS = {
    "vtt": re.compile(r"<[^\s<>][^<>]*>"),
    "srt": re.compile(r"</?(?:[biu]|font\b[^<>]*)>|\{\\[^{}]*\}", re.IGNORECASE),
}
GUESSED_SECONDS = 2.0  # of a cue whose end is not known
MOST_WARNINGS = 5


@dataclass
class _Block:
    """A cue as it stands in the file. A time that cannot be right is None."""

    start: float | None
    end: float | None
    lines: list[str]
    layout: Layout


def read_cues(text: str, form: str, path: Path) -> list[Cue]:
    """A bad cue gets a warning, and keeps its words."""
    blocks, faults = _parse(split_lines(text, path), form)
    if faults and all(block.start is None for block in blocks):
        raise StreamdiarError(f"{path}, {faults[0].rpartition(';')[0]}")
    more = [f"and {len(faults) - MOST_WARNINGS:,} more faults"] if len(faults) > MOST_WARNINGS else []
    for fault in faults[:MOST_WARNINGS] + more:
        warnings.warn(f"{path}, {fault}", stacklevel=1)
    named = _names_apart(["\n".join(block.lines) for block in blocks], form)
    return [
        Cue(*span, name and plain(name, form), plain(markup, form), replace(block.layout, markup=markup))
        for block, span, (name, markup) in zip(blocks, _spans(blocks), named, strict=True)
    ]


def plain(markup: str, form: str) -> str:
    text = TAGS[form].sub("", markup)
    return html.unescape(text) if form == "vtt" else text.replace(WORD_JOINER, "")


def seconds_of(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    """From the groups of TIME."""
    return float(f"{int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction or 0}")


def delayed_layout(layout: Layout, seconds: float) -> Layout:
    """WebVTT's timestamps inside a cue are on the file's clock, and move with it."""
    markup = WORD_TIME.sub(lambda mark: f"<{stamp(seconds_of(*mark.groups()) + seconds, 'vtt')}>", layout.markup)
    return replace(layout, markup=markup)


def _parse(file: list[str], form: str) -> tuple[list[_Block], list[str]]:
    blocks: list[_Block] = []
    faults: list[str] = []
    notes: list[str] = []
    for number, lines in _paragraphs(file):
        timed = next((index for index, line in enumerate(lines[:2]) if TIMING.fullmatch(line)), None)
        is_note = form == "vtt" and re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", lines[0])
        if is_note and (timed is None or lines[0].startswith("WEBVTT")):
            notes.append("\n".join(lines))
            continue
        if timed is None and all(line.startswith(("#", ";")) for line in lines):
            continue
        at = int(len(lines) > 1 and (lines[0].isdigit() or "->" in lines[1])) if timed is None else timed
        start = end = None
        settings = ""
        if timed is None:
            fault = f"line {number + at}: expected {stamp(1, form)} --> {stamp(2.5, form)}, not {lines[at][:60]!r}"
            if not BAD_TIMING.search(lines[at][:80]):  # no cue: a blank line in a cue's text, or a title
                is_text = bool(blocks) and not lines[-1].isdigit()
                if not is_text or blocks[-1].lines:  # else YouTube's line of one space, which an editor has trimmed
                    faults.append(f"{fault}; it {'joins the cue before' if is_text else 'is left out'}")
                if is_text:
                    blocks[-1].lines += lines[lines[0].isdigit() :]  # but for the number of a cue that has no times
                continue
            faults.append(f"{fault}; the cue is put after the one before")
        else:
            *times, settings = TIMING.findall(lines[at])[0]
            start, end = seconds_of(*times[:4]), seconds_of(*times[4:])
            if end < start:
                faults.append(f"line {number + at}: the cue ends before it starts; its start is trusted")
                end = None
        blocks.append(_Block(start, end, lines[at + 1 :], Layout(tuple(notes), lines[0] if at else "", settings, "")))
        notes = []
    if blocks:
        blocks[-1].layout = replace(blocks[-1].layout, after=tuple(notes))
    return blocks, faults


def _paragraphs(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Groups of lines, each with its first line's number. A blank line ends one, and a second timing does too."""
    block: list[str] = []
    first = 1
    for number, whole in enumerate([*lines, ""], 1):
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


def _spans(blocks: list[_Block]) -> Iterator[tuple[float, float]]:
    """A time that is missing comes from the cues on each side."""
    end = 0.0
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        start = end if block.start is None else block.start
        limit = following.start if following and following.start and following.start > start else float("inf")
        guess = limit if block.start is None and limit < float("inf") else min(limit, start + GUESSED_SECONDS)
        end = guess if block.end is None else block.end
        yield start, end


def _names_apart(markups: list[str], form: str) -> list[tuple[str | None, str]]:
    """Each cue's speaker and the rest of it. `Ana: ` is a name only in a file whose cues begin that way."""
    voices = [VOICE.match(markup) if form == "vtt" else None for markup in markups]
    if form == "vtt":
        markups = [VOICE.sub("", markup).replace("</v>", "") for markup in markups]
    prefixes = [match and match[1] for match in map(NAME.match, markups)]
    counts = Counter(filter(None, prefixes))
    everywhere = counts.total() + sum(markup in counts for markup in markups) == len(markups) > 1
    mostly = 2 * counts.total() > len(markups)
    names = {name for name, count in counts.items() if everywhere or is_anonymous(name) or (mostly and count > 1)}
    named: list[tuple[str | None, str]] = []
    for markup, voice, prefix in zip(markups, voices, prefixes, strict=True):
        name = voice[1] if voice else next((name for name in (prefix, markup) if name in names), None)
        named.append((name, "" if markup == name else markup.removeprefix(f"{name}: " if name else "")))
    return named
