"""libkern.onnxruntime beside the real one: its calls, and unchanged packages with their own models."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from onnx import helper
from onnx_writer import OnnxWriter, declare, onnxruntime

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern.onnxruntime

ROOT = Path(__file__).parents[2]


def calls_of_a_session(module, content):
    module.set_default_logger_severity(3)
    options = module.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = 2, False
    options.graph_optimization_level = module.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = module.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = module.InferenceSession(content, sess_options=options, providers=[("CPUExecutionProvider", {})])
    meta, (x, count) = session.get_modelmeta(), (given.name for given in session.get_inputs())
    feed = {count: [3], x: np.float32([[1, -2], [3, 4]])}
    return [
        [(t.name, t.type, t.shape) for t in session.get_inputs() + session.get_outputs()],
        (meta.producer_name, meta.graph_name, meta.description, meta.version, meta.custom_metadata_map),
        (
            session.get_providers(),
            module.get_device(),
            "CPUExecutionProvider" in module.get_available_providers(),
        ),
        session.run(None, feed),
        session.run([t.name for t in session.get_outputs()][::-1], feed),
    ]


# Each leaves what it found in `answer`.
READING = """
from PIL import Image, ImageDraw, ImageFont
from rapidocr_onnxruntime import RapidOCR
page, font = Image.new("RGB", (520, 160), "white"), ImageFont.load_default(44)
ImageDraw.Draw(page).text((20, 20), "Kernels for vision\\nand audio 2026", "black", font)
lines = RapidOCR()(numpy.array(page))[0]
answer = [[text, score, *numpy.ravel(box).tolist()] for box, text, score in lines]
assert "vision" in answer[0][0]
"""
IDENTIFYING = """
from magika import Magika
files = ["README.md", "include/kern/kern.h", "tools/test", "tools/python/libkern/_model.py"]
answer = [[str(result.output.label), result.score] for result in Magika().identify_paths(files)]
assert answer[3][0] == "python"
"""
LISTENING = """
from openwakeword.model import Model
numpy.random.seed(1)
model, time = Model(vad_threshold=1e-6), numpy.arange(32000) / 16000
tone = 8000 * numpy.sin(900 * time + 40 * numpy.sin(9 * time)) * numpy.sin(7 * time)
frames = numpy.int16(tone + numpy.random.normal(0, 200, 32000)).reshape(-1, 1280)
answer = [[name, float(score)] for frame in frames for name, score in sorted(model.predict(frame).items())]
answer.append(["features", *model.preprocessor.get_features(1).ravel().tolist()])
"""


def answer_of(program, on_kern):
    start = "import libkern; libkern.replace_runtimes()" if on_kern else ""
    end = f"assert ('onnxruntime_pybind' in open('/proc/self/maps').read()) != {on_kern}"
    code = f"import json, numpy\n{start}\n{program}\n{end}\nprint(json.dumps(answer))"
    environment = os.environ | {"PYTHONPATH": os.environ["KERN_BUILD"] + "/python"}
    return json.loads(
        subprocess.check_output([sys.executable, "-B", "-W", "ignore", "-c", code], cwd=ROOT, env=environment)
    )


class Programs(unittest.TestCase):
    def test_the_calls_of_a_session(self):
        w = OnnxWriter()
        x, count = w.input(np.float32([[0, 0]]), ["batch", 2]), w.input(np.int64([0]), [None])
        outputs = declare(w("Relu", x), shape=["batch", 2]), declare(w("Greater", count, [2]), bool, [None])
        model = w.model(*outputs, producer_name="tests", doc_string="two\nlines")
        model.metadata_props.add(key="character", value="a\n字\n" * 9000)
        content = model.SerializeToString()
        np.testing.assert_equal(
            calls_of_a_session(libkern.onnxruntime, content), calls_of_a_session(onnxruntime, content)
        )
        with self.assertWarnsRegex(UserWarning, "CUDAExecutionProvider"):
            session = libkern.onnxruntime.InferenceSession(content, providers=["CUDAExecutionProvider"])
        self.assertRaisesRegex(ValueError, "inputs are", session.run, None, {x: w.feed[x]})
        self.assertRaisesRegex(ValueError, "outputs are", session.run, ["absent"], w.feed)

    def test_what_the_file_leaves_undeclared_and_what_programs_overwrite(self):
        w = OnnxWriter()
        x, rate = w.input(np.float32([1, -2])), w.input(np.array(3))
        fixed = w.finish(w("Neg", x), w("Greater", rate, 2))
        w.inputs[0] = declare(x)
        any_rank = w.finish(declare(w("Mul", x, w("Cast", rate, to=1))))
        seen = []
        for module in (libkern.onnxruntime, onnxruntime):
            options = module.SessionOptions()
            options.intra_op_num_threads = -1
            first, second = (module.InferenceSession(content, options) for content in (fixed, any_rank))
            first.get_outputs()[0].shape[0] = first.get_inputs()[0].shape[0] = 99
            first.get_modelmeta().custom_metadata_map["mine"] = "too"
            arguments = first.get_inputs() + first.get_outputs() + second.get_inputs()
            results = second.run(None, {x: np.ones((2, 3), np.float32), rate: np.array([3])})
            seen.append([list(map(str, arguments)), first.get_modelmeta().custom_metadata_map, results])
        np.testing.assert_equal(*seen)

    def test_a_map_as_an_output_is_refused_by_name(self):
        w = OnnxWriter()
        scores = helper.make_map_type_proto(7, helper.make_tensor_type_proto(1, []))
        y = w("ZipMap", w.input(np.float32([[1]])), domain="ai.onnx.ml", classlabels_int64s=[1])
        content = w.finish(helper.make_value_info(y, helper.make_sequence_type_proto(scores)))
        self.assertRaisesRegex(
            libkern.UnsupportedError, "ZipMap", libkern.onnxruntime.InferenceSession, content
        )

    def check_package(self, program):
        got, expected = answer_of(program, True), answer_of(program, False)
        for (label, *numbers), (expected_label, *expected_numbers) in zip(got, expected, strict=True):
            self.assertEqual(label, expected_label)
            np.testing.assert_allclose(numbers, expected_numbers, 1e-3, 1e-3)

    def test_rapidocr(self):
        self.check_package(READING)

    def test_magika(self):
        self.check_package(IDENTIFYING)

    def test_openwakeword(self):
        self.check_package(LISTENING)
