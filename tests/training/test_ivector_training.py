"""The i-vector recipe: its EM steps against planted models, and the whole on the demo's synthetic voices."""

import numpy as np
import pytest
import soundfile
from helpers import RATE, confusion, cut
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal

from streamdiar import diarize
from streamdiar.speakers.catalogue import load_speaker_model
from streamdiar.speakers.ivector.mixture import Mixture
from streamdiar.speakers.ivector.variability import Variability
from training.corpus import load_corpus
from training.ivector import train
from training.ivector_em import Covariances, mixture_step, plda_step, split_mixture, variability_step

C, F, R = 4, 3, 2


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def iterate(step, model, *data, steps):
    """The last model. No step may lower the likelihood, and together they must raise it."""
    likelihoods = []
    for _ in range(steps):
        model, likelihood = step(model, *data)
        likelihoods.append(likelihood)
    assert np.diff(likelihoods).min() > -1e-9
    assert likelihoods[-1] > likelihoods[0] + 0.01
    return model


def test_em_recovers_a_planted_mixture(rng):
    shares, means = np.array([0.2, 0.3, 0.5]), np.array([[-6.0, 1], [0, -3], [5, 4]])
    variances, drawn = rng.uniform(0.5, 1.5, (3, 2)), rng.choice(3, 9000, p=shares)
    frames = rng.normal(means[drawn], np.sqrt(variances[drawn]))

    mixture = Mixture(np.ones(1), frames.mean(0)[None], frames.var(0)[None])
    for _ in range(2):
        wider = split_mixture(mixture, 3, rng)
        assert wider.shares.sum() == pytest.approx(1)
        mixture = iterate(mixture_step, wider, frames, steps=150)

    order = mixture.means[:, 0].argsort()
    np.testing.assert_allclose(mixture.shares[order], shares, atol=0.02)
    np.testing.assert_allclose(mixture.means[order], means, atol=0.1)
    np.testing.assert_allclose(mixture.variances[order], variances, rtol=0.1)


def planted_sessions(rng, matrix, sessions):
    counts = rng.integers(1, 12, (sessions, C)).astype(float)
    each = counts.repeat(F, 1)
    return counts, rng.normal(each * (rng.normal(size=(sessions, R)) @ matrix.reshape(-1, R).T), np.sqrt(each))


def test_em_recovers_a_planted_total_variability_matrix(rng):
    planted = rng.normal(0, 0.5, (C * F, R))
    counts, first_order = planted_sessions(rng, planted, 3000)

    model = iterate(variability_step, Variability(rng.normal(0, 0.02, (C, F, R))), counts, first_order, steps=10)

    found = model.matrix.reshape(-1, R)
    assert subspace_angles(found, planted).max() < 0.03
    assert np.linalg.norm(found @ found.T - planted @ planted.T) < 0.08 * np.linalg.norm(planted @ planted.T)
    average = model.precisions(counts.mean(0, keepdims=True))[0]
    np.testing.assert_allclose(average, np.diag(average.diagonal()), atol=1e-9)


def test_the_likelihood_of_total_variability_is_that_of_a_gaussian(rng):
    matrix = rng.normal(0, 0.5, (C * F, R))
    counts, first_order = planted_sessions(rng, matrix, 5)
    gain = 0
    for each, sums in zip(counts.repeat(F, 1), first_order, strict=True):
        gain += multivariate_normal.logpdf(sums / each, cov=np.diag(1 / each) + matrix @ matrix.T)
        gain -= multivariate_normal.logpdf(sums / each, cov=np.diag(1 / each))
    likelihood = variability_step(Variability(matrix.reshape(C, F, R)), counts, first_order)[1]
    assert likelihood == pytest.approx(gain / counts.sum())


def planted_ivectors(rng, speaker_count):
    between, within = (np.cov(rng.normal(size=(3, 12))) for _ in range(2))
    model, speakers = Covariances(rng.normal(size=3), between, within), np.arange(speaker_count)
    speakers = speakers.repeat(rng.integers(1, 6, speaker_count))
    voices = rng.multivariate_normal(model.mean, between, speaker_count)
    return model, voices[speakers] + rng.multivariate_normal(np.zeros(3), within, len(speakers)), speakers


def test_em_recovers_a_planted_plda(rng):
    planted, ivectors, speakers = planted_ivectors(rng, 6000)

    found = iterate(plda_step, Covariances(np.zeros(3), np.eye(3), np.eye(3)), ivectors, speakers, steps=40)

    for ours, theirs in zip(found, planted, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.08)


def test_the_likelihood_of_plda_is_that_of_a_gaussian(rng):
    model, ivectors, speakers = planted_ivectors(rng, 4)
    same = np.equal.outer(speakers, speakers)
    covariance = np.kron(same, model.between) + np.kron(np.eye(len(same)), model.within)
    expected = multivariate_normal.logpdf((ivectors - model.mean).ravel(), cov=covariance)
    assert plda_step(model, ivectors, speakers)[1] == pytest.approx(expected / len(ivectors))


@pytest.fixture
def corpus(demo, tmp_path):
    samples, reference = demo
    for index, turn in enumerate(reference):
        (folder := tmp_path / "voices" / turn.speaker).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{index}.wav", cut(samples, turn.start, turn.end), RATE)
    noise = np.random.default_rng(0).normal(0, 0.1, RATE)
    for name, content in (("noise", noise), ("rir", noise * np.exp(-np.arange(RATE) / 50))):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "only.wav", content, RATE)
    return tmp_path


def test_the_recipe_makes_a_model_of_any_size_that_tells_its_voices_apart(demo, corpus):
    train(corpus, corpus / "own.npz", components=6, rank=4, dimensions=3)
    assert load_speaker_model(str(corpus / "own.npz"), 1).evidence_size == 2 * (6 + 4)
    assert confusion(demo[1], diarize(demo[0], RATE, model=corpus / "own.npz", speakers=3)) < 0.2


@pytest.mark.parametrize(("sizes", "cause"), [((8, 4, 5), "dimensions <= rank"), ((8, 50, 5), "over 25 speakers")])
def test_the_recipe_refuses_sizes_that_cannot_be_trained(corpus, sizes, cause):
    with pytest.raises(ValueError, match=cause):
        train(corpus, corpus / "own.npz", *sizes)


def test_the_files_that_a_mac_leaves_in_a_corpus_are_not_audio(corpus):
    before = load_corpus(corpus, held_out=False)
    for folder in ("voices", "voices/john", "noise", "rir"):
        (corpus / folder / ".DS_Store").write_bytes(b"\0")
    np.testing.assert_equal(vars(load_corpus(corpus, held_out=False)), vars(before))
