"""Attention and the other parts of transformers: their results, and the steps that they become."""

import collections
import os
import subprocess
import sys
import unittest

import numpy as np
import random_transformers as parts
from onnx import TensorProto
from onnx_writer import OnnxWriter, run_in_onnxruntime
from random_onnx import RandomOnnx, random_onnx
from random_transformers import TRANSFORMER_STEPS, fused
from transformer_models import decoder_model

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern
from libkern import Model

CASES = int(os.environ.get("KERN_TEST_CASES", 400)) // 8
F = np.float32


def steps_in(w, *outputs, **options):
    return collections.Counter(s.step for s in Model(w.finish(*outputs), **options).profile(*w.feed.values()))


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def attention_on(w, q, k, v, mask=None):
    """Returns the output and the probabilities."""
    q, k, v = map(w.input, (q, k, v))
    scores = w("MatMul", q, w("Transpose", k, perm=[0, 1, 3, 2]))
    probabilities = w("Softmax", scores if mask is None else w("Add", scores, w.input(mask)))
    return w("MatMul", probabilities, v), probabilities


class RandomParts(unittest.TestCase):
    def test_all_outputs_of_each_are_the_peer_s(self):
        """Hidden scores are -infinity, as ONNX says. The peer has the lowest float."""
        for step in TRANSFORMER_STEPS:
            for seed in range(CASES):
                with self.subTest(step=step.__name__, seed=seed):
                    w, outputs = random_onnx(seed, [step], 24)
                    others = (node for node in w.nodes if node.op_type != "DynamicQuantizeLinear")
                    content = w.finish(*outputs, *(y for node in others for y in node.output[1:] if y))
                    got = Model(content, exact=seed % 2, threads=1 + seed % 3)(*w.feed.values())
                    for pair in zip(got, run_in_onnxruntime(content, w.feed), strict=True):
                        y, expected = (np.where(x < -1e30, -50, x) for x in pair)
                        np.testing.assert_allclose(y, expected, 0, 1e-4 * np.abs(expected).max(), strict=True)

    def test_every_spelling_of_attention_is_one_step(self):
        rotations = 0
        for seed in range(2 * CASES):
            with self.subTest(seed=seed):
                w = RandomOnnx(seed, 21)
                y = parts.spelled_attention(w, w.input(v := w.values(2, 5, 9)), v)
                steps = steps_in(w, y)
                self.assertEqual((steps["attention"], steps["softmax"], steps["matmul"]), (1, 0, 0))
                self.assertEqual(steps["negate"] + steps["subtract"], 0)
                rotations += steps["rotary"]
        self.assertGreater(rotations, 0)

    def test_a_norm_and_a_gate_are_one_step_each(self):
        for seed in range(CASES):
            with self.subTest(seed=seed):
                w = RandomOnnx(seed, 21)
                steps = steps_in(w, parts.spelled_feed_forward(w, w.input(v := w.values(2, 5, 9)), v))
                self.assertEqual((steps["rms_norm"], steps["multiply"], steps["divide"]), (1, 0, 0))

    def test_gelu_and_swish_end_a_product(self):
        for name, rows, threads in ("Gelu", 1, 3), ("FastGelu", 700, 1), ("QuickGelu", 250, 2):
            w = RandomOnnx(0, 21)
            sums = w("MatMul", w.input(w.values(rows, 300)), w.values(300, 1001, spread=0.05))
            y = fused(w, name, sums, **({"alpha": 1.0} if name == "QuickGelu" else {}))
            self.assertEqual(steps_in(w, y), {"product": 1})
            [got] = Model(w.finish(y), threads)(*w.feed.values())
            np.testing.assert_allclose(got, run_in_onnxruntime(w.finish(y), w.feed)[0], 0, 1e-5)


class Attention(unittest.TestCase):
    def setUp(self):
        self.w = RandomOnnx(0, 21)

    def check(self, q, k, v, mask, tolerance=1e-5, **options):
        y, _ = attention_on(self.w, q, k, v, mask)
        with np.errstate(invalid="ignore"):
            expected = softmax((q @ k.swapaxes(2, 3) + mask).astype(float)) @ v
        np.testing.assert_allclose(
            Model(self.w.finish(y), **options)(q, k, v, mask)[0], expected, 0, tolerance
        )
        self.setUp()

    def test_a_wholly_masked_row_gives_what_its_formula_does(self):
        for rows in 1, 40:
            for fill in -np.inf, np.finfo(F).min, -1e9:
                mask = F(np.where(np.tri(rows, 200, -1), 0, fill))
                self.check(*(self.w.values(1, 2, n, 16, spread=0.5) for n in (rows, 200, 200)), mask)

    def test_a_score_may_outweigh_a_finite_mask(self):
        for rows in 1, 40:
            q, k, v = np.ones((1, 1, rows, 16), F), self.w.values(1, 1, 300, 16), self.w.values(1, 1, 300, 16)
            k[0, 0, 250] = 1000
            self.check(q, k, v, F(np.where(np.arange(300) < 20, 0, -10000)))

    def test_the_fast_mode_keeps_its_bound_whatever_the_scores(self):
        for spread in 0.1, 0.5, 3:
            q, k = self.w.values(2, 1, 2, 150, 64, spread=spread)
            self.check(q, k, self.w.values(1, 2, 150, 64), np.zeros(150, F), 2e-3, fast=True)

    def test_its_memory_is_linear_in_the_length(self):
        q, k, v = self.w.values(3, 1, 1, 8000, 16)
        y, _ = attention_on(self.w, q, k, v)
        [got] = Model(self.w.finish(y), max_memory=4 << 20)(q, k, v)
        np.testing.assert_allclose(got[0, 0, ::500], softmax(q[0, 0, ::500] @ k[0, 0].T) @ v[0, 0], 0, 1e-4)

    def test_probabilities_that_are_an_output_come_from_the_same_step(self):
        q, k, v = self.w.values(3, 2, 3, 70, 16)
        mask = F(np.where(np.tri(70), 0, -np.inf))
        outputs = attention_on(self.w, q, k, v, mask)
        self.assertEqual(steps_in(self.w, *outputs)["softmax"], 0)
        model = Model(self.w.finish(*outputs))
        y, probabilities = model(q, k, v, mask)
        np.testing.assert_allclose(probabilities, softmax(q @ k.swapaxes(2, 3) + mask), 0, 1e-5)
        np.testing.assert_array_equal(model.run(self.w.feed, outputs[0])[outputs[0]], y)

    def test_probabilities_that_are_not_asked_for_take_no_memory(self):
        q = np.zeros((1, 1, 10000, 8), F)
        outputs = attention_on(self.w, q, q, q)
        program = f"""import libkern, numpy, sys
model = libkern.Model(sys.stdin.buffer.read())
model.run({{t.name: numpy.zeros(t.shape, "f") for t in model.inputs}}, {outputs[0]!r})
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
        environment = os.environ | {"PYTHONPATH": os.environ["KERN_BUILD"] + "/python"}
        peak = subprocess.check_output(
            [sys.executable, "-c", program], input=self.w.finish(*outputs), env=environment
        )
        self.assertLess(int(peak), 200_000)


class Caches(unittest.TestCase):
    def test_one_is_copied_once_and_earlier_ones_stay_as_they_were(self):
        """They are large enough for Python to use their memory again."""
        content, w = decoder_model(), RandomOnnx(0)
        model, caches, kept = Model(content), list(w.values(3, 1, 2, 2100, 16)), []
        for total in range(2101, 2113):
            inputs = w.values(1, 1, 32), *caches, np.int32([total - 1]), np.array(total, np.int32)
            feed = {t.name: x for t, x in zip(model.inputs, inputs, strict=True)}
            (y, *caches), (expected, *presents) = model(*inputs), run_in_onnxruntime(content, feed)
            np.testing.assert_allclose(y, expected, 0, 1e-4)
            kept += zip(caches, presents, strict=True) if total % 4 == 0 else []
        steps = collections.Counter(s.step for s in model.profile(*inputs))
        self.assertEqual((steps["append"], steps["copy"], steps["transpose"]), (3, 0, 0))
        del model
        for cache, expected in kept:
            np.testing.assert_array_equal(cache, expected)

    def test_lengths_that_pass_its_ends_are_refused(self):
        model, w = Model(decoder_model()), RandomOnnx(0)
        for last, total in (-2, 6), (6, 6), (2**31 - 1, 6), (7, 9), (0, 0):
            with (
                self.subTest(last=last, total=total),
                self.assertRaisesRegex(ValueError, "seqlens_k|total_sequence"),
            ):
                model(
                    w.values(1, 1, 32), *w.values(3, 1, 2, 5, 16), np.int32([last]), np.array(total, np.int32)
                )


class Refusals(unittest.TestCase):
    def test_what_kern_lacks_is_named(self):
        x, rest = np.ones((1, 2, 16), F), [None] * 20
        for name, count, lacking, attributes in (
            ("Attention", 6, "past_sequence_length", {}),
            ("Attention", 0, "do_rotary", {"do_rotary": 1}),
            ("QAttention", 0, "past_present_share_buffer", {"past_present_share_buffer": 1}),
            ("MultiHeadAttention", 9, "cache_indirection", {}),
            ("GroupQueryAttention", 12, "k_scale", {}),
            ("GroupQueryAttention", 14, "q_norm_weight", {}),
            ("GroupQueryAttention", 0, "qk_output", {"qk_output": 1}),
            ("RotaryEmbedding", 0, "is_packed_batching", {"is_packed_batching": 1}),
        ):
            w = OnnxWriter()
            y = fused(w, name, w.input(x), x, x, *(rest[3:count] + [x] if count else [x]), **attributes)
            with self.subTest(lacking), self.assertRaisesRegex(libkern.UnsupportedError, lacking):
                Model(w.finish(y))


class QuantizedLayers(unittest.TestCase):
    def layers(self, w, rounded, count):
        """Their weights are like trained ones: mostly small, with some far from their zero point."""
        steps, scale, zero_point = rounded
        random, results = np.random.default_rng(0), []
        for _ in range(count):
            weights = np.uint8(np.clip(140 + 9 * random.standard_t(4, (203, 70)), 0, 255))
            sums = w("MatMulInteger", steps, weights, zero_point, np.uint8(140))
            results.append(w("Mul", w("Cast", sums, to=TensorProto.FLOAT), w("Mul", scale, F(0.01))))
        return results

    def check(self, w, outputs, roundings):
        content = w.finish(*outputs)
        for y, expected in zip(
            Model(content)(*w.feed.values()), run_in_onnxruntime(content, w.feed), strict=True
        ):
            np.testing.assert_allclose(y, expected, 1e-6)
        steps = steps_in(w, *outputs)
        self.assertEqual((steps["to_bytes"], steps["matmul"]), (roundings, 0))

    def test_layers_that_share_an_input_round_it_once(self):
        for rows in 1, 5, 50:
            w = RandomOnnx(0, 21)
            self.check(
                w, self.layers(w, w("DynamicQuantizeLinear", w.input(w.values(rows, 203)), results=3), 3), 1
            )

    def test_only_the_branch_that_reads_the_bytes_rounds_them(self):
        for is_taken in True, False:
            w, sides = RandomOnnx(0, 21), [OnnxWriter(21, prefix) for prefix in "ab"]
            rounded = w("DynamicQuantizeLinear", x := w.input(w.values(9, 203)), results=3)
            first = sides[0].graph(sides[0]("Max", *self.layers(sides[0], rounded, 2)))
            y = w(
                "If",
                w.input(np.array(is_taken)),
                then_branch=first,
                else_branch=sides[1].graph(sides[1]("Neg", x)),
            )
            self.check(w, [y], int(is_taken))
