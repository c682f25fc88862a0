"""The runtimes behind one interface. Each gets its fastest way of running on arrays that are ready."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import libkern
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from entrant import Arrays, Entrant

# Both would report their use over the network. Without that module, OpenVINO uses a stand-in that does not.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import onnxruntime  # noqa: E402
import openvino  # noqa: E402


@dataclass
class Loaded:
    run: Callable[[], object]  # only this is timed
    results: Callable[[], Arrays]  # of one more run


def load_kern(entrant: Entrant, inputs: Arrays, threads: int, exact: bool = False) -> Loaded:
    """Its timed call also checks the inputs and allocates the outputs, as only ONNX Runtime's does too."""
    model = libkern.Model(entrant.path, threads, exact, input_shapes=[x.shape for x in inputs])
    return Loaded(lambda: model(*inputs), lambda: model(*inputs))


def load_litert(entrant: Entrant, inputs: Arrays, threads: int, exact: bool = False) -> Loaded:
    kernels = OpResolverType.BUILTIN_REF if exact else OpResolverType.AUTO
    interpreter = Interpreter(str(entrant.path), num_threads=threads, experimental_op_resolver_type=kernels)
    feed = [(d["index"], x) for d, x in zip(interpreter.get_input_details(), inputs, strict=True)]
    for index, x in feed:
        interpreter.resize_tensor_input(index, x.shape)
    interpreter.allocate_tensors()

    def results() -> Arrays:
        for index, x in feed:
            interpreter.set_tensor(index, x)
        interpreter.invoke()
        return [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()]

    return Loaded(interpreter.invoke, results)


def onnxruntime_session(path: Path, threads: int, exact: bool = False) -> Any:
    """Without VNNI its 8-bit sums saturate, unless it is asked to be precise."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if exact:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def load_onnxruntime(entrant: Entrant, inputs: Arrays, threads: int, exact: bool = False) -> Loaded:
    session = onnxruntime_session(entrant.path, threads, exact)
    feed = {i.name: x for i, x in zip(session.get_inputs(), inputs, strict=True)}
    return Loaded(lambda: session.run(None, feed), lambda: session.run(None, feed))


def load_openvino(entrant: Entrant, inputs: Arrays, threads: int) -> Loaded:
    """Unless told otherwise, it would compute in bfloat16 where the CPU can."""
    core = openvino.Core()
    model = core.read_model(entrant.path)
    if model.is_dynamic():
        model.reshape({i: list(x.shape) for i, x in enumerate(inputs)})
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return Loaded(lambda: request.infer(share_outputs=True), lambda: list(request.infer(inputs).values()))


def is_quantized(entrant: Entrant) -> bool:
    if entrant.is_onnx:
        content = entrant.path.read_bytes()
        return any(
            name in content for name in (b"uantizeLinear", b"QLinear", b"MatMulInteger", b"ConvInteger")
        )
    return any(d["dtype"] in (np.int8, np.uint8) for d in Interpreter(str(entrant.path)).get_tensor_details())
