"""CAM++'s trunk, built again in 8 bits from the weights of any export of it (Wang et al., 2023, section 2)."""

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper
from onnx.helper import get_node_attr_value

from streamdiar.networks import int8
from streamdiar.networks.builder import Builder
from streamdiar.networks.int8 import MIDDLE, ONE, Bytes, Layer
from streamdiar.networks.ranges import Ranges

DENSE_BLOCKS = 12, 24, 16  # layers
FRONT_STRIDES = 2, 1, 2, 1  # of its residual blocks, along frequency
BANDS, BANDS_AT_ONCE = 80, 4
FEATURE_PEAK = 20  # nats from the block's mean: speech beside digital silence
# Thousands of positions show the front's peaks, but a dense channel may answer to a voice that the examples lack.
FRONT_HEADROOM, HEADROOM = 1.1, 1.6


def is_campplus(network: onnx.ModelProto) -> bool:
    return sum(node.op_type == "Sigmoid" for node in network.graph.node) == sum(DENSE_BLOCKS)


class Int8Trunk:
    """Takes the original's convolutions and batch norms in their order. Tensors are (1, time, frequency, channels)."""

    def __init__(self, network: onnx.ModelProto, examples: list[np.ndarray]) -> None:
        nodes = list(network.graph.node)
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in network.graph.initializer}
        self._users = {name: node for node in reversed(nodes) if node.op_type != "Shape" for name in node.input}
        self._layers = (node for node in nodes if node.op_type in ("Conv", "BatchNormalization"))
        convolutions = [node for node in nodes if node.op_type == "Conv"]
        measured = {node.output[0] for node in nodes if node.op_type == "Relu"}
        measured |= {node.output[0] for node in convolutions if self._user(node).op_type not in ("Relu", "Mul")}
        measured |= {self._user(node).output[0] for node in nodes if node.op_type == "Sigmoid"}
        self._ranges, self._graph = Ranges(network, sorted(measured), examples), Builder()

    def build(self) -> np.ndarray:
        """From "features" (1, frames, BANDS) to (frames / 2, channels)."""
        maps = self._first_layer()
        for stride in FRONT_STRIDES:
            maps = self._residual_block(maps, stride)
        frames = self._flatten(self._convolve_and_rectify(maps, FRONT_HEADROOM))
        for block, layers in enumerate(DENSE_BLOCKS, 1):
            for _ in range(layers):
                frames = int8.concatenate(self._graph, frames, self._dense_layer(frames))
            frames, transit = self._normalise_and_rectify(frames), next(self._layers)
            if block < len(DENSE_BLOCKS):
                frames = self._convolve(frames, transit, self._ranges.shifted(transit.output[0], HEADROOM))
        outputs = self._graph.add("Relu", int8.project(self._graph, frames, self._layer(transit)))
        return self._graph.part(["features"], [self._graph.add("Flatten", outputs, axis=-1)])

    def _first_layer(self) -> Bytes:
        """Its input has one channel and the fast kernel needs four, so neighbouring bands stand in as channels."""
        node, count, step = next(self._layers), BANDS_AT_ONCE, FEATURE_PEAK / MIDDLE
        (weights, bias, attributes), result = self._layer(node), self._rectified(node, FRONT_HEADROOM)
        wide = np.zeros((count, len(weights), 3, 3 * count))
        for band in range(count):
            wide[band, ..., count + band - 1 : count + band + 2] = weights[:, 0]
        layer = Layer(wide.reshape(-1, 3, 3, count).transpose(0, 3, 1, 2), np.tile(bias, count), attributes)
        rounded = self._graph.add("QuantizeLinear", "features", np.float32(step), np.uint8(MIDDLE))
        source = Bytes(np.full(count, step), MIDDLE, np.zeros(count), self._reshape(rounded, BANDS // count, count))
        maps = int8.convolve(self._graph, source, layer, result._replace(scale=np.tile(result.scale, count)))
        return result._replace(name=self._reshape(maps.name, BANDS, len(weights)))

    def _residual_block(self, maps: Bytes, stride: int) -> Bytes:
        def term(source: Bytes, node: NodeProto) -> Bytes:
            return self._convolve(source, node, self._ranges.signed(node.output[0], FRONT_HEADROOM, alike=True))

        inner, last = self._convolve_and_rectify(maps, FRONT_HEADROOM), next(self._layers)
        shortcut = maps if stride == 1 else term(maps, next(self._layers))
        result = self._rectified(self._user(last), FRONT_HEADROOM, alike=True)
        return int8.add(self._graph, term(inner, last), shortcut, result)

    def _flatten(self, maps: Bytes) -> Bytes:
        """The first time-delay layer, as a convolution that covers every frequency."""
        node = next(self._layers)
        layer = self._layer(node)
        weights = layer.weights.reshape(len(layer.weights), len(maps.scale), -1, layer.weights.shape[2]).swapaxes(2, 3)
        result = self._ranges.shifted(self._user(node).output[0], HEADROOM, floor=0)
        return int8.convolve(self._graph, maps, layer._replace(weights=weights), result)

    def _dense_layer(self, frames: Bytes) -> Bytes:
        """The original makes a mask for each 2 s span, from its mean plus the block's. Here the block is one span."""
        graph = self._graph
        hidden, local = self._convolve_and_rectify(self._normalise_and_rectify(frames), HEADROOM), next(self._layers)
        scales = ONE, np.uint8(0), np.float32(1 / HEADROOM), np.uint8(0)  # a mean needs no headroom
        mean = graph.add(".QLinearGlobalAveragePool", hidden.name, *scales, channels_last=1)
        context = Bytes(2 * hidden.scale / HEADROOM, 0, 2 * hidden.mean, mean)
        context = self._convolve_and_rectify(context, HEADROOM, alike=True)
        context = context._replace(name=graph.add("Reshape", context.name, np.array([-1], np.int64)))
        mask = graph.add("Sigmoid", int8.project(graph, context, self._layer(next(self._layers))))
        result = self._ranges.signed(self._user(local).output[0], HEADROOM)
        return int8.convolve(graph, hidden, self._layer(local), result, gain=mask)

    def _normalise_and_rectify(self, frames: Bytes) -> Bytes:
        node = next(self._layers)
        weight, bias, mean, variance = (self._weights[name].astype(float) for name in node.input[1:])
        gain = weight / np.sqrt(variance + get_node_attr_value(node, "epsilon"))
        rectified_mean = self._ranges.mean(self._user(node).output[0])
        return int8.rectify(self._graph, frames, gain, bias - gain * mean, rectified_mean)

    def _convolve_and_rectify(self, source: Bytes, headroom: float, *, alike: bool = False) -> Bytes:
        node = next(self._layers)
        return self._convolve(source, node, self._rectified(node, headroom, alike=alike))

    def _convolve(self, source: Bytes, node: NodeProto, result: Bytes) -> Bytes:
        return int8.convolve(self._graph, source, self._layer(node), result)

    def _rectified(self, node: NodeProto, headroom: float, *, alike: bool = False) -> Bytes:
        return self._ranges.positive(self._user(node).output[0], headroom, alike=alike)

    def _layer(self, node: NodeProto) -> Layer:
        """The original's axes are frequency and time, or time alone."""
        weights, *bias = (self._weights[name].astype(float) for name in node.input[1:])
        strides, dilations, pads = (get_node_attr_value(node, name) for name in ("strides", "dilations", "pads"))
        if weights.ndim == 3:
            weights, strides, dilations, pads = weights[:, :, None], [1, *strides], [1, *dilations], [0, pads[0]] * 2
        attributes = {"strides": strides[::-1], "dilations": dilations[::-1], "pads": pads[::-1]}
        return Layer(weights.swapaxes(2, 3), bias[0] if bias else np.zeros(len(weights)), attributes)

    def _reshape(self, name: str, bands: int, channels: int) -> str:
        return self._graph.add("Reshape", name, np.array([1, -1, bands, channels], np.int64))

    def _user(self, node: NodeProto) -> NodeProto:
        return self._users.get(node.output[0], node)
