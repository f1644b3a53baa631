"""Families of synthetic noise, to add to the few recorded ones. Each draw is one member, at unit level."""

import numpy as np
import scipy.fft
from scipy import signal

from streamdiar.clock import SAMPLE_RATE
from training.corpus import excerpt, unit_level

LENGTH = 2**16
HERTZ = np.fft.rfftfreq(LENGTH, 1 / SAMPLE_RATE)


def hiss(rng: np.random.Generator) -> np.ndarray:
    """From rumble to white noise and beyond."""
    return _coloured(rng.standard_normal(LENGTH), rng)


def gusts(rng: np.random.Generator) -> np.ndarray:
    knots = np.linspace(0, LENGTH, rng.integers(4, 60))
    loudness = np.exp(np.interp(np.arange(LENGTH), knots, rng.standard_normal(len(knots))))
    return _coloured(rng.standard_normal(LENGTH) * loudness, rng)


def impacts(rng: np.random.Generator) -> np.ndarray:
    """Crackle, clicks, knocks and clatter: 2 to 40 a second, each dying away within 0.3 to 50 ms."""
    rate, decay = np.exp(rng.uniform(np.log([2, 0.0003]), np.log([40, 0.05])))
    strikes, count = np.zeros(LENGTH), int(rate * LENGTH / SAMPLE_RATE)
    strikes[rng.integers(LENGTH, size=count)] = rng.lognormal(0, rng.uniform(0.1, 0.8), count)
    loudness = signal.lfilter([1], [1, -np.exp(-1 / (decay * SAMPLE_RATE))], strikes)
    return _coloured(rng.standard_normal(LENGTH) * loudness, rng)


def tones(rng: np.random.Generator) -> np.ndarray:
    """Mains hum, motors and beeps."""
    lines = np.zeros(len(HERTZ), complex)
    harmonics = lines[:: np.searchsorted(HERTZ, np.exp(rng.uniform(np.log(45), np.log(1500))))][1:]
    strengths = rng.lognormal(0, 1, len(harmonics)) / np.arange(1, len(harmonics) + 1) ** rng.uniform(0.7, 2)
    harmonics[:] = strengths * np.exp(2j * np.pi * rng.random(len(harmonics)))
    return _coloured(scipy.fft.irfft(lines), rng)


def babble(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _coloured(np.sum([excerpt(speech, LENGTH, rng) for _ in range(rng.integers(3, 9))], 0), rng)


def _coloured(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    bumps = np.interp(np.sqrt(HERTZ / HERTZ[-1]), np.linspace(0, 1, 12), rng.normal(0, rng.uniform(0, 0.8), 12))
    response = np.exp(bumps) / (HERTZ + 100) ** rng.triangular(-0.4, 0, 1)
    return unit_level(scipy.fft.irfft(scipy.fft.rfft(samples) * response).astype(np.float32))
