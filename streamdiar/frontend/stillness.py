"""Silence and steady noise, told from the spectrum alone, so that the networks can rest."""

import numpy as np

from streamdiar.frontend.features import BANDS

SUB_BANDS = 8
CELL_FRAMES = 12  # long enough to average out the flicker of noise, and shorter than a syllable
STILL_FRAMES = 20 * CELL_FRAMES  # waking costs a whole window, so a pause in the talk is not worth a rest
STILL_RANGE = 4.0  # 6 dB: even speech as faint as the noise around it moves some band further

_SUB_BAND_SUMS = np.eye(SUB_BANDS, dtype=np.float32).repeat(BANDS // SUB_BANDS, 0)
_ROUNDING_POWER = 1e-11  # under the last bit of 16-bit audio


def sub_band_power(features: np.ndarray) -> np.ndarray:
    """(frames, BANDS) of log mel features to (frames, SUB_BANDS)."""
    return np.exp(features) @ _SUB_BAND_SUMS + _ROUNDING_POWER


def is_still(power: np.ndarray) -> bool:
    """Whether no sub-band rises or falls during these frames."""
    cells = power[len(power) % CELL_FRAMES :].reshape(-1, CELL_FRAMES, SUB_BANDS).sum(1)
    return bool((cells.max(0) < STILL_RANGE * cells.min(0)).all())
