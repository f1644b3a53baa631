"""What the classic methods share: from pieces of speech to speakers, and from those to turns."""

from collections.abc import Iterator

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.inference.clustering import CountPrior
from streamdiar.inference.decisions import make_turns
from streamdiar.inference.evidence import Comparer, Evidence
from streamdiar.inference.grouping import cluster
from streamdiar.settings import Settings
from streamdiar.turns import Turn, anonymous

LEAST_SECONDS = 3.0  # of a speaker


def cluster_pieces(comparer: Comparer, totals: Evidence, settings: Settings) -> np.ndarray:
    """Speakers for pieces in order of time, whose weights count frames."""
    prior = CountPrior(0, LEAST_SECONDS, settings.most_speakers, settings.least_speakers)
    return cluster(comparer, totals, totals.weight / FRAME_RATE, prior)


def speaker_turns(frames: list[np.ndarray], speakers: np.ndarray) -> Iterator[Turn]:
    """From each piece's frame numbers and speaker. These methods give no probabilities, so confidence is 1."""
    numbers: dict[int, int] = {}
    for own, speaker in zip(frames, speakers.tolist(), strict=True):
        yield from piece_turns(own, anonymous(numbers.setdefault(speaker, len(numbers))))


def piece_turns(frames: np.ndarray, speaker: str) -> tuple[Turn, ...]:
    return make_turns(np.ones((1, len(frames)), bool), frames[None], np.zeros(1, int), np.ones(1), lambda _: speaker)
