"""InferenceSession: ONNX Runtime's calls, on whichever runtime has the model."""

import functools
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._arrays import Array
from .._installed import ONNX_RUNTIME
from .._loading import Source
from .._native import UnsupportedError
from ._binding import IOBinding
from ._description import ModelMetadata, NodeArg
from ._devices import PROVIDER
from ._errors import DamagedModel, FailedRun, InvalidArgument, UnsupportedModel
from ._installed_session import InstalledSession
from ._kern_session import KernSession
from ._options import RunOptions, SessionOptions, copy_of
from ._values import OrtValue

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]
NO_FILES = "kern writes neither an optimized model nor a profile"


def check_providers(providers: Providers | None) -> None:
    """As in ONNX Runtime, one that is not available gets a warning, and the CPU does its work."""
    for provider in providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            warnings.warn(f"the provider {name!r} is not available; kern has only {PROVIDER}", stacklevel=3)


class InferenceSession:
    """Raises libkern.UnsupportedError if the model needs what kern lacks, and ValueError for a damaged
    file. Each is one of ONNX Runtime's exceptions too."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **others: Any,
    ) -> None:
        # Other packages read these private attributes.
        self._model_path, self._model_bytes = None, None
        if isinstance(path_or_bytes, str | os.PathLike):
            self._model_path = os.fsdecode(path_or_bytes)
            self._source: Path | bytes = Path(self._model_path).absolute()
        elif isinstance(path_or_bytes, bytes | bytearray | memoryview):
            self._source = self._model_bytes = bytes(path_or_bytes)
        else:
            raise TypeError(f"the model must be a path or bytes, not {type(path_or_bytes).__name__}")
        self._sess_options = options = copy_of(sess_options)
        self._arguments = others | {"providers": providers, "provider_options": provider_options}

        writes_files = options.optimized_model_filepath or options.enable_profiling
        try:
            if writes_files and ONNX_RUNTIME.may_take_over:
                raise UnsupportedError(NO_FILES)
            self._adopt(KernSession(self._source, options))
        except (UnsupportedError, DamagedModel) as refusal:
            if not ONNX_RUNTIME.may_take_over:
                raise
            self._fall_back(refusal)
        else:
            check_providers(providers)
            if writes_files:
                warnings.warn(NO_FILES, stacklevel=2)

    @functools.cached_property
    def _installed(self) -> InstalledSession:
        """It is kept even if it does not take over, so that each further bad input need not load it."""
        return InstalledSession(self._source, self._sess_options, self._arguments)

    def _fall_back(self, refusal: Exception) -> None:
        self._adopt(self._installed)
        ONNX_RUNTIME.warn(self._model_path and str(self._source), refusal)

    def _adopt(self, backend: KernSession | InstalledSession) -> None:
        self._backend, self._inputs_meta, self._outputs_meta = backend, backend.inputs, backend.outputs
        self._providers, self._provider_options = list(backend.providers), backend.providers
        self._input_names = {t.name for t in (*backend.inputs, *backend.initializers)}

    # ---- Runs ----

    def _run(
        self,
        names: Sequence[str] | None,
        feed: Mapping[str, Any],
        options: RunOptions | None,
        targets: Mapping[str, Array] | None = None,
    ) -> list[Any]:
        """kern may find what it lacks, or meet one of its limits, only once it has the inputs."""
        try:
            return self._backend.run(names, feed, options, targets)
        except (UnsupportedModel, FailedRun) as refusal:
            if not ONNX_RUNTIME.may_take_over:
                raise
            try:
                results = self._installed.run(names, feed, options, targets)
            except Exception:
                raise refusal from None  # so the inputs are at fault
            self._fall_back(refusal)
            return results

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Without names it gives all outputs. Inputs may be arrays, lists or OrtValues."""
        return self._run(output_names, input_feed, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: value._content for name, value in input_dict_ort_values.items()}
        return [OrtValue(y) for y in self._run(output_names, feed, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """On another thread, the callback gets the outputs, `user_data`, and a message after a failure."""
        names, feed = list(output_names or ()), dict(input_feed)
        if missing := [t.name for t in self._inputs_meta if t.name not in feed and t.type[:8] != "optional"]:
            raise InvalidArgument(f"the inputs {missing} are missing")

        def run_and_tell() -> None:
            try:
                results, message = self._run(names, feed, run_options), ""
            except Exception as error:
                results, message = [], str(error) or repr(error)
            callback(results, user_data, message)

        threading.Thread(target=run_and_tell).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if iobinding._session is not self:
            raise InvalidArgument("the binding is another session's")
        iobinding._run(run_options)

    def create_ortvalue_from_shape_and_type(self, *arguments: Any, **keywords: Any) -> OrtValue:
        return OrtValue.ortvalue_from_shape_and_type(*arguments, **keywords)

    # ---- The model and the session ----

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs_meta)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._backend.initializers)

    def get_modelmeta(self) -> ModelMetadata:
        return self._backend.metadata

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: dict(options) for name, options in self._provider_options.items()}

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        check_providers(providers)

    def end_profiling(self) -> str:
        return self._backend.end_profiling()

    def get_profiling_start_time_ns(self) -> int:
        return 0

    def disable_fallback(self) -> None:
        """This and the next are about falling back from another provider to the CPU."""

    def enable_fallback(self) -> None: ...
    def set_ep_dynamic_options(self, options: Mapping[str, str]) -> None: ...
