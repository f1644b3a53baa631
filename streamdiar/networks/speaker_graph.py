"""Cuts a speaker network at its statistics pooling."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node

from streamdiar.networks.campplus import Int8Trunk, is_campplus
from streamdiar.networks.graphs import read_network, subgraph
from streamdiar.networks.sessions import start_session

TOLERANCE = 0.03  # leaves room for networks that pool the unbiased standard deviation
LEAST_INT8_COSINE = 0.95  # two stretches of one voice have about 0.6
CHECKED_EVERY = 5  # of the examples: the others calibrate


def derive(path: Path, probe: np.ndarray, examples: Callable[[], list[np.ndarray]] | None) -> dict[str, np.ndarray]:
    """The trunk's graph and stride, the head's matrix and bias, if they reproduce the whole on `probe`.

    With `examples` of its input, CAM++'s trunk is in 8 bits, unless that disagrees with the original.
    """
    network = read_network(path)
    _average_short_spans_as_trained(network)
    trunk_output, pooled = _find_pooling(network)
    features, embedding = network.graph.input[0].name, network.graph.output[0].name
    time_first = [make_node("Flatten", [trunk_output], ["rows"], axis=-1), make_node("Transpose", ["rows"], ["frames"])]
    network.graph.node.extend(time_first)
    original = start_session(subgraph(network, [features], ["frames", pooled, embedding]), 1)

    frames, pooling, expected = (tensor.squeeze() for tensor in original.run(None, {features: probe[None]}))
    size = 2 * frames.shape[1]
    # A linear head is known by its answers to zero and to each unit vector.
    head_alone = start_session(subgraph(network, [pooled], [embedding]), 1)
    [answers] = head_alone.run(None, {pooled: np.eye(1 + size, size, -1, np.float32)})
    head, bias = answers[1:] - answers[0], answers[0]

    def embed(frames: np.ndarray) -> np.ndarray:
        least_deviation = pooling[size // 2 :].min()  # its pooling may have a floor
        return np.concatenate([frames.mean(0), np.maximum(frames.std(0), least_deviation)]) @ head + bias

    if not np.linalg.norm(embed(frames) - expected) <= TOLERANCE * np.linalg.norm(expected):
        raise ValueError("its output is not linear in the mean and standard deviation of its frames")
    parts = {"head": head, "bias": bias, "stride": np.array(round(len(probe) / len(frames)))}
    if examples and is_campplus(network):
        blocks = examples()
        checked = [one[None] for one in blocks[::CHECKED_EVERY]]
        wanted = [original.run([embedding], {features: one})[0].ravel() for one in checked]
        del original  # before calibration starts a session of its own
        with suppress(Exception):  # another export may be laid out in any way, and then stays as it is
            trunk = Int8Trunk(network, [one for index, one in enumerate(blocks) if index % CHECKED_EVERY]).build()
            session = start_session(trunk, 1)
            found = [embed(session.run(None, {"features": one})[0]) for one in checked]
            if all(_cosine(*pair) >= LEAST_INT8_COSINE for pair in zip(found, wanted, strict=True)):
                return parts | {"trunk": trunk}
    return parts | {"trunk": subgraph(network, [features], ["frames"])}


def _average_short_spans_as_trained(network: onnx.ModelProto) -> None:
    """torch divides a short last span by its own length. onnxruntime does so only if padding is not to count."""
    for node in network.graph.node:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if "count_include_pad" in attributes and not ("pads" in attributes and any(attributes["pads"].ints)):
            attributes["count_include_pad"].i = 0


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float(first @ second / np.sqrt((first @ first) * (second @ second)))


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
