"""A tier for each speaker: Praat's TextGrid and ELAN's EAF."""

import mimetypes
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from streamdiar.results.display import one_line
from streamdiar.results.subtitles import Cue

type Interval = tuple[int, int, str]  # its start and end in milliseconds, and its text

EAF_HEADER = {
    "AUTHOR": "streamdiar",
    "DATE": "1970-01-01T00:00:00Z",  # required; fixed, so that the same result gives the same file
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
ELAN_MEDIA_TYPES = {".wav": "audio/x-wav", ".mp4": "video/mp4", ".mpg": "video/mpeg", ".mov": "video/quicktime"}


def as_textgrid(cues: Iterable[Cue], duration: float) -> str:
    """Praat's long text form."""
    tiers = _tiers(cues) or {"speech": []}  # Praat needs one
    length = max(round(duration * 1000), 1, *(intervals[-1][1] for intervals in tiers.values() if intervals))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_bounds(0, length, 0)]
    lines += "tiers? <exists> ", f"size = {len(tiers)} ", "item []: "
    for number, (speaker, intervals) in enumerate(tiers.items(), 1):
        whole = _with_pauses(intervals, length)
        lines += f"    item [{number}]:", '        class = "IntervalTier" ', f"        name = {_quoted(speaker)} "
        lines += *_bounds(0, length, 8), f"        intervals: size = {len(whole)} "
        for position, (start, end, text) in enumerate(whole, 1):
            lines += f"        intervals [{position}]:", *_bounds(start, end, 12), f"{'':12}text = {_quoted(text)} "
    return "\n".join(lines) + "\n"


def as_eaf(cues: Iterable[Cue], audio: Path | None) -> str:
    document = Element("ANNOTATION_DOCUMENT", EAF_HEADER)
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if audio:
        SubElement(header, "MEDIA_DESCRIPTOR", _media(audio))
    order, tiers, numbers = SubElement(document, "TIME_ORDER"), _tiers(cues), count(1)
    slots: list[tuple[int, str]] = []
    for speaker, intervals in tiers.items():
        tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF="speech", PARTICIPANT=speaker, TIER_ID=speaker)
        for (start, end, text), number in zip(intervals, numbers, strict=False):
            first, last = f"ts{2 * number - 1}", f"ts{2 * number}"
            slots += (start, first), (end, last)
            fields = {"ANNOTATION_ID": f"a{number}", "TIME_SLOT_REF1": first, "TIME_SLOT_REF2": last}
            annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", fields)
            SubElement(annotation, "ANNOTATION_VALUE").text = text
    for time, slot in sorted(slots, key=lambda entry: entry[0]):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="speech", TIME_ALIGNABLE="true")
    indent(document, "    ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, "unicode")}\n'


def _media(audio: Path) -> dict[str, str]:
    """ELAN decodes no percent escapes in a URL, and draws a waveform only for its own names of types."""
    url = re.sub(r"[\0-\x1f\ufffe\uffff]", "\ufffd", unquote(audio.absolute().as_uri()))  # XML cannot hold these
    is_video = (mimetypes.guess_file_type(audio)[0] or "").startswith("video/")
    kind = ELAN_MEDIA_TYPES.get(audio.suffix.lower(), "video/*" if is_video else "audio/*")
    return {"MEDIA_URL": url, "RELATIVE_MEDIA_URL": f"./{url.rpartition('/')[2]}", "MIME_TYPE": kind}


def _tiers(cues: Iterable[Cue]) -> dict[str, list[Interval]]:
    """In both programs, an interval has some length and overlaps no other of its tier; an empty one is a pause."""
    tiers: dict[str, list[Interval]] = {}
    for cue in sorted(cues, key=lambda cue: cue.start):
        speaker, text = _printable(cue.speaker or "") or "unknown", _printable(cue.text)
        intervals, start = tiers.setdefault(speaker, []), round(cue.start * 1000)
        end = max(round(cue.end * 1000), start + 1)
        if intervals and start < intervals[-1][1]:
            start, earlier_end, earlier_text = intervals.pop()
            end, text = max(end, earlier_end), f"{earlier_text} {text}".strip()
        intervals.append((start, end, text))
    return {speaker: [(a, b, text or speaker) for a, b, text in own] for speaker, own in tiers.items()}


def _with_pauses(intervals: list[Interval], length: int) -> list[Interval]:
    whole: list[Interval] = []
    reached = 0
    for interval in [*intervals, (length, length, "")]:
        whole += (reached, interval[0], ""), interval
        reached = interval[1]
    return [interval for interval in whole if interval[0] < interval[1]]


def _bounds(start: int, end: int, margin: int) -> tuple[str, str]:
    return f"{' ' * margin}xmin = {start / 1000} ", f"{' ' * margin}xmax = {end / 1000} "


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _printable(text: str) -> str:
    return one_line(text.replace("\ufffe", "").replace("\uffff", ""))  # XML has no way to write these two
