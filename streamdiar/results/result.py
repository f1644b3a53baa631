"""The plain record of a finished diarization, which readers give and writers take."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Self

from streamdiar.errors import StreamdiarError
from streamdiar.turns import Stretch, Turn, check_name, join_turns, stretches

if TYPE_CHECKING:
    import numpy as np

MISMATCH_SECONDS = 30  # past a recording's end; Whisper's times can run on to the end of its last window


@dataclass(frozen=True)
class Result:
    """The turns of one recording, in order of their start. Iterate over it to get them."""

    turns: tuple[Turn, ...]
    duration: float
    name: str = field(default="recording", compare=False)
    audio: Path | None = field(default=None, compare=False)
    """The recording's file, from which reports and clips take their sound."""
    track: int | None = field(default=None, compare=False)
    """Its sound track, counted from 1, if one was chosen."""
    model: str | None = field(default=None, compare=False)
    """The name of the speaker model that told the speakers apart."""
    embeddings: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False, repr=False)
    """A unit vector for each speaker. They identify people, so no format holds them."""

    @classmethod
    def of(cls, turns: Iterable[Turn], name: str, duration: float = 0.0) -> Self:
        """From turns in any order. It lasts at least until the last of them ends."""
        in_order = sorted(turns, key=lambda turn: turn.start)
        return cls(tuple(in_order), max(duration, *(turn.end for turn in in_order), 0.0), name)

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.turns)

    def __len__(self) -> int:
        return len(self.turns)

    def __bool__(self) -> bool:
        """A silent recording has a result too."""
        return True

    @property
    def speakers(self) -> list[str]:
        """In order of their first turn."""
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    @property
    def talk_time(self) -> dict[str, float]:
        """The seconds for which each speaker talks."""
        seconds = dict.fromkeys(self.speakers, 0.0)
        for turn in join_turns(self.turns):
            seconds[turn.speaker] += turn.duration
        return seconds

    @property
    def overlaps(self) -> list[Stretch]:
        """The times at which two people or more speak."""
        return [stretch for stretch in stretches(self.turns) if len(stretch.speakers) > 1]

    def rename(self, names: Mapping[str, str]) -> Self:
        """A copy with new labels, all changed at once. Two labels with one name become one speaker."""
        check_renaming(names, self.speakers)
        labels: dict[str, list[str]] = {}
        for speaker in self.speakers:
            labels.setdefault(names.get(speaker, speaker), []).append(speaker)
        turns = [replace(turn, speaker=names.get(turn.speaker, turn.speaker)) for turn in self.turns]
        kept = [turn for turn in turns if len(labels[turn.speaker]) == 1]
        merged = join_turns(turn for turn in turns if len(labels[turn.speaker]) > 1)
        in_order = sorted(kept + merged, key=lambda turn: turn.start) if merged else kept
        return replace(self, turns=tuple(in_order), embeddings=self._pooled_embeddings(labels))

    def exclusive(self) -> Self:
        """A copy with one speaker at a time. Whoever began last has the floor, so that no interjection is lost."""
        pieces: list[Turn] = []
        waiting: list[Turn] = []  # those that have begun, the latest last
        reached = 0.0
        for turn in [*sorted(self.turns, key=lambda turn: (turn.start, -turn.end)), Turn(inf, inf, "")]:
            while waiting and reached < turn.start:
                end = min(waiting[-1].end, turn.start)
                if reached < end:
                    pieces.append(replace(waiting[-1], start=reached, end=end))
                    reached = end
                if waiting[-1].end <= reached:
                    waiting.pop()
            waiting.append(turn)
            reached = turn.start
        return replace(self, turns=tuple(pieces))

    def _pooled_embeddings(self, labels: Mapping[str, list[str]]) -> dict[str, np.ndarray]:
        """Each new name's: the mean of its labels', weighted by their talk time."""
        seconds, pooled = self.talk_time, {}
        for name, own in labels.items():
            if parts := [self.embeddings[label] * seconds[label] for label in own if label in self.embeddings]:
                total = sum(parts[1:], parts[0])
                pooled[name] = total / (float(total @ total) ** 0.5 or 1)
        return pooled


def check_renaming(names: Mapping[str, str], speakers: list[str]) -> None:
    for old, new in names.items():
        if old not in speakers:
            raise StreamdiarError(f"no speaker is called {old!r}; there are {', '.join(speakers[:20]) or 'none'}")
        check_name(new)
