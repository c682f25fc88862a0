"""Whole .tflite models."""

import itertools
import os
from collections.abc import Callable
from ctypes import byref, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import DTYPES, Array, address, dense
from ._native import Handle, Threads, context, fail, library
from ._structs import ModelOptions


class TensorInfo(NamedTuple):
    """An 8-bit element q stands for (q - zero_point) * scale. For floats, both are 0."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float
    zero_point: int


def listed(tensor_at: Callable[..., Any], handle: Handle) -> list[Any]:
    """The C structs, which last as long as the model."""
    return [
        found[0] for found in itertools.takewhile(bool, (tensor_at(handle, i) for i in itertools.count()))
    ]


def describe(tensors: list[Any]) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(
            t.name.decode(errors="replace"), tuple(t.shape[: t.rank]), DTYPES[t.type], t.scale, t.zero_point
        )
        for t in tensors
    )


def checked_input(value: ArrayLike, index: int, expected: TensorInfo) -> Array:
    what = f"input {index} ({expected.name!r})"
    array = dense(value, what, expected.dtype)
    if array.shape != expected.shape:
        raise ValueError(f"{what} must have the shape {expected.shape}, not {array.shape}")
    return array


class Scratch:
    """What one call needs for itself: a workspace, and the lists of addresses."""

    __slots__ = ("arguments", "inputs", "outputs", "workspace")

    def __init__(self, model: Handle, input_count: int, output_count: int, workspace_size: int) -> None:
        self.workspace = np.empty(workspace_size, np.uint8)
        self.inputs = (c_void_p * input_count)()
        self.outputs = (c_void_p * output_count)()
        self.arguments = (model.pointer, self.inputs, self.outputs, c_void_p(address(self.workspace)))


run_model = library["kern_model_run"]  # without `argtypes`, whose conversions would take longer than the call


class Model:
    """A .tflite model, from a path or bytes. Called with an array for each input, it lists the outputs.

    `threads` is a count or "auto". With `exact`, quantized layers give the bits of LiteRT's reference
    kernels. Raises UnsupportedError if the model needs what kern lacks, and ValueError for a damaged file.
    """

    def __init__(
        self,
        source: "str | os.PathLike[str] | bytes | bytearray | memoryview",
        threads: Threads = 1,
        exact: bool = False,
    ) -> None:
        ctx, options = context(threads), byref(ModelOptions(flags=bool(exact)))
        if isinstance(source, str | os.PathLike):
            os.stat(source)  # raises Python's usual errors
            self._handle = Handle(
                library.kern_model_load, library.kern_model_destroy, ctx, os.fsencode(source), options
            )
        elif isinstance(source, bytes | bytearray | memoryview):
            content = bytes(source)
            self._handle = Handle(
                library.kern_model_load_bytes, library.kern_model_destroy, ctx, content, len(content), options
            )
        else:
            raise TypeError(f"the model must be a path or bytes, not {type(source).__name__}")
        self._input_structs = listed(library.kern_model_input, self._handle)
        self._output_structs = listed(library.kern_model_output, self._handle)
        self.inputs, self.outputs = describe(self._input_structs), describe(self._output_structs)
        self.workspace_size: int = library.kern_model_workspace_size(self._handle)
        self._input_forms = [(t.shape, t.dtype) for t in self.inputs]
        self._output_forms = [(t.shape, t.dtype) for t in self.outputs]
        self._idle: list[Scratch] = []  # grows to the most calls that ever ran at once

    def __call__(self, *inputs: ArrayLike) -> list[Array]:
        if len(inputs) != len(self._input_forms):
            raise TypeError(
                f"the model takes {len(self.inputs)} input(s), each an argument, not {len(inputs)}: {self!r}"
            )
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = Scratch(self._handle, len(self.inputs), len(self.outputs), self.workspace_size)
        held, outputs = [], []  # a copy of an input must outlive the run
        for index, (shape, dtype) in enumerate(self._input_forms):
            x = inputs[index]
            if type(x) is not np.ndarray or x.dtype is not dtype or x.shape != shape or not x.flags.carray:
                x = checked_input(x, index, self.inputs[index])
                held.append(x)
            scratch.inputs[index] = address(x)
        for index, (shape, dtype) in enumerate(self._output_forms):
            y = np.empty(shape, dtype)
            scratch.outputs[index] = address(y)
            outputs.append(y)
        status = run_model(*scratch.arguments)
        self._idle.append(scratch)
        if status:
            fail(status)
        return outputs

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{t.dtype}{list(t.shape)}" for t in side) for side in (self.inputs, self.outputs)
        )
        return f"<libkern.Model {inputs} -> {outputs}>"
