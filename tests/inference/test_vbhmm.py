from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from streamdiar.inference import clustering, enhancement, vbhmm
from streamdiar.inference.clustering import CountPrior, one_hot
from streamdiar.inference.decisions import choose_speakers
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.gaussian import GaussianModel

SIZE = 6
MODEL = GaussianModel(
    dimensions=SIZE, speaker_variance=1.0, shared_variance=0.5, drift_variance=0, noise_variance=0.1, noise_seconds=1
)


def planted(rng, speakers, noise):
    """Evidence drawn from MODEL for these speakers. Variances there are totals over the dimensions."""
    voices = rng.standard_normal((speakers.max() + 1, SIZE))
    voices /= np.linalg.norm(voices, axis=1, keepdims=True)
    points = voices[speakers] + rng.standard_normal((len(speakers), SIZE)) * np.sqrt(noise / SIZE)
    return Evidence(np.full(len(speakers), 1 / noise), points / noise)


@pytest.mark.parametrize("seed", range(5))
def test_forward_backward_agrees_with_enumerating_every_path(seed):
    rng = np.random.default_rng(seed)
    log_emissions, prior = rng.normal(0, 3, (6, 3)), rng.dirichlet(np.ones(3))
    stay = rng.uniform(size=6) * [0, 1, 1, seed % 2, 1, 1]
    expected = np.zeros((6, 3))
    for path in product(range(3), repeat=6):
        moves = [stay[m] * (path[m] == path[m - 1]) + (1 - stay[m]) * prior[path[m]] for m in range(6)]
        expected[range(6), path] += np.prod(moves) * np.exp(log_emissions[range(6), path].sum())

    posteriors, log_likelihood = vbhmm.forward_backward(log_emissions, stay, prior)

    assert log_likelihood == pytest.approx(np.log(expected[0].sum()))
    np.testing.assert_allclose(posteriors, expected / expected[0].sum())


def test_forward_backward_survives_emissions_that_contradict_each_other():
    posteriors, _ = vbhmm.forward_backward(np.array([[0, -1e6], [-1e6, 0.0]]), np.array([0, 0.99]), np.full(2, 0.5))
    np.testing.assert_allclose(posteriors, np.eye(2), atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_without_enhancement_the_lower_bound_never_falls(seed):
    rng = np.random.default_rng(seed)
    evidence = planted(rng, np.repeat(rng.integers(3, size=8), 5), noise=3.0)
    chain = vbhmm.Chain(np.append(0, np.full(39, 0.8)), np.full(3, 1 / 3), np.zeros((0, 0)))
    start = rng.dirichlet(np.ones(3), 40)

    bounds = [vbhmm.fit(MODEL, chain, start, evidence, iterations).lower_bound for iterations in range(1, 12)]

    assert np.diff(bounds).min() > -1e-9
    assert bounds[-1] > bounds[0]


def test_fitting_in_blocks_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    evidence, start = planted(rng, np.repeat(rng.integers(3, size=8), 5), noise=3.0), rng.dirichlet(np.ones(3), 40)
    chain = vbhmm.Chain(0.8 * (np.arange(40) % 7 > 0), np.full(3, 1 / 3), np.eye(30, k=9) + np.eye(30, k=-9))
    whole = vbhmm.fit(MODEL, chain, start, evidence, 3)
    monkeypatch.setattr(vbhmm, "BLOCK_OBSERVATIONS", 10)
    blocked = vbhmm.fit(MODEL, chain, start, evidence, 3)
    np.testing.assert_allclose(blocked.posteriors, whole.posteriors)
    assert blocked.lower_bound == pytest.approx(whole.lower_bound)


def test_triangle_weights_follow_equation_8():
    np.testing.assert_allclose(enhancement.triangle_weights(np.arange(6), 4), [1, 0.75, 0.5, 0.25, 0, 0])


def test_poisson_weights_follow_equation_10_up_to_their_reach():
    weights = enhancement.poisson_weights(np.array([0, 1, 5, 10, 11]), 10, 0.1)
    np.testing.assert_allclose(weights, [1, 0.904837, 0.606531, 0.367879, 0], atol=1e-6)


def test_refinement_cuts_the_sum_of_equation_7_at_every_change_point():
    weights = enhancement.triangle_weights(np.abs(np.arange(4)[:, None] - np.arange(4)), 4)
    statistics = np.array([[1.0], [10], [100], [1000]])
    refined = enhancement.refine(weights, np.array([0, 0, 1, 0]))  # the last is speaker 0 again, beyond a change
    np.testing.assert_allclose(enhancement.enhance(statistics, weights)[:, 0], [308.5, 585.75, 858, 1080.25])
    np.testing.assert_allclose(enhancement.enhance(statistics, refined)[:, 0], [8.5, 10.75, 100, 1000])


def test_merge_gains_are_differences_of_marginal_likelihoods():
    rng = np.random.default_rng(0)
    precision, points = rng.uniform(1, 9, 4), rng.standard_normal((4, SIZE))
    points *= (np.sqrt(1 + 1 / precision) / np.linalg.norm(points, axis=1))[:, None]  # a unit voice plus its noise

    def log_marginal(speakers):
        same = np.equal.outer(speakers, speakers)
        covariance = MODEL.shared_variance + MODEL.speaker_variance * same + np.diag(1 / precision)
        return multivariate_normal(cov=covariance / SIZE).logpdf(points.T).sum()

    gains = MODEL.merge_gains(Evidence(precision, points * precision[:, None]))

    assert gains[0, 2] == pytest.approx(log_marginal([0, 1, 0, 3]) - log_marginal([0, 1, 2, 3]))
    assert gains[3, 1] == pytest.approx(log_marginal([0, 1, 2, 1]) - log_marginal([0, 1, 2, 3]))


@pytest.mark.parametrize(("limits", "count"), [({}, 4), ({"most": 2}, 2), ({"least": 7}, 7)])
def test_agglomeration_finds_planted_speakers_within_the_limits(limits, count):
    speakers = np.arange(80) % 4
    evidence = planted(np.random.default_rng(1), speakers, noise=0.02)

    groups = clustering.agglomerate(MODEL, evidence, np.ones(80), np.arange(80), CountPrior(4, **limits))

    assert groups.max() + 1 == count
    assert np.count_nonzero(one_hot(groups, count).T @ one_hot(speakers, 4)) == max(count, 4)


def test_voices_that_sound_together_get_different_speakers():
    posteriors, position = np.array([[0.9, 0.1], [0.6, 0.4]]), np.zeros(2, int)
    assert choose_speakers(posteriors, position, np.ones((2, 2), bool)).tolist() == [0, 1]
    assert choose_speakers(posteriors, position, np.eye(2, dtype=bool)).tolist() == [0, 0]
