"""The i-vector mathematics, against direct computations."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from streamdiar.inference import vbhmm
from streamdiar.inference.evidence import Evidence
from streamdiar.speakers.ivector import plda
from streamdiar.speakers.ivector.mixture import Mixture
from streamdiar.speakers.ivector.model import IvectorCalibration, IvectorLikelihood, IvectorModel
from streamdiar.speakers.ivector.variability import Variability

C, F, R = 4, 3, 2


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def small_model(rng, emission_weight=1.0):
    mixture = Mixture(rng.dirichlet(np.full(C, 9)), rng.normal(0, 2, (C, F)), rng.uniform(0.5, 2, (C, F)))
    calibration = IvectorCalibration(
        emission_weight=emission_weight,
        plda_weight=1,
        shared_variance=1,
        noise_variance=0.1,
        noise_seconds=1,
        opening_cost=0,
    )
    backend = plda.Plda(np.zeros(R), np.eye(R), np.ones(R))
    return IvectorModel(
        mixture, IvectorLikelihood(Variability(rng.normal(0, 0.5, (C, F, R))), backend, calibration), ""
    )


def observed(model, frames, weights=None):
    statistics = model.statistics(frames, np.ones(frames.shape[:2]))
    return model.observe(statistics, np.eye(len(frames)) if weights is None else weights, np.ones(len(frames)))


def log_densities(mixture, frames, shift=0):
    return norm.logpdf(frames[..., None, :], mixture.means + shift, np.sqrt(mixture.variances)).sum(-1)


def test_baum_welch_statistics_are_equation_2(rng):
    mixture, frames, weights = small_model(rng).mixture, rng.normal(0, 2, (7, F)), rng.uniform(size=7)
    joint = np.log(mixture.shares) + log_densities(mixture, frames)
    posteriors = softmax(joint, 1) * weights[:, None]
    expected = sum(own[:, None] * (frame - mixture.means) for own, frame in zip(posteriors, frames, strict=True))

    counts, first_order = mixture.baum_welch(frames[None], weights[None])

    np.testing.assert_allclose(mixture.align(frames)[1], logsumexp(joint, 1))
    np.testing.assert_allclose(counts[0], posteriors.sum(0), atol=1e-9)
    np.testing.assert_allclose(first_order.reshape(C, F) * np.sqrt(mixture.variances), expected, atol=1e-9)


def test_emissions_are_expected_log_likelihoods_under_the_posterior_of_equation_3(rng):
    model, frames, shares = small_model(rng), rng.normal(0, 2, (5, 4, F)), rng.uniform(size=(5, 1))
    mixture, voices = model.mixture, model.likelihood
    blocks = voices.variability.matrix * np.sqrt(mixture.variances)[..., None]
    matrix, inverse = blocks.reshape(-1, R), np.diag(1 / mixture.variances.ravel())
    posteriors = mixture.align(frames)[0]
    counts = np.einsum("m,mtc->c", shares[:, 0], posteriors)
    first_order = np.einsum("m,mtc,mtcf->cf", shares[:, 0], posteriors, frames[:, :, None] - mixture.means)
    covariance = np.linalg.inv(np.eye(R) + matrix.T @ inverse @ np.diag(counts.repeat(F)) @ matrix)
    mean = covariance @ matrix.T @ inverse @ first_order.ravel()
    # These points have the posterior's mean and covariance, so they give a quadratic's expectation exactly.
    points = mean + np.kron([[1], [-1]], np.linalg.cholesky(R * covariance).T)
    gains = [log_densities(mixture, frames, blocks @ point) - log_densities(mixture, frames) for point in points]

    evidence = observed(model, frames)
    speakers = voices.posterior(evidence.summed(shares), np.zeros(R))

    np.testing.assert_allclose(speakers.mean[0], mean)
    expected = (posteriors * np.mean(gains, 0)).sum((1, 2))
    np.testing.assert_allclose(voices.log_emissions(evidence, speakers)[:, 0], expected)


def test_enhancement_averages_the_neighbours_emissions_and_leaves_the_speakers_alone(rng):
    model, frames, weights = small_model(rng), rng.normal(0, 2, (6, 4, F)), rng.uniform(size=(6, 6))
    plain, enhanced, shares = observed(model, frames), observed(model, frames, weights), rng.dirichlet([1, 1], 6)
    speakers = model.likelihood.posterior(plain.summed(shares), np.zeros(R))

    np.testing.assert_allclose(model.likelihood.posterior(enhanced.summed(shares), np.zeros(R)).mean, speakers.mean)
    expected = weights @ model.likelihood.log_emissions(plain, speakers) / weights.sum(1, keepdims=True)
    np.testing.assert_allclose(model.likelihood.log_emissions(enhanced, speakers), expected)


@pytest.mark.parametrize("emission_weight", [0.2, 1])
def test_without_enhancement_the_lower_bound_never_falls(rng, emission_weight):
    model = small_model(rng, emission_weight)
    evidence = observed(model, rng.normal(0, 2, (40, 5, F)) + rng.normal(0, 1, (4, 1, F)).repeat(10, 0))
    chain = vbhmm.Chain(np.append(0, np.full(39, 0.8)), np.full(3, 1 / 3), np.zeros((0, 0)))
    start = rng.dirichlet(np.ones(3), 40)

    bounds = [vbhmm.fit(model.likelihood, chain, start, evidence, count).lower_bound for count in range(1, 15)]

    assert np.diff(bounds).min() > -1e-9
    assert bounds[-1] > bounds[0]


def test_plda_gains_are_ratios_of_joint_gaussian_likelihoods(rng):
    points, noise = rng.normal(size=(4, 3)), rng.uniform(0.1, 2, 4)
    between, shared = rng.uniform(0.2, 2, (2, 3))

    def likelihood(speakers):
        same = np.equal.outer(speakers, speakers)
        covariance = block_diag(*(s + b * same + np.diag(noise) for s, b in zip(shared, between, strict=True)))
        return multivariate_normal.logpdf(points.T.ravel(), cov=covariance)

    apart = np.arange(4)
    expected = [[likelihood(np.where(apart == i, j, apart)) - likelihood(apart) for j in apart] for i in apart]
    np.testing.assert_allclose(plda.merge_gains(points, noise, between, shared), expected, atol=1e-9)


def test_the_same_difference_counts_for_more_between_longer_groups(rng):
    model = small_model(rng)
    weight, moment = observed(model, rng.normal(0, 2, (2, 100, F)) + [[[2]], [[-2]]])
    short, long = (model.likelihood.merge_gains(Evidence(weight * t, moment * t))[0, 1] for t in (0.3, 30))
    assert long < short - 1
