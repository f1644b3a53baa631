"""How many speakers there are: merge and split groups of observations by comparing models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdiar.inference.evidence import Comparer, Evidence

SPLIT_ITERATIONS = 3  # a split is only a proposal, which the VB-HMM then corrects
GROUPS_FOR_EACH_MERGE = 12  # many groups merge several pairs in a round, so that rounds grow with their logarithm
# The activity network's mistakes repeat, so its hints must not add up without end. It often takes two people for one,
# and seldom one for two.
BOND_RANGE = -20.0, 4.0
# One who talks for long offers more odd moments to set apart. So two groups need these log odds more to stay two, for
# each e-fold of their speech beyond these seconds.
TALK_ODDS, TALK_SECONDS = 2.0, 10


@dataclass(frozen=True)
class CountPrior:
    """What is believed about the number of speakers before comparing voices."""

    opening_cost: float
    """Log odds against one more speaker."""
    least_seconds: float = 0.0
    """A group with less clean speech is not a speaker."""
    most: int | None = None
    least: int = 1
    expected: int = 1
    expected_odds: float = 0.0
    """Log odds in favour of each speaker up to `expected`, who will come but may not have spoken yet."""


def one_hot(groups: np.ndarray, count: int) -> np.ndarray:
    return (groups[:, None] == np.arange(count)).astype(float)


def agglomerate(
    model: Comparer, evidence: Evidence, seconds: np.ndarray, groups: np.ndarray, prior: CountPrior, bonds: Any = None
) -> np.ndarray:
    """Merge the most promising pairs of groups while that makes the model more probable.

    `groups` (N,) are the observations' groups to start from. `bonds` (R, R), dense or sparse, are log odds from
    outside the model that two of the last R observations share a speaker. Returns groups numbered from 0.
    """
    names, groups = np.unique(groups, return_inverse=True)
    merge = one_hot(groups, len(names))
    totals, seconds = evidence.summed(merge), seconds @ merge
    if bonds is None:
        bonds = np.zeros((len(names), len(names)))
    else:
        bonded = merge[len(merge) - bonds.shape[0] :]
        bonds = bonded.T @ (bonds @ bonded)
    while (count := len(seconds)) > prior.least:
        too_short = seconds < prior.least_seconds
        cost = prior.opening_cost - prior.expected_odds * (count <= prior.expected)
        gains = model.merge_gains(totals) + bonds.clip(*BOND_RANGE) + cost
        gains += TALK_ODDS * np.log1p((seconds[:, None] + seconds) / TALK_SECONDS)
        np.fill_diagonal(gains, -np.inf)
        # Scraps go last, unless they would be left to stand for speakers whom the caller asked for.
        if too_short.any() and (gains.max() <= 0 or 1 < count - too_short.sum() <= prior.least):
            gains[~too_short] = -np.inf
        elif gains.max() <= 0 and (prior.most is None or count <= prior.most):
            break
        renumbered = _merge_best(gains, (count - prior.least) // GROUPS_FOR_EACH_MERGE)
        merge = one_hot(renumbered, renumbered.max() + 1)
        groups, totals, seconds = renumbered[groups], totals.summed(merge), seconds @ merge
        bonds = merge.T @ bonds @ merge
    return groups


def _merge_best(gains: np.ndarray, most_pairs: int) -> np.ndarray:
    """New numbers for the groups. The best pair merges, and so do the next best, if each is the other's choice."""
    groups, choice, best = np.arange(len(gains)), gains.argmax(1), gains.max(1)
    merging = best.argmax(keepdims=True)
    if most_pairs > 1 and len(mutual := np.flatnonzero((choice[choice] == groups) & (groups < choice) & (best > 0))):
        merging = mutual[np.argsort(-best[mutual], kind="stable")[:most_pairs]]
    target = groups.copy()
    target[np.maximum(merging, choice[merging])] = np.minimum(merging, choice[merging])
    return (np.cumsum(target == groups) - 1)[target]


def likeliest_change(points: np.ndarray, weights: np.ndarray) -> int:
    """How many of a sequence of observations precede the cut that sets its two sides furthest apart."""
    before = np.cumsum(weights)[:-1]
    apart = np.cumsum((points - weights @ points / weights.sum()) * weights[:, None], 0)[:-1]
    return 1 + int(np.argmax(np.einsum("nd,nd->n", apart, apart) / (before * (weights.sum() - before))))


def bisect(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(N,) booleans: the likeliest way to divide observations between two voices, by weighted two-means."""
    points = points - weights @ points / weights.sum()
    residuals = points * weights[:, None]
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
