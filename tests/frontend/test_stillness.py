"""The networks rest in silence and steady noise, and wake for the first word."""

from unittest import mock

import numpy as np
import pytest
from helpers import RATE, cut, live_turns, talk_time

from streamdiar import diarize
from streamdiar.frontend.segmenter import Segmenter
from streamdiar.speakers.network.model import SpeakerNetwork

engines = pytest.mark.parametrize(
    "engine", [live_turns, lambda samples: diarize(samples, RATE)], ids=["live", "offline"]
)


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 0.01, round(seconds * RATE)).astype(np.float32)


def counting(kind, method):
    return mock.patch.object(kind, method, autospec=True, side_effect=getattr(kind, method))


@engines
@pytest.mark.parametrize("seconds", [28, 37.3, 61])
@pytest.mark.parametrize("offset", [0, 0.01], ids=["centred", "with a DC offset"])
def test_digital_silence_holds_no_turn(demo, engine, seconds, offset):
    samples = np.concatenate([cut(demo[0], 0, 9) + offset, np.zeros(round(seconds * RATE), np.float32)])
    assert 8.5 < max(turn.end for turn in engine(samples)) <= 9.05


@engines
def test_the_networks_rest_in_steady_noise(engine):
    with counting(Segmenter, "filter") as activity, counting(SpeakerNetwork, "frame_outputs") as trunk:
        engine(hiss(24))
        calls = activity.call_count + trunk.call_count
        engine(hiss(48))
    assert activity.call_count + trunk.call_count == 2 * calls  # only as each stream begins


@engines
def test_speech_as_faint_as_the_noise_is_heard_from_its_start(demo, engine):
    samples, speech = hiss(18), cut(demo[0], demo[1][0].start, demo[1][0].start + 4)
    cut(samples, 12, 16)[:] += speech * 0.01 / speech.std()
    assert min(turn.start for turn in engine(samples)) == pytest.approx(12, abs=0.2)
    assert talk_time(engine(samples), 12, 16).total() > 3
