"""Input past a stated limit is refused by name, before it is read, and under caps on memory and time."""

import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from caps import capped
from helpers import RATE, cut

from streamdiar import Diarization, Diarizer, StreamdiarError, Turn, diarize
from streamdiar.audio.intake import HIGHEST_RATE, MOST_CHANNELS
from streamdiar.results.scoring import score
from streamdiar.server.access import read_token
from streamdiar.speakers.catalogue import WEIGHTS


@pytest.fixture(autouse=True)
def under_the_caps():
    with capped():
        yield


def hollow_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def with_peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_widest_and_fastest_audio_is_held_once(demo):
    mono = soxr.resample(cut(demo[0], 0, 3), RATE, HIGHEST_RATE)
    wide = np.broadcast_to(mono[:, None], (len(mono), MOST_CHANNELS))
    result, peak = with_peak_bytes(lambda: diarize(wide, HIGHEST_RATE, method="bic"))
    assert result.speakers == ["speaker1"] and peak < 700e6  # one step of it is 470 MB
    stream = Diarizer(HIGHEST_RATE, method="bic", latency=0.2)
    _, peak = with_peak_bytes(lambda: [stream.push(piece) for piece in np.split(wide, 30)])
    assert peak < 200e6


def test_a_file_of_too_many_channels_is_told_so(tmp_path):
    soundfile.write(tmp_path / "wide.wav", np.zeros((1600, 200)), 16_000)
    with pytest.raises(StreamdiarError, match="it has 200 channels, and the limit is 64"):
        diarize(tmp_path / "wide.wav", method="bic")


@pytest.mark.parametrize(("setting", "name"), [("model", "a.onnx"), ("model", "a.npz"), ("activity_model", "a.onnx")])
def test_a_model_file_that_is_too_large_is_refused(tmp_path, setting, name):
    with pytest.raises(StreamdiarError, match="at most 1000 MB"):
        Diarizer(**{setting: hollow_file(tmp_path / name, 10**9 + 1)})


def test_a_token_or_a_calibration_is_held_to_the_limit_of_text_files(tmp_path):
    large = hollow_file(tmp_path / "own.json", 64 * 10**6 + 1)
    (tmp_path / "own.onnx").write_bytes((WEIGHTS / "builtin.onnx").read_bytes())
    for read in (lambda: read_token(large), lambda: Diarizer(model=tmp_path / "own.onnx")):
        with pytest.raises(StreamdiarError, match="over 64 MB"):
            read()


def test_a_report_that_is_too_large_is_refused(tmp_path):
    with pytest.raises(StreamdiarError, match="over 256 MB"):
        Diarization.load(hollow_file(tmp_path / "a.html", 256 * 10**6 + 1))


@pytest.mark.parametrize(
    ("suffix", "item"),
    [("json", "[],"), ("json", "{}"), ("jsonl", "[],"), ("jsonl", "\n"), ("rttm", "\n"), ("srt", "a\n")],
)
def test_a_text_file_of_countless_small_items_is_refused(tmp_path, suffix, item):
    (path := tmp_path / f"a.{suffix}").write_text(item * 10**7)
    with pytest.raises(StreamdiarError, match="over [48],000,000 (lines|values), which is the limit"):
        Diarization.load(path, encoding="utf-8")


def test_labelling_with_a_crowd_that_all_talk_at_once_is_refused():
    crowd = Diarization(tuple(Turn(n, 1000, f"s{n}") for n in range(257)), 1000)
    with pytest.raises(StreamdiarError, match="more than 256 speakers, which is the limit, talk at 256.0 s"):
        crowd.label([{"start": 0, "end": 1, "text": "Hi"}])


def test_scoring_a_speaker_for_every_turn_on_both_sides_needs_no_table_of_all_pairs():
    reference, found = ([Turn(2 * n + late, 2 * n + 2 + late, f"s{n}") for n in range(5000)] for late in (0, 0.5))
    errors, peak = with_peak_bytes(lambda: score(reference, found))
    assert (errors.missed, errors.false_alarm, errors.confusion) == pytest.approx((0.5, 0.5, 4999 * 0.5))
    assert peak < 20e6  # that table would be 200 MB
