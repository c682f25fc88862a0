"""Random layers of arithmetic without weights. Each adds to a Graph, and takes one of its images."""

import numpy as np

COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")


def steady(g, x):
    """Where results jump, the last bit of a float would decide. So floats come from an input."""
    return g.inputs[0] if g.is_float else x


def as_floats(g, x):
    return steady(g, x) if g.is_float else g.add("DEQUANTIZE", [x], x.shape, None, (None, 0), np.float32)


def as_int8(g, x):
    """Many operators have no form for uint8."""
    return g.add("QUANTIZE", [x], x.shape, None, (x.scale, x.zero_point - 128), np.int8) if g.middle else x


def like_int8(g, x, typical=0.03):
    scale, zero = g.scale(typical)
    return {"scale": (scale, zero - g.middle), "dtype": x.dtype}


def float_function(g, x):
    x, name = as_floats(g, x), g.pick("SIN", "COS", "FLOOR", "CEIL", "ROUND", "SQUARE", "POW", "ADD_N")
    inputs = [x] * (3 if name == "ADD_N" else 1)
    if name == "POW":
        inputs.append(g.w.constant(g.random.integers(0, 4, x.shape[3]).astype(np.float32)))
    g.unscaled(name, inputs, x.shape, np.float32)


def curve(g, x):
    x, name = as_int8(g, x), g.pick("GELU", "ELU", "EXP", "ABS")
    if name == "EXP":
        x = as_int8(g, g.inputs[0])
    options = {"options": "Gelu", "approximate": g.pick(False, True)} if name == "GELU" else {}
    g.add(name, [x], x.shape, is_exact=name == "ABS", is_last=True, **like_int8(g, x), **options)


def curve_of_positives(g, x):
    x = as_int8(g, x)
    size = g.add("ABS", [x], x.shape, None, x.scale and (x.scale, -128), x.dtype)
    least = g.w.constant(np.array(0.25 if g.is_float else -120, x.dtype), size.scale, size.zero_point)
    size = g.move("MAXIMUM", [size, least], x.shape)
    g.add(g.pick("LOG", "SQRT", "RSQRT"), [size], x.shape, is_exact=False, **like_int8(g, x))
    if g.is_float:
        g.unscaled("POW", [size, g.w.constant(np.float32(g.random.uniform(-2, 1)))], x.shape, x.dtype)
    else:
        g.add("DIV", [x, size], x.shape, "Div", is_exact=False, **like_int8(g, x, 0.05))


def integer_power(g, x):
    x = g.cast(steady(g, x), np.int32)
    exponents = g.integers(g.random.integers(0, 4, x.shape[3]))
    g.unscaled(g.pick("POW", "SQUARED_DIFFERENCE"), [x, exponents], x.shape, np.int32)


def extreme(g, x):
    other = g.w.constant(g.values([g.pick(n, 1) for n in x.shape]), x.scale, x.zero_point)
    g.move(g.pick("MINIMUM", "MAXIMUM"), [x, other][:: g.pick(1, -1)], x.shape)


def squared_difference(g, x):
    x = as_int8(g, x)
    other = as_int8(g, g.broadcast_partner(x))
    g.add("SQUARED_DIFFERENCE", [x, other], x.shape, is_last=True, **like_int8(g, x, 0.1))


def select(g, x):
    x = steady(g, x)
    other = g.w.constant(g.values(x.shape), x.scale, x.zero_point)
    shape = g.pick(x.shape, x.shape[:1], ())
    g.move(
        "SELECT", [g.w.constant(g.random.random(shape) < 0.5 + np.zeros(shape)), x, other], x.shape, like=x
    )
    holds = g.unscaled(g.pick(*COMPARISONS), [x, g.constant(x.shape[g.between(1, 4) :], 0.03)], x.shape, bool)
    other = g.w.constant(g.values([g.pick(n, 1) for n in x.shape]), x.scale, x.zero_point)
    g.move("SELECT_V2", [holds, *[x, other][:: g.pick(1, -1)]], x.shape, like=x)


def reduce_bytes(g, x):
    axes, keeps = g.pick([1, 2], [-1], [1, 3], [2]), g.pick(True, False)
    shape = np.zeros(x.shape).sum(tuple(axes), keepdims=keeps).shape
    g.move(g.pick("REDUCE_MIN", "REDUCE_MAX"), [x, g.integers(axes)], shape, "Reducer", keepDims=keeps)
    g.add("SUM", [x, g.integers(axes)], shape, "Reducer", g.scale(0.2), is_last=True, keepDims=keeps)


def rank_elements(g, x):
    x, axis, dtype = steady(g, x), g.between(-4, 3), g.pick(np.int32, np.int64)
    name, options = g.pick(("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin"))
    shape = np.zeros(x.shape).sum(axis).shape
    g.unscaled(name, [x, g.integers(axis)], shape, dtype, options, outputType=2 if dtype == np.int32 else 4)
    shape = (*x.shape[:3], g.between(1, x.shape[3]))
    outputs = [g.w.tensor(shape, x.dtype, x.scale, x.zero_point), g.w.tensor(shape, np.int32)]
    g.add_several("TOPK_V2", [x, g.integers(shape[3])], outputs)


def cumulative_sum(g, x):
    x = g.plain(x)
    fields = {"exclusive": g.pick(False, True), "reverse": g.pick(False, True)}
    g.unscaled("CUMSUM", [x, g.integers(g.between(-4, 3))], x.shape, x.dtype, "Cumsum", **fields)


def normalize(g, x):
    g.add("LOG_SOFTMAX", [x], x.shape, scale=g.fixed_scale(1 / 16, 127), is_exact=False)
    g.add("L2_NORMALIZATION", [x], x.shape, "L2Norm", g.fixed_scale(1 / 128, 0), is_exact=False)


LAYERS = (
    float_function,
    curve,
    curve_of_positives,
    integer_power,
    extreme,
    squared_difference,
    select,
    reduce_bytes,
    rank_elements,
    cumulative_sum,
    normalize,
)
