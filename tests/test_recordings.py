"""What `diarize` takes from a Python program, and what it gives back."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import DEMO_AUDIO, RATE, cut

from streamdiar import Diarization, Settings, StreamdiarError, diarize, diarize_many
from streamdiar.batch import many
from streamdiar.batch.jobs import Job


@pytest.fixture(scope="module")
def talk(demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("talk") / "talk.wav"
    soundfile.write(path, cut(demo[0], 0, 12.3), RATE)
    return path


@pytest.fixture(scope="module")
def result(talk):
    return diarize(talk)


def test_arrays_of_integers_and_floats_are_as_the_file(talk, result):
    integers = soundfile.read(talk, dtype="int16")[0]
    assert result == diarize(integers, RATE) == diarize(integers / 2**15, RATE)
    sides = np.outer(integers[: 4 * RATE], (0, 1))
    assert diarize(sides, RATE, separate_channels=True).speakers == ["channel2-speaker1"]


def test_an_open_file_is_read_from_its_beginning_and_left_open(talk, result):
    with talk.open("rb") as file:
        written = io.BytesIO()
        written.write(file.read())
        found = diarize(file)
        assert (found, found.name, file.closed) == (result, "talk", False)
    assert diarize(written) == result


def test_a_result_names_its_model_and_has_a_unit_vector_for_each_speaker(talk, result):
    for found in (result, diarize_many([talk])[talk]):
        assert isinstance(found, Diarization) and found.model == "builtin"
        assert list(found.embeddings) == found.speakers == ["speaker1", "speaker2"]
        assert np.linalg.norm(list(found.embeddings.values()), axis=1) == pytest.approx(1, abs=1e-3)
    classic = diarize(talk, method="bic")
    assert (classic.model, classic.embeddings) == (None, {})


def test_any_number_of_cores_gives_exactly_the_same_result(demo):
    samples = np.tile(demo[0], 2)  # more than a chunk
    one, three = (diarize(samples, RATE, threads=threads) for threads in (1, 3))
    assert one == three and all(np.array_equal(one.embeddings[s], three.embeddings[s]) for s in one.speakers)


@pytest.mark.parametrize(
    ("cores", "files", "jobs", "threads", "each"),
    [
        (4, 9, 1, None, 4),
        (4, 9, 2, None, 2),
        (4, 9, 6, None, 1),
        (4, 1, 6, None, 4),
        (64, 1, 1, None, 8),
        (4, 9, 1, 1, 1),
    ],
)
def test_jobs_share_the_cores_unless_threads_is_given(cores, files, jobs, threads, each, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
    monkeypatch.setattr(many, "in_processes", lambda work, *_: ((job, None) for job in work))
    work = [Job(Path("absent.wav"), "absent", Settings(method="bic", threads=threads))] * files
    assert {job.settings.threads for job, _ in many.run_jobs(work, jobs, None)} == {each}


@pytest.mark.parametrize(
    ("arguments", "options", "advice"),
    [
        (([0.0],), {}, "needs its sample_rate"),
        (([0.0], "16k"), {}, "sample rate"),
        (([0.0], RATE), {"track": 1}, "track is for files"),
        ((DEMO_AUDIO, RATE), {}, "states its own"),
        ((DEMO_AUDIO,), {"track": "1"}, "no sound track '1'"),
        ((DEMO_AUDIO,), {"num_speakers": 2}, "write speakers=N"),
        ((DEMO_AUDIO,), {"return_embeddings": True}, ".embeddings"),
        (({"waveform": np.zeros((1, 9)), "sample_rate": RATE},), {}, 'audio["waveform"].T, audio["sample_rate"]'),
        (({"audio": DEMO_AUDIO},), {}, 'diarize(audio["audio"])'),
        ((b"RIFF",), {}, "io.BytesIO(data)"),
        ((io.StringIO(),), {}, '"rb"'),
        ((io.BytesIO(),), {}, "cannot read recording: it is not audio"),
    ],
)
def test_a_call_that_cannot_work_is_told_what_to_write(arguments, options, advice):
    with pytest.raises(StreamdiarError) as refusal:
        diarize(*arguments, **options)
    assert advice in str(refusal.value)
