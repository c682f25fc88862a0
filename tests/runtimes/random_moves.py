"""Random layers that move or make data. Each adds to a Graph, and takes one of its images."""

import numpy as np
from random_functions import as_floats


def piece_like(g, x, axis, size):
    shape = list(x.shape)
    shape[axis : axis + 1 or None] = size
    return g.w.tensor(shape, x.dtype, x.scale, x.zero_point)


def split(g, x):
    axis = g.between(-4, 3)
    side = x.shape[axis]
    count = g.pick(*[n for n in range(1, 6) if side % n == 0])
    pieces = [piece_like(g, x, axis, [side // count]) for _ in range(count)]
    g.add_several("SPLIT", [g.integers(axis), x], pieces, "Split", numSplits=count)
    sizes = np.diff(np.unique([0, side, *g.random.integers(0, side, 2)]))
    pieces = [piece_like(g, x, axis, [size]) for size in sizes]
    if g.pick(False, True):
        sizes[g.between(0, len(sizes) - 1)] = -1
    g.add_several("SPLIT_V", [x, g.integers(sizes), g.integers(axis)], pieces, "SplitV", numSplits=len(sizes))


def unpack(g, x):
    axis = int(np.argmin(x.shape[1:])) + g.pick(1, -3)
    pieces = [piece_like(g, x, axis, []) for _ in range(x.shape[axis])]
    g.add_several("UNPACK", [x], pieces, "Unpack", num=len(pieces), axis=axis)


def indices_below(g, sizes, shape):
    return g.w.constant(g.random.integers(0, sizes, shape).astype(g.pick(np.int32, np.int64)))


def gather_tuples(g, x):
    depth, outer = g.between(1, 4), g.pick((), (5,), (2, 3))
    g.move("GATHER_ND", [x, indices_below(g, x.shape[:depth], (*outer, depth))], outer + x.shape[depth:])


def gather_batches(g, x):
    batches = g.between(1, 2)
    axis = g.between(batches, 3)
    indices = indices_below(g, x.shape[axis], (*x.shape[:batches], 3))
    shape = (*x.shape[:axis], 3, *x.shape[axis + 1 :])
    g.move("GATHER", [x, indices], shape, "Gather", axis=axis, batchDims=g.pick(batches, -1))


def embedding(g, x):
    indices = g.integers(g.random.integers(0, 7, 4))
    scales = g.random.uniform(0.01, 0.02, g.pick(1, 7))
    for table in (
        g.w.constant(g.random.normal(0, 1, (7, 5)).astype(np.float32)),
        g.w.constant(g.random.integers(-127, 128, (7, 5), np.int8), scales),
    ):
        g.unscaled("EMBEDDING_LOOKUP", [indices, table], (4, 5), np.float32)
    g.move("EMBEDDING_LOOKUP", [g.integers([x.shape[0] - 1, 0]), x], (2, *x.shape[1:]), like=x)


def reverse(g, x):
    first = g.between(0, 3)
    g.move("REVERSE_V2", [x, g.integers(range(first, g.between(first, 3) + 1))], x.shape)


def mirror_pad(g, x):
    mode = g.between(0, 1)
    amounts = [[g.between(0, min(n - 1 + mode, 3)) for _ in range(2)] for n in x.shape]
    shape = np.pad(np.zeros(x.shape), amounts).shape
    g.move("MIRROR_PAD", [x, g.integers(amounts)], shape, "MirrorPad", mode=mode)


def pad_with_value(g, x):
    """A convolution may take over the padding only if the value stands for 0."""
    amounts = [[0, 0], *g.random.integers(0, 3, (2, 2)).tolist(), [0, 0]]
    value = g.w.constant(g.pick(g.values(()), np.array(x.zero_point, x.dtype)), x.scale, x.zero_point)
    g.conv(g.move("PADV2", [x, g.integers(amounts), value], np.pad(np.zeros(x.shape), amounts).shape))


def space_to_depth(g, x):
    block = g.between(2, 3)
    n, h, w, c = g.pad(x, [[0, 0], [0, -x.shape[1] % block], [0, -x.shape[2] % block], [0, 0]]).shape
    shape = (n, h // block, w // block, c * block**2)
    g.move("SPACE_TO_DEPTH", [g.made[-1]], shape, "SpaceToDepth", blockSize=block)


def broadcast(g, x):
    dims = g.w.operator("SHAPE", [x], g.w.tensor((4,), np.int32), "Shape", outType=2)
    wider = [2, *[3 if n == 1 else 1 for n in x.shape]]
    both = g.w.operator("BROADCAST_ARGS", [dims, g.integers(wider)], g.w.tensor((5,), np.int32))
    g.move("BROADCAST_TO", [x, both], np.broadcast_shapes(x.shape, wider))
    g.unscaled(
        "FILL", [dims, g.w.constant(np.array(7, dtype := g.pick(np.float32, np.int64)))], x.shape, dtype
    )
    g.unscaled("ZEROS_LIKE", [as_floats(g, x)], x.shape, np.float32)


def count_up(g, x):
    dtype = g.pick(np.float32, np.int32, np.int64)
    first, increment = g.between(-9, 9), g.pick(1, 3, -2) * (0.3 if dtype == np.float32 else 1)
    count = g.between(1, 9)
    end = first + (count - 0.5 * (dtype == np.float32)) * increment
    bounds = [g.w.constant(np.array(n, dtype)) for n in (first, end, increment)]
    g.unscaled("RANGE", bounds, (count,), dtype)
    g.unscaled("RANK", [x], (), np.int32)


def one_hot(g, x):
    indices = g.cast(g.inputs[0], g.pick(np.int32, np.int64))
    axis, depth, dtype = g.between(-1, 4), g.between(1, 4), g.pick(np.float32, np.int32, bool)
    shape = np.expand_dims(np.zeros(indices.shape), axis).repeat(depth, axis).shape
    values = [g.w.constant(np.array(value, dtype)) for value in (5, 0)]
    g.unscaled("ONE_HOT", [indices, g.integers(depth), *values], shape, dtype, "OneHot", axis=axis)


LAYERS = (
    split,
    unpack,
    gather_tuples,
    gather_batches,
    embedding,
    reverse,
    mirror_pad,
    pad_with_value,
    space_to_depth,
    broadcast,
    count_up,
    one_hot,
)
