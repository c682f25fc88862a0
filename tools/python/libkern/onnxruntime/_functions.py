"""The package's small functions. Most tune logging or allocators, which kern does not have."""

from dataclasses import dataclass, field
from typing import Any

from .._native import cpu_name, isa, version
from ._devices import PROVIDER

VERSION = "1.32.0"  # the release whose calls this follows


@dataclass
class Settings:
    """For the sessions that are made later."""

    seed: int | None = None
    global_threads: int = 0
    # The functions to call in the installed runtime before it takes over a model, and their arguments.
    for_installed: dict[str, Any] = field(default_factory=dict)


SETTINGS = Settings()


def get_available_providers() -> list[str]:
    return [PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def get_ep_devices() -> list[Any]:
    return []


def get_version_string() -> str:
    return VERSION


def get_build_info() -> str:
    return f"ORT Build Info: kern {version()}, in place of ONNX Runtime {VERSION}"


def print_debug_info() -> None:
    print(f"{get_build_info()}, with {isa()} on {cpu_name()}")


def has_collective_ops() -> bool:
    return False


def set_seed(seed: int) -> None:
    """Random operators that have no seed of their own then repeat their numbers."""
    SETTINGS.seed = SETTINGS.for_installed["set_seed"] = seed


def set_global_thread_pool_sizes(intra_op_num_threads: int = 0, inter_op_num_threads: int = 0) -> None:
    SETTINGS.global_threads = intra_op_num_threads


def set_default_logger_severity(severity: int) -> None:
    SETTINGS.for_installed["set_default_logger_severity"] = severity


def set_default_logger_verbosity(verbosity: int) -> None: ...
def set_default_logger_callback(*callback: Any, **options: Any) -> None: ...
def disable_telemetry_events() -> None: ...
def enable_telemetry_events() -> None: ...
def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: Any = None) -> None: ...
def create_and_register_allocator(memory: Any, arena: Any) -> None: ...
def create_and_register_allocator_v2(provider: str, memory: Any, options: Any, arena: Any) -> None: ...
