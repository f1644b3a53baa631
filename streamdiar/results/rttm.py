"""NIST's RTTM (who spoke when) and UEM (which times to score)."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from unicodedata import normalize

from streamdiar.errors import StreamdiarError
from streamdiar.files import LATEST_SECONDS, read_text, split_lines
from streamdiar.turns import Turn, Update, join_turns, one_word

LONGEST_HELD_SECONDS = 4.0
OTHER_RTTM_TYPES = frozenset(
    ["SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"]
    + ["FILLER", "EDIT", "IP", "SU", "CB", "A/P"]
)


def rttm_line(recording: str, turn: Turn) -> str:
    start, end = round(turn.start, 3), round(turn.end, 3)  # so that turns that touch still do
    hundredths = (round(turn.confidence * 1000) + 5) // 10  # the same by way of JSON, and in JavaScript
    return (
        f"SPEAKER {one_word(recording)} 1 {start:.3f} {end - start:.3f} <NA> <NA> "
        f"{one_word(turn.speaker)} {hundredths / 100:.2f} <NA>\n"
    )


class RttmWriter:
    """Appends final turns as they come. A turn that goes on is held, but never for long: a crash loses little."""

    def __init__(self, file: BinaryIO, recording: str) -> None:
        self._file, self._recording = file, recording
        self._held: list[Turn] = []

    def write(self, update: Update) -> None:
        if update.final or self._held:
            turns = join_turns((*self._held, *update.final))
            self._held = [t for t in turns if t.end >= update.final_until and t.duration < LONGEST_HELD_SECONDS]
            self._append([turn for turn in turns if turn not in self._held])

    def close(self) -> None:
        turns, self._held = self._held, []
        self._append(turns)

    def _append(self, turns: list[Turn]) -> None:
        if turns:
            self._file.write("".join(rttm_line(self._recording, turn) for turn in turns).encode(errors="replace"))
            self._file.flush()


def read_rttm(path: Path, encoding: str | None = None) -> dict[str, list[Turn]]:
    """The turns of each recording in a file. A file with no turns stands for one silent recording of its name."""
    recordings: dict[str, list[Turn]] = {}
    for place, fields in _rows(path, encoding):
        if fields[0].upper() in OTHER_RTTM_TYPES:
            continue
        if fields[0].upper() != "SPEAKER":
            raise StreamdiarError(f"{place}: an RTTM line begins with SPEAKER, not {fields[0][:40]!r}")
        if not 8 <= len(fields) <= 10:
            raise StreamdiarError(f"{place}: an RTTM line has 10 fields (no spaces in names); this has {len(fields)}")
        if len(fields) > 8 and not re.fullmatch(r"<NA>|[-+.\deE]+\??", fields[8], re.IGNORECASE):
            raise StreamdiarError(f"{place}: {fields[8]!r} is no confidence; does the speaker's name hold a space?")
        start, duration = _seconds(fields[3], place), _seconds(fields[4], place)
        recordings.setdefault(fields[1], []).append(
            Turn(start, round(start + duration, 9), fields[7], _confidence(fields))
        )
    return recordings or {one_word(path.stem): []}


def read_uem(path: Path, encoding: str | None = None) -> dict[str, list[tuple[float, float]]]:
    """The spans to score in each recording."""
    spans: dict[str, list[tuple[float, float]]] = {}
    for place, fields in _rows(path, encoding):
        if len(fields) != 4:
            raise StreamdiarError(f"{place}: a UEM line has 4 fields, and this has {len(fields)}")
        start, end = _seconds(fields[2], place), _seconds(fields[3], place)
        if end < start:
            raise StreamdiarError(f"{place}: the span ends before it starts")
        spans.setdefault(fields[0], []).append((start, end))
    return spans


def _rows(path: Path, encoding: str | None) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(split_lines(read_text(path, encoding), path), 1):
        fields = normalize("NFC", line).lstrip("\ufeff").split()  # cat keeps each file's byte-order mark
        if fields and not fields[0].startswith((";", "#")):
            yield f"{path}, line {number}", fields


def _confidence(fields: list[str]) -> float:
    """Other programs give none, or a score on a scale of their own."""
    given = fields[8] if len(fields) > 8 else ""
    return float(given) if re.fullmatch(r"0|0?\.[0-9]+", given) else 1.0


def _seconds(text: str, place: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < LATEST_SECONDS:
        raise StreamdiarError(f"{place}: {text[:40]!r} is not a time in seconds, such as 12.5")
    return seconds
