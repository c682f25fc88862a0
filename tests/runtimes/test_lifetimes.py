"""A loaded model needs none of the bytes that it came from, even if it is compiled only for a later shape."""

import ctypes
import os
import sys
import unittest

from onnx_cases import CASES
from random_graph import graph_of_every_layer
from random_network import network_of_every_block
from random_onnx import STEPS, random_onnx, random_quantized_onnx, single_operator
from recurrent_models import Lstm

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
from libkern import Model


def with_open_ranks(w, *outputs):
    for declared in w.inputs:
        declared.type.tensor_type.ClearField("shape")
    return w.finish(*outputs), list(w.feed.values())


def onnx_models():
    for name in CASES:
        if not name.startswith("Random"):
            yield from (with_open_ranks(*single_operator(name, seed, (1, 2, 3, 4))) for seed in range(3))
    for seed in range(300):
        w, outputs = random_onnx(seed, [STEPS[seed % len(STEPS)]])
        yield with_open_ranks(w, *outputs)
        yield with_open_ranks(*random_quantized_onnx(seed))


def tflite_models():
    for dtype in ("float32", "int8"):
        for g in (graph_of_every_layer(dtype), network_of_every_block(dtype)):
            g.w.open_axes(g.inputs[0], 0)
            yield g.finish_as_one_output(), [g.values(g.inputs[0].shape)]
        lstm = Lstm(1, dtype)
        yield lstm.content, [lstm.values()]


class Lifetimes(unittest.TestCase):
    def test_overwriting_the_bytes_changes_no_result(self):
        for number, (content, inputs) in enumerate([*onnx_models(), *tflite_models()]):
            doomed = bytes(bytearray(content))
            intact, orphaned = Model(content), Model(doomed)
            ctypes.memset(doomed, 0x55, len(doomed))
            with self.subTest(number):
                self.assertEqual(*([y.tobytes() for y in model(*inputs)] for model in (orphaned, intact)))
