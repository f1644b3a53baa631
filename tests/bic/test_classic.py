"""The BIC paper's three offline methods."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import DEMO_AUDIO, RATE, cut, labels, main_label, talk_time
from media import vowel

from streamdiar import StreamdiarError, diarize
from streamdiar.results.scoring import score

METHODS = ("bic", "distance", "pitch")


@pytest.mark.parametrize(
    "options",
    [{}, {"cepstra": "lpcc"}, {"deltas": 1}, {"deltas": 2}, {"refinement": "none"}, {"activity": "neural"}],
    ids=str,
)
def test_bic_finds_the_demos_three_speakers(demo, options):
    turns = diarize(demo[0], RATE, method="bic", **options)
    assert len(labels(turns)) == 3
    assert score(demo[1], turns, collar=0.25).der < 0.2


@pytest.mark.parametrize("coefficients", [12, 13])
def test_mahalanobis_distance_tells_the_demos_speakers_apart(demo, coefficients):
    turns = diarize(demo[0], RATE, method="distance", metric="mahalanobis", coefficients=coefficients, speakers=3)
    assert score(demo[1], turns, collar=0.25).der < 0.35


@pytest.mark.parametrize(("coefficients", "hears"), [(12, False), (13, True)])
def test_only_the_thirteenth_coefficient_hears_loudness(demo, coefficients, hears):
    speech = cut(demo[0], 0, 6.2)
    audio = np.concatenate([speech / 10, speech / 10, speech, speech])
    turns = diarize(audio, RATE, method="distance", metric="euclidean", coefficients=coefficients, speakers=2)
    quiet, loud = (talk_time(turns, start, start + 12.4)["speaker1"] for start in (0, 12.4))
    assert (abs(quiet - loud) > 8) == hears


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("limit", "count"), [("speakers", 4), ("min_speakers", 5), ("max_speakers", 1)])
def test_speaker_counts_are_obeyed(demo, method, limit, count):
    assert len(labels(diarize(cut(demo[0], 0, 18), RATE, method=method, **{limit: count}))) == count


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("samples", [0, 5, 3 * RATE])
def test_silence_of_any_length_has_no_turns(method, samples):
    assert list(diarize(np.zeros(samples), RATE, method=method)) == []


@pytest.mark.parametrize("method", METHODS)
def test_one_word_has_one_speaker(demo, method):
    assert len(labels(diarize(cut(demo[0], 0, 1), RATE, method=method))) == 1


def test_bic_runs_without_onnxruntime():
    code = (
        "import sys; sys.modules['onnxruntime'] = None; import streamdiar;"
        "streamdiar.Diarizer(method='bic').push([0.0] * 16000);"
        "print(len(streamdiar.diarize(sys.argv[1], method='bic').speakers))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, DEMO_AUDIO], text=True) == "3\n"


def song(*pitches):
    hiss = np.random.default_rng(0).normal(0, 1e-4, RATE // 2)
    return np.concatenate([part for hz in pitches for part in (hiss, vowel(hz, hz, 2)[0])])


def test_each_pitch_class_is_labelled_with_its_range():
    turns = diarize(song(110, 200, 300, 110), RATE, method="pitch")
    found = [main_label(turns, 2.5 * index, 2.5 * index + 2.5) for index in range(4)]
    assert found == ["83-167Hz", "167-250Hz", "250-333Hz", "83-167Hz"]


@pytest.mark.parametrize(("pitches", "count"), [((110, 200, 300), 2), ((110, 300), 1), ((100, 140), 2)], ids=str)
def test_pitch_classes_are_joined_or_halved_to_meet_a_speaker_count(pitches, count):
    assert len(labels(diarize(song(*pitches), RATE, method="pitch", speakers=count))) == count


def test_one_steady_pitch_cannot_be_many_speakers():
    with pytest.raises(StreamdiarError, match="pitch varies too little to find 9 speakers"):
        diarize(song(110), RATE, method="pitch", speakers=9)
