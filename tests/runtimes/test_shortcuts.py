"""The rewrites that spare layers work: narrow heads, one-hot rows, and rows that nothing reads."""

import os
import unittest
from unittest import mock

import numpy as np
from kern_ctypes import Model
from onnx import TensorProto
from onnx_writer import OnnxWriter, run_in_onnxruntime
from test_onnx_graphs import libkern
from test_rewrites import Case, F


class Shortcut(Case):
    def layer_work(self, w, *outputs):
        """The multiply-adds of each layer, once the results have proved right."""
        content = w.finish(*outputs)
        model = Model(content)
        got = model.run(list(w.feed.values()))
        for y, expected in zip(got, run_in_onnxruntime(content, w.feed), strict=True):
            np.testing.assert_allclose(y, expected, 0, 1e-5 * np.abs(expected).max())
        return [step.multiply_adds for step in model.infos if step.multiply_adds]

    def assert_changes_no_bit(self, name, content, *feeds):
        model = libkern.Model(content)
        for feed in feeds:
            with mock.patch.dict(os.environ, KERN_SKIP_PASSES=name):
                expected = libkern.Model(content)(*feed)
            np.testing.assert_equal(model(*feed), expected)
        return model


class Heads(Shortcut):
    def head(self, w, x, outputs, side=1, has_bias=True, **attributes):
        bias = self.values(outputs) if has_bias else None
        return w("Conv", x, self.values(outputs, 16, side, side), bias, **attributes)

    def test_narrow_layers_on_one_tensor_are_one(self):
        for side in 1, 3:
            w = OnnxWriter()
            x = w.input(self.values(2, 16, 9, 11))
            a, b, c = (self.head(w, x, n, side, n != 4, pads=[side // 2] * 4) for n in (1, 4, 10))
            work = self.layer_work(w, w("Sigmoid", a), b, w("MaxPool", c, kernel_shape=[2, 2]))
            self.assertEqual(work, [2 * 99 * 16 * 15 * side**2])

    def test_those_that_differ_stay_apart(self):
        for other in (
            lambda w, x: self.head(w, x, 4, strides=[2, 1]),
            lambda w, x: self.head(w, x, 4, pads=[0, 1, 0, 0]),
            lambda w, x: self.head(w, x, 4, 2),
            lambda w, x: self.head(w, x, 32),
            lambda w, x: w("Relu", self.head(w, x, 4)),
            lambda w, x: w("LeakyRelu", self.head(w, x, 4)),
            lambda w, x: w("Mul", self.head(w, x, 4), self.values(4, 1, 1)),
            lambda w, x: w("Conv", x, self.values(4, 8, 1, 1), group=2),
        ):
            w = OnnxWriter()
            x = w.input(self.values(1, 16, 9, 11))
            self.assertIn(99 * 16 * 2, self.layer_work(w, self.head(w, x, 2), other(w, x)))


class OneHot(Shortcut):
    def embedding(self, given, classes, weights, shape=None):
        w = OnnxWriter()
        is_hot = w("Equal", w("Unsqueeze", w.input(given, shape), [-1]), classes.astype(given.dtype))
        sums = w("MatMul", w("Cast", is_hot, to=TensorProto.FLOAT), weights)
        return w, w("Add", sums, self.values(weights.shape[1]))

    def test_it_is_a_lookup_that_gives_zeros_for_any_other_number(self):
        for given in (
            np.array([[0, 6, 7, -1, 3, 2**31 - 1]], np.int32),
            np.array([[0, 6, 7, -7, 2**32 + 3, -(2**63)]], np.int64),
            np.array([[-0.0, 6, 2.5, np.nan, np.inf, -np.inf, 7, -0.5]], F),
        ):
            self.assertEqual(self.layer_work(*self.embedding(given, np.arange(7), self.values(7, 5))), [])

    def test_an_infinite_weight_and_open_sizes_change_no_bit(self):
        weights = self.values(300, 200)
        weights[5, 7] = np.inf
        feeds = [[self.rng.integers(-2, 302, (2, count))] for count in (9, 40)]
        w, y = self.embedding(feeds[0][0], np.arange(300), weights, [2, "tokens"])
        model = self.assert_changes_no_bit("one_hot", w.finish(y), *feeds)
        self.assertIn("gather", [step.step for step in model.profile(*feeds[0])])

    def test_other_classes_stay(self):
        given = np.array([[0, 1, 2]])
        self.assertEqual(self.layer_work(*self.embedding(given, np.arange(1, 8), self.values(7, 5))), [105])


class NeededRows(Shortcut):
    TOKEN_WORK = 2 * 8 * 24

    def block(self, w, x):
        normal = w("LayerNormalization", x, self.values(8), self.values(8))
        hidden = w("Gelu", w("Add", w("MatMul", normal, self.values(8, 24)), self.values(24)))
        return w("Add", w("MatMul", hidden, self.values(24, 8)), x)

    def work_before(self, read):
        w = OnnxWriter()
        return sum(self.layer_work(w, *read(w, self.block(w, w.input(self.values(2, 10, 8))))))

    def test_only_the_tokens_that_are_read_are_computed(self):
        for tokens, read in (
            (2, lambda w, y: [w("Gather", y, np.int64(0), axis=1)]),
            (2, lambda w, y: [w("Gather", y, [-1], axis=-2)]),
            (6, lambda w, y: [w("Slice", y, [4], [7], [1])]),
            (10, lambda w, y: [w("Slice", y, [1], [2], [0])]),
            (2, lambda w, y: [w("Slice", w("Unsqueeze", w("Tanh", y), [0]), [9], [10], [2])]),
            (2, lambda w, y: [w("Gather", w("Mul", y, self.values(10, 1)), [0], axis=1)]),
            (2, lambda w, y: [w("Gather", y, [0], axis=1), w("Slice", y, [0], [1], [1])]),
        ):
            self.assertEqual(self.work_before(read), tokens * self.TOKEN_WORK)

    def test_all_are_if_anything_else_reads_them(self):
        for read in (
            lambda w, y: [w("Gather", y, [0], axis=1), y],
            lambda w, y: [w("Gather", y, [0], axis=1), w("Gather", y, [-1], axis=1)],
            lambda w, y: [w("Gather", w("Softmax", y, axis=1), [0], axis=1)],
            lambda w, y: [w("Gather", w("Reshape", y, [10, 2, 8]), [0], axis=0)],
            lambda w, y: [w("Slice", y, [0], [4], [1], [3])],
            lambda w, y: [w("Slice", y, [0], [2], [2])],
        ):
            self.assertEqual(self.work_before(read), 20 * self.TOKEN_WORK)

    def test_the_last_of_any_number_of_tokens_has_the_same_bits(self):
        feeds = [[self.values(2, count, 8)] for count in (5, 1, 2, 17)]
        w = OnnxWriter()
        y = w("Gather", self.block(w, w.input(feeds[0][0], [2, "tokens", 8])), np.int64(-1), axis=1)
        self.assert_changes_no_bit("needed_rows", w.finish(y), *feeds)

    def test_a_dynamic_layer_still_takes_its_scale_from_all_rows(self):
        w = OnnxWriter()
        x = w.input(self.values(1, 10, 8) * np.arange(1, 11, dtype=F)[:, None])
        rounded, scale, zero = w("DynamicQuantizeLinear", x, results=3)
        sums = w("MatMulInteger", rounded, self.rng.integers(-64, 64, (8, 24), np.int8), zero)
        y = w("Mul", w("Cast", sums, to=TensorProto.FLOAT), w("Mul", scale, F(0.01)))
        self.assertEqual(self.layer_work(w, w("Gather", y, [0], axis=1)), [10 * 8 * 24])


if __name__ == "__main__":
    unittest.main()
