"""A program for `kern exec` that uses both runtimes, each in Python and through its C library."""

import ctypes
from pathlib import Path

import numpy as np
import onnxruntime
from tflite_runtime.interpreter import Interpreter

FIXTURES = Path(__file__).parents[1] / "core/model/fixtures"
TFLITE = FIXTURES / "signatures-f32/model.tflite"

session = onnxruntime.InferenceSession(FIXTURES / "session-f32/model.onnx")
assert session.run(["total"], {"x": np.float32([[1, 2]])}) == [3]
assert Interpreter(TFLITE).get_signature_runner("second")(x=np.float32([4])) == {"y": -4}

assert ctypes.CDLL("libonnxruntime.so").OrtGetApiBase()
library = ctypes.CDLL("libtensorflowlite_c.so")
library.TfLiteModelCreateFromFile.restype = library.TfLiteInterpreterCreate.restype = ctypes.c_void_p
assert library.TfLiteInterpreterCreate(
    ctypes.c_void_p(library.TfLiteModelCreateFromFile(bytes(TFLITE))), None
)
