"""libkern.onnxruntime beside the real one, in the calls beyond a plain run. Most tests run on both."""

import functools
import os
import queue
import sys
import tempfile
import threading
import unittest

import numpy as np
import onnx
from onnx_models import long_model, session_model
from onnx_writer import OnnxWriter, declare, onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as real_errors
from random_onnx import STEPS, random_onnx

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern
import libkern.onnxruntime as kern
from libkern.onnxruntime.capi import _pybind_state as kern_errors

X, Y = np.float32([[1, 2], [3, 4]]), np.float32([[11, 22], [13, 24]])
onnxruntime.set_default_logger_severity(4)


def on_both(test):
    @functools.wraps(test)
    def run(self):
        for module, errors in ((kern, kern_errors), (onnxruntime, real_errors)):
            with self.subTest(module.__name__):
                test(self, module, errors)

    return run


def described(arguments):
    return [(t.name, t.type, t.shape) for t in arguments]


class Values(unittest.TestCase):
    @on_both
    def test_a_value_shares_the_memory_of_its_array(self, module, errors):
        x = X.copy()
        value = module.OrtValue.ortvalue_from_numpy(x)
        facts = value.shape(), value.data_type(), value.element_type(), value.tensor_size_in_bytes()
        self.assertEqual((*facts, value.device_name()), ([2, 2], "tensor(float)", 1, 16, "cpu"))
        self.assertTrue(value.is_tensor() and value.has_value() and not value.is_tensor_sequence())
        self.assertEqual(value.data_ptr(), x.ctypes.data)
        value.update_inplace(Y)
        np.testing.assert_equal([x, np.asarray(value), module.OrtValue.from_dlpack(x).numpy()], [Y] * 3)
        for element_type, name in ((7, "int64"), (np.float64, "double"), (np.float16, "float16")):
            made = module.OrtValue.ortvalue_from_shape_and_type([3, 0], element_type)
            self.assertEqual((made.data_type(), made.shape()), (f"tensor({name})", [3, 0]))
        self.assertRaises((ValueError, RuntimeError), module.OrtValue.ortvalue_from_numpy, x, "cuda")

    @on_both
    def test_runs_take_and_give_values(self, module, errors):
        session, feed = (
            module.InferenceSession(session_model()),
            {"x": module.OrtValue.ortvalue_from_numpy(X)},
        )
        np.testing.assert_equal([y.numpy() for y in session.run_with_ort_values(None, feed)], [Y, 10])
        np.testing.assert_equal(session.run(["y"], feed), [Y])

    @on_both
    def test_a_binding_reads_and_writes_the_callers_memory(self, module, errors):
        session, x, y = module.InferenceSession(session_model()), X.copy(), np.zeros_like(Y)
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
        binding.bind_output("total")
        binding.bind_output("y", "cpu", 0, 1, y.shape, y.ctypes.data)
        x += 1
        session.run_with_iobinding(binding)
        total, bound = binding.get_outputs()
        np.testing.assert_equal([y, total.numpy(), bound.data_ptr()], [Y + 1, 14, y.ctypes.data])
        self.assertFalse(np.shares_memory(binding.copy_outputs_to_cpu()[1], y))

        binding.clear_binding_outputs()
        binding.bind_ortvalue_output("y", module.OrtValue.ortvalue_from_numpy(x))
        session.run_with_iobinding(binding)
        np.testing.assert_equal(x, Y + 1)
        self.assertRaises(RuntimeError, binding.bind_cpu_input, "absent", x)

    def test_bound_memory_that_does_not_fit_is_refused_and_untouched(self):
        session = kern.InferenceSession(session_model())
        for x, y in (
            (X, np.ones((1, 4), np.float32)),
            (X, np.ones((2, 2))),
            (X[:0], np.ones((1, 2), np.float32)),
        ):
            binding = session.io_binding()
            binding.bind_cpu_input("x", x)
            binding.bind_ortvalue_output("y", kern.OrtValue.ortvalue_from_numpy(y))
            self.assertRaisesRegex(
                kern_errors.InvalidArgument, '"y" has another', session.run_with_iobinding, binding
            )
            self.assertTrue((y == 1).all())
        self.assertRaisesRegex(ValueError, "address 0", binding.bind_input, "x", "cpu", 0, 1, [1, 2], 0)
        self.assertRaisesRegex(
            ValueError, "another session", kern.InferenceSession(session_model()).run_with_iobinding, binding
        )


class Runs(unittest.TestCase):
    @on_both
    def test_terminating_stops_a_run_and_the_next_ones(self, module, errors):
        session, options = module.InferenceSession(long_model()), module.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self.assertEqual(options.get_run_config_entry("memory.enable_memory_arena_shrinkage"), "cpu:0")
        threading.Timer(0.05, setattr, (options, "terminate", True)).start()
        for count in (10**6, 1):
            feed = {"t0": np.ones(2**18, np.float32), "t1": np.array(count)}
            self.assertRaisesRegex(errors.Fail, "terminate flag", session.run, None, feed, options)
        options.terminate = False
        np.testing.assert_allclose(session.run(None, feed, options)[0], np.tanh(1), 1e-6)

    @on_both
    def test_a_run_in_the_background_calls_back(self, module, errors):
        options, calls = module.SessionOptions(), queue.Queue()
        options.intra_op_num_threads = 2
        session = module.InferenceSession(session_model(), options)
        session.run_async(["y"], {"x": X}, lambda *arguments: calls.put(arguments), "mine")
        np.testing.assert_equal(calls.get(timeout=60), ([Y], "mine", ""))
        session.run_async(["y"], {"x": X[0]}, lambda *arguments: calls.put(arguments), None)
        self.assertRegex(calls.get(timeout=60)[2], "x")
        self.assertRaises(ValueError, session.run_async, ["y"], {}, print, None)

    @on_both
    def test_initializers_can_be_fed_unless_the_file_is_too_old(self, module, errors):
        session = module.InferenceSession(session_model())
        expected = [("bias", "tensor(float)", [2]), ("scale", "tensor(float)", [])]
        self.assertEqual(described(session.get_overridable_initializers()), expected)
        bias, scale = np.float32([5, 6]), np.array(2, np.float32)
        for feed, y in (({"bias": bias}, X + bias), ({"scale": scale, "bias": bias}, 2 * X + bias), ({}, Y)):
            np.testing.assert_equal(session.run(["y"], feed | {"x": X}), [y])
        old = onnx.load_from_string(session_model())
        old.ir_version = 3
        session = module.InferenceSession(old.SerializeToString())
        self.assertEqual(session.get_overridable_initializers(), [])
        self.assertRaises(errors.InvalidArgument, session.run, None, {"x": X, "bias": bias})

    def test_an_initializer_that_cannot_be_fed_leaves_the_others_as_they_are(self):
        w, expected = OnnxWriter(), []
        y = w.input(X)
        for _ in range(6):
            unused, bias = w.name_of(np.float32([1])), w.name_of(np.float32([5, 6]))
            w.inputs += [declare(unused, shape=[1] * 9), declare(bias, shape=[2])]
            y = w("Add", y, bias)
            expected.append((bias, "tensor(float)", [2]))
        session = kern.InferenceSession(w.finish(declare(y)))
        self.assertEqual(described(session.get_overridable_initializers()), expected)

    def test_weights_that_are_fed_take_the_place_of_packed_ones(self):
        w, random = OnnxWriter(), np.random.default_rng(1)
        x, weights = w.input(np.ones((1, 8, 6, 6), np.float32)), w.name_of(np.ones((8, 8, 3, 3), np.float16))
        w.inputs.append(declare(weights, np.float16, (8, 8, 3, 3)))
        content = w.finish(declare(w("Conv", x, w("Cast", weights, to=1))))
        sessions = [module.InferenceSession(content) for module in (kern, onnxruntime)]
        for _ in range(2):
            feed = w.feed | {weights: np.float16(random.normal(size=(8, 8, 3, 3)))}
            np.testing.assert_allclose(*(session.run(None, feed) for session in sessions), 1e-4, 1e-4)

    def test_a_seed_makes_sessions_repeat_their_random_numbers(self):
        def draw():
            return (
                kern.InferenceSession(long_model()).run(["t3"], {"t0": X[0], "t1": np.array(0)})[0].tolist()
            )

        self.assertNotEqual(draw(), draw())
        self.addCleanup(setattr, kern._functions.SETTINGS, "seed", None)
        kern.set_seed(0)
        self.assertEqual(draw(), draw())

    def test_runs_with_random_numbers_neither_wait_for_each_other_nor_repeat(self):
        self.addCleanup(setattr, kern._functions.SETTINGS, "seed", None)
        kern.set_seed(1)
        session, options, ends = kern.InferenceSession(long_model()), kern.RunOptions(), queue.Queue()
        short, endless = ({"t0": np.ones(2**18, np.float32), "t1": np.array(count)} for count in (0, 10**6))
        drawn = [session.run(["t3"], short)[0][0]]
        session.run_async(None, endless, lambda *arguments: ends.put(arguments[2]), None, options)
        drawn += [session.run(["t3"], short)[0][0] for _ in range(20)]
        options.terminate = True
        self.assertIn("terminate", ends.get(timeout=60))
        self.assertEqual(len(set(drawn)), len(drawn))

    @on_both
    def test_faults_raise_the_same_exceptions(self, module, errors):
        session, w = module.InferenceSession(session_model()), OnnxWriter()
        x = w.input(X, ["n", 2])
        gathering = module.InferenceSession(w.finish(w("Gather", x, [2])))
        reshaping = module.InferenceSession(w.finish(w("Reshape", x, [3])))
        faults = [
            (errors.NoSuchFile, module.InferenceSession, "absent.onnx"),
            (errors.InvalidProtobuf, module.InferenceSession, session_model()[:50]),
            (errors.Fail, module.InferenceSession, w.finish(w("Unheard", x, domain="local"))),
            (TypeError, module.InferenceSession, 5),
            (ValueError, session.run, None, {}),
            (errors.InvalidArgument, session.run, None, {"x": X, "z": X}),
            (errors.InvalidArgument, session.run, ["z"], {"x": X}),
            (errors.InvalidArgument, session.run, None, {"x": X[0]}),
            (errors.InvalidArgument, session.run, None, {"x": np.float64(X)}),
            (errors.InvalidArgument, gathering.run, None, w.feed),
            ((errors.Fail, errors.RuntimeException), reshaping.run, None, w.feed),
        ]
        for fault in faults:
            self.assertRaises(*fault)

    def test_they_are_libkerns_exceptions_too(self):
        session = kern.InferenceSession(session_model())
        self.assertRaises(FileNotFoundError, kern.InferenceSession, "absent.onnx")
        self.assertRaises(TypeError, session.run, None, {"x": np.float64(X)})
        names = [
            name
            for name, value in vars(real_errors).items()
            if isinstance(value, type) and issubclass(value, Exception)
        ]
        self.assertEqual([name for name in names if not hasattr(kern_errors, name)], [])


class Options(unittest.TestCase):
    @on_both
    def test_an_override_fixes_a_free_dimension(self, module, errors):
        for kind, name in (("name", "batch"), ("denotation", "DATA_BATCH")):
            options = module.SessionOptions()
            getattr(options, f"add_free_dimension_override_by_{kind}")(name, 2)
            session = module.InferenceSession(session_model(), options)
            self.assertEqual(
                [t.shape for t in session.get_inputs() + session.get_outputs()], [[2, 2], [2, 2], []]
            )
            np.testing.assert_equal(session.run(["y"], {"x": X}), [Y])
            self.assertRaises(errors.InvalidArgument, session.run, None, {"x": X[:1]})

    def test_what_would_change_a_result_is_refused(self):
        value = kern.OrtValue.ortvalue_from_numpy(X[0])
        for method, *arguments in (
            ("add_initializer", "bias", value),
            ("add_external_initializers", ["bias"], [value]),
            ("add_session_config_entry", "session.gqa_value_layout", "BNHS"),
        ):
            getattr(options := kern.SessionOptions(), method)(*arguments)
            self.assertRaisesRegex(
                libkern.UnsupportedError, "kern lacks", kern.InferenceSession, session_model(), options
            )
        (options := kern.RunOptions()).add_active_adapter(object())
        session = kern.InferenceSession(session_model())
        self.assertRaisesRegex(kern_errors.NotImplemented, "LoRA", session.run, None, {"x": X}, options)

    def test_the_options_have_the_real_fields_and_defaults(self):
        for name in ("SessionOptions", "RunOptions"):
            ours, theirs = getattr(kern, name)(), getattr(onnxruntime, name)()
            for field in (f for f in dir(theirs) if f[0] != "_" and not callable(getattr(theirs, f))):
                value = getattr(theirs, field)
                self.assertEqual(getattr(ours, field), getattr(value, "value", value), field)

    def test_a_file_that_has_changed_is_not_read_again(self):
        with tempfile.NamedTemporaryFile() as file:
            file.write(session_model())
            file.flush()
            session = kern.InferenceSession(file.name)
            os.utime(file.name, (1, 1))
            self.assertRaisesRegex(kern_errors.Fail, "has changed", session.run, None, {"x": X, "bias": X[0]})


class Shapes(unittest.TestCase):
    @on_both
    def test_what_the_file_leaves_open_is_inferred(self, module, errors):
        w = OnnxWriter()
        x = w.input(np.ones((1, 3, 8, 8), np.float32), ["batch", 3, None, None])
        y = w("Conv", x, np.ones((5, 3, 1, 1), np.float32))
        outputs = [
            declare(y),
            declare(w("Transpose", y, perm=[2, 1, 3, 0]), shape=[None, "stale", "own", None]),
            declare(w("Shape", y), np.int64),
            declare(w("Cast", w("GlobalAveragePool", y), to=11), np.float64, [None, None, 1, None]),
        ]
        shapes = [["batch", 5, None, None], [None, 5, "own", "batch"], [4], ["batch", 5, 1, 1]]
        found = module.InferenceSession(w.finish(*outputs)).get_outputs()
        self.assertEqual([t.shape for t in found], shapes)
        self.assertEqual(found[3].type, "tensor(double)")

    def test_a_size_that_changes_only_seldom_is_not_called_fixed(self):
        w = OnnxWriter()
        x = w.input(np.ones(8, np.float32), ["n"])
        outputs = w("Slice", x, [0], [5]), w("Slice", x, [0], [2**31], [0], [50000]), w("Squeeze", x)
        self.assertEqual(
            [t.shape for t in kern.InferenceSession(w.finish(*outputs)).get_outputs()], [[None], [None], []]
        )

    def test_inferred_shapes_are_those_of_runs(self):
        for seed in range(40):
            w, outputs = random_onnx(seed, STEPS, 21)
            session = kern.InferenceSession(w.finish(*outputs))
            for t, y in zip(session.get_outputs(), session.run(None, w.feed), strict=True):
                fixed = [n if isinstance(n, int) else y.shape[axis] for axis, n in enumerate(t.shape)]
                self.assertIn(fixed, ([], list(y.shape)), seed)
