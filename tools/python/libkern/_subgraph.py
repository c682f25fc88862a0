"""One of a file's graphs with its tensors, as an Interpreter holds them. Tensors have the file's indices."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, dense
from ._loading import Stored
from ._model import Model, TensorInfo
from ._variables import Variables

KEPT_INNER_TENSORS, MOST_OUTPUTS = 8, 256


def results_of(model: Model, inputs: Sequence[Array]) -> dict[int, Array]:
    return {t.file_index: y for t, y in zip(model.outputs, model(*inputs), strict=True)}


def takes_as_it_is(t: TensorInfo, shape: tuple[int, ...]) -> bool:
    """In LiteRT, a scalar that is resized to [1] gains that axis."""
    return len(shape) == len(t.shape) and t.takes(shape)


class Subgraph:
    """An inner tensor becomes an output of the model when it is first asked for, and the last run is
    repeated. That cannot be done with state. There, further models run alongside and give them all, if it
    `preserves` them."""

    def __init__(
        self, load: Callable[..., Model], tensors: Callable[[], list[Stored]], preserves: bool
    ) -> None:
        self._load, self._tensors, self.model = load, tensors, load()
        self.inputs, self.outputs = self.model.inputs, self.model.outputs  # as the file has them
        self._shapes = {t.file_index: t.shape for t in self.inputs}
        preserves &= self.model.has_state
        self._preserved = (
            [t.file_index for t in tensors() if t.is_computed and t.size_in_bytes] if preserves else []
        )
        self._others = self._load_others()
        self.variables = Variables([self.model, *self._others], tensors)
        self.has_run = False
        self._inner: list[int] = []
        self._given: dict[int, Array] | None = None  # None until the tensors are allocated
        self._invoked_on: list[Array] | None = None
        self._results: dict[int, Array] = {}
        self._viewed: dict[int, Array] = {}  # arrays that the caller may hold, and which must stay current

    def _load_giving(self, indices: list[int] | None) -> Model:
        outputs = None if indices is None else [f"#{i}" for i in indices]
        return self._load(outputs=outputs, input_shapes=list(self._shapes.values()))

    def _load_others(self) -> list[Model]:
        starts = range(0, len(self._preserved), MOST_OUTPUTS)
        return [self._load_giving(self._preserved[i : i + MOST_OUTPUTS]) for i in starts]

    def _reload(self, inner: list[int]) -> None:
        model = self._load_giving([t.file_index for t in self.outputs] + inner if inner else None)
        others = self._load_others()
        self.variables.move_to([model, *others])
        self.model, self._inner, self._others = model, inner, others

    def _input_at(self, index: int) -> TensorInfo:
        for t in self.inputs:
            if t.file_index == index:
                return t
        raise ValueError(f"tensor {index} is no input; those are {list(self._shapes)}")

    def _allocated(self) -> dict[int, Array]:
        if self._given is None:
            raise ValueError("call allocate_tensors() first")
        return self._given

    def resize(self, index: int, shape: tuple[int, ...], strict: bool) -> None:
        t = self._input_at(index)
        if strict and not takes_as_it_is(t, shape):
            raise RuntimeError(f"with strict, only the open axes {t.open_axes} of {t.shape} may change")
        if shape != self._shapes[index]:
            self._shapes[index], self._given = shape, None

    def allocate(self) -> None:
        if self._given is not None:
            return
        if not all(takes_as_it_is(t, self._shapes[t.file_index]) for t in self.model.inputs):
            try:
                self._reload(self._inner)
            except ValueError as error:
                raise RuntimeError(*error.args) from None
        self._given = {t.file_index: np.zeros(self._shapes[t.file_index], t.dtype) for t in self.inputs}
        self._invoked_on, self._results, self._viewed = None, {}, {}
        self.variables.reset_tensors()

    def known_shapes(self, with_outputs: bool) -> dict[int, tuple[int, ...]]:
        """Before the first run on resized inputs, only a trial on zeros tells those of the outputs."""
        is_resized = any(t.shape != self._shapes[t.file_index] for t in self.model.inputs)
        if with_outputs and is_resized and self._given is not None and not self._results:
            with contextlib.suppress(ValueError):
                trial = self.model.copy() if self.model.has_state else self.model
                self._results = results_of(trial, [np.zeros_like(x) for x in self._given.values()])
        planned = {t.file_index: t.shape for t in self.model.outputs}
        return planned | {i: y.shape for i, y in self._results.items()} | self._shapes

    def set(self, index: int, value: ArrayLike) -> None:
        given, is_viewed = self._allocated(), index in self._viewed or index in self.variables
        what = f"tensor {index}" if index in self.variables else f"input {self._input_at(index).name!r}"
        held = self.current(index)
        try:
            array = dense(value, what, held.dtype)
        except TypeError as error:
            raise ValueError(*error.args) from None
        if array.shape != held.shape:
            raise ValueError(f"{what} must have the shape {held.shape}, not {array.shape}")
        if is_viewed:
            held[...] = array
        else:
            given[index] = array.copy()

    def invoke(self) -> None:
        if self._given is None:
            raise RuntimeError("call allocate_tensors() first")
        inputs = [x.copy() if i in self._viewed else x for i, x in self._given.items()]
        self.variables.before_run()
        try:
            results = results_of(self.model, inputs)
            for other in self._others:
                results = results_of(other, inputs) | results
        except ValueError as error:
            raise RuntimeError(*error.args) from None
        self.variables.after_run()
        self._results, self._invoked_on, self.has_run = results, inputs, True
        for index, viewed in self._viewed.items():
            if index not in self._given and index in results and results[index].shape == viewed.shape:
                viewed[...] = results[index]

    def current(self, index: int) -> Array:
        """The array itself."""
        given = self._allocated()
        if index in given:
            return given[index]
        if index in self.variables:
            return self.variables.view(index)
        if self._invoked_on is None:
            for t in self.outputs:
                if t.file_index == index:
                    return np.zeros(self.known_shapes(True)[index], t.dtype)
        if index not in self._results or self._invoked_on is None:
            self._compute_inner(index, self._invoked_on or list(given.values()))
        return self._results[index]

    def _compute_inner(self, index: int, inputs: list[Array]) -> None:
        if not self.model.has_state:
            if index not in self._inner:
                self._reload([*self._inner, index][-KEPT_INNER_TENSORS:])
            self._results = results_of(self.model, inputs)
        elif self.has_run and any(t.file_index == index and t.is_computed for t in self._tensors()):
            cure = (
                "its type must be one that kern gives"
                if self._preserved
                else "give experimental_preserve_all_tensors=True"
            )
            raise ValueError(f"tensor {index} is inside a model with state; {cure}")
        else:
            self._results[index] = self._load_giving([index])(*inputs)[0]

    def view(self, index: int) -> Array:
        array, held = self.current(index), self._viewed.get(index)
        if index in self.variables:
            return array
        if held is None or held.shape != array.shape:
            held = self._viewed[index] = array.copy()  # the last run's input must stay as it was
        held[...] = array
        if index in self._shapes:
            self._allocated()[index] = held
        return held
