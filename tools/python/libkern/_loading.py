"""Loads a model's file, and reads what the library tells of it."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _native
from ._arrays import Array, integer
from ._native import Handle

Source = str | os.PathLike[str] | bytes | bytearray | memoryview
Item = TypeVar("Item")
EXACT, DESCRIBE, FAST = 1, 2, 4


class Options(NamedTuple):
    """kern_model_options."""

    flags: int
    signature: str | None
    outputs: list[bytes]
    input_shapes: list[Array | None]
    max_turns: int
    max_memory: int
    named_sizes: list[tuple[bytes, int, bool]]
    optional_inputs: list[bytes]
    seed: int


def checked_name(name: Any, what: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{what} must be a name, not {name!r}")
    if "\0" in name:
        raise ValueError(f"{what} holds a NUL: {name!r}")
    return name


def describe_options(
    flags: int,
    signature: str | None,
    outputs: Sequence[str] | None = None,
    shapes: Sequence[Sequence[int] | None] | None = None,
    max_turns: int | None = None,
    max_memory: int | None = None,
) -> Options:
    names = [] if outputs is None else [outputs] if isinstance(outputs, str) else list(outputs)
    if outputs is not None and not names:
        raise ValueError("outputs must name at least one tensor")
    return Options(
        flags,
        None if signature is None else checked_name(signature, "signature"),
        [checked_name(name, "an output").encode() for name in names],
        [
            None if shape is None else np.array([integer(n, "a size", 0, 2**31) for n in shape], np.uintp)
            for shape in (() if shapes is None else shapes)
        ],
        0 if max_turns is None else integer(max_turns, "max_turns", 1, 2**31 - 1),
        0 if max_memory is None else integer(max_memory, "max_memory", 1, sys.maxsize),
        [],
        [],
        0,
    )


def load(source: Source, context: Handle | None, options: Options) -> Handle:
    if isinstance(source, str | os.PathLike):
        os.stat(source)  # raises Python's usual errors
        return _native.load(context, os.fsencode(source), True, options)
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.load(context, bytes(source), False, options)
    raise TypeError(f"the model must be a path or bytes, not {type(source).__name__}")


def listed(item_at: Callable[[Handle, int], Item | None], model: Handle) -> list[Item]:
    items: list[Item] = []
    while (item := item_at(model, len(items))) is not None:
        items.append(item)
    return items


def text(name: bytes) -> str:
    return name.decode(errors="replace")


class Stored(NamedTuple):
    """kern_tensor_info."""

    name: bytes
    type: int
    shape: tuple[int, ...]
    size_in_bytes: int
    scale: float
    zero_point: int
    file_index: int
    open_axes: int
    signature_name: bytes | None
    type_name: bytes | None  # None if the file declares no type
    graph: int
    scales: bytes  # of float32
    zero_points: bytes  # of int32
    scale_axis: int
    is_computed: int
    has_open_rank: int

    def is_open(self, axis: int) -> bool:
        return bool(self.open_axes >> axis & 1)


def inputs_of(model: Handle) -> list[Stored]:
    return [Stored(*fields) for fields in listed(_native.model_input, model)]


def outputs_of(model: Handle) -> list[Stored]:
    return [Stored(*fields) for fields in listed(_native.model_output, model)]


def optional_inputs_of(model: Handle) -> list[Stored]:
    return [Stored(*fields) for fields in listed(_native.model_optional_input, model)]


def tensors_of(model: Handle) -> list[Stored]:
    return [Stored(*fields) for fields in listed(_native.model_tensor, model)]
