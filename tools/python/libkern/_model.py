"""Whole models."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import DTYPES, Array, Threads, context, dense
from ._loading import (
    EXACT,
    FAST,
    Source,
    Stored,
    describe_options,
    inputs_of,
    listed,
    load,
    outputs_of,
    text,
)

MAX_RANK = 8


class TensorFields(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float
    zero_point: int


class TensorInfo(TensorFields):
    """An 8-bit element q stands for (q - zero_point) * scale. For other types, both are 0."""

    open_axes: tuple[int, ...] = ()  # these take any size; `shape` has the stored one
    has_open_rank: bool = False  # the file does not say how many axes it has, so an input takes any
    signature_name: str | None = None
    file_index: int = 0

    def takes(self, shape: Sequence[int]) -> bool:
        if self.has_open_rank:
            return True
        if not self.shape:
            return all(size == 1 for size in shape)
        return len(shape) == len(self.shape) and all(
            given == stored or axis in self.open_axes
            for axis, (given, stored) in enumerate(zip(shape, self.shape, strict=True))
        )


class TimedStep(NamedTuple):
    node: str  # the name of the file's operator, or of its first output
    operator: str  # its type, such as "Conv"
    step: str  # what kern does for it, such as "conv" or "copy"
    kernel: str | None
    seconds: float


def describe(t: Stored) -> TensorInfo:
    info = TensorInfo(text(t.name), t.shape, DTYPES[t.type], t.scale, t.zero_point)
    info.open_axes = tuple(filter(t.is_open, range(len(t.shape))))
    info.has_open_rank = bool(t.has_open_rank)
    info.signature_name = None if t.signature_name is None else text(t.signature_name)
    info.file_index = t.file_index
    return info


def checked_input(value: ArrayLike, index: int, expected: TensorInfo) -> Array:
    array = dense(value, f"input {index} ({expected.name!r})", expected.dtype)
    if array.ndim > MAX_RANK:
        raise ValueError(f"input {index} ({expected.name!r}) has more than the limit of {MAX_RANK} axes")
    if array.shape != expected.shape and not expected.takes(array.shape):
        shape = tuple(None if axis in expected.open_axes else n for axis, n in enumerate(expected.shape))
        raise ValueError(f"input {index} ({expected.name!r}) must have the shape {shape}, not {array.shape}")
    return array


def key_of(info: TensorInfo) -> str:
    return info.name if info.signature_name is None else info.signature_name


class Model(_native.Caller):
    """A .tflite or ONNX model, from a path or bytes. Called with an array for each input, it lists the
    outputs.

    `threads` is a count or "auto". With `exact`, quantized layers give the bits of LiteRT's reference
    kernels, or of ONNX's integer operators. With `fast`, float layers may round their inputs and weights
    to 16 bits. `signature` names the one to run, and `outputs` the tensors to give, inner ones included.
    `input_shapes` replaces the stored shapes, on fixed axes too. `max_turns` limits the loops of one run,
    and `max_memory` the bytes of its tensors. Raises UnsupportedError if the model needs what kern lacks,
    and ValueError for a damaged file.
    """

    def __init__(
        self,
        source: Source,
        threads: Threads = 1,
        exact: bool = False,
        signature: str | None = None,
        outputs: Sequence[str] | None = None,
        *,
        fast: bool = False,
        input_shapes: Sequence[Sequence[int] | None] | None = None,
        max_turns: int | None = None,
        max_memory: int | None = None,
    ) -> None:
        flags = (EXACT if exact else 0) | (FAST if fast else 0)
        options = describe_options(flags, signature, outputs, input_shapes, max_turns, max_memory)
        self._adopt(load(source, context(threads), options))

    def _adopt(self, handle: _native.Handle) -> None:
        self._attach(handle)
        self._handle = handle
        self.inputs = tuple(map(describe, inputs_of(handle)))
        self.outputs = tuple(map(describe, outputs_of(handle)))
        self.signatures = tuple(map(text, listed(_native.model_signature, handle)))
        self.has_state, self.workspace_size = _native.state_and_workspace(handle)

    def _checked_inputs(self, inputs: tuple[ArrayLike, ...]) -> tuple[Array, ...]:
        if len(inputs) != len(self.inputs):
            raise TypeError(
                f"the model takes {len(self.inputs)} input(s), each an argument, not {len(inputs)}: {self!r}"
            )
        return tuple(checked_input(x, index, self.inputs[index]) for index, x in enumerate(inputs))

    def _outputs_at(
        self,
        places: Sequence[int],
        inputs: Sequence[ArrayLike],
        stop_flag: _native.Handle | None = None,
        targets: list[Array | None] | None = None,
    ) -> list[Array]:
        wanted = bytearray(len(self.outputs))
        for place in places:
            wanted[place] = 1
        results = self._call_with(tuple(inputs), None if all(wanted) else bytes(wanted), stop_flag, targets)
        return [results[place] for place in places]

    def run(self, inputs: Mapping[str, ArrayLike], outputs: Sequence[str] | None = None) -> dict[str, Array]:
        """By the names in the signature, or else by the tensors' own. An input answers to either. With
        `outputs`, it computes only those."""
        keys = [key_of(t) if key_of(t) in inputs else t.name for t in self.inputs]
        if len(inputs) != len(keys) or set(inputs) != set(keys):
            raise ValueError(f"the model's inputs are {[key_of(t) for t in self.inputs]}, not {list(inputs)}")
        if len({key_of(t) for t in self.outputs}) < len({(key_of(t), t.file_index) for t in self.outputs}):
            raise ValueError("some of the model's outputs have the same name; call it to get them as a list")
        places = {key_of(t): place for place, t in enumerate(self.outputs)}
        names = list(places) if outputs is None else [outputs] if isinstance(outputs, str) else list(outputs)
        if not set(names) <= set(places):
            raise ValueError(f"the model's outputs are {list(places)}, not {names}")
        results = self._outputs_at([places[name] for name in names], [inputs[key] for key in keys])
        return dict(zip(names, results, strict=True))

    def profile(self, *inputs: ArrayLike) -> list[TimedStep]:
        """Runs it once, and lists the steps in their order. The state goes on as after a call."""
        return [
            TimedStep(text(node), text(operator), text(step), text(kernel) if kernel else None, seconds)
            for node, operator, step, kernel, seconds in self._time_steps(*inputs)
        ]

    def copy(self) -> "Model":
        """A model that shares the weights and the threads, and has a fresh state of its own."""
        twin = _native.Caller.__new__(type(self))
        twin._adopt(self._handle)
        return twin

    __copy__ = copy

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{t.dtype}{list(t.shape)}" for t in side) for side in (self.inputs, self.outputs)
        )
        return f"<libkern.Model {inputs} -> {outputs}>"
