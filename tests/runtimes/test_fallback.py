"""After replace_runtimes(), the installed runtimes lend their tools and take what kern refuses. Each
program has a process of its own."""

import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import numpy as np
from onnx import helper
from onnx_models import long_model, session_model
from onnx_writer import OnnxWriter, declare
from runner_models import apply, two_signatures
from tflite_writer import Writer

BUILD = Path(os.environ["KERN_BUILD"])
START = """
import sys, warnings, numpy as np
warnings.simplefilter("always", RuntimeWarning)
def has_loaded(name): return name in open("/proc/self/maps").read()
def raises(kind, function, *arguments):
    try: function(*arguments)
    except kind as error: return str(error)
    raise AssertionError(kind)
X = np.float32([[1, 2]])
"""


def write_models(folder):
    w = OnnxWriter()
    scores = helper.make_sequence_type_proto(
        helper.make_map_type_proto(7, helper.make_tensor_type_proto(1, []))
    )
    x = w.input(np.float32([[1, 2]]))
    named = w("ZipMap", x, domain="ai.onnx.ml", classlabels_int64s=[4, 5])
    model = w.model(helper.make_value_info(named, scores), declare(w("Neg", x)))
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    w = OnnxWriter()
    product = w.finish(
        declare(w("MatMul", w.input(np.ones((1, 64), np.float32)), np.eye(64, dtype=np.float32)))
    )
    w = Writer()
    x = w.tensor((2,), np.uint16)
    contents = {
        "map.onnx": model.SerializeToString(),
        "session.onnx": session_model(),
        "long.onnx": long_model(),
        "product.onnx": product,
        "shorts.tflite": w.finish([x], [apply(w, "CAST", [x], dtype=np.float32)]),
        "plain.tflite": two_signatures(),
        "shared.tflite": two_signatures(True),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)


class Fallback(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        write_models(cls.folder)

    def warnings_of(self, program, *flags, python=(), **environment):
        command = [
            BUILD / "bin/kern",
            "exec",
            *flags,
            sys.executable,
            "-B",
            *python,
            "-c",
            START + textwrap.dedent(program),
        ]
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return [
            line.split("RuntimeWarning: ")[1]
            for line in done.stderr.splitlines()
            if "RuntimeWarning: " in line
        ]

    def test_a_refused_onnx_model_runs_on_the_real_runtime_with_one_warning(self):
        [warning] = self.warnings_of("""
            import onnxruntime as ort
            from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf
            class Session(ort.InferenceSession): pass
            on_kern = Session("session.onnx")
            assert not has_loaded("onnxruntime_pybind")
            session, options = Session("map.onnx"), ort.RunOptions()
            for x in (X, ort.OrtValue.ortvalue_from_numpy(X)):
                assert session.run(None, {"t0": x}, options)[0] == [{4: 1, 5: 2}]
            binding, y = session.io_binding(), np.zeros_like(X)
            binding.bind_cpu_input("t0", X)
            binding.bind_output("t2", "cpu", 0, np.float32, y.shape, y.ctypes.data)
            session.run_with_iobinding(binding)
            assert (y == -X).all() and session.get_outputs()[0].type.startswith("seq(map")
            raises(InvalidArgument, session.run, None, {"t0": X[0]})
            raises(InvalidProtobuf, Session, b"no model at all")
            options.terminate = True
            raises(Fail, session.run, None, {"t0": X}, options)
            assert sys.modules["onnxruntime"] is ort and on_kern.run(["total"], {"x": X}) == [3]""")
        self.assertRegex(warning, r"map.onnx runs on ONNX Runtime, and not on kern: .*ZipMap")

    def test_so_do_options_that_kern_refuses_and_runs_past_its_limits(self):
        warnings = self.warnings_of("""
            import os, onnxruntime as ort
            options = ort.SessionOptions()
            options.add_initializer("bias", ort.OrtValue.ortvalue_from_numpy(np.float32([5, 6])))
            assert ort.InferenceSession("session.onnx", options).run(["y"], {"x": X})[0].tolist() == [[6, 8]]
            options = ort.SessionOptions()
            options.optimized_model_filepath = "optimized.onnx"
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
            ort.InferenceSession("product.onnx", options)
            assert os.path.exists("optimized.onnx")
            [y] = ort.InferenceSession("long.onnx").run(["t2"], {"t0": X[0], "t1": np.array(2**20 + 1)})
            assert 0 < y[0] < 0.01""")
        for warning, words in zip(warnings, ("add_initializer", "optimized model", "turns"), strict=True):
            self.assertIn(words, warning)

    def test_tools_come_from_the_real_package_even_without_fallback(self):
        program = """
            import onnxruntime as ort, libkern
            from onnxruntime import datasets, quantization
            libkern.replace_runtimes()
            assert not hasattr(ort, "__wrapped__")
            assert ort.InferenceSession is libkern.onnxruntime.InferenceSession
            quantization.quantize_dynamic("product.onnx", "small.onnx")
            [y] = ort.InferenceSession("small.onnx").run(None, {"t0": np.ones((1, 64), np.float32)})
            assert abs(y - 1).max() < 0.02
            ort.InferenceSession(datasets.get_example("sigmoid.onnx"))
            from onnxruntime.capi._pybind_state import quantize_matmul_4bits
            assert ort.SparseTensor and not hasattr(ort, "Unheard")
            assert "ZipMap" in raises(libkern.UnsupportedError, ort.InferenceSession, "map.onnx")
            from ai_edge_litert.interpreter import Interpreter, load_delegate
            assert "UINT16" in raises(libkern.UnsupportedError, Interpreter, "shorts.tflite")
            assert "takes no delegates" in raises(ValueError, load_delegate, "libedgetpu.so.1")"""
        self.assertEqual(self.warnings_of(program, "--no-fallback"), [])

    def test_a_runtime_that_was_imported_before_the_switch_serves_too(self):
        program = f"""
            import onnxruntime as real, ai_edge_litert.interpreter
            sys.path.insert(0, "{BUILD}/python")
            import libkern
            libkern.replace_runtimes()
            import onnxruntime as ort, ai_edge_litert.interpreter as litert
            assert ort is not real and litert.Interpreter is libkern.Interpreter
            session = ort.InferenceSession("session.onnx", real.SessionOptions())
            assert session.run(["total"], {{"x": X}}) == [3]
            ort.InferenceSession("map.onnx"), litert.Interpreter("shorts.tflite")"""
        self.assertEqual(len(self.warnings_of(program, python=["-E"])), 2)

    def test_a_refused_tflite_model_runs_on_the_real_runtime(self):
        first, second = self.warnings_of("""
            from tflite_runtime.interpreter import Delegate, Interpreter, InterpreterWithCustomOps
            from ai_edge_litert.interpreter import SignatureRunner
            on_kern = InterpreterWithCustomOps(model_path="plain.tflite")
            assert SignatureRunner(on_kern, "second")(x=X[0])["y"].tolist() == [-1, -2]
            assert not has_loaded("LiteRt")
            interpreter = Interpreter("shorts.tflite")
            interpreter.allocate_tensors()
            interpreter.tensor(0)()[:] = 1, 60000
            interpreter.invoke()
            assert interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).tolist() == [1, 60000]
            assert interpreter._get_ops_details()[0]["op_name"] == "CAST"
            interpreter = Interpreter("shared.tflite")
            first, second = map(interpreter.get_signature_runner, ("first", "second"))
            second(x=np.float32([0])), first(x=np.float32([5]))
            assert second(x=np.float32([0]))["y"] == -5
            raises(ValueError, Interpreter, None, b"no model at all")
            raises(OSError, Delegate, "libedgetpu.so.1")""")
        self.assertRegex(first, "shorts.tflite runs on LiteRT, and not on kern: .*UINT16")
        self.assertIn("several signatures share", second)

    def test_without_the_real_packages_kern_has_their_versions_and_refuses(self):
        alone = self.folder / "numpy alone"
        alone.mkdir()
        for part in Path(np.__file__).parents[1].glob("numpy*"):
            (alone / part.name).symlink_to(part)
        program = """
            import importlib.metadata, importlib.util
            sys.path = [folder for folder in sys.path if "site-packages" not in folder]
            assert importlib.util.find_spec("onnxruntime")
            version = importlib.metadata.version("onnxruntime")
            import libkern, onnxruntime as ort
            from onnxruntime.capi import _pybind_state
            assert version == ort.__version__ and importlib.metadata.version("ai-edge-litert")
            assert importlib.util.find_spec("onnxruntime") and _pybind_state.get_available_providers()
            raises(ImportError, importlib.import_module, "onnxruntime.quantization")
            raises(libkern.UnsupportedError, ort.InferenceSession, "map.onnx")"""
        self.assertEqual(self.warnings_of(program, PYTHONPATH=str(alone)), [])

    def test_children_that_python_spawns_are_switched_too(self):
        self.warnings_of("""
            import multiprocessing
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert "kern" in pool.apply(eval, ["__import__('onnxruntime').get_build_info()"])""")
