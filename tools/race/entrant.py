"""A model that is to be timed, and its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # the models are fetched while it is still being built
    from libkern import TensorInfo

Arrays = list[NDArray[Any]]
Shape = tuple[int, ...]
OPEN_IMAGE_SIDE, OPEN_LENGTH = 224, 128


@dataclass(frozen=True)
class Entrant:
    path: Path
    name: str
    inputs: Sequence[Shape | NDArray[Any] | None] = ()  # for each its values, its shape, or nothing

    @property
    def is_onnx(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(8)[4:] != b"TFL3"


def usual_shape(t: "TensorInfo") -> Shape:
    """An open batch stays 1."""
    is_batch = [axis == 0 and len(t.shape) > 1 for axis in range(len(t.shape))]
    size = OPEN_IMAGE_SIDE if len(t.shape) >= 4 else OPEN_LENGTH
    return tuple(
        size if n == 1 and axis in t.open_axes and not is_batch[axis] else n for axis, n in enumerate(t.shape)
    )


def inputs_for(entrant: Entrant, wanted: Sequence["TensorInfo"]) -> Arrays:
    """Seeded noise, where no values are given. Integers are 0 or 1, which most indices and masks may be."""
    if entrant.inputs and len(entrant.inputs) != len(wanted):
        raise ValueError(f"it has {len(wanted)} input(s), but {len(entrant.inputs)} were described")
    random, arrays = np.random.default_rng(1), []
    for t, given in zip(wanted, entrant.inputs or [None] * len(wanted), strict=True):
        shape = given if isinstance(given, tuple) else usual_shape(t)
        if isinstance(given, np.ndarray):
            arrays.append(given)
        elif t.dtype == np.float32:
            arrays.append(random.random(shape, np.float32))
        else:
            arrays.append(
                np.array(
                    random.integers(0, 256 if t.dtype.kind != "b" and t.dtype.itemsize == 1 else 2, shape)
                ).astype(t.dtype)
            )
    return arrays
