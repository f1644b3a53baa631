"""What the classic methods share: from pieces of speech to speakers, and from those to turns."""

from collections.abc import Iterator

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.inference.clustering import CountPrior
from streamdiar.inference.decisions import make_turns
from streamdiar.inference.evidence import Comparer, Evidence
from streamdiar.offline.grouping import cluster
from streamdiar.settings import Settings
from streamdiar.turns import Turn, anonymous


def cluster_pieces(
    comparer: Comparer, totals: Evidence, frames: list[np.ndarray], least_seconds: float, settings: Settings
) -> Iterator[Turn]:
    """Turns for pieces in order of time, given each one's sums and frame numbers. Confidence is not estimated."""
    prior = CountPrior(0, least_seconds, settings.most_speakers, settings.least_speakers)
    speakers = cluster(comparer, totals, np.array([len(own) for own in frames]) / FRAME_RATE, prior)
    numbers: dict[int, int] = {}
    for own, speaker in zip(frames, speakers.tolist(), strict=True):
        yield from piece_turns(own, anonymous(numbers.setdefault(speaker, len(numbers))))


def piece_turns(frames: np.ndarray, speaker: str) -> tuple[Turn, ...]:
    return make_turns(np.ones((1, len(frames)), bool), frames[None], np.zeros(1, int), np.ones(1), lambda _: speaker)
