"""Reading ONNX graphs, and cutting parts out of them."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from streamdiar.errors import StreamdiarError


def read_network(path: Path) -> onnx.ModelProto:
    try:
        return onnx.load(path, format="protobuf")
    except DecodeError as error:
        raise StreamdiarError(f"{path} is not an ONNX model") from error


def subgraph(network: onnx.ModelProto, inputs: list[str], outputs: list[str]) -> np.ndarray:
    """The part of a network between named float tensors, as the bytes of a model.

    onnx.utils.Extractor does this only after shape inference, which takes seconds on CAM++.
    """
    needed, nodes = set(outputs), []
    for node in reversed(network.graph.node):
        if needed.difference(inputs).intersection(node.output):
            nodes.append(node)
            needed.update(node.input)
    graph = onnx.helper.make_graph(
        nodes[::-1],
        "part",
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in inputs],
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [weights for weights in network.graph.initializer if weights.name in needed],
    )
    part = onnx.helper.make_model(graph, opset_imports=network.opset_import, ir_version=network.ir_version)
    return np.frombuffer(part.SerializeToString(), np.uint8)
