"""Clips of each speaker, cut from synthetic tones."""

import io
import wave
from pathlib import Path

import numpy as np
from helpers import RATE

from streamdiar import Alias, Turn, Update
from streamdiar.speakers.clips import MOST_SECONDS, ClipCollector, save_clip


def test_a_clip_holds_only_its_own_speaker_and_follows_an_alias():
    hertz, turns = {"a": 300, "b": 700, "c": 1100, "a again": 300}, []
    turns += [Turn(0, 5, "a"), Turn(3, 40, "b"), Turn(41, 42, "c"), Turn(43, 46, "a again")]
    time = np.arange(46 * RATE) / RATE
    audio = sum(0.1 * np.sin(2 * np.pi * hertz[t.speaker] * time) * ((time >= t.start) & (time < t.end)) for t in turns)
    collector = ClipCollector(RATE)
    collector.hear(audio)
    collector.add(Update(tuple(turns), (), 46, (Alias("a again", "a"),)))
    clips = collector.finish()
    assert clips.keys() == {"a", "b", "c"} and clips["c"] is None
    for speaker in "ab":
        with wave.open(io.BytesIO(clips[speaker])) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        power, own = np.abs(np.fft.rfft(samples)) ** 2, np.fft.rfftfreq(len(samples), 1 / RATE) - hertz[speaker]
        assert power[np.abs(own) < 100].sum() > 0.9999 * power.sum()
        assert 5 < len(samples) / RATE <= MOST_SECONDS


def test_a_clip_is_never_replaced_repeated_or_put_outside_its_folder(tmp_path):
    (tmp_path / "Ana").mkdir()
    (tmp_path / "Ana" / "1.wav").touch()
    given = [("speaker1", b"1"), ("speaker1", b"1"), ("speaker1", b"2"), ("Ana", b"3"), ("../Bo", b"4")]
    saved = [save_clip(tmp_path, speaker, clip) for speaker, clip in given]
    expected = [Path("speaker1.wav"), None, Path("speaker1-2.wav"), None, Path("%2E.%2FBo.wav")]
    assert [path and path.relative_to(tmp_path) for path in saved] == expected
