"""MNN, which must first convert a model. On many it aborts, so a child process converts each and tries it.

Only its compiled modules are imported: MNN.tools would report their use over the network.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import libkern
import MNN
import numpy as np
from entrant import Arrays, Entrant
from runtimes import Loaded

Names = tuple[list[str], list[str]]


def load_converted(path: Path, names: Names, inputs: Arrays, threads: int) -> Loaded:
    manager = MNN.nn.create_runtime_manager(({"backend": "CPU", "numThread": threads, "precision": "high"},))
    module = MNN.nn.load_module_from_file(str(path), *names, runtime_manager=manager)
    variables = [
        MNN.expr.const(
            x.astype(np.int32) if x.dtype == np.int64 else x, list(x.shape), wanted.data_format, wanted.dtype
        )
        for x, wanted in zip(inputs, module.get_info()["inputs"], strict=True)
    ]
    return Loaded(
        lambda: module.forward(variables), lambda: [np.array(y.read()) for y in module.forward(variables)]
    )


def load_mnn(entrant: Entrant, inputs: Arrays, threads: int) -> Loaded:
    model = libkern.Model(entrant.path)
    names = [t.name for t in model.inputs], [t.name for t in model.outputs]
    with tempfile.TemporaryDirectory() as folder:
        converted = Path(folder) / "model.mnn"
        job = pickle.dumps((entrant, converted, names, inputs))
        if subprocess.run(
            [sys.executable, "-B", __file__], input=job, capture_output=True, cwd=folder
        ).returncode:
            raise RuntimeError("it fails to convert the model, or to run the result")
        return load_converted(converted, names, inputs, threads)


def convert_and_try(entrant: Entrant, converted: Path, names: Names, inputs: Arrays) -> None:
    import _tools

    kind = "ONNX" if entrant.is_onnx else "TFLITE"
    _tools.mnnconvert(
        ["mnnconvert", "-f", kind, "--modelFile", str(entrant.path), "--MNNModel", str(converted)]
    )
    sys.exit(len(load_converted(converted, names, inputs, 1).results()) != len(names[1]))


if __name__ == "__main__":
    convert_and_try(*pickle.load(sys.stdin.buffer))
