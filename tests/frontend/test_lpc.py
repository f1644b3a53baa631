import numpy as np
import pytest
from scipy import signal

from streamdiar import Settings
from streamdiar.bic.cepstra import LPCC_SCALE, Cepstra, static_cepstra
from streamdiar.frontend.features import PRE_EMPHASIS, log_bands, power_spectrum
from streamdiar.frontend.lpc import all_pole_cepstra, lpc

POLES = np.array([0.95, 0.9, 0.85]) * np.exp(1j * np.array([0.3, 1.0, 2.1]))
POLES = np.concatenate([POLES, POLES.conj()])
FILTER = np.poly(POLES).real


def pole_cepstrum(count):
    n = np.arange(1, count + 1)
    return (POLES[:, None] ** n).sum(0).real / n


@pytest.mark.parametrize("order", [6, 12])
def test_lpc_recovers_an_all_pole_filter_from_its_autocorrelation(order):
    response = signal.lfilter([1], FILTER, signal.unit_impulse(4000))
    lags = np.correlate(response, response, "full")[3999:][: order + 1]
    np.testing.assert_allclose(lpc(np.stack([lags, 1e-9 * lags])), [np.pad(FILTER, (0, order - 6))] * 2, atol=1e-5)


@pytest.mark.parametrize("count", [3, 20])
def test_the_cepstrum_is_the_power_sum_of_the_poles(count):
    np.testing.assert_allclose(all_pole_cepstra(FILTER[None], count)[0], pole_cepstrum(count), atol=1e-12)


def test_lpcc_of_filtered_noise_is_the_filters_cepstrum():
    noise = np.random.default_rng(0).normal(size=80_000)
    power = power_spectrum(signal.lfilter([1], np.convolve(FILTER, [1, -PRE_EMPHASIS]), noise).astype(np.float32))
    found = static_cepstra(power, log_bands(power), "lpcc")[:, 1:].mean(0) / LPCC_SCALE
    np.testing.assert_allclose(found, pole_cepstrum(len(found)), atol=0.03)


@pytest.mark.parametrize("lags", [np.zeros(13), np.cos(0.3 * np.arange(13))], ids=["silence", "tone"])
def test_a_signal_with_nothing_to_predict_gives_a_stable_filter(lags):
    assert np.abs(np.roots(lpc(lags[None])[0])).max() < 1 + 1e-6


def test_deltas_are_slopes_and_do_not_depend_on_the_blocks():
    features = np.repeat(np.arange(48, dtype=np.float32)[:, None] ** 2 / 100, 80, 1)
    whole, pieces = (Cepstra.start(Settings(method="bic", deltas=2)) for _ in range(2))
    rows = whole.of(None, features, "mfcc")
    parts = [pieces.of(None, block, "mfcc") for block in np.split(features, 4)]
    np.testing.assert_allclose(np.concatenate(parts), rows, atol=1e-3)
    _, slope, curvature = rows[8:, :: whole.size // 3].T / np.sqrt(80)
    np.testing.assert_allclose(slope, 2 * (np.arange(8, 48) - 2) / 100, atol=1e-4)
    np.testing.assert_allclose(curvature, 2 / 100, atol=1e-4)
