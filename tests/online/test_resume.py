"""A restored stream is the unbroken one, bit for bit. Front-end state that breaks tape.py's rule fails here."""

import numpy as np
import pytest
import soxr
from helpers import RATE, cut

from streamdiar import Diarizer, StreamdiarError

SETTINGS = [
    {},
    {"latency": 0.5, "look_back": 1},
    {"model": "ivector"},
    {"activity": "energy", "latency": 1},
    {"method": "bic", "deltas": 1},
    {"method": "bic", "activity": "neural"},
]


@pytest.fixture(scope="module")
def audio(demo):
    """Speech, with what state may depend on for long: a hush of room tone, and a jump in level."""
    hush = np.random.default_rng(0).normal(0, 3e-4, 7 * RATE).astype(np.float32)
    return np.concatenate([cut(demo[0], 3, 10), hush, cut(demo[0], 12, 16) / 8, cut(demo[0], 18, 29)])


def without_audio(diarizer, audio, settings=None):
    resumed = Diarizer.restore(diarizer.save(audio=False), settings)
    assert (resumed.received, resumed.replaying) == (diarizer.resend_from, diarizer.received - diarizer.resend_from)
    assert not resumed.push(audio[resumed.received : diarizer.received]).final
    return resumed


def assert_same_future(unbroken, resumed, rest):
    """A checkpoint holds the memory and the carry in full, so it shows what equal turns would hide."""
    unbroken = unbroken.fork()
    assert resumed.push(rest) == unbroken.push(rest)
    assert resumed.save() == unbroken.save()
    np.testing.assert_equal(resumed.embeddings, unbroken.embeddings)
    assert resumed.finish() == unbroken.finish()


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_restored_stream_goes_on_exactly(audio, settings):
    diarizer = Diarizer(**settings)
    for end, resume in (
        (16.3, lambda: Diarizer.restore(diarizer.save())),
        (24.1, lambda: without_audio(diarizer, audio)),
    ):
        diarizer.push(audio[diarizer.received : round(end * RATE)])
        assert_same_future(diarizer, resume(), cut(audio, end, end + 3))
    assert 8 < (diarizer.received - diarizer.resend_from) / RATE < 20


def test_a_restored_stream_of_campplus_goes_on_exactly(audio, shared):
    diarizer = Diarizer(model=shared / "models" / "campplus.onnx")
    for end in (18.3, 23.1):
        diarizer.push(audio[diarizer.received : round(end * RATE)])
        assert_same_future(diarizer, without_audio(diarizer, audio, diarizer.settings), cut(audio, end, end + 2))


def test_a_stream_restored_at_every_turn_of_a_fallback_goes_on_exactly(demo):
    diarizer, states = Diarizer(), []
    for end, on in ((15, False), (16, True), (20, True), (21, False), (22, False), (31, False)):
        diarizer.fall_back(on)
        states.append(diarizer.push(demo[0][diarizer.received : end * RATE]).fallback)
        assert_same_future(diarizer, without_audio(diarizer, demo[0]), cut(demo[0], end, end + 2))
    assert states == [False, True, True, False, False, False]


@pytest.mark.parametrize("seconds", [0, 0.01, 2.5, 12])
def test_stereo_at_44100_hz_can_be_saved_at_any_time(demo, seconds):
    mono = soxr.resample(cut(demo[0], 0, 14), RATE, 44_100)
    stereo, diarizer = np.stack([mono, -mono / 2], 1), Diarizer(44_100, method="bic")
    diarizer.push(stereo[: round(seconds * 44_100)])
    for resumed in (Diarizer.restore(diarizer.save()), without_audio(diarizer, stereo)):
        assert_same_future(diarizer, resumed, stereo[diarizer.received :])


def test_a_sample_that_was_cut_in_two_is_saved(demo):
    data, diarizer = (cut(demo[0], 0, 4) * 2**15).astype("<i2").tobytes(), Diarizer(method="bic")
    diarizer.push(data[:33_333])
    assert_same_future(diarizer, Diarizer.restore(diarizer.save()), data[33_333:])


def test_a_stream_that_waits_for_its_audio_takes_nothing_else(demo):
    diarizer = Diarizer(method="bic")
    diarizer.push(cut(demo[0], 0, 3))
    resumed = Diarizer.restore(diarizer.save(audio=False))
    resumed.push(cut(demo[0], 0, 1))
    assert (resumed.seconds, resumed.steps) == (3, diarizer.steps)
    for call in (resumed.flush, resumed.finish, resumed.save, lambda: resumed.skip(1)):
        with pytest.raises(StreamdiarError, match="first push 32000 samples again"):
            call()


def test_a_finished_stream_stays_finished(demo):
    diarizer = Diarizer()
    diarizer.push(cut(demo[0], 0, 2.3))
    diarizer.finish()
    restored = Diarizer.restore(diarizer.save(audio=False))
    assert restored.speaker_at(2.2) == diarizer.speaker_at(2.2)
    with pytest.raises(StreamdiarError, match="has finished"):
        restored.push(np.zeros(1))


def test_labels_follow_local_speakers_that_are_numbered_otherwise_on_replay(demo):
    """As after an upgrade, when the carry is another release's and is passed over."""
    diarizer = Diarizer()
    diarizer.push(cut(demo[0], 0, 21))
    stream = diarizer.fork()._stream
    stream.replay.sounding, tracker = np.roll(stream.sounding(), 1, 0), stream.engine.tracker
    tracker.speaker, tracker.label = np.roll(tracker.speaker, 1, 0), np.roll(tracker.label, 1, 0)
    tracker.memory.local = np.where(tracker.memory.local < 0, -1, (tracker.memory.local + 1) % 3)
    stream.hear_again(None)
    right = diarizer._stream.engine.tracker
    assert np.array_equal(tracker.label, right.label) and np.array_equal(tracker.memory.local, right.memory.local)
