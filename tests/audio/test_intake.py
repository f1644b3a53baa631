import numpy as np
import pytest
from helpers import RATE

from streamdiar.audio.intake import Intake

BLOCK = 3840
INNER = slice(200, RATE - 200)


def tone(rate, hertz=1000):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)


def taken_in(samples, rate=RATE, cuts=()):
    intake, blocks = Intake(rate, BLOCK), []
    for piece in np.split(samples, cuts):
        intake.add(piece)
        blocks += intake.blocks()
    return np.concatenate([*blocks, *intake.blocks(flush=True)])


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 22_050, 44_100, 48_000, 96_000])
def test_a_tone_keeps_its_phase_across_blocks_at_any_usual_rate(rate):
    np.testing.assert_allclose(taken_in(tone(rate), rate)[INNER], tone(RATE)[INNER], atol=2e-3)


def test_sound_above_the_band_does_not_alias_into_it():
    assert np.abs(taken_in(tone(48_000, 11_000), 48_000)[INNER]).max() < 1e-3


@pytest.mark.parametrize("rate", [16_000, 44_100, 12_345])
def test_how_the_audio_is_cut_changes_no_sample(rate):
    random = np.random.default_rng(0)
    samples = random.normal(0, 0.1, (2 * rate, 2))
    cuts = np.sort(random.integers(0, len(samples), 40))
    np.testing.assert_array_equal(taken_in(samples, rate, cuts), taken_in(samples, rate))


@pytest.mark.parametrize(("kind", "scale", "zero"), [("i2", 2**15, 0), ("i4", 2**31, 0), ("u1", 128, 128)])
def test_integers_are_scaled_by_their_width(kind, scale, zero):
    samples = (tone(RATE) * scale + zero).round().astype(kind)
    np.testing.assert_allclose(taken_in(samples)[INNER], tone(RATE)[INNER], atol=0.01)


def test_a_channel_wired_backwards_does_not_cancel_the_other():
    mixed = taken_in(np.stack([tone(RATE), -tone(RATE)], 1))
    np.testing.assert_allclose(mixed[INNER], tone(RATE)[INNER], atol=2e-3)
