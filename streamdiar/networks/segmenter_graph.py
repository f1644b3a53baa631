"""Rewrites the ONNX export of segmentation-3.0 so that it can be cut into the stages that `Segmenter` runs."""

from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper
from onnx.helper import get_node_attr_value

from streamdiar.errors import StreamdiarError
from streamdiar.networks.builder import Builder, Value
from streamdiar.networks.graphs import read_network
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
CHANNEL_BLOCK = 16  # onnxruntime's fastest convolutions and pools are 2-D, and take whole blocks of channels
POOL = 3


def derive(path: Path) -> dict[str, np.ndarray]:
    """Four graphs, and the constants that normalise the samples."""
    original = read_network(path)
    try:
        rewrite = _Rewrite(original)
    except (ValueError, KeyError) as error:
        raise StreamdiarError(f"{path} is not the ONNX export of segmentation-3.0") from error
    part = rewrite.graph.part
    return {
        "filters": part(["samples"], ["middle_out", "half_range_out"]),
        "whole": part(ROWS, ["features", *SCALINGS]),
        "continued": part(ROWS + SCALINGS, ["features"]),
        "recurrent": part(["features", "lengths", *STATES], ["classes", *NEXT_STATES]),
        "sample_scaling": rewrite.sample_scaling,
        "filter_sums": rewrite.filter_sums,
    }


class _Rewrite:
    """The same layers in a new graph, in which the tensors between the parts have names.

    Maps are (1, channels, 1, time), and sequences (time, windows, channels).
    """

    def __init__(self, original: onnx.ModelProto) -> None:
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in original.graph.initializer}
        self.graph = Builder()
        self._add = self.graph.add
        [filters] = [values for values in self._weights.values() if values.shape == (FILTERS, 1, FILTER_TAPS)]
        sample_norm, *norms = _of_type(original, "InstanceNormalization")
        self.sample_scaling = np.array([self._weights[name].item() for name in sample_norm.input[1:]])
        self.filter_sums = filters.sum((1, 2))

        self._filter(filters)
        self._convolve(norms, _of_type(original, "Conv"))
        sequence, lengths = "features", self._add("Cast", "lengths", to=onnx.TensorProto.INT64)
        for layer, lstm in zip(range(LAYERS), _of_type(original, "LSTM"), strict=True):
            sequence = self._recur(layer, lstm, sequence, lengths)
        self._classify(sequence, _of_type(original, "MatMul"), _of_type(original, "Add"))

    def _filter(self, filters: np.ndarray) -> None:
        samples = self._reshape("samples", 1, 1, 1, -1)
        halved = self._add("Conv", samples, filters[:, :, None] / 2, strides=[1, FILTER_STRIDE])
        threes = self._reshape(self._add("Transpose", halved, perm=[0, 2, 3, 1]), -1, POOL, FILTERS)
        high, low = (self._add(kind, threes, axes=[1], keepdims=0) for kind in ("ReduceMax", "ReduceMin"))
        self._add("Add", high, low, name="middle_out")
        self._add("Sub", high, low, name="half_range_out")

    def _convolve(self, norms: list[NodeProto], convolutions: list[NodeProto]) -> None:
        largest = self._add("Add", self._add("Abs", self._add("Add", "middle", "offset")), "half_range")
        maps = self._reshape(self._add("Transpose", largest, perm=[1, 0]), 1, FILTERS, 1, -1)
        for layer, (norm, convolution) in enumerate(zip(norms, [*convolutions, None], strict=True)):
            maps = self._add("LeakyRelu", self._normalise(layer, norm, maps, np.float32(1) if layer else "gain"))
            if convolution:
                maps = self._convolve_and_pool(maps, *(self._weights[name] for name in convolution.input[1:]))
        self._add("Transpose", self._add("Squeeze", maps, _integers(2)), perm=[2, 0, 1], name="features")

    def _convolve_and_pool(self, maps: str, weights: np.ndarray, bias: np.ndarray) -> str:
        spare = (0, -len(bias) % CHANNEL_BLOCK)
        maps = self._reshape(maps, 1, weights.shape[1], 1, -1)
        maps = self._add("Conv", maps, np.pad(weights, (spare, (0, 0), (0, 0)))[:, :, None], np.pad(bias, spare))
        pooled = self._add("MaxPool", maps, kernel_shape=[1, POOL], strides=[1, POOL])
        return self._add("Slice", pooled, _integers(0), _integers(len(bias)), _integers(1))

    def _normalise(self, layer: int, norm: NodeProto, maps: str, gain: Value) -> str:
        """Instance normalisation of gain * maps. Its scale and shift are laid open, for later audio to be given."""
        add, (weight, bias) = self._add, (self._weights[name] for name in norm.input[1:])
        centre = add("GlobalAveragePool", maps)
        centred = add("Sub", maps, centre)
        mean = add("Mul", self._reshape(centre, -1), gain)
        variance = self._reshape(add("GlobalAveragePool", add("Mul", centred, centred)), -1)
        variance = add("Mul", variance, add("Mul", gain, gain))
        deviation = add("Sqrt", add("Add", variance, np.float32(get_node_attr_value(norm, "epsilon"))))
        scale = add("Div", weight, deviation, name=f"scale{layer}")
        shift = add("Sub", bias, add("Mul", mean, scale), name=f"shift{layer}")
        # A product and a sum in one pass.
        return add("BatchNormalization", maps, add("Mul", scale, gain), shift, 0 * bias, 0 * bias + 1, epsilon=0.0)

    def _recur(self, layer: int, lstm: NodeProto, sequence: str, lengths: str) -> str:
        """One bidirectional layer. Its forward half runs in two parts, and the state between them is given out."""
        later = f"later{layer}"
        earlier = self._add("Split", sequence, lengths, also=[later])
        state, next_state = (names[2 * layer : 2 * layer + 2] for names in (STATES, NEXT_STATES))
        forward_weights, backward_weights = (self._quantised(lstm, direction) for direction in range(2))
        first = self._lstm(earlier, forward_weights, "forward", state, next_state)
        second = self._lstm(later, forward_weights, "forward", next_state, [])
        backward = self._lstm(sequence, backward_weights, "reverse", ["", ""], [])
        both = self._add("Concat", self._add("Concat", first, second, axis=0), backward, axis=3)
        return self._add("Squeeze", both, _integers(1))

    def _quantised(self, lstm: NodeProto, direction: int) -> list[str]:
        """In memory, where onnxruntime.quantization would need temporary files and sympy."""
        *matrices, bias = (self._weights[name][direction, None] for name in lstm.input[1:4])
        rounded, scalings = [], []
        for matrix in matrices:
            scale = np.abs(matrix).max(2) / INT8_LIMIT
            rounded.append(np.round(matrix / scale[..., None]).astype(np.int8).transpose(0, 2, 1))
            scalings += [scale, np.zeros(scale.shape, np.int8)]
        return [self.graph.name(values) for values in (*rounded, bias, *scalings)]

    def _lstm(self, sequence: str, weights: list[str], direction: str, state: list[str], last_state: list[str]) -> str:
        inputs = [sequence, *weights[:3], "", *state, "", *weights[3:]]  # no lengths, and no peepholes
        return self._add(".DynamicQuantizeLSTM", *inputs, also=last_state, direction=direction, hidden_size=HIDDEN)

    def _classify(self, sequence: str, products: list[NodeProto], sums: list[NodeProto]) -> None:
        rows = self._reshape(sequence, -1, 2 * HIDDEN)
        for layer, (product, bias) in enumerate(zip(products, sums, strict=True)):
            rows = self._add("LeakyRelu", rows) if layer else rows
            rows = self._add("Gemm", rows, self._weights[product.input[1]], self._weights[bias.input[0]])
        self._add("Softmax", rows, name="classes")

    def _reshape(self, name: str, *shape: int) -> str:
        return self._add("Reshape", name, _integers(*shape))


def _integers(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


def _of_type(network: onnx.ModelProto, kind: str) -> list[NodeProto]:
    return [node for node in network.graph.node if node.op_type == kind]
