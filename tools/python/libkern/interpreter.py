"""LiteRT's Interpreter, on kern. Change one import:

from libkern.interpreter import Interpreter
"""

import contextlib
import enum
import functools
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, dense
from ._model import Model, TensorInfo

KEPT_INNER_TENSORS = 8


class OpResolverType(enum.Enum):
    """BUILTIN_REF means `exact`. The others are alike."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def is_exact(resolver: Any) -> bool:
    """LiteRT's own members serve too."""
    if resolver is None:
        return False
    if not isinstance(resolver, enum.Enum) or resolver.name not in OpResolverType.__members__:
        raise ValueError(f"experimental_op_resolver_type must be an OpResolverType, not {resolver!r}")
    return resolver.name == "BUILTIN_REF"


def details(t: TensorInfo, shape: Sequence[int]) -> dict[str, Any]:
    scale_count = int(t.scale != 0)
    return {
        "name": t.name,
        "index": t.file_index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(
            [-1 if i in t.open_axes else n for i, n in enumerate(t.shape if t.open_axes else shape)], np.int32
        ),
        "dtype": t.dtype.type,
        "quantization": (t.scale, t.zero_point),
        "quantization_parameters": {
            "scales": np.full(scale_count, t.scale, np.float32),
            "zero_points": np.full(scale_count, t.zero_point, np.int32),
            "quantized_dimension": 0,
            "block_size": 0,
        },
        "sparsity_parameters": {},
    }


class Interpreter:
    """Tensors have the file's indices. An inner one becomes an output of the model when it is first asked
    for.

    As in LiteRT, it holds its tensors, so one thread at a time may use it. Options that only choose among
    LiteRT's own implementations are ignored, but for its reference kernels, which mean `exact`.
    """

    def __init__(
        self,
        model_path: "str | bytes | os.PathLike[str] | None" = None,
        model_content: bytes | None = None,
        experimental_delegates: list[Any] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: Any = None,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
    ) -> None:
        if (model_path is None) == (model_content is None):
            raise ValueError("give either model_path or model_content")
        if experimental_delegates:
            raise ValueError("kern takes no delegates")
        if not isinstance(num_threads, int | None):
            raise ValueError(f"num_threads must be an integer, not {num_threads!r}")
        source = (
            bytes(model_content or b"") if model_path is None else os.path.abspath(os.fsdecode(model_path))
        )
        threads, exact = 1 if num_threads is None else num_threads, is_exact(experimental_op_resolver_type)
        self._load = functools.partial(Model, source, threads, exact)
        try:
            self._model = self._load()
        except OSError as error:
            raise ValueError(f"could not open {source!r}: {error.strerror}") from error
        self._inputs, self._outputs = self._model.inputs, self._model.outputs  # as the file has them
        self._shapes = {t.file_index: t.shape for t in self._inputs}
        self._inner: list[int] = []
        self._given: dict[int, Array] | None = None  # None until the tensors are allocated
        self._invoked_on: list[Array] | None = None
        self._results: dict[int, Array] = {}

    def _reload(self, inner: list[int]) -> None:
        indices = [t.file_index for t in self._outputs] + inner
        outputs = [f"#{i}" for i in indices] if inner else None
        self._model, self._inner = (
            self._load(outputs=outputs, input_shapes=list(self._shapes.values())),
            inner,
        )

    def _input_at(self, tensor_index: int) -> TensorInfo:
        for t in self._inputs:
            if t.file_index == tensor_index:
                return t
        raise ValueError(f"tensor {tensor_index} is no input; those are {list(self._shapes)}")

    def _allocated(self) -> dict[int, Array]:
        if self._given is None:
            raise ValueError("call allocate_tensors() first")
        return self._given

    def _run(self, model: Model, inputs: list[Array]) -> dict[int, Array]:
        return {t.file_index: y for t, y in zip(model.outputs, model(*inputs), strict=True)}

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int], strict: bool = False) -> None:
        t, shape = self._input_at(input_index), tuple(map(operator.index, tensor_size))
        if strict and not t.takes(shape):
            raise RuntimeError(f"with strict, only the open axes {t.open_axes} of {t.shape} may change")
        if shape != self._shapes[input_index]:
            self._shapes[input_index], self._given = shape, None

    def allocate_tensors(self) -> None:
        if self._given is not None:
            return
        if not all(t.takes(self._shapes[t.file_index]) for t in self._model.inputs):
            try:
                self._reload(self._inner)
            except ValueError as error:
                raise RuntimeError(*error.args) from None
        self._given = {t.file_index: np.zeros(self._shapes[t.file_index], t.dtype) for t in self._inputs}
        self._invoked_on, self._results = None, {}

    def get_input_details(self) -> list[dict[str, Any]]:
        return [details(t, self._shapes[t.file_index]) for t in self._inputs]

    def _output_shapes(self) -> dict[int, tuple[int, ...]]:
        """Before the first run on resized inputs, only a trial on zeros tells them."""
        shapes = {t.file_index: t.shape for t in self._model.outputs}
        is_resized = any(t.shape != self._shapes[t.file_index] for t in self._model.inputs)
        if is_resized and self._given is not None and not self._results:
            with contextlib.suppress(ValueError):
                trial = self._model.copy() if self._model.has_state else self._model
                self._results = self._run(trial, [np.zeros_like(x) for x in self._given.values()])
        return shapes | {i: y.shape for i, y in self._results.items()}

    def get_output_details(self) -> list[dict[str, Any]]:
        shapes = self._output_shapes()
        return [details(t, shapes[t.file_index]) for t in self._outputs]

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        t, given = self._input_at(tensor_index), self._allocated()
        what = f"input {t.name!r}"
        try:
            array = dense(value, what, t.dtype)
        except TypeError as error:
            raise ValueError(*error.args) from None
        if array.shape != self._shapes[tensor_index]:
            raise ValueError(f"{what} must have the shape {self._shapes[tensor_index]}, not {array.shape}")
        given[tensor_index] = array.copy()

    def invoke(self) -> None:
        if self._given is None:
            raise RuntimeError("call allocate_tensors() first")
        inputs = list(self._given.values())
        try:
            self._results, self._invoked_on = self._run(self._model, inputs), inputs
        except ValueError as error:
            raise RuntimeError(*error.args) from None

    def get_tensor(self, tensor_index: int) -> Array:
        given, index = self._allocated(), operator.index(tensor_index)
        if index in given:
            return given[index].copy()
        if self._invoked_on is None:
            for t in self._outputs:
                if t.file_index == index:
                    return np.zeros(self._output_shapes()[index], t.dtype)
        if index not in self._results or self._invoked_on is None:
            if self._model.has_state:
                raise ValueError(
                    f"tensor {index} is inside a model with state; name it in libkern.Model's outputs"
                )
            if index not in self._inner:
                self._reload([*self._inner, index][-KEPT_INNER_TENSORS:])
            self._results = self._run(self._model, self._invoked_on or list(given.values()))
        return self._results[index].copy()

    def reset_all_variables(self) -> None:
        self._model.reset()
