"""What an Interpreter does on kern. Its methods are LiteRT's, so that the real one can take its place."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import _native
from ._arrays import Array, context
from ._catalogue import Catalogue, Signature, details, read_signature
from ._loading import EXACT, listed, text
from ._native import UnsupportedError
from ._subgraph import Subgraph

Details = dict[str, Any]


class KernInterpreter:
    def __init__(self, content: bytes, threads: int, exact: bool, preserves: bool) -> None:
        self._catalogue, self._preserves = Catalogue(content), preserves
        self._file = _native.open_tflite(content, self._catalogue.handle, context(threads), EXACT * exact)
        self.first = Subgraph(self._file, self._catalogue, 0, None, preserves)
        self._graphs = {0: self.first}
        # One more call in between would count for the smallest models.
        self.allocate_tensors, self.set_tensor = self.first.allocate, self.first.set
        self.invoke, self.reset_all_variables = self.first.invoke, self.first.reset_variables

    # ---- The file ----

    @functools.cached_property
    def _signatures(self) -> dict[str, Signature]:
        keys = listed(_native.model_signature, self._catalogue.handle)
        return {text(key): read_signature(self._file, key) for key in keys}

    def refuse_shared_variables(self) -> None:
        """Otherwise that happens only when a second signature runs, which is too late to fall back."""
        if self.num_subgraphs() > 1:
            users = {s.graph for s in self._signatures.values() if s.uses_resource_variables}
            if len(users) > 1:
                raise UnsupportedError("kern lacks variables that several signatures share")

    def details(self, indices: Sequence[int], graph: int) -> list[Details]:
        held = self._graphs.get(graph)
        return [
            details(self._catalogue.tensor(graph, i), held.shape_of(i) if held else None) for i in indices
        ]

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int) -> Details:
        return self.details([int(tensor_index)], int(subgraph_index))[0]

    def num_subgraphs(self) -> int:
        return self._catalogue.graph_count

    def get_tensor_details(self, subgraph_index: int) -> list[Details]:
        if not 0 <= subgraph_index < self.num_subgraphs():
            raise ValueError(f"subgraph_index is {subgraph_index}, but the model has {self.num_subgraphs()}")
        return self.details([t.file_index for t in self._catalogue.tensors(subgraph_index)], subgraph_index)

    def get_input_details(self) -> list[Details]:
        return self.details(self.first.inputs, 0)

    def get_output_details(self) -> list[Details]:
        return self.details(self.first.outputs, 0)

    # ---- Running its first graph ----

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int], strict: bool) -> None:
        self.first.resize(input_index, tuple(map(int, tensor_size)), strict)

    def get_tensor(self, tensor_index: int, subgraph_index: int) -> Array:
        if subgraph_index not in self._graphs:
            raise ValueError(f"subgraph {subgraph_index} has no tensors until its signature has a runner")
        return self._graphs[subgraph_index].get(tensor_index, False)

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        return functools.partial(self.first.get, operator.index(tensor_index), True)

    def _native_handle(self) -> NoReturn:
        raise ValueError("kern has no tflite::Interpreter to hand to native code")

    # ---- Signatures ----

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(s.inputs), "outputs": dict(s.outputs)} for key, s in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str) -> "KernSignatureRunner":
        signature = self._signatures[signature_key]
        if signature.graph not in self._graphs:
            self._graphs[signature.graph] = Subgraph(
                self._file, self._catalogue, signature.graph, signature.key, self._preserves
            )
        return KernSignatureRunner(self, signature, self._graphs[signature.graph])


class KernSignatureRunner:
    def __init__(self, interpreter: KernInterpreter, signature: Signature, graph: Subgraph) -> None:
        self._interpreter, self._signature, self.graph = interpreter, signature, graph

    def __call__(self, /, **inputs: Array) -> dict[str, Array]:
        indices, graph = self._signature.inputs, self.graph
        if inputs.keys() != indices.keys():
            raise ValueError(f"the signature's inputs are {list(indices)}, not {list(inputs)}")
        for name, value in inputs.items():
            graph.resize(indices[name], value.shape, False)
        graph.allocate()
        for name, value in inputs.items():
            graph.set(indices[name], value)
        graph.invoke()
        return {name: graph.get(index, False) for name, index in self._signature.outputs.items()}

    def _details(self, indices: dict[str, int]) -> dict[str, Details]:
        found = self._interpreter.details(list(indices.values()), self._signature.graph)
        return dict(zip(indices, found, strict=True))

    def get_input_details(self) -> dict[str, Details]:
        return self._details(self._signature.inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details(self._signature.outputs)
