"""Each rewrite that changes rounding finds every spelling of its formula, and leaves the lookalikes."""

import itertools
import unittest

import numpy as np
from onnx_writer import OnnxWriter, run_in_onnxruntime
from test_onnx_graphs import libkern, steps_of
from test_passes import network_on
from tflite_writer import run_in_litert

F = np.float32


class Case(unittest.TestCase):
    def setUp(self):
        self.rng = np.random.default_rng(1)

    def values(self, *shape, size=1):
        return (self.rng.standard_normal(shape) * size).astype(F)

    def steps(self, w, y):
        """Their names, once the results have proved right."""
        content = w.finish(y)
        [expected] = run_in_onnxruntime(content, w.feed)
        for threads in (1, 2):
            [got] = libkern.Model(content, threads)(*w.feed.values())
            np.testing.assert_allclose(got, expected, 0, 1e-5 * np.abs(expected).max())
        return [step["name"] for step in steps_of(content) if step["name"] != "transpose"]


def gelu_argument(w, x, cube):
    return w("Mul", w("Add", x, w("Mul", cube, F(0.044715))), F(np.sqrt(2 / np.pi)))


def error_gate(w, x, root=2**0.5):
    return w("Add", w("Erf", w("Div", x, F(root))), F(1))


def ramp(w, x, top=6):
    return w("Clip", w("Add", x, F(3)), F(0), F(top))


class Curves(Case):
    def steps_of_curve(self, spell):
        w = OnnxWriter()
        return self.steps(w, spell(w, w.input(np.linspace(-9, 9, 300, dtype=F))))

    def test_each_spelling_is_one_step(self):
        def tanh_gelu(w, x, cube):
            return w("Mul", w("Mul", x, F(0.5)), w("Add", F(1), w("Tanh", gelu_argument(w, x, cube))))

        for name, spell in (
            ("swish", lambda w, x: w("Mul", w("Sigmoid", x), x)),
            ("hard_swish", lambda w, x: w("Div", w("Mul", x, ramp(w, x)), F(6))),
            ("hard_swish", lambda w, x: w("Mul", w("Mul", ramp(w, x), F(1 / 6)), x)),
            ("hard_swish", lambda w, x: w("Mul", x, w("HardSigmoid", x, alpha=0.1666667))),
            ("gelu", lambda w, x: w("Mul", w("Mul", x, error_gate(w, x)), F(0.5))),
            ("gelu", lambda w, x: w("Mul", x, w("Mul", F(0.5), error_gate(w, x)))),
            ("tanh_gelu", lambda w, x: tanh_gelu(w, x, w("Pow", x, F(3)))),
            ("tanh_gelu", lambda w, x: tanh_gelu(w, x, w("Mul", w("Mul", x, x), x))),
        ):
            self.assertEqual(self.steps_of_curve(spell), [name])

    def test_other_curves_stay_as_they_are(self):
        for spell in (
            lambda w, x: w("Mul", x, w("HardSigmoid", x)),
            lambda w, x: w("Div", w("Mul", x, ramp(w, x, 5)), F(6)),
            lambda w, x: w("Mul", x, w("Relu", w("Add", w("Div", x, F(6)), F(0.5)))),
            lambda w, x: w("Mul", w("Mul", x, error_gate(w, x, 1.414)), F(0.5)),
            lambda w, x: w("Mul", x, w("Sigmoid", w("Mul", x, F(1.702)))),
            lambda w, x: w("Mul", w("Sigmoid", x), w("Mul", x, w("Sigmoid", x))),
        ):
            self.assertGreater(len(self.steps_of_curve(spell)), 1)


class Terms(Case):
    def layers(self, w):
        """Each takes 8 channels, and gives 16."""
        yield lambda x: w("Conv", x, self.values(16, 8, 1, 1))
        yield lambda x: w("Conv", x, self.values(16, 8, 3, 2), self.values(16))
        yield lambda x: w("Conv", x, self.values(16, 1, 3, 3), self.values(16), group=8)
        yield lambda x: w("Conv", x, self.values(16, 8, 3, 3), pads=[1] * 4)
        yield lambda x: w("Conv", x, self.values(16, 2, 2, 2), self.values(16), group=4)
        yield lambda x: w("ConvTranspose", x, self.values(8, 16, 2, 2), self.values(16), strides=[2, 2])
        yield lambda x: w("ConvTranspose", x, self.values(8, 2, 3, 3), strides=[2, 2], group=8)

    def with_terms(self, w, x, channels):
        for operator in self.rng.choice(["Mul", "Add", "Sub", "Div"], 4):
            term = self.values(*self.rng.choice([channels, 1], 1), 1, 1)
            term += np.sign(term)
            is_swapped = operator in ("Mul", "Add") and self.rng.random() < 0.5
            x = w(operator, term, x) if is_swapped else w(operator, x, term)
        return x

    def each_layer(self):
        for index, _ in itertools.product(range(7), range(6)):
            w = OnnxWriter()
            yield index, w, w.input(self.values(1, 8, 6, 7)), list(self.layers(w))[index]

    def test_terms_after_a_layer_are_no_steps(self):
        for _, w, x, layer in self.each_layer():
            steps = self.steps(w, w("Relu", self.with_terms(w, layer(x), 16)))
            self.assertLessEqual(set(steps), {"conv", "product", "dwconv", "transposed"})

    def test_terms_before_a_layer_are_right(self):
        for _, w, x, layer in self.each_layer():
            self.steps(w, layer(self.with_terms(w, w("Tanh", w("Conv", x, self.values(8, 8, 1, 1))), 8)))

    def test_a_shift_goes_into_a_plain_layer_without_padding(self):
        for index, w, x, layer in self.each_layer():
            x = w("Tanh", w("Conv", x, self.values(8, 8, 1, 1)))
            steps = self.steps(w, layer(w("Add", w("Mul", x, self.values(8, 1, 1)), F(2))))
            self.assertEqual("add" in steps, index > 2)

    def test_a_large_offset_comes_off_an_input_before_the_sums(self):
        w = OnnxWriter()
        x = w("Sub", w.input(self.values(4, 64).round() + 10**6), F(10**6))
        self.assertEqual(self.steps(w, w("MatMul", x, self.values(64, 64))), ["subtract", "product"])

    def test_a_layer_along_one_axis_takes_its_residual_and_its_activation(self):
        w = OnnxWriter()
        x = w("Conv", w.input(self.values(1, 4, 30)), self.values(4, 4, 2))
        y = w("Add", w("Conv", x, self.values(4, 4, 3), pads=[1, 1]), x)
        self.assertEqual(self.steps(w, w("LeakyRelu", y)), ["conv", "conv"])

    def test_plans_share_weights_only_with_the_same_terms(self):
        w, weights = OnnxWriter(), self.values(8, 8)
        x = w.input(self.values(3, 8), ["rows", 8])
        rows = w("Cast", w("Gather", w("Shape", x), 0), to=1)
        model = libkern.Model(w.finish(w("Add", w("Mul", w("MatMul", x, weights), rows), rows)))
        for count in (1, 2, 3, 2):
            given = self.values(count, 8)
            np.testing.assert_allclose(model(given)[0], given @ weights * count + count, 0, 1e-4)


class Norms(Case):
    def spellings(self, w, x, axis):
        def mean(t):
            return w("ReduceMean", t, [axis])

        scales, shifts, middle = self.values(20), self.values(20), mean(x)
        centred = w("Sub", x, middle)
        deviation = w("Sqrt", w("Add", mean(w("Pow", centred, F(2))), F(0.1)))
        yield w("Add", w("Mul", w("Div", centred, deviation), scales), shifts)
        yield w("Div", centred, deviation)
        yield w("LayerNormalization", x, scales, shifts, epsilon=0.1, axis=axis if axis < 0 else -1)

    def test_each_spelling_is_one_step_along_rows_only(self):
        for index, axis in itertools.product(range(3), (-1, 1)):
            w = OnnxWriter()
            y = list(self.spellings(w, w.input(self.values(2, 20, 20) + 3), axis))[index]
            self.assertEqual(self.steps(w, y) == ["standardize"], axis == -1 or index == 2)

    def test_keras_may_leave_out_the_scales_or_the_shifts(self):
        for has_scales, has_shifts in ((True, True), (True, False), (False, True)):
            g, x = network_on("float32", (6, 20))
            axes, column = g.w.constant(np.int32([1])), (6, 1)
            mean = g.add("MEAN", [x, axes], column, "Reducer", keepDims=True)
            squares = g.add("SQUARED_DIFFERENCE", [x, mean], x.shape)
            variance = g.add("MEAN", [squares, axes], column, "Reducer", keepDims=True)
            factor = g.add("RSQRT", [g.add("ADD", [variance, g.w.constant(F([0.1]))], column, "Add")], column)
            if has_scales:
                factor = g.add("MUL", [factor, g.w.constant(self.values(20))], x.shape, "Mul")
            signed = mean if has_shifts else g.add("NEG", [mean], column)
            offset = g.add("MUL", [signed, factor], factor.shape, "Mul")
            if has_shifts:
                offset = g.add("SUB", [g.w.constant(self.values(20)), offset], x.shape, "Sub")
            y = g.add("ADD", [g.add("MUL", [x, factor], x.shape, "Mul"), offset], x.shape, "Add")
            content, given = g.w.finish(g.inputs, [y]), self.values(*x.shape) + 3
            self.assertEqual([step["name"] for step in steps_of(content)], ["standardize"])
            np.testing.assert_allclose(
                libkern.Model(content)(given), run_in_litert(content, [given], True), 0, 1e-5
            )


class Factors(Case):
    def test_attention_scales_its_queries_or_its_keys_and_not_its_scores(self):
        for (queries, keys), operator in itertools.product(((30, 50), (50, 30)), ("Mul", "Div")):
            w = OnnxWriter()
            scores = w("MatMul", w.input(self.values(3, queries, 8)), w.input(self.values(3, 8, keys)))
            self.assertEqual(self.steps(w, w(operator, scores, F(0.3)))[1:], ["matmul"])

    def test_a_divided_number_and_a_small_product_stay(self):
        for depth, divides in ((8, True), (99, False)):
            w = OnnxWriter()
            scores = w("MatMul", *(w.input(abs(self.values(*shape))) for shape in ((30, depth), (depth, 30))))
            self.assertEqual(self.steps(w, w("Div" if divides else "Mul", F(3), scores))[0], "matmul")


class Summaries(Case):
    def steps_of_head(self, place, branches, taps=1, pads=0):
        w = OnnxWriter()
        x = w.input(self.values(2, 40, 5, 7))
        parts = [w("Conv", x, self.values(8, 40, 1, 1)) for _ in range(branches)]
        parts.insert(place, w("Resize", w("GlobalAveragePool", x), None, None, [2, 40, 5, 7], mode="linear"))
        weights = self.values(12, 40 + 8 * branches, taps, taps)
        return self.steps(
            w, w("Relu", w("Conv", w("Concat", *parts, axis=1), weights, self.values(12), pads=[pads] * 4))
        )

    def test_a_summary_at_either_end_is_never_spread_over_the_image(self):
        for place, branches in ((0, 1), (1, 1), (0, 3), (3, 3)):
            self.assertNotIn("resize", self.steps_of_head(place, branches))

    def test_other_layers_and_places_stay(self):
        for arguments in ((1, 2), (0, 1, 3, 1), (0, 1, 1, 1)):
            self.assertIn("resize", self.steps_of_head(*arguments))


class Spectra(Case):
    def steps_of_basis(self, weights, **attributes):
        w = OnnxWriter()
        x = w.input(self.values(2, 1, 700))
        return self.steps(
            w, w("Conv", x, weights[:, None].astype(F), self.values(len(weights)), **attributes)
        )

    def test_a_fourier_basis_is_a_transform(self):
        angles, window = np.outer(np.arange(65), np.arange(128)) * (np.pi / 64), np.hamming(128)
        cosines, sines = np.cos(angles) * window, np.sin(angles) * window
        for basis in (cosines, sines, -sines, np.vstack([cosines, sines]), np.vstack([cosines, -sines])):
            self.assertIn("fft", self.steps_of_basis(basis, strides=[50], pads=[7, 20]))
            self.assertNotIn("fft", self.steps_of_basis(basis, dilations=[2]))
            basis = basis.copy()
            basis[-2, 99] += 1e-4
            self.assertNotIn("fft", self.steps_of_basis(basis))

    def test_cosines_and_sines_share_a_transform_if_they_share_a_window(self):
        angles = np.outer(np.arange(65), np.arange(128)) * (np.pi / 64)
        for window_of_sines, order, transforms in (
            (np.hamming, 1, 1),
            (np.hamming, -1, 1),
            (np.blackman, 1, 2),
        ):
            w = OnnxWriter()
            x = w.input(self.values(2, 1, 700))
            bases = np.cos(angles) * np.hamming(128), -np.sin(angles) * window_of_sines(128)
            parts = [w("Conv", x, basis[:, None].astype(F), strides=[50]) for basis in bases[::order]]
            self.assertEqual(self.steps(w, w("Sub", *parts)).count("fft"), transforms)


class Copies(Case):
    def test_constant_indices_that_step_evenly_are_a_copy(self):
        frames = np.arange(4)[:, None] * 3 + np.arange(5)
        for indices, name in ((frames, "copy"), (frames[::-1] - 20, "copy"), (frames**2 % 20, "gather")):
            w = OnnxWriter()
            self.assertEqual(
                self.steps(w, w("Gather", w.input(self.values(2, 20, 3)), indices, axis=1)), [name]
            )

    def test_such_a_scatter_is_too_unless_it_writes_a_place_twice(self):
        for rows, name in (([1, 3], "copy"), ([2, 2], "scatter")):
            w, places = OnnxWriter(), np.stack(np.meshgrid(rows, [2, 3, 4], indexing="ij"), -1)
            y = w("ScatterND", w.input(self.values(5, 6)), places, w.input(np.ones((2, 3), F)))
            self.assertEqual(set(self.steps(w, y)), {name})

    def test_split_channels_and_joined_curves_need_no_copy(self):
        w = OnnxWriter()
        x = w("Conv", w.input(self.values(1, 4, 6, 6)), self.values(32, 4, 1, 1))
        first, second = w("Split", x, axis=1, num_outputs=2, results=2)
        halves = w("Tanh", first), w("Sigmoid", w("Conv", second, self.values(16, 16, 1, 1)))
        y = w("Conv", w("Concat", *halves, axis=1), self.values(4, 32, 1, 1))
        self.assertNotIn("copy", self.steps(w, y))
