"""Models of one operator, in shapes such as real networks have. Each function adds one to a graph, and may
return words for what the shapes do not show."""

import numpy as np
import random_moves
from random_graph import SAME

CHANNELS = (1, 2, 3, 4, 8, 12, 16, 21, 24, 32, 48, 64, 96, 128, 256, 512)
LEAST_ELEMENTS, MOST_ELEMENTS = 2**14, 2**20


def source(g, shape, dtype=None):
    if dtype:
        g.inputs.append(g.w.tensor(shape, dtype))
    else:
        g.input(shape)
    return g.inputs[-1]


def image_shape(g, channels=CHANNELS, most=MOST_ELEMENTS):
    """A picture, a feature map or, one time in six, a signal."""
    depth = g.pick(*channels)
    pixels = max(4, int(2 ** g.random.uniform(np.log2(LEAST_ELEMENTS), np.log2(most))) // depth)
    side = int(pixels**0.5)
    return (1, 1, min(pixels, 50000), depth) if g.between(0, 5) == 0 else (1, side, side, depth)


def any_shape(g):
    """An image with its axes in any order, and perhaps with one of them split."""
    shape = list(g.random.permutation(image_shape(g)[1:]))
    if shape[0] % 4 == 0 and g.pick(False, True):
        shape[:1] = shape[0] // 4, 4
    return (1, *map(int, shape))


def window(g, x, channels, taps, stride):
    taps = (1 if x.shape[1] == 1 else taps, taps)
    shape = (1, *(-(-side // stride) for side in x.shape[1:3]), channels)
    return taps, shape, {"padding": SAME, "strideH": stride, "strideW": stride}


def convolve(g, x, outputs, taps, stride, groups=1):
    taps, shape, fields = window(g, x, outputs, taps, stride)
    g.add("CONV_2D", [x, *g.weights(x, (outputs, *taps, x.shape[3] // groups), 0)], shape, "Conv2D", **fields)
    return f"{taps[0]}x{taps[1]}/s{stride}" + f", {groups} groups" * (groups > 1)


def conv(g):
    x = source(g, image_shape(g, most=2**17))
    return convolve(g, x, g.pick(*CHANNELS[:-1]), g.pick(1, 1, 3, 3, 5, 7), g.pick(1, 1, 2))


def grouped_conv(g):
    x = source(g, image_shape(g, (32, 64, 128, 256), 2**18))
    return convolve(g, x, x.shape[3], g.pick(1, 3, 3), g.pick(1, 2), g.pick(2, 4, 8, 32))


def depthwise(g):
    x, multiplier, stride = source(g, image_shape(g)), g.pick(1, 1, 1, 2), g.pick(1, 1, 2, 2, 3)
    taps, shape, fields = window(g, x, x.shape[3] * multiplier, g.pick(3, 3, 5, 7), stride)
    inputs = [x, *g.weights(x, (1, *taps, shape[3]), 3)]
    g.add("DEPTHWISE_CONV_2D", inputs, shape, "DepthwiseConv2D", depthMultiplier=multiplier, **fields)
    return f"{taps[0]}x{taps[1]}/s{stride}"


def transposed_conv(g):
    x, outputs = source(g, image_shape(g, CHANNELS[4:], 2**17)), g.pick(*CHANNELS[:12])
    taps, stride = g.pick((2, 2), (3, 2), (4, 2), (3, 1), (8, 4))
    rows = (1, 1) if x.shape[1] == 1 else (taps, stride)
    shape = (1, x.shape[1] * rows[1], x.shape[2] * stride, outputs)
    weights, bias = g.weights(x, (outputs, rows[0], taps, x.shape[3]), 0)
    fields = {"padding": SAME, "strideH": rows[1], "strideW": stride}
    g.add("TRANSPOSE_CONV", [g.integers(shape), weights, x, bias], shape, "TransposeConv", **fields)
    return f"{rows[0]}x{taps}/s{stride}"


def fully_connected(g, make_weights=None):
    rows, depth, outputs = g.pick(1, 1, 2, 8, 50), g.pick(256, 640, 1280, 4096), g.pick(35, 128, 512, 1000)
    x = source(g, (rows, depth))
    weights = (make_weights or g.weights)(x, (outputs, depth), 0)
    g.add("FULLY_CONNECTED", [x, *weights], (rows, outputs), "FullyConnected")


def dynamic_range(g):
    if g.pick(False, True):
        return fully_connected(g, g.byte_weights)
    g.weights = g.byte_weights
    return convolve(
        g, source(g, image_shape(g, CHANNELS[6:], 2**17)), g.pick(*CHANNELS[6:-1]), g.pick(1, 3), 1
    )


def batch_matmul(g):
    batch, (rows, depth, columns) = g.pick(1, 4, 12), (g.pick(32, 49, 64, 128, 197, 384) for _ in range(3))
    rows, turns_a, turns_b = g.pick(rows, rows, rows, 1), g.pick(False, False, True), g.pick(False, True)
    a = source(g, (batch, *(rows, depth)[:: -1 if turns_a else 1]))
    b = source(g, (g.pick(batch, batch, 1), *(depth, columns)[:: -1 if turns_b else 1]))
    g.add("BATCH_MATMUL", [a, b], (batch, rows, columns), "BatchMatMul", adjX=turns_a, adjY=turns_b)
    return "a transposed " * turns_a + "b transposed" * turns_b


def pool(name):
    def add(g):
        x, (side, stride) = source(g, image_shape(g)), g.pick((2, 2), (3, 2), (3, 1), (5, 1), (4, 4), (13, 1))
        taps, shape, fields = window(g, x, x.shape[3], side, stride)
        g.move(name, [x], shape, "Pool2D", filterHeight=taps[0], filterWidth=taps[1], **fields)
        return f"{taps[0]}x{taps[1]}/s{stride}"

    return add


def resize(name, options):
    def add(g):
        x, factor = source(g, image_shape(g, most=2**18)), g.pick(2, 2, 4, 0.5, 1.3)
        size = [1 if side == 1 else int(side * factor) for side in x.shape[1:3]]
        g.move(name, [x, g.integers(size)], (1, *size, x.shape[3]), options, halfPixelCenters=True)

    return add


def reduction(name):
    def add(g):
        x = source(g, any_shape(g), bool if name in ("REDUCE_ANY", "REDUCE_ALL") else None)
        axes = g.pick([1, 2], [-1], [1], [2], [1, 3], [2, 3])
        shape = np.zeros(x.shape, bool).sum(tuple(axes), keepdims=True).shape
        g.move(name, [x, g.integers(axes)], shape, "Reducer", keepDims=True)
        return f"over {axes}"

    return add


def binary(name, options=None, gives_bool=False):
    def add(g):
        x = source(g, any_shape(g), bool if "LOGICAL" in name else None)
        shape = g.pick(x.shape, [g.pick(side, 1) for side in x.shape], [g.pick(side, 1) for side in x.shape])
        other = source(g, shape[1:] if name == "PRELU" else shape, bool if "LOGICAL" in name else None)
        g.add(name, [x, other], x.shape, options, dtype=bool if gives_bool else None)

    return add


def unary(name, options=None, scale=None, **fields):
    def add(g):
        x = source(g, any_shape(g))
        g.add(name, [x], x.shape, options, scale and g.fixed_scale(*scale), **fields)

    return add


def convert(g):
    x = source(g, image_shape(g))
    other = np.uint8 if not g.is_float and g.pick(False, True) else np.int8 if g.is_float else np.float32
    if other == np.float32:
        g.add("DEQUANTIZE", [x], x.shape, scale=(None, 0), dtype=other)
    else:
        g.add("QUANTIZE", [x], x.shape, scale=(0.03, 100), dtype=other)
    return f"to {np.dtype(other)}"


def cast(g):
    types = g.pick(("uint8", "float32"), ("float32", "int32"), ("int32", "float32"), ("bool", "float32"),
                   ("int64", "int32"), ("float32", "uint8"))  # fmt: skip
    g.cast(source(g, image_shape(g), types[0]), types[1])
    return " to ".join(types)


def transpose(g):
    x = source(g, any_shape(g))
    order = [0, *(1 + g.random.permutation(len(x.shape) - 1)).tolist()]
    g.move("TRANSPOSE", [x, g.integers(order)], [x.shape[i] for i in order])
    return str(order)


def pad(g):
    x = source(g, image_shape(g))
    g.pad(x, g.pick([[0, 0], [1, 1], [1, 1], [0, 0]], [[0, 0], [0, 0], [0, 0], [0, g.pick(1, 8, 16)]]))


def join(name):
    def add(g):
        x, count = source(g, any_shape(g)), g.between(2, 4)
        others = [g.w.tensor(x.shape, x.dtype, x.scale, x.zero_point) for _ in range(count - 1)]
        g.inputs += others
        axis, function = g.pick(-1, -1, 1), np.stack if name == "PACK" else np.concatenate
        shape = function([np.zeros(x.shape, bool)] * count, axis).shape
        g.move(
            name,
            [x, *others],
            shape,
            name.title(),
            axis=axis,
            **{"valuesCount": count} if name == "PACK" else {},
        )

    return add


def strided_slice(g):
    x = source(g, image_shape(g))
    everything, half, third = slice(None), slice(0, -(-x.shape[3] // 2)), slice(None, None, 2)
    parts = g.pick(
        [everything] * 3 + [half], [everything, third, third, everything], [everything] * 3 + [third]
    )
    limits = zip(*(part.indices(side) for part, side in zip(parts, x.shape, strict=True)), strict=True)
    g.move(
        "STRIDED_SLICE",
        [x, *map(g.integers, limits)],
        np.zeros(x.shape, bool)[tuple(parts)].shape,
        "StridedSlice",
    )


def tile(g):
    x, copies = source(g, image_shape(g, most=2**17)), [1, *g.random.permutation([1, 1, g.pick(2, 3, 8)])]
    g.move("TILE", [x, g.integers(copies)], np.multiply(x.shape, copies))


def depth_to_space(g):
    block = g.pick(2, 2, 3, 4)
    x = source(g, image_shape(g, [block**2 * channels for channels in (1, 3, 16, 64)]))
    shape = (1, x.shape[1] * block, x.shape[2] * block, x.shape[3] // block**2)
    g.move("DEPTH_TO_SPACE", [x], shape, "DepthToSpace", blockSize=block)


def space_to_batch(g):
    _, height, width, channels = image_shape(g)
    x = source(g, (1, 2 * height, 2 * width, channels))
    g.move(
        "SPACE_TO_BATCH_ND", [x, g.integers([2, 2]), g.integers([[0, 0]] * 2)], (4, height, width, channels)
    )


def batch_to_space(g):
    _, height, width, channels = image_shape(g)
    inputs = [source(g, (4, height, width, channels)), g.integers([2, 2]), g.integers([[0, 0]] * 2)]
    g.move("BATCH_TO_SPACE_ND", inputs, (1, 2 * height, 2 * width, channels))


def gather(g):
    x, axis = source(g, any_shape(g)), g.pick(1, 2, -1)
    g.move("GATHER", [x, g.integers(g.random.permutation(x.shape[axis]))], x.shape, "Gather", axis=axis)
    return f"along {axis}"


def layer_on(layer, shape=image_shape):
    """One of the random graphs' layers, which adds a single operator."""
    return lambda g: layer(g, source(g, shape(g))) and None


def along_axis(name, options=None, dtype=None, **fields):
    def add(g):
        x, axis = source(g, any_shape(g)), g.pick(1, 2, -1, -1)
        shape = x.shape if dtype is None else np.zeros(x.shape, bool).any(axis).shape
        g.add(name, [x, g.integers(axis)], shape, options, (None, 0), dtype, **fields)
        return f"along {axis}"

    return add


def top(g):
    x, count = source(g, (g.pick(8, 64), g.pick(1000, 8400))), g.pick(1, 5, 100)
    outputs = [
        g.w.tensor((x.shape[0], count), *form) for form in ((x.dtype, x.scale, x.zero_point), (np.int32,))
    ]
    g.add_several("TOPK_V2", [x, g.integers(count)], outputs)


def select(g):
    shape = any_shape(g)
    inputs = [source(g, shape, bool), source(g, shape), source(g, g.pick(shape, (1,)))]
    g.add("SELECT_V2", inputs, shape)


def fourier(g):
    length = g.pick(256, 512, 2048)
    x, shape = source(g, (rows := g.pick(1, 8, 100), 1, length)), (rows, 1, length // 2 + 1)
    g.add(
        "COMPLEX_ABS",
        [g.w.operator("RFFT2D", [x, g.integers([1, length])], g.w.tensor(shape, np.complex64))],
        shape,
    )


COMPARISONS = (
    "EQUAL",
    "NOT_EQUAL",
    "LESS",
    "LESS_EQUAL",
    "GREATER",
    "GREATER_EQUAL",
    "LOGICAL_AND",
    "LOGICAL_OR",
)

# In floats and in int8.
IN_BOTH_TYPES = {
    "CONV_2D": conv,
    "CONV_2D in groups": grouped_conv,
    "DEPTHWISE_CONV_2D": depthwise,
    "TRANSPOSE_CONV": transposed_conv,
    "FULLY_CONNECTED": fully_connected,
    **{name: pool(name) for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D")},
    "RESIZE_BILINEAR": resize("RESIZE_BILINEAR", "ResizeBilinear"),
    "RESIZE_NEAREST_NEIGHBOR": resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
    "MEAN": reduction("MEAN"),
    **{name: binary(name, name.title()) for name in ("ADD", "SUB", "MUL")},
    "PRELU": binary("PRELU"),
    **{name: unary(name) for name in ("RELU", "RELU6", "HARD_SWISH")},
    "LEAKY_RELU": unary("LEAKY_RELU", "LeakyRelu", alpha=0.2),
    "LOGISTIC": unary("LOGISTIC", scale=(1 / 256, -128)),
    "TANH": unary("TANH", scale=(1 / 128, 0)),
    "SOFTMAX": unary("SOFTMAX", "Softmax", (1 / 256, -128), beta=1.0),
    "QUANTIZE": convert,
    "TRANSPOSE": transpose,
    "PAD": pad,
    **{name: join(name) for name in ("CONCATENATION", "PACK")},
    "STRIDED_SLICE": strided_slice,
    "TILE": tile,
    "DEPTH_TO_SPACE": depth_to_space,
    "SPACE_TO_BATCH_ND": space_to_batch,
    "BATCH_TO_SPACE_ND": batch_to_space,
    "GATHER": gather,
    "MIRROR_PAD": layer_on(random_moves.mirror_pad),
    "REVERSE_V2": layer_on(random_moves.reverse),
    "ARG_MAX": along_axis("ARG_MAX", "ArgMax", np.int32, outputType=2),
    "TOPK_V2": top,
    "SQUARED_DIFFERENCE": binary("SQUARED_DIFFERENCE"),
    **{name: unary(name) for name in ("ABS", "ELU")},
    "GELU": unary("GELU", "Gelu"),
    "LOG_SOFTMAX": unary("LOG_SOFTMAX", scale=(1 / 16, 127)),
    "L2_NORMALIZATION": unary("L2_NORMALIZATION", "L2Norm", (1 / 128, 0)),
}

IN_FLOATS = {
    "dynamic range": dynamic_range,
    "BATCH_MATMUL": batch_matmul,
    **{
        name: reduction(name)
        for name in ("SUM", "REDUCE_PROD", "REDUCE_MIN", "REDUCE_MAX", "REDUCE_ANY", "REDUCE_ALL")
    },
    "DIV": binary("DIV", "Div"),
    **{name: binary(name) for name in ("MINIMUM", "MAXIMUM", "FLOOR_DIV", "FLOOR_MOD")},
    **{name: binary(name, gives_bool=True) for name in COMPARISONS},
    **{name: unary(name) for name in ("NEG", "EXP", "LOG", "SQRT", "RSQRT", "SIN", "FLOOR", "ROUND")},
    "POW": binary("POW"),
    "SELECT_V2": select,
    "CUMSUM": along_axis("CUMSUM", "Cumsum"),
    "RFFT2D": fourier,
    "CAST": cast,
}
