"""What a .tflite file stores of its tensors and signatures, in the forms that LiteRT's Interpreter gives."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._loading import DESCRIBE, Stored, describe_options, load, tensors_of, text
from ._native import Handle

# The others are NumPy's own names, in capitals.
ODD_TYPES = {"BOOL": np.bool_, "STRING": np.bytes_, "INT4": np.int8, "RESOURCE": np.object_}


def dtype_of(t: Stored) -> Any:
    type_name = text(t.type_name or b"")
    return ODD_TYPES.get(type_name) or getattr(np, type_name.lower(), np.object_)


def details(t: Stored, shape: Sequence[int] | None) -> dict[str, Any]:
    """With the shape that it has by now, if that is known."""
    shape = t.shape if shape is None else shape
    signature = [-1 if t.is_open(axis) else n for axis, n in enumerate(t.shape)]
    scales, zero_points = np.frombuffer(t.scales, np.float32), np.frombuffer(t.zero_points, np.int32)
    return {
        "name": text(t.name),
        "index": t.file_index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(signature if t.open_axes else shape, np.int32),
        "dtype": dtype_of(t),
        "quantization": (scales.item(), zero_points.item()) if len(scales) == 1 else (0.0, 0),
        "quantization_parameters": {
            "scales": scales.copy(),
            "zero_points": zero_points.copy(),
            "quantized_dimension": t.scale_axis,
            "block_size": 0,
        },
        "sparsity_parameters": {},
    }


class Signature(NamedTuple):
    key: bytes
    graph: int
    inputs: dict[str, int]
    outputs: dict[str, int]
    uses_resource_variables: bool


def read_signature(file: Handle, key: bytes) -> Signature:
    graph, takes, gives, uses_variables = _native.read_signature(file, key)
    inputs, outputs = ({text(name): index for name, index in side} for side in (takes, gives))
    return Signature(key, graph, inputs, outputs, uses_variables)


class Catalogue:
    def __init__(self, content: bytes) -> None:
        self.handle = load(content, None, describe_options(DESCRIBE, None))

    @functools.cached_property
    def _places(self) -> dict[tuple[int, int], Stored]:
        return {(t.graph, t.file_index): t for t in tensors_of(self.handle)}

    @property
    def graph_count(self) -> int:
        return 1 + max((graph for graph, _ in self._places), default=0)

    def tensor(self, graph: int, index: int) -> Stored:
        if (graph, index) not in self._places:
            raise ValueError(f"subgraph {graph} has no tensor {index}")
        return self._places[graph, index]

    def tensors(self, graph: int) -> list[Stored]:
        return [t for t in self._places.values() if t.graph == graph]
