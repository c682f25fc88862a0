"""A graph's state, as LiteRT has it. Resource variables last as long as the interpreter. Variable
tensors, such as an LSTM's, have an index, can be read and written like inputs, and start afresh whenever the
tensors are allocated."""

from collections.abc import Callable, Sequence

import numpy as np

from ._arrays import DTYPES, Array
from ._catalogue import dtype_of
from ._loading import Stored, state_of
from ._model import Model


class Variables:
    """The first model's state counts. The others run alongside it, and get the same."""

    def __init__(self, models: Sequence[Model], tensors: Callable[[], list[Stored]]) -> None:
        self._models, self._state = models, state_of(models[0]._handle)
        self._places = {t.file_index: place for place, t in enumerate(self._state) if t.file_index >= 0}
        self._stored = {t.file_index: t for t in tensors()} if self._places else {}
        self._viewed: dict[int, Array] = {}  # arrays that the caller may hold, and write to

    def __contains__(self, index: int) -> bool:
        return index in self._places

    def move_to(self, models: Sequence[Model]) -> None:
        """To the same graph, loaded anew."""
        for place in range(len(self._state)):
            value = self._models[0]._get_state(place)
            for model in models:
                model._set_state(place, value)
        self._models = models

    def _read(self, index: int) -> Array:
        """In the file's type. kern keeps int16 cells as int32."""
        return self._models[0]._get_state(self._places[index]).astype(dtype_of(self._stored[index]))

    def view(self, index: int) -> Array:
        if index not in self._viewed:
            self._viewed[index] = self._read(index)
        return self._viewed[index]

    def before_run(self) -> None:
        for index, array in self._viewed.items():
            place = self._places[index]
            for model in self._models:
                model._set_state(place, np.ascontiguousarray(array, DTYPES[self._state[place].type]))

    def after_run(self) -> None:
        for index, array in self._viewed.items():
            array[...] = self._read(index)

    def reset_tensors(self) -> None:
        for model in self._models:
            for place in self._places.values():
                model._set_state(place, None)
        self.after_run()
