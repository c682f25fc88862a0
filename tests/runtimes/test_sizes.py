"""The limits take what users bring, and what is past them is refused before it takes any memory."""

import os
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import kern_ctypes
import numpy as np
import onnx
from onnx_writer import OnnxWriter, declare, run_in_onnxruntime

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
from libkern import Model

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def ones(w, *shape):
    return w("ConstantOfShape", np.int64(shape), value=onnx.numpy_helper.from_array(np.float32([1])))


def chain(count):
    w = OnnxWriter()
    y = w.input(np.float32([3, -4]))
    for _ in range(count):
        y = w("Neg", y)
    return w.finish(y)


class Sizes(unittest.TestCase):
    def agree(self, w, y):
        content = w.finish(y)
        [got], [expected] = Model(content)(*w.feed.values()), run_in_onnxruntime(content, w.feed)
        np.testing.assert_allclose(got, expected, 0, 1e-4 * np.abs(expected).max(), strict=True)

    def test_a_low_rank_sum_of_weights_is_worked_out_at_loading(self):
        w = OnnxWriter()
        weights = w("Add", floats(1024, 1024), w("MatMul", floats(1024, 64), floats(64, 1024)))
        y = w("MatMul", w.input(floats(2, 1024)), weights)
        self.agree(w, y)
        self.assertEqual(kern_ctypes.Model(w.finish(y)).steps, ["product"])

    def test_constants_that_take_too_long_or_too_much_to_fold_are_left_to_the_run(self):
        w = OnnxWriter()
        filtered = w("Conv", ones(w, 1, 1, 700, 700), ones(w, 2, 1, 15, 15))
        y = w("Mul", filtered, w.input(floats(1)))
        self.agree(w, y)
        self.assertIn("conv", kern_ctypes.Model(w.finish(y)).steps)

        w = OnnxWriter()
        self.agree(w, w("MatMul", w.input(floats(1, 4000)), w("Trilu", ones(w, 4000, 4000))))

    def test_a_static_model_that_reads_a_shape_needs_no_runner(self):
        w = OnnxWriter()
        x = w.input(given := floats(2, 3))
        y = w("Reshape", w("Transpose", x), w("Shape", x))
        np.testing.assert_array_equal(kern_ctypes.Model(w.finish(y)).run([given])[0], given.T.reshape(2, 3))

    def test_minutes_of_sound_become_a_spectrogram(self):
        w = OnnxWriter()
        spectrum = w("STFT", w.input(floats(1, 16000 * 120, 1)), np.int64(160), floats(512))
        self.agree(w, spectrum)

    def test_the_most_operators(self):
        self.assertEqual(Model(chain(1 << 17))(np.float32([3, -4]))[0].tolist(), [3, -4])
        self.assertRaisesRegex(ValueError, "the number of operators is 131073", Model, chain((1 << 17) + 1))

    def test_the_largest_tensor(self):
        w = OnnxWriter()
        rows, count = w.input(row := RANDOM.integers(0, 256, 1 << 16, np.uint8)), w.input(np.int64([1]))
        flat = w("Reshape", w("Expand", rows, w("Concat", count, np.int64([1]), axis=0)), np.int64([-1]))
        model = Model(w.finish(w("Gather", flat, w.input(np.int64([0]))), w("Slice", flat, [-3], [1 << 40])))
        one, last = model(row, np.int64([1 << 15]), np.int64([2**31 - 5]))
        self.assertEqual([*one, *last], [row[-5], *row[-3:]])
        with self.assertRaisesRegex(ValueError, "more than the limit of 2147483648 elements"):
            model(row, np.int64([(1 << 15) + 1]), np.int64([0]))

    def test_weights_that_lie_far_into_a_large_file(self):
        w, weights, offset = OnnxWriter(), floats(8, 8), 15 << 30
        model = w.model(w("MatMul", w.input(x := floats(1, 8)), weights))
        onnx.external_data_helper.set_external_data(
            model.graph.initializer[0], "data", offset, weights.nbytes
        )
        model.graph.initializer[0].ClearField("raw_data")
        with tempfile.TemporaryDirectory() as folder, Path(folder, "data").open("wb") as data:
            (path := Path(folder, "model.onnx")).write_bytes(model.SerializeToString())
            os.pwrite(data.fileno(), weights.tobytes(), offset)
            np.testing.assert_allclose(Model(path)(x)[0], x @ weights, 0, 1e-5)
            data.truncate((16 << 30) + 1)
            self.assertRaisesRegex(ValueError, "too large", Model, path)

    def test_max_memory_counts_the_workspace_and_the_results(self):
        w = OnnxWriter()
        x = w.input(floats(1), [None])
        square = w("Mul", w("Unsqueeze", x, np.int64([1])), x)
        for y in square, w("MatMul", x, square):
            model = Model(w.finish(y), max_memory=6_000_000)
            self.assertEqual(model(floats(1000))[0].shape[-1], 1000)
            self.assertRaisesRegex(
                ValueError, "limit of 6000000 bytes, which max_memory", model, floats(1300)
            )

    def test_absurd_sizes_are_refused_in_little_memory(self):
        w = OnnxWriter()
        x = w.input(floats(1))
        w.inputs[0] = declare(x, shape=[1 << 15, 1 << 16])
        parts = [w("Softmax", w("Add", w("Transpose", x), np.float32(i)), axis=0) for i in range(4)]
        done = subprocess.run(
            [os.environ["KERN_BUILD"] + "/bin/kern", "info", "--model", self.saved(w.finish(*parts))],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (100 << 20,) * 2),
        )
        self.assertIn("would pass the limit of 17179869184 bytes", done.stderr)

    def saved(self, content):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        (path := Path(folder.name, "model.onnx")).write_bytes(content)
        return path
