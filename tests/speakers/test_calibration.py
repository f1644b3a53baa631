"""Calibration files beside a speaker network."""

import json
from dataclasses import asdict

import pytest

from streamdiar import StreamdiarError
from streamdiar.speakers.catalogue import WEIGHTS
from streamdiar.speakers.network.calibration import read_calibration


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "own.json").write_text(text, "utf-8")
        return read_calibration(tmp_path / "own.json", read_calibration(WEIGHTS / "campplus.json"))

    return read


def test_every_key_of_the_first_release_is_obeyed(read):
    numbers = "dimensions speaker_variance shared_variance noise_variance noise_seconds drift_variance opening_cost"
    values = dict.fromkeys([*numbers.split(), "context_seconds", "sample_scale", "variance_floor"], 2)
    values["subtract_mean"] = False
    assert asdict(read("\ufeff" + json.dumps(values))).items() >= values.items()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"opening_costs": 1}', "unknown field `opening_costs`"),
        ('{"dimensions": 0}', "> 0.*dimensions"),
        ('{"dimensions": true}', "got `bool`.*dimensions"),
        ('{"noise_variance": -1}', ">= 0.*noise_variance"),
        ('{"context_seconds": 11}', "<= 10.*context_seconds"),
        ('{"subtract_mean": 1}', "Expected `bool`.*subtract_mean"),
        ('{"opening_cost": NaN}', "malformed"),
        ("[]", "Expected `object`"),
    ],
)
def test_a_faulty_calibration_is_refused_with_its_fault(read, text, cause):
    with pytest.raises(StreamdiarError, match=f"own.json is not a calibration: .*{cause}"):
        read(text)
