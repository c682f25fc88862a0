"""The fast mode keeps its bound on hard rows and weights, or leaves the layer in floats."""

import os
import sys
import unittest
from unittest import mock

import numpy as np
from onnx import TensorProto
from onnx_writer import OnnxWriter

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern

F = np.float32
DEPTH, COLUMNS = 384, 200


def layer(weights):
    w = OnnxWriter()
    return w.finish(w("MatMul", w.input(np.ones((1, len(weights)), F), [None, len(weights)]), F(weights)))


def rounds(model, x):
    return any(step.kernel and "int16" in step.kernel for step in model.profile(x))


class FastTest(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(1)
        self.weights, self.x = F(self.random.normal(size=(DEPTH, COLUMNS))), self.rows(50)
        if libkern.isa() not in ("avx2", "avxvnni", "avx512vnni"):
            print(f"SKIPPED: {libkern.isa()} has no kernel for the fast mode")
            self.skipTest("no kernel")

    def rows(self, count):
        return F(self.random.normal(size=(count, DEPTH)))

    def check(self, x, weights, is_rounded=True, axis=1):
        """Each row of outputs, or each column, against the bound of model.h. A few rows get the same bits."""
        x, model = F(x), libkern.Model(layer(weights), fast=True)
        self.assertEqual(rounds(model, x), is_rounded)
        true = x.astype(float) @ F(weights)
        [y] = model(x)
        np.testing.assert_array_less(
            np.linalg.norm(y - true, axis=axis), 1e-3 * np.linalg.norm(true, axis=axis)
        )
        for count in (1, 3, 8):
            np.testing.assert_array_equal(model(x[:count])[0], y[:count])

    def test_rows_of_every_size(self):
        self.check(self.x * np.logspace(-30, 30, 50)[:, None], self.weights)

    def test_outliers(self):
        self.x[np.arange(50), self.random.integers(0, DEPTH, 50)] = np.logspace(1, 8, 50)
        self.check(self.x, self.weights)

    def test_inputs_of_very_different_scales_that_the_weights_undo(self):
        scales = 10 ** self.random.uniform(-3, 3, DEPTH)
        self.check(self.x * scales, self.weights / scales[:, None])

    def test_a_huge_input_whose_weights_are_zero(self):
        self.x[:, 7], self.weights[7] = 1e9, 0
        self.check(self.x, self.weights)

    def test_each_column_keeps_the_bound_beside_far_larger_ones(self):
        for scales in (10 ** self.random.uniform(-3, 3, COLUMNS), np.where(np.arange(COLUMNS) == 5, 1e4, 1)):
            self.check(self.x, self.weights * scales, axis=0)

    def test_rows_that_match_a_column_do_not_overflow(self):
        self.check(np.concatenate([self.weights.T, -np.sign(self.weights.T)]), self.weights)

    def test_zeros_nan_and_infinity_stay_in_their_rows(self):
        model = libkern.Model(layer(self.weights), fast=True)
        [usual] = model(self.x)
        self.x[0], self.x[1, 9], self.x[2, -1] = 0, np.nan, -np.inf
        [y] = model(self.x)
        np.testing.assert_array_equal(y[0], 0)
        self.assertTrue(np.isnan(y[1]).all() and not np.isfinite(y[2]).any())
        np.testing.assert_array_equal(y[3:], usual[3:])

    def test_filter_banks_and_selections_keep_floats(self):
        places = np.arange(DEPTH)[:, None]
        waves = np.cos(2 * np.pi * places * np.arange(COLUMNS) / DEPTH)
        triangles = np.maximum(0, 4 - np.abs(places - 1.9 * np.arange(COLUMNS)))
        for weights in (waves, triangles, np.eye(DEPTH, COLUMNS)):
            self.check(self.x, weights, is_rounded=False)

    def test_a_dense_convolution_on_any_number_of_threads(self):
        w = OnnxWriter()
        x = F(self.random.normal(size=(2, 40, 21, 30)))
        weights, bias = F(self.random.normal(size=(130, 40, 3, 3))), F(self.random.normal(size=130))
        y = w("Conv", w.input(x), weights, bias, strides=[2, 2], pads=[1, 2, 0, 1], dilations=[2, 1])
        content = w.finish(w("Relu", y))
        [true], model = libkern.Model(content, exact=True)(x), libkern.Model(content, 1, fast=True)
        self.assertTrue(rounds(model, x))
        self.assertLess(np.linalg.norm(model(x)[0] - true), 1e-3 * np.linalg.norm(true))
        np.testing.assert_array_equal(libkern.Model(content, 3, fast=True)(x)[0], model(x)[0])

    def test_what_decides_a_size_keeps_floats_and_what_follows_does_not(self):
        w = OnnxWriter()
        x = w.input(self.x)
        largest = w("ReduceMax", w("MatMul", x, self.weights), keepdims=0)
        count = w("Cast", w("Ceil", w("Mul", largest, F([0.25]))), to=TensorProto.INT64)
        y = w("MatMul", w("Slice", x, np.int64([0]), count), -self.weights)
        kernels = [step.kernel or "" for step in libkern.Model(w.finish(y), fast=True).profile(self.x)]
        self.assertEqual(["int16" in name for name in kernels if "product" in name], [False, True])

    def test_the_environment_turns_it_on_unless_a_model_is_exact(self):
        content = layer(self.weights)
        for value, exact, expected in (("0", False, False), ("1", False, True), ("1", True, False)):
            with mock.patch.dict(os.environ, KERN_FAST=value):
                self.assertEqual(rounds(libkern.Model(content, exact=exact), self.x), expected)
        with mock.patch.dict(os.environ, KERN_FAST="yes"), self.assertRaisesRegex(ValueError, "KERN_FAST"):
            libkern.Model(content)
        with self.assertRaisesRegex(ValueError, "KERN_MODEL_EXACT"):
            libkern.Model(content, exact=True, fast=True)

    def test_it_is_the_default_only_where_a_file_computes_in_float16(self):
        halves = self.weights.astype(np.float16)
        w = OnnxWriter()
        x = self.x.astype(np.float16)
        self.assertTrue(rounds(libkern.Model(w.finish(w("MatMul", w.input(x), halves))), x))
        w = OnnxWriter()
        content = w.finish(w("MatMul", w.input(self.x), w("Cast", halves, to=TensorProto.FLOAT)))
        self.assertFalse(rounds(libkern.Model(content), self.x))
