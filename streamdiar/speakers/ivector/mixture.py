"""The universal background model (UBM): C diagonal Gaussians over F features, and statistics against them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

LOWEST_LOG_RATIO = -30.0  # smaller posteriors would be subnormal numbers, which are slow


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray  # (C,)
    means: np.ndarray  # (C, F)
    variances: np.ndarray  # (C, F)

    def align(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (..., F) frames: the posteriors γ (..., C), and the log likelihoods (...)."""
        slopes, offsets = self._quadratic
        scores = np.concatenate([frames, frames**2], -1) @ slopes + offsets
        peaks = scores.max(-1, keepdims=True)
        posteriors = np.exp(np.maximum(scores - peaks, LOWEST_LOG_RATIO))
        totals = posteriors.sum(-1, keepdims=True)
        return posteriors / totals, (peaks + np.log(totals))[..., 0]

    def baum_welch(self, frames: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 2 for (M, frames, F) with (M, frames) weights: N as (M, C), and Σ^-½ F as (M, C * F).

        S is left out: it enters only G in eq. 5, which is the same for every speaker.
        """
        posteriors = self.align(frames)[0] * weights[..., None]
        counts = posteriors.sum(1)
        centred = posteriors.transpose(0, 2, 1) @ frames - counts[..., None] * self.means
        return counts, (centred / np.sqrt(self.variances)).reshape(len(counts), self.means.size)

    @cached_property
    def _quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        slopes = np.hstack([self.means / self.variances, -0.5 / self.variances]).T
        spread = self.means**2 / self.variances + np.log(2 * np.pi * self.variances)
        return np.ascontiguousarray(slopes), np.log(self.shares) - 0.5 * spread.sum(1)
