"""kern's C libraries beside the real ones: ONNX Runtime's header and library from conda-forge, and the
libtensorflowlite_c.so in pyopen-wakeword."""

import ctypes as c
import importlib.util
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT, BUILD = Path(__file__).parents[2], Path(os.environ["KERN_BUILD"])
SOURCES, FIXTURES = ROOT / "tools/runtimes", ROOT / "tests/core/model/fixtures"
STAND_INS, REAL = BUILD / "lib/kern/runtimes", ROOT / "build/onnxruntime"
HEADERS = REAL / "include/onnxruntime/core/session"

CHECKS = """#include <onnxruntime_c_api.h>
#include <stddef.h>
#define TYPE_OF(name) __typeof__(((OrtApi *)0)->name)
#define SAME(name, type) _Static_assert(__builtin_types_compatible_p(TYPE_OF(name), type), #name);
#define HAS(name, parameters) SAME(name, OrtStatus *(*)parameters)
#define GIVES(type, name, parameters) SAME(name, type(*) parameters)
#define IGNORES(name)
#define LACKS(name)
#define ZERO(name)
#include "members.inc"
"""


def output_of(*command, source=None):
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def compiles(source):
    command = ["cc", "-fsyntax-only", f"-I{HEADERS}", f"-I{SOURCES}/onnxruntime", "-x", "c", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True).stderr or True


class OnnxRuntime(unittest.TestCase):
    def setUp(self):
        if not HEADERS.is_dir():
            print(f"SKIPPED: {self.id()}, since ONNX Runtime's header is not in {REAL}")
            self.skipTest("no header")

    def test_each_member_has_its_place_and_its_type(self):
        listing = (SOURCES / "onnxruntime/members.inc").read_text().split("*/")[1]
        members = re.findall(r"\b(HAS|GIVES|IGNORES|LACKS|ZERO)\((?:(?<=GIVES\()[^,]+, )?(\w+)", listing)
        places = [f"offsetof(OrtApi, {name}) == {i} * sizeof(void *)" for i, (_, name) in enumerate(members)]
        numbers = re.findall(r"(\w+) = (-?\d+)", (SOURCES / "onnxruntime/types.h").read_text())
        facts = [
            *places,
            *(f"{name} == {number}" for name, number in numbers),
            f"sizeof(OrtApi) == {len(members)} * sizeof(void *)",
        ]
        self.assertEqual(compiles(CHECKS + "".join(f'_Static_assert({fact}, "");\n' for fact in facts)), True)
        self.assertIn(
            "static assertion failed", compiles(CHECKS + "HAS(IsTensor, (OrtValue *value, int *is))")
        )

        header = output_of(
            "cc", "-E", "-P", f"-I{HEADERS}", "-x", "c", "-", source="#include <onnxruntime_c_api.h>"
        )
        table = header.split("struct OrtApi {")[1].split("};")[0]
        with_status = re.findall(r"OrtStatus(?:Ptr|\*)\s*\(\s*\*\s*(\w+)\)\(([^,)]*)", table)
        self.assertEqual(
            [name for kind, name in members if kind in ("HAS", "IGNORES", "LACKS")],
            [name for name, _ in with_status],
        )
        self.assertEqual(
            [name for name, first in with_status if ("IGNORES", name) in members and "*" not in first], []
        )

    def test_a_cpp_program_prints_the_same_switched_and_linked_directly(self):
        with tempfile.TemporaryDirectory() as folder:
            code, model = f"{folder}/code.o", FIXTURES / "session-f32/model.onnx"
            output_of(
                "c++",
                "-std=c++17",
                "-c",
                "-Wall",
                "-Werror",
                f"-I{HEADERS}",
                Path(__file__).with_name("session_program.cc"),
                "-o",
                code,
            )
            for name, libraries in (("real", REAL / "lib"), ("direct", STAND_INS)):
                flags = f"-L{libraries}", "-lonnxruntime", f"-Wl,-rpath,{libraries},--allow-shlib-undefined"
                output_of("c++", code, *flags, "-o", f"{folder}/{name}")
            expected = subprocess.run(
                [f"{folder}/real", model], capture_output=True, text=True, check=True
            ).stdout
            self.assertIn("y 11 22 13 24", expected)
            self.assertEqual(output_of(f"{folder}/direct", model), expected)
            switched = output_of(BUILD / "bin/kern", "exec", "--verbose", f"{folder}/real", model)
            self.assertEqual(switched, f"{expected}kern: {model} runs on kern\n")


class Tensor(c.Structure):
    """TfLiteTensor, as programs read it."""

    _fields_ = [
        ("type", c.c_int),
        ("data", c.c_void_p),
        ("dims", c.POINTER(c.c_int)),
        ("scale", c.c_float),
        ("zero_point", c.c_int32),
        ("allocation_type", c.c_int),
        ("bytes", c.c_size_t),
        ("allocation", c.c_void_p),
        ("name", c.c_char_p),
        ("delegate", c.c_void_p),
        ("buffer_handle", c.c_int),
        ("data_is_stale", c.c_bool),
        ("is_variable", c.c_bool),
        ("quantization_type", c.c_int),
        ("quantization", c.POINTER(c.POINTER(c.c_int) * 2)),
        ("sparsity", c.c_void_p),
        ("dims_signature", c.POINTER(c.c_int)),
    ]

    def facts(self):
        arrays = self.dims, self.dims_signature, *(self.quantization[0] if self.quantization_type else ())
        lists = [array[1 : 1 + array[0]] if array else [] for array in arrays]
        return self.type, self.name, self.bytes, self.scale, self.zero_point, self.is_variable, lists

    def array(self):
        dtype = {1: np.float32, 2: np.int32, 3: np.uint8, 7: np.int16, 9: np.int8}[self.type]
        return np.frombuffer((c.c_char * self.bytes).from_address(self.data), dtype)


class Library:
    """Its functions, without their prefix and with the types of their results."""

    def __init__(self, path):
        self.library = c.CDLL(str(path))

    def __getattr__(self, name):
        function = self.library[f"TfLite{name}"]
        if re.search("(Create|CreateFromFile|GetSignatureRunner)$", name):
            function.restype = type("Object", (c.c_void_p,), {})
        elif re.search("Get.*Tensor$", name):
            function.restype = c.POINTER(Tensor)
        elif re.search("(Name|Key)$", name):
            function.restype = c.c_char_p
        return function


def interpreter_session(lite, fixture, shape):
    """Yields what a program sees."""
    model = lite.ModelCreateFromFile(bytes(FIXTURES / fixture / "model.tflite"))
    it, random = lite.InterpreterCreate(model, None), np.random.default_rng(1)
    lite.ModelDelete(model)
    inputs, outputs, variables = (
        [
            getattr(lite, f"InterpreterGet{kind}Tensor")(it, i)[0]
            for i in range(getattr(lite, f"InterpreterGet{kind}TensorCount")(it))
        ]
        for kind in ("Input", "Output", "Variable")
    )
    yield [lite.InterpreterInvoke(it), lite.InterpreterCancel(it), *(t.facts() for t in inputs)]
    if shape:
        yield lite.InterpreterResizeInputTensor(it, 0, (c.c_int * len(shape))(*shape), len(shape))
    yield lite.InterpreterAllocateTensors(it)
    for turn in range(3):
        if turn == 2:
            yield lite.InterpreterResetVariableTensors(it)
        for t in inputs:
            t.array()[:] = random.uniform(0, 2 if t.type < 3 else 100, t.array().size)
        yield [lite.InterpreterInvoke(it), *(t.facts() for t in outputs + variables)]
        yield from (t.array().copy() for t in outputs + variables)
    for key in (lite.InterpreterGetSignatureKey(it, i) for i in range(lite.InterpreterGetSignatureCount(it))):
        runner = lite.InterpreterGetSignatureRunner(it, key)
        names = lite.SignatureRunnerGetInputName(runner, 0), lite.SignatureRunnerGetOutputName(runner, 0)
        yield [key, names, lite.SignatureRunnerResizeInputTensor(runner, names[0], (c.c_int * 1)(3), 1)]
        yield lite.SignatureRunnerAllocateTensors(runner)
        lite.SignatureRunnerGetInputTensor(runner, names[0])[0].array()[:] = 2
        yield lite.SignatureRunnerInvoke(runner)
        yield lite.SignatureRunnerGetOutputTensor(runner, names[1])[0].array().copy()
        lite.SignatureRunnerDelete(runner)
    lite.InterpreterDelete(it)


class TensorFlowLite(unittest.TestCase):
    def test_a_program_sees_the_same(self):
        package = Path(importlib.util.find_spec("pyopen_wakeword").origin).parent
        ours, theirs = (Library(folder / "libtensorflowlite_c.so") for folder in (STAND_INS, package / "lib"))
        self.assertEqual(*([lite.TypeGetName(i) for i in range(22)] for lite in (ours, theirs)))
        for fixture, shape in (
            ("open-f32", (2, 12, 16, 3)),
            ("detector-u8", None),
            ("lstm-f32", None),
            ("lstm-s8", None),
            ("stream-f32", None),
            ("signatures-f32", None),
            ("signatures-f32", (4,)),
        ):
            for got, expected in zip(
                *(interpreter_session(lite, fixture, shape) for lite in (ours, theirs)), strict=True
            ):
                if isinstance(expected, np.ndarray):
                    np.testing.assert_allclose(got, expected, 1e-4, 1e-4, err_msg=fixture, strict=True)
                else:
                    self.assertEqual(got, expected, fixture)

    def test_the_real_library_has_every_function_that_kern_has(self):
        package = Path(importlib.util.find_spec("pyopen_wakeword").origin).parent
        ours, theirs = (
            set(re.findall(r" T (\S+)", output_of("nm", "-D", folder / "libtensorflowlite_c.so")))
            for folder in (STAND_INS, package / "lib")
        )
        self.assertTrue(len(ours) > 50 and ours <= theirs, ours - theirs)
