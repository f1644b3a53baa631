import copy
import dataclasses
import math
import pickle
from dataclasses import FrozenInstanceError, fields
from pathlib import Path

import numpy as np
import pytest
from helpers import RATE, cut, live_turns, talk_time

from streamdiar import Diarizer, Settings, StreamdiarError, diarize
from streamdiar.models import resolve_model
from streamdiar.settings import LIVE_METHODS

NUMBERS = [setting for setting in fields(Settings) if "range" in setting.metadata]
CHOICES = [setting for setting in fields(Settings) if "choices" in setting.metadata]


def named(setting):
    return setting.name


def test_the_defaults_are_those_documented():
    settings = Settings()
    assert (settings.latency, settings.model, settings.activity, settings.context) == (2, "auto", "neural", "refine")
    assert settings.speakers is settings.max_speakers is None


def test_bic_defaults_to_the_energy_detector_and_half_a_second():
    settings = Settings(method="bic")
    assert (settings.activity, settings.latency) == ("energy", 0.5)


@pytest.mark.parametrize("override", [{"method": "bic"}, {"model": "ivector"}, {"latency": 0.2}])
def test_an_override_gives_what_naming_it_at_first_would(override):
    for given in ({"max_speakers": 3}, {"segment": 0.12, "activity": "neural"}):
        assert Diarizer(settings=Settings(**given), **override).settings == resolve_model(Settings(**given, **override))


@pytest.mark.parametrize("replace", [copy.replace, dataclasses.replace])
@pytest.mark.parametrize("change", [{"method": "bic"}, {"model": "ivector"}, {"latency": 0.2}], ids=str)
def test_dependent_defaults_follow_a_replaced_field(replace, change):
    for given in ({}, {"segment": 0.12, "activity": "neural"}):
        for settings in (Settings(**given), pickle.loads(pickle.dumps(Settings(**given)))):
            assert replace(replace(settings, pause=0.3), **change) == Settings(**given, **change, pause=0.3)


@pytest.mark.parametrize("replace", [copy.replace, dataclasses.replace])
def test_a_replaced_field_stays_though_it_was_the_default(replace):
    bic = replace(Settings(), method="bic", latency=2.0, activity="neural")
    assert (bic.latency, bic.activity) == (2, "neural")
    assert replace(Settings(), model="ivector", reach=2).reach == 2
    assert Settings(method="bic", latency=Settings().latency).latency == 2


@pytest.mark.parametrize("setting", NUMBERS, ids=named)
def test_a_number_out_of_range_or_of_the_wrong_type_is_refused_in_one_line(setting):
    least, most = setting.metadata["range"]
    fractions = [least + 0.5] if setting.metadata["type"] is int else []
    for value in (least - 1, most + 1, math.nan, math.inf, "2", True, [2], *fractions):
        with pytest.raises(StreamdiarError, match=rf"\A{setting.name} must be .*, not .*\Z"):
            Settings(**{setting.name: value})


@pytest.mark.parametrize("setting", CHOICES, ids=named)
def test_an_unknown_choice_is_answered_with_the_known_ones(setting):
    with pytest.raises(
        StreamdiarError, match=f"{setting.name} must be one of {setting.metadata['choices'][0]}, .*, not 'best'"
    ):
        Settings(**{setting.name: "best"})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pause": None}, "pause must be a number"),
        ({"cepstra": "lpcc"}, "cepstra is for the bic or distance method, not vbhmm"),
        ({"method": "bic", "model": "campplus"}, "model is for the vbhmm method, not bic"),
        ({"model": 3}, "model must be a name or a path"),
        ({"segment": 0.25}, "multiple of 0.12"),
        ({"latency": 0.3, "segment": 0.48}, "latency must be at least"),
        ({"speakers": 3, "max_speakers": 2}, "cannot exceed max_speakers"),
        ({"activity": "energy", "activity_model": "segmentation.onnx"}, "activity_model is for the neural detector"),
    ],
)
def test_impossible_settings_name_their_cause(settings, cause):
    with pytest.raises(StreamdiarError, match=cause):
        Settings(**settings)


def test_numpy_numbers_and_paths_are_accepted():
    settings = Settings(latency=np.float32(1.5), speakers=np.int64(3), model=Path("voices.onnx"))
    assert (settings.latency, settings.speakers, settings.model) == (1.5, 3, Path("voices.onnx"))


def test_settings_cannot_be_changed_after_they_are_checked():
    with pytest.raises(FrozenInstanceError):
        Settings().latency = -1


@pytest.mark.parametrize("setting", NUMBERS + CHOICES, ids=named)
def test_every_choice_and_both_ends_of_every_range_can_be_run(demo, setting):
    samples = cut(demo[0], 4, 9)
    for value in setting.metadata.get("choices") or setting.metadata["range"]:
        if value == math.inf or (setting.name == "threads" and value > 1):
            value = 2
        options = {"method": setting.metadata.get("methods", ["vbhmm"])[0], setting.name: value}
        is_live = setting.metadata.get("mode") != "offline" and options["method"] in LIVE_METHODS
        turns = live_turns(samples, **options) if is_live else diarize(samples, RATE, **options)
        assert all(0 <= turn.start < turn.end <= 5 and 0 <= turn.confidence <= 1 for turn in turns), value
        if not setting.name.endswith("threshold"):
            assert talk_time(turns, 0, 5).total() > 3, value
