"""The VB-HMM: alternate between who the speakers are and which of them spoke each observation."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from streamdiar.inference.evidence import Evidence, Likelihood

LOWEST_LOG_EMISSION = -200.0  # keeps a path open through every state
BLOCK_OBSERVATIONS = 4096


@dataclass(frozen=True)
class Chain:
    """The prior on who speaks each of N observations."""

    stay: np.ndarray
    """(N,): the chance of keeping the previous observation's speaker. At 0 a new chain begins."""
    prior: np.ndarray
    """(S,): otherwise the speaker is drawn from this (eq. 6)."""
    cannot_link: Any
    """(R, R), symmetric, dense or sparse: the cost of giving two of the last R observations one speaker."""


class Fit(NamedTuple):
    posteriors: np.ndarray  # (N, S)
    evidence: Evidence  # as last refined
    lower_bound: float  # eq. 1, up to a constant; it leaves out cannot_link


def fit(
    model: Likelihood,
    chain: Chain,
    posteriors: np.ndarray,
    evidence: Evidence,
    iterations: int,
    refine: Callable[[np.ndarray], Evidence] | None = None,
) -> Fit:
    """Improve (N, S) posteriors. `refine` gives new evidence, given the last iteration's best speakers (N,)."""
    centre = model.centre(evidence.summed(posteriors))
    rivals, blocks = slice(len(posteriors) - chain.cannot_link.shape[0], None), _independent_blocks(chain.stay)
    for iteration in range(iterations):
        if refine and iteration:
            evidence = refine(posteriors.argmax(1))
        speakers = model.posterior(evidence.summed(posteriors), centre)  # eq. 4, 3
        scores, log_likelihood = np.zeros_like(posteriors), 0.0
        scores[rivals] -= chain.cannot_link @ posteriors[rivals] / 2  # each of a pair pays half
        for rows in blocks:
            log_emissions = scores[rows] + model.log_emissions(evidence.rows(rows), speakers)  # eq. 5
            scores[rows], block_likelihood = forward_backward(log_emissions, chain.stay[rows], chain.prior)
            log_likelihood += block_likelihood
        posteriors = scores
    return Fit(posteriors, evidence, log_likelihood - model.divergence(speakers, centre))


def speaker_prior(seconds: np.ndarray) -> np.ndarray:
    """Eq. 6's shares of speech, with a second more for everyone."""
    return (1 + seconds) / (1 + seconds).sum()


def forward_backward(log_emissions: np.ndarray, stay: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, float]:
    """Posteriors (N, S) and the log likelihood, in time linear in S. `stay[0]` must be 0."""
    peaks = log_emissions.max(1, keepdims=True)
    emissions = np.exp(np.maximum(log_emissions - peaks, LOWEST_LOG_EMISSION))
    from_past = _predict(emissions, stay, prior)
    # These transitions are reversible, so the backward pass is the forward pass on the reversed sequence.
    from_future = _predict(emissions[::-1], np.append(0, stay[:0:-1]), prior)[::-1]
    forward = from_past * emissions
    posteriors = forward * from_future / prior
    return posteriors / posteriors.sum(1, keepdims=True), float(np.log(forward.sum(1)).sum() + peaks.sum())


def _independent_blocks(stay: np.ndarray) -> list[slice]:
    """Whole chains, a few thousand observations at a time: hours of audio would fill the memory with temporaries."""
    if len(stay) <= BLOCK_OBSERVATIONS:
        return [slice(None)]
    starts = np.flatnonzero(stay == 0)
    edges = starts[np.diff(starts // BLOCK_OBSERVATIONS, prepend=-1) > 0].tolist()
    return [slice(start, stop) for start, stop in pairwise([*edges, len(stay)])]


def _predict(emissions: np.ndarray, stay: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """P(speaker of each observation | the observations before it)."""
    predicted = (1 - stay)[:, None] * prior
    for index in np.flatnonzero(stay).tolist():
        before, seen = predicted[index - 1], emissions[index - 1]
        predicted[index] += before * seen * (stay[index] / before.dot(seen))
    return predicted
