"""Fails if accuracy gets clearly worse. Each limit is about two points above the measured DER."""

import pytest
from helpers import RATE, cut, live_turns

from benchmarks.speech import read_recording
from streamdiar import diarize
from streamdiar.results.scoring import Errors, score

RECORDINGS = ("real/akthc.flac", "real/SNG1263.flac", "real/ES2004a_948-1042.flac", "simulated/show5_5.opus")
SECONDS = 90
ENGINES = {"live": lambda samples: live_turns(samples, latency=1), "offline": lambda samples: diarize(samples, RATE)}


@pytest.mark.parametrize(("engine", "limit"), [("live", 0.175), ("offline", 0.14)])
def test_error_on_a_show_a_call_a_meeting_and_a_simulation(shared, engine, limit):
    errors = Errors()
    for name in RECORDINGS:
        samples, reference = read_recording(shared / "eval" / name)
        errors += score(reference, ENGINES[engine](cut(samples, 0, SECONDS)), spans=[(0, SECONDS)])
    assert errors.der < limit


@pytest.mark.parametrize(("engine", "limit"), [("live", 0.125), ("offline", 0.13)])
def test_error_on_the_synthetic_demo(demo, engine, limit):
    assert score(demo[1], ENGINES[engine](demo[0])).der < limit
