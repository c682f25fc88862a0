"""Writes the small models in tests/core/model/fixtures, with the results of LiteRT's reference kernels."""

from pathlib import Path

import numpy as np
from random_graph import graph_of_every_layer
from tflite_writer import run_in_litert

for name, dtype in (("f32", np.float32), ("s8", np.int8), ("u8", np.uint8)):
    folder = Path(__file__).parents[1] / "core/model/fixtures" / f"every-layer-{name}"
    folder.mkdir(parents=True, exist_ok=True)
    graph = graph_of_every_layer(dtype)
    content, x = graph.finish_as_one_output(), graph.values(graph.inputs[0].shape)
    (folder / "model.tflite").write_bytes(content)
    np.save(folder / "input.npy", x)
    np.save(folder / "output0.npy", run_in_litert(content, [x], True)[0])
