"""Small ONNX models with seeded weights. The recurrent ones take a sequence of any length."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def model_of(nodes, inputs, outputs, weights, dtype=TensorProto.FLOAT):
    """`inputs` and `outputs` give a shape for each name, and `weights` a shape or an array."""
    generator = np.random.default_rng(0)
    arrays = {
        name: given
        if isinstance(given, np.ndarray)
        else (generator.standard_normal(given) / np.sqrt(max(given))).astype(
            helper.tensor_dtype_to_np_dtype(dtype)
        )
        for name, given in weights.items()
    }
    ports = [
        [helper.make_tensor_value_info(n, dtype, shape) for n, shape in each.items()]
        for each in (inputs, outputs)
    ]
    graph = helper.make_graph(
        nodes, "net", *ports, [numpy_helper.from_array(a, name) for name, a in arrays.items()]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def node(kind, inputs, outputs, **attributes):
    """Names are parted by commas."""
    return helper.make_node(kind, inputs.split(","), outputs.split(","), **attributes)


def mlp(features, hidden=16, dtype=TensorProto.FLOAT):
    nodes = [node("Gemm", "x,w1,b1", "a"), node("Relu", "a", "h"), node("MatMul", "h,w2", "y")]
    weights = {"w1": (features, hidden), "b1": (hidden,), "w2": (hidden, 2)}
    return model_of(nodes, {"x": ["batch", features]}, {"y": ["batch", 2]}, weights, dtype)


def gru(features, hidden=16):
    """Two layers, whose states lie in one tensor, as PyTorch exports them."""
    nodes, weights = [node("Split", "h_in", "h0,h1")], {"one": np.array([1]), "w": (hidden, 2)}
    for n, width in enumerate([features, hidden]):
        nodes += [
            node(
                "GRU",
                f"x{n},W{n},R{n},B{n},,h{n}",
                f"all{n},last{n}",
                hidden_size=hidden,
                linear_before_reset=1,
            ),
            node("Squeeze", f"all{n},one", f"x{n + 1}"),
        ]
        weights |= {
            f"W{n}": (1, 3 * hidden, width),
            f"R{n}": (1, 3 * hidden, hidden),
            f"B{n}": (1, 6 * hidden),
        }
    nodes += [node("Concat", "last0,last1", "h_out", axis=0), node("MatMul", "x2,w", "y")]
    state = [2, "batch", hidden]
    inputs, outputs = (
        {"x0": ["steps", "batch", features], "h_in": state},
        {"y": ["steps", "batch", 2], "h_out": state},
    )
    return model_of(nodes, inputs, outputs, weights)


def lstm(features, hidden=16):
    """Its signal and its result are not its first input and output."""
    nodes = [
        node("LSTM", "x,W,R,B,,h,c", "all,h_next,c_next", hidden_size=hidden),
        node("MatMul", "all,w", "y"),
    ]
    weights = {
        "W": (1, 4 * hidden, features),
        "R": (1, 4 * hidden, hidden),
        "B": (1, 8 * hidden),
        "w": (hidden, 2),
    }
    state = [1, 1, hidden]
    inputs = {"h": state, "x": ["steps", 1, features], "c": state}
    return model_of(nodes, inputs, {"h_next": state, "c_next": state, "y": ["steps", 1, 1, 2]}, weights)


def convolutional(channels):
    """Scores three classes for a (ch, time) window of any length, and gives its feature maps too."""
    nodes = [
        node("Conv", "x,kernel", "filtered"),
        node("Elu", "filtered", "maps"),
        node("ReduceMean", "maps", "means", axes=[2], keepdims=0),
        node("MatMul", "means,w", "scores"),
    ]
    outputs = {"scores": ["N", 3], "maps": ["N", 4, "length"]}
    return model_of(nodes, {"x": ["N", channels, "time"]}, outputs, {"kernel": (4, channels, 5), "w": (4, 3)})
