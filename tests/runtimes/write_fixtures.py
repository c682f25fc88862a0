"""Writes the small models in tests/core/model/fixtures, with the results of LiteRT's reference kernels."""

from pathlib import Path

import numpy as np
from random_graph import graph_of_every_layer
from random_network import network_of_every_block
from runner_models import open_network, stream_model
from tflite_writer import run_in_litert

FIXTURES = Path(__file__).parents[1] / "core/model/fixtures"

for name, content in (("open-f32", open_network()[1]), ("stream-f32", stream_model())):
    (FIXTURES / name).mkdir(parents=True, exist_ok=True)
    (FIXTURES / name / "model.tflite").write_bytes(content)

for name, graph in (
    ("every-layer-f32", graph_of_every_layer("float32")),
    ("every-layer-s8", graph_of_every_layer("int8")),
    ("every-layer-u8", graph_of_every_layer("uint8")),
    ("every-block-f32", network_of_every_block("float32")),
    ("every-block-s8", network_of_every_block("int8")),
):
    folder = FIXTURES / name
    folder.mkdir(parents=True, exist_ok=True)
    content, x = graph.finish_as_one_output(), graph.values(graph.inputs[0].shape)
    (folder / "model.tflite").write_bytes(content)
    np.save(folder / "input.npy", x)
    np.save(folder / "output0.npy", run_in_litert(content, [x], True)[0])
