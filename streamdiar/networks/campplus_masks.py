"""A cheaper form of CAM++'s masks, with the same result. Other networks are left as they are."""

import onnx
from onnx.helper import make_node

MASK_LAYERS = ["Add", "Conv", "Relu", "Conv", "Sigmoid", "Mul"]


def mask_once_for_each_span(network: onnx.ModelProto) -> None:
    """Each layer of CAM++ scales its frames by a mask, made from their mean plus the mean of their 2 s span.

    As exported, it repeats those means and makes the mask for every frame. Repeating the mask is the same, for less.
    """
    nodes = list(network.graph.node)
    first_user = {name: node for node in reversed(nodes) for name in node.input}
    means = {node.input[0]: node.output[0] for node in nodes if node.op_type == "ReduceMean"}
    pools = [node for node in nodes if node.op_type == "AveragePool" and node.input[0] in means]
    additions = {pools[0].output[0]: _span_matrices(pools[0])} if pools else {}  # each goes after that tensor's node
    for pool in pools:
        chain = [first_user[means[pool.input[0]]]]
        for _ in MASK_LAYERS[1:]:
            chain.append(first_user.get(chain[-1].output[0], chain[-1]))
        if [node.op_type for node in chain] == MASK_LAYERS and pool.attribute == pools[0].attribute:
            add, *_, sigmoid, product = chain
            add.CopyFrom(make_node("MatMul", [pool.input[0], "spans/means"], list(add.output)))
            mask, repeated = sigmoid.output[0], f"{sigmoid.output[0]}/repeated"
            product.input[list(product.input).index(mask)] = repeated
            additions[mask] = [make_node("MatMul", [mask, "spans/members"], [repeated])]
    ordered = [new for node in nodes for new in (node, *additions.get(node.output[0], ()))]
    del network.graph.node[:]
    network.graph.node.extend(ordered)


def _span_matrices(pool: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Which span each frame is in (spans, frames), and what sums a span's mean and the block's (frames, spans)."""
    [span] = onnx.helper.get_node_attr_value(pool, "kernel_shape")
    graph = onnx.parser.parse_graph(f"""
        spans (float[] frames) => (float[] members, float[] means) {{
            zero = Constant <value = float {{0}}> ()
            one = Constant <value = float {{1}}> ()
            span = Constant <value = float {{{span}}}> ()
            last = Constant <value = int64 {{-1}}> ()
            column = Constant <value = int64[2] {{-1, 1}}> ()
            shape = Shape(frames)
            whole_length = Gather(shape, last)
            length = Cast <to = 1> (whole_length)
            times = Range(zero, length, one)
            starts = Range(zero, length, span)
            start_column = Reshape(starts, column)
            offsets = Sub(times, start_column)
            places = Div(offsets, span)
            rounded = Floor(places)
            inside = Equal(rounded, zero)
            members = Cast <to = 1> (inside)
            by_frame = Transpose(members)
            rest = Sub(length, starts)
            sizes = Min(rest, span)
            span_shares = Div(by_frame, sizes)
            block_share = Reciprocal(length)
            means = Add(span_shares, block_share)
        }}""")
    nodes = list(onnx.compose.add_prefix_graph(graph, "spans/").node)
    return [make_node("Identity", pool.input, ["spans/frames"]), *nodes]
