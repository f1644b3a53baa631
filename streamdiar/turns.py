"""What diarization gives back. Times are seconds from the start of the stream."""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch of one person's speech. `confidence` is the probability that the label is the right one."""

    start: float
    end: float
    speaker: str
    confidence: float = 1.0

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class Alias:
    """The turns that were labelled `speaker` have proved to be those of `same_as`."""

    speaker: str
    same_as: str


@dataclass(frozen=True, slots=True)
class Update:
    """What a stream has learned since its last update."""

    final: tuple[Turn, ...]
    """Newly final pieces of turns. They never change; a long turn arrives as pieces that touch."""
    pending: tuple[Turn, ...]
    """The best guess for what follows `final_until`. It replaces the last update's."""
    final_until: float
    """No label before this time will change."""
    aliases: tuple[Alias, ...] = ()
    changes: tuple[float, ...] = ()
    """Newly detected speaker changes, when BIC is at work."""
    fallback: bool = False
    """Whether BIC is standing in for the full engine, which the machine could not keep up with."""


@dataclass(frozen=True, slots=True)
class Attribution:
    """Who spoke in a span of time, if anyone did, and whether that answer can still change."""

    speaker: str | None
    is_final: bool


def anonymous(label: int) -> str:
    """What a speaker with no name is called. Labels count from 0."""
    return f"speaker{label + 1}"


def is_anonymous(speaker: str) -> bool:
    return bool(re.fullmatch(r"speaker\d+(-\d+)?", speaker))


def join_turns(pieces: Iterable[Turn]) -> list[Turn]:
    """Whole turns, in order of their start, from pieces that touch. Confidence is averaged over time."""
    turns: list[Turn] = []
    latest: dict[str, int] = {}
    for piece in sorted(pieces, key=lambda turn: turn.start):
        index = latest.get(piece.speaker)
        if index is not None and turns[index].end == piece.start < piece.end:
            turn = turns[index]
            gain = (piece.confidence - turn.confidence) * piece.duration / (piece.end - turn.start)
            turns[index] = Turn(turn.start, piece.end, turn.speaker, turn.confidence + gain)
        else:
            latest[piece.speaker] = len(turns)
            turns.append(piece)
    return turns
