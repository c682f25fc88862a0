"""What a .tflite file stores of its tensors and signatures, in the forms that LiteRT's Interpreter gives."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._model import Source, describe_options, listed, load, text
from ._native import Handle, library

DESCRIBE = 2
# The others are NumPy's own names, in capitals.
ODD_TYPES = {"BOOL": np.bool_, "STRING": np.bytes_, "INT4": np.int8, "RESOURCE": np.object_}


class Stored(NamedTuple):
    name: str
    graph: int
    file_index: int
    shape: tuple[int, ...]
    open_axes: int
    type_name: str
    scales: list[float]
    zero_points: list[int]
    scale_axis: int
    is_computed: bool
    has_usable_type: bool

    def details(self, shape: Sequence[int] | None) -> dict[str, Any]:
        """With the shape that it has by now, if that is known."""
        shape = self.shape if shape is None else shape
        signature = [-1 if self.open_axes >> axis & 1 else n for axis, n in enumerate(self.shape)]
        return {
            "name": self.name,
            "index": self.file_index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(signature if self.open_axes else shape, np.int32),
            "dtype": ODD_TYPES.get(self.type_name) or getattr(np, self.type_name.lower(), np.object_),
            "quantization": (self.scales[0], self.zero_points[0]) if len(self.scales) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(self.scales, np.float32),
                "zero_points": np.array(self.zero_points, np.int32),
                "quantized_dimension": self.scale_axis,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }


def stored(pointer: Any) -> Stored:
    t = pointer[0]
    return Stored(
        text(t.name),
        t.graph,
        t.index,
        tuple(t.shape[: t.rank]),
        t.open_axes,
        text(t.stored_type),
        t.scales[: t.scale_count],
        t.zero_points[: t.scale_count],
        t.scale_axis,
        bool(t.is_computed),
        t.bytes > 0,
    )


class Signature(NamedTuple):
    graph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


def describe_file(source: Source, signature: str | None) -> Handle:
    options = describe_options(signature, None, None)
    options.flags = DESCRIBE
    return load(source, 1, options)


def read_signature(content: bytes, name: str) -> Signature:
    handle = describe_file(content, name)
    sides = [
        [p[0] for p in listed(at, handle)] for at in (library.kern_model_input, library.kern_model_output)
    ]
    inputs, outputs = (
        dict(sorted((text(t.signature_name), t.index) for t in side if t.signature_name is not None))
        for side in sides
    )
    return Signature(next((t.graph for side in sides for t in side), 0), inputs, outputs)


class Catalogue:
    def __init__(self, content: bytes) -> None:
        self._handle = describe_file(content, None)

    @functools.cached_property
    def _places(self) -> dict[tuple[int, int], Any]:
        return {(p[0].graph, p[0].index): p for p in listed(library.kern_model_tensor, self._handle)}

    @property
    def graph_count(self) -> int:
        return 1 + max((graph for graph, _ in self._places), default=0)

    def tensor(self, graph: int, index: int) -> Stored:
        if (graph, index) not in self._places:
            raise ValueError(f"subgraph {graph} has no tensor {index}")
        return stored(self._places[graph, index])

    def tensors(self, graph: int) -> list[Stored]:
        return [stored(pointer) for place, pointer in self._places.items() if place[0] == graph]
