"""What a live engine is asked at each step, and what it answers. Labels are numbers here; names come later."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np


class Cut(NamedTuple):
    """How much a step makes final. By default, all but the look-ahead."""

    end: int | None = None  # all before this frame, and nothing after it is labelled
    early: bool = False  # the step's audio has not all come: it will be taken again when it has
    handing_over: bool = False  # the other engine takes the next step

    @property
    def is_last(self) -> bool:
        return self.end is not None and not self.early and not self.handing_over


@dataclass(frozen=True)
class Labelled:
    """M cells of a few frames, each with one label."""

    heard: int  # frames so far, with this step's
    final_frames: int
    frames: np.ndarray  # (M, frames in a cell): their numbers
    final: np.ndarray  # and where they sound and are newly final
    pending: np.ndarray  # or sound and are not final yet
    labels: np.ndarray  # (M,)
    confidence: np.ndarray  # (M,)
    merged: dict[int, int] = field(default_factory=dict)  # labels that have proved to be another's
    recognised: dict[int, str] | None = None  # all labels that are named voices, if that was decided again
    changes: tuple[int, ...] = ()  # frames

    @classmethod
    def silence(cls, heard: int, final_frames: int, merged: dict[int, int]) -> Self:
        nowhere = np.zeros((0, 1), bool)
        return cls(heard, final_frames, np.zeros((0, 1), int), nowhere, nowhere, np.zeros(0, int), np.zeros(0), merged)

    def labels_in(self, mask: np.ndarray) -> set[int]:
        return set(self.labels[mask.any(1)].tolist())

    def final_rows(self, rows: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Of one row for each of the last frames heard, those newly final under each label, the latest last."""
        frames = {
            label: self.frames[self.final & (self.labels == label)[:, None]] for label in self.labels_in(self.final)
        }
        in_order = sorted(frames, key=lambda label: (frames[label].max(), label))
        return [(label, rows[np.unique(frames[label]) - self.heard]) for label in in_order]
