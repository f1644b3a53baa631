"""A stretch of segments as the VB-HMM sees it: how they are chained, which are rivals, and their evidence."""

from functools import cached_property

import numpy as np

from streamdiar.frontend.segments import Segments
from streamdiar.inference import enhancement
from streamdiar.inference.evidence import Evidence
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel

VOICE_SECONDS = 4.0  # how long the activity detector can be trusted to follow a voice through its silence
RUN_GAP_SECONDS = 1.0
TURN_RATE = 0.15  # changes of speaker for each second of one voice's speech
PAUSE_RATE = 0.3  # and of its silence
BLIND_RATE = 3.0  # how much likelier both are when the detector cannot tell voices apart
LINK = 4  # as if a change of speaker had this many others to go to
CANNOT_LINK = 4.0  # log odds against two well-heard voices being one person
CANNOT_LINK_SECONDS = 0.5


class Observations:
    def __init__(self, segments: Segments, model: SpeakerModel, settings: Settings) -> None:
        self.segments, self._model, self._settings = segments, model, settings
        gaps = (np.diff(segments.position, prepend=-np.inf) - 1) * settings.segment
        gaps[1:][segments.local[1:] != segments.local[:-1]] = np.inf
        changes = (TURN_RATE * settings.segment + PAUSE_RATE * gaps) * (
            BLIND_RATE if settings.activity == "energy" else 1
        )
        self.stay = np.exp(-changes) * (gaps < VOICE_SECONDS)
        """(M,): the chance that a segment has the speaker of the one before it."""
        self.continues = gaps < RUN_GAP_SECONDS
        """(M,): whether it runs on from that one."""
        self._last: tuple[np.ndarray, Evidence] | None = None

    def evidence(self, speakers: np.ndarray) -> Evidence:
        """Of the enhanced segments, refined at the change points of (M,) `speakers`."""
        stretches = self.stay == 0  # no voice borrows from another
        if self._settings.context == "refine":
            stretches[1:] |= speakers[1:] != speakers[:-1]
        if self._last is None or not np.array_equal(stretches, self._last[0]):
            weights = enhancement.refine(self._neighbour_weights, np.cumsum(stretches))
            self._last = stretches, self._model.observe(self.segments.statistics, weights, self.segments.seconds)
        return self._last[1]

    def likeliest_change(self, run: np.ndarray) -> int:
        """How many of a run's segments precede the cut that sets its two sides furthest apart."""
        statistics, seconds = self.segments.statistics[run], self.segments.seconds[run]
        sides = []
        for weights in (np.tri(len(run)), np.tri(len(run)).T):
            evidence = self._model.observe(statistics, weights, seconds)
            sides.append((self._model.likelihood.points(evidence), seconds / (weights @ seconds) / evidence.weight))
        (before, before_noise), (after, after_noise) = sides
        scores = ((before[:-1] - after[1:]) ** 2).sum(1) / (before_noise[:-1] + after_noise[1:])
        return int(scores.argmax()) + 1

    def cannot_link(self) -> np.ndarray:
        """(M, M): the cost of giving one speaker to segments that the detector hears as different voices."""
        segments, length = self.segments, self._settings.segment
        near = self._distance * length < VOICE_SECONDS
        same_voice = segments.local[:, None] == segments.local
        sounding = segments.active.mean(1) * length
        share = sounding / ((near & same_voice) @ sounding + CANNOT_LINK_SECONDS)
        return CANNOT_LINK * np.outer(share, share) * (near & ~same_voice)

    def links(self) -> np.ndarray:
        """(M, M): log odds, from the chain alone, that neighbours share a speaker."""
        links = np.diag(np.log1p(LINK * self.stay[1:] / (1 - self.stay[1:])), 1)
        return links + links.T

    @cached_property
    def _distance(self) -> np.ndarray:
        return np.abs(self.segments.position[:, None] - self.segments.position)

    @cached_property
    def _neighbour_weights(self) -> np.ndarray:
        settings = self._settings
        reach = 0 if settings.context == "none" else settings.reach
        if settings.weights == "triangle":
            return enhancement.triangle_weights(self._distance, reach)
        return enhancement.poisson_weights(self._distance, reach, settings.change_rate)
