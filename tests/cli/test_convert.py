import csv
import io
import json
import re
from copy import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command_line import run
from helpers import RATE, cut
from media import encode

from streamdiar import Alias, Diarization, StreamdiarError, Turn, Update
from streamdiar.results.records import JsonLinesWriter

NAMES = "Ana María", "=1+1", "<b>"
TURNS = Turn(0.5, 2, NAMES[0], 0.75), Turn(1.5, 3, NAMES[1]), Turn(3, 4, NAMES[2]), Turn(4, 4.5, NAMES[2], 0.5)
RESULT = Diarization(TURNS, 6, "talk", model="builtin")
SEGMENTS = [
    {"start": 0.5, "end": 1.25, "text": "=SUM(A1) & </script>"},
    {"start": 2.0, "end": 3.0, "text": "Note: ñ"},
    {"start": 3.0, "end": 4.0, "text": "<i>Yes</i>"},
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("form", ["json", "jsonl", "rttm", "html"])
def test_a_result_survives_a_round_trip(form):
    RESULT.save(f"talk.{form}")
    assert run("convert", f"talk.{form}").out.encode() == RESULT.render(form)
    expected = RESULT.rename({"Ana María": "Ana_María"}) if form == "rttm" else RESULT
    assert Diarization.load(f"talk.{form}").turns == expected.turns
    assert run("convert", f"talk.{form}", "--format", "csv").out.encode() == expected.render("csv")


@pytest.mark.parametrize("form", ["json", "srt", "vtt", "html"])
def test_a_labelled_transcript_survives_a_round_trip(form):
    transcript = RESULT.label(SEGMENTS)
    transcript.save(f"talk.{form}")
    for other in (form, "txt", "csv", "srt", "vtt"):
        assert run("convert", f"talk.{form}", "--format", other).out.encode() == transcript.render(other)
    assert Diarization.load(f"talk.{form}").speakers == list(NAMES)


def test_a_reports_json_keeps_its_turns_beside_its_words_through_a_correction():
    RESULT.label(SEGMENTS).save("talk.html")
    run("convert", "talk.html", "--format", "json", "--out", ".")
    run("convert", "talk.json", "--rename", "<b>=Bo", "--out", "fixed")
    renamed = RESULT.rename({"<b>": "Bo"})
    assert Diarization.load("fixed/talk.json") == renamed
    assert run("convert", "fixed/talk.json", "--format", "html").out.encode() == renamed.label(SEGMENTS).render("html")


@pytest.mark.parametrize("words", [None, [], SEGMENTS], ids=["turns", "no words", "words"])
def test_the_report_of_a_silent_recording_keeps_its_title_and_sound(words):
    silent = Diarization((), 6, "quiet room", encode(Path("a.wav"), np.zeros(6 * RATE)))
    (silent if words is None else silent.label(words)).save("a.html")
    assert (Diarization.load("a.html").name, Diarization.load("a.html").duration) == ("quiet room", 6)
    assert re.search(r'id="sound"[^>]*>[^<]{1000}', Path("a.html").read_text("utf-8"))


def test_a_transcripts_csv_has_its_words_as_text():
    rows = list(csv.DictReader(io.StringIO(RESULT.label(SEGMENTS).render("csv").decode("utf-8-sig"))))
    assert [(row["speaker"], row["text"]) for row in rows[:2]] == [
        (NAMES[0], "'=SUM(A1) & </script>"),
        ("'=1+1", "Note: ñ"),
    ]


def test_renaming_merges_speakers_and_takes_any_name():
    RESULT.save("talk.rttm")
    run("convert", "talk.rttm", "--rename", "Ana María=a=b", "--rename", "=1+1=a=b", "--out", "fixed")
    first, *others = Diarization.load("fixed/talk.rttm")
    assert (first.start, first.end, first.speaker) == (0.5, 3, "a=b")
    assert tuple(others) == TURNS[2:]


def test_a_renamed_report_keeps_its_sound_and_its_turns_follow():
    audio = encode(Path("talk.wav"), np.random.default_rng(0).normal(0, 0.1, 6 * RATE))
    result = replace(RESULT, audio=audio)
    result.label(SEGMENTS).save("talk.html")
    renamed = result.rename({"<b>": "Bo"})
    assert run("convert", "talk.html", "--rename", "<b>=Bo").out.encode() == renamed.label(SEGMENTS).render("html")
    turns = run("convert", "talk.html", "--rename", "<b>=Bo", "--turns-only", "--format", "json")
    assert turns.out.encode() == renamed.render("json")


def test_a_streams_log_gives_whole_turns_under_their_last_labels_even_if_it_was_cut_short():
    with open("mic.jsonl", "wb") as file:
        writer = JsonLinesWriter(file, "mic")
        writer.write(Update((Turn(0, 1, "a"), Turn(1, 2, "b")), (Turn(2, 9, "guess"),), 2))
        writer.write(Update((Turn(2, 3, "a"), Turn(4, 5, "c")), (), 5, (Alias("b", "a"),)))
        writer.write(Update((), (), 6, (Alias("a", "Ana"),)))
        file.write(b'{"recording": "mi')
    with pytest.warns(UserWarning, match="ends inside line 4"):
        assert Diarization.load("mic.jsonl") == Diarization((Turn(0, 3, "Ana"), Turn(4, 5, "c")), 6)


def test_each_recording_of_a_file_gets_its_own_result_inside_the_folder():
    Path("all.rttm").write_bytes(RESULT.render("rttm") + Diarization((Turn(0, 1, "Cy"),), 1, "../up").render("rttm"))
    assert run("convert", "all.rttm", "--rename", "Cy=Di", "--format", "json", "--out", "out").status == 0
    assert sorted(len(Diarization.load(path)) for path in Path("out").iterdir()) == [1, 4]
    assert Diarization.load("all.rttm", "talk").name == "talk"
    with pytest.raises(StreamdiarError, match="holds 2 recordings"):
        Diarization.load("all.rttm")


def test_a_backup_can_be_read():
    RESULT.save("talk.json.~1~", "json")
    assert run("convert", "talk.json.~1~", "--out", ".").status == 0
    assert Diarization.load("talk.json") == RESULT


def test_a_corrected_meeting_teaches_the_next_its_names(demo):
    samples, turns = demo
    encode(Path("talk.wav"), cut(samples, 0, 13))
    Diarization(tuple(turns[:2]), 13).save("talk.json")
    options = "--rename", f"{turns[1].speaker}=Ana María", "--audio", "talk.wav", "--save-voices", "team"
    assert run("convert", "talk.json", *options).out == ""
    encode(Path("next.wav"), cut(samples, 25.4, 31))
    assert json.loads(run("diarize", "next.wav", "--voices", "team", "--format", "json").out)["speakers"] == [
        "Ana María"
    ]


def test_each_speakers_audio_lines_up_with_the_recording():
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (6 * 8000, 2))
    soundfile.write("talk.wav", samples, 8000)
    RESULT.save("talk.json")
    assert run("convert", "talk.json", "--audio", "talk.wav", "--speaker-audio", "each", "--exclusive").status == 0
    assert len(list(Path("each").iterdir())) == 3
    own, rate = soundfile.read("each/talk-Ana María.flac")
    assert (own.shape, rate) == (samples.shape, 8000)
    assert own[4000:12000] == pytest.approx(samples[4000:12000], abs=1e-4)
    assert not own[:3900].any() and not own[12100:].any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("talk.json --rename Bo=Cy", "no speaker is called 'Bo'"),
        ("talk.json --rename Bo", "OLD=NEW"),
        ("talk.json --rename <b>=", "must be one line"),
        ("talk.json --rename <b>=A --rename <b>=B", "two names"),
        ("talk.json --format txt", "only turns"),
        ("talk.json --out .", "is an input"),
        ("talk.json --save-voices team", "--audio"),
        ("talk.json --recording other", "no recording other"),
        ("talk.csv", "must end in .json"),
        ("words.json", "no speakers yet"),
        ("backward.json", "ends before it starts - at `$.turns[0]`"),
        ("empty.json", "is empty"),
        ("page.html", "holds no result"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    RESULT.save("talk.json")
    RESULT.save("talk.csv")
    Path("words.json").write_text(json.dumps(SEGMENTS))
    Path("backward.json").write_text('{"turns": [{"start": 2, "end": 1, "speaker": "a"}]}')
    Path("empty.json").touch()
    Path("page.html").write_text("<p>Hello")
    run("convert", *arguments.split()).failed_with(cause)
