"""`kern exec` puts this folder first in $PYTHONPATH, so each Python runs this as it starts.

It loads neither kern nor NumPy until the program looks for a runtime, and must work in any Python 3.
"""

import importlib.machinery
import os
import sys
import warnings
from types import ModuleType

FOLDER = os.path.dirname(os.path.abspath(__file__))
RUNTIMES = ("onnxruntime", "ai_edge_litert", "tflite_runtime")


def has_this_file(folder: str) -> bool:
    """Or a copy, as under the `kern exec` of another installation."""
    return os.path.abspath(folder).endswith("/kern/runtimes/python")


def load(spec: "importlib.machinery.ModuleSpec | None") -> None:
    """Importing importlib.util for this would add half to the time that Python takes to start."""
    if spec is not None and spec.loader is not None:
        module = sys.modules[spec.name] = ModuleType(spec.name)
        module.__spec__, module.__file__ = spec, spec.origin
        if spec.submodule_search_locations:
            module.__path__ = spec.submodule_search_locations
        spec.loader.exec_module(module)


def import_libkern() -> ModuleType:
    """The program may be in another environment than the wheel that holds this file."""
    package = os.path.normpath(FOLDER + "/../../../..")
    if "libkern" not in sys.modules and os.path.basename(package) == "libkern":
        spec = importlib.machinery.PathFinder.find_spec("libkern", [os.path.dirname(package)])
        # After `pip install -e` it has no origin, since its Python files are elsewhere.
        if spec is not None and spec.origin is not None:
            load(spec)
    return importlib.import_module("libkern")


class Switch:
    """Finds the runtimes until the first is imported, and then lets libkern replace them all."""

    is_done = False

    def switch(self) -> None:
        self.is_done = True
        if "onnxruntime" in sys.modules:  # the program has called replace_runtimes() itself
            return
        try:
            import_libkern().replace_runtimes()
        except (ImportError, SyntaxError, TypeError) as error:  # the last two in a Python that is too old
            if os.environ.get("KERN_FALLBACK") == "0":
                raise
            warnings.warn(f"kern cannot replace the runtimes in this Python: {error}", stacklevel=2)

    def find_spec(self, name: str, *_: object) -> "importlib.machinery.ModuleSpec | None":
        """It keeps the places of an installed package, for programs that only look for its files."""
        if self.is_done or name not in RUNTIMES:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name) or importlib.machinery.ModuleSpec(name, None)
        spec.loader = self  # type: ignore[assignment]  # importing the abstract class would slow every start
        return spec

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        """None asks for an ordinary one."""

    def exec_module(self, module: ModuleType) -> None:
        """An import gives whatever `sys.modules` has afterwards."""
        del sys.modules[module.__name__]
        self.switch()
        importlib.import_module(module.__name__)

    def find_distributions(self, context: object = None) -> "list[object]":
        """Some programs ask for the version first. libkern's finder of those comes after this one."""
        if not self.is_done and str(getattr(context, "name", "")).replace("-", "_") in RUNTIMES:
            self.switch()
        return []


sys.meta_path.insert(0, Switch())
# This file hides the one that the system or the program may have.
load(importlib.machinery.PathFinder.find_spec(__name__, [p for p in sys.path if not has_this_file(p)]))
