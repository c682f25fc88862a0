"""What an ONNX file can hold besides operators, and the messages for what kern lacks."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from onnx_writer import OnnxWriter, run_in_onnxruntime

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
from libkern import Model, UnsupportedError

X = np.float32([[1, -2, 3], [4, 5, -6]])


class ExternalData(unittest.TestCase):
    def setUp(self):
        self.outside = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.outside / "folder/model.onnx"
        self.path.parent.mkdir()
        w = OnnxWriter()
        model = w.model(w("Sub", w("Mul", w.input(X), X), X))
        onnx.save(model, self.path, save_as_external_data=True, location="weights", size_threshold=0)

    def changed(self, key, value):
        model = onnx.load(self.path, load_external_data=False)
        [entry] = [e for e in model.graph.initializer[0].external_data if e.key == key]
        entry.value = value
        self.path.with_name("changed.onnx").write_bytes(model.SerializeToString())
        return self.path.with_name("changed.onnx")

    def test_it_is_read_beside_the_model_and_needed_no_longer(self):
        model = Model(self.path)
        self.path.with_name("weights").write_bytes(b"")
        np.testing.assert_equal(model(X), [X * X - X])

    def test_bytes_have_no_folder(self):
        self.assertRaisesRegex(ValueError, 'external data in "weights".*bytes', Model, self.path.read_bytes())

    def test_it_stays_within_the_folder_and_the_file(self):
        (self.outside / "other").write_bytes(bytes(100))
        self.path.with_name("link").symlink_to(self.outside / "other")
        for place in ("../other", str(self.outside / "other"), "link"):
            self.assertRaisesRegex(
                ValueError, "outside the model's folder", Model, self.changed("location", place)
            )
        for key, value in (
            ("offset", "40"),
            ("offset", "-1"),
            ("offset", str(2**64 - 8)),
            ("length", "4000"),
            ("length", "8"),
        ):
            self.assertRaisesRegex(ValueError, "tensor", Model, self.changed(key, value))


class Contents(unittest.TestCase):
    def agrees(self, w, content):
        np.testing.assert_equal(Model(content)(*w.feed.values()), run_in_onnxruntime(content, w.feed))

    def test_float16_weights_and_constant_nodes(self):
        w = OnnxWriter()
        halves = w("Cast", np.float16([0.1, 6e-8, -65504]), to=onnx.TensorProto.FLOAT)
        y = w("Add", w("Mul", w.input(X), halves), w("Constant", value_floats=[1.0, 2.0, 3.0]))
        self.agrees(w, w.finish(w("Reshape", y, w("Constant", value_ints=[3, 2]))))

    def test_a_function_gets_its_callers_attributes(self):
        leaky = helper.make_node("LeakyRelu", ["x"], ["y"])
        leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
        function = helper.make_function(
            "local", "Leaky", ["x"], ["y"], [leaky], [helper.make_opsetid("", 21)], ["slope"]
        )
        w = OnnxWriter()
        y = w("Leaky", w("Leaky", w.input(X), domain="local", slope=0.5), domain="local", slope=3.0)
        self.agrees(w, w.finish(y, functions=[function]))

    def test_open_axes_take_any_size(self):
        w = OnnxWriter()
        x = w.input(X[None], ["batch", 2, "samples"])
        content = w.finish(w("Reshape", w("Conv", x, np.ones((4, 2, 2), np.float32)), [0, -1]))
        model = Model(content)
        for shape in ((1, 2, 3), (3, 2, 9), (2, 2, 2)):
            v = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
            np.testing.assert_equal(model(v), run_in_onnxruntime(content, {x: v}))

    def test_random_numbers_follow_from_the_seed_and_the_run(self):
        w = OnnxWriter()
        normal = w("RandomNormalLike", w.input(np.zeros(40000, np.float32)), mean=3.0, scale=2.0, seed=5.0)
        content = w.finish(normal, w("RandomUniform", shape=[40000], low=-1.0, high=3.0))
        model = Model(content)
        first, second = model(*w.feed.values()), model(*w.feed.values())
        np.testing.assert_equal(Model(content, threads=2)(*w.feed.values()), first)
        np.testing.assert_allclose(
            [f(y) for y in first for f in (np.mean, np.std)], [3, 2, 1, 4 / 12**0.5], atol=0.04
        )
        self.assertLess(np.abs(np.corrcoef(first + second) - np.eye(4)).max(), 0.03)


class Refusals(unittest.TestCase):
    def test_one_message_names_all_that_is_lacking(self):
        w = OnnxWriter()
        x = w.input(X)
        outputs = [
            w("Det", x),
            w("Relu", x, surprise=1),
            w("Pad", x, [0] * 4, mode="spiral"),
            w("Thing", x, domain="com.example"),
            w("Neg", w.input(np.float64([1]))),
        ]
        with self.assertRaises(UnsupportedError) as raised:
            Model(w.finish(*outputs))
        for part in ("Det", "surprise", "mode=spiral", "com.example.Thing", "64"):
            self.assertIn(part, str(raised.exception))

    def test_opsets_past_either_end(self):
        for opset in (6, 99):
            w = OnnxWriter(opset)
            self.assertRaisesRegex(UnsupportedError, f"opset {opset}", Model, w.finish(w("Relu", w.input(X))))

    def test_a_transform_past_the_limit(self):
        w = OnnxWriter()
        content = w.finish(w("DFT", w.input(X[..., None]), np.int64(2**21)))
        self.assertRaisesRegex(ValueError, "2097152, past the limit of 1048576", Model, content)

    def test_a_function_that_calls_itself(self):
        call = helper.make_node("Again", ["x"], ["y"], domain="local")
        function = helper.make_function("local", "Again", ["x"], ["y"], [call], [])
        w = OnnxWriter()
        self.assertRaisesRegex(
            ValueError,
            "limit|deep|nest",
            Model,
            w.finish(w("Again", w.input(X), domain="local"), functions=[function]),
        )

    def test_a_file_that_is_cut_short(self):
        w = OnnxWriter()
        content = w.finish(w("Mul", w.input(X), X))
        for size in range(4, len(content) - 20):
            self.assertRaisesRegex(ValueError, "cut short", Model, content[:size])
