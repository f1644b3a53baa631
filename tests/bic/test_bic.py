"""ΔBIC, its change detector, and live BIC."""

import numpy as np
import pytest
from helpers import RATE, cut, final_pieces, labels, live_turns, main_label, stream
from scipy.stats import multivariate_normal

from benchmarks.speech import read_recording
from streamdiar import Diarizer, Settings
from streamdiar.bic import criterion
from streamdiar.bic.changes import Cutter
from streamdiar.inference.evidence import Evidence
from streamdiar.results.scoring import score


def voice(seed, frames, size=5):
    """Gaussian frames. The seed chooses the Gaussian, and the number of frames the draw."""
    rng = np.random.default_rng(seed)
    mean, mixing = rng.normal(0, 30, size), rng.normal(0, 10, (size, size)) + 40 * np.eye(size)
    return mean + np.random.default_rng([seed, frames]).normal(size=(frames, size)) @ mixing


def sums(*stretches):
    return Evidence.joined(*(criterion.frame_sums(rows[None]) for rows in stretches))


def log_likelihood(rows, fitted_to):
    return multivariate_normal(fitted_to.mean(0), np.cov(fitted_to.T, bias=True)).logpdf(rows).sum()


@pytest.mark.parametrize("penalty", [0, 1, 2.5])
@pytest.mark.parametrize("second_voice", [0, 1])
def test_delta_bic_is_the_gaussian_likelihood_ratio_less_its_penalty(penalty, second_voice):
    first, second = voice(0, 130), voice(second_voice, 210)
    both = np.concatenate([first, second])
    ratio = log_likelihood(first, first) + log_likelihood(second, second) - log_likelihood(both, both)
    expected = pytest.approx(ratio - penalty * (5 + 15) / 2 * np.log(340), abs=0.01)
    assert criterion.delta_bic(sums(first), sums(second), penalty)[0] == expected
    assert -criterion.BicComparer(penalty, np.inf).merge_gains(sums(first, voice(2, 50), second))[2, 0] == expected


def test_likelihoods_from_sums_are_those_of_the_frames():
    speakers, rows = (voice(0, 300), voice(1, 200)), voice(1, 12)
    found = criterion.log_likelihoods(sums(rows), criterion.likelihood_terms(sums(*speakers)))[0]
    np.testing.assert_allclose(found, [log_likelihood(rows, speaker) for speaker in speakers], rtol=1e-4)


def test_limited_counts_keep_long_stretches_of_one_drifting_voice_together():
    early, late, other = sums(voice(0, 50_000)), sums(voice(0, 50_001) + 3), sums(voice(1, 50_000))
    assert criterion.delta_bic(early, late, 1, 1000) < 0 < criterion.delta_bic(early, late, 1)
    assert criterion.delta_bic(early, other, 1, 1000) > 0


def changes(rows, chunks=1, **options):
    settings = Settings(method="bic", **options)
    cutter, parts = Cutter.empty(rows.shape[1], settings), np.array_split(np.arange(len(rows)), chunks)
    pieces = [piece for part in parts for piece in cutter.add(part, rows[part], 200, settings)]
    pieces += cutter.finish(settings)
    assert np.concatenate([piece.frames for piece in pieces]).tolist() == list(range(len(rows)))
    return [piece.change for piece in pieces if piece.change is not None]


THREE_TURNS = np.concatenate([voice(0, 512), voice(1, 316), voice(0, 400)])


def test_consecutive_detections_give_one_change_at_their_peak():
    assert changes(THREE_TURNS, refinement="none") == pytest.approx([512, 828], abs=20)


@pytest.mark.parametrize("chunks", [1, 97])
def test_window_refinement_places_a_change_between_two_windows(chunks):
    assert changes(THREE_TURNS, chunks) == pytest.approx([512, 828], abs=4)


def test_one_gaussian_has_no_change():
    assert changes(voice(0, 3000)) == []


@pytest.fixture(scope="module")
def twice(demo):
    """The demo twice over, so that the second time, its voices are known."""
    return np.tile(demo[0], 2), len(demo[0]) / RATE


@pytest.mark.parametrize("latency", [0.14, 0.5, 3])
def test_live_bic_learns_the_demos_three_voices(demo, twice, latency):
    audio, length = twice
    turns = live_turns(audio, method="bic", latency=latency)
    assert len(labels(turns)) == 3
    pairs = {(turn.speaker, main_label(turns, length + turn.start, length + turn.end)) for turn in demo[1]}
    assert len(pairs) == len({label for _, label in pairs}) == 3


def test_live_updates_carry_change_points(demo):
    found = np.array([change for update in stream([demo[0]], method="bic") for change in update.changes])
    assert sum(np.abs(found - turn.start).min() < 0.25 for turn in demo[1][1:]) >= 5
    assert (np.diff(found) > 0).all()


@pytest.mark.parametrize("options", [{"max_speakers": 2}, {"speakers": 2, "activity": "neural"}], ids=str)
def test_live_bic_obeys_a_limit(demo, options):
    assert len(labels(live_turns(demo[0], method="bic", **options))) == 2


@pytest.mark.parametrize("options", [{}, {"latency": 0.2, "cepstra": "lpcc", "deltas": 1}], ids=str)
def test_live_bic_keeps_its_latency_whatever_the_chunks(demo, options):
    audio, diarizer, updates = cut(demo[0], 0, 20), Diarizer(method="bic", **options), []
    for start in range(0, len(audio), 159):
        updates.append(diarizer.push(audio[start : start + 159]))
        assert updates[-1].final_until >= min(start + 159, len(audio)) / RATE - diarizer.settings.latency
    updates.append(diarizer.finish())
    whole = stream([audio], method="bic", **options)
    assert final_pieces(updates) == final_pieces(whole) != []
    assert sum((update.changes for update in updates), ()) == sum((update.changes for update in whole), ())


@pytest.mark.parametrize("options", [{"method": "bic"}, {"activity": "energy", "latency": 1}], ids=str)
def test_no_turn_is_a_sliver(demo, options):
    assert min(turn.duration for turn in live_turns(demo[0], **options)) > 0.045


@pytest.mark.parametrize("call", ["SNG0480", "SNG1263"])
def test_a_two_person_call_has_two_speakers_or_three(shared, call):
    samples, reference = read_recording(shared / "eval" / "real" / f"{call}.flac")
    turns = live_turns(samples, method="bic")
    assert len(labels(turns)) in (2, 3)
    assert score(reference, turns).der < 0.4
