"""Probabilistic linear discriminant analysis (PLDA), in the basis where both of its covariances are diagonal."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Plda:
    mean: np.ndarray  # (R,)
    basis: np.ndarray  # (R, D): in it, the variance within a speaker is 1
    between: np.ndarray  # (D,): and this is the variance between speakers

    def transform(self, ivectors: np.ndarray) -> np.ndarray:
        return (ivectors - self.mean) @ self.basis


def merge_gains(points: np.ndarray, noise: np.ndarray, between: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """(S, S): how much the marginal likelihood of all (S, D) points rises if two of them are one person.

    A point is the sum of what the recording's speakers share, its own voice, and noise. Their variances are
    `shared` (D,), `between` (D,) and `noise` (S,). The first two are integrated out.
    """
    first, second = np.triu_indices(len(points), 1)
    points, noise = points.astype(between.dtype), noise.astype(between.dtype)[:, None]
    pair_noise, difference = noise[first] + noise[second], points[first] - points[second]
    agreement = difference**2 / pair_noise + np.log(pair_noise)
    merged_points = points[first] - difference * (noise[first] / pair_noise)

    alone = _terms(points, between + noise)
    change = _terms(merged_points, between + noise[first] * noise[second] / pair_noise)
    change -= alone[:, first] + alone[:, second]
    moment, precision = alone[1].sum(0), alone[2].sum(0) + 1 / shared
    before = np.log(precision) - moment**2 / precision
    after = np.log(precision + change[2]) - (moment + change[1]) ** 2 / (precision + change[2])

    gains = np.zeros((len(points), len(points)))
    gains[first, second] = gains[second, first] = -0.5 * (agreement + change[0] + after - before).sum(1)
    return gains


def _terms(points: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each speaker's own misfit, and its share in the moment and the precision of what all of them share."""
    moments = points / variances
    return np.stack([points * moments + np.log(variances), moments, 1 / variances])
