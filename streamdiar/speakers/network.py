"""A speaker network cut at its statistics pooling, so that each frame passes through its trunk about once."""

import hashlib
from pathlib import Path

import numpy as np
import onnx

from streamdiar.clock import FRAME_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.features import BANDS
from streamdiar.inference.enhancement import enhance
from streamdiar.inference.evidence import Evidence
from streamdiar.runtime import read_network, start_session, subgraph
from streamdiar.speakers.calibration import Calibration

PROBE_FRAMES = 400
PROBE_TOLERANCE = 0.03  # leaves room for networks that pool the unbiased standard deviation
KALDI_POWER_FLOOR = float(np.finfo(np.float32).eps)


class SpeakerNetwork:
    """Any ONNX graph of the form: filterbanks, a trunk, mean and standard deviation over time, a linear head."""

    def __init__(self, path: Path, calibration: Calibration, threads: int) -> None:
        self.voices, self.opening_cost = calibration, calibration.opening_cost
        network = read_network(path)
        self.fingerprint = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        try:
            self._cut(network, threads)
        except Exception as error:  # onnxruntime's errors share no base class
            cause = str(error).strip().partition("\n")[0]
            raise StreamdiarError(f"{path} is not a speaker network that streamdiar can use: {cause}") from error

    def frame_outputs(self, features: np.ndarray) -> np.ndarray:
        if self.voices.subtract_mean:
            features = np.maximum(features, float(np.log(KALDI_POWER_FLOOR / self.voices.sample_scale**2)))
            features = features - features.mean(0)
        return _time_first(self._trunk.run(None, {self._input: features[None]})[0])

    def statistics(self, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Count, sum and sum of squares."""
        weights = weights[:, None]
        return np.concatenate([weights.sum(2, keepdims=True), weights @ outputs, weights @ outputs**2], 2)[:, 0]

    def observe(self, statistics: np.ndarray, weights: np.ndarray, seconds: np.ndarray) -> Evidence:
        return self.voices.observe(self.embed(enhance(statistics, weights)), weights @ seconds, seconds)

    def embed(self, statistics: np.ndarray) -> np.ndarray:
        """What the whole network would give for the frames behind each row of statistics."""
        moments = statistics[..., 1:] / statistics[..., :1]
        mean, square = moments[..., : self.channels], moments[..., self.channels :]
        np.sqrt(np.maximum(square - mean**2, self.voices.variance_floor), out=square)
        return moments @ self._head + self._bias

    def _cut(self, network: onnx.ModelProto, threads: int) -> None:
        _treat_blocks_as_one_segment(network)
        trunk_output, pooled = _find_pooling(network)
        self._input, output = network.graph.input[0].name, network.graph.output[0].name
        self._trunk = start_session(subgraph(network, [self._input], [trunk_output]), threads)
        probe = np.random.default_rng(0).standard_normal((1, PROBE_FRAMES, BANDS), np.float32)
        [frames] = self._trunk.run(None, {self._input: probe})
        rest = start_session(subgraph(network, [trunk_output], [output]), threads)
        expected, outputs = rest.run(None, {trunk_output: frames})[0].ravel(), _time_first(frames)
        self.stride, self.channels = round(PROBE_FRAMES / len(outputs)), outputs.shape[1]
        self.evidence_size = len(expected)
        self.context_frames = round(self.voices.context_seconds * FRAME_RATE / self.stride) * self.stride

        # A linear head is known by its answers to zero and to each unit vector.
        head = start_session(subgraph(network, [pooled], [output]), threads)
        answers = head.run(None, {pooled: np.eye(1 + 2 * self.channels, 2 * self.channels, -1, np.float32)})[0]
        self._bias, self._head = answers[0], answers[1:] - answers[0]

        found = self.embed(self.statistics(outputs[None], np.ones((1, len(outputs)), np.float32)))[0]
        if not np.linalg.norm(found - expected) <= PROBE_TOLERANCE * np.linalg.norm(expected):
            raise ValueError("its output is not linear in the mean and standard deviation of its frames")


def _time_first(frames: np.ndarray) -> np.ndarray:
    return frames.reshape(-1, frames.shape[-1]).T


def _treat_blocks_as_one_segment(network: onnx.ModelProto) -> None:
    """Each layer of CAM++ adds the mean of its input to the mean of each 2 s of it. A live block is shorter than that.

    So the two are the same, and the layer's mask need be computed only once for a block, not for each frame.
    """
    pooled = {node.input[0] for node in network.graph.node if node.op_type == "AveragePool"}
    means = {node.output[0] for node in network.graph.node if node.op_type == "ReduceMean" and node.input[0] in pooled}
    for node in network.graph.node:
        if node.op_type == "Add" and node.input[0] in means:
            node.input[1] = node.input[0]


def _find_pooling(network: onnx.ModelProto) -> tuple[str, str]:
    """The tensors before and after the last concatenation that begins with a mean."""
    producers = {output: node for node in network.graph.node for output in node.output}
    for node in reversed(network.graph.node):
        if node.op_type == "Concat":
            source = producers.get(node.input[0])
            while source and source.op_type in ("Flatten", "Reshape", "Squeeze"):
                source = producers.get(source.input[0])
            if source and source.op_type == "ReduceMean":
                return source.input[0], node.output[0]
    raise ValueError("it has no statistics pooling layer")
