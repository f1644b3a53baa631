"""The benchmark by which speaker networks are chosen."""

import numpy as np
import pytest
from helpers import RATE

from benchmarks.verification import cut, measure
from streamdiar import Turn


def test_chunks_hold_one_speaker_alone():
    chunks, owners = cut(np.arange(10 * RATE) / RATE, [Turn(0, 4.4, "a"), Turn(4, 7, "b"), Turn(8, 9, "a")])
    assert chunks[:, 0].tolist() == [0, 1.5, 4.4]
    assert owners.tolist() == [0, 0, 1]


def test_recordings_that_need_different_thresholds_err_only_under_one():
    def recording(*degrees):
        return np.c_[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], np.array([0, 0, 1, 1])

    found = measure([recording(0, 1, 10, 11), recording(0, 30, 100, 130)])
    assert found.error_rate == 0
    assert found.pooled_error_rate == pytest.approx(0.5)
