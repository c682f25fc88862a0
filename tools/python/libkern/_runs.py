"""The two ways of running a model. Each object serves one call at a time."""

import ctypes
import math
from collections.abc import Sequence
from ctypes import c_size_t, c_void_p

import numpy as np

from ._arrays import DTYPES, Array, address
from ._native import Handle, fail, library
from ._structs import Tensor

# Without `argtypes`, whose conversions would take longer than the calls.
run_model, run_runner = library["kern_model_run"], library["kern_runner_run"]


class Scratch:
    """For the stored shapes: a workspace, and the lists of addresses."""

    __slots__ = ("arguments", "inputs", "outputs", "workspace")

    def __init__(self, model: Handle, input_count: int, output_count: int, workspace_size: int) -> None:
        self.workspace = np.empty(workspace_size, np.uint8)
        self.inputs = (c_void_p * input_count)()
        self.outputs = (c_void_p * output_count)()
        self.arguments = (model.pointer, self.inputs, self.outputs, c_void_p(address(self.workspace)))


def set_shape(tensor: Tensor, shape: Sequence[int]) -> None:
    tensor.rank, tensor.shape = len(shape), (c_size_t * len(shape))(*shape)


class Runner:
    """For any shapes, and for state."""

    def __init__(self, model: Handle, input_count: int, output_count: int) -> None:
        self.handle = Handle(library.kern_runner_create, library.kern_runner_destroy, model)
        inputs, outputs = (Tensor * input_count)(), (Tensor * output_count)()
        self.arguments = (self.handle.pointer, inputs, outputs)
        self.inputs, self.outputs = list(inputs), list(outputs)
        self.shapes: list[tuple[int, ...] | None] = [None] * input_count
        # Arrays over the runner's memory, by their type, address and shape. Making one takes longer than a
        # small run.
        self.views: dict[tuple[int, ...], Array] = {}

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        for index, x in enumerate(arrays):
            tensor = self.inputs[index]
            tensor.data = address(x)
            if x.shape != self.shapes[index]:
                tensor.type = DTYPES.index(x.dtype)
                set_shape(tensor, x.shape)
                self.shapes[index] = x.shape
        if status := run_runner(*self.arguments):
            fail(status)
        return [self.view_of(t).copy() for t in self.outputs]

    def view_of(self, t: Tensor) -> Array:
        key = (t.type, t.data, *t.shape[: t.rank])
        view = self.views.get(key)
        if view is None:
            if len(self.views) > 4 * len(self.outputs):
                self.views.clear()
            dtype, shape = DTYPES[t.type], key[2:]
            memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(t.data)
            view = self.views[key] = np.ndarray(shape, dtype, memory)
        return view

    def reset(self) -> None:
        library.kern_runner_reset(self.handle)
