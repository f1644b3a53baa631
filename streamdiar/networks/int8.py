"""Convolutions in 8 bits, with channels last. Each channel has its own scale, which is folded into the weights."""

from typing import Any, NamedTuple

import numpy as np

from streamdiar.networks.builder import Builder

ONE = np.float32(1)
MIDDLE = 128  # the byte for zero in a tensor that has both signs
LARGEST_OFFSET = 2**30


class Bytes(NamedTuple):
    """A tensor of uint8 that stands for scale * (bytes - zero). Each array has a value for each channel."""

    scale: np.ndarray
    zero: np.ndarray | int  # one for all channels, if a convolution is to pad the tensor
    mean: np.ndarray  # of what it stands for, on typical input
    name: str = ""

    @property
    def common_zero(self) -> int:
        return self.zero if isinstance(self.zero, int) else 0


class Layer(NamedTuple):
    weights: np.ndarray  # (outputs, inputs, height, width)
    bias: np.ndarray
    attributes: dict[str, Any]


def round_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(outputs, inputs, ...) as int8, and each output's scale.

    An x86 processor without VNNI sums the products of two neighbouring inputs in 16 bits. That holds 255 * 128, so
    no two such weights may add up to more than 128. Halving every weight would do too, but loses most of a bit.
    """
    pairs = weights[:, ::2] + weights[:, 1::2]
    scale = np.abs(np.concatenate([weights, pairs], 1)).reshape(len(weights), -1).max(1) / 127 + 1e-20
    return np.round(weights.T / scale).T.astype(np.int8), scale.astype(np.float32)


def convolve(graph: Builder, source: Bytes, layer: Layer, result: Bytes, gain: str = "") -> Bytes:
    """Values outside the result's range are clipped: a ReLU, if that begins at 0. `gain` scales each channel."""
    weights, scale, offset = _fit(source, layer)
    factor = (scale / result.scale).astype(np.float32)
    offset = (offset + (result.zero - result.common_zero) / factor).clip(-LARGEST_OFFSET, LARGEST_OFFSET)
    name = graph.add(
        ".QLinearConv",
        *(source.name, ONE, np.uint8(source.common_zero)),
        *(weights, graph.add("Mul", gain, factor) if gain else factor, np.int8(0)),
        *(ONE, np.uint8(result.common_zero), offset.round().astype(np.int32)),
        channels_last=1,
        **layer.attributes,
    )
    return result._replace(name=name)


def project(graph: Builder, source: Bytes, layer: Layer) -> str:
    """A convolution that is one position wide, with floats as its result."""
    weights, scale, offset = _fit(source, layer)
    zero, bias = np.uint8(source.common_zero), (offset * scale).astype(np.float32)
    return graph.add(".MatMulIntegerToFloat", source.name, weights[..., 0, 0].T, ONE, scale, zero, "", bias)


def add(graph: Builder, first: Bytes, second: Bytes, result: Bytes) -> Bytes:
    """Each of the three has one scale for all its channels."""
    inputs: list[Any] = []
    for tensor in (first, second, result):
        inputs += [tensor.name, np.float32(tensor.scale[0]), np.uint8(tensor.common_zero)]
    del inputs[-3]
    return result._replace(name=graph.add(".QLinearAdd", *inputs))


def rectify(graph: Builder, source: Bytes, gain: np.ndarray, shift: np.ndarray, mean: np.ndarray) -> Bytes:
    """max(gain * source + shift, 0). The bytes are only clamped at the knee: the rest changes what they stand for."""
    knee, rises = source.zero - shift / gain / source.scale, gain > 0
    edge = knee.clip(0, 255).round().astype(np.uint8)
    name = graph.add("Max", source.name, edge * rises)
    if not rises.all():
        name = graph.add("Min", name, np.where(rises, np.uint8(255), edge))
    return Bytes(gain * source.scale, np.where(rises, np.minimum(knee, 255), np.maximum(knee, 0)), mean, name)


def concatenate(graph: Builder, *parts: Bytes) -> Bytes:
    return Bytes(
        np.concatenate([part.scale for part in parts]),
        np.concatenate([np.broadcast_to(part.zero, part.scale.shape) for part in parts]),
        np.concatenate([part.mean for part in parts]),
        graph.add("Concat", *(part.name for part in parts), axis=3),
    )


def _fit(source: Bytes, layer: Layer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rounded weights, their scales, and in those units the bias with which rounding moves no output's mean."""
    weights, scale = round_weights(layer.weights * source.scale[:, None, None])
    wanted = layer.weights.sum((2, 3)) @ source.mean + layer.bias
    mean_bytes = source.mean / source.scale + source.zero - source.common_zero
    return weights, scale, wanted / scale - weights.sum((2, 3)) @ mean_bytes
