"""Models that need a runner: for open axes, for state, or for values that decide a shape or a branch."""

import numpy as np
from random_graph import SAME, Graph
from tflite_writer import Writer


def apply(w, name, inputs, shape=None, dtype=None, options=None, **fields):
    """The output is like the first input, unless stated."""
    output = w.tensor(inputs[0].shape if shape is None else shape, dtype or inputs[0].dtype)
    return w.operator(name, inputs, output, options, **fields)


def like(w, tensors):
    return [w.tensor(t.shape, t.dtype) for t in tensors]


def open_network(dtype="float32", seed=1):
    """A small segmenter, whose output has the size of its input. All axes but the channels are open."""
    g = Graph(seed, dtype)
    g.input((1, 8, 8, 3))
    x = g.w.open_axes(g.inputs[0], 0, 1, 2)

    def convolve(x, outputs, taps, stride=1):
        side = -(-x.shape[1] // stride)
        fields = {"padding": SAME, "strideW": stride, "strideH": stride}
        if outputs:
            weights = g.weights(x, (outputs, taps, taps, x.shape[3]), 0)
            return g.add("CONV_2D", [x, *weights], (1, side, side, outputs), "Conv2D", **fields)
        weights = g.weights(x, (1, taps, taps, x.shape[3]), 3)
        return g.add(
            "DEPTHWISE_CONV_2D",
            [x, *weights],
            (1, side, side, x.shape[3]),
            "DepthwiseConv2D",
            depthMultiplier=1,
            **fields,
        )

    y = convolve(x, 24, 3, 2)
    y = convolve(g.add("LEAKY_RELU", [y], y.shape, "LeakyRelu", alpha=0.1), 0, 2, 2)
    y = g.add("ADD", [y, convolve(convolve(y, 0, 5), 24, 3)], y.shape, "Add")
    dims = apply(g.w, "SHAPE", [x], (4,), np.int32, "Shape", outType=2)
    size = apply(g.w, "SLICE", [dims, g.integers([1]), g.integers([2])], (2,))
    y = g.move("RESIZE_NEAREST_NEIGHBOR", [convolve(y, 3, 1), size], x.shape, "ResizeNearestNeighbor")
    return g, g.w.finish([x], [g.w.open_axes(y, 0, 1, 2)])


def start_variables(w, **values):
    start = Writer(w)
    for name, value in values.items():
        start.operator("ASSIGN_VARIABLE", [start.variable(name), start.constant(value)], [])
    w.operator("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.close([], []))


def read_variable(w, name, shape, dtype=np.float32):
    return w.operator("READ_VARIABLE", [w.variable(name)], w.tensor(shape, dtype))


def assign_variable(w, name, value):
    w.operator("ASSIGN_VARIABLE", [w.variable(name), value], [])


def repeat(w, turns, values, step):
    """A loop that applies `step(writer, *values)` so many times. Returns the last values."""
    inputs = [w.constant(np.int32(0)), turns, *values]
    condition, body = Writer(w), Writer(w)
    counted = like(condition, inputs)
    condition.close(counted, [apply(condition, "LESS", counted[:2], dtype=bool)])
    count, limit, *before = like(body, inputs)
    after = [
        apply(body, "ADD", [count, body.constant(np.int32(1))], options="Add"),
        limit,
        *step(body, *before),
    ]
    body.close([count, limit, *before], after)
    return w.operator(
        "WHILE",
        inputs,
        like(w, inputs),
        "While",
        condSubgraphIndex=condition.index,
        bodySubgraphIndex=body.index,
    )[2:]


def choose(w, condition, x, if_true, if_false):
    indices = []
    for function in (if_true, if_false):
        branch = Writer(w)
        [given] = like(branch, [x])
        indices.append(branch.close([given], [function(branch, given)]))
    return apply_if(w, condition, x, *indices)


def apply_if(w, condition, x, if_true, if_false):
    return w.operator(
        "IF", [condition, x], like(w, [x])[0], "If", thenSubgraphIndex=if_true, elseSubgraphIndex=if_false
    )


def stream_model():
    """From 4 floats x, an index and a count. total += x * (1, 10, 100)[index], from (1, 2, 3, 4).

    The output is the total, doubled count times, negated if its sum is below 0, and repeated count + 1 times.
    """
    w = Writer()
    start_variables(w, total=np.float32([1, 2, 3, 4]))
    x, index, count = w.tensor((4,), np.float32), w.tensor((), np.int32), w.tensor((), np.int32)
    factor = apply(w, "GATHER", [w.constant(np.float32([1, 10, 100])), index], (), options="Gather")
    total = apply(
        w,
        "ADD",
        [read_variable(w, "total", (4,)), apply(w, "MUL", [x, factor], options="Mul")],
        options="Add",
    )
    assign_variable(w, "total", total)
    [y] = repeat(w, count, [total], lambda body, y: [apply(body, "ADD", [y, y], options="Add")])
    whole = apply(w, "SUM", [y, w.constant(np.int32([0]))], (), options="Reducer")
    is_negative = apply(w, "LESS", [whole, w.constant(np.float32(0))], dtype=bool)
    y = choose(
        w,
        is_negative,
        y,
        lambda branch, y: apply(branch, "NEG", [y]),
        lambda branch, y: apply(branch, "RESHAPE", [y, branch.constant(np.int32([4]))]),
    )
    copies = apply(w, "ADD", [count, w.constant(np.int32([1]))], (1,), options="Add")
    return w.finish([x, index, count], [apply(w, "TILE", [y, copies])])


def counting_model():
    """From a float x and a count. So many times: total += x, and then if that is below 0, resets += 1 and
    total = 0. x changes on the way. The outputs are x and both variables."""
    w = Writer()
    start_variables(w, total=np.float32([0]), resets=np.float32([0]))
    x, count = w.tensor((1,), np.float32), w.tensor((), np.int32)

    def add_to(w, name, value):
        total = apply(w, "ADD", [read_variable(w, name, (1,)), value], options="Add")
        assign_variable(w, name, total)
        return total

    def reset(branch, x):
        add_to(branch, "resets", branch.constant(np.float32([1])))
        assign_variable(branch, "total", branch.constant(np.float32([0])))
        return apply(branch, "ABS", [apply(branch, "NEG", [x])])

    def turn(body, x):
        is_negative = apply(
            body, "LESS", [add_to(body, "total", x), body.constant(np.float32(0))], dtype=bool
        )
        return [choose(body, is_negative, x, reset, lambda branch, x: apply(branch, "NEG", [x]))]

    last = repeat(w, count, [x], turn)
    return w.finish([x, count], [*last, *(read_variable(w, name, (1,)) for name in ("total", "resets"))])


def two_signatures(has_variable=False):
    """Each is from a float x to y. "second" is the first graph, and negates; "first" gives exp(x)."""
    w = Writer()
    if has_variable:
        start_variables(w, a=np.float32([1]))
    for graph, name, operator in ((w, "second", "NEG"), (Writer(w), "first", "EXP")):
        x = graph.tensor((1,), np.float32)
        y = apply(graph, operator, [read_variable(graph, "a", (1,)) if has_variable and graph is w else x])
        if has_variable:
            assign_variable(graph, "a", x)
        graph.signature(name, {"x": x}, {"y": y})
        content = graph.finish([x], [y])
    return content
