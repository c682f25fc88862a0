"""tools/race, on the small models."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/core/model/fixtures"


class Race(unittest.TestCase):
    def test_it_draws_the_sound_models_and_names_the_damaged_one(self):
        with tempfile.TemporaryDirectory() as name:
            chart, odd, damaged = (Path(name) / f for f in ("chart.svg", "<a> & $b$.tflite", "cut.tflite"))
            odd.write_bytes((FIXTURES / "every-block-s8/model.tflite").read_bytes())
            damaged.write_bytes(odd.read_bytes()[:999])
            models = [FIXTURES / "every-block-f32/model.tflite", damaged, odd]
            done = subprocess.run(
                [sys.executable, "-B", ROOT / "tools/race/race.py", "--seconds=0", "--chart", chart, *models],
                env=os.environ | {"PYTHONPATH": os.environ["KERN_BUILD"] + "/python"},
                capture_output=True,
                text=True,
            )
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertRegex(done.stdout, r"(?s)cut +left out: .*Quantized: .* LiteRT.*Float: .* LiteRT")
            self.assertLessEqual(
                {"every-block-f32", "<a> & $b$"}, set(ElementTree.parse(chart).getroot().itertext())
            )
