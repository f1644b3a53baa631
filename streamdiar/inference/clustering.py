"""How many speakers there are: merge and split groups of observations by comparing models."""

from dataclasses import dataclass

import numpy as np

from streamdiar.inference.gaussian import Evidence, GaussianModel

SPLIT_ITERATIONS = 3


@dataclass(frozen=True)
class CountPrior:
    """What is believed about the number of speakers before comparing voices."""

    opening_cost: float
    """Log odds against one more speaker."""
    least_seconds: float
    """A group with less clean speech is not a speaker."""
    most: int | None = None


def one_hot(groups: np.ndarray, count: int) -> np.ndarray:
    return (groups[:, None] == np.arange(count)).astype(float)


def agglomerate(
    model: GaussianModel, evidence: Evidence, seconds: np.ndarray, bonds: np.ndarray, groups: np.ndarray, prior: CountPrior
) -> np.ndarray:
    """Merge the most promising pair of groups while that makes the model more probable.

    `groups` (N,) are the observations' groups to start from. `bonds` (R, R) are log odds, from outside the speaker
    model, that two of the last R observations share a speaker. Returns groups numbered from 0 without gaps.
    """
    names, groups = np.unique(groups, return_inverse=True)
    shares = one_hot(groups, len(names))
    bonded = shares[len(shares) - len(bonds) :]
    totals, seconds, bonds = evidence.summed(shares), seconds @ shares, bonded.T @ bonds @ bonded
    while (count := len(seconds)) > 1:
        too_short = seconds < prior.least_seconds
        gains = model.merge_gains(totals) + bonds + prior.opening_cost
        np.fill_diagonal(gains, -np.inf)
        if gains.max() <= 0:
            if too_short.any():
                gains[~too_short] = -np.inf
            elif prior.most is None or count <= prior.most:
                break
        kept, dropped = sorted(divmod(int(gains.argmax()), count))
        renumbered = np.arange(count) - (np.arange(count) > dropped)
        renumbered[dropped] = kept
        merge = one_hot(renumbered, count - 1)
        groups, totals, seconds, bonds = renumbered[groups], totals.summed(merge), seconds @ merge, merge.T @ bonds @ merge
    return groups


def bisect(evidence: Evidence) -> np.ndarray:
    """(N,) booleans: the likeliest way to divide observations between two voices, by weighted two-means."""
    weights = evidence.precision
    residuals = evidence.moment - np.outer(weights, evidence.moment.sum(0) / weights.sum())
    points = residuals / weights[:, None]
    direction = np.einsum("nd,nd->n", residuals, points) @ points
    for _ in range(SPLIT_ITERATIONS):
        direction = (points @ direction) @ residuals  # towards the first principal axis
        direction /= np.linalg.norm(direction) + 1e-20
    side = points @ direction > 0
    for _ in range(SPLIT_ITERATIONS):
        if side.all() or not side.any():
            break
        shares = one_hot(side, 2)
        means = shares.T @ residuals / (weights @ shares)[:, None]
        side = (points - means.mean(0)) @ (means[1] - means[0]) > 0
    return side
