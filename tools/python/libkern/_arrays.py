"""From what users pass to what the C functions take."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import Handle, context_warning, create_context
from ._warnings import warn

Array = NDArray[Any]
# In the order of kern_type.
DTYPES = tuple(map(np.dtype, "float32 int8 uint8 int32 int64 bool float64 float16 int16".split()))
SCHEMES = ("fp32", "precise", "q31", "gemmlowp", "tflite")
Threads = int | Literal["auto"]


def dense(value: ArrayLike, what: str, *dtypes: np.dtype[Any]) -> Array:
    """Copies only an array that is strided or unaligned. It converts no type: only the user knows how."""
    array = np.asarray(value)
    if array.dtype not in dtypes:
        raise TypeError(f"{what} must be {' or '.join(map(str, dtypes))}, not {array.dtype}")
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def integer(value: Any, what: str, low: int, high: int) -> int:
    """C would cut a number down to its field without a word."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {value!r}") from None
    if not low <= number <= high:
        raise ValueError(f"{what} must be from {low} to {high}, not {number}")
    return number


def int32(value: Any, what: str) -> int:
    return integer(value, what, -(2**31), 2**31 - 1)


def choice(value: Any, what: str, choices: Sequence[Any]) -> int:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def warn_of_missing_plugins(handle: Handle | None) -> None:
    if warning := context_warning(handle):
        warn(warning)


@functools.cache
def check_default_context() -> None:
    """Not at import, since a program may still set $KERN_ISA and the like after that."""
    warn_of_missing_plugins(None)


def context(threads: Threads) -> Handle | None:
    """New threads, which last as long as what is made with them. One needs only the default context."""
    count = 0 if threads == "auto" else integer(threads, 'threads, unless "auto",', 1, 1024)
    handle = None if count == 1 else create_context(count)
    warn_of_missing_plugins(handle)
    return handle


def describe_requantization(
    dtype: np.dtype[Any], scale: ArrayLike, zero_point: int, scheme: str, clamp: tuple[Any, Any] | None
) -> dict[str, Any]:
    scales = np.array(scale, np.float64)
    if scales.ndim > 1 or scales.size == 0:
        raise ValueError(f"scale must be a number, or one for each channel, not of shape {scales.shape}")
    desc: dict[str, Any] = {
        "scheme": choice(scheme, "scheme", SCHEMES),
        "type": DTYPES.index(dtype),
        "zero_point": int32(zero_point, "zero_point"),
    }
    if scales.size == 1:
        desc["scale"] = scales.item()
    else:
        desc["scales"], desc["channels"] = scales, scales.size
    if clamp is not None:
        limits, (low, high) = np.iinfo(dtype), clamp
        desc["clamp"] = True
        desc["min"] = limits.min if low is None else int32(low, "clamp's minimum")
        desc["max"] = limits.max if high is None else int32(high, "clamp's maximum")
    return desc
