"""ONNX models that the tests of several interfaces share."""

import numpy as np
from onnx import helper, numpy_helper
from onnx_writer import OnnxWriter, declare


def branches_model():
    """From any number of floats x, a condition and an index. The outputs are -x, and then if the condition
    holds x + x and x[index], and otherwise x * x and the sum of x."""
    w = OnnxWriter()
    x, holds, index = w.input(np.ones(4, np.float32), [None]), w.input(np.array(True)), w.input(np.array(0))
    yes, no = OnnxWriter(prefix="yes"), OnnxWriter(prefix="no")
    sides = {
        "then_branch": yes.graph(yes("Add", x, x), yes("Gather", x, index)),
        "else_branch": no.graph(no("Mul", x, x), no("ReduceSum", x, keepdims=0)),
    }
    return w.finish(w("Neg", x), *w("If", holds, results=2, **sides))


def session_model():
    """From x of batch x 2 floats. y = x * scale + bias, and total is the sum of x. Neither declares a shape.
    bias and scale are optional inputs, with the defaults (10, 20) and 1."""
    x = declare("x", shape=["batch", 2])
    x.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    nodes = [
        helper.make_node("Mul", ["x", "scale"], ["scaled"]),
        helper.make_node("Add", ["scaled", "bias"], ["y"]),
        helper.make_node("ReduceSum", ["x"], ["total"], keepdims=0),
    ]
    defaults = {"bias": np.float32([10, 20]), "scale": np.array(1, np.float32)}
    inputs = [x, *(declare(name, shape=value.shape) for name, value in defaults.items())]
    constants = [numpy_helper.from_array(value, name) for name, value in defaults.items()]
    graph = helper.make_graph(nodes, "affine", inputs, [declare("y"), declare("total")], constants)
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", 21)],
        ir_version=10,
        producer_name="tests",
        model_version=7,
    )
    helper.set_model_props(model, {"language": "en", "rate": "16000"})
    return model.SerializeToString()


def long_model():
    """From floats t0 and a count t1. t2 is their tanh, taken so many times. t3 has as many random numbers."""
    w, body = OnnxWriter(), OnnxWriter(prefix="body")
    x, count = w.input(np.ones(1, np.float32), [None]), w.input(np.array(1))
    _, goes_on, y = (
        body.input(np.array(0)),
        body.input(np.array(True)),
        body.input(np.ones(1, np.float32), [None]),
    )
    loop = w("Loop", count, None, x, body=body.graph(body("Identity", goes_on), body("Tanh", y)))
    return w.finish(declare(loop), declare(w("RandomUniformLike", x)))
