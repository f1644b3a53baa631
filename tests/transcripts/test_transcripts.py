"""tests/data/demo.whisper-tiny.json is model-made: what openai/whisper-tiny heard in the demo, run by transformers."""

import copy
import json
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
import srt
import webvtt
from command_line import run
from helpers import DEMO_AUDIO, ROOT, main_label

from streamdiar import Diarization, Turn

TURNS = Diarization((Turn(0, 2, "Ana"), Turn(3, 5, "Bo")), 6)
RTTM = "SPEAKER talk 1 0 2 <NA> <NA> Ana <NA> <NA>\nSPEAKER talk 1 3 2 <NA> <NA> Bo <NA> <NA>\n"
SRT = "1\n00:00:00,500 --> 00:00:01,500\n<i>Good</i>\nmorning\n\n7\n00:00:03,000 --> 00:00:04,000 X1:2\n1 < 2\n\n"
VTT = (
    "WEBVTT - a talk\nLanguage: en\n\nSTYLE\n::cue { color: red }\n\n"
    "intro\n00:00.500 --> 00:01.500 align:start\n<v Old>R&amp;D <i>now</i></v>\n\n"
    "NOTE checked\n\n00:00:03.000 --> 00:00:04.000\nYes\n\nNOTE end\n"
)
DEMO_WORDS = (19, 16, 20, 7, 16, 18, 17, 9, 11)  # in each line of the demo's script, as the model spelt it


def word(text, start=None, end=None, **more):
    return {"word": text} | ({} if start is None else {"start": start, "end": end}) | more


def speakers_of(words, turns=TURNS):
    segments = turns.label([{"start": 0, "end": 6, "words": words}]).segments
    return [word["speaker"] for segment in segments for word in segment["words"]]


@pytest.fixture
def label(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("turns.rttm").write_text(RTTM)

    def label(name, content, *options):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("label", name, "--rttm", "turns.rttm", *options)

    return label


def test_the_words_that_whisper_heard_in_the_demo_go_to_those_who_said_them(demo):
    result = run("label", ROOT / "tests" / "data" / "demo.whisper-tiny.json", "--audio", DEMO_AUDIO)
    given = [chunk["speaker"] for chunk in json.loads(result.out)["chunks"]]
    # The truth comes from the script, and not from the model's own times.
    truth = [turn.speaker for turn, count in zip(demo[1], DEMO_WORDS, strict=True) for _ in range(count)]
    pairs = Counter(zip(given, truth, strict=True)).most_common(3)
    assert len({pair[0] for pair, _ in pairs}) == len({pair[1] for pair, _ in pairs}) == 3
    assert sum(count for _, count in pairs) >= 0.95 * len(truth)


def test_a_segment_is_split_at_a_change_of_speaker_and_keeps_its_other_fields():
    words = [word(" Ready?", 0.5, 1.5, probability=0.9), word("Yes", 3.1, 3.5), word(" now", 3.5, 4)]
    segment = {"id": 4, "start": 0.4, "end": 4.2, "text": ' Ready? "Yes", now.', "tokens": [1, 2], "words": words}
    given = {"language": "en", "segments": [segment]}
    untouched = copy.deepcopy(given)
    ana, bo = ([own | {"speaker": name} for own in part] for name, part in (("Ana", words[:1]), ("Bo", words[1:])))
    assert TURNS.label(given).data == {
        "language": "en",
        "segments": [
            segment | {"end": 1.5, "text": " Ready?", "words": ana, "speaker": "Ana"},
            segment | {"start": 3.1, "text": ' "Yes", now.', "tokens": [], "words": bo, "speaker": "Bo"},
        ],
    }
    assert given == untouched


def test_text_without_spaces_is_split_without_gaining_any():
    words = [word("你", 0, 1), word("好", 1, 2), word("再", 3, 4), word("见", 4, 5)]
    assert [s["text"] for s in TURNS.label([{"text": "你好。再见", "words": words}]).segments] == ["你好。", "再见"]


def test_words_in_a_pause_of_no_length_or_with_no_times_take_the_nearest_speaker():
    words = [word("1"), word("a", 1, 1), word("b", 2.1, 2.3), word("2"), word("3", math.nan, math.nan)]
    words += [word("c", 2.7, 2.9), word("d", 3, 3), word("e", 90, 91), word("4")]
    assert speakers_of(words) == ["Ana"] * 4 + ["Bo"] * 5


def test_a_last_word_that_is_stretched_into_the_next_turn_stays_with_its_sentence():
    assert speakers_of([word("the", 1, 1.9), word("end.", 1.9, 3.3), word("Yes.", 3.3, 4)]) == ["Ana", "Ana", "Bo"]


def test_in_overlap_a_word_stays_with_its_segment():
    turns = Diarization((Turn(0, 6, "Ana"), Turn(2, 3, "Bo")), 6)
    assert speakers_of([word("a", 1, 2), word("b", 2.2, 2.8), word("c", 3, 4)], turns) == ["Ana"] * 3
    assert turns.label([{"start": 2.1, "end": 2.9, "text": "Right"}]).segments[0]["speaker"] == "Bo"


def test_with_no_turns_every_speaker_is_null():
    assert speakers_of([word("a", 1, 2), word("b")], Diarization((), 6)) == [None, None]


def test_the_word_list_of_whisperx_agrees_with_its_segments():
    words = [word("Hi", 1, 2, score=0.5), word("2024"), word("was", 4, 5)]
    segments = [{"start": 1, "end": 2, "text": "Hi", "words": words[:1]}, {"text": "2024 was", "words": words[1:]}]
    data = TURNS.label({"segments": segments, "word_segments": words}).data
    assert [word["speaker"] for word in data["word_segments"]] == ["Ana", "Bo", "Bo"]


def test_the_objects_of_faster_whisper_are_taken_as_they_come():
    @dataclass
    class Segment:
        start: float
        end: float
        text: str
        words: list | None = None

    transcript = TURNS.label(Segment(start, start + 1, text) for start, text in ((0, " A"), (1, " b."), (4, " C.")))
    assert transcript.render("txt").decode() == "[0:00] Ana\nA b.\n\n[0:04] Bo\nC.\n"


def test_fifty_thousand_words_in_one_segment_are_each_labelled():
    turns = Diarization(tuple(Turn(t, t + 4, f"s{t % 15}") for t in range(0, 25_000, 5)), 25_000)
    words = [word(" w", n / 2, n / 2 + 0.1) for n in range(50_000)]
    segments = turns.label([{"text": " w" * len(words), "words": words}]).segments
    assert len(segments) == len(turns)
    assert all(s["speaker"] == main_label(turns, s["start"], s["end"]) for s in segments[::500])


def test_srt_keeps_its_numbers_positions_and_markup(label):
    cues = list(srt.parse(label("talk.srt", SRT).out))
    assert [(cue.index, cue.proprietary, cue.content) for cue in cues] == [
        (1, "", "Ana: <i>Good</i>\nmorning"),
        (7, "X1:2", "Bo: 1 < 2"),
    ]
    assert "Ana\nGood morning\n" in label("talk.srt", SRT, "--format", "txt").out


def test_webvtt_keeps_its_header_notes_and_settings_and_can_be_labelled_again(label):
    out = label("talk.vtt", VTT).out
    assert [(cue.voice, cue.text) for cue in webvtt.from_string(out)] == [
        ("Ana", "Ana: R&D now"),
        ("Bo", "Bo: Yes"),
    ]
    for kept in ("WEBVTT - a talk\nLanguage: en\n", "color: red", "intro\n", "align:start", "NOTE checked", "NOTE end"):
        assert kept in out
    assert label("talk.vtt", out).out == out


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" --> ", "\t-->\t").replace("\n\n", "\n \n\n").rstrip(),
        lambda text: text + "\n# checked\n",
    ],
)
@pytest.mark.parametrize(("name", "text"), [("talk.srt", SRT), ("talk.vtt", VTT)], ids=["srt", "vtt"])
def test_subtitles_as_people_save_them_give_the_same_result(name, text, resave, label):
    assert label(name, resave(text)).out == label(name, text).out != ""


def test_cues_with_no_blank_line_between_them_are_still_two(label):
    assert label("talk.srt", SRT.replace("\n\n", "\n")).out == label("talk.srt", SRT).out != ""


def test_captions_from_youtube_are_read(label):
    text = "WEBVTT\nKind: captions\n\n00:00:00.100 --> 00:00:02.000 align:start\n \nso<00:00:00.500><c> then</c>\n"
    assert label("talk.vtt", text, "--format", "txt").out == "[0:00] Ana\nso then\n"


def test_an_empty_transcript_gets_a_warning(label):
    assert "talk.srt is empty" in label("talk.srt", "").err


def test_words_stay_text_in_subtitles(label):
    content = json.dumps([{"start": 0, "end": 1, "text": "<b>a</b>\n\n --> &"}])
    assert "Ana: &lt;b&gt;a&lt;/b&gt; --&gt; &amp;\n" in label("talk.json", content, "--format", "vtt").out


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"segments": [\n{]}', "a.json, line 2"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"text": "hi"}', 'no "segments"'),
        ("a.json", '[{"text": "hi"}]', "has no times"),
        ("a.json", '[{"start": 0, "words": [{"start": "0:01"}]}]', "got `str` - at `$[0].words[0].start`"),
        ("a.json", '[{"start": 1e999, "text": ""}]', "Expected a time, got inf"),
        ("a.json", '[{"start": 0, "text": 5}]', "at `$[0].text`"),
        ("a.json", '{"chunks": [{"text": "hi"}]}', "missing required field `timestamp`"),
        ("a.srt", "Minutes\n\nNone were taken.", "a.srt, line 1: expected 00:00:01,000 -->"),
        ("a.txt", SRT, "must be named .srt or .vtt"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_transcript_gets_one_line_that_names_the_place(name, content, cause, label):
    label(name, content).failed_with(cause)


def test_a_transcript_is_never_overwritten(label):
    label("talk.srt", SRT, "--out", ".").failed_with("talk.srt is an input")
    assert Path("talk.srt").read_text() == SRT


def test_of_several_recordings_the_one_with_the_transcripts_name_is_used(label):
    Path("turns.rttm").write_text(RTTM.replace("talk", "other").replace("Ana", "Cy") + RTTM)
    assert "Ana: " in label("talk.srt", SRT).out
    assert "Cy: " in label("talk.srt", SRT, "--recording", "other").out
    label("third.srt", SRT).failed_with("other, talk", "--recording")
