"""LiteRT's Interpreter, on kern. Change one import:

from libkern.interpreter import Interpreter
"""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array
from ._model import Model, checked_input


class Interpreter:
    """Only the model's inputs and outputs have an index; take it from their details. Shapes are fixed.

    As in LiteRT, it holds its tensors, so one thread at a time may use it. Options that only choose among
    LiteRT's own implementations are ignored, but for its reference kernels, which mean `exact`.
    """

    def __init__(
        self,
        model_path: "str | os.PathLike[str] | None" = None,
        model_content: bytes | None = None,
        experimental_delegates: list[Any] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: Any = None,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
    ) -> None:
        source = model_path if model_path is not None else model_content
        if source is None or (model_path is not None and model_content is not None):
            raise ValueError("give either model_path or model_content")
        if experimental_delegates or experimental_preserve_all_tensors:
            raise ValueError("kern takes no delegates, and keeps no tensors but the inputs and outputs")
        exact = getattr(experimental_op_resolver_type, "name", None) == "BUILTIN_REF"
        try:
            self._model = Model(source, 1 if num_threads is None else num_threads, exact)
        except OSError as error:
            raise ValueError(f"could not open {model_path}: {error.strerror}") from error
        self._infos = self._model.inputs + self._model.outputs
        self._tensors: list[Array] = []

    def allocate_tensors(self) -> None:
        self._tensors = self._tensors or [np.zeros(t.shape, t.dtype) for t in self._infos]

    def _details(self, index: int) -> dict[str, Any]:
        t = self._infos[index]
        scale_count = int(t.scale != 0)
        return {
            "name": t.name,
            "index": index,
            "shape": np.array(t.shape, np.int32),
            "shape_signature": np.array(t.shape, np.int32),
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

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._details(i) for i in range(len(self._model.inputs))]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._details(i) for i in range(len(self._model.inputs), len(self._infos))]

    def _check_index(self, tensor_index: int, count: int, source: str) -> None:
        if not 0 <= tensor_index < count:
            raise ValueError(f"there is no tensor {tensor_index}; take the index from {source}")
        if not self._tensors:
            raise ValueError("call allocate_tensors() first")

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        self._check_index(tensor_index, len(self._model.inputs), "get_input_details()")
        try:
            self._tensors[tensor_index][...] = checked_input(value, tensor_index, self._infos[tensor_index])
        except TypeError as error:
            raise ValueError(*error.args) from None

    def invoke(self) -> None:
        if not self._tensors:
            raise RuntimeError("call allocate_tensors() first")
        count = len(self._model.inputs)
        self._tensors[count:] = self._model(*self._tensors[:count])

    def get_tensor(self, tensor_index: int) -> Array:
        self._check_index(tensor_index, len(self._infos), "get_output_details()")
        return self._tensors[tensor_index].copy()
