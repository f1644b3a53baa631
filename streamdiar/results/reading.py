"""Reading JSON and JSON Lines results back."""

import warnings
from collections import defaultdict
from copy import replace
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from streamdiar.files import LATEST_SECONDS, split_lines
from streamdiar.results.parsing import BadJsonError, checked, documents
from streamdiar.results.result import Result
from streamdiar.turns import Alias, Turn, join_turns

type Seconds = Annotated[float, Meta(ge=0, lt=LATEST_SECONDS)]


class _Turn(Struct):
    start: Seconds
    end: Seconds
    speaker: Annotated[str, Meta(pattern=r"\S")]
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValueError("The turn ends before it starts")

    def plain(self) -> Turn:
        return Turn(self.start, self.end, self.speaker, self.confidence)


class _Result(Struct):
    """`speakers` and `talk_time` follow from the turns, which a person may have corrected."""

    turns: list[_Turn]
    recording: str | None = None
    duration: Seconds = 0.0
    model: str | None = None


class _Update(Struct):
    recording: str
    final: list[_Turn]
    final_until: Seconds
    aliases: tuple[Alias, ...] = ()


def from_record(record: Any, path: Path) -> Result:
    """From a JSON result."""
    given = checked(record, _Result, path)
    result = Result.of([turn.plain() for turn in given.turns], given.recording or path.stem, given.duration)
    return replace(result, model=given.model)


def from_json_lines(text: str, path: Path) -> list[Result]:
    """Each recording's final turns, under the labels that its speakers had in the end."""
    recordings: dict[str, list[_Update]] = defaultdict(list)
    lines = split_lines(text, path)
    for number, line in enumerate(lines, 1):
        try:
            for record in documents(line, f"{path}, line {number}"):
                update = checked(record, _Update, f"{path}, line {number}")
                recordings[update.recording].append(update)
        except BadJsonError as error:
            if number < len(lines) or not recordings:
                raise BadJsonError(f"{path}, line {number}: not JSON") from error
            warnings.warn(f"{path} ends inside line {number}, which is left out", stacklevel=1)  # a killed stream's
    return [_replayed(name, updates) for name, updates in recordings.items()] or [Result.of([], path.stem)]


def _replayed(name: str, updates: list[_Update]) -> Result:
    """Backwards, so that each alias is applied once, and to the turns before it alone."""
    last_label: dict[str, str] = {}
    pieces: list[Turn] = []
    for update in reversed(updates):
        for alias in reversed(update.aliases):
            last_label[alias.speaker] = last_label.get(alias.same_as, alias.same_as)
        pieces += (replace(t.plain(), speaker=last_label.get(t.speaker, t.speaker)) for t in reversed(update.final))
    pieces.reverse()
    return Result.of(join_turns(pieces) if len(updates) > 1 else pieces, name, updates[-1].final_until)
