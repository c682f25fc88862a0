"""LiteRT's Interpreter, on kern. Change one import:

from libkern.interpreter import Interpreter
"""

import enum
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from . import _installed, _native
from ._arrays import Array
from ._kern_interpreter import Details, KernInterpreter
from ._native import UnsupportedError
from ._subgraph import Failure, Subgraph


class OpResolverType(enum.Enum):
    """BUILTIN_REF means `exact`. The others are alike."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def is_exact(resolver: Any) -> bool:
    """LiteRT's own members serve too."""
    if resolver is None:
        return False
    if not isinstance(resolver, enum.Enum) or resolver.name not in OpResolverType.__members__:
        raise ValueError(f"experimental_op_resolver_type must be an OpResolverType, not {resolver!r}")
    return resolver.name == "BUILTIN_REF"


def read_model(path: str) -> bytes:
    try:
        if os.path.getsize(path) >= 2**31 or not os.path.isfile(path):
            raise ValueError(f"could not open {path!r}: it is no regular file of less than 2 GiB")
        return Path(path).read_bytes()
    except OSError as error:
        raise ValueError(f"could not open {path!r}: {error.strerror}") from error


def load_delegate(library: str, options: dict[str, Any] | None = None) -> Any:
    """Only an installed LiteRT can load one. Otherwise this raises what that does where the hardware is
    absent, so programs go on with the CPU."""
    if _installed.LITERT.may_take_over:
        return _installed.litert().load_delegate(library, options)
    raise ValueError(f"Failed to load delegate from {library}: kern runs on the CPU, and takes no delegates")


class Delegate:
    def __new__(cls, library: str, options: dict[str, Any] | None = None) -> Any:
        return load_delegate(library, options)


def can_move(graph: Subgraph, failure: Failure) -> bool:
    """State cannot follow a model to another runtime."""
    is_refusal = isinstance(failure, UnsupportedError)
    return is_refusal and _installed.LITERT.may_take_over and not (graph.has_state and graph.has_run)


class Interpreter:
    """As in LiteRT, it holds its tensors, so one thread at a time may use it. Options that only choose among
    LiteRT's own implementations are ignored, but for its reference kernels, which mean `exact`."""

    _custom_op_registerers: Sequence[Any] = ()

    def __init__(
        self,
        model_path: "str | bytes | os.PathLike[str] | None" = None,
        model_content: bytes | None = None,
        experimental_delegates: list[Any] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: Any = None,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        if (model_path is None) == (model_content is None):
            raise ValueError("give either model_path or model_content")
        if not isinstance(num_threads, int | None):
            raise ValueError(f"num_threads must be an integer, not {num_threads!r}")
        self._path = None if model_path is None else os.fsdecode(model_path)
        # It may load the model again, and by then the file may be another.
        self._content = bytes(model_content or b"") if self._path is None else read_model(self._path)
        self._threads = 1 if num_threads is None else num_threads
        self._is_exact = is_exact(experimental_op_resolver_type)
        self._delegates, self._preserves = experimental_delegates, bool(experimental_preserve_all_tensors)
        self._compresses_zero_points = experimental_compress_quantization_zero_points
        try:
            self._backend: Any = self._open_on_kern()
        except ValueError as error:
            if not _installed.LITERT.may_take_over:
                raise type(error)(f"{self._path}: {error}" if self._path else str(error)) from None
            self._backend = self._open_on_litert(error)

    def _open_on_kern(self) -> KernInterpreter:
        if self._delegates:
            raise ValueError("kern takes no delegates")
        if self._custom_op_registerers:
            raise UnsupportedError("kern cannot run a program's own operators")
        backend = KernInterpreter(self._content, self._threads, self._is_exact, self._preserves)
        if _installed.LITERT.may_take_over:
            backend.refuse_shared_variables()
        _native.announce_model(None if self._path is None else os.fsencode(self._path), len(self._content))
        return backend

    def _open_on_litert(self, refusal: Exception) -> Any:
        litert = _installed.litert()
        backend = litert.InterpreterWithCustomOps(
            list(self._custom_op_registerers),
            model_content=self._content,
            experimental_delegates=self._delegates,
            num_threads=self._threads,
            experimental_op_resolver_type=litert.OpResolverType["BUILTIN_REF" if self._is_exact else "AUTO"],
            experimental_preserve_all_tensors=self._preserves,
        )
        _installed.LITERT.warn(self._path, refusal)
        return backend

    def _move_to_litert(self, failure: Failure) -> None:
        """With the inputs as they are. kern may find what it lacks only once it knows the shapes."""
        graph = self._backend.first
        if not can_move(graph, failure):
            raise failure
        self._backend = litert = self._open_on_litert(failure)
        for index in graph.inputs:
            litert.resize_tensor_input(index, graph.shape_of(index))
        litert.allocate_tensors()
        for index in graph.inputs if graph.is_allocated else ():
            litert.set_tensor(index, graph.get(index, False))

    def __getattr__(self, name: str) -> Any:
        """LiteRT's private methods, as far as the runtime at work has them."""
        return getattr(object.__getattribute__(self, "_backend"), name)

    # ---- The file ----

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> Details:
        return dict(self._backend._get_tensor_details(tensor_index, subgraph_index))

    def num_subgraphs(self) -> int:
        return int(self._backend.num_subgraphs())

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        return list(self._backend.get_tensor_details(subgraph_index))

    def get_input_details(self) -> list[Details]:
        return list(self._backend.get_input_details())

    def get_output_details(self) -> list[Details]:
        return list(self._backend.get_output_details())

    def experimental_compress_quantization_zero_points(self) -> bool:
        return self._compresses_zero_points

    # ---- Running its first graph ----

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int], strict: bool = False) -> None:
        self._backend.resize_tensor_input(input_index, tensor_size, strict)

    def allocate_tensors(self) -> None:
        try:
            self._backend.allocate_tensors()
        except Failure as failure:
            self._move_to_litert(failure)

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        self._backend.set_tensor(tensor_index, value)

    def invoke(self) -> None:
        try:
            self._backend.invoke()
        except Failure as failure:
            self._move_to_litert(failure)
            self._backend.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        array: Array = self._backend.get_tensor(tensor_index, subgraph_index)
        return array

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """Returns a function that gives the tensor itself. Writing to an input's sets it."""
        return lambda: self._backend.tensor(tensor_index)()

    def reset_all_variables(self) -> None:
        """As in LiteRT, those are the first graph's variable tensors, and not resource variables."""
        self._backend.reset_all_variables()

    # ---- Signatures ----

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        signatures = self._backend._get_full_signature_list()
        return {key: {side: list(names) for side, names in s.items()} for key, s in signatures.items()}

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        keys = list(self.get_signature_list())
        return SignatureRunner(self, keys[0] if signature_key is None and len(keys) == 1 else signature_key)


class InterpreterWithCustomOps(Interpreter):
    def __init__(self, custom_op_registerers: Sequence[Any] | None = None, **options: Any) -> None:
        self._custom_op_registerers = custom_op_registerers or ()
        super().__init__(**options)


class SignatureRunner:
    """Called with an array of any size for each input's name, it gives a dict of the outputs."""

    def __init__(self, interpreter: Interpreter, signature_key: str | None) -> None:
        keys = list(interpreter.get_signature_list())
        if signature_key not in keys:
            raise ValueError(f"signature_key must be one of {keys}, not {signature_key!r}")
        self._interpreter, self._key = interpreter, signature_key
        try:
            self._backend = interpreter._backend.get_signature_runner(signature_key)
        except UnsupportedError as refusal:
            if not _installed.LITERT.may_take_over:
                raise
            self._move_to_litert(refusal)

    def _move_to_litert(self, refusal: Exception) -> None:
        """The other signatures stay on kern. They share no variable with this one."""
        self._backend = self._interpreter._open_on_litert(refusal).get_signature_runner(self._key)

    def __call__(self, /, **inputs: Array) -> dict[str, Array]:
        try:
            return dict(self._backend(**inputs))
        except Failure as failure:
            if not can_move(self._backend.graph, failure):
                raise
            self._move_to_litert(failure)
        return self(**inputs)

    def get_input_details(self) -> dict[str, Details]:
        return dict(self._backend.get_input_details())

    def get_output_details(self) -> dict[str, Details]:
        return dict(self._backend.get_output_details())
