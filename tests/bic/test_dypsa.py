import numpy as np
import pytest
from helpers import RATE
from media import vowel

from streamdiar.bic.dypsa import glottal_cycles


@pytest.mark.parametrize("pitch", [(85, 85), (120, 160), (240, 190), (320, 320)], ids=str)
@pytest.mark.parametrize("sign", [1, -1])
def test_closures_are_found_within_half_a_millisecond(pitch, sign):
    speech, closures = vowel(*pitch)
    near = np.abs(np.unique(glottal_cycles(sign * speech))[:, None] - closures) <= RATE / 2000
    assert near.any(0).mean() > 0.95
    assert near.any(1).mean() > 0.98


@pytest.mark.parametrize("level", [0, 0.1], ids=["silence", "noise"])
def test_there_are_no_cycles_without_a_voice(level):
    assert len(glottal_cycles(np.random.default_rng(0).normal(0, level, RATE).astype(np.float32))) == 0
