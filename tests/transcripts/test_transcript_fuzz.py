"""Seeded damage to transcripts, results and reports: each is refused in one line, or can be written in every format."""

import json
import re

import pytest
from test_fuzz import check_each, damaged_structures, damaged_texts, written
from transcripts.recognised import SHAPES, TURNS
from transcripts.test_captions import YOUTUBE

from streamdiar import Diarization, StreamdiarError, Transcript
from streamdiar.results import catalogue
from streamdiar.transcripts import shapes
from streamdiar.transcripts.stored import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SRT = "1\n00:00:00,500 --> 00:00:01,500\n<i>Hello</i>\nthere.\n\n2\n00:00:02,000 --> 00:00:03,000 X1:2\nBye\n"
VTT = "WEBVTT\n\nNOTE a\n\nid\n00:00.500 --> 00:01.500 line:0\n<v Al>Al: R&amp;D\n\n00:02.000 --> 00:03.000\nBye\n"
WHISPERX = {"segments": [{"words": (words := SHAPES["openai-words"]["words"][2:4])}], "word_segments": words}
TRANSCRIPTS = SHAPES | {"whisperx": WHISPERX, "list": SHAPES["whisper"]["segments"]}


def write_all(transcript):
    return {form: transcript.render(form) for form in catalogue.TRANSCRIPT_SUFFIXES}


def damaged_json(data):
    return [*map(json.dumps, damaged_structures(data, 120)), *damaged_texts(json.dumps(data), 30)]


@pytest.mark.parametrize(
    ("form", "good"), [("srt", SRT), ("vtt", VTT), ("vtt", YOUTUBE)], ids=["srt", "vtt", "rolling"]
)
def test_damaged_subtitles_are_refused_or_keep_their_cues(tmp_path, form, good):
    def use(text):
        labelled = TURNS.label(written(tmp_path / f"a.{form}", text))
        files = write_all(labelled)
        for kind in ("srt", "vtt"):
            try:
                again = Transcript.of(written(tmp_path / f"b.{kind}", files[kind].decode()), "utf-8")
            except StreamdiarError as error:
                raise AssertionError("what was written cannot be read") from error
            assert len(again.segments) == len(labelled.segments)

    check_each([*damaged_texts(good, 200), good.replace(":", ";")], use)


@pytest.mark.parametrize("shape", TRANSCRIPTS)
def test_a_damaged_json_transcript_is_refused_or_labelled(tmp_path, shape):
    def use(text):
        labelled = TURNS.label(written(tmp_path / "a.json", text))
        assert all(segment["speaker"] in TURNS.speakers for segment in labelled.segments)
        write_all(labelled)
        assert len(shapes.segments_of(shapes.delayed(labelled.data, 1))) == len(labelled.segments)

    check_each(damaged_json(TRANSCRIPTS[shape]), use)


def convert(path):
    for stored in load(path):
        stored = stored.rename(dict.fromkeys(stored.speakers, "Cy"))
        if isinstance(stored, Transcript):
            write_all(stored)
        else:
            assert not stored.exclusive().overlaps
            for form in catalogue.SUFFIXES.keys() - {"png", "svg"}:
                catalogue.render(stored, form)
    assert all(0 <= turn.start <= turn.end for turn in Diarization.load(path))


@pytest.mark.parametrize(
    ("name", "good"),
    [
        ("a.json", TURNS.render("json")),
        (
            "a.jsonl",
            TURNS.render("jsonl").replace(b'"aliases": []', b'"aliases": [{"speaker": "Bo", "same_as": "Al"}]'),
        ),
        ("a.json", TURNS.label(SHAPES["whisper"] | {"turns": [], "talk_time": {}}).render("json")),
        ("a.json", TURNS.label(SHAPES["assemblyai"]).render("json")),
        ("a.json", TURNS.label(SHAPES["vosk-list"]).render("json")),
    ],
    ids=["json", "jsonl", "transcript", "assemblyai", "vosk"],
)
def test_a_damaged_result_is_refused_or_converted(tmp_path, name, good):
    check_each(damaged_json(json.loads(good)), lambda text: convert(written(tmp_path / name, text)))


def test_a_damaged_report_is_refused_or_converted(tmp_path):
    page = TURNS.label(SHAPES["whisper"]).render("html").decode()
    opening, record, closing = re.search(r'(<script id="result"[^>]*>)([^<]*)(</script>)', page).groups()
    texts = [opening + text + closing for text in damaged_json(json.loads(record))]
    check_each(
        [*texts, *damaged_texts(opening + record + closing, 50)],
        lambda text: convert(written(tmp_path / "a.html", text)),
    )
