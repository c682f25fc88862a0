"""What a session tells of its model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _native
from .._loading import listed, text
from .._native import Handle

Size = int | str | None


class NodeArg:
    def __init__(self, name: str, type: str, shape: Sequence[Size] | Callable[[], Sequence[Size]]) -> None:
        """An output's shape takes time to infer, and most programs want only its name."""
        self.name, self.type, self._shape = name, type, shape

    @property
    def shape(self) -> list[Size]:
        """A new list, since programs write to it. An open axis has its name, or None."""
        return list(self._shape() if callable(self._shape) else self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeArg) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.name)


def decoded(sizes: Sequence[int | bytes | None]) -> list[Size]:
    return [text(size) if isinstance(size, bytes) else size for size in sizes]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    domain: str
    version: int
    description: str
    graph_name: str
    graph_description: str
    _custom: Mapping[str, str]

    @property
    def custom_metadata_map(self) -> dict[str, str]:
        return dict(self._custom)


def read_metadata(handle: Handle) -> ModelMetadata:
    own: dict[str, Any] = {}
    custom: dict[str, str] = {}
    for key, value, is_custom in listed(_native.model_metadata, handle):
        (custom if is_custom else own)[text(key)] = text(value)
    if not own:
        raise ValueError("the model is a .tflite file, and not an ONNX one; libkern.Model runs both")
    own["version"] = int(own["version"] or 2**63 - 1)  # which stands for none there too
    return ModelMetadata(**own, _custom=custom)
