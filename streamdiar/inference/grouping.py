"""Agglomerative clustering of more groups than can all be compared with each other."""

from copy import replace

import numpy as np

from streamdiar.inference.clustering import CountPrior, agglomerate
from streamdiar.inference.evidence import Comparer, Evidence

BATCH_GROUPS = 160


def cluster(model: Comparer, totals: Evidence, seconds: np.ndarray, prior: CountPrior) -> np.ndarray:
    """Speakers for (N,) groups in order of time. Neighbours are merged in batches first, so time is linear in N."""
    if len(seconds) <= max(BATCH_GROUPS, 4 * prior.least):
        return agglomerate(model, totals, seconds, np.arange(len(seconds)), prior)
    parts, merged, count = [], [], 0
    for batch in np.array_split(np.arange(len(seconds)), -(-len(seconds) // BATCH_GROUPS)):
        # Only the likeliest merges: the doubtful ones wait until more of each voice has been gathered.
        surest = replace(prior, most=len(batch) // 2, least=len(batch) // 4, least_seconds=0)
        groups = agglomerate(model, totals.rows(batch), seconds[batch], np.arange(len(batch)), surest)
        merged.append(totals.rows(batch).grouped(groups))
        parts.append(count + groups)
        count += groups.max() + 1
    groups = np.concatenate(parts)
    return cluster(model, Evidence.joined(*merged), np.bincount(groups, seconds), prior)[groups]
