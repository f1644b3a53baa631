"""Who is in a stream, as live BIC sees it: remembered pieces of speech, each of which can still change speaker."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from streamdiar.bic import criterion
from streamdiar.clock import FRAME_RATE
from streamdiar.inference.clustering import bisect
from streamdiar.inference.evidence import Evidence
from streamdiar.settings import Settings
from streamdiar.speakers.memory import GHOST_SECONDS, NO_LABEL, Memory

PIECES = 64
# Less speech counts than offline, against less of the penalty: a newcomer cannot be waited for.
MOST_FRAMES, PENALTY_SHARE = 1000, 0.52
LEAST_SECONDS = 3.0  # of each side of a split
LATEST_PIECES = 6
CROWD_MARGIN = 1.5  # on the penalty, after the second speaker: the voices and noises of a call offer many splits
MERGE_MARGIN = 0.8  # so that a doubtful split is not undone and made again
SHARED_FRAMES = 50  # of everyone's speech in each speaker's Gaussian, which a newcomer's few frames would overfit


@dataclass
class BicSpeakers:
    """A piece's `speaker` is its label. The arrays after `memory` have a row for each label in it."""

    memory: Memory
    labels: np.ndarray
    constants: np.ndarray
    factors: np.ndarray
    count: int = 0  # labels used so far
    ghosts: dict[int, float] = field(default_factory=dict)  # labels that have hardly gone out, and their seconds

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(Memory.empty(size, float), np.zeros(0, int), np.zeros(0), np.zeros((0, size)))

    def log_likelihoods(self, sums: Evidence) -> np.ndarray:
        return criterion.log_likelihoods(sums, Evidence(self.constants, self.factors))

    def totals(self, labels: np.ndarray) -> Evidence:
        return self.memory.evidence.summed((self.memory.speaker[:, None] == labels).astype(float))

    def introduce(self, sums: Evidence, labels: np.ndarray, count: int) -> None:
        """Start from speakers who are known already, out of `count` labels."""
        for weight, moment, label in zip(*sums, labels.tolist(), strict=True):
            self.memory.add(weight, moment, weight / FRAME_RATE, label, NO_LABEL)
        self.count = count
        if len(labels):
            self.fit()

    def note_given(self, label: int, seconds: float) -> None:
        if label in self.ghosts:
            self.ghosts[label] += seconds
            if self.ghosts[label] >= GHOST_SECONDS:
                del self.ghosts[label]

    def learn(self, piece: Evidence, settings: Settings, *, may_merge: bool) -> dict[int, int]:
        """Remember a piece and revise the speakers. Returns a label that has proved to be another's, if one has."""
        memory = self.memory
        label = int(self.labels[self.log_likelihoods(piece).argmax()]) if len(memory) else 0
        memory.add(piece.weight[0], piece.moment[0], piece.weight[0] / FRAME_RATE, label, NO_LABEL)
        self.count = max(self.count, 1)
        if len(self.labels) > 1:
            best = self.labels[self.log_likelihoods(memory.evidence).argmax(1)]
            kept = np.bincount(best, minlength=self.count)[memory.speaker] == 0  # no speaker is left empty
            memory.speaker = np.where(kept, memory.speaker, best)
        merged = {} if self._split(label, settings) or not may_merge else self._merge(label, settings)
        memory.shrink_to(min(PIECES, settings.memory), self._points)
        self.fit()
        return merged

    def _split(self, label: int, settings: Settings) -> bool:
        """Two people may have been taken for one: offer to divide this speaker's pieces."""
        members = np.flatnonzero(self.memory.speaker == label)
        free = self.count if self.count < (settings.most_speakers or np.inf) else self._retired_label()
        if free is None or self.memory.seconds[members].sum() < 2 * LEAST_SECONDS:
            return False
        own = self.memory.evidence.rows(members)
        order = np.arange(len(members))
        # A newcomer may have been speaking all along, or only in the last few pieces.
        sides = np.c_[bisect(self._points(own), own.weight), order[:, None] >= order[-LATEST_PIECES:]]
        sides = sides[:, np.minimum(own.weight @ sides, own.weight @ ~sides) >= LEAST_SECONDS * FRAME_RATE]
        penalty = PENALTY_SHARE * settings.penalties[1] * (CROWD_MARGIN if len(self.labels) > 1 else 1)
        values = criterion.delta_bic(own.summed(sides * 1.0), own.summed(~sides * 1.0), penalty, MOST_FRAMES)
        if values.max(initial=0) <= 0:
            return False
        side = sides[:, values.argmax()]
        is_later = np.average(order, weights=own.weight * side) > np.average(order, weights=own.weight)
        self.count, ghost = max(self.count, free + 1), min(self.ghosts.keys() - {label}, default=free)
        if settings.method == "bic":  # as a fallback, it has promised each label's speech to the full engine
            self.ghosts[free] = 0.0
        # A label that was opened for a passing noise is better reused than left behind.
        self.memory.speaker[self.memory.speaker == ghost] = free
        self.memory.speaker[members[side == is_later]] = ghost  # whoever came first keeps the old label
        return True

    def _merge(self, label: int, settings: Settings) -> dict[int, int]:
        labels = np.unique(self.memory.speaker)
        if len(labels) <= settings.least_speakers or label not in labels:
            return {}
        totals, others = self.totals(labels), labels != label
        own = totals.rows(np.flatnonzero(~others).repeat(others.sum()))
        values = criterion.delta_bic(
            own, totals.rows(others), MERGE_MARGIN * PENALTY_SHARE * settings.penalties[1], MOST_FRAMES
        )
        if values.min() > 0:
            return {}
        kept, gone = sorted([label, int(labels[others][values.argmin()])])
        self.memory.speaker[self.memory.speaker == gone] = kept
        self.ghosts.pop(gone, None)
        return {gone: kept}

    def _retired_label(self) -> int | None:
        return min(set(range(self.count)).difference(self.memory.speaker.tolist()), default=None)

    def _points(self, pieces: Evidence) -> np.ndarray:
        """Their means, in a space where all of their frames together have unit covariance."""
        means, covariances = criterion.gaussians(pieces.summed(np.ones((len(pieces.weight), 1))))
        centred = pieces.moment[:, : means.shape[1]] / pieces.weight[:, None] - means
        return centred @ np.linalg.inv(np.linalg.cholesky(covariances[0])).T

    def fit(self) -> None:
        """Each label's Gaussian, from the memory."""
        self.labels = np.unique(self.memory.speaker)
        totals = self.totals(self.labels)
        shares = np.eye(len(self.labels)) + SHARED_FRAMES / totals.weight.sum()
        self.constants, self.factors = criterion.likelihood_terms(totals.summed(shares))
