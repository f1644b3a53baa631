"""Writing ONNX graphs, a node at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from streamdiar.networks.graphs import subgraph

type Value = str | np.ndarray | np.generic  # a tensor's name, or a constant

OPSET, IR_VERSION, ONNXRUNTIME = 13, 8, "com.microsoft"


class Builder:
    """An operator of onnxruntime's own is written with a dot before it."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, kind: str, *inputs: Value, name: str = "", also: Sequence[str] = (), **attributes: Any) -> str:
        """The name of the new node's first output. `also` names its others."""
        output, domain = name or f"node{len(self._nodes)}", ONNXRUNTIME if kind.startswith(".") else None
        names = [self.name(value) for value in inputs]
        self._nodes.append(helper.make_node(kind.lstrip("."), names, [output, *also], domain=domain, **attributes))
        return output

    def name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def part(self, inputs: list[str], outputs: list[str]) -> np.ndarray:
        versions = [helper.make_opsetid("", OPSET), helper.make_opsetid(ONNXRUNTIME, 1)]
        graph = helper.make_graph(self._nodes, "whole", [], [], self._constants)
        return subgraph(helper.make_model(graph, opset_imports=versions, ir_version=IR_VERSION), inputs, outputs)
