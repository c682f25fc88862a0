"""Steps for random_onnx.py that compute with their input's shape, as exporters write them."""

import numpy as np
from onnx import TensorProto


def size(w, x, axis):
    """As a list of one."""
    if w.between(0, 1):
        return w("Gather", w("Shape", x), np.int64([axis]))
    return w("Slice", w("Shape", x), np.int64([axis]), np.int64([axis + 1]))


def scalar(w, x):
    return w("Reshape", x, np.zeros(0, np.int64))


def derived_size(w, x, axis):
    """Another size that follows from that one, and is mostly no larger."""
    n, k = size(w, x, axis), np.int64([w.between(1, 4)])
    return w.pick(
        [
            lambda: w("Sub", n, k),
            lambda: w("Div", w("Add", n, k), np.int64([2])),
            lambda: w("Mod", n, k + 1),
            lambda: w("Min", n, 2 * k),
            lambda: w("Where", w("Greater", n, k + 2), w("Sub", n, k), n),
            lambda: w("Cast", w("Ceil", w("Mul", w("Cast", n, to=1), np.float32(0.3))), to=TensorProto.INT64),
            lambda: w("Cast", w("Sub", w("Cast", n, to=1), np.float32(1)), to=TensorProto.INT64),
            lambda: w("Div", w("ReduceProd", w("Shape", x)), w("Mul", size(w, x, 0), size(w, x, 1))),
        ]
    )()


def slice_by_size(w, x, v):
    axis = w.between(0, v.ndim - 1)
    bounds = [w.pick([np.int64([0]), np.int64([-2]), w("Neg", size(w, x, w.between(0, v.ndim - 1)))])]
    bounds.insert(w.between(0, 1), derived_size(w, x, w.between(0, v.ndim - 1)))
    part = w("Slice", x, *bounds, np.int64([axis]), np.int64([w.pick([1, 1, 2, -1])]))
    return w("Concat", x, part, axis=axis)


def pad_by_size(w, x, v):
    axis = w.between(0, v.ndim - 1)
    amounts = [np.int64([0])] * (2 * v.ndim)
    amounts[axis + v.ndim * w.between(0, 1)] = w("Sub", derived_size(w, x, axis), np.int64([1]))
    return w("Pad", x, w("Concat", *amounts, axis=0), mode=w.pick(["constant", "constant", "edge"]))


def split_by_size(w, x, v):
    axis = w.between(0, v.ndim - 1)
    first = w("Div", size(w, x, axis), np.int64([w.between(2, 3)]))
    sizes = w("Concat", first, w("Sub", size(w, x, axis), first), axis=0)
    return w("Concat", *w("Split", x, sizes, axis=axis, results=2)[::-1], axis=axis)


def regroup(w, x, v):
    """Joins two axes, moves the result, and parts them again in the other order."""
    axis = w.between(0, v.ndim - 2)
    sizes = [size(w, x, i) for i in range(v.ndim)]
    joined = w.pick([np.int64([-1]), w("Mul", *sizes[axis : axis + 2])])
    y = w("Reshape", x, w("Concat", *sizes[:axis], joined, *sizes[axis + 2 :], axis=0))
    order = w.random.sample(range(v.ndim - 1), v.ndim - 1)
    y = w("Transpose", w("Tanh", w("Transpose", y, perm=order)), perm=np.argsort(order).tolist())
    sizes[axis : axis + 2] = sizes[axis + 1], w.pick([sizes[axis], np.int64([-1])])
    return w("Reshape", y, w("Concat", *sizes, axis=0))


def positions(w, x, v):
    dtype, last = w.pick([np.int64, np.float32]), scalar(w, size(w, x, v.ndim - 1))
    first = scalar(w, derived_size(w, x, w.between(0, v.ndim - 1)))
    bounds = [w("CastLike", n, dtype(0)) for n in (first, w("Add", first, w("Mul", last, np.int64(2))))]
    return w("Add", x, w("Sin", w("Cast", w("Range", *bounds, dtype(2)), to=1)))


def triangle(w, x, v):
    mask = w("Trilu", w("Expand", np.float32(1), w("Shape", x)), scalar(w, derived_size(w, x, 0)))
    return w("Mul", x, mask)


def repeat_by_size(w, x, v):
    counts = [np.int64([1])] * v.ndim
    counts[w.between(0, v.ndim - 1)] = size(w, x, 0)
    return w("Tile", x, w("Concat", *counts, axis=0))


def last_item(w, x, v):
    axis = w.between(0, v.ndim - 1)
    index = scalar(w, w("Sub", size(w, x, axis), np.int64([1])))
    return w("Sub", x, w("Unsqueeze", w("Gather", x, index, axis=axis), np.int64([axis])))


def attention(w, x, v):
    order = [*range(v.ndim - 2), v.ndim - 1, v.ndim - 2]
    scale = w.pick([np.float32(4), w("Sqrt", w("Cast", size(w, x, v.ndim - 1), to=1))])
    x = w("Tanh", x)
    return w("MatMul", w("Softmax", w("Div", w("MatMul", x, w("Transpose", x, perm=order)), scale)), x)


def weights_by_size(w, x, v):
    bias = w("Mul", w.values(3), w("Cast", size(w, x, 0), to=1))
    return w("Conv", x, w.values(3, v.shape[1], *[1] * (v.ndim - 2), spread=0.3), bias)


def count_of_values(w, x, v):
    """Only a run can tell that size, so another program follows."""
    count = w("ReduceSum", w("Cast", w("Greater", x, np.float32(0.37)), to=TensorProto.INT64), keepdims=0)
    ramp = w("Range", np.int64(0), w("Add", w("Min", count, np.int64(9)), np.int64(1)), np.int64(1))
    return w("Mul", x, w("ReduceMean", w("Cos", w("Cast", ramp, to=1))))


def blocks(w, x, v):
    if v.ndim != 4:
        return x
    y = w("DepthToSpace", w("Concat", x, w("Neg", x), x, x, axis=1), blocksize=2, mode=w.pick(["DCR", "CRD"]))
    return w("SpaceToDepth", w("Tanh", y), blocksize=2)


def spectrogram(w, x, v):
    signal = w("Unsqueeze", w("Flatten", x), np.int64([2]))
    return w("STFT", signal, np.int64(w.between(1, 5)), w.values(w.pick([2, 3, 4])))


SHAPE_STEPS = [
    slice_by_size,
    pad_by_size,
    split_by_size,
    regroup,
    positions,
    triangle,
    repeat_by_size,
    last_item,
    attention,
    weights_by_size,
    count_of_values,
    blocks,
    spectrogram,
]
