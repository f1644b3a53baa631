"""Agglomerative clustering of more groups than can all be compared with each other."""

from copy import replace

import numpy as np
from scipy import sparse

from streamdiar.inference.clustering import CountPrior, agglomerate
from streamdiar.inference.evidence import Comparer, Evidence

BATCH_GROUPS = 160


def cluster(
    model: Comparer, totals: Evidence, seconds: np.ndarray, prior: CountPrior, bonds: sparse.csr_array | None = None
) -> np.ndarray:
    """Speakers for (N,) groups in order of time. Neighbours are merged in batches first, so time is linear in N."""
    bonds = sparse.csr_array((len(seconds), len(seconds))) if bonds is None else bonds
    if len(seconds) <= max(BATCH_GROUPS, 4 * prior.least):
        return agglomerate(model, totals, seconds, np.arange(len(seconds)), prior, bonds)
    parts, count = [], 0
    for batch in np.array_split(np.arange(len(seconds)), -(-len(seconds) // BATCH_GROUPS)):
        # Only the likeliest merges: the doubtful ones wait until more of each voice has been gathered.
        surest = replace(prior, most=len(batch) // 2, least=len(batch) // 4, least_seconds=0)
        own = bonds[batch][:, batch]
        groups = agglomerate(model, totals.rows(batch), seconds[batch], np.arange(len(batch)), surest, own)
        parts.append(count + groups)
        count += groups.max() + 1
    groups = np.concatenate(parts)
    return cluster_groups(model, totals, seconds, groups, prior, bonds)


def cluster_groups(
    model: Comparer,
    evidence: Evidence,
    seconds: np.ndarray,
    groups: np.ndarray,
    prior: CountPrior,
    bonds: sparse.csr_array,
) -> np.ndarray:
    """The same for (N,) observations, which start in `groups` that are numbered from 0 in order of time."""
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    return cluster(model, evidence.grouped(groups), members @ seconds, prior, members @ bonds @ members.T)[groups]
