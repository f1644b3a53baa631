"""Labels stay put while the speakers behind them are inferred again at every step."""

from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamdiar.inference.clustering import one_hot
from streamdiar.speakers.memory import GHOST_SECONDS, NO_LABEL


class Matching:
    """Pairs this step's speakers with the labels under which most of their speech went out."""

    def __init__(self, speakers: np.ndarray, labels: np.ndarray, seconds: np.ndarray, speaker_count: int) -> None:
        self.given = np.unique(labels[labels != NO_LABEL])
        self.shared = (one_hot(speakers, speaker_count).T * seconds) @ (labels[:, None] == self.given)
        rows, columns = linear_sum_assignment(self.shared, maximize=True)
        self.label_of = np.full(speaker_count, NO_LABEL)
        self.label_of[rows] = np.where(self.shared[rows, columns] > 0, self.given[columns], NO_LABEL)

    def orphans(self) -> dict[int, float]:
        """The labels that match no speaker now, with the seconds of speech that each was given."""
        taken = set(self.label_of.tolist())
        spoken = zip(self.given.tolist(), self.shared.sum(0).tolist(), strict=True)
        return {label: seconds for label, seconds in spoken if label not in taken}

    def heir(self, orphan: int) -> int:
        """The label of the speaker who now holds most of an orphan's speech."""
        return int(self.label_of[self.shared[:, np.searchsorted(self.given, orphan)].argmax()])


@dataclass
class Labels:
    """How many labels a stream has given out, and which of them may prove to be aliases."""

    count: int = 0
    orphaned_at: dict[int, int] = field(default_factory=dict)  # label to frame

    def complete(self, matching: Matching, speakers: np.ndarray, most: int | None, named: Container[int] = ()) -> None:
        """Find labels for those of `speakers` who have none, in order of appearance. A `named` label is no ghost."""
        label_of = matching.label_of
        for speaker in dict.fromkeys(speakers[label_of[speakers] == NO_LABEL].tolist()):
            orphans = matching.orphans()
            ghost = min((label for label in orphans if label not in named), key=orphans.__getitem__, default=None)
            # If nothing that was labelled is remembered, it all proved not to be speech.
            unused = max(self.count if len(matching.given) else 0, label_of.max() + 1)
            if ghost is not None and orphans[ghost] < GHOST_SECONDS:
                label_of[speaker] = ghost  # opened by mistake and hardly used: better reused than left behind
            elif most is None or unused < most:
                label_of[speaker] = unused
            else:
                label_of[speaker] = min(set(range(most)).difference(label_of.tolist()))

    def aliases(self, matching: Matching, now: int, patience: int) -> dict[int, int]:
        """Labels that have matched no speaker for `patience` frames, and the labels that absorbed them."""
        orphans = matching.orphans()
        self.orphaned_at = {label: self.orphaned_at.get(label, now) for label in orphans}
        heirs = {
            label: matching.heir(label)
            for label, since in self.orphaned_at.items()
            if now - since >= patience and (orphans[label] >= GHOST_SECONDS or not patience)
        }
        return {label: heir for label, heir in heirs.items() if 0 <= heir < self.count}
