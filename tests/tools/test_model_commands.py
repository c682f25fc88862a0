"""The kern command on models."""

import json
import shutil
import struct
import tempfile
import unittest
import zlib
from array import array
from pathlib import Path

from command import BUILD, QUICK, benchmarks, copy_of_build, kern

OWN = Path(__file__).parents[1] / "core/model/fixtures"
TRAINED = Path(__file__).parents[3] / "shared/models"
FLOATS, BYTES = (OWN / f"every-layer-{name}/model.tflite" for name in ("f32", "s8"))
SHAPE = (5, 4, 3)  # of their input
PIXELS = bytes(i * 37 % 256 for i in range(60))


def npy(data, kind, shape=SHAPE, transposed=False):
    header = f"{{'descr': '{kind}', 'fortran_order': {transposed}, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(data)


def png(pixels, width):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = [b"\0" + pixels[at : at + 3 * width] for at in range(0, len(pixels), 3 * width)]
    parts = (
        b"IHDR" + struct.pack(">IIBBBBB", width, len(rows), 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(rows)),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))


def floats_in(path):
    content = path.read_bytes()
    return array("f", content[10 + struct.unpack_from("<H", content, 8)[0] :])


class ModelCommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def file(self, content, name="input"):
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def top(self, model, content, *options, status=0):
        """Without the line on how a picture was prepared."""
        printed = kern("run", model, self.file(content), "--top", "5", *options, status=status)
        return (
            printed.removeprefix(f"{self.folder}/input: ").partition("\n")[2]
            if status == 0 and b"PNG" in content[:4]
            else printed
        )

    def test_outputs_are_written_as_npy(self):
        kern("run", FLOATS, FLOATS.parent / "input.npy", "--output", self.folder / "out")
        expected = floats_in(FLOATS.parent / "output0.npy")
        for ours, theirs in zip(floats_in(self.folder / "out/output0.npy"), expected, strict=True):
            self.assertAlmostEqual(ours, theirs, 4)
        self.assertIn(
            f"'shape': ({len(expected)}, )".encode(), (self.folder / "out/output0.npy").read_bytes()
        )
        first = kern("run", FLOATS, FLOATS.parent / "input.npy", "--top", "1").split()
        self.assertEqual(expected[int(first[1])], max(expected))

    def test_every_form_of_an_input_gives_the_same_result(self):
        values = [p / 255 * 2 - 1 for p in PIXELS]
        expected = self.top(FLOATS, npy(array("f", values), "<f4"))
        columns = [values[(y * 4 + x) * 3 + c] for c in range(3) for x in range(4) for y in range(5)]
        self.assertEqual(self.top(FLOATS, npy(array("d", values), "<f8", (1, *SHAPE))), expected)
        self.assertEqual(self.top(FLOATS, npy(array("f", columns), "<f4", transposed=True)), expected)
        self.assertEqual(self.top(FLOATS, png(PIXELS, 4), "--range", "-1,1"), expected)
        self.assertEqual(
            self.top(FLOATS, png(PIXELS, 4), "--range", "0,255"),
            self.top(FLOATS, npy(array("f", list(PIXELS)), "<f4")),
        )
        self.assertEqual(
            self.top(BYTES, png(PIXELS, 4)), self.top(BYTES, npy([p ^ 128 for p in PIXELS], "|i1"))
        )
        self.assertEqual(
            self.top(BYTES, png(b"\x10\x80\xf0" * 900, 30)), self.top(BYTES, png(b"\x10\x80\xf0" * 20, 4))
        )

    def test_labels_read_alike_however_they_were_saved(self):
        count = len(floats_in(BYTES.parent / "output0.npy"))
        text = "".join(f"class {i}\n" for i in range(count))
        numbered = [f"{i} class {i}\n" for i in range(count)]
        picture = png(PIXELS, 4)
        expected = self.top(BYTES, picture, "--labels", self.file(text.encode(), "labels"), "--top", "1000")
        for line in expected.splitlines():
            self.assertEqual(line.split()[1], line.split()[3])
        for form in (
            "\ufeff" + text,
            text.replace("\n", "\r\n"),
            text.replace("\n", " \r"),
            text[:-1],
            text + "\n\n",
            "background\n" + text,
            text + "__BACKGROUND__",
            "".join(reversed(numbered)),
            "\n".join(numbered).replace(" class", ":\tclass"),
            "".join(numbered) + f"{count} background",
            "0 background\n" + "".join(f"{i + 1} class {i}\n" for i in range(count)),
        ):
            self.assertEqual(
                self.top(BYTES, picture, "--labels", self.file(form.encode(), "labels"), "--top", "1000"),
                expected,
            )
        for content, words in (
            (text.encode("utf-16"), "UTF-16"),
            (b"a\nb\n", "labels for 2 classes"),
            (f"{text}one more".encode(), f"labels for {count + 1} classes"),
            ("".join(f"{i + 1} class\n" for i in range(count)).encode(), "counted from 0"),
            (b"0 a\n0 b", "line 2: class 0 has a label already"),
        ):
            self.assertIn(words, self.top(BYTES, picture, "--labels", self.file(content, "labels"), status=1))

    def test_mistakes_are_named(self):
        for content, words in (
            (npy(PIXELS, "|u1"), '"|u1", but the model takes int8'),
            (npy(PIXELS, "|i1", (4, 5, 3)), "4x5x3, but the model takes 1x5x4x3"),
            (npy(PIXELS[1:], "|i1"), "cut short"),
            (npy(PIXELS, "|i1")[:30], "header is damaged"),
            (png(PIXELS, 4)[:50], "damaged picture"),
            (b"hello", "no .npy file, PNG or JPEG"),
        ):
            self.assertIn(words, self.top(BYTES, content, status=1))
        self.assertIn("has 1 input", kern("run", BYTES, status=2))
        self.assertIn("cannot be read", kern("run", BYTES, self.folder, status=1))
        self.assertIn("two numbers", kern("run", BYTES, "--range", "0-1", status=2))
        self.assertIn("needs a .tflite or ONNX file", kern("bench", "model", status=2))
        self.assertIn(
            "no such kernel takes", kern("bench", "model", BYTES, "--kernel", "scalar.window", status=1)
        )

    def test_a_file_whose_library_is_absent_names_the_package(self):
        command = copy_of_build(self.folder, without="[jps][pnt]*.so")  # jpeg, png, sndfile and stb

        def run(content, status=1):
            return kern("run", BYTES, self.file(content), status=status, command=command)

        run(npy(PIXELS, "|i1"), status=0)
        self.assertRegex(
            run(png(PIXELS, 4)), "input: reading it needs libpng, .* install libpng-dev, and then"
        )
        self.assertIn("install libjpeg-dev", run(b"\xff\xd8\xff"))
        self.assertRegex(run(b"RIFF"), "reading it as a sound needs libsndfile, .* install libsndfile1-dev")
        media = self.folder / "lib/kern/media"
        module = (BUILD / "lib/kern/media/sndfile.so").read_bytes()
        (media / "sndfile.so").write_bytes(module.replace(b"libsndfile.so", b"libabsentx.so"))
        self.assertRegex(run(b"RIFF"), "cannot be loaded .libabsentx.so.* install libsndfile1\n")
        shutil.copy(BUILD / "lib/kern/media/png.so", media)
        run(png(PIXELS, 4), status=0)
        self.assertRegex(run(png(PIXELS, 2)), "resizing it needs libstb, .* install libstb-dev")

    def test_float16_files_go_in_and_come_out(self):
        values = [byte / 64 for byte in PIXELS]
        tops = [self.top(FLOATS, npy(struct.pack(f"<60{c}", *values), f"<f{n}")) for c, n in ("e2", "f4")]
        self.assertEqual(*(text.splitlines()[1:] for text in tops))
        model, indices = OWN.parents[2] / "fuzz/onnx/blocks.onnx", npy(array("q", [1, 2]), "<i8", (2,))
        kern("run", model, self.file(indices), "--fast", "--output", self.folder)
        self.assertIn(b"'<f2'", (self.folder / "output0.npy").read_bytes())
        self.assertIn("not both", kern("run", model, self.file(indices), "--fast", "--exact", status=2))

    def test_a_plan_is_the_same_in_every_process(self):
        """This model has nodes that compute the same, and addresses differ from process to process."""
        plans = {kern("info", "--model", OWN / "onnx-attention/model.onnx") for _ in range(100)}
        self.assertEqual(len(plans), 1)

    def test_info_bench_and_tune(self):
        plan = json.loads(kern("info", "--model", BYTES, "--json"))
        self.assertEqual(plan["inputs"][0]["shape"], [1, *SHAPE])
        self.assertIn(f"workspace  {plan['workspace']} bytes", kern("info", "--model", BYTES))
        rows = benchmarks("model", BYTES, "--layers", "--kernel", "scalar.conv", "--threads", "2")
        usual, swapped = rows[1 : len(rows) // 2], rows[len(rows) // 2 + 1 :]
        for step, before, after in zip(plan["steps"], usual, swapped, strict=True):
            is_dense = step["name"] in ("conv", "transposed", "product")
            self.assertEqual(after["label"], "scalar.conv" if is_dense else before["label"])
        kern("tune", "--model", BYTES, "--output", self.folder / "tuning", *QUICK)
        entries = (self.folder / "tuning").read_text().splitlines()[2:-1]
        self.assertEqual({entry.split()[0] for entry in entries}, {"conv", "dwconv"})
        self.assertIn(f"{len(entries)} entries in use", kern("info", "--tuning", self.folder / "tuning"))

    def test_info_shows_the_inputs_and_outputs_of_a_model_that_cannot_run(self):
        model = OWN / "unsupported-u16/model.tflite"
        text = kern("info", "--model", model, status=1)
        self.assertRegex(text, r"input +0 +UINT16 +1x7 +scale 0.5.*\noutput +0 +f32 +2x3 ")
        self.assertIn("lacks: the type UINT16; the operator SVDF", text)

    def test_info_and_bench_take_a_shape_and_a_model_with_state(self):
        model = OWN / "open-f32/model.tflite"
        plan = json.loads(kern("info", "--model", model, "--shape", "2x12x8x3", "--json"))
        self.assertEqual(plan["inputs"][0]["shape"], [2, 12, 8, 3])
        self.assertEqual(
            len(benchmarks("model", model, "--shape", "2x12x8x3", "--layers")), 1 + len(plan["steps"])
        )
        self.assertGreater(len(benchmarks("model", OWN / "stream-f32/model.tflite", "--layers")), 3)

    def test_the_mobilenets_see_an_egyptian_cat(self):
        if not TRAINED.is_dir():
            print(f"SKIPPED: the cat, since {TRAINED} is absent")
            self.skipTest("no models")
        for name in ("mobilenet-v2-s8", "mobilenet-v2-torch-s8", "mobilenet-v1-small-u8"):
            labels = ("--labels", TRAINED / "imagenet-labels.txt", "--top", "1")
            self.assertIn(
                "Egyptian cat", kern("run", TRAINED / name / "model.tflite", TRAINED / "cat.png", *labels)
            )


if __name__ == "__main__":
    unittest.main()
