import numpy as np
import pytest
from scipy.linalg import solve_toeplitz

from streamdiar.frontend.features import BANDS
from streamdiar.speakers.ivector.plp import PLP_HISTORY_FRAMES, plp


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_plp_is_the_cepstrum_of_an_all_pole_fit_to_the_cube_root_spectrum(rng):
    bands = rng.normal(0, 2, (1, BANDS))
    angles = np.pi * (np.arange(BANDS) + 0.5) / BANDS
    lags = np.array([np.cbrt(np.exp(bands[0])) @ np.cos(lag * angles) for lag in range(20)])
    response = np.fft.rfft(np.append(1, -solve_toeplitz(lags[:-1], lags[1:])), 4096)
    np.testing.assert_allclose(plp(bands)[0, :19], np.fft.irfft(-np.log(np.abs(response) ** 2))[1:20], atol=1e-5)


def test_plp_deltas_are_regression_slopes(rng):
    features = plp(rng.normal(0, 2, (9, BANDS)))
    np.testing.assert_allclose(features[4, 20:], np.polyfit(range(5), features[2:7, :20], 1)[0], atol=1e-5)


@pytest.mark.parametrize("gain", [-20, 10])
def test_plp_does_not_depend_on_level(rng, gain):
    bands = rng.normal(0, 2, (50, BANDS)).astype(np.float32)
    np.testing.assert_allclose(plp(bands + gain), plp(bands), atol=1e-4)


def test_plp_needs_no_more_history_than_it_declares(rng):
    bands = rng.normal(0, 2, (100, BANDS))
    np.testing.assert_allclose(plp(bands[20:])[PLP_HISTORY_FRAMES:], plp(bands)[20 + PLP_HISTORY_FRAMES :], atol=1e-6)
