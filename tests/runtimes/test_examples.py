"""The whole programs in docs/examples, on small models and on the published ones that they are for."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import wave
from pathlib import Path

import numpy as np
from detector_models import detector, detector_input
from onnx import helper
from onnx_writer import OnnxWriter, declare
from package_models import gather
from package_programs import RATE, SENTENCES, speech
from package_runs import BUILD, FOLDER
from PIL import Image
from tflite_writer import run_in_litert

ROOT = Path(__file__).parents[2]
EXAMPLES, ZOO = ROOT / "docs/examples", ROOT.parent / "shared/zoo"
# Tells at exit how often the program has allocated.
COUNTING = """
#include <stdio.h>
static int count;
#define COUNTED(name, real, parameters, ...) \\
  void *real parameters; void *name parameters { return count++, real(__VA_ARGS__); }
COUNTED(malloc, __libc_malloc, (size_t n), n)
COUNTED(calloc, __libc_calloc, (size_t n, size_t size), n, size)
COUNTED(realloc, __libc_realloc, (void *old, size_t n), old, n)
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t n), alignment, n)
int posix_memalign(void **to, size_t alignment, size_t n) { return !(*to = aligned_alloc(alignment, n)); }
__attribute__((destructor)) static void tell(void) { fprintf(stderr, "%d", count); }
"""


def loudness_detector():
    """It has Silero VAD's names in another order, and hears speech while a running mean is loud."""
    w = OnnxWriter()
    w.inputs = [
        declare("sr", np.int64, []),
        declare("state", shape=[2, 1, 128]),
        declare("input", shape=[1, "n"]),
    ]
    state = w("Div", w("Add", "state", w("ReduceMax", "input")), np.float32(2))
    w.nodes += [
        helper.make_node("Identity", [state], ["stateN"]),
        helper.make_node("ReduceMax", [state], ["output"]),
    ]
    return w.finish("stateN", "output")


class Examples(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def compiled(self, name, *flags):
        subprocess.run(["cc", "-O2", f"-I{ROOT}/include", *flags, "-o", self.folder / name], check=True)
        return self.folder / name

    def run_example(self, name, model, content, status=0, **environment):
        if isinstance(model, bytes):
            (self.folder / "model").write_bytes(model)
            model = self.folder / "model"
        program = self.compiled(
            name, EXAMPLES / f"{name}.c", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lkern"
        )
        done = subprocess.run(
            [program, model], input=content, capture_output=True, env=os.environ | environment
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout.decode(), done.stderr.decode()

    def assert_detects_as_litert(self, model, pictures, tolerance):
        printed, _ = self.run_example("detect", model, b"".join(x.tobytes() for x in pictures))
        expected = []
        for number, x in enumerate(pictures):
            [boxes], [classes], [scores], _ = run_in_litert(model, [x], False)
            expected += [
                (number, c, s, *box[[1, 0, 3, 2]])
                for box, c, s in zip(boxes, classes, scores, strict=True)
                if s >= 0.5
            ]
        self.assertGreaterEqual(len(expected), len(pictures))
        np.testing.assert_allclose(np.loadtxt(printed.splitlines(), ndmin=2), expected, 0, tolerance)

    def test_the_detector(self):
        w, x, outputs = detector(1, np.uint8, max_classes_per_detection=1)
        model = w.finish([x], outputs)
        self.assert_detects_as_litert(model, [detector_input(seed, x) for seed in range(3)], 1e-3)
        self.assertIn("cut short", self.run_example("detect", model, b"abc", 1)[1])
        self.assertIn("takes a detector", self.run_example("detect", loudness_detector(), b"", 1)[1])

    def test_the_detector_finds_a_person(self):
        model, picture = ZOO / "files/ssd-mobilenet-v1-u8.tflite", ZOO / "portrait.png"
        if not model.exists():
            self.skipTest(f"{model} is absent")
        pixels = np.array(Image.open(picture).convert("RGB").resize((300, 300)))
        self.assert_detects_as_litert(model.read_bytes(), [pixels[np.newaxis]], 0.03)

    def test_the_voice_detector_passes_its_state_on(self):
        """The mean passes 0.5 with the second loud frame, and 0.35 with the second that has only silence."""
        sound = np.repeat(np.float32([0, 0.9, 0]), 5 * 512)
        printed, _ = self.run_example("voice", loudness_detector(), sound.tobytes())
        self.assertEqual(printed, "0.23 s: speech starts\n0.42 s: speech stops\n")
        w = OnnxWriter()
        _, said = self.run_example("voice", w.finish(w("Neg", w.input(sound))), b"", 1)
        self.assertEqual(said, 'the model has no input named "input"; it has "t0"\n')

    def test_the_voice_detector_hears_each_sentence_without_allocating(self):
        gather(FOLDER)
        (self.folder / "counting.c").write_text(COUNTING)
        counting = self.compiled("counting.so", self.folder / "counting.c", "-shared", "-fPIC")
        (printed, allocations), (_, without_sound) = (
            self.run_example("voice", FOLDER / "silero_vad.onnx", sound, LD_PRELOAD=counting)
            for sound in (speech(FOLDER).tobytes(), b"")
        )
        times = np.float32(re.findall(r"(\S+) s: speech starts\n(\S+) s: speech stops", printed))
        self.assertEqual(np.sum(times[1:, 0] - times[:-1, 1] > 1.5), len(SENTENCES) - 1, printed)
        self.assertEqual(int(allocations), int(without_sound) + 1)  # the buffer of stdout

    def test_transcribing(self):
        gather(FOLDER)
        with wave.open(str(self.folder / "speech.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(np.int16(speech(FOLDER)[: 4 * RATE] * 32767).tobytes())
        command = [sys.executable, "-B", EXAMPLES / "transcribe.py", self.folder / "speech.wav"]
        said = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONPATH": BUILD / "python"})
        self.assertEqual(said.strip(), SENTENCES[0])


if __name__ == "__main__":
    unittest.main()
