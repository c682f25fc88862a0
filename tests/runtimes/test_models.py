"""Whole models against LiteRT. $KERN_TEST_SEED and $KERN_TEST_CASES vary the random ones."""

import itertools
import os
import unittest
from pathlib import Path

import numpy as np
import random_functions
import random_moves
import random_products
from kern_ctypes import KERN, Model, listed, make_context
from random_graph import Graph, random_graph
from tflite_writer import run_in_litert

MODELS = Path(__file__).parents[3] / "shared/models"
CONTEXTS = [make_context(p.name) for p in listed(KERN.kern_plugin_at, None) if not p.skipped] + [
    make_context(threads=2)
]
FIRST_SEED, CASES = int(os.environ.get("KERN_TEST_SEED", "0")), int(os.environ.get("KERN_TEST_CASES", "400"))


def distance(ours, theirs):
    return np.abs(ours.astype(np.float64) - theirs).max(initial=0)


class ModelTest(unittest.TestCase):
    def compare(self, graph, label):
        content, outputs = graph.finish()
        inputs = [graph.values(t.shape) for t in graph.inputs]
        theirs, by_default = run_in_litert(content, inputs, True), Model(content).run(inputs)
        for ctx in CONTEXTS:
            exact, usual = (Model(content, is_exact, ctx).run(inputs) for is_exact in (True, False))
            for i, (tensor, expected) in enumerate(zip(outputs, theirs, strict=True)):
                name = f"{label}, {graph.names[graph.made.index(tensor)]} among {graph.names}"
                self.assertEqual((exact[i].shape, exact[i].dtype), (expected.shape, expected.dtype), name)
                is_float = expected.dtype == np.float32
                allowed = 1e-4 * np.abs(expected).max(initial=1) if is_float else tensor.index in graph.loose
                self.assertLessEqual(distance(exact[i], expected), allowed, name)
                if graph.is_float:
                    self.assertLessEqual(distance(usual[i], expected), allowed, name)
                elif tensor.index not in graph.large or not is_float:
                    np.testing.assert_array_equal(usual[i], by_default[i], name)
        return [distance(a, b) for a, b in zip(by_default, theirs, strict=True) if a.dtype != np.float32]

    def test_random_graphs_equal_the_reference_kernels_on_every_isa(self):
        for dtype in ("float32", "int8", "uint8"):
            default_errors = []
            for seed in range(FIRST_SEED, FIRST_SEED + CASES):
                default_errors += self.compare(random_graph(seed, dtype), f"{dtype} with seed {seed}")
            self.assertLessEqual(np.percentile(default_errors, 90), 2)

    def test_layers_on_one_channel_may_run_as_dense_or_as_depthwise(self):
        for layer, dtype, seed in itertools.product(
            (Graph.conv, Graph.depthwise), ("float32", "int8", "uint8"), range(8)
        ):
            g = Graph(FIRST_SEED + seed, dtype)
            g.input((1, 12, 23, 1))
            layer(g, g.inputs[0])
            self.compare(g, f"{dtype} with seed {seed}")

    def test_each_layer_alone_equals_the_reference_kernels(self):
        for layer, dtype, seed in itertools.product(
            Graph.LAYERS, ("float32", "int8", "uint8"), range(CASES // 100)
        ):
            g = Graph([FIRST_SEED + seed, Graph.LAYERS.index(layer)], dtype)
            g.input((g.between(1, 2), g.between(2, 9), g.between(2, 9), g.pick(4, 17, 70)))
            layer(g, g.inputs[0])
            if g.made:
                self.compare(g, f"{dtype} with seed {FIRST_SEED + seed}")

    def test_deep_products_of_bytes_are_exact(self):
        g = Graph(1, "int8")
        g.inputs = [g.w.tensor((2, 3000), np.int8, 0.01, -128), g.w.tensor((3000, 3), np.int8, 0.01, 127)]
        g.unscaled("BATCH_MATMUL", g.inputs, (2, 3), np.int32, "BatchMatMul")
        a, b = (
            g.random.integers(100, 128, (2, 3000), np.int8),
            g.random.integers(-128, -100, (3000, 3), np.int8),
        )
        np.testing.assert_equal(
            Model(g.finish()[0]).run([a, b]), [(a.astype(int) + 128) @ (b.astype(int) - 127)]
        )

    def test_bytes_that_go_through_floats_are_the_same_on_every_isa(self):
        """A float's last bit decides about one result in 100,000."""
        g = Graph(1, "int8")
        g.input((60000, 40))
        random_functions.normalize(g, g.inputs[0])
        content, x = g.w.finish(g.inputs, g.made), g.values(g.inputs[0].shape)
        expected = Model(content).run([x])
        for ctx in CONTEXTS:
            np.testing.assert_equal(Model(content, ctx=ctx).run([x]), expected)

    def test_a_product_of_bytes_rounds_only_once(self):
        """LiteRT's reference rounds after every factor, so it is no yardstick."""
        g = Graph(1, "int8")
        g.input((50, 3))
        x, y = (
            g.inputs[0],
            g.add("REDUCE_PROD", [g.inputs[0], g.integers([1])], (50,), "Reducer", g.scale(0.2)),
        )
        q = g.values(x.shape)
        steps = ((q.astype(int) - x.zero_point) * float(x.scale)).prod(1) / y.scale + y.zero_point
        self.assertLess(distance(Model(g.finish()[0]).run([q])[0], steps.clip(-128, 127)), 0.501)

    def test_layers_that_are_large_enough_for_threads(self):
        for dtype in ("float32", "int8"):
            for layer in (
                Graph.binary,
                Graph.prelu,
                Graph.relu,
                Graph.convert,
                Graph.pool,
                Graph.resize,
                Graph.mean,
                Graph.transpose,
                Graph.transposed_conv,
                Graph.batch_matmul,
                random_functions.select,
                random_functions.rank_elements,
                random_functions.cumulative_sum,
                random_moves.gather_batches,
                random_moves.mirror_pad,
                random_products.fourier,
            ):
                graph = Graph(3, dtype)
                graph.input((2, 191, 173, 67))
                layer(graph, graph.inputs[0])
                content, x = graph.finish()[0], graph.values(graph.inputs[0].shape)
                np.testing.assert_equal(Model(content, ctx=CONTEXTS[-1]).run([x]), Model(content).run([x]))

    def assert_exact(self, graph, inputs):
        content = graph.finish()[0]
        np.testing.assert_equal(
            Model(content, True).run(inputs),
            run_in_litert(content, inputs, True),
            f"{graph.dtype} {graph.names}",
        )

    def test_every_sum_is_rescaled_exactly(self):
        """The biases sweep the sums, so a scale that is off in its last bits shows in some of the seeds."""
        count, ones = 200000, {"strideW": 1, "strideH": 1}
        for dtype, seed in itertools.product(("int8", "uint8"), range(30)):
            g = Graph(seed, dtype)
            g.input((1, 1, 1, 1))
            g.input((1, 1, 1, count))
            x, wide = g.inputs
            scale, sums = g.scale(0.001)[0], np.arange(count, dtype=np.int32) - count // 2
            for name, options, source, shape, fields in (
                ("CONV_2D", "Conv2D", x, (count, 1, 1, 1), ones),
                ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", wide, (1, 1, 1, count), ones),
                ("FULLY_CONNECTED", "FullyConnected", x, (count, 1), {"keepNumDims": True}),
            ):
                weights = g.w.constant(np.full(shape, g.middle, dtype), scale, g.middle)
                g.add(
                    name,
                    [source, weights, g.w.constant(sums, scale * source.scale)],
                    wide.shape,
                    options,
                    **fields,
                )
            self.assert_exact(g, [g.values(t.shape) for t in g.inputs])

    def test_every_pair_of_bytes_is_combined_exactly(self):
        for dtype, seed in itertools.product(("int8", "uint8"), range(150)):
            g = Graph(seed, dtype)
            g.input((1, 1, 256, 256))
            g.input((1, 1, 1, 256))
            for name in ("ADD", "SUB", "MUL", "PRELU"):
                g.add(name, g.inputs, (1, 1, 256, 256), scale=g.scale(0.08))
            for layer in (g.relu, g.leaky_relu, g.convert):
                layer(g.inputs[0])
            self.assert_exact(
                g, [np.arange(256).astype(dtype).repeat(t.shape[2]).reshape(t.shape) for t in g.inputs]
            )

    def test_bounds_that_fall_between_two_steps_round_as_in_litert(self):
        for steps in range(3, 127):
            g = Graph(steps, "int8")
            g.input((1, 1, 1, 256))
            scale = (np.float32(1 / (steps + 0.5)), 0)
            g.add("RELU_N1_TO_1", g.inputs, (1, 1, 1, 256), scale=scale)
            g.add("ADD", g.inputs * 2, (1, 1, 1, 256), "Add", scale, fusedActivationFunction=2)
            self.assert_exact(g, [np.arange(256).astype(np.int8).reshape(1, 1, 1, 256)])

    def test_padding_and_dilation_take_no_steps_of_their_own(self):
        graph = Graph(1, "int8")
        graph.input((1, 9, 9, 4))
        graph.depthwise(graph.pad(graph.inputs[0], [[0, 0], [1, 2], [0, 1], [0, 0]]))
        graph.pick = lambda *choices: choices[0]
        graph.dilated_conv(graph.images[-1])
        graph.computed_reshape(graph.images[-1])
        self.assertEqual(Model(graph.w.finish(graph.inputs, graph.made[-1:])).steps, ["dwconv", "dwconv"])

    def test_a_failed_run_leaves_all_outputs_untouched(self):
        graph = Graph(1, "float32")
        graph.input((1, 1, 1, 3))
        graph.inputs.append(graph.w.tensor((1,), np.int32))
        early = graph.add("RELU", graph.inputs[:1], (1, 1, 1, 3))
        late = graph.add("GATHER", graph.inputs, (1, 1, 1, 1), "Gather", axis=3)
        model = Model(graph.w.finish(graph.inputs, [early, late]))
        run, outputs = model.prepare([graph.values((1, 1, 1, 3)), np.int32([3])])
        for output in outputs:
            output.fill(-7)
        self.assertNotEqual(run(), 0)
        self.assertIn(b"takes index 3 of 3", KERN.kern_last_error())
        self.assertTrue(all((output == -7).all() for output in outputs))

    def test_every_float16_is_widened_exactly(self):
        graph, halves = Graph(1, "float32"), np.arange(65539).astype(np.uint16).view(np.float16)
        graph.add("DEQUANTIZE", [graph.w.constant(halves)], halves.shape)
        [widened] = Model(graph.finish()[0]).run([])
        np.testing.assert_equal(widened, halves.astype(np.float32))
        np.testing.assert_equal(np.signbit(widened), np.signbit(halves))

    def test_outputs_may_be_inputs_constants_or_each_other(self):
        graph = Graph(1, "float32")
        graph.input((1, 2, 2, 3))
        constant = graph.add("TANH", [graph.w.constant(np.float32([0.5]))], (1,))
        y, x = graph.add("RELU", graph.inputs, (1, 2, 2, 3)), graph.values((1, 2, 2, 3))
        model = Model(graph.w.finish(graph.inputs, [y, graph.inputs[0], constant, y]))
        self.assertEqual(model.steps, ["multiply", "copy", "copy", "copy"])
        for ours, expected in zip(model.run([x]), (x.clip(0), x, np.tanh([0.5]), x.clip(0)), strict=True):
            np.testing.assert_allclose(ours, expected, 1e-6)

    def test_by_default_trained_models_are_at_most_twice_as_far_off_as_litert(self):
        if not MODELS.is_dir():
            print(f"SKIPPED: the trained models, since {MODELS} is absent")
            self.skipTest("no models")
        for folder in sorted([*MODELS.glob("*8"), MODELS / "keras-forms-dynamic"]):
            content, x = (folder / "model.tflite").read_bytes(), np.load(folder / "input.npy")
            expected = np.load(folder / "output0.npy")
            theirs = (
                3
                if folder.name == "person-detect-s8"
                else distance(run_in_litert(content, [x], False)[0], expected)
            )  # which LiteRT refuses
            ours = distance(Model(content).run([x])[0], expected)
            print(f"{folder.name}: kern is {ours:.3g} off, and LiteRT {theirs:.3g}")
            self.assertLessEqual(ours, 2 * theirs, folder.name)
