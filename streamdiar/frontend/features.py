"""Log mel filterbanks as Kaldi defines them: the one spectrum that every detector and model reads."""

from dataclasses import dataclass, field

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE

BANDS = 80
WINDOW_SAMPLES = 400
FFT_SIZE = 512
PRE_EMPHASIS = 0.97
LOWEST_HZ = 20
# Far below Kaldi's floor, so that a quiet recording keeps its shape. Models that want Kaldi's apply it.
POWER_FLOOR = 1e-16


def _mel(hertz: np.ndarray | float) -> np.ndarray:
    return np.log1p(np.asarray(hertz) / 700)


_EDGES = np.linspace(_mel(LOWEST_HZ), _mel(SAMPLE_RATE / 2), BANDS + 2)
_BINS = _mel(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE))
_TRIANGLES = np.maximum(0, 1 - np.abs(_BINS[:, None] - _EDGES[1:-1]) / (_EDGES[1] - _EDGES[0])).astype(np.float32)
_POVEY_WINDOW = (np.hanning(WINDOW_SAMPLES) ** 0.85).astype(np.float32)
BAND_CENTRES_HZ = 700 * np.expm1(_EDGES[1:-1])


@dataclass
class Framer:
    """Spectra of a stream, block by block. A frame's window ends where the frame does, which adds no latency."""

    lead: np.ndarray = field(default_factory=lambda: np.zeros(WINDOW_SAMPLES - FRAME_SAMPLES, np.float32))

    def power(self, block: np.ndarray) -> np.ndarray:
        samples = np.concatenate([self.lead, block])
        self.lead = samples[-len(self.lead) :].copy()
        return power_spectrum(samples)


def log_mel(samples: np.ndarray) -> np.ndarray:
    return log_bands(power_spectrum(samples))


def log_bands(power: np.ndarray) -> np.ndarray:
    """(..., frames, bins) of power to (..., frames, BANDS)."""
    return np.log(np.maximum(power @ _TRIANGLES, POWER_FLOOR))


def power_spectrum(samples: np.ndarray) -> np.ndarray:
    """(..., samples) of float32 audio to (..., frames, bins), one frame for each whole 25 ms window."""
    frames = sliding_window_view(samples, WINDOW_SAMPLES, axis=-1)[..., ::FRAME_SAMPLES, :]
    emphasised = np.zeros((*frames.shape[:-1], FFT_SIZE), np.float32)
    # The window is zero at its first sample, which therefore needs no predecessor.
    body = emphasised[..., 1:WINDOW_SAMPLES]
    np.subtract(frames[..., 1:], PRE_EMPHASIS * frames[..., :-1], out=body)
    body -= (1 - PRE_EMPHASIS) * frames.mean(-1, keepdims=True)
    body *= _POVEY_WINDOW[1:]
    spectrum = scipy.fft.rfft(emphasised)
    return spectrum.real**2 + spectrum.imag**2
