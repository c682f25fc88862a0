"""A model is compiled once for its open sizes. Each other size must then give what compiling for it would."""

import os
import sys
import unittest

import numpy as np
from onnx_writer import OnnxWriter, run_in_onnxruntime
from random_onnx import STEPS, random_open_onnx
from random_shapes import SHAPE_STEPS
from runner_models import open_network

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
from libkern import Model

CASES = int(os.environ.get("KERN_TEST_CASES", 400))
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def outcome(model, inputs):
    try:
        return [(y.shape, y.tobytes()) for y in model(*inputs)]
    except ValueError as error:
        return str(error)


def attention_layer(w, x, past_keys, past_values, heads=2, width=16):
    """As PyTorch exports it, with the sizes taken from the shapes."""
    batch, length = (w("Unsqueeze", w("Gather", w("Shape", x), np.int64(i)), np.int64([0])) for i in (0, 1))
    by_head = w("Concat", batch, length, np.int64([-1, width // heads]), axis=0)
    query, *new = (
        w("Transpose", w("Reshape", w("MatMul", x, floats(width, width)), by_head), perm=[0, 2, 1, 3])
        for _ in "qkv"
    )
    keys, values = (w("Concat", *pair, axis=2) for pair in zip((past_keys, past_values), new, strict=True))
    earlier, total = (w("Gather", w("Shape", t), np.int64(2)) for t in (past_keys, keys))
    rows = w("Unsqueeze", w("Range", earlier, total, np.int64(1)), np.int64([1]))
    visible = w("LessOrEqual", w("Range", np.int64(0), total, np.int64(1)), rows)
    scale = w("Sqrt", w("Cast", w("Shape", query, start=-1), to=1))
    scores = w("Div", w("MatMul", query, w("Transpose", keys, perm=[0, 1, 3, 2])), scale)
    attended = w("MatMul", w("Softmax", w("Where", visible, scores, np.float32(-np.inf))), values)
    return w("Reshape", w("Transpose", attended, perm=[0, 2, 1, 3]), w("Shape", x)), keys, values


class OpenSizes(unittest.TestCase):
    def test_no_result_depends_on_the_sizes_that_came_before(self):
        """Sizes are small, so that many happen to be equal, or 1. What is refused must be so alike."""
        calls = compilations = 0
        for seed in range(CASES):
            with self.subTest(seed=seed):
                w, y, feeds = random_open_onnx(seed, STEPS + 3 * SHAPE_STEPS, 21)
                content, (image, *others) = w.finish(y), feeds[0].values()
                model = Model(content)
                for feed in feeds:
                    [got], [expected] = model(*feed.values()), run_in_onnxruntime(content, feed)
                    limit = 2e-4 * np.abs(expected).max(initial=1)
                    np.testing.assert_allclose(got, expected, 0, limit, strict=True)
                for _ in range(12):
                    sides = w.each(image.ndim - 2, w.pick([0, 1, 2, 2, 4, 4]), 12)
                    inputs = w.values(w.between(1, 4), image.shape[1], *sides), *others
                    self.assertEqual(outcome(model, inputs), outcome(Model(content), inputs), inputs[0].shape)
                calls, compilations = calls + 15, compilations + model.compilations()
        self.assertLess(compilations, calls)

    def test_a_decoder_has_a_program_for_prompts_and_one_for_tokens(self):
        w = OnnxWriter()
        x = w.input(floats(1, 1, 16), ["batch", "length", 16])
        cache = [w.input(floats(1, 2, 1, 8), ["batch", 2, "past", 8]) for _ in "kv"]
        content = w.finish(*attention_layer(w, x, *cache))
        model = Model(content)
        for prompt in 20, 13, 31:
            cache = [floats(1, 2, 0, 8)] * 2
            for length in [prompt] + [1] * 30:
                inputs = floats(1, length, 16), *cache
                y, *cache = model(*inputs)
                expected = run_in_onnxruntime(content, dict(zip(w.feed, inputs, strict=True)))
                for got, wanted in zip((y, *cache), expected, strict=True):
                    np.testing.assert_allclose(got, wanted, 0, 1e-4, strict=True)
        self.assertEqual(model.compilations(), 2)

        twin = model.copy()
        twin(floats(1, 1, 16), *cache)
        self.assertEqual(twin.compilations(), 0)

    def test_the_program_from_loading_serves_all_pictures_with_direct_sums(self):
        model = Model(open_network()[1], exact=True)
        for height in range(40, 80):
            model(floats(1, height, 131 - height, 3))
        self.assertEqual(model.compilations(), 0)

    def test_one_program_serves_all_large_pictures(self):
        """Small ones may call for another method of convolution."""
        model = Model(open_network()[1])
        model(floats(1, 100, 100, 3))
        compilations = model.compilations()
        for height in range(90, 130):
            model(floats(1, height, 231 - height, 3))
        self.assertEqual(model.compilations(), compilations)
        self.assertLessEqual(compilations, 1)

    def test_a_size_that_a_run_computes_is_open_too(self):
        w = OnnxWriter()
        x = w.input(floats(50))
        found = w("Gather", x, w("Squeeze", w("NonZero", w("Relu", x)), np.int64([0])))
        model = Model(w.finish(w("Mul", found, found)))
        for count in range(2, 50):
            given = np.float32([3] * count + [-1] * (50 - count))
            np.testing.assert_array_equal(model(given)[0], np.float32([9] * count), strict=True)
        self.assertEqual(model.compilations(), 1)

    def test_a_program_that_comes_after_many_others_is_kept_too(self):
        """A bias that is computed from the batch's size pins that, but leaves the length open."""
        w = OnnxWriter()
        x = w.input(floats(1, 2, 5), ["batch", 2, "length"])
        bias = w("Mul", floats(3), w("Cast", w("Shape", x, end=1), to=1))
        model = Model(w.finish(w("Conv", x, floats(3, 2, 1), bias)))
        for batch in range(2, 22):
            for length in range(20, 60):
                model(floats(batch, 2, length))
        self.assertEqual(model.compilations(), 20)
