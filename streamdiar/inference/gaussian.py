"""The Gaussian speaker model: a voice is a point, and an embedding is that point plus noise.

Variances are totals over the embedding's dimensions, and log likelihoods count `dimensions` independent ones.
That is fewer than the embedding has, because its dimensions are correlated and its noise is not quite Gaussian.
The weight of its evidence is a precision, and the moment is that precision times the embedding.
"""

from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamdiar.inference.evidence import Evidence

USUAL_SECONDS = 4.0  # the calibration counts as this much speech against a recording's own scatter


class Speakers(NamedTuple):
    """The posterior of each speaker's voice."""

    mean: np.ndarray  # (S, size)
    variance: np.ndarray  # (S,)


@dataclass(frozen=True)
class GaussianModel:
    dimensions: float
    speaker_variance: float
    """How far one recording's voices lie from their common centre."""
    shared_variance: float
    """How far that centre, which is the room and the channel, lies from the origin."""
    drift_variance: float
    """How far apart two long stretches of one voice stay, however long they are."""
    noise_variance: float
    """The noise of an embedding that more speech does not remove."""
    noise_seconds: float
    """The noise that it does remove: this, divided by the seconds of speech."""
    usual_scatter: float = 1.0
    """How far apart neighbouring embeddings of one voice usually are, as a share of what that noise would make it."""
    scale: float = 1.0
    """Of the noise and the drift in the recording at hand."""

    def observe(self, embeddings: np.ndarray, seconds_behind: np.ndarray, own_seconds: np.ndarray) -> Evidence:
        """Evidence from (N, size) embeddings of enhanced segments.

        These share frames, so each gets only its own share of its embedding's precision: a second counts once.
        """
        noise = self.noise_variance + self.noise_seconds / seconds_behind
        precision = own_seconds / seconds_behind / noise
        # Only an embedding's direction is trusted. Its length is that of a unit voice plus its noise.
        rescale = np.sqrt((1 + noise) / (np.einsum("nd,nd->n", embeddings, embeddings) + 1e-20))
        return Evidence(precision, embeddings * (precision * rescale).astype(embeddings.dtype)[:, None])

    def points(self, evidence: Evidence) -> np.ndarray:
        return evidence.moment / evidence.weight[:, None]

    def scatter(self, first: Evidence, second: Evidence, seconds: np.ndarray) -> np.ndarray:
        """Sums of these pairs' cosine distances, each as a share of the expected one, and of their weights."""
        one, other = self.points(first), self.points(second)
        lengths = np.sqrt(np.einsum("nd,nd->n", one, one) * np.einsum("nd,nd->n", other, other))
        distances = np.maximum(lengths - np.einsum("nd,nd->n", one, other), 0)
        return np.array([seconds @ (distances / np.maximum(lengths - 1, 1e-6)), seconds.sum()])

    def scaled(self, scatter: np.ndarray) -> GaussianModel:
        """A narrow channel or a steady noise draws all embeddings together, and a lively room spreads them."""
        total, seconds = scatter
        return replace(self, scale=(total / self.usual_scatter + USUAL_SECONDS) / (seconds + USUAL_SECONDS))

    def centre(self, totals: Evidence) -> np.ndarray:
        """The posterior mean of what these speakers share."""
        weights = 1 / (self.scale + self.speaker_variance * totals.weight)
        return weights @ totals.moment / (1 / self.shared_variance + weights @ totals.weight)

    def posterior(self, totals: Evidence, centre: np.ndarray) -> Speakers:
        """Eq. 3."""
        variance = 1 / (1 / self.speaker_variance + totals.weight / self.scale)
        return Speakers((centre / self.speaker_variance + totals.moment / self.scale) * variance[:, None], variance)

    def log_emissions(self, evidence: Evidence, speakers: Speakers) -> np.ndarray:
        """Eq. 5."""
        second_moment = np.einsum("sd,sd->s", speakers.mean, speakers.mean) + speakers.variance
        return (self.dimensions / self.scale) * (
            evidence.moment @ speakers.mean.T.astype(evidence.moment.dtype)
            - 0.5 * evidence.weight[:, None] * second_moment
        )

    def divergence(self, speakers: Speakers, centre: np.ndarray) -> float:
        ratio = speakers.variance / self.speaker_variance
        distance = ((speakers.mean - centre) ** 2).sum(1) / self.speaker_variance
        return 0.5 * self.dimensions * float((ratio + distance - 1 - np.log(ratio)).sum())

    def merge_gains(self, totals: Evidence) -> np.ndarray:
        """(S, S): how much the marginal likelihood of all speakers rises if two of them are one person.

        The voices and their common centre are integrated out, so there is no threshold on similarity: the same
        distance means less between short stretches, and less in a recording whose voices are all alike.
        """
        between, n = self.speaker_variance, 1 / (self.scale * (self.drift_variance + 1 / totals.weight))
        gram = totals.moment @ totals.moment.T
        # A group's direction alone counts, as an embedding's does: its length says only how alike its parts are.
        rescale = n * np.sqrt((1 + self.scale / totals.weight) / (gram.diagonal() + 1e-20))
        gram = gram * rescale * rescale[:, None]
        square, weight = gram.diagonal(), 1 / (1 + between * n)
        pair_n = n[:, None] + n
        pair_weight = 1 / (1 + between * pair_n)
        alone = between * weight * square + np.log(weight)
        merged = between * pair_weight * (square[:, None] + square + 2 * gram) + np.log(pair_weight)

        # The centre's moment is the weighted sum of the speakers'. A merge changes two of those weights.
        projection, centre_precision = gram @ weight, 1 / self.shared_variance + weight @ n
        centre_square = weight @ projection
        change = pair_weight - weight[:, None]
        one_side = change * (2 * projection[:, None] + change * square[:, None] + change.T * gram)
        new_square = centre_square + one_side + one_side.T
        new_precision = centre_precision + change * n[:, None] + change.T * n
        shared = new_square / new_precision - centre_square / centre_precision
        shared -= np.log(np.abs(new_precision) / centre_precision)
        return 0.5 * self.dimensions * (merged - alone[:, None] - alone + shared)
