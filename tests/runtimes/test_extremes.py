"""What random graphs of small, tame tensors never meet: extreme values, scales and sizes."""

import itertools
import unittest
from fractions import Fraction
from pathlib import Path

import numpy as np
from kern_ctypes import KERN, Model, RefusedError, listed, make_context
from random_network import Network
from tflite_writer import Writer, run_in_litert

FAULTS = Path(__file__).parents[3] / "shared/faults"
CONTEXTS = [make_context(p.name) for p in listed(KERN.kern_plugin_at, None) if not p.skipped]
TWO_THREADS = make_context(threads=2)
ONES = {"strideW": 1, "strideH": 1}
RANDOM = np.random.default_rng(1)


def one_operator(name, shapes, constants=(), options=None, dtype=np.float32, **fields):
    w = Writer()
    inputs = [w.tensor(shape, dtype) for shape in shapes]
    y = w.operator(
        name, inputs + [w.constant(c) for c in constants], w.tensor((1,), dtype), options, **fields
    )
    return w.finish(inputs, [y])


def run(content, *inputs, exact=False, ctx=None):
    return Model(content, exact, ctx).run(inputs)[0]


def floats(*shape):
    return RANDOM.normal(0, 1, shape).astype(np.float32)


class FloatTest(unittest.TestCase):
    def test_softmax_depends_only_on_differences(self):
        for beta, offset, length in itertools.product(
            (0.3, 1, 7, -2, 0), (0, 1e6, -3e38, 3e38), (3, 40, 3000)
        ):
            x = floats(5, length) + np.float32(offset)
            wide = (x.astype(np.float64) - x.max(1, keepdims=True)) * np.float32(beta)
            powers = np.exp(wide - wide.max(1, keepdims=True))
            y = run(one_operator("SOFTMAX", [x.shape], options="Softmax", beta=beta), x)
            np.testing.assert_allclose(y, powers / powers.sum(1, keepdims=True), 2e-5, 1e-30)

    def test_a_long_softmax_adds_up_to_one(self):
        x = np.zeros((2, 3_000_001), np.float32)
        x[:, 0] = 1
        for ctx in CONTEXTS:
            y = run(one_operator("SOFTMAX", [x.shape], options="Softmax", beta=1), x, ctx=ctx)
            np.testing.assert_allclose(y.sum(1, np.float64), 1, 1e-6)

    def test_transforms_of_every_length_keep_their_error_bound(self):
        for bits in range(1, 21):
            w, x = Writer(), floats(3, 1, 1 << bits)
            given, shape = w.tensor(x.shape, np.float32), (3, 1, x.shape[2] // 2 + 1)
            lengths = w.constant(np.int32(x.shape[1:]))
            spectrum = w.operator("RFFT2D", [given, lengths], w.tensor(shape, np.complex64))
            parts = [w.operator(part, [spectrum], w.tensor(shape, np.float32)) for part in ("REAL", "IMAG")]
            content, expected = w.finish([given], parts), np.fft.rfft(x.astype(np.float64))
            bound = 2**-21 * (bits + 1) * np.linalg.norm(x, axis=2, keepdims=True)
            for ctx in CONTEXTS:
                errors = np.subtract(Model(content, ctx=ctx).run([x]), [expected.real, expected.imag])
                self.assertLess(abs(errors / bound).max(), 1, bits)

    def test_long_means_do_not_drift(self):
        for shape, axes in (
            ((1, 1080, 1920, 3), (1, 2)),
            ((2, 9_000_001), (1,)),
            ((700, 2, 300), (0,)),
            ((999, 3, 99), (0, 2)),
        ):
            content = one_operator("MEAN", [shape], [np.int32(axes)], "Reducer")
            for x, ctx in ((np.full(shape, 0.7, np.float32), CONTEXTS[0]), (floats(*shape) + 9, TWO_THREADS)):
                np.testing.assert_allclose(run(content, x, ctx=ctx), x.mean(axes, np.float64), 1e-5)

    def test_large_windows_average_what_is_inside_the_image(self):
        for taps, stride, padding in itertools.product(((17, 19), (3, 300), (40, 310)), (7, 30), (0, 1)):
            x, sides = floats(2, 40, 310, 5) + 1, {"filterHeight": taps[0], "filterWidth": taps[1]}
            content = one_operator(
                "AVERAGE_POOL_2D",
                [x.shape],
                options="Pool2D",
                strideW=stride,
                strideH=stride,
                padding=padding,
                fusedActivationFunction=2,
                **sides,
            )
            np.testing.assert_allclose(
                run(content, x, ctx=TWO_THREADS), run_in_litert(content, [x], True)[0], 1e-5
            )

    def test_broadcasting_takes_little_memory_whatever_the_shapes(self):
        np.testing.assert_equal(
            run(one_operator("RELU", [(1, 17 << 20)]), x := floats(1, 17 << 20)), x.clip(0)
        )
        for first, second in (
            ((1, 512, 512, 128), (1, 512, 512, 1)),
            ((9_000_001, 2), ()),
            ((70_001, 3), (3,)),
            ((3, 1), (1, 5003)),
            ((5, 1, 7), (5, 3001, 7)),
            ((1,), (4099, 1)),
        ):
            a, b = floats(*first), floats(*second)
            np.testing.assert_equal(run(one_operator("SUB", [first], [b], "Sub"), a, ctx=TWO_THREADS), a - b)
            np.testing.assert_equal(run(one_operator("SUB", [second, first], [], "Sub"), b, a), b - a)

    def test_the_workspace_grows_no_faster_than_the_input(self):
        def workspace(batch, side):
            g = Network(1, "float32")
            g.input((batch, side, side, 16))
            y = g.convolve(g.convolve(g.convolve(g.inputs[0], 96), 0, 3), 16)
            return Model(g.w.finish(g.inputs, [y])).workspace_size

        for batch, side in ((1, 112), (10, 112), (100, 112), (1, 1120)):
            self.assertLess(workspace(batch, side), 35_000 * side, (batch, side))


class ShapeTest(unittest.TestCase):
    def test_an_offset_counts_from_where_the_slice_really_starts(self):
        x, compared = floats(6), 0
        for begin, length, stride, mask in itertools.product(
            range(-7, 7), range(-6, 7), (1, 2, -1, -3), (0, 1)
        ):
            constants = [np.int32([n]) for n in (begin, length, stride)]
            content = one_operator(
                "STRIDED_SLICE", [(6,)], constants, "StridedSlice", offset=True, beginMask=mask
            )
            rest, count = x[None if mask else begin :: stride], len(range(0, length, stride))
            if count > len(rest):
                self.assertRaisesRegex(RefusedError, "offset asks for", Model, content)
                continue
            np.testing.assert_equal(run(content, x), rest[:count])
            if 0 < count < len(rest):
                np.testing.assert_equal(run_in_litert(content, [x], True)[0], rest[:count])
                compared += 1
        self.assertGreater(compared, 200)

    def test_integers_keep_all_their_bits(self):
        for dtype, name, a, b, expected in (
            (np.int64, "ADD", 2**33, 0, 2**33),
            (np.int64, "SUB", 2**60 + 3, 2**60, 3),
            (np.int64, "MUL", 2**20, -(2**21), -(2**41)),
            (np.int64, "FLOOR_MOD", 2**40 + 5, -(2**35), 5 - 2**35),
            (np.int64, "FLOOR_DIV", -(2**63), -1, -(2**63)),
            (np.int64, "MAXIMUM", 2**35, 2**34, 2**35),
            (np.int32, "ADD", 2**31 - 1, 1, -(2**31)),
        ):
            w = Writer()
            y = w.operator(name, [w.constant(dtype([a])), w.constant(dtype([b]))], w.tensor((1,), dtype))
            y = w.operator("CAST", [y], w.tensor((1,), np.float32))
            self.assertEqual(run(w.finish([], [y])), np.float32(expected), name)

    def test_casts_between_widths_are_litert_s(self):
        for value, types in (
            (np.int64([2**33 + 7]), [np.int32]),
            (np.float32([-3e12]), [np.int64]),
            (np.int32([-9]), [np.int64]),
        ):
            w = Writer()
            y = w.constant(value)
            for dtype in (*types, np.float32):
                y = w.operator("CAST", [y], w.tensor((1,), dtype))
            np.testing.assert_equal(run(content := w.finish([], [y])), run_in_litert(content, [], True)[0])

    def test_empty_tensors_pass_through(self):
        w, x, nothing = Writer(), floats(2, 3), floats(0, 3)
        inputs = [w.tensor(x.shape, np.float32), w.tensor(nothing.shape, np.float32)]

        def add(name, sources, *options, **fields):
            return w.operator(name, sources, w.tensor((1,), np.float32), *options, **fields)

        none = add("SLICE", [inputs[0], w.constant(np.int32([1, 0])), w.constant(np.int32([0, 3]))])
        parts = [add("TANH", [none]), inputs[0], add("ADD", [inputs[1], none]), w.tensor((0, 3), np.float32)]
        padded = add("PAD", [none, w.constant(np.int32([[1, 1], [0, 0]]))])
        outputs = [add("CONCATENATION", parts, "Concatenation"), padded, none, inputs[1]]
        np.testing.assert_equal(
            Model(w.finish(inputs, outputs)).run([x, nothing]), [x, np.zeros((2, 3)), nothing, nothing]
        )

    def test_what_the_caller_gives_replaces_an_input_s_stored_contents(self):
        w, x = Writer(), floats(4)
        stored = w.constant(floats(4))
        np.testing.assert_equal(
            run(w.finish([stored], [w.operator("RELU", [stored], w.tensor((4,), np.float32))]), x), x.clip(0)
        )


class ScaleTest(unittest.TestCase):
    def test_pools_need_no_scale(self):
        x = RANDOM.integers(0, 256, (1, 6, 6, 5), np.uint8)
        for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
            fields = {"options": "Pool2D", "dtype": np.uint8, "filterWidth": 2, "filterHeight": 3} | ONES
            np.testing.assert_equal(
                run(content := one_operator(name, [x.shape], **fields), x),
                run_in_litert(content, [x], True)[0],
            )
            self.assertRaisesRegex(
                RefusedError,
                "needs a scale",
                Model,
                one_operator(name, [x.shape], fusedActivationFunction=3, **fields),
            )

    def test_both_modes_are_within_a_step_of_the_real_result_at_any_scales(self):
        a, b = (
            v.astype(np.int8).reshape(1, 1, -1, 1) for v in np.meshgrid(*[[-128, -9, -1, 0, 1, 2, 127]] * 2)
        )
        for scales in itertools.product(np.float32([1e-35, 8e-9, 3e-7, 0.02, 3e8]), repeat=3):
            w = Writer()
            x, other = (w.tensor(a.shape, np.int8, s) for s in scales[:2])
            weights, p, q = (
                w.constant(np.int8([[[[3]]]]), scales[1]),
                a * np.float64(scales[0]),
                b * np.float64(scales[1]),
            )
            convolved = [x, weights, w.constant(np.int32([0]), 1)]
            cases = (
                ("ADD", [x, other], "Add", {}, p + q),
                ("SUB", [x, other], "Sub", {}, p - q),
                ("MUL", [x, other], "Mul", {}, p * q),
                ("PRELU", [x, other], None, {}, np.where(p < 0, p * q, p)),
                ("RELU", [x], None, {}, p.clip(0)),
                (
                    "MEAN",
                    [x, w.constant(np.int32([2]))],
                    "Reducer",
                    {"keepDims": True},
                    p.mean(2, keepdims=True),
                ),
                ("CONV_2D", convolved, "Conv2D", ONES, p * 3 * scales[1]),
                (
                    "CONV_2D",
                    convolved,
                    "Conv2D",
                    ONES | {"fusedActivationFunction": 3},
                    (p * 3 * scales[1]).clip(0, 6),
                ),
            )
            outputs = [
                w.operator(name, inputs, w.tensor((1,), np.int8, scales[2]), options, **fields)
                for name, inputs, options, fields, _ in cases
            ]
            content = w.finish([x, other], outputs)
            for exact, ctx in itertools.product((False, True), CONTEXTS):
                for (name, *_, real), y in zip(cases, Model(content, exact, ctx).run([a, b]), strict=True):
                    # LiteRT's integer sum keeps only 20 bits below the larger input's step.
                    if not (exact and name in ("ADD", "SUB") and max(scales[:2]) > 1e5 * scales[2]):
                        np.testing.assert_allclose(
                            y,
                            (real / np.float64(scales[2])).clip(-128, 127),
                            0,
                            1,
                            err_msg=f"{name} {scales} {exact}",
                        )

    def test_an_exact_fully_connected_layer_rounds_the_sums_beside_a_tie_as_litert(self):
        corrected = 0
        for _ in range(20):
            scales = np.float32(RANDOM.uniform(1, 2, 3) * (1e-3, 1e-4, 1))
            ratio = Fraction(float(scales[0])) * Fraction(float(scales[1])) / Fraction(float(scales[2]))
            sums = np.int32([int(Fraction(2 * k + 1, 2) / ratio) for k in range(-128, 128)])
            w, x = Writer(), np.int8([[-1], [0], [1]])
            inputs = [
                w.tensor(x.shape, np.int8, scales[0]),
                w.constant(np.ones((len(sums), 1), np.int8), scales[1]),
                w.constant(sums, scales[0] * scales[1]),
            ]
            content = w.finish(
                inputs[:1],
                [
                    w.operator(
                        "FULLY_CONNECTED",
                        inputs,
                        w.tensor((3, len(sums)), np.int8, scales[2]),
                        "FullyConnected",
                    )
                ],
            )
            np.testing.assert_equal(run(content, x, exact=True), run_in_litert(content, [x], True)[0])
            corrected += "round" in Model(content, True).steps
        self.assertGreater(corrected, 2)


class ReportedFaultTest(unittest.TestCase):
    def setUp(self):
        if not FAULTS.is_dir():
            print(f"SKIPPED: the reported faults, since {FAULTS} is absent")
            self.skipTest("no faults")

    def test_each_gives_its_stored_output(self):
        for name in (
            "dead-relu",
            "exact-add",
            "offset-slice-masked",
            "offset-slice-negative",
            "softmax-beta",
        ):
            folder = FAULTS / name
            content, inputs = (
                (folder / "model.tflite").read_bytes(),
                [np.load(p) for p in sorted(folder.glob("input*"))],
            )
            expected = np.load(folder / "output0.npy")
            for exact, ctx in itertools.product((False, True), CONTEXTS):
                allowed = 1e-6 if expected.dtype == np.float32 else 0 if exact else 1
                np.testing.assert_allclose(
                    run(content, *inputs, exact=exact, ctx=ctx),
                    np.float64(expected),
                    0,
                    allowed,
                    err_msg=name,
                )

    def test_the_large_ones(self):
        for name in ("long-mean", "broadcast-mask"):
            content = (FAULTS / name / "model.tflite").read_bytes()
            model = Model(content)
            [shape] = (t.shape[: t.rank] for t in listed(KERN.kern_model_input, model.handle))
            x = np.full(shape, 0.7, np.float32)
            np.testing.assert_allclose(
                model.run([x])[0], 0.7 if name == "long-mean" else run_in_litert(content, [x], True)[0], 1e-5
            )
