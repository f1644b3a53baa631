"""`--model ivector`: the shipped model in both engines, model files and the paper's experiment."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from helpers import DEMO_AUDIO, DEMO_RTTM, RATE, ROOT, confusion, cut, final_pieces, labels, live_turns, stream

from benchmarks.speech import read_turns
from streamdiar import StreamdiarError, diarize
from streamdiar.results.scoring import score
from streamdiar.speakers.catalogue import SHIPPED, load_speaker_model

LIGHT = {"model": "ivector", "activity": "energy"}


def changed_copy(folder, **changes):
    with np.load(SHIPPED["ivector"]) as file:
        arrays = dict(file) | changes
    np.savez(folder / "own.npz", **{name: array for name, array in arrays.items() if array is not None})
    return folder / "own.npz"


def test_the_shipped_model_is_at_most_five_megabytes():
    assert SHIPPED["ivector"].stat().st_size <= 5e6


@pytest.mark.parametrize(("context", "most_labels"), [("none", 4), ("enhance", 3), ("refine", 3)])  # FLS splits one
def test_offline_it_finds_the_demos_three_voices(demo, context, most_labels):
    samples, reference = demo
    turns = list(diarize(samples, RATE, model="ivector", context=context))
    assert 3 <= len(labels(turns)) <= most_labels
    assert confusion(reference, turns) < (0.08 if most_labels == 3 else 0.1)


def test_live_it_tells_the_demos_voices_apart(demo):
    samples, reference = demo
    assert confusion(reference, live_turns(samples, model="ivector")) < 0.2


def test_it_counts_and_labels_the_speakers_of_a_simulated_far_field_meeting(shared):
    path = shared / "eval" / "simulated" / "far4_4.opus"
    turns = list(diarize(path, model="ivector"))
    assert abs(len(labels(turns)) - 4) <= 1
    assert score(read_turns(path.with_suffix(".rttm")), turns).der < 0.26


def test_input_level_does_not_matter(demo):
    loud, quiet = (list(diarize(demo[0] * gain, RATE, **LIGHT)) for gain in (1, 0.01))
    assert len(labels(loud)) > 1
    assert score(loud, quiet).der < 0.005


@pytest.mark.parametrize("latency", [0.2, 2])
def test_chunking_does_not_matter(demo, latency):
    samples = cut(demo[0], 3, 10)
    whole, pieces = (stream(chunks, latency=latency, **LIGHT) for chunks in ([samples], np.array_split(samples, 97)))
    assert final_pieces(whole) == final_pieces(pieces) != []


def test_silence_has_no_turns():
    silence = np.zeros(3 * RATE, np.float32)
    assert list(diarize(silence, RATE, **LIGHT)) == live_turns(silence, **LIGHT) == []


def test_it_recognises_named_voices(demo, tmp_path):
    soundfile.write(tmp_path / "John.wav", cut(demo[0], 6.4, 12.2), RATE)
    turns = diarize(cut(demo[0], 12.4, 44), RATE, model="ivector", voices=tmp_path)
    assert {turn.speaker for turn in turns if turn.start < 16 < turn.end} == {"John"}


def test_a_model_file_carries_its_own_calibration(demo, tmp_path):
    path = changed_copy(tmp_path, opening_cost=1e4)
    assert len(diarize(demo[0], RATE, model=path, activity="energy").speakers) == 1
    assert load_speaker_model(str(path), 1).fingerprint != load_speaker_model("ivector", 1).fingerprint


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"matrix": None}, "no array 'matrix'"),
        ({"means": np.zeros((128, 39))}, "means cannot have the shape"),
        ({"basis": np.zeros(100)}, "basis cannot have the shape"),
        ({"opening_cost": np.nan}, "Expected `float` >= .*opening_cost"),
        ({"variances": np.zeros((128, 40))}, "variances must be positive"),
        ({"shares": np.array([None])}, "Object arrays"),
    ],
)
def test_a_faulty_model_file_is_refused_with_its_fault(tmp_path, changes, cause):
    with pytest.raises(StreamdiarError, match=f"own.npz is not an i-vector model: .*{cause}"):
        load_speaker_model(str(changed_copy(tmp_path, **changes)), 1)


@pytest.mark.parametrize("kept", [0, 100_000])
def test_a_truncated_model_file_is_refused(tmp_path, kept):
    (tmp_path / "own.npz").write_bytes(SHIPPED["ivector"].read_bytes()[:kept])
    with pytest.raises(StreamdiarError, match="own.npz is not an i-vector model"):
        load_speaker_model(str(tmp_path / "own.npz"), 1)


def test_the_papers_experiment_reports_the_der_that_diarize_gives(demo, tmp_path):
    (folder := tmp_path / "eval" / "simulated").mkdir(parents=True)
    for path in (DEMO_AUDIO, DEMO_RTTM):
        shutil.copy(path, folder)
    command = [sys.executable, "-m", "benchmarks.vbhmm_paper", tmp_path, "--models", "ivector", "--activity", "energy"]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout.splitlines()
    rows = {cells[0]: cells[1:] for line in lines if (cells := line.strip("| ").split(" | "))}

    assert sum("known, " in name for name in rows) == 6
    plain = 100 * score(demo[1], diarize(DEMO_AUDIO, **LIGHT)).der
    assert 0 < float(rows["ivector, unknown, E-R"][2]) <= plain + 0.1
