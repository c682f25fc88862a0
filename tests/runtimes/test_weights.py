"""Weights are packed once for all shapes, and memory stays flat however the shapes change."""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx_writer import OnnxWriter, run_in_onnxruntime

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
from libkern import Model

RANDOM = np.random.default_rng(0)
DEPTH, OUTPUTS = 400, 384  # even as bytes, so many weights are packed at loading


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def random_bytes(dtype, *shape):
    return RANDOM.integers(0, 256, shape, np.uint8).view(dtype)


def dynamic_layer(w, x, weights, zero_points, scales):
    quantized, scale, zero_point = w("DynamicQuantizeLinear", x, results=3)
    sums = w("MatMulInteger", quantized, weights, zero_point, zero_points)
    return w("Mul", w("Cast", sums, to=1), w("Mul", scale, scales))


def branches(w, condition, make):
    sides = [OnnxWriter(prefix=prefix) for prefix in "ab"]
    first, second = (side.graph(make(side, i)) for i, side in enumerate(sides))
    return w("If", condition, then_branch=first, else_branch=second)


LAYERS = {
    "plain": lambda w, x: w("MatMul", x, floats(DEPTH, OUTPUTS)),
    "terms": lambda w, x: w(
        "Div",
        w("Sub", w("Mul", floats(OUTPUTS), w("Add", floats(OUTPUTS), LAYERS["plain"](w, x))), floats(1)),
        np.float32(3),
    ),
    "a term that adds axes": lambda w, x: w("Add", LAYERS["plain"](w, x), floats(1, 1, 1, OUTPUTS)),
    "a term in front": lambda w, x: w("Sub", floats(OUTPUTS), LAYERS["plain"](w, x)),
    "activation and residual": lambda w, x: w(
        "Relu", w("Add", w("Relu", LAYERS["plain"](w, x)), LAYERS["plain"](w, w("Mul", x, floats(DEPTH))))
    ),
    "a factor from the shape": lambda w, x: w("Mul", LAYERS["plain"](w, x), w("Cast", w("Size", x), to=1)),
    "transposed": lambda w, x: w("MatMul", x, w("Transpose", floats(OUTPUTS, DEPTH))),
    "gemm": lambda w, x: w(
        "Gemm", w("Flatten", x, axis=-1), floats(OUTPUTS, DEPTH), floats(OUTPUTS), transB=1
    ),
    "dequantized": lambda w, x: w(
        "MatMul", x, w("DequantizeLinear", random_bytes(np.int8, DEPTH, OUTPUTS), np.float32(0.01))
    ),
    "unsigned": lambda w, x: dynamic_layer(
        w, x, random_bytes(np.uint8, DEPTH, OUTPUTS), np.uint8(101), np.float32(0.01)
    ),
    "a zero point for each output": lambda w, x: dynamic_layer(
        w,
        x,
        w("Transpose", random_bytes(np.int8, OUTPUTS, DEPTH) // 2),  # or ONNX Runtime saturates without VNNI
        random_bytes(np.int8, OUTPUTS),
        floats(OUTPUTS) / 200 + 0.01,
    ),
    "integer sums": lambda w, x: w(
        "MatMulInteger", w("QuantizeLinear", x, np.float32(0.01)), random_bytes(np.uint8, DEPTH, OUTPUTS)
    ),
}

GROWTH = """
import sys, numpy as np, libkern
def resident(): return int(open("/proc/self/statm").read().split()[1]) * 4096
start = resident()
model = libkern.Model(sys.argv[1])
sizes = [resident() - start]
for shapes in eval(sys.argv[2]):
    for shape in shapes: model(*[np.ones(shape if t.open_axes else t.shape, t.dtype) for t in model.inputs])
    sizes.append(resident() - start)
print(sizes)
"""


class Weights(unittest.TestCase):
    def resident_bytes(self, model, rounds, **saving):
        """In a new process: after loading, and after each round of shapes."""
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, path := Path(folder, "model.onnx"), **saving)
            environment = {"PYTHONPATH": os.environ["KERN_BUILD"] + "/python", "NUMPY_MADVISE_HUGEPAGE": "0"}
            return eval(
                subprocess.check_output([sys.executable, "-B", "-c", GROWTH, path, rounds], env=environment)
            )

    def test_one_packing_serves_every_shape(self):
        for (name, layer), exact in itertools.product(LAYERS.items(), (False, True)):
            with self.subTest(name, exact=exact):
                w = OnnxWriter()
                x = w.input(floats(1, 1, DEPTH), [None, None, DEPTH])
                content = w.finish(layer(w, x))
                model = Model(content, threads=2, exact=exact)
                for rows in (1, 1), (3, 17), (1, OUTPUTS):
                    given = floats(*rows, DEPTH)
                    [y], [expected] = model(given), run_in_onnxruntime(content, {x: given})
                    np.testing.assert_allclose(y, expected, 0, 1e-5 * np.abs(expected).max(), strict=True)

    def test_a_packed_layer_takes_no_rows_and_refuses_other_depths(self):
        w = OnnxWriter()
        model = Model(w.finish(LAYERS["terms"](w, w.input(floats(1, DEPTH), [None, None]))))
        self.assertEqual(model(floats(0, DEPTH))[0].shape, (0, OUTPUTS))
        self.assertRaisesRegex(ValueError, "weights, 400x384, do not fit its input, 2x7", model, floats(2, 7))

    def test_weights_that_are_also_read_otherwise_stay(self):
        w = OnnxWriter()
        x, weights = w.input(floats(1, DEPTH), [None, DEPTH]), w.name_of(floats(DEPTH, OUTPUTS))
        rows, condition = w.input(np.int64([5, 300]), [None]), w.input(np.array(True))
        chosen = branches(
            w, condition, lambda side, i: side(("MatMul", "Gather")[i], *((x, weights), (weights, rows))[i])
        )
        content = w.finish(w("MatMul", x, weights), chosen)
        model = Model(content)
        for holds in True, False:
            feed = w.feed | {condition: np.array(holds)}
            for y, expected in zip(model(*feed.values()), run_in_onnxruntime(content, feed), strict=True):
                np.testing.assert_allclose(y, expected, 0, 1e-4)

    def test_packed_weights_are_the_only_copy_that_stays(self):
        w, side = OnnxWriter(), 1024
        x, condition = w.input(floats(1, side), [None, side]), w.input(np.array(True))
        matrices = [w.name_of(floats(side, side)) for _ in range(12)]

        def chain(branch, _):
            y = x
            for matrix in matrices:
                y = branch("MatMul", y, matrix)
            return y

        model = w.model(branches(w, condition, chain))
        for saving in {}, {"save_as_external_data": True}:
            _, after_runs = self.resident_bytes(model, f"[[(2, {side}), (9, {side})]]", **saving)
            self.assertLess(after_runs, 1.4 * len(matrices) * side * side * 4)

    def test_workers_that_are_forked_share_them(self):
        w, side, layers = OnnxWriter(), 1024, 8
        y = w.input(floats(1, side), [None, side])
        for _ in range(layers):
            y = w("Tanh", w("MatMul", y, floats(side, side)))
        model, inputs = Model(w.finish(y)), [floats(rows, side) for rows in (1, 2, 9)]

        def own_bytes():
            return 1024 * int(
                re.search(r"Private_Dirty: +(\d+)", Path("/proc/self/smaps_rollup").read_text())[1]
            )

        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                before = own_bytes()
                results = [model(x)[0][0, 0].item() for x in inputs]
                os.write(writing, repr((own_bytes() - before, results)).encode())
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading) as pipe:
            gained, results = eval(pipe.read())
        os.waitpid(child, 0)
        self.assertEqual(results, [model(x)[0][0, 0] for x in inputs])
        self.assertLess(gained, layers * side * side * 4 / 8)

    def test_memory_stays_flat_whatever_is_done_to_the_weights(self):
        for name, layer in LAYERS.items():
            with self.subTest(name):
                w = OnnxWriter()
                x = w("ReduceMean", w.input(floats(3, 1), [3, None]))
                model = w.model(layer(w, w("Add", x, floats(3, DEPTH))))
                count = 10000 if name in ("plain", "unsigned") else 200
                rounds = f"[[(3, n) for n in lengths] for lengths in (range(1, 9), range(9, {count}))]"
                _, settled, last = self.resident_bytes(model, rounds)
                self.assertLess(last - settled, 24 << 20)

    def test_plans_do_not_keep_many_masks(self):
        w = OnnxWriter()
        x = w.input(floats(1, 1), [None, None])
        mask = w("Trilu", w("ConstantOfShape", w("Shape", x), value=onnx.numpy_helper.from_array(floats(1))))
        rounds = (
            "[[(n, n) for n in range(start, start - count, -1)] for start, count in ((1000, 4), (996, 30))]"
        )
        _, settled, last = self.resident_bytes(w.model(w("ReduceSum", w("Mul", x, mask))), rounds)
        self.assertLess(last - settled, 24 << 20)

    def test_a_decoder_with_a_growing_cache(self):
        w, width = OnnxWriter(), 192
        x = w.input(floats(1, width), [None, width])
        past = [w.input(floats(1, width), [None, width]) for _ in "kv"]
        query, *new = (w("Add", w("MatMul", x, floats(width, width) / 8), floats(width)) for _ in "qkv")
        keys, values = (w("Concat", old, one, axis=0) for old, one in zip(past, new, strict=True))
        scores = w("MatMul", query, w("Transpose", keys))
        earlier = w("Squeeze", w("Shape", past[0], end=1))
        visible = w("Trilu", w("Expand", np.array(True), w("Shape", scores)), earlier, upper=0)
        attended = w("MatMul", w("Softmax", w("Where", visible, scores, np.float32(-np.inf))), values)
        content = w.finish(w("Add", x, w("MatMul", attended, floats(width, width) / 8)), keys, values)
        model, cache = Model(content), [floats(0, width)] * 2
        for tokens in [7] + [1] * 50:
            inputs = floats(tokens, width), *cache
            y, *cache = model(*inputs)
            expected = run_in_onnxruntime(content, dict(zip(w.feed, inputs, strict=True)))
            for got, wanted in zip((y, *cache), expected, strict=True):
                np.testing.assert_allclose(got, wanted, 0, 3e-4, strict=True)
