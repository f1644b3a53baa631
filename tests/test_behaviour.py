"""What a listener would expect, on scenes cut together from single voices.

Each scene is played by the demo's synthetic voices, and by people's read speech from two simulated conversations.
"""

import hashlib
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from helpers import RATE, cut, in_new_process, labels, live_turns, main_label, talk_time

from benchmarks.speech import read_recording
from streamdiar.results.scoring import score
from streamdiar.speakers import catalogue

STRAY_SECONDS = 1  # a splice in a voice can pass for a change of speaker, until more has been heard


def solo_speech(samples, turns):
    """All that each speaker says while no one else does, to the sample, the most talkative first."""
    speaking = {speaker: np.zeros(len(samples), bool) for speaker in sorted(labels(turns))}
    for turn in turns:
        cut(speaking[turn.speaker], turn.start, turn.end)[:] = True
    alone = sum(mask.astype(np.int8) for mask in speaking.values()) == 1
    return sorted((samples[mask & alone] for mask in speaking.values()), key=len, reverse=True)


@pytest.fixture(scope="module", params=["synthetic", "near4_1", "show5_5"])
def voices(request, demo):
    if request.param == "synthetic":
        return solo_speech(*demo)
    folder = request.getfixturevalue("shared") / "eval" / "simulated"
    return solo_speech(*read_recording(folder / f"{request.param}.opus"))


def scene(voices, *script):
    """Audio for (voice, seconds) lines. A voice goes on from where it stopped, and starts again if it runs out."""
    spoken, lines = [0] * len(voices), []
    for voice, seconds in script:
        positions = spoken[voice] + np.arange(round(seconds * RATE))
        lines.append(voices[voice].take(positions, mode="wrap"))
        spoken[voice] += len(positions)
    return np.concatenate(lines)


def assert_one_change_near_20_s(turns):
    first, second = main_label(turns, 0, 20), main_label(turns, 20, 40)
    assert first != second
    assert labels(turns) == {first, second}
    assert max(turn.end for turn in turns if turn.speaker == first) == pytest.approx(20, abs=1.5)
    assert talk_time(turns, 0, 18.5)[second] < STRAY_SECONDS


def test_one_person_then_another_gives_two_labels_and_a_change_between_them(voices):
    assert_one_change_near_20_s(live_turns(scene(voices, (0, 20), (1, 20))))


def test_a_known_speakers_short_reply_gets_their_own_label(voices):
    turns = live_turns(scene(voices, (1, 10), (0, 12), (1, 2.5), (0, 8)))
    assert main_label(turns, 22, 24.5) == main_label(turns, 0, 10)
    assert main_label(turns, 10, 22) == main_label(turns, 24.5, 32.5) != main_label(turns, 0, 10)


def test_someone_who_returns_after_minutes_keeps_their_label(voices):
    turns = live_turns(scene(voices, (1, 12), *[(0, 32), (2, 8)] * 3, (1, 8)))
    label = main_label(turns, 0, 12)
    assert main_label(turns, 132, 140) == label
    assert talk_time(turns, 12, 132)[label] < 0.05 * 120


def test_one_person_alone_stays_one(voices):
    audio = voices[0][: 60 * RATE]  # not looped: identical sentences would cluster as no real speech does
    turns = live_turns(audio)
    spoken = talk_time(turns, 0, 60)
    assert spoken.total() - max(spoken.values()) < STRAY_SECONDS
    assert spoken.total() > 0.75 * len(audio) / RATE


@pytest.mark.parametrize("limit", ["max_speakers", "speakers"])
def test_a_limit_of_two_never_gives_three_labels_even_in_overlap(voices, limit):
    audio = scene(voices, (0, 7), (1, 7), (2, 7), (0, 4), (1, 4))
    audio[-8 * RATE :] += scene(voices, (2, 8))
    assert len(labels(live_turns(audio, **{limit: 2}))) == 2


def test_two_people_at_once_are_both_labelled(voices):
    audio = scene(voices, (0, 10), (1, 10), (0, 10))
    audio[23 * RATE : 27 * RATE] += scene(voices, (1, 14))[10 * RATE :]
    turns = live_turns(audio)
    during = talk_time(turns, 23, 27)
    assert during[main_label(turns, 0, 10)] + during[main_label(turns, 10, 20)] > 5
    assert main_label(turns, 0, 10) != main_label(turns, 10, 20)


def test_a_limit_of_one_gives_one_label(demo):
    assert len(labels(live_turns(cut(demo[0], 0, 18), max_speakers=1))) == 1


@pytest.mark.parametrize("activity", ["neural", "energy"])
@pytest.mark.parametrize("level", [0, 0.01], ids=["silence", "hiss"])
def test_nobody_speaks_in_silence_or_steady_noise(activity, level):
    assert live_turns(np.random.default_rng(0).normal(0, level, 8 * RATE), activity=activity) == []


@pytest.mark.parametrize(
    ("settings", "worst_der"), [({}, 0.15), ({"latency": 1}, 0.15), ({"activity": "energy"}, 0.25)], ids=str
)
def test_the_demo_has_three_speakers(demo, settings, worst_der):
    samples, reference = demo
    turns = live_turns(samples, **settings)
    assert len(labels(turns)) == 3
    assert score(reference, turns, collar=0.25).der < worst_der


def test_a_quiet_recording_has_the_same_speakers(demo):
    samples, reference = demo
    turns = live_turns(samples / 100)
    assert len(labels(turns)) == 3
    assert score(reference, turns, collar=0.25).der < 0.15


@pytest.fixture
def stand_in(shared):
    """CAM++'s weights, exported separately from the hub's file."""
    return shared / "models" / "campplus.onnx"


def test_campplus_given_by_path_tells_two_people_apart(voices, stand_in):
    assert_one_change_near_20_s(live_turns(scene(voices, (0, 20), (1, 20)), model=stand_in))


def campplus_from_mock_hub(samples, download, checksum, cache):
    with (
        mock.patch("huggingface_hub.cached_assets_path", return_value=cache),
        mock.patch("socket.socket.connect", side_effect=AssertionError("a call to the hub is not mocked")),
        mock.patch("huggingface_hub.get_hf_file_metadata"),
        mock.patch("huggingface_hub.try_to_load_from_cache", return_value=None),
        mock.patch("huggingface_hub.hf_hub_download", return_value=str(download)) as hub,
        mock.patch.object(catalogue, "CAMPPLUS", replace(catalogue.CAMPPLUS, sha256=checksum)),
    ):
        return live_turns(samples, model="campplus", activity="energy"), hub.call_args.kwargs["revision"]


def test_campplus_by_name_is_downloaded_at_its_pinned_revision_and_used(demo, stand_in, tmp_path):
    samples, checksum = cut(demo[0], 0, 12), hashlib.sha256(stand_in.read_bytes()).hexdigest()
    turns, revision = in_new_process(campplus_from_mock_hub, samples, stand_in, checksum, tmp_path)
    assert revision == "0743f301363dec56491a490f6d6cbc9d67f9a3bf"
    assert turns == live_turns(samples, model=stand_in, activity="energy")
    assert len(labels(turns)) == 2
