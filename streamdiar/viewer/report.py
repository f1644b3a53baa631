"""A report: the viewer, a result and its sound in one HTML file, which loads nothing from elsewhere."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

FOLDER = Path(__file__).parent
MOST_AUDIO_HOURS = 8  # 150 MB of page; browsers refuse a few times that
PIECE_BYTES = 45_000  # Chromium reads many short texts six times as fast as one long one
IMPORT = re.compile(r'^import \{[^}]*\} from "\./(.+)";\n', re.MULTILINE)


def report(record: Mapping[str, Any], audio: Path | None, track: int | None = None) -> str:
    """`record` is a JSON result, with the transcript's "segments" if there is one."""
    if not audio or not 0 < record["duration"] <= MOST_AUDIO_HOURS * 3600:
        return pack(record, b"", b"")
    from streamdiar.viewer.sound import sound_of

    return pack(record, *sound_of(audio, track))


def pack(record: Mapping[str, Any], mp3: bytes, levels: bytes) -> str:
    page = _filled(refilled(blank_report(), record), "levels", _base64(levels))
    return _filled(page, "sound", _base64(mp3))


def refilled(page: str, record: Mapping[str, Any]) -> str:
    """A report with another result, and the same sound."""
    text = json.dumps(record, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return _filled(page, "result", text.replace("<", "\\u003c"))  # or a name could end its slot


def embedded(page: str) -> str | None:
    """The JSON that a report holds."""
    slot = _slot(page, "result")
    return slot[1] if slot else None


@cache
def blank_report() -> str:
    script = _bundle("report.mjs")
    return Template(_text("report.html")).substitute(
        icon=quote(_text("icon.svg").strip()),
        style=_text("controls.css") + _text("viewer.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _bundle(entry: str) -> str:
    """A module after all that it imports, as one. They share a scope there, so no two may define the same name."""
    imports = {path.name: IMPORT.findall(_text(path.name)) for path in sorted(FOLDER.glob("*.mjs"))}
    names = [name for name in TopologicalSorter(imports).static_order() if name != entry]
    return "".join(IMPORT.sub("", _text(name)) for name in (*names, entry))


def _base64(data: bytes) -> str:
    pieces = (base64.b64encode(data[start : start + PIECE_BYTES]) for start in range(0, len(data), PIECE_BYTES))
    return b"<wbr>".join(pieces).decode()


def _text(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


def _slot(page: str, name: str) -> re.Match[str] | None:
    return re.search(rf'<(?:script|template) id="{name}"[^<>]*>([^<]*)</', page)


def _filled(page: str, name: str, content: str) -> str:
    slot = _slot(page, name)
    assert slot
    return "".join((page[: slot.start(1)], content, page[slot.end(1) :]))
