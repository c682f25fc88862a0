"""ONNX Runtime's exceptions. Each that kern raises is also the one that the rest of libkern would raise."""

from .._native import UnsupportedError


class Fail(Exception): ...


class InvalidArgument(ValueError): ...


class NoSuchFile(FileNotFoundError): ...


class NoModel(Exception): ...


class EngineError(Exception): ...


class RuntimeException(Exception): ...


class InvalidProtobuf(ValueError): ...


class ModelLoaded(Exception): ...


class NotImplemented(UnsupportedError): ...


class InvalidGraph(ValueError): ...


class EPFail(Exception): ...


class ModelLoadCanceled(Exception): ...


class ModelRequiresCompilation(Exception): ...


class NotFound(Exception): ...


class DeviceReset(Exception): ...


# Which of several ONNX Runtime raises depends on where in it the fault is found, so these are all of them.
class WrongType(InvalidArgument, TypeError): ...


class UnknownName(InvalidArgument, RuntimeError): ...


class DamagedModel(InvalidProtobuf, InvalidGraph, InvalidArgument, Fail): ...


class UnsupportedModel(NotImplemented, InvalidGraph, Fail): ...


class FailedRun(InvalidArgument, RuntimeException, Fail): ...


class OutOfMemory(RuntimeException, Fail, MemoryError): ...


def terminated() -> Fail:
    return Fail("Exiting due to terminate flag being set to true.")


def translated(error: Exception, invalid: type[Exception]) -> Exception:
    """From libkern's. `invalid` is for a plain ValueError."""
    if isinstance(error, FileNotFoundError):
        return NoSuchFile(error.errno, error.strerror, error.filename)
    kinds: dict[type, type[Exception]] = {
        UnsupportedError: UnsupportedModel,
        ValueError: invalid,
        MemoryError: OutOfMemory,
    }
    return kinds[type(error)](*error.args) if type(error) in kinds else error


def from_installed(error: Exception) -> Exception:
    """The installed runtime has classes of its own, which the program cannot name."""
    is_its_own = type(error).__module__.endswith("onnxruntime_pybind11_state")
    kind: type[Exception] = globals().get(type(error).__name__, Fail)
    return kind(*error.args) if is_its_own else error
