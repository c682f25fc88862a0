"""One of a file's graphs, as an Interpreter holds it. Tensors have the file's indices.

The inputs, the outputs and the state are in tools/runtimes/shared/subgraph.c. This adds the inner tensors.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, dense, integer
from ._catalogue import Catalogue
from ._loading import text
from ._model import MAX_RANK
from ._native import Handle, UnsupportedError

KEPT_INNER_TENSORS, MOST_OUTPUTS = 8, 256


def give_outputs(graph: _native.Subgraph, indices: Sequence[int]) -> None:
    graph.give_outputs(len(indices), np.array(indices, np.uintp))


def run(graph: _native.Subgraph, repeats_the_last: bool) -> None:
    """After SIGINT it starts again, unless Python's handler raises an exception."""
    while not graph.run(repeats_the_last):
        pass


class Failure(RuntimeError):
    """LiteRT raises a RuntimeError if it cannot allocate or invoke."""


class Refusal(Failure, UnsupportedError):
    pass


def failure_for(error: ValueError) -> Failure:
    return (Refusal if isinstance(error, UnsupportedError) else Failure)(*error.args)


class Subgraph:
    """An inner tensor becomes an output of the model when it is first asked for, and the last run is
    repeated. That cannot be done with state. There, further copies run alongside and give them all, if it
    `preserves` them."""

    def __init__(
        self, file: Handle, catalogue: Catalogue, index: int, signature: bytes | None, preserves: bool
    ) -> None:
        self._source, self._catalogue, self._index = (file, index, signature), catalogue, index
        self._main = _native.Subgraph(*self._source)
        self.inputs, self.outputs, self._variables, self.has_state = self._main.describe()
        self.is_allocated = self.has_run = False
        self._has_run_at_these_shapes = False
        self._inner: list[int] = []
        preserved = (
            [t.file_index for t in catalogue.tensors(index) if t.is_computed and t.size_in_bytes]
            if preserves and self.has_state
            else []
        )
        starts = range(0, len(preserved), MOST_OUTPUTS)
        self._others = [self._copy_giving(preserved[i : i + MOST_OUTPUTS]) for i in starts]

    def _copy_giving(self, indices: Sequence[int]) -> _native.Subgraph:
        copy = _native.Subgraph(*self._source)
        give_outputs(copy, indices)
        return copy

    def shape_of(self, index: int) -> tuple[int, ...] | None:
        """None for an inner tensor that has not been read."""
        return self._main.shape_of(index)

    def _check_input(self, index: int) -> None:
        if index not in self.inputs:
            raise ValueError(f"tensor {index} is no input; those are {list(self.inputs)}")

    def resize(self, index: int, shape: Sequence[int], strict: bool) -> None:
        self._check_input(index)
        before = self.shape_of(index)
        if tuple(shape) == before and not strict:
            return
        sizes = np.array([integer(size, "a size", 0, 2**31) for size in shape], np.uintp)
        rank = integer(len(sizes), "the number of axes", 0, MAX_RANK)
        try:
            for graph in (self._main, *self._others):
                graph.resize(index, rank, sizes, strict)
        except ValueError as error:
            raise failure_for(error) from None
        self.is_allocated &= self.shape_of(index) == before

    def allocate(self) -> None:
        try:
            for graph in (self._main, *self._others):
                self._has_run_at_these_shapes &= not graph.allocate()
        except ValueError as error:
            raise failure_for(error) from None
        self.is_allocated = True

    def reset_variables(self) -> None:
        self._main.reset()

    def set(self, index: int, value: ArrayLike) -> None:
        if self._main.set_tensor(index, value):
            return
        if index not in self._variables:
            self._check_input(index)
        held = self.get(index, True)
        what = f"tensor {index} ({text(self._catalogue.tensor(self._index, index).name)!r})"
        try:
            array = dense(value, what, held.dtype)
        except TypeError as error:
            raise ValueError(*error.args) from None
        if array.shape != held.shape:
            raise ValueError(f"{what} must have the shape {held.shape}, not {array.shape}")
        held[...] = array

    def _feed(self, copy: _native.Subgraph) -> None:
        for index in (*self.inputs, *self._variables):
            copy.set_tensor(index, self._main.get_tensor(index, False))

    def invoke(self) -> None:
        try:
            for other in self._others:
                self._feed(other)
            run(self._main, False)
            for other in self._others:
                run(other, False)
        except ValueError as error:
            raise failure_for(error) from None
        self.has_run = self._has_run_at_these_shapes = True

    def get(self, index: int, is_view: bool) -> Array:
        if index in self._inner and not self._has_run_at_these_shapes:
            run(self._main, True)
        array = self._main.get_tensor(index, is_view)
        return self._get_inner(index, is_view) if array is None else array

    def _get_inner(self, index: int, is_view: bool) -> Array:
        stored = self._catalogue.tensor(self._index, index)
        if not self.has_state:
            inner = [*self._inner, index][-KEPT_INNER_TENSORS:]
            give_outputs(self._main, [*self.outputs, *inner])
            self._inner = inner
            run(self._main, True)
            return self.get(index, is_view)
        for graph in self._others if self.has_run and stored.is_computed else [self._run_apart(index)]:
            if (array := graph.get_tensor(index, is_view)) is not None:
                return array
        cure = (
            "its type must be one that kern gives"
            if self._others
            else "give experimental_preserve_all_tensors=True"
        )
        raise ValueError(f"tensor {index} is inside a model with state; {cure}")

    def _run_apart(self, index: int) -> _native.Subgraph:
        """For a constant, or any tensor before the first run."""
        copy = self._copy_giving([index])
        for each in self.inputs:
            shape = np.array(self.shape_of(each), np.uintp)
            copy.resize(each, len(shape), shape, False)
        copy.allocate()
        self._feed(copy)
        run(copy, False)
        return copy
