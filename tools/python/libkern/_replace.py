"""Makes other people's imports of a runtime give kern."""

import functools
import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from . import _installed, interpreter, onnxruntime

LITERT_VERSION = "2.4.0"  # the one that kern follows
LITERT_PACKAGES = ("tflite_runtime", "ai_edge_litert")  # of two that are installed, the later takes over
ONNX_RUNTIME_MODULES = (
    "",
    ".capi",
    ".capi._pybind_state",
    ".capi.build_and_package_info",
    ".capi.onnxruntime_inference_collection",
    ".capi.onnxruntime_pybind11_state",
)


def installed_folder(name: str) -> Path | None:
    imported = sys.modules.get(name)
    spec = importlib.util.find_spec(name) if imported is None else imported.__spec__
    return Path(spec.origin).parent if spec and spec.origin and spec.name == name else None


def add_module(name: str, is_package: bool, folder: Path | None) -> ModuleType:
    """An installed package's other modules can still be imported. Its own code, which loads the runtime, is
    not run."""
    spec = importlib.machinery.ModuleSpec(name, None, is_package=is_package)
    if is_package and folder:
        spec.submodule_search_locations, spec.origin = [str(folder)], str(folder / "__init__.py")
        spec.has_location = True
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def installed_attribute(module: ModuleType, name: str) -> Any:
    """What kern lacks, such as the quantizers' native functions. An import of a submodule asks here first."""
    is_submodule = importlib.machinery.PathFinder.find_spec(name, vars(module).get("__path__", []))
    if name.startswith("_") or is_submodule or not _installed.ONNX_RUNTIME.folder:
        raise AttributeError(f"kern's {module.__name__} has no attribute {name!r}")
    return functools.reduce(getattr, [*module.__name__.split(".")[1:], name], _installed.onnxruntime())


def replace_onnx_runtime() -> None:
    runtime = _installed.ONNX_RUNTIME
    runtime.folder = folder = installed_folder("onnxruntime")
    runtime.imported = sys.modules.get("onnxruntime") if folder else None
    for suffix in ONNX_RUNTIME_MODULES:
        own = importlib.import_module(onnxruntime.__name__ + suffix)
        module = add_module(f"onnxruntime{suffix}", hasattr(own, "__path__"), folder and folder / suffix[1:])
        for name, value in vars(own).items():
            if not isinstance(value, ModuleType) and (name == "__version__" or not name.startswith("_")):
                setattr(module, name, value)
        vars(module)["__getattr__"] = functools.partial(installed_attribute, module)


def replace_litert() -> None:
    for name in LITERT_PACKAGES:
        if folder := installed_folder(name):
            _installed.LITERT.folder = folder
            _installed.LITERT.imported = sys.modules.get(f"{name}.interpreter")
        if name not in sys.modules:
            vars(add_module(name, True, folder))["__version__"] = LITERT_VERSION
        vars(sys.modules[name])["interpreter"] = sys.modules[f"{name}.interpreter"] = interpreter


class Versions:
    """Answers importlib.metadata by name, for the runtimes that are not installed."""

    @staticmethod
    def find_spec(*_: Any) -> None:
        return None

    @staticmethod
    def find_distributions(context: Any = None) -> Iterator[Any]:
        from importlib.metadata import Distribution  # which takes long, and whoever asks has imported

        name = str(getattr(context, "name", "")).replace("-", "_")

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                version = onnxruntime.__version__ if name == "onnxruntime" else LITERT_VERSION
                return (
                    f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
                    if filename == "METADATA"
                    else None
                )

            def locate_file(self, path: Any) -> Path:
                return Path(__file__).parent / str(path)

        if name in ("onnxruntime", *LITERT_PACKAGES):
            yield StandIn()


def replace_runtimes(fallback: bool = True) -> None:
    """From now on, `ai_edge_litert.interpreter` and `tflite_runtime.interpreter` are `libkern.interpreter`,
    and `onnxruntime` has the contents of `libkern.onnxruntime`, whether or not they are installed. Call it
    before importing what uses them.

    Tools that kern has no part in come from the installed packages. With `fallback`, so does the runtime for
    a model that kern refuses, after a warning that says why. $KERN_FALLBACK=0 turns that off too.
    """
    fallback = fallback and os.environ.get("KERN_FALLBACK") != "0"
    _installed.ONNX_RUNTIME.is_fallback = _installed.LITERT.is_fallback = fallback
    if Versions not in sys.meta_path:
        replace_onnx_runtime()
        replace_litert()
        sys.meta_path.append(Versions)
