"""The Bayesian information criterion for full-covariance Gaussians, from additive sums (BIC paper, eq. 4 to 7).

The weight of its evidence counts frames. The moment is their sum, followed by the upper triangle of the sum of their
outer products.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from streamdiar.inference.evidence import Evidence

VARIANCE_FLOOR = 1e-2  # keeps a covariance invertible, for a steady tone or for fewer frames than dimensions
PAIRS_AT_ONCE = 512


def frame_sums(rows: np.ndarray, weights: np.ndarray | None = None) -> Evidence:
    """Of M stretches: (M, frames, d) rows, and (M, frames) weights if the frames do not all count."""
    rows = rows.astype(float)
    weighted = rows if weights is None else rows * weights[:, :, None]
    outer = (weighted.transpose(0, 2, 1) @ rows).reshape(len(rows), rows.shape[2] ** 2)
    outer = outer.take(_triangle(rows.shape[2])[0], 1)
    counts = np.full(len(rows), float(rows.shape[1])) if weights is None else weights.sum(1, dtype=float)
    return Evidence(counts, np.concatenate([weighted.sum(1), outer], 1))


def moment_size(dimensions: int) -> int:
    return dimensions * (dimensions + 3) // 2


def gaussians(sums: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Maximum-likelihood means (M, d) and covariances (M, d, d)."""
    size, moments = _dimensions(sums), sums.moment / sums.weight[:, None]
    means, squares = moments[:, :size], moments.take(size + _triangle(size)[1], 1)
    squares[:, :: size + 1] += VARIANCE_FLOOR
    return means, squares.reshape(-1, size, size) - means[:, :, None] * means[:, None]


def limited(sums: Evidence, most_frames: float) -> Evidence:
    """The same Gaussians, as if from fewer than `most_frames`."""
    share = 1 / (1 + sums.weight / most_frames)
    return Evidence(sums.weight * share, sums.moment * share[:, None])


def delta_bic(first: Evidence, second: Evidence, penalty: float, most_frames: float = math.inf) -> np.ndarray:
    """(M,): positive where two Gaussians explain a pair of stretches better than one does.

    Real speech is not Gaussian, so with enough frames any two stretches differ. Each counts for under `most_frames`.
    """
    if most_frames < math.inf:
        first, second = limited(first, most_frames), limited(second, most_frames)
    return _delta_bic(first, second, _spread(Evidence.joined(first, second)).reshape(2, -1).sum(0), penalty)


@dataclass(frozen=True)
class BicComparer:
    """Lets BIC choose and stop the merges of agglomerative clustering."""

    penalty: float
    most_frames: float

    def merge_gains(self, totals: Evidence) -> np.ndarray:
        totals, count = limited(totals, self.most_frames), len(totals.weight)
        spread, gains, pairs = _spread(totals), np.zeros((count, count)), np.array(np.triu_indices(count, 1))
        for start in range(0, pairs.shape[1], PAIRS_AT_ONCE):
            one, other = pairs[:, start : start + PAIRS_AT_ONCE]
            apart = spread[one] + spread[other]
            gains[one, other] = -_delta_bic(totals.rows(one), totals.rows(other), apart, self.penalty)
        return gains + gains.T


def likelihood_terms(speakers: Evidence) -> Evidence:
    """A Gaussian's log likelihood is linear in the sums: these are each speaker's factors, for `log_likelihoods`."""
    means, covariances = gaussians(speakers)
    precisions = np.linalg.inv(covariances)
    linear = np.einsum("sij,sj->si", precisions, means)
    constant = -0.5 * (np.linalg.slogdet(2 * np.pi * covariances)[1] + np.einsum("si,si->s", linear, means))
    quadratic = (precisions * (0.5 * np.eye(means.shape[1]) - 1)).reshape(len(means), -1)  # each pair counts twice
    return Evidence(constant, np.concatenate([linear, quadratic.take(_triangle(means.shape[1])[0], 1)], 1))


def log_likelihoods(sums: Evidence, terms: Evidence) -> np.ndarray:
    """(M, S): of each stretch under each speaker's Gaussian."""
    return sums.weight[:, None] * terms.weight + sums.moment @ terms.moment.T


def _delta_bic(first: Evidence, second: Evidence, apart: np.ndarray, penalty: float) -> np.ndarray:
    both = Evidence(first.weight + second.weight, first.moment + second.moment)
    size = _dimensions(both)
    ratio = _spread(both) - apart  # eq. 4
    parameters = 0.5 * (size + 0.5 * size * (size + 1)) * np.log(both.weight)  # eq. 6
    return ratio - penalty * parameters  # eq. 5, 7


def _dimensions(sums: Evidence) -> int:
    return math.isqrt(2 * sums.moment.shape[1]) - 1


@cache
def _triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of the upper triangle in a flat symmetric matrix, and of each of the matrix's values in that."""
    rows, columns = np.triu_indices(size)
    places = np.zeros((size, size), int)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return rows * size + columns, places.ravel()


def _spread(sums: Evidence) -> np.ndarray:
    """N/2 log |Σ|."""
    return sums.weight * np.log(np.linalg.cholesky(gaussians(sums)[1]).diagonal(0, 1, 2)).sum(1)
