"""Enhancement lends each segment its neighbours' statistics; refinement stops that at speaker changes."""

import numpy as np


def triangle_weights(distance: np.ndarray, reach: int) -> np.ndarray:
    """Eq. 8, for ΔM = `reach` and distances |Δm|."""
    return np.maximum(0, 1 - distance / max(reach, 1))


def poisson_weights(distance: np.ndarray, reach: int, change_rate: float) -> np.ndarray:
    """Eq. 10: the chance of no change within |Δm| segments, at λ = `change_rate`, up to ΔM = `reach`."""
    return np.exp(-change_rate * distance) * (distance <= reach)


def refine(weights: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Section 3.2: zero the (M, M) weights between segments with a change in `speakers` (M,) between them."""
    stretch = np.concatenate([[0], np.cumsum(speakers[1:] != speakers[:-1])])
    return weights * (stretch[:, None] == stretch)


def enhance(statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Eq. 7: (M, statistics) summed over each segment's neighbours with (M, M) weights."""
    return weights.astype(statistics.dtype) @ statistics
