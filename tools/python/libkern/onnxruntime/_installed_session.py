"""What an InferenceSession does on the installed ONNX Runtime, for a model that kern refuses."""

import contextlib
import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from .. import _installed
from .._arrays import Array
from ._errors import InvalidArgument, from_installed
from ._functions import SETTINGS
from ._options import RunOptions, SessionOptions
from ._values import OrtValue, content_of


@contextlib.contextmanager
def translating_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise from_installed(error) from None


def installed_form(argument: Any, kept: list[Any]) -> Any:
    """The runtime does not keep values alive, so `kept` gets them."""
    if isinstance(argument, list | tuple):
        return [installed_form(each, kept) for each in argument]
    if isinstance(argument, OrtValue):
        kept.append(_installed.onnxruntime().OrtValue.ortvalue_from_numpy(argument.numpy()))
        return kept[-1]
    return argument


def replay(calls: Sequence[tuple[Any, ...]], twin: Any, kept: list[Any]) -> None:
    for method, *arguments in calls:
        getattr(twin, method)(*installed_form(arguments, kept))


def installed_options(options: SessionOptions, kept: list[Any]) -> Any:
    runtime = _installed.onnxruntime()
    twin = runtime.SessionOptions()
    for f in fields(options):
        value = getattr(options, f.name)
        if f.name not in ("_calls", "use_per_session_threads") and value != f.default:
            is_choice = isinstance(f.default, enum.Enum)
            setattr(
                twin, f.name, getattr(runtime, type(f.default).__name__)(int(value)) if is_choice else value
            )
    replay(options._calls, twin, kept)
    return twin


class InstalledSession:
    def __init__(self, source: Path | bytes, options: SessionOptions, arguments: Mapping[str, Any]) -> None:
        runtime = _installed.onnxruntime()
        for function, argument in SETTINGS.for_installed.items():
            getattr(runtime, function)(argument)
        self._kept: list[Any] = []
        with translating_errors():
            model = str(source) if isinstance(source, Path) else source
            self._session = session = runtime.InferenceSession(
                model, installed_options(options, self._kept), **arguments
            )
        self.inputs, self.outputs = session.get_inputs(), session.get_outputs()
        self.initializers, self.metadata = session.get_overridable_initializers(), session.get_modelmeta()
        self.providers = {
            name: session.get_provider_options().get(name, {}) for name in session.get_providers()
        }

    @contextlib.contextmanager
    def _twin_of(self, options: RunOptions) -> Iterator[Any]:
        twin = _installed.onnxruntime().RunOptions()
        replay(options._calls, twin, [])
        options._installed.append(twin)
        twin.terminate = options.terminate
        try:
            yield twin
        finally:
            options._installed.remove(twin)

    def run(
        self,
        names: Sequence[str] | None,
        feed: Mapping[str, Any],
        options: RunOptions | None,
        targets: Mapping[str, Array] | None = None,
    ) -> list[Any]:
        with translating_errors(), self._twin_of(options) if options else contextlib.nullcontext() as twin:
            results: list[Any] = self._session.run(
                names, {name: content_of(x) for name, x in feed.items()}, twin
            )
        for place, name in enumerate(names or ()):
            if targets and name in targets:
                result, target = results[place], targets[name]
                if (result.dtype, result.shape) != (target.dtype, target.shape):
                    raise InvalidArgument(
                        f"the array for output {name!r} has another type or shape than the result"
                    )
                target[...], results[place] = result, target
        return results

    def end_profiling(self) -> str:
        return str(self._session.end_profiling())
