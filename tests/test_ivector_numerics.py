"""The i-vector mathematics, against direct computations and planted models."""

import numpy as np
import pytest
from scipy.linalg import block_diag, solve_toeplitz, subspace_angles
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from streamdiar.frontend.features import BANDS
from streamdiar.frontend.plp import PLP_HISTORY_FRAMES, plp
from streamdiar.inference import plda, vbhmm
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.mixture import Mixture
from streamdiar.inference.variability import Variability
from streamdiar.speakers.ivector import IvectorCalibration, IvectorModel, IvectorVoices
from training.ivector_em import Covariances, mixture_step, plda_step, split_mixture, variability_step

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
    return IvectorModel(mixture, IvectorVoices(Variability(rng.normal(0, 0.5, (C, F, R))), backend, calibration), "")


def observed(model, frames, weights=None):
    statistics = model.statistics(frames, np.ones(frames.shape[:2]))
    return model.observe(statistics, np.eye(len(frames)) if weights is None else weights, np.ones(len(frames)))


def log_densities(mixture, frames, shift=0):
    return norm.logpdf(frames[..., None, :], mixture.means + shift, np.sqrt(mixture.variances)).sum(-1)


def iterate(step, model, *data, steps):
    """The last model. No step may lower the likelihood, and together they must raise it."""
    likelihoods = []
    for _ in range(steps):
        model, likelihood = step(model, *data)
        likelihoods.append(likelihood)
    assert np.diff(likelihoods).min() > -1e-9
    assert likelihoods[-1] > likelihoods[0] + 0.01
    return model


def test_plp_is_the_cepstrum_of_an_all_pole_fit_to_the_cube_root_spectrum(rng):
    bands = rng.normal(0, 2, (1, BANDS))
    angles = np.pi * (np.arange(BANDS) + 0.5) / BANDS
    lags = np.array([np.cbrt(np.exp(bands[0])) @ np.cos(lag * angles) for lag in range(20)])
    response = np.fft.rfft(np.append(1, -solve_toeplitz(lags[:-1], lags[1:])), 4096)
    np.testing.assert_allclose(plp(bands)[0, :19], np.fft.irfft(-np.log(np.abs(response) ** 2))[1:20], atol=1e-5)


def test_plp_deltas_are_regression_slopes(rng):
    features = plp(rng.normal(0, 2, (9, BANDS)))
    np.testing.assert_allclose(features[4, 20:], np.polyfit(range(5), features[2:7, :20], 1)[0], atol=1e-5)


@pytest.mark.parametrize("gain", [-20, 10])
def test_plp_does_not_depend_on_level(rng, gain):
    bands = rng.normal(0, 2, (50, BANDS)).astype(np.float32)
    np.testing.assert_allclose(plp(bands + gain), plp(bands), atol=1e-4)


def test_plp_needs_no_more_history_than_it_declares(rng):
    bands = rng.normal(0, 2, (100, BANDS))
    np.testing.assert_allclose(plp(bands[20:])[PLP_HISTORY_FRAMES:], plp(bands)[20 + PLP_HISTORY_FRAMES :], atol=1e-6)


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
    mixture, voices = model.mixture, model.voices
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
    speakers = model.voices.posterior(plain.summed(shares), np.zeros(R))

    np.testing.assert_allclose(model.voices.posterior(enhanced.summed(shares), np.zeros(R)).mean, speakers.mean)
    expected = weights @ model.voices.log_emissions(plain, speakers) / weights.sum(1, keepdims=True)
    np.testing.assert_allclose(model.voices.log_emissions(enhanced, speakers), expected)


@pytest.mark.parametrize("emission_weight", [0.2, 1])
def test_without_enhancement_the_lower_bound_never_falls(rng, emission_weight):
    model = small_model(rng, emission_weight)
    evidence = observed(model, rng.normal(0, 2, (40, 5, F)) + rng.normal(0, 1, (4, 1, F)).repeat(10, 0))
    chain = vbhmm.Chain(np.append(0, np.full(39, 0.8)), np.full(3, 1 / 3), np.zeros((0, 0)))
    start = rng.dirichlet(np.ones(3), 40)

    bounds = [vbhmm.fit(model.voices, chain, start, evidence, count).lower_bound for count in range(1, 15)]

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
    short, long = (model.voices.merge_gains(Evidence(weight * t, moment * t))[0, 1] for t in (0.3, 30))
    assert long < short - 1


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
