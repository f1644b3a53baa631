"""Cuts a speaker network at its statistics pooling."""

from pathlib import Path

import numpy as np
import onnx

from streamdiar.networks.campplus_masks import mask_once_for_each_span
from streamdiar.networks.graphs import read_network, subgraph
from streamdiar.networks.sessions import start_session

TOLERANCE = 0.03  # leaves room for networks that pool the unbiased standard deviation


def derive(path: Path, probe: np.ndarray) -> dict[str, np.ndarray]:
    """The trunk's graph and stride, the head's matrix and bias, if they reproduce the whole on `probe`."""
    network = read_network(path)
    mask_once_for_each_span(network)
    trunk_output, pooled = _find_pooling(network)
    features, embedding = network.graph.input[0].name, network.graph.output[0].name

    def run(first: str, last: str, values: np.ndarray) -> np.ndarray:
        return start_session(subgraph(network, [first], [last]), 1).run(None, {first: values})[0]

    frames = run(features, trunk_output, probe[None])
    size = 2 * frames[..., 0].size
    # A linear head is known by its answers to zero and to each unit vector.
    answers = run(pooled, embedding, np.eye(1 + size, size, -1, np.float32))
    pooling, expected = (run(trunk_output, last, frames).ravel() for last in (pooled, embedding))
    floor = pooling[size // 2 :].min()
    statistics = np.concatenate([frames.mean(-1).ravel(), np.maximum(frames.std(-1).ravel(), floor)])
    if not (_agree(statistics, pooling) and _agree(pooling @ (answers[1:] - answers[0]) + answers[0], expected)):
        raise ValueError("its output is not linear in the mean and standard deviation of its frames")
    return {
        "trunk": subgraph(network, [features], [trunk_output]),
        "head": answers[1:] - answers[0],
        "bias": answers[0],
        "stride": np.array(round(len(probe) / frames.shape[-1])),
    }


def _agree(found: np.ndarray, expected: np.ndarray) -> bool:
    return bool(np.linalg.norm(found - expected) <= TOLERANCE * np.linalg.norm(expected))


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
