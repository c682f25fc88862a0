"""Writes the small models in tests/core/model/fixtures, with the results of LiteRT's reference kernels or of
ONNX Runtime, and the fuzzer's ONNX seeds."""

import itertools
import shutil
from pathlib import Path

import numpy as np
from detector_models import detector, detector_input, upsampler
from onnx import TensorProto
from onnx_cases import CASES
from onnx_models import branches_model, long_model, session_model
from onnx_writer import OnnxWriter, declare, operators_of, run_in_onnxruntime
from product_models import block_layer, network_of_every_product, nibble_constant
from random_graph import graph_of_every_layer
from random_network import network_of_every_block
from random_onnx import (
    STEPS,
    network_of_usual_steps,
    random_onnx,
    random_quantized_onnx,
    rare_operator,
    single_operator,
)
from random_transformers import TRANSFORMER_STEPS
from rare_models import NibbleGraph, ShortGraph, layer_in_blocks, pool_and_unpool, volume_layer
from recurrent_models import Lstm, list_model
from runner_models import apply, counting_model, open_network, stream_model, two_signatures
from tflite_writer import Writer, run_in_litert
from transformer_models import decoder_model, network_of_every_attention

FIXTURES = Path(__file__).parents[1] / "core/model/fixtures"


def write(name, content, x=None, reference=True):
    folder = FIXTURES / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(content)
    if x is not None:
        np.save(folder / "input.npy", x)
        np.save(folder / "output0.npy", run_in_litert(content, [x], reference)[0])


write("open-f32", open_network()[1])
write("stream-f32", stream_model())
write("counting-f32", counting_model())
write("signatures-f32", two_signatures())

for name, graph in (
    ("every-layer-f32", graph_of_every_layer("float32")),
    ("every-layer-s8", graph_of_every_layer("int8")),
    ("every-layer-u8", graph_of_every_layer("uint8")),
    ("every-block-f32", network_of_every_block("float32")),
    ("every-block-s8", network_of_every_block("int8")),
):
    write(name, graph.finish_as_one_output(), graph.values(graph.inputs[0].shape))

for name, lstm in (("lstm-f32", Lstm(204, "float32")), ("lstm-s8", Lstm(204, "int8"))):
    write(name, lstm.content, lstm.values())
write("update-f32", list_model(5, uses_update=True))
write("list-f32", list_model(5), np.arange(15, dtype=np.float32).reshape(5, 3))

w, x, outputs = detector(3, np.uint8, max_classes_per_detection=1)
write("detector-u8", w.finish([x], outputs[:1]), detector_input(3, x))
write("upsampler-f32", *upsampler(1), reference=False)  # which lacks the operator

w = Writer()
x = w.tensor((1, 7), np.uint16, 0.5)
write("unsupported-u16", w.finish([x], [apply(w, "SVDF", [x], (2, 3), np.float32)]))

write("volume-f32", *volume_layer(3))
write("unpool-f32", pool_and_unpool(3)[0])
write("blocks-s4", layer_in_blocks(1)[0])
write("lstm-s16", Lstm(204, "int16").content)
for name, g in (("layers-s16", ShortGraph(1)), ("layers-s4", NibbleGraph(1))):
    g.input((1, 5, 4, 3))
    for layer in (g.conv, g.depthwise, g.fully_connected, g.binary, g.pool, g.transpose, g.softmax):
        layer(g.inputs[0])
    write(name, g.finish_as_one_output())

for name, (w, y) in (
    ("onnx-f32", network_of_usual_steps(False)),
    ("onnx-s8", network_of_usual_steps(True)),
    ("onnx-products", network_of_every_product()),
    ("onnx-attention", network_of_every_attention()),
):
    (FIXTURES / name).mkdir(exist_ok=True)
    (FIXTURES / name / "model.onnx").write_bytes(w.finish(y))
    np.save(FIXTURES / name / "input.npy", *w.feed.values())
    np.save(FIXTURES / name / "output0.npy", *run_in_onnxruntime(w.finish(y), w.feed))

for name, content in (
    ("branches-f32", branches_model()),
    ("decoder-f32", decoder_model()),
    ("session-f32", session_model()),
    ("long-f32", long_model()),
):
    (FIXTURES / name).mkdir(exist_ok=True)
    (FIXTURES / name / "model.onnx").write_bytes(content)

SEEDS = Path(__file__).parents[1] / "fuzz/onnx"
shutil.rmtree(SEEDS)
SEEDS.mkdir()
for step in TRANSFORMER_STEPS:
    smallest = {}  # for each fused operator
    for w, outputs in (random_onnx(seed, [step], 24) for seed in range(300)):
        name = next((node.op_type for node in w.nodes if node.domain), "")
        smallest[name] = min(model := w.finish(*outputs), smallest.get(name, model), key=len)
    for index, name in enumerate(sorted(smallest)):
        (SEEDS / f"{step.__name__}{index}.onnx").write_bytes(smallest[name])
for step in set(STEPS) - {*TRANSFORMER_STEPS, rare_operator}:
    graphs = (random_onnx(seed, [step], 21) for seed in itertools.count())
    models = (w.finish(*outputs) for w, outputs in graphs if len(w.nodes) > 1)
    (SEEDS / f"{step.__name__}.onnx").write_bytes(next(model for model in models if len(model) < 1500))
w = OnnxWriter()
x = w.input(np.float32([1]))
w.inputs[0] = declare(x)
(SEEDS / "undeclared.onnx").write_bytes(
    w.finish(declare(w("Neg", x)), declare(w("Identity", np.ones((2, 1, 2), np.float32))))
)
for seed in range(16):
    w, y = random_quantized_onnx(seed)
    (SEEDS / f"bytes{seed}.onnx").write_bytes(w.finish(y))

w, random = OnnxWriter(), np.random.default_rng(0)
table = nibble_constant(w, random.integers(-8, 8, (3, 32)), True)
inputs = table, w.input(np.int64([1, 2])), np.ones((3, 2), np.float32)
rows = w("GatherBlockQuantized", *inputs, block_size=16, domain="com.microsoft")
y = block_layer(w, random, rows, 32, 3, 4, 16, "packed", 4, True)[0]
weights = w("DequantizeLinear", table, inputs[2], block_size=16)
y = w("Cast", w("MatMul", y, weights), to=TensorProto.FLOAT16)
(SEEDS / "blocks.onnx").write_bytes(w.finish(declare(y, np.float16)))

covered = set().union(*(operators_of(file.read_bytes()) for file in SEEDS.iterdir()))
for name in CASES:
    models = (w.finish(y) for w, y in (single_operator(name, seed, (1, 2, 3, 3)) for seed in range(8)))
    if operators_of(smallest := min(models, key=len)) - covered:
        covered |= operators_of(smallest)
        (SEEDS / f"{name.replace(' ', '_')}.onnx").write_bytes(smallest)
