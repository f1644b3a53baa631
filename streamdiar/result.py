"""A finished diarization."""

from collections.abc import Iterator
from dataclasses import dataclass

from streamdiar.turns import Turn


@dataclass(frozen=True)
class Diarization:
    """The turns of one recording, in order of their start. Iterate over it to get them."""

    turns: tuple[Turn, ...]
    duration: float

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.turns)

    def __len__(self) -> int:
        return len(self.turns)

    @property
    def speakers(self) -> list[str]:
        """In order of their first turn."""
        return list(dict.fromkeys(turn.speaker for turn in self.turns))
