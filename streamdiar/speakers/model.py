"""What the engines ask of a speaker model."""

from typing import Protocol

import numpy as np

from streamdiar.frontend.segments import Encoder
from streamdiar.inference.evidence import Evidence, Likelihood


class SpeakerModel(Encoder, Protocol):
    fingerprint: str
    """Of its weights: evidence from one model means nothing to another."""
    tuning: str
    """A digest of what the user changed in its calibration, or nothing."""
    evidence_size: int
    opening_cost: float
    """Log odds against one more speaker."""
    name_odds: float
    """Log odds that a name needs: a wrong one costs more than none."""

    @property
    def likelihood(self) -> Likelihood: ...

    def observe(self, statistics: np.ndarray, weights: np.ndarray, seconds: np.ndarray) -> Evidence:
        """Evidence from M segments' statistics and (M,) seconds, enhanced with (M, M) weights (eq. 7)."""
