"""A recording as people really save it gives the clean one's result, through both commands."""

import json

import numpy as np
import pytest
import soundfile
from command_line import labelled_until, run
from helpers import RATE, cut, labels, main_label
from media import encode, music

from benchmarks.speech import read_turns
from streamdiar import Turn
from streamdiar.results.rttm import read_rttm
from streamdiar.results.scoring import score

SECONDS = 12.3  # the demo's first two lines, which are two people's


@pytest.fixture(scope="module", params=["stream", "diarize"])
def command(request):
    return request.param


@pytest.fixture(scope="module")
def speech(demo):
    return cut(demo[0], 0, SECONDS)


@pytest.fixture(scope="module")
def clean(command, speech, tmp_path_factory):
    turns = turns_of(command, encode(tmp_path_factory.mktemp("clean") / "clean.wav", speech))
    assert len(labels(turns)) == 2
    return turns


def outcome_of(command, path, *options):
    result = run(command, path, "--out", path.parent / "out", *options)
    assert result.status == 0, result.err
    (turns,) = read_rttm(path.parent / "out" / f"{path.stem}.rttm").values()
    return turns, result.err


def turns_of(command, path, *options):
    turns, messages = outcome_of(command, path, *options)
    assert messages == ""
    return turns


def assert_alike(turns, clean, most=0.08):
    assert labels(turns) == labels(clean)
    assert score(clean, turns).der < most


@pytest.mark.parametrize(
    ("suffix", "rate"),
    [(".wav", 11_025), (".flac", 22_050), (".mp3", 44_100), (".m4a", 44_100), (".opus", 48_000), (".mp4", 48_000)],
)
def test_any_rate_and_format_gives_the_same_speakers_and_times(command, suffix, rate, speech, clean, tmp_path):
    assert_alike(turns_of(command, encode(tmp_path / f"talk{suffix}", speech, rate)), clean)


def test_telephone_bandwidth_gives_the_same_speakers(command, speech, clean, tmp_path):
    assert_alike(turns_of(command, encode(tmp_path / "talk.wav", speech, 8000)), clean, 0.1)


@pytest.mark.parametrize("gains", [(1, -1), (1, 0), (0, 1)])
def test_an_inverted_or_silent_channel_is_as_mono(command, gains, speech, clean, tmp_path):
    assert_alike(turns_of(command, encode(tmp_path / "talk.wav", np.outer(speech, gains))), clean)


@pytest.mark.parametrize(("gain", "offset"), [(0.01, 0), (1, 0.25), (0.01, 0.25)])
def test_level_and_dc_offset_do_not_matter(command, gain, offset, speech, clean, tmp_path):
    assert_alike(turns_of(command, encode(tmp_path / "talk.wav", speech * gain + offset)), clean)


@pytest.mark.parametrize("samples", [0, 1, 4800])
def test_next_to_nothing_is_no_error_in_any_format(command, samples, speech, tmp_path):
    soundfile.write(tmp_path / "blip.wav", speech[RATE : RATE + samples], RATE)
    turns = turns_of(command, tmp_path / "blip.wav", "--format", "rttm,json,jsonl,csv,vtt,srt,audacity,html")
    assert len(labels(turns)) <= 1
    json.loads((tmp_path / "out" / "blip.json").read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("sound", ["silence", "noise", "music"])
def test_sound_that_is_not_speech_gives_an_empty_rttm(command, sound, tmp_path):
    noise = np.random.default_rng(0).normal(0, 1e-3, 8 * RATE)
    turns_of(command, encode(tmp_path / "room.wav", {"silence": 0 * noise, "noise": noise, "music": music(8)}[sound]))
    assert (tmp_path / "out" / "room.rttm").read_text() == ""


@pytest.mark.parametrize("factor", [0.3, 3])
def test_an_mp3_header_with_the_wrong_length_moves_no_time(command, factor, speech, tmp_path):
    data = bytearray((path := encode(tmp_path / "talk.mp3", speech)).read_bytes())
    honest = turns_of(command, path)
    frames = slice(data.index(b"Info") + 8, data.index(b"Info") + 12)
    data[frames] = round(int.from_bytes(data[frames]) * factor).to_bytes(4)
    path.write_bytes(data)
    assert_alike(outcome_of(command, path, "--format", "rttm,json")[0], honest, 0.02)
    assert json.loads((tmp_path / "out" / "talk.json").read_text())["duration"] == pytest.approx(SECONDS, abs=0.1)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".m4a", ".opus", ".mkv"])
def test_a_truncated_file_is_labelled_as_far_as_it_goes_with_a_warning(command, suffix, speech, tmp_path):
    options = {"movflags": "faststart"} if suffix == ".m4a" else {}
    data = (path := encode(tmp_path / f"talk{suffix}", speech[: 5 * RATE], **options)).read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3])
    result = run(command, path, "--activity", "energy")
    assert (result.status, result.err.count("\n")) == (0, 1)
    assert f"warning: {path} seems to be truncated" in result.err
    stated_end = float(result.err.split()[-2])
    assert 2.5 < stated_end < 3.7
    assert labelled_until(result.out) == pytest.approx(stated_end, abs=0.3)


def test_a_file_that_cannot_be_used_gets_one_line_with_its_name_and_the_cause(command, speech, tmp_path):
    (tmp_path / "notes.mp3").write_text("not audio\n" * 100)
    memo = encode(tmp_path / "memo.m4a", speech[:RATE])
    memo.write_bytes(memo.read_bytes()[:3000])
    run(command, encode(tmp_path / "mute.mp4", None)).failed_with("mute.mp4", "no sound")
    run(command, tmp_path / "notes.mp3").failed_with("notes.mp3", "not audio")
    run(command, memo).failed_with("memo.m4a", "cut short")


def test_names_with_spaces_and_accents_read_back(command, demo, speech, tmp_path):
    (tmp_path / "voices").mkdir()
    encode(tmp_path / "voices" / "Ana María.wav", cut(demo[0], 31.8, 36.8))
    path = encode(tmp_path / "team call (2).wav", speech)
    turns_of(command, path, "--voices", tmp_path / "voices", "--format", "rttm,json,csv,vtt,srt,audacity")
    rttm = tmp_path / "out" / "team call (2).rttm"
    assert {len(line.split()) for line in rttm.read_text("utf-8").splitlines()} == {10}
    assert "Ana_María" in labels(read_rttm(rttm)["team_call_(2)"])
    for suffix in (".json", ".csv", ".vtt", ".srt", ".txt"):
        assert "Ana María" in rttm.with_suffix(suffix).read_text("utf-8")


def test_inputs_with_one_stem_keep_a_result_each(command, speech, tmp_path):
    for folder, samples in (("may", speech[: 3 * RATE]), ("june", np.zeros(RATE))):
        (tmp_path / folder).mkdir()
        encode(tmp_path / folder / "talk.wav", samples)
    assert run(command, *tmp_path.glob("*/talk.wav"), "--out", tmp_path).status == 0
    assert read_turns(tmp_path / "may-talk.rttm") and not read_turns(tmp_path / "june-talk.rttm")


def test_separate_channels_keep_both_sides_of_a_call_when_they_talk_at_once(command, demo, tmp_path):
    sides = np.stack([cut(demo[0], 0.5, 3.5), cut(demo[0], 6.4, 9.4) * (np.arange(3 * RATE) < 2 * RATE)], 1)
    turns = turns_of(command, encode(tmp_path / "call.wav", sides), "--separate-channels", "--speakers", 1)
    assert labels(turns) == {"channel1-speaker1", "channel2-speaker1"}
    assert score([Turn(0, 3, "left"), Turn(0, 2, "right")], turns).der < 0.15


def test_a_result_never_replaces_an_input(command, speech, tmp_path):
    recording = encode(tmp_path / "talk.wav", speech[:RATE]).rename(tmp_path / "talk.rttm")
    before = recording.read_bytes()
    run(command, recording, "--out", tmp_path).failed_with("talk.rttm is an input")
    assert recording.read_bytes() == before


def test_a_saved_clip_that_is_renamed_names_that_person_next_time(command, demo, speech, tmp_path):
    voices, first = tmp_path / "voices", encode(tmp_path / "first.wav", speech)
    turns, _ = outcome_of(command, first, "--save-voices", voices)
    assert sorted(path.name for path in voices.iterdir()) == ["speaker1.wav", "speaker2.wav"]
    (voices / f"{main_label(turns, 7, 12)}.wav").rename(voices / "John.wav")
    before = {path: path.read_bytes() for path in voices.iterdir()}

    second = encode(tmp_path / "second.wav", cut(demo[0], 20.3, 31.5))  # a stranger, then John
    turns, _ = outcome_of(command, second, "--voices", voices, "--save-voices", voices)
    assert (main_label(turns, 0, 5), main_label(turns, 6, 11)) == ("speaker1", "John")
    assert {path: path.read_bytes() for path in before} == before
    assert set(voices.iterdir()) - set(before) == {voices / "speaker1-2.wav"}


def test_a_voice_with_too_little_speech_is_refused_by_name(command, speech, tmp_path):
    (tmp_path / "voices").mkdir()
    encode(tmp_path / "voices" / "Ana.wav", speech[:RATE])
    result = run(command, encode(tmp_path / "talk.wav", speech), "--voices", tmp_path / "voices")
    result.failed_with("Ana.wav has", "of clear speech")
