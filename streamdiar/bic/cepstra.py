"""The BIC paper's features, MFCC and LPCC, from the spectrum that every other model reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.fft

from streamdiar.frontend.features import BANDS, FFT_SIZE
from streamdiar.frontend.lpc import all_pole_cepstra, lpc
from streamdiar.settings import Settings

COEFFICIENTS = 20  # the first is the energy
DEPTH = 10.0  # nats under a frame's loudest band: lower ones hold the codec's noise, not the voice
LPC_ORDER = 20
LPCC_SCALE = 10  # brings them near the size of MFCC, so that one variance floor serves both
DELTA_FRAMES = 4

_DCT = scipy.fft.dct(np.eye(BANDS, dtype=np.float32), norm="ortho")[:, :COEFFICIENTS].copy()
_LAGS = scipy.fft.irfft(np.eye(FFT_SIZE // 2 + 1))[:, : LPC_ORDER + 1].copy()


def predictors(power: np.ndarray) -> np.ndarray:
    """Each frame's inverse filter, from (frames, bins) of power, whose inverse transform is the autocorrelation."""
    return lpc(power @ _LAGS)


def static_cepstra(power: np.ndarray, features: np.ndarray, kind: str) -> np.ndarray:
    """(frames, COEFFICIENTS). The energy is the mel spectrum's coefficient 0."""
    rows = np.maximum(features, features.max(1, keepdims=True) - DEPTH) @ _DCT
    if kind == "lpcc":
        rows[:, 1:] = LPCC_SCALE * all_pole_cepstra(predictors(power), COEFFICIENTS - 1)
    return rows


@dataclass
class Cepstra:
    """What BIC models, block by block. Deltas look only back, which adds no latency."""

    lead: np.ndarray  # the last frames' static coefficients

    @classmethod
    def start(cls, settings: Settings) -> Self:
        return cls(np.zeros((settings.deltas * DELTA_FRAMES, COEFFICIENTS), np.float32))

    @property
    def size(self) -> int:
        return COEFFICIENTS * (1 + len(self.lead) // DELTA_FRAMES)

    def of(self, power: np.ndarray, features: np.ndarray, kind: str) -> np.ndarray:
        static = static_cepstra(power, features, kind)
        if not len(self.lead):
            return static
        orders = [np.concatenate([self.lead, static])]
        self.lead = orders[0][len(static) :].copy()
        while len(rows := orders[-1]) > len(static):
            orders.append((2 * (rows[4:] - rows[:-4]) + rows[3:-1] - rows[1:-3]) / 10)  # the slope over five frames
        return np.hstack([rows[-len(static) :] for rows in orders])
