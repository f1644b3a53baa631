"""The speaker memory: a bounded set of short pieces of past speech, each of which can still change speaker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from streamdiar.inference.evidence import Evidence

PIECE_SECONDS = 1.5  # short enough to hold one speaker, and long enough to tell which
NO_LABEL = -1
GHOST_SECONDS = 3.0  # a label that has gone out for less may have been opened by mistake


@dataclass
class Memory:
    """Pieces from the oldest to the newest. One sum for each speaker would make every early mistake permanent."""

    weight: np.ndarray
    moment: np.ndarray
    seconds: np.ndarray
    speaker: np.ndarray  # as now inferred
    label: np.ndarray  # as given out
    local: np.ndarray  # the local speaker that it was heard as, or -1
    end: np.ndarray  # the frame after its last segment

    @classmethod
    def empty(cls, size: int, dtype: DTypeLike = np.float32) -> Self:
        return cls(np.zeros(0), np.zeros((0, size), dtype), np.zeros(0), *np.zeros((4, 0), int))

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.weight, self.moment)

    def add(
        self,
        weight: float,
        moment: np.ndarray,
        seconds: float,
        speaker: int,
        label: int,
        local: int = -1,
        frames: range = range(0),
    ) -> None:
        """Remember a segment, as part of the piece that it runs on from if that has room."""
        for latest in np.flatnonzero((self.end == frames.start) & (self.local == local)).tolist() if frames else ():
            if (self.speaker[latest], self.label[latest]) == (speaker, label) and self.seconds[latest] < PIECE_SECONDS:
                self._grow(latest, weight, moment, seconds)
                self.end[latest] = frames.stop
                return
        values = weight, moment, seconds, speaker, label, local, frames.stop
        for (name, column), value in zip(vars(self).items(), values, strict=True):
            setattr(self, name, np.concatenate([column, np.array([value], column.dtype)]))

    def shrink_to(self, capacity: int, points: Callable[[Evidence], np.ndarray]) -> None:
        """Join a speaker's two most alike successive pieces. If no speaker has two, forget the one longest unheard.

        Joining any two would, over hours, sort speech by its words into heaps that pass for different people.
        A label's last piece is joined last: without it, its speaker would get a new label each time that they spoke.
        """
        while len(self) > capacity:
            order = np.argsort(self.speaker, kind="stable")
            means, weights = points(self.evidence)[order], self.weight[order]
            losses = ((means[1:] - means[:-1]) ** 2).sum(1) / (1 / weights[1:] + 1 / weights[:-1])  # Ward's criterion
            losses[np.diff(self.speaker[order]) != 0] = np.inf
            # A joined piece keeps the label of its longer part.
            shortens = np.diff(self.seconds[order]) < 0
            kept = np.where(shortens, order[:-1], order[1:])
            lost = self.label[order[:-1] + order[1:] - kept]
            is_last = (np.bincount(self.label + 1)[lost + 1] == 1) & (lost >= 0)
            if np.isfinite(losses[~is_last]).any():
                losses[is_last] = np.inf
            older = 0
            if np.isfinite(losses.min()):
                older, newer = order[losses.argmin() :][:2].tolist()
                self.label[newer] = self.label[kept[losses.argmin()]]
                self.local[newer] = -1
                self._grow(newer, self.weight[older], self.moment[older], self.seconds[older])
            for name, column in vars(self).items():
                setattr(self, name, np.delete(column, older, 0))

    def _grow(self, piece: int, weight: float, moment: np.ndarray, seconds: float) -> None:
        self.weight[piece] += weight
        self.moment[piece] += moment
        self.seconds[piece] += seconds
