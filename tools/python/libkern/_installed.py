"""The real runtimes, if they are installed. After replace_runtimes() they lend what kern has no part in, and
run the models that it refuses. Each is loaded only when that first happens."""

import builtins
import functools
import importlib
import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ._warnings import warn


@dataclass
class Runtime:
    title: str
    folder: Path | None = None  # of its package
    imported: ModuleType | None = None  # if the program had it before the switch
    is_fallback: bool = False

    @property
    def may_take_over(self) -> bool:
        return self.is_fallback and self.folder is not None

    def warn(self, path: str | None, reason: Exception) -> None:
        model, why = path or "a model", str(reason).removeprefix(f"{path}: ")
        warn(f"{model} runs on {self.title}, and not on kern: {why}")


ONNX_RUNTIME, LITERT = Runtime("ONNX Runtime"), Runtime("LiteRT")
LOADING = threading.RLock()


def load_once(runtime: Runtime, name: str, file: str) -> ModuleType:
    """Under another name than its own, which is now kern's."""
    with LOADING:
        if runtime.imported is None:
            path = str(Path(runtime.folder or "", file))
            spec = importlib.util.spec_from_file_location(name, path, loader=AliasingLoader(name, path))
            assert spec and spec.loader
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            runtime.imported = module
        return runtime.imported


def litert() -> Any:
    """Its module `interpreter`."""
    return load_once(LITERT, "_installed_litert_interpreter", "interpreter.py")


# ---- ONNX Runtime's modules import each other by their full names ----

ALIAS = "_installed_onnxruntime"


def import_by_alias(
    name: str, globals: Any = None, locals: Any = None, names: Any = (), level: int = 0
) -> Any:
    if level == 0 and name.partition(".")[0] == "onnxruntime":
        name = ALIAS + name.removeprefix("onnxruntime")
    return builtins.__import__(name, globals, locals, names, level)


class AliasingLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_by_alias}
        super().exec_module(module)

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name.startswith(f"{ALIAS}.") else None
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = cls(name, spec.loader.path)
        return spec


@functools.cache
def onnxruntime() -> Any:
    sys.meta_path = [AliasingLoader, *sys.meta_path]
    return load_once(ONNX_RUNTIME, ALIAS, "__init__.py")
