"""The VB-HMM paper's speaker model: Baum-Welch statistics, i-vectors, and PLDA to compare groups of segments.

A segment's statistics are its counts N and its projections TᵀΣ⁻¹F. Its evidence holds them twice: as they are, to
teach speakers (eq. 3 and 4), and enhanced, to choose among them (eq. 5). The weight of evidence is its seconds.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from streamdiar.inference.enhancement import enhance
from streamdiar.inference.evidence import Evidence
from streamdiar.speakers.ivector.mixture import Mixture
from streamdiar.speakers.ivector.plda import Plda, merge_gains
from streamdiar.speakers.ivector.plp import PLP_HISTORY_FRAMES, PLP_SIZE, plp
from streamdiar.speakers.ivector.variability import Variability

RAW, ENHANCED = range(2)


@dataclass(frozen=True, kw_only=True)
class IvectorCalibration:
    """Variances are in units of PLDA's variance within a speaker."""

    emission_weight: float
    """Eq. 5 is multiplied by this, because frames are not independent."""
    plda_weight: float
    """And PLDA's log odds by this."""
    shared_variance: float
    """Of what one recording's speakers share, as a multiple of the variance of all i-vectors."""
    noise_variance: float
    """The noise of an i-vector that more speech does not remove."""
    noise_seconds: float
    """The noise that it does remove: this, divided by the seconds of speech."""
    opening_cost: float
    """Log odds against one more speaker."""


class Speakers(NamedTuple):
    """What eq. 1 and eq. 5 need of each speaker's posterior."""

    mean: np.ndarray  # (S, R): ω
    squares: np.ndarray  # (S, C)
    divergence: float  # from the standard normal prior, summed over speakers


@dataclass(frozen=True)
class IvectorLikelihood:
    variability: Variability
    plda: Plda
    calibration: IvectorCalibration

    def points(self, evidence: Evidence) -> np.ndarray:
        between = self.plda.between
        return self._plda_points(evidence, ENHANCED) * np.sqrt(between / (1 + between))

    def scatter(self, first: Evidence, second: Evidence, seconds: np.ndarray) -> np.ndarray:
        return np.zeros(2)

    def scaled(self, scatter: np.ndarray) -> Self:
        """The paper has one scale for all recordings."""
        return self

    def centre(self, totals: Evidence) -> np.ndarray:
        """The paper's prior is the standard normal, whoever else is speaking."""
        return np.zeros(self.variability.rank)

    def posterior(self, totals: Evidence, centre: np.ndarray) -> Speakers:
        """Eq. 3."""
        counts, projections = self._statistics(totals, RAW)
        covariances, log_determinants = self.variability.covariances(counts)
        means = (covariances @ projections[..., None])[..., 0]
        divergence = np.einsum("srr->", covariances) + (means**2).sum() - means.size + log_determinants.sum()
        return Speakers(means, self.variability.expected_squares(means, covariances), 0.5 * float(divergence))

    def log_emissions(self, evidence: Evidence, speakers: Speakers) -> np.ndarray:
        """Eq. 5's H, from enhanced statistics as in section 3.3."""
        counts, projections = self._statistics(evidence, ENHANCED)
        scores = projections @ speakers.mean.T.astype(projections.dtype) - 0.5 * counts @ speakers.squares.T
        return self.calibration.emission_weight * scores.astype(float)

    def divergence(self, speakers: Speakers, centre: np.ndarray) -> float:
        return self.calibration.emission_weight * speakers.divergence

    def merge_gains(self, totals: Evidence) -> np.ndarray:
        calibration, between = self.calibration, self.plda.between
        noise = calibration.noise_variance + calibration.noise_seconds / totals.weight
        shared = calibration.shared_variance * (1 + between)
        return calibration.plda_weight * merge_gains(self._plda_points(totals, RAW), noise, between, shared)

    def _plda_points(self, evidence: Evidence, kind: int) -> np.ndarray:
        return self.plda.transform(self.variability.comparable_ivectors(*self._statistics(evidence, kind)))

    def _statistics(self, evidence: Evidence, kind: int) -> tuple[np.ndarray, np.ndarray]:
        statistics = np.hsplit(evidence.moment, 2)[kind]
        return statistics[:, : -self.variability.rank], statistics[:, -self.variability.rank :]


class IvectorModel:
    stride, channels, context_frames = 1, PLP_SIZE, 2 * PLP_HISTORY_FRAMES
    tuning = ""  # its calibration is in its file, under the fingerprint

    def __init__(self, mixture: Mixture, voices: IvectorLikelihood, fingerprint: str) -> None:
        self.mixture, self.likelihood, self.fingerprint = mixture, voices, fingerprint
        self.evidence_size = 2 * (len(mixture.shares) + voices.variability.rank)
        self.opening_cost, self.name_odds = voices.calibration.opening_cost, 2.0

    def frame_outputs(self, features: np.ndarray) -> np.ndarray:
        return plp(features)

    def statistics(self, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        counts, first_order = self.mixture.baum_welch(outputs, weights)
        return np.hstack([counts, self.likelihood.variability.project(first_order)])

    def observe(self, statistics: np.ndarray, weights: np.ndarray, seconds: np.ndarray) -> Evidence:
        """Enhanced segments share frames, so each is scaled back to its own length: a second counts once."""
        shares = seconds / (weights @ seconds)
        return Evidence(seconds, np.hstack([statistics, enhance(statistics, weights * shares[:, None])]))
