"""Unchanged packages give the same answers under `kern exec`, without loading their own runtime."""

import re
import unittest

import numpy as np
from package_models import GTCRN, gather
from package_runs import FOLDER, KERN_EXEC, report_of, start

RUNTIME = re.compile(r"onnxruntime|tensorflowlite_c")


def own_runtimes(report):
    return [path for path in report["libraries"] if RUNTIME.search(path) and "/kern/runtimes/" not in path]


class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        gather(FOLDER)

    def compare(self, name, tolerance=1e-3):
        """Numbers may differ by that share of the largest among their list."""
        expected, got = map(report_of, [start(name), start(name, (*KERN_EXEC, "--verbose"))])
        self.assertNotEqual(own_runtimes(expected), [])
        self.assertEqual(own_runtimes(got), [])
        self.assertRegex(got["errors"], r"kern: .* runs on kern")
        if isinstance(expected["answer"][0], str):
            self.assertEqual(got["answer"], expected["answer"])
            return got["answer"]
        for ours, theirs in zip(got["answer"], expected["answer"], strict=True):
            np.testing.assert_allclose(ours, theirs, 0, tolerance * np.abs(theirs).max())

    def test_fastembed(self):
        self.compare("fastembed")

    def test_onnx_asr(self):
        self.assertIn("lazy dog", self.compare("onnx_asr"))

    def test_nudenet(self):
        self.compare("nudenet", 1e-5)

    def test_piper_tts(self):
        self.compare("piper_tts")

    def test_sherpa_voice_detection(self):
        self.compare("sherpa_voice_detection")

    def test_sherpa_denoising(self):
        if not GTCRN.exists():
            print("SKIPPED: sherpa-onnx's denoising, since the zoo lacks gtcrn.onnx")
            self.skipTest("no model")
        self.compare("sherpa_denoising")

    def test_sherpa_speech_synthesis(self):
        self.compare("sherpa_speech_synthesis")

    def test_pymicro_wakeword(self):
        self.compare("pymicro_wakeword", 0.02)  # its scores are bytes

    def test_pyopen_wakeword(self):
        self.compare("pyopen_wakeword")
