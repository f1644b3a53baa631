"""Linear prediction: the all-pole filter behind an autocorrelation, and that filter's cepstrum."""

import numpy as np

# As if there were white noise 90 dB down, so that a pure tone or silence still gives a stable filter.
NOISE_SHARE = 1e-9


def lpc(autocorrelation: np.ndarray) -> np.ndarray:
    """Levinson-Durbin: (frames, order + 1) lags to the coefficients of A(z), which begin with 1."""
    lags = np.array(autocorrelation.T, float, order="C")
    error = lags[0] * (1 + NOISE_SHARE) + np.finfo(float).tiny
    coefficients = np.zeros_like(lags)
    coefficients[0] = 1
    for order in range(1, len(lags)):
        reflection = np.clip(-np.einsum("kn,kn->n", coefficients[:order], lags[order:0:-1]) / error, -1, 1)
        coefficients[1 : order + 1] += reflection * coefficients[order - 1 :: -1]
        error *= np.maximum(1 - reflection**2, NOISE_SHARE)
    return coefficients.T


def all_pole_cepstra(coefficients: np.ndarray, count: int) -> np.ndarray:
    """(frames, count): cepstral coefficients 1 to `count` of 1 / A(z). The gain, which is number 0, is left out."""
    padded = np.zeros((max(count + 1, coefficients.shape[1]), len(coefficients)))
    padded[: coefficients.shape[1]] = coefficients.T
    scaled = np.zeros((count + 1, len(coefficients)))  # n times coefficient n
    for n in range(1, count + 1):
        scaled[n] = -n * padded[n] - np.einsum("kn,kn->n", scaled[1:n], padded[n - 1 : 0 : -1])
    return scaled[1:].T / np.arange(1, count + 1)
