import numpy as np
import pytest
from helpers import RATE, labels, main_label
from scipy import signal

from streamdiar import StreamdiarError, diarize
from streamdiar.frontend.dypsa import glottal_cycles


def vowel(first_hz, last_hz, seconds=1.0, noise=1e-3):
    """Synthetic voiced speech and its closures: jittered Rosenberg pulses through three formants."""
    rng, flow = np.random.default_rng(0), []
    while (length := sum(map(len, flow))) < seconds * RATE:
        period = round(RATE / np.interp(length, [0, seconds * RATE], [first_hz, last_hz]) * rng.normal(1, 0.01))
        opening, closing = round(0.4 * period), round(0.16 * period)
        rise, fall = np.sin(np.linspace(0, np.pi / 2, opening)) ** 2, np.cos(np.linspace(0, np.pi / 2, closing))
        flow.append(np.concatenate([np.zeros(period - opening - closing), rise, fall]))
    poles = np.exp((-np.pi * np.array([80, 100, 140]) + 2j * np.pi * np.array([650, 1200, 2600])) / RATE)
    speech = signal.lfilter([1, -1], np.poly([*poles, *poles.conj()]).real, np.concatenate(flow))
    speech = speech / speech.std() + rng.normal(0, noise, len(speech))
    return (0.1 * speech).astype(np.float32), np.cumsum([len(cycle) for cycle in flow])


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
