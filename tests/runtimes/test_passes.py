"""The planner's other passes change no result, and each does what it is for."""

import collections
import os
import unittest
from unittest import mock

import numpy as np
from kern_ctypes import Model, make_context
from random_network import Network, random_network

PASSES = (
    "constant_matmul",
    "dilation",
    "padding",
    "lookup_tables",
    "views",
    "residuals",
    "activations",
    "order",
    "joins",
    "slices",
    "gaps",
    "chains",
)
ROUNDING_PASSES = (
    "conv_to_fft",
    "layer_norm",
    "gated_activations",
    "hoist_matmul_scale",
    "hoist_broadcast_conv",
    "fold_scale_shift",
    "sibling_layers",
)  # test_rewrites.py has these
THREADS = {count: make_context(threads=count) for count in (1, 2, 3)}
FIRST_SEED, CASES = int(os.environ.get("KERN_TEST_SEED", "0")), int(os.environ.get("KERN_TEST_CASES", "150"))


def planned(content, passes=PASSES, chain_bytes="", threads=1, exact=False):
    skipped = ",".join(name for name in PASSES + ROUNDING_PASSES if name not in passes)
    with mock.patch.dict(os.environ, KERN_SKIP_PASSES=skipped, KERN_CHAIN_BYTES=str(chain_bytes)):
        return Model(content, exact, THREADS[threads])


def steps_of(network, output):
    return planned(network.w.finish(network.inputs, [output])).steps


def network_on(dtype, shape):
    network = Network(1, dtype)
    network.input(shape)
    return network, network.inputs[0]


class PassTest(unittest.TestCase):
    def test_every_plan_gives_the_results_of_the_plain_one(self):
        effects = collections.Counter()
        for dtype in ("float32", "int8", "uint8"):
            for seed in range(FIRST_SEED, FIRST_SEED + CASES):
                network, content = random_network(seed, dtype)
                inputs, exact = [network.values(t.shape) for t in network.inputs], seed % 2 == 1
                plain = planned(content, (), exact=exact)
                expected = plain.run(inputs)
                alone = [((name,), 500, 1) for name in PASSES]
                together = [(PASSES, size, threads) for size in ("", 1, 3000, 10**8) for threads in THREADS]
                for passes, size, threads in alone + together:
                    model = planned(content, passes, size, threads, exact)
                    np.testing.assert_equal(
                        model.run(inputs), expected, f"{dtype}, seed {seed}, {passes}, {size}, {threads}"
                    )
                    effects[passes] += (model.steps, model.workspace_size) != (
                        plain.steps,
                        plain.workspace_size,
                    )
        if CASES >= 100:
            self.assertEqual(
                [name for name in PASSES if effects[(name,)] < 3], ["views"]
            )  # it only helps others

    def test_a_float_block_is_only_its_convolutions(self):
        g, x = network_on("float32", (1, 8, 8, 4))
        y = g.convolve(g.add("RELU6", [g.convolve(x, 0, 3)], x.shape), 9)
        y = g.summed(y, g.pad(x, [[0, 0]] * 3 + [[0, 5]]))
        y = g.add("HARD_SWISH", [g.convolve(y, 0, 3)], y.shape)
        y = g.add("PRELU", [g.convolve(y, 9), g.constant((9,))], y.shape)
        self.assertEqual(steps_of(g, y), ["dwconv", "product", "dwconv", "product"])

    def test_a_quantized_swish_is_one_table_and_a_residual_no_step(self):
        g, x = network_on("int8", (1, 8, 8, 4))
        y = g.summed(g.convolve(x, 4), x)
        gate = g.add("LOGISTIC", [y], y.shape, scale=g.fixed_scale(1 / 256, -128))
        self.assertEqual(steps_of(g, g.add("MUL", [y, gate], y.shape, "Mul")), ["product", "lookup"])

    def test_convolutions_write_straight_into_a_concatenation(self):
        for axis, shape in ((3, (1, 8, 8, 10)), (1, (1, 16, 8, 5))):
            g, x = network_on("float32", (1, 8, 8, 4))
            y = g.add(
                "CONCATENATION", [g.convolve(x, 5, 2), g.convolve(x, 5, 3)], shape, "Concatenation", axis=axis
            )
            self.assertEqual(steps_of(g, y), ["conv", "conv"])

    def test_a_wide_tensor_inside_a_block_never_exists_whole(self):
        g, x = network_on("int8", (1, 256, 112, 16))
        y = g.convolve(g.convolve(g.convolve(x, 96), 0, 3), 16)
        self.assertLess(planned(g.w.finish([x], [y])).workspace_size, 256 * 112 * 96 // 3)

    def test_colour_planes_become_pixels(self):
        for width in (1, 16, 17, 33, 100):
            g, x = network_on("int8", (1, 3, 3, width))
            y, values = (
                g.move("TRANSPOSE", [x, g.integers([0, 2, 3, 1])], (1, 3, width, 3)),
                g.values(x.shape),
            )
            model = planned(g.w.finish([x], [y]), chain_bytes=1, threads=2)
            np.testing.assert_equal(model.run([values]), [values.transpose(0, 2, 3, 1)])
