"""The diarization error rate, as NIST's md-eval and pyannote.metrics define it."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from streamdiar.turns import Turn


@dataclass(frozen=True)
class Errors:
    """Seconds. Where two people speak at once, each counts."""

    speech: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0

    def __add__(self, other: Errors) -> Errors:
        return Errors(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def rate(self, seconds: float) -> float:
        """As a share of the reference's speech. With no speech to find, any error is a whole one."""
        return seconds / self.speech if self.speech else float(seconds > 0)

    @property
    def der(self) -> float:
        return self.rate(self.missed + self.false_alarm + self.confusion)


def score(
    reference: Iterable[Turn],
    hypothesis: Iterable[Turn],
    *,
    collar: float = 0.0,
    spans: Sequence[tuple[float, float]] | None = None,
    skip_overlap: bool = False,
) -> Errors:
    """Errors under the best one-to-one pairing of speakers.

    Only `spans` are scored, if given. `collar` seconds on each side of every reference boundary are not.
    The pairing is chosen on the scored time, as in pyannote.metrics; md-eval chooses it before collars and overlap go.
    """
    reference, hypothesis = ([turn for turn in turns if turn.duration > 0] for turns in (reference, hypothesis))
    true_spans, found_spans = (_spans((turn.start, turn.end) for turn in turns) for turns in (reference, hypothesis))
    collars, scored_spans = true_spans.reshape(-1, 1) + np.array([-collar, collar]), _spans(spans or ())
    edges = np.unique(np.concatenate([true_spans, found_spans, collars, scored_spans]))
    if len(edges) < 2:
        return Errors()
    true, found = _speaking(reference, true_spans, edges), _speaking(hypothesis, found_spans, edges)
    true_count, found_count = true.sum(0), found.sum(0)

    seconds = np.diff(edges) * ~_covered(collars, edges)
    if spans is not None:
        seconds *= _covered(scored_spans, edges)
    if skip_overlap:
        seconds *= true_count < 2
    correct = _best_pairing_seconds((true * seconds) @ found.T)
    return Errors(
        speech=float(seconds @ true_count),
        missed=float(seconds @ np.maximum(true_count - found_count, 0)),
        false_alarm=float(seconds @ np.maximum(found_count - true_count, 0)),
        confusion=max(0.0, float(seconds @ np.minimum(true_count, found_count) - correct)),
    )


def _best_pairing_seconds(agreement: sparse.csr_array) -> float:
    """The matching must be full and its weights not zero. So each row gets a spare column, and all gain a second."""
    count, weights = agreement.shape[0], agreement.copy()
    if not agreement.nnz:
        return 0.0
    weights.data += 1
    weights = sparse.hstack([weights, sparse.eye_array(count)], "csr")
    weights.indices, weights.indptr = (
        weights.indices.astype(np.int32),
        weights.indptr.astype(np.int32),
    )  # for SciPy 1.13
    return float((weights[min_weight_full_bipartite_matching(weights, maximize=True)] - 1).sum())


def _spans(pairs: Iterable[tuple[float, float]]) -> np.ndarray:
    return np.array(list(pairs), float).reshape(-1, 2)


def _covered(spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Which intervals between edges lie in any span."""
    opened, closed = (np.bincount(side, minlength=len(edges)) for side in np.searchsorted(edges, spans.T))
    return np.cumsum(opened - closed)[:-1] > 0


def _speaking(turns: list[Turn], spans: np.ndarray, edges: np.ndarray) -> sparse.csr_array:
    """(speakers, intervals) of 0 and 1; sparse, because a poor hypothesis can have a speaker for every turn."""
    names, speakers = np.unique([turn.speaker for turn in turns], return_inverse=True)
    first, stop = np.searchsorted(edges, spans.T)
    lengths = stop - first
    intervals = np.arange(lengths.sum()) + np.repeat(stop - lengths.cumsum(), lengths)
    cells = np.repeat(speakers, lengths), intervals
    return sparse.csr_array((np.ones(len(intervals)), cells), (len(names), len(edges) - 1)).sign()
