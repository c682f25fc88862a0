"""Layers whose weights are halves, blocks of 4 or 8 bits, or dynamically quantized."""

import itertools
import os
import sys
import unittest

import numpy as np
from onnx import TensorProto
from onnx_writer import OnnxWriter, declare, run_in_onnxruntime
from product_models import block_layer, dynamic_layer, nibble_constant, paired
from tflite_writer import Writer

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern

F = np.float32
ROWS = 1, 2, 7, 40


class FormTest(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(1)

    def normal(self, *shape):
        return self.random.normal(size=shape).astype(F)

    def check(self, w, y, expected=None, tolerance=1e-5):
        """In both modes. Without `expected`, ONNX Runtime decides. Returns the default mode's steps."""
        content, inputs = w.finish(y), w.feed.values()
        [expected] = run_in_onnxruntime(content, w.feed) if expected is None else [expected]
        model = libkern.Model(content, 1)
        [usual], [exact] = model(*inputs), libkern.Model(content, exact=True)(*inputs)
        np.testing.assert_array_equal(libkern.Model(content, 3)(*inputs)[0], usual)
        self.assertEqual(usual.shape, expected.shape)
        np.testing.assert_allclose(usual, expected, 0, tolerance * np.abs(expected).max())
        np.testing.assert_allclose(exact, expected, 0, min(tolerance, 1e-5) * np.abs(expected).max())
        return [step.step for step in model.profile(*inputs)]


class Halves(FormTest):
    def test_narrow_weights_give_the_bits_of_wide_ones(self):
        """One column more, whose weights fit no half, keeps a layer wide."""
        values = self.normal(300, 500) * F(2) ** self.random.integers(-20, 5, 500).astype(F)
        for narrow in (values.astype(np.float16).astype(F), (values.view(np.uint32) >> 16 << 16).view(F)):
            models = []
            for weights in (narrow, np.hstack([narrow, self.normal(300, 1)])):
                w = OnnxWriter()
                models.append(libkern.Model(w.finish(w("MatMul", w.input(values.T, [None, 300]), weights))))
            for x in (self.normal(rows, 300) for rows in ROWS):
                np.testing.assert_array_equal(models[0](x)[0], models[1](x)[0][:, :-1])
            kernels = [model.profile(x)[-1].kernel for model in models]
            if libkern.isa() not in ("scalar", "vector", "sse41"):
                self.assertNotEqual(*kernels)

    def test_every_float16_goes_in_and_comes_out(self):
        x = np.arange(2**16).astype(np.uint16).view(np.float16)
        w = OnnxWriter()
        half = w.input(x)
        halves = [declare(y, np.float16) for y in (w("Mul", half, np.float16(3)), half)]
        model = libkern.Model(w.finish(w("Cast", half, to=TensorProto.FLOAT), *halves))
        self.assertEqual(
            [t.dtype for t in (*model.inputs, *model.outputs)], [np.float16, F, *[np.float16] * 2]
        )
        with np.errstate(all="ignore"):
            for got, expected in zip(model(x), (x.astype(F), x * np.float16(3), x), strict=True):
                np.testing.assert_array_equal(got, expected, strict=True)

    def test_a_tflite_model_casts_its_float16_inputs_and_outputs(self):
        w, x = Writer(), self.normal(3, 50).astype(np.float16)
        tensors = [w.tensor(x.shape, kind) for kind in (np.float16, F, F, np.float16)]
        for i, name in enumerate(("CAST", "SQUARE", "CAST")):
            w.operator(name, [tensors[i]], tensors[i + 1])
        [y] = libkern.Model(w.finish(tensors[:1], tensors[-1:]))(x)
        np.testing.assert_array_equal(y, x * x, strict=True)


class Blocks(FormTest):
    def test_matmul_n_bits(self):
        forms = itertools.product((4, 8), (16, 32, 64, 128, 256), (None, "packed", "floats"), (0, 4))
        for (bits, block, zeros, level), rows in zip(forms, itertools.cycle((*ROWS, 9))):
            depth, columns = int(self.random.integers(1, 600)), int(self.random.integers(1, 70))
            with self.subTest(bits=bits, block=block, zeros=zeros, level=level):
                w, x = OnnxWriter(), self.normal(2, rows, depth)
                form = bits, block, zeros, level, rows % 2
                y, weights, bias = block_layer(w, self.random, w.input(x), depth, columns, *form)
                steps = self.check(w, y, x.astype(float) @ weights + bias, 0.02 if level == 4 else 1e-5)
                self.assertEqual(steps, ["product"])
                if bits == 4 and level == 0:
                    self.check(w, y)

    def test_dequantized_weights_stay_packed(self):
        for bits, is_signed, block, axis in itertools.product((4, 8), (False, True), (32, 40, 0), (0, 1)):
            with self.subTest(bits=bits, is_signed=is_signed, block=block, axis=axis):
                w, low, shape = OnnxWriter(), -(2**bits) // 2 * is_signed, (203, 171)
                lists = (
                    [-(-n // block) if i == axis else n for i, n in enumerate(shape)]
                    if block
                    else [shape[1 - axis]]
                )
                steps, zeros = (self.random.integers(low, low + 2**bits, s) for s in (shape, lists))
                stored = [
                    nibble_constant(w, a, is_signed) if bits == 4 else a.astype("i1" if is_signed else "u1")
                    for a in (steps, zeros)
                ]
                form = {"axis": axis, "block_size": block} if block else {"axis": 1 - axis}
                weights = w("DequantizeLinear", stored[0], self.normal(*lists), stored[1], **form)
                y = w(
                    "MatMul",
                    w.input(self.normal(5, shape[axis])),
                    w("Transpose", weights) if axis else weights,
                )
                self.assertEqual(self.check(w, y), ["product"])

    def test_gather_block_quantized(self):
        for form, has_zeros, axis in itertools.product(("i4", "u4", "pairs", "u8"), (False, True), (0, 1)):
            if axis and form in ("pairs", "u8"):
                continue  # ONNX Runtime lacks these
            with self.subTest(form=form, has_zeros=has_zeros, axis=axis):
                w, low, count = OnnxWriter(), -8 * (form == "i4"), 256 if form == "u8" else 16
                steps, zeros = (self.random.integers(low, low + count, s) for s in ((50, 96), (50, 3)))
                pack = {"pairs": paired, "u8": np.uint8}.get(form)
                table, zeros = (pack(a) if pack else nibble_constant(w, a, low < 0) for a in (steps, zeros))
                inputs = table, w.input(np.int64([[3, -1, 49], [0, 33, -50]])), self.normal(50, 3)
                sizes = {"gather_axis": axis, "block_size": 32, "bits": 8 if form == "u8" else 4}
                self.check(
                    w,
                    w("GatherBlockQuantized", *inputs, *[zeros] * has_zeros, domain="com.microsoft", **sizes),
                )

    def test_sizes_that_do_not_fit_are_named(self):
        for name, value, words in (
            ("K", 200, "do not fit"),
            ("block_size", 24, "power of 2"),
            ("N", 0, "K and N"),
        ):
            w = OnnxWriter()
            y, _, _ = block_layer(w, self.random, w.input(self.normal(1, 64)), 64, 8, 4, 32)
            next(a for a in w.nodes[0].attribute if a.name == name).i = value
            with self.assertRaisesRegex(ValueError, words):
                libkern.Model(w.finish(y))


class DynamicQuantization(FormTest):
    def test_matrices(self):
        for dtype, per_channel, rows in itertools.product((np.int8, np.uint8), (False, True), ROWS):
            w, shape = OnnxWriter(), self.random.integers(1, 200, 2)
            y = dynamic_layer(
                w, self.random, w.input(self.normal(2, rows, shape[0])), shape, dtype, per_channel
            )
            allowed = [["to_bytes", "product"]]
            if dtype == np.int8 and not any(w.constants[1].raw_data):
                allowed.append(["to_bytes", "dynamic"])  # 7 bits without a zero point, as on AVX2
            self.assertIn(self.check(w, y), allowed)

    def test_convolutions(self):
        """ONNX Runtime takes only one zero point, so the exact mode, which follows the file, decides."""
        for dtype, per_channel, (shape, options) in itertools.product(
            (np.int8, np.uint8),
            (False, True),
            (
                ((20, 12, 1, 1), {}),
                ((20, 12, 3, 2), {"pads": [1, 0, 2, 1], "strides": [2, 1]}),
                ((9, 12, 5), {"pads": [6, 6], "dilations": [3]}),
                ((12, 1, 3, 3), {"pads": [1] * 4, "group": 12}),
                ((6, 4, 3, 3), {"group": 3}),
            ),
        ):
            with self.subTest(dtype=dtype, per_channel=per_channel, shape=shape):
                w, x = OnnxWriter(), self.normal(2, 12, *(9, 31)[4 - len(shape) :]) + F(1)
                y = dynamic_layer(
                    w, self.random, w.input(x), shape, dtype, per_channel, "ConvInteger", **options
                )
                is_in_peer = dtype == np.uint8 and not per_channel
                steps = self.check(w, y, None if is_in_peer else libkern.Model(w.finish(y), exact=True)(x)[0])
                self.assertIn({1: "product", 3: "conv", 12: "dwconv"}[options.get("group", 1)], steps)

    def test_a_tied_output_layer_shares_the_table_of_embeddings(self):
        w = OnnxWriter()
        table = w(
            "DequantizeLinear", self.random.integers(0, 256, (700, 64), np.uint8), F(0.01), np.uint8(120)
        )
        y = w("MatMul", w("Gather", table, w.input(np.int64([5, 699, -2]))), w("Transpose", table))
        self.assertEqual(self.check(w, y)[-1], "product")

    def test_two_matrices_that_vary(self):
        for a_type, b_type, by_row, by_column, rows in itertools.product("bB", "bB", (0, 1), (0, 1), (1, 13)):
            shapes = (2, rows, 75), (2, 75, 37), (rows,) * by_row, (37,) * by_column
            a, b, a_zero, b_zero = (
                self.random.integers(0, 256, shape, np.uint8).view(kind)
                for shape, kind in zip(shapes, (a_type, b_type) * 2, strict=True)
            )
            w = OnnxWriter()
            y = w("MatMulInteger", *map(w.input, (a, b, a_zero, b_zero)))
            self.assertIn(
                "matmul", self.check(w, y, (np.int32(a) - a_zero[..., None]) @ (np.int32(b) - b_zero), 0)
            )
