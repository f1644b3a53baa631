import csv
import io
import json
import os
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import srt
import webvtt
from command_line import run
from helpers import RATE
from media import encode
from pyannote.database.util import load_rttm

from streamdiar import Diarization, StreamdiarError, Turn, files

TURNS = Turn(0.5, 4.25, "Ana María", 0.9), Turn(3.5, 6, "speaker1"), Turn(3725.125, 3726, "Ana María")
RESULT = Diarization(TURNS, 3730, "team call (2)")
EXPECTED = [(turn.start, turn.end, turn.speaker) for turn in TURNS]


def named(speaker):
    return Diarization((Turn(0, 1, speaker), Turn(1, 2, "Bo")), 2, speaker)


def tracks(annotation):
    return [(span.start, span.end, label) for span, _, label in annotation.itertracks(yield_label=True)]


def test_talk_time_and_overlap_add_up():
    assert RESULT.talk_time == {"Ana María": 4.625, "speaker1": 2.5}
    assert [(o.start, o.end, o.speakers) for o in RESULT.overlaps] == [(3.5, 4.25, ("Ana María", "speaker1"))]


def test_pyannote_reads_our_rttm(tmp_path):
    RESULT.save(tmp_path / "a.rttm")
    annotation = load_rttm(tmp_path / "a.rttm")["team_call_(2)"]
    assert tracks(annotation) == [(start, end, name.replace(" ", "_")) for start, end, name in EXPECTED]


def test_an_annotation_keeps_two_speakers_with_the_same_times():
    assert tracks(RESULT.to_annotation()) == EXPECTED
    assert Diarization((Turn(0, 1, "a"), Turn(0, 1, "b")), 1).to_annotation().labels() == ["a", "b"]


def test_the_frame_for_whisperx_has_its_columns_even_when_empty():
    assert list(RESULT.to_whisperx().itertuples(index=False, name=None)) == EXPECTED
    assert list(Diarization((), 0).to_whisperx().columns) == ["start", "end", "speaker"]


def test_public_parsers_read_our_subtitles():
    cues = srt.parse(RESULT.render("srt").decode())
    assert [(cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in cues] == EXPECTED
    last = webvtt.from_string(RESULT.render("vtt").decode())[2]
    assert (last.start, last.end, last.voice, last.text) == ("01:02:05.125", "01:02:06.000", "Ana María", "Ana María")


def test_records_hold_every_turn():
    rows = csv.DictReader(io.StringIO(RESULT.render("csv").decode("utf-8-sig")))
    for records in (json.loads(RESULT.render("json"))["turns"], json.loads(RESULT.render("jsonl"))["final"], rows):
        assert [(float(row["start"]), float(row["end"]), row["speaker"]) for row in records] == EXPECTED
    assert RESULT.render("audacity").decode().splitlines()[0] == "0.500\t4.250\tAna María"


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_a_name_is_no_formula_in_a_spreadsheet(name):
    row = list(csv.reader(io.StringIO(named(name).render("csv").decode())))[1]
    assert row[0] == row[4] == "'" + name


def test_a_name_is_no_tag_or_cue_in_subtitles():
    result = named("<b>R&D</b> {\\an8}\n\n9\n00:00:05,000 --> 00:00:06,000")
    first, _ = srt.parse(result.render("srt").decode())
    assert not any(markup in first.content for markup in ("<b", "</", "{\\", "-->"))
    assert first.content.replace("\u2060", "") == " ".join(result.name.split())
    first, _ = webvtt.from_string(result.render("vtt").decode())
    assert first.text == " ".join(result.name.split())
    assert len(result.render("audacity").splitlines()) == 2


def test_a_plot_shows_names_as_they_are():
    name = "$\\x$ <a> 会議"
    assert name in ElementTree.fromstring(named(name).render("svg")).itertext()
    assert "no speech" in ElementTree.fromstring(Diarization((), 0).render("svg")).itertext()
    assert RESULT.render("png").startswith(b"\x89PNG")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(StreamdiarError, match="a.json: No space left"):
        RESULT.save(tmp_path / "a.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_saving_refuses_the_recording_under_another_name_and_an_unknown_suffix(tmp_path):
    (tmp_path / "a.wav").write_text("sound")
    (tmp_path / "a.rttm").hardlink_to(tmp_path / "a.wav")
    with pytest.raises(StreamdiarError, match="is an input"):
        replace(RESULT, audio=tmp_path / "a.wav").save(tmp_path / "a.rttm")
    with pytest.raises(StreamdiarError, match="name its format"):
        RESULT.save(tmp_path / "a.doc")


def test_a_text_file_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "a.rttm", "wb") as file:
        file.truncate(files.MOST_TEXT_MEGABYTES * 10**6 + 1)
    run("score", tmp_path / "a.rttm", tmp_path / "a.rttm").failed_with("a.rttm is over 64 MB")


def test_live_json_lines_are_updates_whose_final_turns_are_the_results(demo, tmp_path):
    path = encode(tmp_path / "talk.wav", demo[0][: 6 * RATE])
    assert run("stream", path, "--format", "jsonl", "--format", "json", "--out", tmp_path).status == 0
    updates = [json.loads(line) for line in (tmp_path / "talk.jsonl").read_text().splitlines()]
    assert updates[0]["pending"] and updates[-1]["final_until"] == 6
    seconds = sum(turn["end"] - turn["start"] for update in updates for turn in update["final"])
    assert json.loads((tmp_path / "talk.json").read_text())["talk_time"] == {"speaker1": pytest.approx(seconds)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("a.wav --format doc", "'doc' is not one of"), ("a.wav --format csv,srt", "--out"), ("a b --format csv", "--out")],
)
@pytest.mark.parametrize("command", ["stream", "diarize"])
def test_formats_that_cannot_be_written_are_refused_first(command, arguments, cause):
    run(command, *arguments.split()).failed_with(cause)
