"""A stretch of segments as the VB-HMM sees it: how they are chained, which cannot be one person, and their evidence."""

from functools import cached_property

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.frontend.segments import Segments
from streamdiar.inference import enhancement
from streamdiar.inference.evidence import Evidence
from streamdiar.settings import Settings
from streamdiar.speakers.memory import Memory
from streamdiar.speakers.model import SpeakerModel

LOCAL_SECONDS = 4.0  # how long the activity detector can be trusted to follow a local speaker through their silence
RUN_GAP_SECONDS = 0.5  # a longer pause may hide a change of speaker
TURN_RATE = 0.15  # changes of speaker for each second of one local speaker's speech
PAUSE_RATE = 0.5  # and of their silence
BLIND_RATE = 3.0  # how much likelier both are when the detector cannot tell people apart
CANNOT_LINK = 10.0  # log odds against two well-heard local speakers being one person
CANNOT_LINK_SECONDS = 0.5  # a local speaker who is heard for this long counts half
LINKED_PIECES = 48  # about a minute of speech; by then the voices themselves say more


class Observations:
    def __init__(self, segments: Segments, model: SpeakerModel, settings: Settings) -> None:
        self.segments, self._model, self._settings = segments, model, settings
        gaps = (np.diff(segments.position, prepend=-np.inf) - 1) * settings.segment
        gaps[1:][segments.local[1:] != segments.local[:-1]] = np.inf
        changes = (TURN_RATE * settings.segment + PAUSE_RATE * gaps) * (
            BLIND_RATE if settings.activity == "energy" else 1
        )
        self.stay = np.exp(-changes) * (gaps < LOCAL_SECONDS)
        """(M,): the chance that a segment has the speaker of the one before it."""
        self.continues = gaps < RUN_GAP_SECONDS
        """(M,): whether it runs on from that one."""
        self._last: tuple[np.ndarray, Evidence] | None = None

    def evidence(self, speakers: np.ndarray | None = None) -> Evidence:
        """Of the enhanced segments, refined at the change points of any (M,) `speakers`."""
        stretches = self.stay == 0  # no local speaker borrows from another
        if speakers is not None and self._settings.context == "refine":
            stretches[1:] |= speakers[1:] != speakers[:-1]
        if self._last is None or not np.array_equal(stretches, self._last[0]):
            weights = enhancement.refine(self._neighbour_weights, np.cumsum(stretches))
            self._last = stretches, self._model.observe(self.segments.statistics, weights, self.segments.seconds)
        return self._last[1]

    def cannot_link(self, memory: Memory | None = None, start: int = 0) -> np.ndarray:
        """(R, R): the cost of one speaker for what the detector hears as two, by how much of each it has heard nearby.

        With a memory, its newest pieces come before the segments, and `start` is the frame where the window begins.
        """
        segments, length = self.segments, self._settings.segment
        columns = [segments.local, (segments.position + 1) * length, segments.active.mean(1) * length]
        if memory is not None:
            pieces = memory.local, (memory.end - start) / FRAME_RATE, memory.seconds * (memory.local >= 0)
            columns = [np.concatenate([old[-LINKED_PIECES:], new]) for old, new in zip(pieces, columns, strict=True)]
        local, end, seconds = columns
        middle = end - seconds / 2
        near, same = np.abs(middle[:, None] - middle) < LOCAL_SECONDS, local[:, None] == local
        share = seconds / ((near & same) @ seconds + CANNOT_LINK_SECONDS)
        return np.outer(CANNOT_LINK * share, share) * (near & ~same)

    def bonds(self, cannot_link: np.ndarray) -> np.ndarray:
        """Log odds, from the detector alone, that two observations share a speaker."""
        bonds, later = -cannot_link, np.arange(1 - len(self.stay), 0)
        bonds[later, later - 1] = bonds[later - 1, later] = -np.log1p(-self.stay[1:])
        return bonds

    def scatter(self, evidence: Evidence, counted: np.ndarray) -> np.ndarray:
        """Of the (M,) `counted` segments, each with the next of its run that is enhanced by none of the same frames."""
        lag, run = 2 * self._reach + 1, np.cumsum(~self.continues)
        first = np.flatnonzero((run[lag:] == run[:-lag]) & counted[:-lag])
        seconds = np.minimum(self.segments.seconds[first], self.segments.seconds[first + lag])
        return self._model.likelihood.scatter(evidence.rows(first), evidence.rows(first + lag), seconds)

    @property
    def _reach(self) -> int:
        return 0 if self._settings.context == "none" else self._settings.reach

    @cached_property
    def _neighbour_weights(self) -> np.ndarray:
        distance = np.abs(self.segments.position[:, None] - self.segments.position)
        if self._settings.weights == "triangle":
            return enhancement.triangle_weights(distance, self._reach)
        return enhancement.poisson_weights(distance, self._reach, self._settings.change_rate)


def sustained(seconds: np.ndarray, continues: np.ndarray, least: float) -> np.ndarray:
    """The seconds of those in runs of at least that length. One-word replies sound alike, whoever says them."""
    run = np.cumsum(~continues)
    return seconds * (np.bincount(run, seconds)[run] >= least)
