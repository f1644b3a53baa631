"""Expectation-maximisation for the UBM, T and PLDA.

Each step returns a better model, and the log likelihood of the one that it was given.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from streamdiar.speakers.ivector.mixture import Mixture
from streamdiar.speakers.ivector.plda import Plda
from streamdiar.speakers.ivector.variability import Variability

BATCH_FRAMES = 2048
BATCH_SESSIONS = 128
VARIANCE_FLOOR = 0.01  # of the variance of all frames
SPLIT_DEVIATIONS = 0.2
LEAST_COUNT = 1e-3


def mixture_step(mixture: Mixture, frames: np.ndarray) -> tuple[Mixture, float]:
    """For (frames, F). The likelihood is for one frame."""
    sums, likelihood = np.zeros((len(mixture.shares), 1 + 2 * frames.shape[1])), 0.0
    for start in range(0, len(frames), BATCH_FRAMES):
        batch = frames[start : start + BATCH_FRAMES]
        posteriors, likelihoods = mixture.align(batch)
        sums += posteriors.T @ np.hstack([np.ones_like(batch[:, :1]), batch, batch**2])
        likelihood += likelihoods.sum(dtype=float)
    means, squares = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
    shares, variances = sums[:, 0] / len(frames), squares - means**2
    floor = VARIANCE_FLOOR * (shares @ squares - (shares @ means) ** 2)
    parts = shares, means, np.maximum(variances, floor)
    return Mixture(*(part.astype(frames.dtype) for part in parts)), likelihood / len(frames)


def split_mixture(mixture: Mixture, components: int, rng: np.random.Generator) -> Mixture:
    """Split the largest components in two, each at most once, to come nearer to this many."""
    largest = np.argsort(-mixture.shares)[: components - len(mixture.shares)]
    shares, means, variances = mixture.shares.copy(), mixture.means.copy(), mixture.variances
    shift = SPLIT_DEVIATIONS * np.sqrt(variances[largest]) * rng.standard_normal(means[largest].shape, means.dtype)
    shares[largest] /= 2
    means[largest] -= shift
    return Mixture(
        np.concatenate([shares, shares[largest]]),
        np.concatenate([means, means[largest] + 2 * shift]),
        np.concatenate([variances, variances[largest]]),
    )


def variability_step(model: Variability, counts: np.ndarray, first_order: np.ndarray) -> tuple[Variability, float]:
    """For sessions' Baum-Welch statistics. The likelihood is the gain over the UBM, for one frame."""
    (components, features, rank), likelihood = model.matrix.shape, 0.0
    weighted = np.zeros((components, rank * rank))
    crossed, total = np.zeros((components * features, rank)), np.zeros((rank, rank))
    for start in range(0, len(counts), BATCH_SESSIONS):
        batch = slice(start, start + BATCH_SESSIONS)
        projections = model.project(first_order[batch])
        moments, log_determinants = model.covariances(counts[batch])
        means = (moments @ projections[..., None])[..., 0]
        moments += means[:, :, None] * means[:, None]
        weighted += counts[batch].T @ moments.reshape(len(means), -1)
        crossed += first_order[batch].T @ means
        total += moments.sum(0)
        likelihood += 0.5 * ((means * projections).sum(dtype=float) - log_determinants.sum())
    squares = weighted.reshape(-1, rank, rank) + LEAST_COUNT * np.eye(rank)
    matrix = np.linalg.solve(squares, crossed.reshape(components, features, rank).mT).mT
    # Minimum divergence: fit the prior too, and fold it into T. EM then needs a few steps, not dozens.
    matrix = matrix @ np.linalg.cholesky(total / len(counts))
    # The prior has no preferred axes. Choose those in which the average Λ is diagonal.
    average = np.tensordot(matrix * counts.mean(0)[:, None, None], matrix, ([0, 1], [0, 1]))
    matrix = matrix @ np.linalg.eigh(average)[1][:, ::-1]
    return Variability(matrix.astype(model.matrix.dtype)), likelihood / counts.sum(dtype=float)


class Covariances(NamedTuple):
    """PLDA's two-covariance form: a speaker is drawn about the mean, and a session about its speaker."""

    mean: np.ndarray
    between: np.ndarray
    within: np.ndarray

    def diagonalised(self, dimensions: int) -> Plda:
        """Keep the directions that tell speakers apart best."""
        between, basis = scipy.linalg.eigh(self.between, self.within)
        return Plda(self.mean, basis[:, ::-1][:, :dimensions], between[::-1][:dimensions])


def plda_step(model: Covariances, ivectors: np.ndarray, speakers: np.ndarray) -> tuple[Covariances, float]:
    """For (N, R) i-vectors of (N,) speakers, who are numbered from 0. The likelihood is for one i-vector."""
    plda, sessions = model.diagonalised(len(model.mean)), np.bincount(speakers)[:, None]
    points, sums = plda.transform(ivectors), np.zeros((len(sessions), len(model.mean)))
    np.add.at(sums, speakers, points)
    variances = plda.between / (1 + sessions * plda.between)
    voices = variances * sums
    misfit = (points**2).sum() - (voices * sums).sum() + np.log1p(sessions * plda.between).sum()
    likelihood = -0.5 * (misfit / len(points) + np.linalg.slogdet(2 * np.pi * model.within)[1])

    shift, residuals, back = voices.mean(0), points - voices[speakers], np.linalg.inv(plda.basis)
    between = (voices - shift).T @ (voices - shift) / len(voices) + np.diag(variances.mean(0))
    within = (residuals.T @ residuals + np.diag((sessions * variances).sum(0))) / len(points)
    return Covariances(model.mean + shift @ back, back.T @ between @ back, back.T @ within @ back), float(likelihood)
