"""Perceptual linear prediction (Hermansky, 1990) from the shared mel bands: the VB-HMM paper's 40 features."""

import numpy as np

from streamdiar.frontend.features import BANDS
from streamdiar.frontend.lpc import all_pole_cepstra, lpc

COEFFICIENTS = 19
PLP_SIZE = 2 * (COEFFICIENTS + 1)
LEVEL_FRAMES = 30  # energy is measured against this much of the past, so that the input's level does not matter
LOWEST_ENERGY = -7.0  # 30 dB below that
DELTA_FRAMES = 2
PLP_HISTORY_FRAMES = LEVEL_FRAMES + DELTA_FRAMES

_COSINES = np.cos(np.pi * (np.arange(BANDS)[:, None] + 0.5) * np.arange(COEFFICIENTS + 1) / BANDS)


def plp(log_bands: np.ndarray) -> np.ndarray:
    """(frames, BANDS) of log mel power to (frames, PLP_SIZE): cepstra, log energy, and the deltas of both.

    The bands' pre-emphasis serves as the equal-loudness curve.
    """
    loudness = np.exp(log_bands / 3)
    cepstra = all_pole_cepstra(lpc(loudness @ _COSINES), COEFFICIENTS)
    static = np.column_stack([cepstra, _relative_log_energy(np.exp(log_bands).sum(1, dtype=float))]).astype(np.float32)
    return np.hstack([static, _deltas(static)])


def _relative_log_energy(power: np.ndarray) -> np.ndarray:
    recent = np.convolve(power, np.ones(LEVEL_FRAMES))[: len(power)]
    heard = np.minimum(np.arange(len(power)) + 1, LEVEL_FRAMES)
    return np.maximum(np.log(power * heard / recent), LOWEST_ENERGY)


def _deltas(static: np.ndarray) -> np.ndarray:
    """The slope of a line through each frame and its neighbours."""
    frames, offsets = np.arange(len(static)), np.arange(-DELTA_FRAMES, DELTA_FRAMES + 1)
    slope = (offsets / (offsets @ offsets)).astype(static.dtype)
    return np.tensordot(slope, static.take(frames + offsets[:, None], 0, mode="clip"), 1)
