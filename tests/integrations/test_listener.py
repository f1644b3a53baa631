"""What both adapters share, with no framework."""

import asyncio
import threading

import numpy as np
import pytest
from helpers import RATE, cut

from streamdiar import Diarizer, StreamdiarError
from streamdiar.integrations import listener as module
from streamdiar.integrations.listener import Listener

SENTENCE = "as many letters as a turn of some seconds holds"


def hear(listener, pcm, start, end):
    listener.hear(cut(pcm, start, end).tobytes(), RATE, 1)


def speaker(listener, text=SENTENCE):
    return asyncio.run(listener.attribute(text, is_final=True))[0]


def test_loading_and_labelling_happen_off_the_callers_thread(pcm, monkeypatch):
    threads = []
    for name in ("__init__", "push", "flush"):

        def spy(*arguments, method=getattr(Diarizer, name), **options):  # noqa: B008
            threads.append(threading.current_thread())
            return method(*arguments, **options)

        monkeypatch.setattr(Diarizer, name, spy)
    hear(listener := Listener(), pcm, 0, 2)
    assert speaker(listener) == "speaker1" and len(threads) >= 3 and threading.current_thread() not in threads


def test_a_turn_that_is_transcribed_in_two_parts_has_one_speaker_until_a_long_pause(pcm):
    hear(listener := Listener(), pcm, 0, 6.3)
    assert [speaker(listener), speaker(listener)] == ["speaker1"] * 2
    hear(listener, 0 * pcm, 0, 8)
    assert speaker(listener) is None


def test_speech_that_was_never_transcribed_does_not_take_a_later_reply(pcm):
    hear(listener := Listener(), pcm, 0, 9)
    assert speaker(listener, "The paths.") == "speaker2"


def test_a_name_holds_for_the_turn_that_gave_it_and_its_clip_for_the_next_call(pcm):
    hear(listener := Listener(keep_clips=True), pcm, 0, 6.3)
    asyncio.run(listener.rename(speaker(listener), "Ana"))
    assert speaker(listener) == "Ana"
    later = Listener()
    asyncio.run(later.enroll("Ana", *asyncio.run(listener.clip("Ana"))))
    hear(later, pcm, 31.5, 37)
    assert speaker(later) == "Ana"


def test_a_refused_call_raises_and_harms_nothing(pcm):
    with pytest.raises(StreamdiarError, match="speaker7"):
        asyncio.run((listener := Listener()).rename("speaker7", "Ana"))
    hear(listener, pcm, 0, 3)
    assert speaker(listener) == "speaker1"


def test_the_rate_and_the_channels_may_change(pcm):
    hear(listener := Listener(), pcm, 0, 3)
    listener.hear(np.repeat(cut(pcm, 3, 6), 6).tobytes(), 3 * RATE, 2)
    assert listener.seconds == 6
    assert asyncio.run(listener.attribute("", is_final=True, span=(5, 5.5))) == ("speaker1", [])


def test_after_a_failure_transcripts_have_no_speaker_and_the_cause_is_logged_once(pcm, tmp_path, caplog):
    hear(listener := Listener(voices={"Ana": tmp_path / "absent.wav"}), pcm, 0, 2)
    assert [speaker(listener), speaker(listener)] == [None, None]
    assert len(caplog.records) == 1 and "absent.wav" in caplog.text


def test_overload_is_logged_once_and_transcripts_still_have_a_speaker(pcm, monkeypatch, caplog):
    monkeypatch.setattr(module.Governor, "decide", lambda *_: True)
    listener = Listener()
    for second in range(6):
        hear(listener, pcm, second, second + 1)
    assert speaker(listener) == "speaker1"
    assert len(caplog.records) == 1 and "cannot keep up" in caplog.text


def test_audio_that_has_waited_too_long_is_skipped_and_the_clock_holds(pcm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(module, "LONGEST_WAIT_SECONDS", -1)
        hear(listener := Listener(), pcm, 0, 6.2)
        assert speaker(listener) is None
    hear(listener, pcm, 6.2, 10)
    assert asyncio.run(listener.attribute("", is_final=True, span=(8, 9), words=[(2, 3)])) == ("speaker1", [None])
