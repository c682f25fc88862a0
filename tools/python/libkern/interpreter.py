"""LiteRT's Interpreter, on kern. Change one import:

from libkern.interpreter import Interpreter
"""

import enum
import functools
import operator
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from numpy.typing import ArrayLike

from ._arrays import Array
from ._catalogue import Catalogue, Signature, details, read_signature
from ._model import Model
from ._native import UnsupportedError
from ._subgraph import Subgraph

Details = dict[str, Any]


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


def load_delegate(library: str, options: dict[str, Any] | None = None) -> NoReturn:
    """It raises what LiteRT does where the hardware is absent, so programs fall back to the CPU."""
    raise ValueError(f"Failed to load delegate from {library}: kern runs on the CPU, and takes no delegates")


class Interpreter:
    """As in LiteRT, it holds its tensors, so one thread at a time may use it. Options that only choose among
    LiteRT's own implementations are ignored, but for its reference kernels, which mean `exact`."""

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
        if experimental_delegates:
            raise ValueError("kern takes no delegates")
        if not isinstance(num_threads, int | None):
            raise ValueError(f"num_threads must be an integer, not {num_threads!r}")
        threads, exact = 1 if num_threads is None else num_threads, is_exact(experimental_op_resolver_type)
        # It may load the model again, and by then the file may be another.
        self._content = (
            bytes(model_content or b"") if model_path is None else read_model(os.fsdecode(model_path))
        )
        self._load = functools.partial(Model, self._content, threads, exact)
        self._preserves = experimental_preserve_all_tensors
        try:
            self._catalogue = Catalogue(self._content)
            self._first = self._open_graph(0, None)
        except ValueError as error:
            place = "" if model_path is None else f"{os.fsdecode(model_path)}: "
            raise type(error)(f"{place}{error}") from None
        self._graphs = {0: self._first}
        self._graph_with_variables: int | None = None

    # ---- The file ----

    @functools.cached_property
    def _signatures(self) -> dict[str, Signature]:
        return {name: read_signature(self._content, name) for name in self._first.model.signatures}

    def _open_graph(self, index: int, signature: str | None) -> Subgraph:
        load = functools.partial(self._load, signature)
        return Subgraph(load, functools.partial(self._catalogue.tensors, index), bool(self._preserves))

    def _details(self, indices: Sequence[int], graph: int, with_outputs: bool = True) -> list[Details]:
        shapes = self._graphs[graph].known_shapes(with_outputs) if graph in self._graphs else {}
        return [details(self._catalogue.tensor(graph, i), shapes.get(i)) for i in indices]

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> Details:
        return self._details([int(tensor_index)], int(subgraph_index))[0]

    def num_subgraphs(self) -> int:
        return self._catalogue.graph_count

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        if not 0 <= subgraph_index < self.num_subgraphs():
            raise ValueError(f"subgraph_index is {subgraph_index}, but the model has {self.num_subgraphs()}")
        return self._details([t.file_index for t in self._catalogue.tensors(subgraph_index)], subgraph_index)

    def get_input_details(self) -> list[Details]:
        return self._details([t.file_index for t in self._first.inputs], 0, with_outputs=False)

    def get_output_details(self) -> list[Details]:
        return self._details([t.file_index for t in self._first.outputs], 0)

    # ---- Running its first graph ----

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int], strict: bool = False) -> None:
        self._first.resize(input_index, tuple(map(int, tensor_size)), strict)

    def allocate_tensors(self) -> None:
        self._first.allocate()

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        self._first.set(tensor_index, value)

    def invoke(self) -> None:
        if len(self._graphs) > 1:
            self._claim_variables(0)
        self._first.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        if subgraph_index not in self._graphs:
            raise ValueError(f"subgraph {subgraph_index} has no tensors until its signature has a runner")
        return self._graphs[subgraph_index].current(operator.index(tensor_index)).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """Returns a function that gives the tensor itself. Writing to an input's sets it."""
        return functools.partial(self._first.view, operator.index(tensor_index))

    def reset_all_variables(self) -> None:
        """As in LiteRT, those are the first graph's variable tensors, and not resource variables."""
        self._first.variables.reset_tensors()

    def _native_handle(self) -> NoReturn:
        raise ValueError("kern has no tflite::Interpreter to hand to native code")

    # ---- Signatures ----

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(s.inputs), "outputs": dict(s.outputs)} for key, s in self._signatures.items()
        }

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": list(s.inputs), "outputs": list(s.outputs)} for key, s in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        if signature_key is None and len(self._signatures) == 1:
            [signature_key] = self._signatures
        return SignatureRunner(self, signature_key)

    def _claim_variables(self, graph: int) -> None:
        """Each graph has a state of its own, so a second one would miss what the first has assigned."""
        if graph == self._graph_with_variables or graph not in self._graphs_with_handles:
            return
        if self._graph_with_variables is not None:
            raise UnsupportedError("kern lacks variables that several signatures share")
        self._graph_with_variables = graph

    @functools.cached_property
    def _graphs_with_handles(self) -> set[int]:
        graphs = range(self.num_subgraphs())
        return {g for g in graphs if any(t.type_name == b"RESOURCE" for t in self._catalogue.tensors(g))}


class SignatureRunner:
    """Called with an array of any size for each input's name, it gives a dict of the outputs."""

    def __init__(self, interpreter: Interpreter, signature_key: str | None) -> None:
        if signature_key is None or signature_key not in interpreter._signatures:
            raise ValueError(
                f"signature_key must be one of {list(interpreter._signatures)}, not {signature_key!r}"
            )
        self._interpreter, self._signature = interpreter, interpreter._signatures[signature_key]
        index = self._signature.graph
        if index not in interpreter._graphs:
            if interpreter._first.has_run:
                interpreter._claim_variables(0)
            interpreter._graphs[index] = interpreter._open_graph(index, signature_key)
        self._graph = interpreter._graphs[index]

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        indices, graph = self._signature.inputs, self._graph
        if inputs.keys() != indices.keys():
            raise ValueError(f"the signature's inputs are {list(indices)}, not {list(inputs)}")
        for name, value in inputs.items():
            graph.resize(indices[name], value.shape, False)
        graph.allocate()
        for name, value in inputs.items():
            graph.set(indices[name], value)
        self._interpreter._claim_variables(self._signature.graph)
        graph.invoke()
        return {name: graph.current(index).copy() for name, index in self._signature.outputs.items()}

    def _details(self, indices: dict[str, int]) -> dict[str, Details]:
        return dict(
            zip(
                indices,
                self._interpreter._details(list(indices.values()), self._signature.graph),
                strict=True,
            )
        )

    def get_input_details(self) -> dict[str, Details]:
        return self._details(self._signature.inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details(self._signature.outputs)
