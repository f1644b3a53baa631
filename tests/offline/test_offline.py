import numpy as np
import pytest
from helpers import RATE, cut, labels, main_label, talk_time

from benchmarks.speech import read_samples
from streamdiar import Settings, StreamdiarError, diarize
from streamdiar.frontend import chunks
from streamdiar.inference import grouping
from streamdiar.inference.clustering import CountPrior
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.gaussian import GaussianModel
from streamdiar.models import load_models
from streamdiar.offline import engine
from streamdiar.results.scoring import score


def test_speakers_are_found_and_numbered_as_they_appear(demo):
    result = diarize(demo[0], RATE)
    assert result.speakers == ["speaker1", "speaker2", "speaker3"]
    assert result.duration == len(demo[0]) / RATE
    assert all(0 <= turn.start < turn.end <= result.duration and 0 < turn.confidence < 1 for turn in result)


@pytest.mark.parametrize(
    ("limits", "count"),
    [({"speakers": 2}, 2), ({"speakers": 5}, 5), ({"min_speakers": 4}, 4), ({"max_speakers": 1}, 1)],
)
def test_limits_on_the_speaker_count_are_obeyed(demo, limits, count):
    assert len(diarize(cut(demo[0], 0, 24), RATE, **limits).speakers) == count


def test_a_count_that_the_audio_cannot_meet_is_refused(demo):
    with pytest.raises(StreamdiarError, match="too little to find 20 speakers"):
        diarize(cut(demo[0], 0, 3), RATE, speakers=20)


def test_two_people_at_once_are_both_labelled(demo):
    samples = demo[0].copy()
    cut(samples, 1, 4)[:] += cut(demo[0], 7, 10)
    assert len([seconds for seconds in talk_time(diarize(samples, RATE), 1, 4).values() if seconds > 1.5]) == 2


def test_the_length_of_a_chunk_hardly_changes_the_result(demo, monkeypatch):
    whole = diarize(demo[0], RATE)
    monkeypatch.setattr(chunks, "CHUNK_STEPS", 3)
    errors = score(whole, diarize(demo[0], RATE))
    assert errors.der < 0.02


def test_the_number_of_cores_does_not_change_the_result(demo, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_STEPS", 4)
    assert diarize(demo[0], RATE, threads=3).turns == diarize(demo[0], RATE, threads=1).turns


def test_a_speaker_keeps_their_label_across_a_silent_chunk(demo):
    opening = cut(demo[0], 0, 12)
    result = diarize(np.concatenate([opening, np.zeros(108 * RATE, np.float32), opening]), RATE)
    assert main_label(result, 0, 5) == main_label(result, 120, 125) != main_label(result, 127, 131)
    assert len(labels(result)) == 2


def test_clustering_in_batches_recovers_planted_speakers():
    rng, speakers = np.random.default_rng(0), np.arange(700) // 7 % 9
    points = rng.normal(0, 0.2, (9, 25))[speakers] + rng.normal(0, 0.05, (700, 25))
    model = GaussianModel(25, 1.0, 0.1, drift_variance=0.02, noise_variance=0, noise_seconds=1)
    groups = grouping.cluster(model, Evidence(np.full(700, 16.0), 16 * points), np.ones(700), CountPrior(2))
    assert groups.max() + 1 == len(set(zip(groups, speakers, strict=True))) == 9


def test_the_two_sides_of_a_call_stay_apart_however_long_it_is(shared):
    settings = Settings()
    detector, model = load_models(settings)
    blocks = read_samples(shared / "eval" / "simulated" / "phone2_9.opus")[: 120 * RATE].reshape(50, -1)
    heard = list(chunks.read_chunks(blocks, detector, model, settings))
    assert len(labels(engine.label_chunks(heard * 15, model, None, settings).turns)) == 2
