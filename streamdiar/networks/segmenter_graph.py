"""Rewrites the ONNX export of segmentation-3.0 so that it can be cut into the stages that `Segmenter` runs."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.helper import make_node

from streamdiar.errors import StreamdiarError
from streamdiar.networks.graphs import read_network, subgraph
from streamdiar.networks.segmenter_layout import (
    FILTER_STRIDE,
    FILTER_TAPS,
    FILTERS,
    HIDDEN,
    LAYERS,
    NEXT_STATES,
    ROWS,
    SCALINGS,
    STATES,
)

INT8_LIMIT = 63  # larger weights overflow the 16-bit sums of processors without VNNI


def derive(path: Path) -> dict[str, np.ndarray]:
    """Four graphs, and the constants that normalise the samples."""
    original = read_network(path)
    try:
        rewrite = _Rewrite(original)
    except (ValueError, KeyError) as error:
        raise StreamdiarError(f"{path} is not the ONNX export of segmentation-3.0") from error
    return {
        "filters": subgraph(rewrite.network, ["samples"], ["middle_out", "half_range_out"]),
        "whole": subgraph(rewrite.network, ROWS, ["features", *SCALINGS]),
        "continued": subgraph(rewrite.network, ROWS + SCALINGS, ["features"]),
        "recurrent": subgraph(rewrite.network, ["features", "lengths", *STATES], ["classes", *NEXT_STATES]),
        "sample_scaling": rewrite.sample_scaling,
        "filter_sums": rewrite.filter_sums,
    }


class _Rewrite:
    """The same layers in a new graph, in which the tensors between the parts have names."""

    def __init__(self, original: onnx.ModelProto) -> None:
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in original.graph.initializer}
        self._nodes: list[onnx.NodeProto] = []
        [filters] = [name for name, values in self._weights.items() if values.shape == (FILTERS, 1, FILTER_TAPS)]
        sample_norm, *norms = _of_type(original, "InstanceNormalization")
        self.sample_scaling = np.array([self._weights[name].item() for name in sample_norm.input[1:]])
        self.filter_sums = self._weights[filters].sum((1, 2))

        self._filter(filters)
        self._convolve(norms, _of_type(original, "Conv"))
        sequence, lengths = "features", self._add("Cast", "lengths", to=onnx.TensorProto.INT64)
        for layer, lstm in zip(range(LAYERS), _of_type(original, "LSTM"), strict=True):
            sequence = self._recur(layer, lstm, sequence, lengths)
        self._classify(sequence, _of_type(original, "MatMul"), _of_type(original, "Add"))

        weights = [numpy_helper.from_array(values, name) for name, values in self._weights.items()]
        versions = [*original.opset_import, helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self._nodes, "segmenter", [], [], weights)
        self.network = helper.make_model(graph, opset_imports=versions, ir_version=original.ir_version)

    def _filter(self, filters: str) -> None:
        halved = self._add("Conv", "samples", self._weights[filters] / 2, strides=[FILTER_STRIDE])
        high, minus_low = self._pool(halved), self._pool(self._add("Neg", halved))
        self._add("Transpose", self._add("Sub", high, minus_low), perm=[0, 2, 1], name="middle_out")
        self._add("Transpose", self._add("Add", high, minus_low), perm=[0, 2, 1], name="half_range_out")

    def _convolve(self, norms: list[onnx.NodeProto], convolutions: list[onnx.NodeProto]) -> None:
        largest = self._add("Add", self._add("Abs", self._add("Add", "middle", "offset")), "half_range")
        maps = self._add("Transpose", self._add("Mul", largest, "gain"), perm=[0, 2, 1])
        for layer, (norm, convolution) in enumerate(zip(norms, [*convolutions, None], strict=True)):
            maps = self._add("LeakyRelu", self._normalise(layer, norm, maps))
            if convolution:
                maps = self._pool(self._add("Conv", maps, *convolution.input[1:]))
        self._add("Transpose", maps, perm=[2, 0, 1], name="features")

    def _normalise(self, layer: int, norm: onnx.NodeProto, maps: str) -> str:
        """Instance normalisation with its scale and shift laid open, so that later audio can be given the same."""
        weight, bias = (self._weights[name][:, None] for name in norm.input[1:])
        mean = self._add("ReduceMean", maps, axes=[2])
        centred = self._add("Sub", maps, mean)
        variance = self._add("ReduceMean", self._add("Mul", centred, centred), axes=[2])
        deviation = self._add(
            "Sqrt", self._add("Add", variance, np.float32(helper.get_node_attr_value(norm, "epsilon")))
        )
        scale = self._add("Div", weight, deviation, name=f"scale{layer}")
        shift = self._add("Sub", bias, self._add("Mul", mean, scale), name=f"shift{layer}")
        return self._add("Add", self._add("Mul", maps, scale), shift)

    def _recur(self, layer: int, lstm: onnx.NodeProto, sequence: str, lengths: str) -> str:
        """One bidirectional layer. Its forward half runs in two parts, and the state between them is given out."""
        parts = [f"first{layer}", f"second{layer}"]
        self._nodes.append(make_node("Split", [sequence, lengths], parts))
        state, next_state = (names[2 * layer : 2 * layer + 2] for names in (STATES, NEXT_STATES))
        forward_weights, backward_weights = (self._quantised(lstm, direction) for direction in range(2))
        first = self._lstm(parts[0], forward_weights, "forward", state, next_state)
        second = self._lstm(parts[1], forward_weights, "forward", next_state, [])
        backward = self._lstm(sequence, backward_weights, "reverse", ["", ""], [])
        both = self._add("Concat", self._add("Concat", first, second, axis=0), backward, axis=3)
        return self._add("Squeeze", both, np.array([1], np.int64))

    def _quantised(self, lstm: onnx.NodeProto, direction: int) -> list[str]:
        """In memory, where onnxruntime.quantization would need temporary files and sympy."""
        *matrices, bias = (self._weights[name][direction, None] for name in lstm.input[1:4])
        rounded, scalings = [], []
        for matrix in matrices:
            scale = np.abs(matrix).max(2) / INT8_LIMIT
            rounded.append(np.round(matrix / scale[..., None]).astype(np.int8).transpose(0, 2, 1))
            scalings += [scale, np.zeros(scale.shape, np.int8)]
        return [self._name(values) for values in (*rounded, bias, *scalings)]

    def _lstm(self, sequence: str, weights: list[str], direction: str, state: list[str], last_state: list[str]) -> str:
        inputs = [sequence, *weights[:3], "", *state, "", *weights[3:]]  # no lengths, and no peepholes
        output = f"node{len(self._nodes)}"
        options: dict[str, Any] = {"domain": "com.microsoft", "direction": direction, "hidden_size": HIDDEN}
        self._nodes.append(make_node("DynamicQuantizeLSTM", inputs, [output, *last_state], **options))
        return output

    def _classify(self, sequence: str, products: list[onnx.NodeProto], sums: list[onnx.NodeProto]) -> None:
        rows = self._add("Squeeze", sequence, np.array([1], np.int64))
        for layer, (product, bias) in enumerate(zip(products, sums, strict=True)):
            rows = self._add("Gemm", self._add("LeakyRelu", rows) if layer else rows, product.input[1], bias.input[0])
        self._add("Softmax", rows, name="classes")

    def _pool(self, maps: str) -> str:
        return self._add("MaxPool", maps, kernel_shape=[3], strides=[3])

    def _add(self, kind: str, *inputs: str | np.ndarray | np.generic, name: str = "", **attributes: Any) -> str:
        output = name or f"node{len(self._nodes)}"
        self._nodes.append(make_node(kind, [self._name(value) for value in inputs], [output], **attributes))
        return output

    def _name(self, value: str | np.ndarray | np.generic) -> str:
        if isinstance(value, str):
            return value
        name = f"weights{len(self._weights)}"
        self._weights[name] = np.asarray(value)
        return name


def _of_type(network: onnx.ModelProto, kind: str) -> list[onnx.NodeProto]:
    return [node for node in network.graph.node if node.op_type == kind]
