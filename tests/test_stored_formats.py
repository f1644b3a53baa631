"""What a release wrote opens in every later one. Checkpoints are in online/test_stored_checkpoints.py."""

import json

import pytest
from helpers import ROOT

from streamdiar import Diarization, Turn


@pytest.mark.parametrize("form", ["json", "jsonl"])
def test_a_result_that_release_0_1_wrote_opens_whole(form):
    path = ROOT / "tests" / "data" / f"format-1-result.{form}"
    result = Diarization.load(path)
    assert result.speakers == ["Ana María", "=1+1", "<b>"]
    assert result.render(form) == path.read_bytes()


def test_a_json_result_has_the_shape_of_version_1():
    result = Diarization((Turn(0.5, 2.0004, "Ana", 0.98765), Turn(1.5, 4, "speaker1", 0.5)), 4.25, "talk")
    turns = [
        {"start": 0.5, "end": 2.0, "speaker": "Ana", "confidence": 0.988},
        {"start": 1.5, "end": 4, "speaker": "speaker1", "confidence": 0.5},
    ]
    assert json.loads(result.render("json")) == {
        "recording": "talk",
        "duration": 4.25,
        "speakers": ["Ana", "speaker1"],
        "talk_time": {"Ana": 1.5, "speaker1": 2.5},
        "turns": turns,
    }
    assert json.loads(result.render("jsonl")) == {
        "recording": "talk",
        "final": turns,
        "pending": [],
        "final_until": 4.25,
        "aliases": [],
        "changes": [],
        "fallback": False,
    }
