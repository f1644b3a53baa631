"""Load exported ONNX weights into the network again, so that training can go on from them."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from training.network import SpeakerNetwork

NEW_LAYER_GAIN = 0.03  # a residual layer that the file lacks starts by adding next to nothing

type Affine = tuple[np.ndarray, np.ndarray]  # weights (outputs, ...), bias (outputs,)


def load_shipped(path: Path, features: Tensor) -> SpeakerNetwork:
    """A network that does what the file does. `features` is a training batch, for the batch norms' statistics."""
    network, (trunk, head) = SpeakerNetwork(), _read_layers(path)
    products = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)][:-1]
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
    layers = list(zip(products, norms, strict=True))
    hooks, new = [], slice(len(trunk) - 1, -1)
    with torch.no_grad():
        for _, norm in layers[new]:
            norm.weight.fill_(NEW_LAYER_GAIN)
        del layers[new]
        for (product, norm), (weights, bias) in zip(layers, trunk, strict=True):
            # Batch norm hides a row's length from the output, but not from the learning rate.
            lengths = np.linalg.norm(weights.reshape(len(weights), -1), axis=1) + 1e-12
            product.weight.copy_(torch.tensor((weights.T / lengths).T))
            hooks.append(norm.register_forward_pre_hook(partial(_imitate, torch.tensor(lengths), torch.tensor(bias))))
        network.head.load_state_dict({"weight": torch.tensor(head[0]), "bias": torch.tensor(head[1])})
        network.eval().trunk(features)
    for hook in hooks:
        hook.remove()
    return network


def _imitate(gain: Tensor, bias: Tensor, norm: nn.BatchNorm1d, inputs: tuple[Tensor]) -> None:
    """Make a batch norm give gain * input + bias, on inputs like these."""
    variance, mean = torch.var_mean(inputs[0].transpose(0, 1).flatten(1), 1)
    state = {"weight": gain * (variance + norm.eps).sqrt(), "bias": gain * mean + bias}
    norm.load_state_dict(state | {"running_mean": mean, "running_var": variance}, strict=False)


def _read_layers(path: Path) -> tuple[list[Affine], Affine]:
    """The trunk's layers in order, and the head as one, with every batch norm folded in."""
    graph = onnx.load(path).graph
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    layers: list[Affine] = []
    for node in graph.node:
        values = [tensors[name] for name in node.input if name in tensors]
        match node.op_type:
            case "Conv":
                layers.append((values[0], values[1]))
            case "MatMul":
                layers.append((values[0].T, np.zeros_like(values[0][0])))
            case "Sqrt":  # the pooling layer: the head starts here
                size = 2 * len(layers[-1][1])
                layers.append((np.eye(size, dtype=np.float32), np.zeros(size, np.float32)))
            case "Gemm":
                layers[-1] = values[0] @ layers[-1][0], values[0] @ layers[-1][1] + values[1]
            case "BatchNormalization":
                gain, bias, mean, variance = values
                gain = gain / np.sqrt(variance + 1e-5)
                layers[-1] = gain[:, None] * layers[-1][0], gain * (layers[-1][1] - mean) + bias
    return layers[:-1], layers[-1]
