"""Makes other people's imports of a runtime give kern."""

import importlib.machinery
import importlib.util
import sys
from types import ModuleType

from . import interpreter, onnxruntime

LITERT_VERSION = "2.4.0"  # the one that kern follows


def hollow_package(name: str) -> ModuleType:
    """An installed one's other modules can still be imported. Its own code, which loads the runtime, is not
    run."""
    installed = importlib.util.find_spec(name)
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = list(installed and installed.submodule_search_locations or [])
    package = importlib.util.module_from_spec(spec)
    vars(package)["__version__"] = LITERT_VERSION
    return package


def replace_runtimes() -> None:
    """From now on, `ai_edge_litert.interpreter` and `tflite_runtime.interpreter` are `libkern.interpreter`,
    and `onnxruntime` is `libkern.onnxruntime`, whether or not they are installed. Call it before importing
    what uses them."""
    sys.modules["onnxruntime"] = onnxruntime
    for name in ("ai_edge_litert", "tflite_runtime"):
        package = sys.modules[name] = sys.modules.get(name) or hollow_package(name)
        vars(package)["interpreter"] = sys.modules[f"{name}.interpreter"] = interpreter
