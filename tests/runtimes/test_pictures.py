"""What `kern run` feeds a model, seen through models that return their input. Pillow is the reference."""

import io
import os
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tflite_metadata as described_as
from onnx_writer import OnnxWriter, declare
from PIL import Image, ImageOps
from tflite_writer import Writer

SHARED = Path(__file__).parents[3] / "shared"
PIXELS = np.random.default_rng(1).integers(0, 256, (16, 24, 3), np.uint8)
RAW = ("--range", "0,255")


def metadata(means, deviations):
    return described_as.metadata([described_as.normalized(means, deviations)])


def identity(shape, dtype=np.float32, scale=None, signature=None, described=None):
    w = Writer()
    x = w.tensor(shape, dtype, scale)
    w.graph.tensors[0].shapeSignature = signature
    if described:
        described_as.attach(w, described)
    return w.finish([x], [x])


def saved(image, kind="PNG", **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file := io.BytesIO(), kind, **options
    )
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


class RunTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def run_command(self, model, content, options):
        paths = self.folder / "model", self.folder / "input"
        for path, data in zip(paths, (model, content), strict=True):
            path.write_bytes(data)
        command = [os.environ["KERN_BUILD"] + "/bin/kern", "run", *paths, *options]
        return subprocess.run(command, capture_output=True, text=True)

    def printed(self, model, content, *options):
        result = self.run_command(model, content, options)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def first_output(self, model, content, *options):
        self.printed(model, content, "--output", self.folder, *options)
        return np.load(self.folder / "output0.npy")

    def refused(self, words, model, content, *options):
        result = self.run_command(model, content, options)
        self.assertIn(result.returncode, (1, 2))
        self.assertIn(words, result.stderr)


class PictureTest(RunTest):
    def fed(self, model, content, *options):
        return self.first_output(model, content, *options)[0]

    def assert_read_as_pillow(self, content):
        expected = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))
        np.testing.assert_allclose(
            self.fed(identity((1, *expected.shape)), content, *RAW), expected, 0, 1.001
        )

    def test_photos_are_turned_upright(self):
        for orientation in range(10):
            for kind, endian in (("JPEG", "<"), ("JPEG", ">"), ("PNG", ">")):
                exif = Image.Exif()
                exif[0x112], exif.endian = orientation, endian
                self.assert_read_as_pillow(saved(PIXELS, kind, exif=exif))

    def test_every_kind_of_png_and_jpeg_is_read(self):
        image = Image.fromarray(PIXELS)
        for mode in ("1", "L", "LA", "P", "RGBA"):
            self.assert_read_as_pillow(saved(image.convert(mode)))
        for mode in ("L", "RGB", "CMYK"):
            self.assert_read_as_pillow(saved(image.convert(mode), "JPEG", progressive=mode == "RGB"))
        grey = identity((1, 16, 24, 1))
        np.testing.assert_equal(self.fed(grey, saved(PIXELS[..., 0] * np.uint16(257)), *RAW), PIXELS[..., :1])
        np.testing.assert_allclose(self.fed(grey, saved(PIXELS), *RAW)[..., 0], image.convert("L"), 0, 1)

    def test_16_bits_are_kept(self):
        depths = np.random.default_rng(1).integers(0, 700, (16, 24, 1), np.uint16)
        picture, options = saved(depths[..., 0]), ("--range", "0,65535")
        np.testing.assert_equal(self.fed(identity((1, 16, 24, 1)), picture, *options), depths)
        self.assertAlmostEqual(
            self.fed(identity((1, 8, 12, 3)), picture, *options).mean(), depths.mean(), delta=5
        )

    def test_transparency_is_laid_on_white_unless_the_model_takes_it(self):
        rgba = np.dstack([PIXELS, PIXELS[::-1, :, 0]])
        laid = Image.alpha_composite(Image.new("RGBA", (24, 16), "white"), Image.fromarray(rgba))
        for channels, expected in ((3, np.array(laid)[..., :3]), (4, rgba)):
            model = identity((1, 16, 24, channels))
            np.testing.assert_allclose(self.fed(model, saved(rgba), *RAW), expected, 0, 1.001)
            self.assertEqual("laid on white" in self.printed(model, saved(rgba), *RAW), channels == 3)

    def test_an_input_without_a_shape_takes_that_of_an_array_or_of_the_option(self):
        w = OnnxWriter()
        w.inputs.append(declare("x"))
        model = w.finish(w("Identity", "x"))
        np.testing.assert_equal(self.first_output(model, npy(np.float32(PIXELS))), PIXELS)
        np.testing.assert_equal(self.fed(model, saved(PIXELS), *RAW, "--shape", "1x16x24x3"), PIXELS)
        self.refused("give --shape", model, saved(PIXELS), *RAW)

    def test_other_formats_and_cut_files_are_refused(self):
        model = identity((1, 16, 24, 3))
        for content in (*(saved(PIXELS, kind) for kind in ("PPM", "BMP", "GIF")), b""):
            self.refused("no .npy file, PNG or JPEG", model, content, *RAW)
        for kind in ("PNG", "JPEG"):
            self.refused("damaged picture", model, saved(PIXELS, kind)[:-60], *RAW)
        jpeg = saved(PIXELS, "JPEG")
        self.refused(
            "limit", model, jpeg.replace(struct.pack(">HH", 16, 24), struct.pack(">HH", 60000, 60000)), *RAW
        )

    def test_a_float_s_range_is_never_guessed(self):
        shape, picture, means, deviations = (1, 16, 24, 3), saved(PIXELS), [120, 110, 100], [50, 60, 70]
        described, plain, expected = (
            identity(shape, described=metadata(means, deviations)),
            identity(shape),
            (PIXELS - np.float32(means)) / deviations,
        )
        for model, options, values in (
            (described, (), expected),
            (described, RAW, PIXELS),
            (identity(shape, described=metadata([0], [255])), (), PIXELS / 255),
            (plain, ("--mean", "120,110,100", "--std", "50,60,70"), expected),
            (plain, ("--range", "0,1", "--mean", "0.5", "--std", "0.25"), PIXELS / 255 * 4 - 2),
        ):
            np.testing.assert_allclose(self.fed(model, picture, *options), values, 0, 1e-5)
        quantized = identity(shape, np.int8, 1 / 16, described=metadata([128], [32]))
        np.testing.assert_allclose(self.fed(quantized, picture), (PIXELS - 128.0) / 2, 0, 0.5)
        for damaged in (None, metadata([0], [0]), metadata([0, 0], [1, 1]), metadata([0], [255])[:-20]):
            self.refused("give --range", identity(shape, described=damaged), picture)
        self.refused("--range 0,1", plain, picture, "--mean", "0.485", "--std", "0.229")
        self.refused("together", plain, picture, "--mean", "127")
        self.refused("positive", plain, picture, "--mean", "127", "--std", "0")
        self.refused("has 2 numbers", plain, picture, "--mean", "1,2", "--std", "3")

    def test_blue_may_come_first_and_a_line_says_what_was_done(self):
        model, options = identity((1, 3, 16, 24)), ("--bgr", "--mean", "1,2,3", "--std", "1")
        np.testing.assert_allclose(
            self.fed(model, saved(PIXELS), *options),
            (PIXELS[..., ::-1] - [1.0, 2, 3]).transpose(2, 0, 1),
            0,
            1e-4,
        )
        self.assertIn(
            ": 16x24, BGR in planes, values -1 to 254, -2 to 253, -3 to 252, as given\n",
            self.printed(model, saved(PIXELS), *options),
        )
        self.assertIn(
            ": 16x24 resized to 8x8, RGB, values -1 to 1, as the model's metadata says\n",
            self.printed(identity((1, 8, 8, 3), described=metadata([127.5], [127.5])), saved(PIXELS)),
        )

    def test_a_picture_is_not_forced_into_a_shape_that_is_none(self):
        grey, spectrum = PIXELS[..., 0], np.float32(PIXELS[..., 1])
        np.testing.assert_equal(self.fed(identity((1, 384)), saved(grey), *RAW), grey.ravel())
        np.testing.assert_equal(self.fed(identity((1, 1152)), saved(PIXELS), *RAW), PIXELS.ravel())
        np.testing.assert_equal(self.fed(identity((1, 16, 24)), saved(grey), *RAW), grey)
        np.testing.assert_equal(
            self.fed(identity((1, 3, 16, 24)), saved(PIXELS), *RAW), PIXELS.transpose(2, 0, 1)
        )
        for array in (spectrum, np.asfortranarray(spectrum)):
            np.testing.assert_equal(self.fed(identity((1, 384)), npy(array)), spectrum.ravel())
        for shape in ((1, 784), (1, 784, 1), (1, 49, 40), (1, 1, 1, 3), (2, 16, 24, 3)):
            self.refused("a picture that fits", identity(shape), saved(grey), *RAW)
        self.assertEqual(
            self.fed(identity((1, 8, 8, 3), signature=[-1, 8, 8, 3]), saved(PIXELS), *RAW).shape, (8, 8, 3)
        )

    def test_open_axes_take_the_size_of_the_input_or_of_the_option(self):
        for stored in ((1, 1, 1, 3), (1, 8, 8, 3)):
            model = identity(stored, signature=[-1, -1, -1, 3])
            np.testing.assert_equal(self.fed(model, saved(PIXELS), *RAW), PIXELS)
            np.testing.assert_equal(self.fed(model, npy(np.float32([PIXELS[:5], PIXELS[5:10]]))), PIXELS[:5])
            self.assertEqual(self.fed(model, saved(PIXELS), *RAW, "--shape", "5x7x3").shape, (5, 7, 3))
        planar = identity((1, 3, 1, 1), signature=[1, 3, -1, -1])
        np.testing.assert_equal(self.fed(planar, saved(PIXELS), *RAW), PIXELS.transpose(2, 0, 1))
        height, width = PIXELS.shape[:2]
        line = identity((1, 2 * height, 1, 3), signature=[1, 2 * height, -1, 3])
        self.assertEqual(self.fed(line, saved(PIXELS), *RAW).shape, (2 * height, 2 * width, 3))
        self.refused("give --shape", identity((1, 1, 1, 1), signature=[-1] * 4), saved(PIXELS), *RAW)

    def test_integers_and_truths_pass_unchanged(self):
        for dtype, values in (
            (np.int32, [-5, 2**31 - 1]),
            (np.int64, [2**62 + 1, -1]),
            (bool, [True, False]),
        ):
            np.testing.assert_array_equal(
                self.fed(identity((1, 2), dtype), npy(np.array(values))), np.array(values, dtype), strict=True
            )
        self.refused("int32 cannot hold", identity((2,), np.int32), npy(np.int64([0, 2**31])))
        self.refused("takes int32", identity((2,), np.int32), npy(np.float32([0, 1])))

    def test_floats_that_bytes_cannot_stand_for_are_refused(self):
        self.refused("NaN", identity((1, 2), np.int8, 0.1), npy(np.float32([0, np.nan])))
        self.refused("no scale", identity((1, 2), np.uint8), npy(np.float32([0, 0.5])))

    def test_the_reported_models(self):
        if not (SHARED / "faults").is_dir():
            print(f"SKIPPED: the reported faults, since {SHARED}/faults is absent")
            self.skipTest("no faults")
        sized, flat, face = (
            (SHARED / name / "model.tflite").read_bytes()
            for name in ("faults/open-size", "faults/flat-picture", "models/face-landmark-f32")
        )
        np.testing.assert_equal(
            self.fed(sized, saved(PIXELS), *RAW), self.fed(sized, npy(np.float32(PIXELS)))
        )
        self.refused("a picture that fits", flat, saved(PIXELS), *RAW)
        digit = np.resize(PIXELS, (28, 28))
        np.testing.assert_equal(self.fed(flat, saved(digit), *RAW), self.fed(flat, npy(np.float32(digit))))
        np.testing.assert_equal(
            self.fed(face, saved(PIXELS)), self.fed(face, saved(PIXELS), "--range", "0,1")
        )
