"""I/O binding: the arguments of a run, kept between calls. Nothing is copied."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array
from ._devices import check_device
from ._errors import Fail, InvalidArgument, UnknownName
from ._values import OrtValue, array_at

if TYPE_CHECKING:
    from ._session import InferenceSession


class IOBinding:
    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, Any] = {}  # in the order of binding. Each is None until it has a value
        self._targets: dict[str, Array] = {}  # those whose memory is the caller's

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        if name not in self._session._input_names:
            raise UnknownName(f"the model has no input {name!r}")
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue._content)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        check_device(device_type)
        self.bind_cpu_input(name, array_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without memory, each run makes a new value."""
        check_device(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
            self._targets.pop(name, None)
        elif element_type is None or shape is None:
            raise InvalidArgument("an output's memory needs its element_type and its shape")
        else:
            self._outputs[name] = self._targets[name] = array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if not ortvalue.numpy().flags.writeable:
            raise InvalidArgument(f"the array for output {name!r} is read-only")
        self._outputs[name] = self._targets[name] = ortvalue.numpy()

    def _run(self, options: Any) -> None:
        if not self._outputs:
            raise InvalidArgument("no output is bound")
        names = list(self._outputs)
        self._outputs = dict(
            zip(names, self._session._run(names, self._inputs, options, self._targets), strict=True)
        )

    def get_outputs(self) -> list[OrtValue]:
        return [OrtValue(content) for content in self._outputs.values()]

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        if any(content is None for content in self._outputs.values()):
            raise Fail("the outputs have no values before a run")
        return [y.copy() if isinstance(y, np.ndarray) else y for y in self._outputs.values()]

    def clear_binding_inputs(self) -> None:
        self._inputs = {}

    def clear_binding_outputs(self) -> None:
        self._outputs, self._targets = {}, {}

    def synchronize_inputs(self) -> None:
        """The CPU's memory is always up to date."""

    def synchronize_outputs(self) -> None: ...
