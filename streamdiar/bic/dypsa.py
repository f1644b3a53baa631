"""Glottal closure instants by DYPSA: candidates from the phase slope, then dynamic programming among them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamdiar.bic.cepstra import LPC_ORDER, predictors
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.features import PRE_EMPHASIS, WINDOW_SAMPLES, power_spectrum

SLOPE_REACH = 24  # samples on each side: a 3 ms window, under the shortest period
SHORTEST_PERIOD, LONGEST_PERIOD = SAMPLE_RATE // 400, SAMPLE_RATE // 65
PREDECESSORS = 10  # candidates that may hold the closure before a given one
SIMILARITY_REACH = 80
SLACK = 4  # samples by which two candidates may be out of line
VOICED_SIMILARITY = 0.45  # two closures in a row earn what their waveforms' correlation has over this
PITCH_COST, PROJECTION_COST, WEAKNESS_COST, ONSET_COST = 1.5, 0.15, 0.4, 0.5


def glottal_cycles(samples: np.ndarray) -> np.ndarray:
    """(cycles, 2): the samples at which each cycle of voiced speech begins and ends. Both are closures."""
    power = _residual(samples) ** 2
    candidates, projected = _candidates(power)
    if len(candidates) < 2:
        return np.zeros((0, 2), int)
    strength = np.convolve(power, np.ones(9), "same")[candidates]
    nearby = sliding_window_view(np.pad(strength, 2), 5).max(1)
    costs = PROJECTION_COST * projected + WEAKNESS_COST * (1 - np.sqrt(strength / (nearby + 1e-30)))
    windows = sliding_window_view(np.pad(samples, SIMILARITY_REACH + SLACK), 2 * SIMILARITY_REACH)
    shapes = windows[candidates[:, None] + [0, SLACK, 2 * SLACK]]
    shapes -= shapes.mean(2, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=2, keepdims=True) + 1e-20
    earlier = np.maximum(np.arange(len(candidates))[:, None] - np.arange(1, PREDECESSORS + 1), 0)
    periods = candidates[:, None] - candidates[earlier]
    gains = (shapes[earlier, 1] @ shapes.transpose(0, 2, 1)).max(2) - VOICED_SIMILARITY - costs[:, None]
    gains[(periods < SHORTEST_PERIOD) | (periods > LONGEST_PERIOD)] = -np.inf
    return candidates[_best_cycles(gains, np.log(np.maximum(periods, 1)), earlier)]


def _residual(samples: np.ndarray) -> np.ndarray:
    """What linear prediction cannot foresee, which is greatest at a closure."""
    margin = (WINDOW_SAMPLES - FRAME_SAMPLES) // 2
    padded = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES))
    filters = predictors(power_spectrum(np.pad(padded, margin)))
    emphasised = np.append(np.zeros(LPC_ORDER + 1), padded[1:] - PRE_EMPHASIS * padded[:-1])
    pasts = sliding_window_view(emphasised, LPC_ORDER + 1).reshape(len(filters), FRAME_SAMPLES, -1)
    return np.einsum("fnk,fk->fn", pasts, filters[:, ::-1]).ravel()[: len(samples)]


def _candidates(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the phase slope rises through zero, and which of those places are only projections of a rise."""
    offsets = np.arange(-SLOPE_REACH, SLOPE_REACH + 1)
    window = np.hamming(len(offsets)) ** 2
    # How far each sample lies after the centre of gravity of the energy around it.
    slope = np.convolve(power, window * offsets, "same") / (np.convolve(power, window, "same") + 1e-30)
    crossings = np.flatnonzero((slope[:-1] < 0) & (slope[1:] >= 0))
    rises = np.flatnonzero(np.diff(np.diff(slope) > 0, prepend=False, append=False)).reshape(-1, 2)
    missed = rises[(slope[rises].prod(1) > 0) & (np.diff(slope[rises])[:, 0] > 2)].sum(1) // 2
    projections = np.rint(missed - slope[missed]).astype(int).clip(0, len(power) - 1)
    candidates = np.union1d(crossings, projections)
    return candidates, ~np.isin(candidates, crossings)


def _best_cycles(gains: np.ndarray, log_periods: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """The runs of cycles that gain most. Cycle (n, k) ends at candidate n and begins at `earlier[n, k]`."""
    count = len(gains)
    deviations = PITCH_COST * np.abs(log_periods[:, :, None] - log_periods[earlier])
    totals, before = np.full(gains.shape, -np.inf), np.zeros(gains.shape, int)  # -1 where a run begins
    best, best_end = np.zeros(count + 1), np.full(count + 1, -1)  # among the first so many candidates
    for end in range(count):
        best[end + 1], best_end[end + 1] = best[end], best_end[end]
        if gains[end].max() > -VOICED_SIMILARITY / 2:
            continued, fresh = totals[earlier[end]] - deviations[end], best[earlier[end]] - ONSET_COST
            most = continued.max(1)
            before[end] = np.where(most > fresh, continued.argmax(1), -1)
            totals[end] = gains[end] + np.maximum(most, fresh)
            if (total := totals[end].max()) > best[end]:
                best[end + 1], best_end[end + 1] = total, end
    cycles, end = [], best_end[-1]
    while end >= 0:
        choice = totals[end].argmax()
        while choice >= 0:
            cycles.append((earlier[end, choice], end))
            end, choice = earlier[end, choice], before[end, choice]
        end = best_end[end]
    return np.array(cycles[::-1], int).reshape(-1, 2)
