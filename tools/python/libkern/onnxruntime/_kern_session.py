"""What an InferenceSession does on kern."""

import functools
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _native
from .._arrays import DTYPES, Array, context
from .._loading import EXACT, Options, describe_options, inputs_of, load, optional_inputs_of, text
from .._model import Model, checked_input
from .._native import Handle
from ._description import NodeArg, Size, decoded, read_metadata
from ._devices import PROVIDER
from ._errors import (
    DamagedModel,
    Fail,
    FailedRun,
    InvalidArgument,
    UnsupportedModel,
    WrongType,
    terminated,
    translated,
)
from ._functions import SETTINGS
from ._options import GraphOptimizationLevel, RunOptions, SessionOptions, check_options, named_sizes
from ._values import content_of, type_name


class SessionModel(Model):
    def __init__(self, handle: Handle) -> None:
        self._adopt(handle)

    def _checked_inputs(self, inputs: tuple[Any, ...]) -> tuple[Array, ...]:
        """Lists become arrays of the input's type."""
        try:
            return tuple(
                checked_input(np.array(x, t.dtype) if isinstance(x, list) else content_of(x), index, t)
                for index, (x, t) in enumerate(zip(inputs, self.inputs, strict=True))
            )
        except (TypeError, ValueError) as error:
            raise (WrongType if isinstance(error, TypeError) else InvalidArgument)(*error.args) from None


def loading_options(options: SessionOptions) -> Options:
    is_exact = int(options.graph_optimization_level) == GraphOptimizationLevel.ORT_DISABLE_ALL
    seed = 0 if SETTINGS.seed is None else SETTINGS.seed % sys.maxsize + 1
    return describe_options(EXACT * is_exact, None)._replace(named_sizes=named_sizes(options), seed=seed)


def flag_for_run(options: RunOptions) -> Handle:
    """Raises unless a run with these options may start."""
    if options._has_adapters:
        raise UnsupportedModel("kern lacks LoRA adapters")
    if options.terminate:
        raise terminated()
    return options._flag


def change_time(source: Path | bytes) -> int:
    return source.stat().st_mtime_ns if isinstance(source, Path) else 0


def describe_inputs(model: Handle, are_optional: bool) -> list[NodeArg]:
    return [
        NodeArg(text(t.name), type_name(DTYPES[t.type]), decoded(_native.input_shape(model, i, are_optional)))
        for i, t in enumerate(optional_inputs_of(model) if are_optional else inputs_of(model))
    ]


def describe_outputs(model: Model) -> list[NodeArg]:
    shapes = functools.cache(functools.partial(_native.output_shapes, model._handle))

    def shape_at(place: int) -> list[Size]:
        return decoded(shapes()[place])

    return [
        NodeArg(t.name, type_name(t.dtype), functools.partial(shape_at, i))
        for i, t in enumerate(model.outputs)
    ]


class KernSession:
    """Initializers are constants until a run feeds some. It then loads the model again, with those as
    inputs."""

    def __init__(self, source: Path | bytes, options: SessionOptions) -> None:
        threads = options.intra_op_num_threads if options.use_per_session_threads else SETTINGS.global_threads
        try:
            check_options(options)
            self._source, self._change_time = source, change_time(source)
            self._context, self._options = context(max(threads, 0) or "auto"), loading_options(options)
            self._model = SessionModel(load(source, self._context, self._options))
            self.metadata = read_metadata(self._model._handle)
        except (ValueError, OSError, MemoryError) as error:
            raise translated(error, DamagedModel) from None
        self.inputs = describe_inputs(self._model._handle, False)
        self.initializers = describe_inputs(self._model._handle, True)
        self.outputs = describe_outputs(self._model)
        self.providers: dict[str, dict[str, str]] = {PROVIDER: {}}
        self._names = [t.name for t in self.inputs]
        self._places = {t.name: place for place, t in enumerate(self.outputs)}
        self._variants = {tuple(self._names): self._model}
        path, size = (os.fsencode(source), 0) if isinstance(source, Path) else (None, len(source))
        _native.announce_model(path, size)

    def _variant_for(self, feed: Mapping[str, Any]) -> tuple[SessionModel, tuple[Any, ...]]:
        given = {name for name, value in feed.items() if value is not None}
        fed = [t.name for t in self.initializers if t.name in given]
        names = (*self._names, *fed)
        if given != set(names):
            raise InvalidArgument(f"the model's inputs are {self._names}, not {list(feed)}")
        if names not in self._variants:
            if change_time(self._source) != self._change_time:
                raise Fail(
                    f"{self._source!s} has changed, and kern must read it again to feed its initializers"
                )
            options = self._options._replace(optional_inputs=[name.encode() for name in fed])
            self._variants[names] = SessionModel(load(self._source, self._context, options))
        return self._variants[names], tuple(feed[name] for name in names)

    def _places_of(self, names: Sequence[str]) -> list[int]:
        try:
            return [self._places[name] for name in names]
        except KeyError:
            raise InvalidArgument(
                f"the model's outputs are {list(self._places)}, not {list(names)}"
            ) from None

    def run(
        self,
        names: Sequence[str] | None,
        feed: Mapping[str, Any],
        options: RunOptions | None,
        targets: Mapping[str, Array] | None = None,
    ) -> list[Any]:
        """The outputs that `targets` names are written to those arrays."""
        try:
            if len(feed) == len(self._names) and all(map(feed.__contains__, self._names)):
                model, arrays = self._model, tuple(map(feed.__getitem__, self._names))
            else:
                model, arrays = self._variant_for(feed)
            if options is None and not names and not targets:
                return model(*arrays)
            places = self._places_of(names or list(self._places))
            given = [targets.get(t.name) for t in self.outputs] if targets else None
            return model._outputs_at(places, arrays, flag_for_run(options) if options else None, given)
        except _native.CancelledError:
            raise terminated() from None
        except (ValueError, OSError, MemoryError) as error:
            raise translated(error, FailedRun) from None

    def end_profiling(self) -> str:
        return ""
