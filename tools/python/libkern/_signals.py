"""The maximum, the window and requantization."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arrays import DTYPES, Array, check_default_context, choice, dense, describe_requantization, integer


def rmax(input: ArrayLike, dim: int | None = None, keepdim: bool = False) -> Any:
    """The maximum of float32 values, over all of them or along one axis. It is NaN where any of them is."""
    x = np.asarray(input)
    axis = None if dim is None else integer(dim, "dim", -x.ndim, x.ndim - 1)
    rows = dense(x if axis is None else np.moveaxis(x, axis, -1), "input", DTYPES[0])
    y = np.empty(() if axis is None else rows.shape[:-1], np.float32)
    length = rows.size if axis is None else rows.shape[-1]
    if length == 0:
        raise ValueError(f"a maximum needs at least one value, but input has the shape {x.shape}")
    check_default_context()
    _native.rmax(y.size, length, rows, y)
    if keepdim:
        return y.reshape((1,) * x.ndim) if axis is None else np.expand_dims(y, axis)
    return y[()]


def window(input: ArrayLike, window: ArrayLike, hop_length: int | None = None, shift: int = 15) -> Array:
    """saturate((frame * window) >> shift), in int16.

    With `hop_length`, the input is one signal, and the result has a row for each whole frame in it. Without,
    the input's last axis is a frame.
    """
    x, weights = dense(input, "input", np.dtype(np.int16)), dense(window, "window", np.dtype(np.int16))
    if weights.ndim != 1 or weights.size == 0:
        raise ValueError(f"window must have one axis and some values, not the shape {weights.shape}")
    length, hop, shape = weights.size, weights.size, x.shape
    if hop_length is not None:
        hop = integer(hop_length, "hop_length", 1, 2**31 - 1)
        if x.ndim != 1:
            raise ValueError(f"with hop_length, input must have one axis, not the shape {x.shape}")
        shape = (max(0, (x.size - length) // hop + 1), length)
    elif x.shape[-1:] != weights.shape:
        raise ValueError(f"without hop_length, input must have the shape (..., {length}), not {x.shape}")
    y, shift = np.empty(shape, np.int16), integer(shift, "shift", 0, 31)
    check_default_context()
    _native.window(y.size // length, length, x, hop, weights, shift, y)
    return y


def requantize(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: int = 0,
    dtype: DTypeLike = np.int8,
    scheme: str = "fp32",
    clamp: tuple[int | None, int | None] | None = None,
) -> Array:
    """clamp(round(input * scale) + zero_point), from int32 to int8 or uint8.

    `scale` is a number, or one for each index of the last axis. `scheme` is "fp32", "precise", "q31",
    "gemmlowp" or "tflite".
    """
    x = dense(input, "input", np.dtype(np.int32))
    y = np.empty(x.shape, dtype)
    choice(y.dtype.name, "dtype", ("int8", "uint8"))
    desc = describe_requantization(y.dtype, scale, zero_point, scheme, clamp)
    if (channels := desc.get("channels")) and x.shape[-1:] != (channels,):
        raise ValueError(
            f"with {channels} scales, input must have the shape (..., {channels}), not {x.shape}"
        )
    check_default_context()
    _native.requantize(desc, x.size, x, y)
    return y
