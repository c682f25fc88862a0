"""The faster ways of multiplying in models: Winograd's method, dynamic range, and transposed convolution."""

import itertools
import os
import sys
import unittest

import numpy as np
from kern_ctypes import KERN, Model, listed, make_context
from numpy.lib.stride_tricks import sliding_window_view
from onnx_writer import OnnxWriter, run_in_onnxruntime
from random_graph import SAME, VALID
from test_passes import network_on, planned
from tflite_writer import run_in_litert

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern

ISAS = [make_context(p.name) for p in listed(KERN.kern_plugin_at, None) if not p.skipped]
PLANS = list(itertools.product(("", 1, 20000), (1, 2, 3)))


def finished(g):
    return g.w.finish(g.inputs, g.made[-1:])


def add_conv(g, x, weights, scales=None):
    inputs = [x, g.w.constant(weights, scales), g.w.constant(np.zeros(len(weights), np.float32))]
    return g.add(
        "CONV_2D", inputs, (*x.shape[:3], len(weights)), "Conv2D", padding=SAME, strideH=1, strideW=1
    )


def convolved(x, weights):
    padded = np.pad(
        x.astype(np.float64), [(0, 0), *[(side // 2,) * 2 for side in weights.shape[1:3]], (0, 0)]
    )
    return np.einsum(
        "nyxcij,oijc->nyxo", sliding_window_view(padded, weights.shape[1:3], (1, 2)), weights, optimize=True
    )


def uses_winograd(model):
    return any("winograd" in name for name in model.kernels)


class ProductTest(unittest.TestCase):
    def assert_same_in_every_plan(self, content, inputs):
        expected = planned(content, ()).run(inputs)
        for size, threads in PLANS:
            np.testing.assert_equal(planned(content, chain_bytes=size, threads=threads).run(inputs), expected)


class WinogradTest(ProductTest):
    def test_a_layer_is_within_its_bound_and_exact_mode_has_direct_sums(self):
        """Inputs that are all positive, as after a ReLU, are the harder case."""
        for side, channels in ((30, 16), (14, 256), (20, 1024), (10, 2000)):
            g, x = network_on("float32", (1, side, side, channels))
            weights, values = g.values((32, 3, 3, channels)), np.abs(g.values(x.shape))
            add_conv(g, x, weights)
            content, expected = finished(g), convolved(values, weights)
            self.assertTrue(uses_winograd(Model(content)))
            self.assertFalse(uses_winograd(Model(content, exact=True)))
            for ctx in ISAS[1:]:
                [y] = Model(content, ctx=ctx).run([values])
                self.assertLess(np.abs(y - expected).max(), 1e-5 * np.abs(expected).max(), (side, channels))

    def test_a_line_is_within_its_bound_too(self):
        for taps, channels in ((3, 3072), (5, 16), (5, 3072), (7, 1536), (13, 1024)):
            g, x = network_on("float32", (1, 1, 200, channels))
            weights, values = g.values((32, 1, taps, channels)), np.abs(g.values(x.shape))
            add_conv(g, x, weights)
            content, expected = finished(g), convolved(values, weights)
            self.assertTrue(uses_winograd(Model(content)), (taps, channels))
            self.assertFalse(uses_winograd(Model(content, exact=True)))
            for ctx in ISAS[1:]:
                [y] = Model(content, ctx=ctx).run([values])
                self.assertLess(np.abs(y - expected).max(), 1e-5 * np.abs(expected).max(), (taps, channels))

    def test_bands_and_threads_change_no_bit_of_dilated_lines(self):
        random = np.random.default_rng(3)
        for shape, axis in (
            ((1, 32, 1, 999), 1),
            ((2, 32, 1, 130), 1),
            ((2, 32, 45, 9), 0),
            ((1, 32, 11, 50), 1),
        ):
            w = OnnxWriter()
            x = y = w.input(random.standard_normal(shape, np.float32))
            for taps, dilation in ((3, 1), (7, 3), (4, 2), (5, 5)):
                sides, pads = [1, 1], [0] * 4
                sides[axis], pads[axis] = taps, (taps - 1) * dilation
                weights = random.standard_normal((32, 32, *sides), np.float32) / 12
                y = w("Add", w("Conv", w("Relu", y), weights, dilations=[dilation] * 2, pads=pads), x)
            content, inputs = w.finish(y), list(w.feed.values())
            self.assertTrue(uses_winograd(Model(content)))
            np.testing.assert_allclose(
                Model(content).run(inputs)[0], run_in_onnxruntime(content, w.feed)[0], 0, 1e-4
            )
            self.assert_same_in_every_plan(content, inputs)

    def test_a_line_may_lie_wholly_on_the_padding(self):
        for sides in ((1, 5), (3, 1)):
            w, random = OnnxWriter(), np.random.default_rng(4)
            x = w.input(random.standard_normal((2, 32, 20, 20), np.float32))
            content = w.finish(
                w("Conv", x, random.standard_normal((32, 32, *sides), np.float32), pads=[2, 1, 3, 2])
            )
            inputs = list(w.feed.values())
            self.assertTrue(uses_winograd(Model(content)))
            np.testing.assert_allclose(
                Model(content).run(inputs), run_in_onnxruntime(content, w.feed), 0, 2e-4
            )
            self.assert_same_in_every_plan(content, inputs)

    def test_weights_that_are_not_finite_spoil_only_their_own_outputs(self):
        g, x = network_on("float32", (1, 16, 16, 32))
        weights = g.values((32, 3, 3, 32))
        weights[5, 1, 1, 0] = np.inf
        add_conv(g, x, weights)
        [y] = Model(finished(g)).run([np.ones(x.shape, np.float32)])
        self.assertTrue(np.isposinf(y[..., 5]).all() and np.isfinite(np.delete(y, 5, 3)).all())

    def test_bands_and_threads_change_no_bit(self):
        for dtype, shape in itertools.product(
            ("float32", "int8"), ((1, 37, 21, 32), (3, 12, 9, 40), (2, 10, 10, 32), (1, 6, 6, 128))
        ):
            g, x = network_on(dtype, shape)
            y = g.convolve(g.convolve(x, shape[3], 3, activation=1), 0, 3)
            g.convolve(g.halved(g.summed(g.convolve(y, shape[3], 3), x)), 48, 3)
            content, values = finished(g), g.values(shape)
            self.assertTrue(dtype == "int8" or uses_winograd(Model(content)))
            self.assert_same_in_every_plan(content, [values])
            for ctx in ISAS if dtype == "int8" else ():
                np.testing.assert_equal(
                    Model(content, True, ctx).run([values]), run_in_litert(content, [values], True)
                )

    def test_a_size_gives_the_same_bits_whichever_sizes_came_before(self):
        g, x = network_on("float32", (1, 1, 1, 64))
        g.convolve(g.w.open_axes(x, 1, 2), 64, 3)
        content = finished(g)
        images = [g.values((1, side, side, 64)) for side in (2, 4, 40)]
        one, other = libkern.Model(content), libkern.Model(content)
        np.testing.assert_equal([one(x) for x in images], [other(x) for x in images[::-1]][::-1])


class DynamicRangeTest(ProductTest):
    def fully_connected(self, rows, depth=300):
        g, x = network_on("float32", (rows, depth))
        weights, scales = g.random.integers(-127, 128, (70, depth), np.int8), g.random.uniform(0.01, 0.02, 70)
        g.add("FULLY_CONNECTED", [x, g.w.constant(weights, scales), None], (rows, 70), "FullyConnected")
        return finished(g), g.values(x.shape), weights.T * np.float32(scales)

    def test_each_row_gets_its_own_scale(self):
        content, x, weights = self.fully_connected(6)
        x *= np.float32([[1], [1e-12], [1e12], [0], [1], [1]])
        x[4, 7], x[5] = np.inf, np.abs(x[5])
        for ctx in ISAS:
            model = Model(content, ctx=ctx)
            self.assertIn(model.steps, (["to_bytes", "product"], ["to_bytes", "dynamic"]))
            [y] = model.run([x])
            self.assertTrue(np.isnan(y[4]).all())
            for row in (0, 1, 2, 3, 5):
                np.testing.assert_allclose(y[row], x[row] @ weights, 0, 0.02 * np.abs(x[row] @ weights).max())

    def test_the_largest_inputs_saturate_no_sum_of_small_weights(self):
        for weight, last in ((64, 64), (-64, -64), (64, 65), (-64, -65), (127, 127)):
            g, x = network_on("float32", (7, 68))
            weights = np.full((9, 68), weight, np.int8)
            weights[-1, -1] = last
            g.add("FULLY_CONNECTED", [x, g.w.constant(weights, [1.0]), None], (7, 9), "FullyConnected")
            content, values = finished(g), np.full(x.shape, 255, np.float32)
            for ctx in ISAS:
                np.testing.assert_equal(Model(content, ctx=ctx).run([values])[0], values @ weights.T)

    def test_exact_mode_and_sums_past_32_bits_stay_in_floats(self):
        for depth, exact in ((300, True), (70000, False)):
            content, x, weights = self.fully_connected(1, depth)
            np.testing.assert_allclose(
                Model(content, exact).run([x])[0], x @ weights, 0, 1e-4 * np.abs(x @ weights).max()
            )

    def test_convolutions_are_as_close_to_the_true_result_as_litert_is(self):
        for shape, taps, stride in (((2, 17, 9, 24), 3, 1), ((1, 30, 30, 8), 5, 2), ((3, 1, 1, 200), 1, 1)):
            g, x = network_on("float32", shape)
            g.weights = g.byte_weights
            y = g.convolve(x, 40, taps, stride, activation=1)
            g.add("HARD_SWISH", [g.add("ADD", [g.convolve(y, 40), y], y.shape, "Add")], y.shape)
            content, values = (
                finished(g),
                g.values(shape) + np.arange(shape[0], dtype="f").reshape(-1, 1, 1, 1),
            )
            steps = [name.replace("product", "dynamic") for name in Model(content).steps]
            self.assertEqual(steps, ["to_bytes", "dynamic"] * 2)
            [true], [theirs] = Model(content, True).run([values]), run_in_litert(content, [values], False)
            self.assertLess((Model(content).run([values])[0] - true).std(), 1.5 * (theirs - true).std())
            self.assert_same_in_every_plan(content, [values])


class TransposedTest(ProductTest):
    def test_depthwise_layers_equal_dense_ones_with_zeros(self):
        """LiteRT has only the dense form."""
        for dtype, (taps, stride, padding, multiplier) in itertools.product(
            ("float32", "int8"), ((4, 2, SAME, 1), (3, 2, VALID, 2), (2, 3, SAME, 1), (3, 1, SAME, 1))
        ):
            contents = []
            for is_dense in (False, True):
                g, x = network_on(dtype, (2, 9, 11, 20))
                outputs, scale = 20 * multiplier, g.scale(0.004)[0]
                weights = g.values((outputs, taps, taps, 1))
                if is_dense:
                    weights = weights * np.eye(20, dtype=dtype).repeat(multiplier, 0)[:, None, None]
                sides = [side * stride + (taps - stride) * (padding == VALID) for side in x.shape[1:3]]
                shape, fields = (
                    (2, *sides, outputs),
                    {"padding": padding, "strideH": stride, "strideW": stride},
                )
                inputs = [g.integers(shape), g.w.constant(weights, scale), x]
                g.add("TRANSPOSE_CONV", inputs, shape, "TransposeConv", **fields)
                contents.append(finished(g))
            values = [g.values(x.shape)]
            model = Model(contents[0], True)
            self.assertIn("dwconv", model.kernels[0])
            np.testing.assert_allclose(model.run(values), run_in_litert(contents[1], values, True), 0, 1e-5)
            self.assert_same_in_every_plan(contents[0], values)

    def test_an_infinite_input_reaches_only_its_own_window(self):
        g, x = network_on("float32", (1, 4, 4, 1))
        inputs = [g.integers([1, 9, 9, 1]), g.w.constant(np.ones((1, 3, 3, 1), np.float32)), x]
        g.add("TRANSPOSE_CONV", inputs, (1, 9, 9, 1), "TransposeConv", padding=VALID, strideH=2, strideW=2)
        values, expected = np.zeros(x.shape, np.float32), np.zeros((1, 9, 9, 1), np.float32)
        values[0, 1, 2], expected[0, 2:5, 4:7] = np.inf, np.inf
        np.testing.assert_equal(Model(finished(g)).run([values]), [expected])


class GroupTest(ProductTest):
    def test_small_groups_are_merged_without_changing_a_result(self):
        for dtype, (groups, inputs, outputs) in itertools.product(
            ("float32", "int8"), ((12, 2, 2), (9, 3, 1), (2, 4, 4))
        ):
            g, x = network_on(dtype, (2, 5, 6, groups * inputs))
            weights, fields = g.weights(x, (groups * outputs, 2, 3, inputs), 0), {"strideH": 1, "strideW": 1}
            g.add("CONV_2D", [x, *weights], (2, 5, 6, groups * outputs), "Conv2D", padding=SAME, **fields)
            content, values = finished(g), [g.values(x.shape)]
            model = Model(content, dtype == "int8")
            self.assertLess(len(model.steps), groups)
            np.testing.assert_allclose(model.run(values), run_in_litert(content, values, True), 0, 1e-5)


class DenormalTest(unittest.TestCase):
    def test_a_model_keeps_them_on_all_its_threads(self):
        g, x = network_on("float32", (1, 256, 256, 32))
        g.add("MUL", [x, g.w.constant(np.float32(0.5))], x.shape, "Mul")
        content, values = finished(g), np.full(x.shape, 2e-38, np.float32)
        for exact, threads in itertools.product((False, True), (1, 2)):
            [y] = planned(content, chain_bytes=1, threads=threads, exact=exact).run([values])
            self.assertEqual(set(np.unique(y.view(np.uint32))), {np.float32(1e-38).view(np.uint32)})
