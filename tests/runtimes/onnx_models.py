"""ONNX models that the tests of several interfaces share."""

import numpy as np
from onnx_writer import OnnxWriter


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
