"""The BIC paper's method I: agglomerative clustering of cepstra by Euclidean or Mahalanobis distance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from streamdiar.bic.cepstra import static_cepstra
from streamdiar.bic.criterion import frame_sums, gaussians, limited, moment_size
from streamdiar.bic.listener import read_speech
from streamdiar.bic.pieces import cluster_pieces, speaker_turns
from streamdiar.inference.evidence import Evidence
from streamdiar.models import load_detector
from streamdiar.settings import Settings
from streamdiar.turns import Turn

PIECE_FRAMES = 80  # single frames, which the paper clusters, group by sound and not by speaker
MOST_FRAMES = 1000
STOP_DISTANCES = {"euclidean": 60.0, "mahalanobis": 38.0}


@dataclass(frozen=True)
class DistanceComparer:
    """Ward's linkage of mean cepstra, after multiplying them by `scale`."""

    scale: np.ndarray
    stop: float

    def merge_gains(self, totals: Evidence) -> np.ndarray:
        counts, means = limited(totals, MOST_FRAMES).weight, totals.moment / totals.weight[:, None] @ self.scale
        squares = ((means[:, None] - means) ** 2).mean(2)  # eq. 1, 2
        return self.stop - squares / (1 / counts[:, None] + 1 / counts)


def label(blocks: Iterable[np.ndarray], settings: Settings) -> Iterator[Turn]:
    size, pieces, sums = settings.coefficients, [], []

    def describe(_: np.ndarray, power: np.ndarray, features: np.ndarray) -> np.ndarray:
        return static_cepstra(power, features, settings.cepstra)[:, 13 - size : 13]  # column 0 is the energy

    overall = np.zeros((1, moment_size(size)))
    for frames, rows in read_speech(blocks, load_detector(settings), describe, size, settings):
        if len(frames):
            overall += frame_sums(rows[None]).moment
            for part in np.array_split(np.arange(len(frames)), max(1, round(len(frames) / PIECE_FRAMES))):
                pieces.append(frames[part])
                sums.append(rows[part].sum(0, dtype=float))
    if not pieces:
        return
    totals = Evidence(np.array([len(piece) for piece in pieces], float), np.array(sums))
    covariance = gaussians(Evidence(totals.weight.sum(keepdims=True), overall))[1][0]  # eq. 3
    if settings.metric == "euclidean":
        covariance = covariance.diagonal().mean() * np.eye(size)  # only a unit of length
    comparer = DistanceComparer(np.linalg.inv(np.linalg.cholesky(covariance)).T, STOP_DISTANCES[settings.metric])
    yield from speaker_turns(pieces, cluster_pieces(comparer, totals, settings))
