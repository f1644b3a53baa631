"""The data side of the speaker network's recipe, which needs no torch."""

import numpy as np
import pytest
import soundfile
from helpers import RATE

from training.augment import EXCERPT_FRAMES, SCENE_SPEAKERS, Batches
from training.bank import CLIPS_FILE, SPEECH_FILE, Clips, unit
from training.channels import through_opus, through_telephone
from training.corpus import load_corpus, unit_level
from training.identities import HELD_OUT, UNLABELLED, list_clips, number_speakers
from training.prepare import common_voice, without_pauses
from training.simulate import on_one_microphone


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def hiss(rng):
    return rng.standard_normal(2 * RATE, np.float32)


def write(folder, *names, seconds=1):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, np.random.default_rng(0).normal(0, 0.1, seconds * RATE), RATE)
    return folder


def share_above(samples, hertz):
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2
    return power[np.fft.rfftfreq(len(samples), 1 / RATE) > hertz].sum() / power.sum()


@pytest.mark.parametrize("speaker", ["librispeech-1272", "librispeech-116", "LibriSpeech-0533", "ami-FEE041"])
def test_a_speaker_of_an_evaluation_set_is_refused(tmp_path, speaker):
    allowed = write(tmp_path / "allowed", "voices/librispeech-103/0.wav")
    tainted = write(tmp_path / "tainted", "voices/librispeech-103/0.wav", f"voices/{speaker}/0.wav")
    assert len(list(list_clips(allowed, None))) == 1
    for read in (
        lambda: list_clips(tainted, None),
        lambda: list_clips(allowed, tainted),
        lambda: load_corpus(tainted, held_out=False),
    ):
        with pytest.raises(ValueError, match=f"{speaker} is in an evaluation set"):
            read()


def test_a_larger_copy_replaces_a_corpus_but_not_its_held_out_speakers(tmp_path):
    data = write(tmp_path / "data", "voices/an4-1/0.wav", "voices/librispeech-19/small.wav")
    write(data, "voices/librispeech-103/0.wav", seconds=21)
    more = write(tmp_path / "more", "voices/librispeech-19/big.wav", "voices/librispeech-103/1.wav", "unlabelled/u.wav")
    assert {(name, path.stem) for name, path in list_clips(data, more)} == {
        ("an4-1", "0"),
        ("librispeech-19", "big"),
        (HELD_OUT + "librispeech-103", "0"),
        (UNLABELLED, "u"),
    }


def test_clips_are_grouped_by_sound_and_a_held_out_voice_is_dropped_under_any_name(rng):
    names = np.array(["ana", "bo", UNLABELLED, UNLABELLED, UNLABELLED, HELD_OUT + "di", "di again", UNLABELLED])
    points = unit(rng.standard_normal((4, 64))[[0, 1, 0, 2, 2, 3, 3, 3]] + 0.2 * rng.standard_normal((8, 64)))
    clips = number_speakers(Clips(np.arange(16).reshape(8, 2), names, points[:, None], points))
    assert (clips.spans[:, 0] // 2).tolist() == [0, 1, 2, 3, 4]
    assert clips.speakers.tolist() == [0, 1, 0, 2, 2]


def test_common_voice_clips_take_their_speaker_from_any_table(tmp_path):
    for name in ("a.mp3", "b.mp3"):
        (tmp_path / name).touch()
    (tmp_path / "validated.tsv").write_text('client_id\tsentence\tpath\nabc\t"Unclosed\ta.mp3\n')
    assert [speaker for _, speaker in common_voice(tmp_path)] == ["abc", None]


def test_pauses_are_removed_and_steady_noise_is_not_speech(hiss):
    assert len(without_pauses(np.r_[hiss / 300, hiss, hiss / 300])) / RATE == pytest.approx(2.15, abs=0.05)
    assert len(without_pauses(hiss)) == 0


def test_a_telephone_leaves_nothing_above_its_band(hiss, rng):
    for _ in range(8):
        heard = through_telephone(hiss, rng)
        assert heard.shape == hiss.shape
        assert heard.std() > 0.3
        assert share_above(heard, 4100) < 1e-6


def test_opus_keeps_the_length_and_about_the_level(demo, rng):
    speech = unit_level(demo[0][RATE : 3 * RATE])
    heard = through_opus(speech, rng)
    assert heard.shape == speech.shape
    assert heard.std() == pytest.approx(1, abs=0.3)


def test_voices_on_one_microphone_have_one_broad_spectrum(hiss):
    voices = [hiss, np.convolve(hiss, [1, 0.8])]
    assert share_above(voices[0], 4000) - share_above(voices[1], 4000) > 0.25
    first, second = on_one_microphone(voices)
    assert share_above(first, 4000) == pytest.approx(share_above(second, 4000), abs=0.02)


def test_a_seed_gives_the_same_batch_again(tmp_path, demo):
    write(tmp_path, "noise/a.wav", "rir/a.wav")
    (demo[0] * 2**14).astype(np.int16).tofile(tmp_path / SPEECH_FILE)
    spans, none = np.array([[1, 2], [2, 5], [8, 12]]) * RATE, np.zeros(0)
    np.savez(tmp_path / CLIPS_FILE, **Clips(spans, np.array([0, 0, 1]), none, none)._asdict())
    batches = Batches(tmp_path, tmp_path)
    first, again, other = (batches.draw(4 * SCENE_SPEAKERS, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert first.features.shape == (4 * SCENE_SPEAKERS, EXCERPT_FRAMES, 80)
    assert np.isfinite(first.features).all()
    assert np.array_equal(first.features, again.features)
    assert not np.array_equal(first.features, other.features)
