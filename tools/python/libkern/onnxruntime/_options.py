"""The options of sessions and of runs. One that would change a result is honoured or refused."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from .. import _native
from .._arrays import integer
from .._loading import checked_name
from .._native import UnsupportedError
from ._errors import ModelLoadCanceled


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def last_entry(calls: Sequence[tuple[Any, ...]], key: str) -> str:
    values: list[str] = [call[2] for call in calls if call[0].endswith("_config_entry") and call[1] == key]
    if not values:
        raise RuntimeError(f"the options have no entry {key!r}")
    return values[-1]


@dataclass(slots=True)
class SessionOptions:
    """The first three fields count. The others tune or trace machinery that kern does not have."""

    intra_op_num_threads: int = 0  # 0 or less for all usable cores
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL  # 0 is `exact`
    use_per_session_threads: bool = True
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    # Each is a method's name and its arguments, so that the installed runtime can be given the same.
    _calls: list[tuple[Any, ...]] = field(default_factory=list)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._calls.append(
            ("add_session_config_entry", checked_name(key, "key"), checked_name(value, "value"))
        )

    def get_session_config_entry(self, key: str) -> str:
        return last_entry(self._calls, key)

    def _override(self, kind: str, name: str, size: int) -> None:
        arguments = checked_name(name, "an axis"), integer(size, "its size", 0, 2**31)
        self._calls.append((f"add_free_dimension_override_by_{kind}", *arguments))

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._override("name", name, size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._override("denotation", denotation, size)

    def register_custom_ops_library(self, path: str) -> None:
        """A model that needs one of its operators is refused."""
        self._calls.append(("register_custom_ops_library", path))

    def add_initializer(self, name: str, value: Any) -> None:
        self._calls.append(("add_initializer", name, value))

    def add_external_initializers(self, names: Sequence[str], values: Sequence[Any]) -> None:
        self._calls.append(("add_external_initializers", names, values))

    def add_external_initializers_from_files_in_memory(self, names: Any, buffers: Any, lengths: Any) -> None:
        self._calls.append(("add_external_initializers_from_files_in_memory", names, buffers, lengths))

    def set_load_cancellation_flag(self, value: bool) -> None:
        """It counts only before loading starts."""
        self._calls.append(("set_load_cancellation_flag", value))

    def add_provider(self, name: str, options: Mapping[str, str]) -> None: ...
    def set_provider_selection_policy(self, policy: Any) -> None: ...

    def has_providers(self) -> bool:
        return False


def copy_of(options: Any) -> SessionOptions:
    """It also takes the real runtime's, of which it can read only the fields."""
    values = {f.name: getattr(options, f.name) for f in fields(SessionOptions) if hasattr(options, f.name)}
    return SessionOptions(**values | {"_calls": list(values.get("_calls", ()))})


def check_options(options: SessionOptions) -> None:
    if [call[1] for call in options._calls if call[0] == "set_load_cancellation_flag"][-1:] == [True]:
        raise ModelLoadCanceled("the options' flag has cancelled the loading")
    for method, *arguments in options._calls:
        if "initializer" in method:
            raise UnsupportedError(f"kern lacks SessionOptions.{method}")
        if method == "add_session_config_entry":
            _native.check_session_entry(arguments[0], options.get_session_config_entry(arguments[0]))


def named_sizes(options: SessionOptions) -> list[tuple[bytes, int, bool]]:
    overrides = (call for call in options._calls if call[0].startswith("add_free_dimension"))
    return [(name.encode(), size, method.endswith("denotation")) for method, name, size in overrides]


class RunOptions:
    """Setting `terminate`, from any thread, stops the runs that have these options. No entry changes
    a result on the CPU."""

    def __init__(self) -> None:
        self.log_severity_level, self.log_verbosity_level, self.logid = -1, 0, ""
        self.only_execute_path_to_fetches = False
        self._flag, self._terminate = _native.create_stop_flag(), False
        self._calls: list[tuple[Any, ...]] = []  # as for SessionOptions
        self._has_adapters = False
        self._installed: list[Any] = []  # the twins of runs that are under way in the installed runtime

    @property
    def terminate(self) -> bool:
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminate = bool(value)
        _native.set_stop_flag(self._flag, self._terminate)
        for twin in list(self._installed):
            twin.terminate = self._terminate

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._calls.append(("add_run_config_entry", checked_name(key, "key"), checked_name(value, "value")))

    def get_run_config_entry(self, key: str) -> str:
        return last_entry(self._calls, key)

    def add_active_adapter(self, adapter: Any) -> None:
        """A run with one is refused."""
        self._calls.append(("add_active_adapter", adapter))
        self._has_adapters = True
