"""What a call from Python can ask for, and how it ends early."""

import os
import signal
import sys
import threading
import unittest

import numpy as np
from onnx_models import branches_model
from onnx_writer import OnnxWriter
from random_onnx import random_onnx

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern.onnxruntime
from libkern import Model


def endless_products(length):
    """Hours of work, in little memory. The length may be None."""
    w = OnnxWriter()
    y = x = w.input(np.zeros((4000, 4000), np.float32), [length, length])
    for _ in range(3000):
        y = w("MatMul", y, x)
    return w.finish(y)


class Calls(unittest.TestCase):
    def test_any_outputs_alone_are_those_of_a_whole_call(self):
        for seed in range(300):
            w, outputs = random_onnx(seed)
            model = Model(w.finish(*outputs), threads=1 + seed % 2)
            whole = model.run(w.feed)
            for name in outputs[: len(outputs) * (len(outputs) > 1)]:
                some = model.copy().run(w.feed, [name])
                self.assertEqual(
                    {k: y.tobytes() for k, y in some.items()}, {name: whole[name].tobytes()}, seed
                )
        self.assertRaisesRegex(ValueError, r"outputs are \[.*\], not \['y'\]", model.run, w.feed, ["y"])

    def test_a_session_takes_names_in_any_order_and_of_many_outputs(self):
        w = OnnxWriter()
        x = w.input(np.float32([1]))
        names = [w("Add", x, np.float32(i)) for i in range(100)]
        session = libkern.onnxruntime.InferenceSession(w.finish(*names))
        for places in [70], [99, 3, 99], [0, 63]:
            results = session.run([names[i] for i in places], w.feed)
            self.assertEqual([y.item() for y in results], [1 + i for i in places])

    def test_large_outputs_are_arrays_like_any_other(self):
        model, x = Model(branches_model()), np.arange(100000, dtype=np.float32)
        negated, doubled, _ = model(x, np.array(True), np.array(0))
        model(x + 1, np.array(False), np.array(0))
        del model
        doubled += negated
        np.testing.assert_array_equal(doubled, x, strict=True)
        self.assertTrue(doubled.flags.c_contiguous and doubled.flags.aligned)

    def test_a_profile_names_the_files_nodes(self):
        w = OnnxWriter()
        x = w.input(np.ones((1, 3, 8, 8), np.float32), [None, 3, 8, 8])
        pooled = w("GlobalMaxPool", w("Conv", x, np.ones((4, 3, 1, 1), np.float32), name="stem/conv"))
        model = Model(w.finish(pooled))
        for batch in 1, 2:
            model(x := np.ones((batch, 3, 8, 8), np.float32))
            steps = model.profile(x)
            self.assertEqual(
                {(s.node, s.operator) for s in steps}, {("stem/conv", "Conv"), (pooled, "GlobalMaxPool")}
            )
            self.assertTrue(
                all(s.seconds >= 0 for s in steps) and any(s.operator == "Conv" and s.kernel for s in steps)
            )

    def interrupt_soon(self, handler):
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, handler))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()

    def test_ctrl_c_ends_a_long_run(self):
        for length, threads in (4000, 1), (None, 2):
            model = Model(endless_products(length), threads)
            with self.assertRaises(KeyboardInterrupt):
                self.interrupt_soon(signal.default_int_handler)
                model(np.zeros((4000, 4000), np.float32))
        self.assertEqual(model(np.float32([[1]]))[0].tolist(), [[1]])

    def test_a_run_goes_on_if_the_handler_raises_nothing(self):
        model, x, handled = Model(endless_products(None)), np.eye(256, dtype=np.float32), []
        self.interrupt_soon(lambda *_: handled.append(True))
        while not handled:
            np.testing.assert_array_equal(model(x)[0], x)
