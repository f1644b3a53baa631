"""Every track, part and second of a file is heard, at its right time."""

import io
import os
import threading
from contextlib import nullcontext
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from command_line import posix_only, run
from helpers import RATE, cut
from media import encode, video

from streamdiar import StreamdiarError, diarize
from streamdiar.audio.sources import open_file

SECONDS, BEEP_AT = 2, 1


def beep(rate=RATE, channels=1):
    """Quiet noise, with a loud tone in it."""
    time = np.arange(SECONDS * rate) / rate
    tone = 0.5 * np.sin(3000 * time) * ((time >= BEEP_AT) & (time < BEEP_AT + 0.3))
    return np.outer(np.random.default_rng(0).normal(0, 0.01, len(time)) + tone, np.ones(channels))


def heard(audio, track=None):
    """When each beep begins, the seconds of sound, and the warnings."""
    warnings = []
    with open_file(audio, warnings.append, track) as source:
        samples = np.concatenate(list(source.chunks))
    loud = np.flatnonzero(abs(samples).max(1) > 0.25) / source.rate
    return loud[np.diff(loud, prepend=-1) > 0.2].tolist(), len(samples) / source.rate, warnings


def about(*times):
    return pytest.approx(list(times), abs=0.05)


def saved(samples, rate=RATE, form="WAV", subtype="PCM_16"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=form)
    return file.getvalue()


@pytest.mark.parametrize("late", [2, 20])
@pytest.mark.parametrize(
    ("suffix", "codec"),
    [(".mkv", "aac"), (".mp4", "aac"), (".ts", "aac"), (".mpg", "mp2"), (".flv", "aac"), (".wmv", "wmav2")],
)
def test_sound_that_starts_late_keeps_the_videos_clock(suffix, codec, late, tmp_path):
    path = video(tmp_path / f"talk{suffix}", [(late, 48_000, beep())], late + 10, codec)
    beeps, _, warnings = heard(path)
    assert (beeps, warnings) == (about(late + BEEP_AT), [])
    with open_file(path) as source:
        assert source.start == pytest.approx(late, abs=0.06)


def test_sound_with_no_picture_starts_at_its_first_sample(tmp_path):
    assert heard(video(tmp_path / "talk.ts", [(9, 48_000, beep())], 0))[0] == about(BEEP_AT)


@pytest.mark.parametrize(("suffix", "picture"), [(".mkv", 30), (".mp4", 30), (".ts", 30), (".mka", 0)])
def test_tracks_of_any_rate_layout_and_start_are_mixed_unless_one_is_chosen(suffix, picture, tmp_path):
    tracks = [(0, 48_000, 0 * beep()), (0, 16_000, beep(channels=2)), (20, 44_100, beep())]
    path = video(tmp_path / f"talk{suffix}", tracks, picture)
    beeps, seconds, [line] = heard(path)
    assert [*beeps, seconds] == pytest.approx([BEEP_AT, 20 + BEEP_AT, 20 + SECONDS], abs=0.1)
    assert "has 3 sound tracks, which are mixed: --track N" in line
    assert [heard(path, track)[::2] for track in (1, 2, 3)] == [([], []), (beeps[:1], []), (about(beeps[1]), [])]


@pytest.fixture(scope="module")
def two_people(demo, tmp_path_factory):
    """Each on a track of their own."""
    tracks = [(0, RATE, cut(demo[0], 0, 6)), (6, RATE, cut(demo[0], 6, 12.3))]
    return video(tmp_path_factory.mktemp("tracks") / "call.mkv", tracks, 13)


@pytest.mark.parametrize("command", ["stream", "diarize"])
def test_both_commands_hear_every_track_or_the_chosen_one(command, two_people, tmp_path):
    mixed, second = run(command, two_people), run(command, two_people, "--track", 2, "--save-voices", tmp_path)
    assert "speaker2" in mixed.out and mixed.err.count("\n") == mixed.err.count("--track N") == 1
    assert "speaker2" not in second.out and float(second.out.split()[3]) > 6
    assert soundfile.read(tmp_path / "speaker1.wav")[0].std() > 0.01
    run(command, two_people, "--track", 3).failed_with("has no sound track 3: it has 2")
    run(command, two_people, "--track", 0).failed_with("counted from 1")


def test_separate_channels_keep_the_tracks_apart(two_people):
    with pytest.warns(UserWarning, match="2 sound tracks"):
        result = diarize(two_people, separate_channels=True)
    assert result.speakers == list(result.embeddings) == ["channel1-speaker1", "channel2-speaker1"]


@pytest.mark.parametrize(
    ("form", "subtype"),
    [
        *((form, "PCM_24") for form in ("WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "FLAC", "AU", "NIST")),
        ("WAV", "PCM_U8"),
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
    ],
)
def test_files_that_were_joined_are_heard_to_the_end_though_their_forms_differ(form, subtype):
    parts = [saved(beep(rate, channels), rate, form, subtype) for rate, channels in ((8000, 1), (48_000, 2), (8000, 1))]
    assert heard(io.BytesIO(b"".join(parts))) == (about(1, 3, 5), pytest.approx(6, abs=0.03), [])


@pytest.mark.parametrize("suffix", [".m4a", ".mkv"])
def test_joined_containers_are_heard_to_the_end(suffix, tmp_path):
    parts = [encode(tmp_path / f"{rate}{suffix}", beep(), rate).read_bytes() for rate in (48_000, 24_000)]
    assert heard(io.BytesIO(b"".join(parts)))[::2] == (about(1, 3), [])


@pytest.mark.parametrize(("suffix", "codec"), [(".wma", "wmav2"), (".flv", "aac")])
def test_joined_streaming_formats_are_heard_to_the_end(suffix, codec, tmp_path):
    part = video(tmp_path / f"talk{suffix}", [(0, 48_000, beep())], 0, codec).read_bytes()
    assert heard(io.BytesIO(part * 2))[::2] == (pytest.approx([1, 3], abs=0.1), [])


def id3_tag(picture):
    """With a cover, in whose bytes a decoder finds what look like frames."""
    frame = b"APIC" + len(picture).to_bytes(4) + b"\0\0" + picture
    return b"ID3\3\0\0" + bytes(len(frame) >> shift & 0x7F for shift in (21, 14, 7, 0)) + frame


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".wav"])
def test_joined_files_that_begin_with_a_tag_are_heard_to_the_end_with_no_warning(suffix, tmp_path):
    tag = id3_tag(b"\0image/png\0\3\0" + np.random.default_rng(0).bytes(100_000))
    path = encode(tmp_path / f"talk{suffix}", beep())
    part, ([time], seconds, _) = tag + path.read_bytes(), heard(path)
    for end in (b"", tag) if suffix == ".mp3" else (b"",):
        assert heard(io.BytesIO(part * 2 + end)) == (about(time, seconds + time), 2 * seconds, [])


@pytest.mark.parametrize("stated", [0, 1000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_joined_pieces_give_exactly_their_samples_whatever_length_they_state(stated):
    whole = np.random.default_rng(0).integers(-9000, 9000, RATE, np.int16)
    pieces = [saved(piece) for piece in np.split(whole, 8)]
    size = stated.to_bytes(4, "little")
    with open_file(io.BytesIO(b"".join(b"RIFF" + size + wav[8:40] + size + wav[44:] for wav in pieces))) as source:
        assert np.array_equal(np.concatenate(list(source.chunks))[:, 0] * 2**15, whole)


def test_a_part_that_cannot_be_decoded_costs_no_other():
    beeps, _, [warning] = heard(io.BytesIO(saved(beep()) + saved(beep())[:30] + saved(beep())))
    assert beeps == about(1, 3) and "a part after 2.0 s that cannot be decoded" in warning


@pytest.mark.parametrize("form", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF"])
@pytest.mark.parametrize("stated", [0, 4000])
def test_sound_past_the_length_in_the_header_is_heard(form, stated):
    """As a recorder leaves it when it crashes."""
    samples = soundfile.read(io.BytesIO(saved(beep())), dtype="int16")[0]
    rest = samples[stated:].astype(">i2" if form in ("AIFF", "CAF") else "<i2").tobytes()
    assert heard(io.BytesIO(saved(samples[:stated], form=form) + rest)) == (about(BEEP_AT), SECONDS, [])


@pytest.mark.parametrize(
    "tail",
    [
        pytest.param(b"LIST\4\0\0\0INFO" + b"id3 \0\x20\0\0" + b"\x7f" * 0x2000, id="chunks"),
        pytest.param(b"id3 \0\x40\0\0" + b"\x7f" * 0x2000, id="a chunk cut short"),
        pytest.param(b"ID3\3\0\0\0\0\x40\0" + b"\x7f" * 0x2000, id="ID3v2"),
        pytest.param(b"TAG" + b"\x7f" * 125, id="ID3v1"),
    ],
)
def test_tags_after_the_sound_are_not_taken_for_more_of_it(tail):
    assert heard(io.BytesIO(saved(beep()) + tail)) == (about(BEEP_AT), SECONDS, [])


def test_ctrl_c_while_an_open_file_is_read_is_not_taken_for_its_end():
    class Interrupted(io.BytesIO):
        is_decoding = False

        def read(self, count):
            if self.is_decoding:
                raise KeyboardInterrupt
            return super().read(count)

    file = Interrupted(saved(np.zeros(60 * RATE)))
    with pytest.raises(KeyboardInterrupt), open_file(file) as source:
        file.is_decoding = True
        list(source.chunks)


def test_an_open_playlist_leads_to_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("private.wav").write_bytes(saved(beep()))
    Path("list.ffconcat").write_text("ffconcat version 1.0\nfile private.wav\n")
    assert heard(Path("list.ffconcat"))[0] == about(BEEP_AT)
    with open("list.ffconcat", "rb") as file, pytest.raises(StreamdiarError), open_file(file, name=file.name):
        pass


@posix_only
@pytest.mark.parametrize("is_open", [False, True])
def test_a_pipe_is_diarized_as_its_file_is(is_open, demo, tmp_path):
    path = encode(tmp_path / "talk.m4a", np.outer(cut(demo[0], 0, 6), (0, 1)))
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    with pipe.open("rb") if is_open else nullcontext(pipe) as audio:
        result = diarize(audio, method="bic", separate_channels=True)
    assert result.turns and result == diarize(path, method="bic", separate_channels=True)


@pytest.mark.parametrize("seed", range(10))
def test_damaged_joins_and_tracks_give_sound_or_one_clear_error(seed, tmp_path):
    random = np.random.default_rng(seed)
    form = ("WAV", "RF64", "W64", "AIFF", "CAF", "FLAC", None, None, "AU", "NIST")[seed]
    tracks = [(0, 8000, beep()[:4000])] * 2
    path = tmp_path / ("a.mkv", "a.mp4")[seed % 2]
    part = saved(beep()[:4000], form=form) if form else video(path, tracks, 1).read_bytes()
    for _ in range(25):
        data = np.frombuffer(part * 2, np.uint8).copy()
        data[random.choice([0, len(part)]) + random.integers(0, 120, 3)] = random.choice([0, 255, 127], 3)
        try:
            with open_file(io.BytesIO(data[: random.integers(len(part), 3 * len(part))]), lambda _: None) as source:
                if source.rate <= 768_000:
                    assert all(chunk.shape[1] == source.channels for chunk in source.chunks)
        except StreamdiarError as error:
            assert "cannot read" in str(error) and not isinstance(error.__cause__, av.BugError)
