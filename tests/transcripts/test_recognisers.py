import copy
import json
import re
from copy import replace
from types import SimpleNamespace

import numpy as np
import pytest
from command_line import run
from helpers import RATE
from media import encode, video
from transcripts.recognised import PUNCTUATED, SHAPES, SPEAKERS, TURNS, WORDS, offsets, words

from streamdiar import Diarization, StreamdiarError, Transcript, Turn

DELAY = 3


def spoken(transcript):
    """Who says each word, in a form that all recognisers agree on."""
    return [(word.strip(",.").lower(), s["speaker"]) for s in transcript.segments for word in s["text"].split()]


EXPECTED = [(word["word"], speaker) for word, speaker in zip(words(), SPEAKERS, strict=True)]


def assert_kept(given, labelled):
    if isinstance(given, dict):
        for name, value in given.items():
            if name != "segments":
                assert_kept(value, labelled.get("recogniser_speaker", value) if name == "speaker" else labelled[name])
    elif isinstance(given, list):
        for pair in zip(given, labelled, strict=True):
            assert_kept(*pair)
    else:
        assert given == labelled


@pytest.mark.parametrize("shape", SHAPES)
def test_each_recognisers_words_get_their_speakers_and_every_field_is_kept(shape):
    given = copy.deepcopy(SHAPES[shape])
    transcript = TURNS.label(given)
    assert spoken(transcript) == EXPECTED
    assert given == SHAPES[shape]
    assert_kept(given, json.loads(transcript.render("json")))


@pytest.mark.parametrize("shape", PUNCTUATED)
def test_punctuation_is_kept_where_only_the_text_has_it(shape):
    assert TURNS.label(SHAPES[shape]).render("txt") == b"[0:00] Ana\nGood morning, Bo.\n\n[0:03] Bo\nThe paths dried.\n"


@pytest.mark.parametrize("shape", SHAPES)
def test_a_labelled_file_can_be_renamed_and_labelled_again(shape, tmp_path):
    TURNS.label(SHAPES[shape]).save(path := tmp_path / "a.json")
    renamed = run("convert", path, "--rename", "Ana=Cy").out
    assert '"Ana"' not in renamed
    assert renamed.encode() == TURNS.rename({"Ana": "Cy"}).label(path).render("json")
    assert run("convert", path).out == path.read_text()


def test_the_recognisers_own_words_get_our_speakers_and_keep_its_own():
    results = TURNS.label(SHAPES["deepgram"]).data["results"]
    given = results["channels"][0]["alternatives"][0]["words"]
    assert [(word["speaker"], word["recogniser_speaker"]) for word in given] == [(name, 0) for name in SPEAKERS]
    assert [results["utterances"][0]["speaker"], results["utterances"][0]["words"][0]["speaker"]] == ["Bo", "Bo"]
    assert [word["speaker"] for word in TURNS.label(SHAPES["assemblyai"]).data["words"]] == SPEAKERS


def test_a_recognisers_own_turns_are_kept():
    assert TURNS.label(SHAPES["whisper"] | {"turns": ["theirs"]}).data["turns"] == ["theirs"]


def test_what_vosk_prints_one_result_after_another_is_read(tmp_path):
    (path := tmp_path / "a.json").write_text("\n".join(json.dumps(part, indent=2) for part in SHAPES["vosk-list"]))
    assert spoken(TURNS.label(path)) == EXPECTED


def test_the_numbers_of_numpy_and_the_models_of_pydantic_are_taken():
    class Response:
        def model_dump(self):
            return {"words": [{"word": "Hi", "start": np.float32(3.5), "end": np.float64(4)}]}

    assert b'"start": 3.5, "end": 4.0, "speaker": "Bo"' in TURNS.label(Response()).render("json")


@pytest.mark.parametrize(
    "given",
    [
        SimpleNamespace(json_response=SHAPES["assemblyai"]),
        SHAPES["assemblyai"]["words"],
        [sentence | {"confidence": 0.9} for sentence in SHAPES["assemblyai-sentences"]["sentences"]],
    ],
    ids=["transcript", "words", "sentences"],
)
def test_what_assemblyais_client_gives_is_read_in_milliseconds(given):
    assert spoken(TURNS.label(given)) == EXPECTED


@pytest.mark.parametrize("said", [("こんばんは", "ラジオです"), (" Доброе утро", " Дорожки высохли")])
def test_a_character_that_whisper_cpp_cuts_in_two_garbles_no_word(said, tmp_path):
    def tokens(text, start):
        cut = (text[:2].encode(), text[2].encode()[:1], text[2].encode()[1:], text[3:].encode())
        return [{"text": piece.decode(errors="surrogateescape")} | offsets(start, start + 1) for piece in cut]

    phrase = offsets(0, 5) | {"text": "".join(said), "tokens": tokens(said[0], 0.5) + tokens(said[1], 3.5)}
    content = json.dumps({"transcription": [phrase]}, ensure_ascii=False)
    (path := tmp_path / "a.json").write_bytes(content.encode(errors="surrogateescape"))
    with pytest.warns(UserWarning, match="read as UTF-8"):
        segments = TURNS.label(path).segments
    assert [(segment["speaker"], segment["text"]) for segment in segments] == [("Ana", said[0]), ("Bo", said[1])]
    assert tuple("".join(word["word"] for word in segment["words"]) for segment in segments) == said


def test_a_word_that_the_text_spells_otherwise_goes_to_the_segment_of_its_time():
    given = copy.deepcopy(SHAPES["openai"])
    given["segments"][1]["text"] = " p. dried."
    assert [len(segment["words"]) for segment in Transcript.of(given).segments] == [4, 2]


def chunks(*spans):
    return {"chunks": [{"text": " So on.", "timestamp": span} for span in spans]}


@pytest.mark.parametrize("spans", [[(0, 14), (14, 28), (0, 7)], [(0, 29), (0.5, 16)]])
def test_times_that_start_again_at_each_window_are_refused(spans):
    with pytest.raises(StreamdiarError, match="start again after 2[89].0 s"):
        Diarization((Turn(0, 44, "Ana"),), 45).label(chunks(*spans))


def subtitles(tmp_path, starts):
    cues = (f"00:00:{start:02},000 --> 00:00:{start + 4:02},000\nSo on.\n\n" for start in starts)
    (path := tmp_path / "a.srt").write_text("".join(cues))
    return Diarization((Turn(0, 58, "Ana"),), 59).label(path)


def test_subtitles_whose_times_start_again_are_refused(tmp_path):
    with pytest.raises(StreamdiarError, match="start again after 29.0 s"):
        subtitles(tmp_path, [0, 12, 25, 1, 13])


@pytest.mark.parametrize("starts", [(0, 12, 6), (10, 20, 3, 30), (0, 40, 10, 20)])
def test_one_cue_out_of_order_costs_only_a_warning(tmp_path, starts):
    with pytest.warns(UserWarning, match="go back from"):
        assert tuple(segment["start"] for segment in subtitles(tmp_path, starts).segments) == starts


def test_a_list_with_times_and_no_words_is_refused():
    with pytest.raises(StreamdiarError, match="not JSON of Whisper"):
        TURNS.label([{"start": 0.0, "duration": 1.0, "channel": {"alternatives": []}}])


def test_one_channel_after_another_is_no_restart():
    assert len(Diarization((Turn(0, 44, "Ana"),), 45).label(chunks((0, 14), (30, 44), (14, 30))).segments) == 3


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    """The turns of a video whose sound starts late, on its clock."""
    path = video(tmp_path_factory.mktemp("late") / "late.mkv", [(DELAY, 48_000, np.zeros(6 * RATE))], 1, "libopus")
    turns = tuple(replace(turn, start=turn.start + DELAY, end=turn.end + DELAY) for turn in TURNS)
    return Diarization(turns, 6 + DELAY, audio=path)


@pytest.mark.parametrize("shape", SHAPES)
def test_times_that_count_from_the_first_sample_are_put_on_the_videos_clock_once(shape, late, recwarn):
    transcript = late.label(SHAPES[shape])
    assert "s into the video" in str(recwarn.pop().message)
    assert spoken(transcript) == EXPECTED
    assert transcript.segments[0]["start"] == pytest.approx(WORDS[0][1] + DELAY, abs=0.02)
    assert late.label(transcript.data).data == transcript.data
    assert not recwarn


@pytest.mark.filterwarnings("ignore:the sound starts")
def test_subtitles_land_on_the_right_speakers_on_either_clock(late, tmp_path):
    first_sample = TURNS.label(SHAPES["whisper"])
    for transcript in (first_sample, late.label(SHAPES["whisper"])):
        transcript.save(path := tmp_path / "a.srt")
        assert spoken(late.label(path)) == EXPECTED


@pytest.mark.filterwarnings("ignore:the sound starts")
def test_the_timestamps_inside_a_cue_move_with_it(late, tmp_path):
    (path := tmp_path / "a.vtt").write_text("WEBVTT\n\n00:00.200 --> 00:01.900\nGood <00:00.800>morning\n")
    times = re.findall(r"00:00:([\d.]+)", late.label(path).render("vtt").decode())
    assert list(map(float, times)) == pytest.approx([3.2, 4.9, 3.8], abs=0.02)


def test_with_known_turns_the_report_has_the_recordings_length(tmp_path):
    TURNS.save(tmp_path / "a.rttm")
    (tmp_path / "a.json").write_text(json.dumps(SHAPES["whisper"]))
    audio = encode(tmp_path / "a.wav", np.zeros(8 * RATE))
    inputs = tmp_path / "a.json", "--rttm", tmp_path / "a.rttm", "--audio", audio
    run("label", *inputs, "--format", "html", "--out", tmp_path)
    assert Diarization.load(tmp_path / "a.html").duration == 8
