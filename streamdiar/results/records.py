"""Turns as records: JSON, JSON Lines, CSV and Audacity's labels."""

import csv
import io
import json
from collections.abc import Iterable
from copy import replace
from dataclasses import asdict
from typing import Any, BinaryIO

from streamdiar.results.display import one_line
from streamdiar.results.result import Result
from streamdiar.results.subtitles import Cue
from streamdiar.turns import Turn, Update


def json_bytes(data: Any, indent: int | None = None) -> bytes:
    # Half of a surrogate pair is the one thing that UTF-8 refuses, and its backslash form is JSON's too.
    return (json.dumps(data, ensure_ascii=False, indent=indent) + "\n").encode(errors="backslashreplace")


def as_record(result: Result) -> dict[str, Any]:
    """A JSON result."""
    return {
        "recording": result.name,
        "duration": rounded(result.duration),
        **({"model": result.model} if result.model else {}),
        "speakers": result.speakers,
        "talk_time": {speaker: rounded(seconds) for speaker, seconds in result.talk_time.items()},
        "turns": [_record(turn) for turn in result],
    }


def as_json(result: Result) -> bytes:
    return json_bytes(as_record(result), indent=2)


def rounded(number: float) -> float:
    """To the millisecond, and a float even if it is whole."""
    return round(float(number), 3)


def as_json_lines(result: Result) -> bytes:
    return _update_line(result.name, Update(result.turns, (), result.duration))


class JsonLinesWriter:
    """Appends a line for each update that says something new."""

    def __init__(self, file: BinaryIO, recording: str) -> None:
        self._file, self._recording = file, recording
        self._no_news = Update((), (), 0.0)

    def write(self, update: Update) -> None:
        if update != self._no_news:
            self._no_news = replace(update, final=(), aliases=(), changes=(), events=())
            self._file.write(_update_line(self._recording, update))
            self._file.flush()

    def close(self) -> None:
        """Nothing is held back."""


def as_csv(result: Result) -> str:
    return as_table(result.name, "confidence", [(turn, f"{turn.confidence:.3f}") for turn in result])


def as_table(recording: str, last_column: str, rows: Iterable[tuple[Turn | Cue, str]]) -> str:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["recording", "start", "end", "duration", "speaker", last_column])
    for span, last in rows:
        times = (f"{seconds:.3f}" for seconds in (span.start, span.end, rounded(span.end) - rounded(span.start)))
        writer.writerow([_cell(recording), *times, _cell(span.speaker or ""), _cell(last)])
    text = table.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Excel misreads accents without the mark


def as_audacity_labels(result: Result) -> str:
    return "".join(f"{turn.start:.3f}\t{turn.end:.3f}\t{one_line(turn.speaker)}\n" for turn in result)


def _record(turn: Turn) -> dict[str, Any]:
    start, end, confidence = map(rounded, (turn.start, turn.end, turn.confidence))
    return {"start": start, "end": end, "speaker": turn.speaker, "confidence": confidence}


def _update_line(recording: str, update: Update) -> bytes:
    return json_bytes(
        {
            "recording": recording,
            "final": [_record(turn) for turn in update.final],
            "pending": [_record(turn) for turn in update.pending],
            "final_until": rounded(update.final_until),
            "aliases": [asdict(alias) for alias in update.aliases],
            "changes": [rounded(time) for time in update.changes],
            "fallback": update.fallback,
        }
    )


def _cell(text: str) -> str:
    """A spreadsheet would run these as formulas."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
