from pathlib import Path

import pytest
from command_line import run
from transcripts.recognised import TURNS

from streamdiar import Diarization, Transcript, Turn

YOUTUBE = (
    "WEBVTT\nKind: captions\n\n"
    "00:00:00.200 --> 00:00:03.490 align:start\n \ngood<00:00:00.800><c> morning</c><00:00:03.100><c> the</c>\n\n"
    "00:00:03.490 --> 00:00:03.500 align:start\ngood morning the\n \n\n"
    "00:00:03.500 --> 00:00:03.990 align:start\ngood morning the\npaths\n\n"
    "00:00:03.990 --> 00:00:04.000 align:start\npaths\n \n\n"
    "00:00:04.000 --> 00:00:05.000 align:start\npaths\npaths\n"
)


def srt(*texts):
    return "".join(f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{text}\n\n" for n, text in enumerate(texts))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TURNS.save("turns.rttm")


def label(name, content, *options, encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return run("label", name, "--rttm", "turns.rttm", *options)


def texts(content, name="a.srt"):
    Path(name).write_text(content)
    return [segment["text"] for segment in Transcript.of(name).segments]


@pytest.mark.parametrize("content", [YOUTUBE, YOUTUBE.replace("\n \n", "\n\n")], ids=["whole", "trimmed"])
def test_rolling_captions_give_each_word_once_and_are_split_at_their_words(content):
    result = label("a.vtt", content, "--format", "txt")
    assert (result.out, result.err) == ("[0:00] Ana\ngood morning\n\n[0:03] Bo\nthe paths paths\n", "")


@pytest.mark.parametrize(
    "screens", [("a", "a\nb", "a\nb\nc", "b\nc\nd"), ("a", "a b", "a b\nc", "c d")], ids=["roll-up", "growing"]
)
def test_captions_that_roll_without_word_times_give_each_word_once(screens):
    assert texts(srt(*screens)) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("lines", [("No", "No", "No"), ("No", "No way", "Yes", "Yes", "Fine", "Good")])
def test_a_line_that_is_really_said_again_is_kept(lines):
    assert texts(srt(*lines)) == list(lines)


@pytest.mark.parametrize(
    ("good", "bad", "line"),
    [
        ("00:00:01,000 --> 00:00:02,000", "00:00:01,000 --> 00:00:00,000", 6),
        ("00:00:01,000 --> 00:00:02,000", "00:00:0x,000 --> 00:00:02,000", 6),
        ("00:00:01,000 --> 00:00:02,000", "00:00:01,000 -> 00:00:02,000", 6),
        ("two\nlines", "two\n\nlines", 9),
        ("1\n00:00:00,000", "A title\n\n1\n00:00:00,000", 1),
        ("three\n\n", "three\n\n4\n", 14),
    ],
)
def test_a_bad_cue_is_kept_and_a_warning_names_its_line(good, bad, line):
    content = srt("one", "two\nlines", "three")
    result = label("a.srt", content.replace(good, bad))
    assert result.out == label("a.srt", content).out != ""
    assert result.err.count("\n") == 1 and f"a.srt, line {line}: " in result.err


def test_many_bad_cues_do_not_fill_the_screen():
    assert "and 95 more faults" in label("a.srt", srt("one") + "stray\n\n" * 100).err


@pytest.mark.parametrize("form", ["srt", "vtt"])
@pytest.mark.parametrize("name", ["Ana María", "speaker1", "Dr: <b>&"])
def test_labelling_our_own_subtitles_again_replaces_the_names(form, name):
    segments = [{"start": 0, "end": 1, "text": "Note: hot."}, {"start": 3, "end": 4, "text": "Yes"}]
    Diarization((Turn(0, 2, name), Turn(3, 5, "Cy")), 5).label(segments).save(f"a.{form}")
    assert run("label", f"a.{form}", "--rttm", "turns.rttm").out.encode() == TURNS.label(segments).render(form)


def test_a_name_is_replaced_although_a_cue_without_one_was_added():
    assert texts(srt("Cy: one", "[music]", "Cy: two", "Di: three", "Di: four")) == [
        "one",
        "[music]",
        "two",
        "three",
        "four",
    ]


@pytest.mark.parametrize("lines", [("Remember: milk",), ("Remember: milk", "Yes", "Note: eggs")])
def test_words_before_a_colon_are_no_name_in_other_subtitles(lines):
    assert texts(srt(*lines)) == list(lines)


def test_subtitles_in_another_encoding_give_the_same_result():
    content = srt("Günaydın, çay hazır.", "Teşekkür ederim.")
    expected = label("a.srt", content).out
    assert label("a.srt", content, encoding="utf-16").out == expected
    assert label("a.srt", content, "--encoding", "cp1254", encoding="cp1254").out == expected
    assert "--encoding" in label("a.srt", content, encoding="cp1254").err
