"""The parts of ONNX Runtime's package that programs use to run a model, on kern.

import libkern.onnxruntime as onnxruntime
"""

import enum
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arrays import Array
from ._loading import Source, Stored, describe_file, inputs_of, listed, outputs_of, text
from ._model import Model, TensorInfo
from ._native import Handle, model_metadata

__version__ = "1.23.0"  # the release whose calls this follows
PROVIDER = "CPUExecutionProvider"


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class SessionOptions:
    """The first two fields count. The others tune or trace machinery that kern does not have."""

    intra_op_num_threads: int = 0  # 0 or less for all usable cores
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL  # 0 is `exact`
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"SessionOptions has no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """kern plans for the sizes that it is given anyway."""


@dataclass(slots=True)
class RunOptions:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""


class NodeArg:
    def __init__(self, name: str, type: str, shape: Sequence[int | str | None]) -> None:
        self.name, self.type, self._shape = name, type, tuple(shape)

    @property
    def shape(self) -> list[int | str | None]:
        """A new list, since programs write to it. An open axis has its name, or None."""
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeArg) and vars(self) == vars(other)


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    domain: str
    version: int
    description: str
    graph_name: str
    graph_description: str
    _custom: Mapping[str, str]

    @property
    def custom_metadata_map(self) -> dict[str, str]:
        return dict(self._custom)


def describe_argument(t: Stored, loaded: TensorInfo, has_fixed_shapes: bool) -> NodeArg:
    """As the file declares it. What that leaves out comes from the loaded model."""
    names = [None if name is None else text(name) for name in t.axis_names]
    shape = [names[axis] if t.is_open(axis) else size for axis, size in enumerate(t.shape)]
    if t.has_open_rank:
        shape = [size if has_fixed_shapes else None for size in loaded.shape]
    return NodeArg(text(t.name), f"tensor({loaded.dtype.name.replace('float32', 'float')})", shape)


def read_metadata(handle: Handle) -> ModelMetadata:
    own: dict[str, Any] = {}
    custom: dict[str, str] = {}
    for key, value, is_custom in listed(model_metadata, handle):
        (custom if is_custom else own)[text(key)] = text(value)
    if not own:
        raise ValueError("the model is a .tflite file, and not an ONNX one; libkern.Model runs both")
    own["version"] = int(own["version"] or 2**63 - 1)  # which stands for none there too
    return ModelMetadata(**own, _custom=custom)


class InferenceSession:
    """Raises libkern.UnsupportedError if the model needs what kern lacks, and ValueError for a damaged
    file."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **_: Any,
    ) -> None:
        self._options = options = sess_options or SessionOptions()
        self._model_path = os.fspath(path_or_bytes) if isinstance(path_or_bytes, str | os.PathLike) else None
        self.set_providers(providers, provider_options)
        if options.optimized_model_filepath or options.enable_profiling:
            warnings.warn("kern writes neither an optimized model nor a profile", stacklevel=2)
        stored = describe_file(path_or_bytes, None)
        self._metadata = read_metadata(stored)
        inputs, outputs = inputs_of(stored), outputs_of(stored)
        del stored  # before the weights are read again
        exact = options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL
        self._model = model = Model(path_or_bytes, max(options.intra_op_num_threads, 0) or "auto", exact)
        is_fixed = not any(t.open_axes or t.has_open_rank for t in model.inputs)
        self._inputs = [describe_argument(*pair, is_fixed) for pair in zip(inputs, model.inputs, strict=True)]
        self._outputs = [
            describe_argument(*pair, is_fixed) for pair in zip(outputs, model.outputs, strict=True)
        ]
        self._input_names = [t.name for t in self._inputs]
        self._places = {output.name: place for place, output in enumerate(self._outputs)}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Without names it gives all outputs. Lists become arrays of the input's type."""
        inputs = self._model.inputs
        if len(input_feed) != len(inputs) or not all(name in input_feed for name in self._input_names):
            raise ValueError(f"the model's inputs are {self._input_names}, not {list(input_feed)}")
        if output_names and not all(name in self._places for name in output_names):
            raise ValueError(f"the model's outputs are {list(self._places)}, not {list(output_names)}")
        given = [input_feed[name] for name in self._input_names]
        arrays = [
            np.array(x, t.dtype) if isinstance(x, list) else x for x, t in zip(given, inputs, strict=True)
        ]
        if not output_names:
            return self._model(*arrays)
        return self._model._outputs_at([self._places[name] for name in output_names], arrays)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """kern takes every initializer as a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """As in ONNX Runtime, one that is not available gets a warning, and the CPU does its work."""
        for provider in providers or ():
            name = provider if isinstance(provider, str) else provider[0]
            if name != PROVIDER:
                warnings.warn(
                    f"the provider {name!r} is not available; kern has only {PROVIDER}", stacklevel=2
                )


def get_available_providers() -> list[str]:
    return [PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """kern logs nothing and reports nothing, so this and the next three have nothing to change."""


def set_default_logger_verbosity(verbosity: int) -> None: ...
def disable_telemetry_events() -> None: ...
def enable_telemetry_events() -> None: ...
