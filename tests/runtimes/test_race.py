"""tools/race, on the small models."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from onnx_writer import OnnxWriter

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/core/model/fixtures"


def race(*arguments):
    return subprocess.run(
        [sys.executable, "-B", ROOT / "tools/race/race.py", "--seconds=0", *arguments],
        env=os.environ | {"PYTHONPATH": os.environ["KERN_BUILD"] + "/python"},
        capture_output=True,
        text=True,
    )


class Race(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.chart = self.folder / "chart.svg"

    def test_it_draws_the_sound_models_and_names_the_damaged_one(self):
        odd, damaged = self.folder / "<a> & $b$.tflite", self.folder / "cut.tflite"
        odd.write_bytes((FIXTURES / "every-block-s8/model.tflite").read_bytes())
        damaged.write_bytes(odd.read_bytes()[:999])
        models = [FIXTURES / "every-block-f32/model.tflite", damaged, odd, FIXTURES / "onnx-s8/model.onnx"]
        done = race("--chart", self.chart, "--without", "MNN", *models)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(
            done.stdout, r"(?s)cut.tflite +left out: .*Over LiteRT: .*of 2\).*Over ONNX Runtime: .*of 1\)"
        )
        self.assertLessEqual(
            {"every-block-f32", odd.name, "onnx-s8"}, set(ElementTree.parse(self.chart).getroot().itertext())
        )

    def test_open_axes_get_a_usual_size_or_the_given_one(self):
        w, path = OnnxWriter(17), self.folder / "open.onnx"
        x = w.input(np.ones((1, 3, 4, 4), np.float32), ["n", 3, "height", "width"])
        path.write_bytes(w.finish(w("Conv", x, np.ones((8, 3, 3, 3), np.float32))))
        done = race("--chart", self.chart, path)
        self.assertIn("gets --shape 1x3x224x224", done.stderr)
        self.assertRegex(done.stdout, r"(?s)Over ONNX Runtime: .*Over OpenVINO: .*Over MNN: ")
        self.assertIn("left out", race("--chart", self.chart, "--shape", "1x3x2x2", path).stdout)
