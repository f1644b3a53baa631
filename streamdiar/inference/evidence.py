"""What the VB-HMM and the clustering work on, and what they ask of a model of voices."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse


class Evidence(NamedTuple):
    """What N observations say about their speakers. It is additive, like the statistics that it comes from."""

    weight: np.ndarray  # (N,)
    moment: np.ndarray  # (N, size): sums, whose meaning is the model's

    @classmethod
    def joined(cls, *parts: Evidence) -> Evidence:
        return cls(np.concatenate([part.weight for part in parts]), np.concatenate([part.moment for part in parts]))

    def rows(self, which: np.ndarray | slice) -> Evidence:
        return Evidence(self.weight[which], self.moment[which])

    def summed(self, shares: np.ndarray) -> Evidence:
        """Eq. 4: the evidence for each of S speakers, given each observation's (N, S) shares."""
        moment = shares.T.astype(self.moment.dtype, copy=False) @ self.moment
        return Evidence(self.weight @ shares, moment.astype(float, copy=False))

    def grouped(self, groups: np.ndarray) -> Evidence:
        """The same for (N,) whole group numbers, in time that does not grow with the number of groups."""
        members = sparse.csr_array((np.ones(len(groups), self.moment.dtype), (groups, np.arange(len(groups)))))
        return Evidence(members @ self.weight, (members @ self.moment).astype(float, copy=False))


class Comparer(Protocol):
    def merge_gains(self, totals: Evidence) -> np.ndarray:
        """(S, S): log odds that two groups are one person."""


class Likelihood(Comparer, Protocol):
    def points(self, evidence: Evidence) -> np.ndarray:
        """(N, dimensions), in a space where near means alike."""

    def scatter(self, first: Evidence, second: Evidence, seconds: np.ndarray) -> np.ndarray:
        """Two additive sums about how much one voice varies, from pairs of observations that stand for `seconds`."""

    def scaled(self, scatter: np.ndarray) -> Likelihood:
        """The model of a recording with that scatter."""

    def centre(self, totals: Evidence) -> np.ndarray:
        """What these speakers share: the mean of their prior."""

    def posterior(self, totals: Evidence, centre: np.ndarray) -> Any:
        """Eq. 3: the speakers."""

    def log_emissions(self, evidence: Evidence, speakers: Any) -> np.ndarray:
        """Eq. 5 as (N, S), without G, which no speaker changes, and with the trace term that the paper omits."""

    def divergence(self, speakers: Any, centre: np.ndarray) -> float:
        """Kullback-Leibler divergence of the speakers' posteriors from their prior."""
