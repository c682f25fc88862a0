"""LiteRT's Interpreter, on kern. Change one import:

from libkern.interpreter import Interpreter
"""

import enum
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array
from ._model import Model, TensorInfo, checked_input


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


def details(t: TensorInfo, index: int, open_axes: int) -> dict[str, Any]:
    scale_count = int(t.scale != 0)
    return {
        "name": t.name,
        "index": index,
        "shape": np.array(t.shape, np.int32),
        "shape_signature": np.array(
            [-1 if open_axes >> i & 1 else n for i, n in enumerate(t.shape)], np.int32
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
    """Tensors have the file's indices, but only the inputs and outputs can be had. Shapes are fixed.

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
        if experimental_delegates or experimental_preserve_all_tensors:
            raise ValueError("kern takes no delegates, and keeps no tensors but the inputs and outputs")
        if not isinstance(num_threads, int | None):
            raise ValueError(f"num_threads must be an integer, not {num_threads!r}")
        source = os.fsdecode(model_path) if model_path is not None else memoryview(model_content or b"")
        exact = is_exact(experimental_op_resolver_type)
        try:
            model = self._model = Model(source, 1 if num_threads is None else num_threads, exact)
        except OSError as error:
            raise ValueError(f"could not open {source!r}: {error.strerror}") from error
        self._inputs: list[int] = [t.index for t in model._input_structs]
        self._outputs: list[int] = [t.index for t in model._output_structs]
        self._infos = dict(zip(self._inputs + self._outputs, model.inputs + model.outputs, strict=True))
        self._open_axes = {t.index: t.open_axes for t in model._input_structs + model._output_structs}
        self._tensors: dict[int, Array] = {}

    def allocate_tensors(self) -> None:
        self._tensors = self._tensors or {i: np.zeros(t.shape, t.dtype) for i, t in self._infos.items()}

    def get_input_details(self) -> list[dict[str, Any]]:
        return [details(self._infos[i], i, self._open_axes[i]) for i in self._inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [details(self._infos[i], i, self._open_axes[i]) for i in self._outputs]

    def _allocated(self, tensor_index: int) -> Array:
        if tensor_index not in self._infos:
            raise ValueError(
                f"tensor {tensor_index} is no input {self._inputs} or output {self._outputs} of the model, "
                "and kern keeps no others"
            )
        if not self._tensors:
            raise ValueError("call allocate_tensors() first")
        return self._tensors[tensor_index]

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        tensor = self._allocated(tensor_index)
        if tensor_index not in self._inputs:
            raise ValueError(f"tensor {tensor_index} is no input; those are {self._inputs}")
        try:
            tensor[...] = checked_input(value, self._inputs.index(tensor_index), self._infos[tensor_index])
        except TypeError as error:
            raise ValueError(*error.args) from None

    def invoke(self) -> None:
        if not self._tensors:
            raise RuntimeError("call allocate_tensors() first")
        results = self._model(*[self._tensors[i] for i in self._inputs])
        self._tensors.update(zip(self._outputs, results, strict=True))

    def get_tensor(self, tensor_index: int) -> Array:
        return self._allocated(tensor_index).copy()
