"""Whole models."""

import itertools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_char_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import DTYPES, Array, address, dense
from ._native import Handle, Threads, context, fail, integer, library
from ._runs import Runner, Scratch, run_model, set_shape
from ._structs import ModelOptions, Tensor

Source = str | os.PathLike[str] | bytes | bytearray | memoryview


class TensorFields(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float
    zero_point: int


class TensorInfo(TensorFields):
    """An 8-bit element q stands for (q - zero_point) * scale. For other types, both are 0."""

    open_axes: tuple[int, ...] = ()  # these take any size; `shape` has the stored one
    signature_name: str | None = None
    file_index: int = 0

    def takes(self, shape: Sequence[int]) -> bool:
        return len(shape) == len(self.shape) and all(
            given == stored or axis in self.open_axes
            for axis, (given, stored) in enumerate(zip(shape, self.shape, strict=True))
        )


def listed(item_at: Callable[..., Any], handle: Handle) -> list[Any]:
    items = (item_at(handle, i) for i in itertools.count())
    return list(itertools.takewhile(lambda item: item or item == b"", items))


def text(name: bytes) -> str:
    return name.decode(errors="replace")


def describe(pointer: Any) -> TensorInfo:
    t = pointer[0]
    info = TensorInfo(text(t.name), tuple(t.shape[: t.rank]), DTYPES[t.type], t.scale, t.zero_point)
    info.open_axes = tuple(axis for axis in range(t.rank) if t.open_axes >> axis & 1)
    info.signature_name = None if t.signature_name is None else text(t.signature_name)
    info.file_index = t.index
    return info


def checked_input(value: ArrayLike, index: int, expected: TensorInfo) -> Array:
    array = dense(value, f"input {index} ({expected.name!r})", expected.dtype)
    if array.shape != expected.shape and not expected.takes(array.shape):
        shape = tuple(None if axis in expected.open_axes else n for axis, n in enumerate(expected.shape))
        raise ValueError(f"input {index} ({expected.name!r}) must have the shape {shape}, not {array.shape}")
    return array


def encoded(name: Any, what: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"{what} must be a name, not {name!r}")
    if "\0" in name:
        raise ValueError(f"{what} holds a NUL: {name!r}")
    return name.encode()


def describe_options(
    signature: str | None, outputs: Sequence[str] | None, shapes: Sequence[Sequence[int] | None] | None
) -> ModelOptions:
    options = ModelOptions(signature=None if signature is None else encoded(signature, "signature"))
    if outputs is not None:
        names = [encoded(name, "an output") for name in ([outputs] if isinstance(outputs, str) else outputs)]
        if not names:
            raise ValueError("outputs must name at least one tensor")
        options.outputs, options.output_count = (c_char_p * len(names))(*names), len(names)
    if shapes is not None:
        tensors = (Tensor * len(shapes))()
        for tensor, shape in zip(tensors, shapes, strict=True):
            if shape is not None:
                set_shape(tensor, [integer(n, "a size", 0, 2**31 - 1) for n in shape])
        options.input_shapes, options.input_shape_count = tensors, len(shapes)
    return options


def load(source: Source, threads: Threads, options: ModelOptions) -> Handle:
    destroy = library.kern_model_destroy
    if isinstance(source, str | os.PathLike):
        os.stat(source)  # raises Python's usual errors
        return Handle(library.kern_model_load, destroy, context(threads), os.fsencode(source), byref(options))
    if isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
        return Handle(
            library.kern_model_load_bytes, destroy, context(threads), content, len(content), byref(options)
        )
    raise TypeError(f"the model must be a path or bytes, not {type(source).__name__}")


def key_of(info: TensorInfo) -> str:
    return info.name if info.signature_name is None else info.signature_name


class Model:
    """A .tflite or ONNX model, from a path or bytes. Called with an array for each input, it lists the
    outputs.

    `threads` is a count or "auto". With `exact`, quantized layers give the bits of LiteRT's reference
    kernels, or of ONNX's integer operators. `signature` names the one to run, and `outputs` the tensors to
    give, inner ones included. `input_shapes` replaces the stored shapes, on fixed axes too. `max_turns`
    limits the loops of one run. Raises UnsupportedError if the model needs what kern lacks, and ValueError
    for a damaged file.
    """

    def __init__(
        self,
        source: Source,
        threads: Threads = 1,
        exact: bool = False,
        signature: str | None = None,
        outputs: Sequence[str] | None = None,
        *,
        input_shapes: Sequence[Sequence[int] | None] | None = None,
        max_turns: int | None = None,
    ) -> None:
        options = describe_options(signature, outputs, input_shapes)
        options.flags = bool(exact)
        options.max_turns = 0 if max_turns is None else integer(max_turns, "max_turns", 1, 2**31 - 1)
        self._adopt(load(source, threads, options))

    def _adopt(self, handle: Handle) -> None:
        self._handle = handle
        self.inputs = tuple(map(describe, listed(library.kern_model_input, handle)))
        self.outputs = tuple(map(describe, listed(library.kern_model_output, handle)))
        self.signatures = tuple(map(text, listed(library.kern_model_signature, handle)))
        self.has_state: bool = library.kern_model_has_state(handle)
        self.workspace_size: int = library.kern_model_workspace_size(handle)
        self._needs_runner = library.kern_model_needs_runner(handle) is not None
        self._input_forms = [(t.shape, t.dtype) for t in self.inputs]
        self._output_forms = [(t.shape, t.dtype) for t in self.outputs]
        # These grow to the most calls that ever ran at once. With state there is one runner, and calls take
        # turns.
        self._idle: list[Scratch] = []
        self._idle_runners = [self._new_runner()] if self.has_state else []
        self._turn = threading.Lock()

    def _new_runner(self) -> Runner:
        return Runner(self._handle, len(self.inputs), len(self.outputs))

    def __call__(self, *inputs: ArrayLike) -> list[Array]:
        if len(inputs) != len(self._input_forms):
            raise TypeError(
                f"the model takes {len(self.inputs)} input(s), each an argument, not {len(inputs)}: {self!r}"
            )
        arrays, needs_runner = [], self._needs_runner
        for index, (shape, dtype) in enumerate(self._input_forms):
            x = inputs[index]
            if type(x) is not np.ndarray or x.dtype is not dtype or x.shape != shape or not x.flags.carray:
                x = checked_input(x, index, self.inputs[index])
                needs_runner |= x.shape != shape
            arrays.append(x)
        if needs_runner:
            return self._call_runner(arrays)
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = Scratch(self._handle, len(self.inputs), len(self.outputs), self.workspace_size)
        for index, x in enumerate(arrays):
            scratch.inputs[index] = address(x)
        outputs = []
        for index, (shape, dtype) in enumerate(self._output_forms):
            y = np.empty(shape, dtype)
            scratch.outputs[index] = address(y)
            outputs.append(y)
        status = run_model(*scratch.arguments)
        self._idle.append(scratch)
        if status:
            fail(status)
        return outputs

    def _call_runner(self, arrays: list[Array]) -> list[Array]:
        if self.has_state:
            with self._turn:
                return self._idle_runners[0](arrays)
        try:
            runner = self._idle_runners.pop()
        except IndexError:
            runner = self._new_runner()
        try:
            return runner(arrays)
        finally:
            self._idle_runners.append(runner)

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, Array]:
        """By the names in the signature, or else by the tensors' own. An input answers to either."""
        keys = [key_of(t) if key_of(t) in inputs else t.name for t in self.inputs]
        if len(inputs) != len(keys) or set(inputs) != set(keys):
            raise ValueError(f"the model's inputs are {[key_of(t) for t in self.inputs]}, not {list(inputs)}")
        if len({key_of(t) for t in self.outputs}) < len({(key_of(t), t.file_index) for t in self.outputs}):
            raise ValueError("some of the model's outputs have the same name; call it to get them as a list")
        return dict(zip(map(key_of, self.outputs), self(*[inputs[key] for key in keys]), strict=True))

    def reset(self) -> None:
        """Sets the state to what it was before the first call."""
        if self.has_state:
            with self._turn:
                self._idle_runners[0].reset()

    def copy(self) -> "Model":
        """A model that shares the weights and the threads, and has a fresh state of its own."""
        twin = object.__new__(type(self))
        twin._adopt(self._handle)
        return twin

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{t.dtype}{list(t.shape)}" for t in side) for side in (self.inputs, self.outputs)
        )
        return f"<libkern.Model {inputs} -> {outputs}>"
