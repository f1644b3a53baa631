"""How to hold a float network's tensors in bytes, from the values that they take on examples."""

import numpy as np
import onnx

from streamdiar.networks.graphs import subgraph
from streamdiar.networks.int8 import MIDDLE, Bytes
from streamdiar.networks.sessions import start_session

LEAST_SHARE = 0.5  # of the median peak: a channel that the examples hardly wake may still have work elsewhere
TINY = 1e-9


class Ranges:
    """`headroom` is the range that the bytes hold, as a multiple of the range that the examples reach."""

    def __init__(self, network: onnx.ModelProto, names: list[str], examples: list[np.ndarray]) -> None:
        features = network.graph.input[0].name
        session = start_session(subgraph(network, [features], names), 1)
        summaries = [[_summary(tensor) for tensor in session.run(None, {features: one[None]})] for one in examples]
        self._summaries = dict(zip(names, map(np.array, zip(*summaries, strict=True)), strict=True))

    def mean(self, name: str) -> np.ndarray:
        return self._summaries[name][:, 2].mean(0)

    def positive(self, name: str, headroom: float, *, alike: bool = False) -> Bytes:
        """For the output of a ReLU. `alike` gives all channels one scale."""
        peaks = self._peaks(name, alike)
        return Bytes(np.maximum(peaks, LEAST_SHARE * np.median(peaks)) * headroom / 255, 0, self.mean(name))

    def signed(self, name: str, headroom: float, *, alike: bool = False) -> Bytes:
        return Bytes(self._peaks(name, alike) * headroom / (255 - MIDDLE), MIDDLE, self.mean(name))

    def shifted(self, name: str, headroom: float, floor: float = -np.inf) -> Bytes:
        """With a zero for each channel, which suits those that stay far from 0."""
        low, high = self._summaries[name][:, 0].min(0), self._summaries[name][:, 1].max(0)
        margin = (high - low) * (headroom - 1) / 2 + TINY
        low = np.maximum(low - margin, floor)
        scale = (high + margin - low) / 255
        return Bytes(scale, -low / scale, self.mean(name))

    def _peaks(self, name: str, alike: bool) -> np.ndarray:
        peaks = np.abs(self._summaries[name]).max((0, 1)) + TINY
        return np.full_like(peaks, peaks.max()) if alike else peaks


def _summary(tensor: np.ndarray) -> np.ndarray:
    channels = tensor.reshape(tensor.shape[1], -1)
    return np.array([channels.min(1), channels.max(1), channels.mean(1)], float)
