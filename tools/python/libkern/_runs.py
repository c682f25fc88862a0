"""The two ways of running a model. Each object serves one call at a time."""

import ctypes
from collections.abc import Sequence
from ctypes import c_size_t, c_void_p

import numpy as np

from ._arrays import DTYPES, Array, address
from ._native import Handle, check, library
from ._structs import Tensor

run_model = library["kern_model_run"]  # without `argtypes`, whose conversions would take longer than the call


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
        self.inputs, self.outputs = (Tensor * input_count)(), (Tensor * output_count)()

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        for tensor, x in zip(self.inputs, arrays, strict=True):
            tensor.type, tensor.data = DTYPES.index(x.dtype), address(x)
            set_shape(tensor, x.shape)
        check(library.kern_runner_run(self.handle, self.inputs, self.outputs))
        results = [np.empty(t.shape[: t.rank], DTYPES[t.type]) for t in self.outputs]
        for tensor, y in zip(self.outputs, results, strict=True):
            ctypes.memmove(address(y), tensor.data, y.nbytes)
        return results

    def reset(self) -> None:
        library.kern_runner_reset(self.handle)
