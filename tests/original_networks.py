"""Networks as they were published, to hold ours against."""

import numpy as np
import onnx
import onnxruntime


def whole_network(path, inputs):
    network = onnx.load(path)
    for attribute in (attribute for node in network.graph.node for attribute in node.attribute):
        if attribute.name == "count_include_pad":  # onnxruntime 1.20 pads a short last span, and torch does not
            attribute.i = 0
    session = onnxruntime.InferenceSession(network.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: inputs[None]})[0][0]


def pooled_in_pieces(network, features):
    pieces = network.frame_outputs(features).reshape(10, -1, network.channels)
    return network.embed(network.statistics(pieces, np.ones(pieces.shape[:2], np.float32)).sum(0))
