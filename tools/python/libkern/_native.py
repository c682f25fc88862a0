"""The library itself: its functions, its errors, and the objects that it makes."""

import ctypes
import operator
from collections.abc import Callable
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from typing import Any, Literal, NoReturn

from ._files import find
from ._structs import ContextOptions, Metadata, TensorInfo

library = ctypes.CDLL(str(find("lib/libkern.so.1")))

# The result and then the arguments: a status, nothing, a pointer, a size, a uint32_t, text, a bool, or one
# of three descriptions.
TYPES: dict[str, Any] = {
    "s": c_int,
    "-": None,
    "p": c_void_p,
    "n": c_size_t,
    "u": c_uint32,
    "t": c_char_p,
    "b": c_bool,
    "T": POINTER(TensorInfo),
    "M": POINTER(Metadata),
    "C": POINTER(c_char_p),
}
SIGNATURES = {
    "t": "version last_error",
    "C": "cpu",
    "tp": "context_isa model_needs_runner",
    "tpn": "model_signature",
    "bp": "model_has_state",
    "-p": "context_destroy model_destroy conv_destroy dwconv_destroy requantizer_destroy dwconv_stream_reset "
    "dwconv_stream_destroy runner_reset runner_destroy",
    "spp": "context_create dwconv_stream_create runner_create",
    "sppp": "conv_create dwconv_create requantizer_create runner_run",
    "spnnpp": "conv_output_size dwconv_output_size",
    "spnnnppp": "conv_run",
    "spnnnpp": "dwconv_run",
    "spnppp": "dwconv_stream_push",
    "spnpp": "rmax_f32 requantize",
    "spnnpnp": "rmax_rows_f32",
    "spnnpnpup": "window_s16",
    "spppp": "model_load model_run",
    "sppnpp": "model_load_bytes",
    "Tpn": "model_input model_output model_tensor",
    "Mpn": "model_metadata",
    "np": "model_workspace_size",
}
for signature, names in SIGNATURES.items():
    for name in names.split():
        function = getattr(library, "kern_" + name)
        function.restype, *function.argtypes = (TYPES[letter] for letter in signature)


class UnsupportedError(ValueError):
    """The model is sound, but needs something that kern lacks. The message lists all of it."""


def fail(status: int) -> NoReturn:
    kind = {1: ValueError, 2: UnsupportedError, 3: MemoryError}.get(status, RuntimeError)
    raise kind(library.kern_last_error().decode(errors="replace"))


def check(status: int) -> None:
    if status:
        fail(status)


def integer(value: Any, what: str, low: int, high: int) -> int:
    """ctypes would cut a number down to its field without a word."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {value!r}") from None
    if not low <= number <= high:
        raise ValueError(f"{what} must be from {low} to {high}, not {number}")
    return number


class Handle:
    """Owns what `create(*arguments, &pointer)` makes, and stands for that pointer in calls."""

    pointer = None

    def __init__(self, create: Callable[..., int], destroy: Callable[..., None], *arguments: Any) -> None:
        self.destroy = destroy
        self.pointer = self._as_parameter_ = c_void_p()  # first, since Ctrl-C can strike as `create` returns
        check(create(*arguments, byref(self.pointer)))

    def __del__(self) -> None:
        if self.pointer:
            self.destroy(self.pointer)

    def __reduce__(self) -> NoReturn:
        raise TypeError("libkern's objects cannot be pickled; make one in each process")


Threads = int | Literal["auto"]


def context(threads: Threads) -> Handle | None:
    """New threads, which last as long as what is made with them. One needs only the default context."""
    count = c_size_t(-1).value if threads == "auto" else integer(threads, 'threads, unless "auto",', 1, 1024)
    if count == 1:
        return None
    options = byref(ContextOptions(threads=count))
    return Handle(library.kern_context_create, library.kern_context_destroy, options)


def version() -> str:
    return str(library.kern_version().decode())


def cpu_name() -> str:
    """The CPU, as kern has identified it."""
    return str(library.kern_cpu()[0].decode(errors="replace"))


def isa() -> str:
    """The highest plugin in use, such as "avx2". $KERN_ISA lowers it."""
    name = library.kern_context_isa(None)
    if name is None:
        fail(4)
    return str(name.decode())
