"""segmentation-3.0, rebuilt for a sliding window: each sample is filtered once, and the LSTMs run in int8.

The network normalises its window, filters it, and keeps the largest magnitude of every three outputs.
Filtering is linear, so we filter raw samples and keep the middle and half-range of each three. For any
window, max |gain * (output + offset)| is then gain * (|middle + offset| + half-range), exactly.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from streamdiar.errors import StreamdiarError
from streamdiar.runtime import HubFile, read_network, start_session, subgraph

SEGMENTATION = HubFile(
    "onnx-community/pyannote-segmentation-3.0",
    "onnx/model.onnx",
    "733a93b6473d019a773298e08cefa686894b1854",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    ways_out="pass a copy of that file with --activity-model, or use --activity energy, which needs no download",
)

FILTERS = 80
FILTER_TAPS = 251
FILTER_STRIDE = 10
ROW_SAMPLES = 3 * FILTER_STRIDE
FILTER_HISTORY = 250  # samples that `filter` needs before those that it is asked about
OUTPUT_SAMPLES = 270
OUTPUT_FIELD = 991
QUIETEST_LEVEL = 3e-5  # about the last bit of 16-bit audio: anything fainter is not amplified further
INT8_LIMIT = 63  # larger weights overflow the 16-bit sums of processors without VNNI


class Segmenter:
    def __init__(self, path: Path, threads: int) -> None:
        network = read_network(path)
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in network.graph.initializer}
        filters = [name for name, values in weights.items() if values.shape == (FILTERS, 1, FILTER_TAPS)]
        norms = [node for node in network.graph.node if node.op_type == "InstanceNormalization"]
        if len(filters) != 1 or len(norms) != 4:
            raise StreamdiarError(f"{path} is not the ONNX export of segmentation-3.0")
        self._scale, self._shift = (weights[name].item() for name in norms[0].input[1:])
        self._filter_sums = weights[filters[0]].sum((1, 2))
        _quantise_lstms(network, weights)
        _split_after_filters(network, filters[0], norms[1])
        self._filters = start_session(subgraph(network, ["samples"], ["middle_out", "half_range_out"]), threads)
        inputs = ["middle", "half_range", "offset", "gain"]
        self._classifier = start_session(subgraph(network, inputs, [network.graph.output[0].name]), threads)

    def filter(self, samples: np.ndarray) -> list[np.ndarray]:
        """Middles and half-ranges, each (rows, FILTERS), for the samples after the first FILTER_HISTORY."""
        return [part[0] for part in self._filters.run(None, {"samples": samples[None, None]})]

    def classify(self, samples: np.ndarray, middle: np.ndarray, half_range: np.ndarray) -> np.ndarray:
        """Probabilities (outputs, 7) of nobody, A, B, C, AB, AC and BC in a window and its filtered rows."""
        gain = self._scale / max(float(samples.std()), QUIETEST_LEVEL)
        offset = (self._shift / gain - float(samples.mean())) * self._filter_sums
        inputs = {"middle": middle[None], "half_range": half_range[None], "offset": offset}
        return np.exp(self._classifier.run(None, inputs | {"gain": np.array(gain, np.float32)})[0][0])


def _split_after_filters(network: onnx.ModelProto, filters: str, next_node: onnx.NodeProto) -> None:
    node = helper.make_node
    next_node.input[0] = "magnitude"
    nodes = [
        node("Conv", ["samples", filters], ["filtered"], strides=[FILTER_STRIDE]),
        node("Constant", [], ["half"], value_float=0.5),
        node("Mul", ["filtered", "half"], ["halved"]),
        node("Neg", ["halved"], ["negated"]),
        node("MaxPool", ["halved"], ["high"], kernel_shape=[3], strides=[3]),
        node("MaxPool", ["negated"], ["minus_low"], kernel_shape=[3], strides=[3]),
        node("Sub", ["high", "minus_low"], ["middles"]),
        node("Add", ["high", "minus_low"], ["half_ranges"]),
        node("Transpose", ["middles"], ["middle_out"], perm=[0, 2, 1]),
        node("Transpose", ["half_ranges"], ["half_range_out"], perm=[0, 2, 1]),
        node("Add", ["middle", "offset"], ["shifted"]),
        node("Abs", ["shifted"], ["distance"]),
        node("Add", ["distance", "half_range"], ["largest"]),
        node("Mul", ["largest", "gain"], ["scaled"]),
        node("Transpose", ["scaled"], ["magnitude"], perm=[0, 2, 1]),
    ]
    for new_node in reversed(nodes):
        network.graph.node.insert(0, new_node)


def _quantise_lstms(network: onnx.ModelProto, weights: dict[str, np.ndarray]) -> None:
    """In memory, where onnxruntime.quantization would need temporary files and sympy at every start."""
    network.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for node in network.graph.node:
        if node.op_type != "LSTM":
            continue
        node.op_type, node.domain = "DynamicQuantizeLSTM", "com.microsoft"
        node.input.append("")  # no peepholes
        for position in (1, 2):
            name = node.input[position]
            matrix = weights[name].transpose(0, 2, 1)
            scale = np.abs(matrix).max(1) / INT8_LIMIT
            parts = {
                f"{name}.int8": np.round(matrix / scale[:, None]).astype(np.int8),
                f"{name}.scale": scale,
                f"{name}.zero": np.zeros(scale.shape, np.int8),
            }
            network.graph.initializer.extend(numpy_helper.from_array(part, key) for key, part in parts.items())
            node.input[position] = f"{name}.int8"
            node.input.extend([f"{name}.scale", f"{name}.zero"])
