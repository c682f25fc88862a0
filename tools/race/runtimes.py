"""The three runtimes behind one interface. Each gets its fastest way of running on arrays that are ready."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import libkern
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

# OpenVINO would report its use over the network. Without this module it uses a stand-in that does not.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

Arrays = list[NDArray[Any]]


@dataclass
class Loaded:
    set_inputs: Callable[[Arrays], object]
    run: Callable[[], object]  # only this is timed
    outputs: Callable[[], Arrays]

    def results(self, inputs: Arrays) -> Arrays:
        self.set_inputs(inputs)
        self.run()
        return self.outputs()


def load_kern(path: Path, threads: int, exact: bool = False) -> Loaded:
    """Its timed call also checks the inputs and allocates the outputs, which the others' do not."""
    model = libkern.Model(path, threads, exact)
    inputs: Arrays = []
    return Loaded(inputs.extend, lambda: model(*inputs), lambda: model(*inputs))


@cache  # it loads the model
def is_quantized(path: Path) -> bool:
    return any(d["dtype"] in (np.int8, np.uint8) for d in Interpreter(str(path)).get_tensor_details())


def load_litert(path: Path, threads: int) -> Loaded:
    interpreter = Interpreter(str(path), num_threads=threads)
    interpreter.allocate_tensors()
    return Loaded(
        lambda inputs: [
            interpreter.set_tensor(d["index"], x)
            for d, x in zip(interpreter.get_input_details(), inputs, strict=True)
        ],
        interpreter.invoke,
        lambda: [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()],
    )


def load_openvino(path: Path, threads: int) -> Loaded:
    """Unless told otherwise, it would compute in bfloat16 where the CPU can."""
    core, described = openvino.Core(), libkern.Model(path)
    model = core.read_model(path)
    model.reshape({i: list(t.shape) for i, t in enumerate(described.inputs)})
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(model, "CPU", options).create_infer_request()

    def set_inputs(inputs: Arrays) -> None:
        for index, x in enumerate(inputs):
            request.get_input_tensor(index).data[...] = x

    return Loaded(
        set_inputs,
        lambda: request.infer(share_outputs=True),
        lambda: [tensor.data.copy() for tensor in request.output_tensors],
    )
