"""The live Python interface."""

import re
import runpy
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from helpers import RATE, ROOT, cut, final_pieces, live_turns, main_label, stream

from streamdiar import Attribution, Diarizer, Settings, StreamdiarError, Turn, Update, join_turns


@pytest.fixture(scope="module")
def speech(demo):
    """Two voices, which change at about 6.2 s."""
    return cut(demo[0], 0, 12)


@pytest.fixture(scope="module")
def finished(speech):
    """A diarizer that has heard the speech and 4 s of silence, and its turns."""
    diarizer = Diarizer()
    updates = [diarizer.push(np.pad(speech, (0, 4 * RATE))), diarizer.finish()]
    return diarizer, join_turns(final_pieces(updates))


def test_speaker_at_names_the_speaker_of_a_word_or_an_instant(finished):
    diarizer, turns = finished
    first, second = main_label(turns, 0, 6), main_label(turns, 6.4, 12)
    assert first != second
    assert diarizer.speaker_at(2.0, 2.4) == diarizer.speaker_at(2.0) == Attribution(first, True)
    assert diarizer.speaker_at(9.0, 9.4) == Attribution(second, True)


def test_speaker_at_gives_a_span_across_a_change_to_whoever_spoke_most(finished):
    diarizer, _ = finished
    assert diarizer.speaker_at(2, 8) == diarizer.speaker_at(2) != diarizer.speaker_at(5, 11) == diarizer.speaker_at(10)


def test_speaker_at_reaches_half_a_second_into_a_pause(finished):
    diarizer, turns = finished
    last = max(turns, key=lambda turn: turn.end)
    assert diarizer.speaker_at(last.end + 0.4, last.end + 0.45) == Attribution(last.speaker, True)
    assert diarizer.speaker_at(last.end + 0.6, last.end + 0.9) == Attribution(None, True)


def test_speaker_at_is_not_final_for_pending_or_unheard_audio(speech):
    diarizer = Diarizer()
    update = diarizer.push(cut(speech, 0, 5))
    turn = update.pending[0]
    assert diarizer.speaker_at(turn.start, turn.end) == Attribution(turn.speaker, False)
    assert diarizer.speaker_at(60, 61) == Attribution(None, False)


def test_a_final_answer_from_speaker_at_never_changes(speech):
    diarizer, answers = Diarizer(latency=1), {}
    words = [(start, start + length) for start in np.arange(0, 12, 0.1) for length in (0, 0.3)]
    for chunk in np.array_split(speech, 24):
        diarizer.push(chunk)
        for word in words:
            answer = diarizer.speaker_at(*word)
            if answer.is_final or word in answers:
                assert answers.setdefault(word, answer) == answer
    assert len(answers) > 0.8 * len(words)


def test_speaker_at_remembers_five_minutes_and_says_so_beyond_them(speech):
    diarizer = Diarizer(activity="energy", latency=5)
    diarizer.push(np.pad(speech, (0, 294 * RATE)))
    diarizer.finish()
    assert diarizer.speaker_at(9, 10).speaker is not None
    with pytest.raises(StreamdiarError, match="remembers 300 s"):
        diarizer.speaker_at(2, 3)


@pytest.mark.parametrize("span", [(3, 2), (float("nan"), 2)])
def test_speaker_at_refuses_an_impossible_span(finished, span):
    with pytest.raises(StreamdiarError, match="span"):
        finished[0].speaker_at(*span)


def test_final_until_advances_in_silence():
    update = Diarizer(latency=1).push(np.zeros(5 * RATE))
    assert update.final == update.pending == ()
    assert 4 <= update.final_until <= 5


@pytest.mark.parametrize("length", [0, 1, 399, 3 * RATE + 7])
def test_finish_makes_everything_final_up_to_the_last_sample(speech, length):
    updates = stream([speech[RATE:][:length]])
    assert (updates[-1].pending, updates[-1].final_until) == ((), length / RATE)
    assert all(piece.end <= length / RATE for piece in final_pieces(updates))


def test_a_finished_stream_takes_no_more_audio_and_repeats_no_turns(finished):
    diarizer, _ = finished
    with pytest.raises(StreamdiarError, match="finished"):
        diarizer.push(np.zeros(160))
    assert diarizer.finish() == Update((), (), 16.0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda pcm: pcm,
        lambda pcm: pcm.astype(np.int32) << 16,
        lambda pcm: pcm.tolist(),
        lambda pcm: pcm[:, None],
        lambda pcm: np.stack([pcm, pcm], 1),
        lambda pcm: np.stack([pcm, -pcm], 1),
    ],
    ids=["int16", "int32", "list", "column", "stereo", "inverted-stereo"],
)
def test_the_form_of_the_samples_does_not_matter(speech, convert):
    pcm = (speech * 16_000).astype(np.int16)
    turns, expected = (live_turns(samples, activity="energy") for samples in (convert(pcm), pcm / 32768))
    assert [(t.start, t.end, t.speaker) for t in turns] == [(t.start, t.end, t.speaker) for t in expected] != []


def test_a_caller_may_reuse_its_buffer(speech):
    buffer = np.empty(1600, np.float32)

    def chunks():
        for chunk in speech.reshape(-1, len(buffer)):
            buffer[:] = chunk
            yield buffer

    assert final_pieces(stream(chunks(), activity="energy")) == final_pieces(stream([speech], activity="energy"))


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ([0.0, np.nan], "at 3.00 s is NaN"),
        ([np.inf], "infinite"),
        ("00", "must be numbers"),
        (np.zeros((2, 2, 2)), "shaped"),
        (np.zeros((2, 1600)), r"\(samples, channels\)"),
        (np.zeros((1600, 2)), "began with 1 channel"),
    ],
)
def test_refused_samples_name_the_cause_and_leave_the_stream_as_it_was(speech, samples, cause):
    diarizer = Diarizer(activity="energy")
    first = diarizer.push(speech[: 3 * RATE])
    with pytest.raises(StreamdiarError, match=cause):
        diarizer.push(samples)
    updates = [first, diarizer.push(speech[3 * RATE :]), diarizer.finish()]
    assert final_pieces(updates) == final_pieces(stream([speech], activity="energy"))


@pytest.mark.parametrize("rate", [0, -16_000, 16, 44.1, 44_100.5, 10**7, float("nan"), "16000", None])
def test_an_impossible_sample_rate_is_refused(rate):
    with pytest.raises(StreamdiarError, match="sample rate"):
        Diarizer(rate)


@pytest.mark.parametrize("setting", ["model", "activity_model"])
@pytest.mark.parametrize("content", [None, b"", b"not a network"], ids=["missing", "empty", "text"])
def test_a_bad_model_file_is_named(tmp_path, setting, content):
    path = tmp_path / "voices.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(StreamdiarError, match="voices.onnx"):
        Diarizer(**{setting: path})


def test_keywords_override_the_settings_object():
    diarizer = Diarizer(RATE, Settings(latency=5, activity="energy"), latency=1)
    assert diarizer.settings == Settings(latency=1, activity="energy", model="builtin")


def test_join_turns_joins_only_one_speakers_touching_pieces_and_averages_confidence_over_time():
    pieces = [Turn(1, 4, "a", 0.5), Turn(0, 1, "a", 1.0), Turn(0.5, 4, "b"), Turn(4.5, 5, "a")]
    assert join_turns(pieces) == [Turn(0, 4, "a", 0.625), Turn(0.5, 4, "b"), Turn(4.5, 5, "a")]


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, streamdiar; print(*{'numpy', 'scipy', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_the_microphone_example_prints_speakers_until_interrupted(speech, capsys):
    sounddevice = mock.MagicMock()
    microphone = sounddevice.InputStream.return_value.__enter__.return_value
    microphone.samplerate = float(RATE)
    microphone.read.side_effect = [*((chunk, False) for chunk in speech.reshape(-1, 1600, 1)), KeyboardInterrupt]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "sounddevice", sounddevice)
        runpy.run_path(str(ROOT / "clients" / "microphone.py"), run_name="__main__")
    assert set(re.findall(r"speaker\d+", capsys.readouterr().out)) == {"speaker1", "speaker2"}
