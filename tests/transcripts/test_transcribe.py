"""Most of these use a stand-in for Whisper. The last use the real one, from the folder in STREAMDIAR_WHISPER."""

import json
import re
import sys
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from command_line import run
from helpers import DEMO_AUDIO, RATE, ROOT, cut
from media import encode, music, video

from streamdiar import Turn, transcribe
from streamdiar.transcripts import whisper

DEMO_WORDS = (19, 16, 20, 7, 16, 18, 17, 9, 11)  # in each line of the demo's script, as the stored transcript spells it


class StandIn:
    """It hears a word in each half second that is not silent, and has a segment for each."""

    supported_languages = ["en", "de"]
    heard: list

    def __init__(self, *_, **__):
        pass

    def transcribe(self, samples, language, **_):
        self.heard.append(len(samples) / RATE)
        starts = [
            start / RATE for start in range(0, len(samples), RATE // 2) if samples[start : start + RATE // 2].any()
        ]
        words = (SimpleNamespace(word=" la", start=start, end=start + 0.5, probability=1) for start in starts)
        return (SimpleNamespace(text=w.word, words=[w]) for w in words), SimpleNamespace(language=language or "de")


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(StandIn, "heard", [], raising=False)
    module = SimpleNamespace(WhisperModel=StandIn, available_models=lambda: ["small"])
    monkeypatch.setitem(sys.modules, "faster_whisper", module)
    return StandIn


def recognised(samples, turns):
    blocks = np.split(samples, range(RATE, len(samples), RATE))
    segments, _ = whisper.Whisper("small", None, 1, print).recognise(blocks, turns, lambda _: None)
    return [(segment["start"], segment["end"]) for segment in segments]


def test_long_pauses_are_not_heard_and_words_keep_the_recordings_times(stand_in):
    samples = np.zeros(100 * RATE)
    samples[10 * RATE : 11 * RATE] = samples[90 * RATE : 91 * RATE] = 1
    assert recognised(samples, [Turn(10, 11, "a"), Turn(90, 91, "b")]) == [
        (10, 10.5),
        (10.5, 11),
        (90, 90.5),
        (90.5, 91),
    ]
    assert stand_in.heard == [4]


def test_words_where_nobody_speaks_are_left_out(stand_in):
    assert recognised(np.ones(9 * RATE), [Turn(1, 1.5, "a"), Turn(3, 3.5, "a")]) == [(1, 1.5), (3, 3.5)]


def test_a_long_recording_is_heard_in_pieces_that_end_in_pauses(stand_in, monkeypatch):
    monkeypatch.setattr(whisper, "PIECE_SECONDS", 10)
    turns = [Turn(0, 6, "a"), Turn(7, 12, "b"), Turn(13, 45.5, "a")]
    spans = recognised(np.ones(46 * RATE), turns)
    assert stand_in.heard == [12.5, 20, 13.5]
    assert spans == [
        (start / 2, start / 2 + 0.5) for turn in turns for start in range(2 * turn.start, int(2 * turn.end))
    ]


def test_silence_is_not_given_to_whisper(stand_in):
    assert transcribe(np.zeros(3 * RATE), RATE).segments == stand_in.heard == []


def test_the_words_of_a_video_whose_sound_starts_late_are_on_its_clock(stand_in, demo):
    transcript = transcribe(video(Path("late.mkv"), [(8, 48_000, cut(demo[0], 0, 5))], 1))
    assert transcript.segments[0]["start"] == pytest.approx(8.4, abs=0.5)
    assert transcript.data["language"] == "de"


def test_the_json_has_the_engines_turns_and_model_beside_the_words(stand_in, demo):
    encode(Path("talk.wav"), cut(demo[0], 0, 3))
    run("transcribe", "talk.wav", "--out", "out")
    turns = run("convert", "out/talk.json", "--turns-only").out
    assert turns == run("diarize", "talk.wav", "--format", "json").out and '"model": "builtin"' in turns
    assert run("convert", "out/talk.json").out == Path("out/talk.json").read_text()
    assert run("convert", "out/talk.json", "--format", "txt").out == Path("out/talk.txt").read_text() != ""


def test_a_batch_goes_on_after_a_bad_file_and_ctrl_c_keeps_what_is_finished(stand_in, demo, monkeypatch):
    Path("calls").mkdir()
    for name in "acd":
        encode(Path(f"calls/{name}.wav"), cut(demo[0], 0, 3))
    Path("calls/b.wav").write_text("no sound")
    run("diarize", "calls/c.wav", "--out", "out", "--format", "json,csv")
    options, hear = (
        ("transcribe", "calls", "--out", "out", "--format", "json,csv", "--skip-existing"),
        StandIn.transcribe,
    )

    def interrupted(self, *arguments, **named):
        if self.heard:
            raise KeyboardInterrupt
        return hear(self, *arguments, **named)

    with monkeypatch.context() as patch:
        patch.setattr(StandIn, "transcribe", interrupted)
        first = run(*options)
    assert first.status == 130 and "b.wav" in first.err
    assert json.loads(Path("out/a.json").read_text())["segments"][0]["speaker"] == "speaker1"
    assert "kept the finished transcripts of 1 recording" in run(*options).err
    assert all("segments" in json.loads(Path(f"out/{name}.json").read_text()) for name in "cd")


def test_without_the_extra_one_line_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    run("transcribe", DEMO_AUDIO).failed_with("pip install 'streamdiar[transcribe]'")


@pytest.mark.parametrize(("options", "cause"), [("--language english", "such as en"), ("--whisper huge", "no folder")])
def test_a_wrong_option_is_refused_before_any_work(stand_in, options, cause):
    run("transcribe", DEMO_AUDIO, *options.split()).failed_with(cause)


def letters(word):
    return re.sub(r"\W", "", word.lower())


def test_whisper_gives_the_demos_words_to_those_who_said_them(tiny_whisper, demo):
    result = run("transcribe", DEMO_AUDIO, "--whisper", tiny_whisper, "--threads", 1, "--format", "json")
    words = [word for segment in json.loads(result.out)["segments"] for word in segment["words"]]
    # The truth comes from each word's place in the script, and not from Whisper's times.
    script = json.loads((ROOT / "tests" / "data" / "demo.whisper-tiny.json").read_bytes())["chunks"]
    truth = [turn.speaker for turn, count in zip(demo[1], DEMO_WORDS, strict=True) for _ in range(count)]
    matcher = SequenceMatcher(None, [letters(w["word"]) for w in words], [letters(c["text"]) for c in script])
    pairs = Counter(
        (words[first + n]["speaker"], truth[min(own + n, own_end - 1)])
        for kind, first, last, own, own_end in matcher.get_opcodes()
        if kind != "delete"  # a word that the script lacks counts as wrong
        for n in range(last - first)
    ).most_common(3)
    right = sum(count for _, count in pairs)
    print(f"{right} of {len(words)} words")
    assert len({pair[0] for pair, _ in pairs}) == len({pair[1] for pair, _ in pairs}) == 3
    assert right >= 0.95 * max(len(words), len(script))


def test_whisper_invents_no_words_in_music_or_silence(tiny_whisper, demo):
    samples = np.concatenate([music(10), np.zeros(5 * RATE), cut(demo[0], 0, 6.2), np.zeros(5 * RATE), music(5)])
    segments = transcribe(samples, RATE, whisper=tiny_whisper, language="en", threads=1).segments
    assert "garden" in "".join(segment["text"] for segment in segments)
    assert segments[0]["start"] > 14.5 and segments[-1]["end"] < 22
