"""What `kern run` makes of a model's outputs: its text, its JSON and its drawings."""

import json

import numpy as np
import tflite_metadata as described_as
from detector_models import detector, detector_input
from onnx import helper
from onnx_writer import OnnxWriter
from PIL import Image
from test_pictures import PIXELS, RAW, SHARED, RunTest, identity, npy, saved
from tflite_writer import Writer, run_in_litert

F = np.float32


def with_labels(shape, text, dtype=F):
    model = identity(
        shape, dtype, described=described_as.metadata([{}], [described_as.labelled("names.txt")])
    )
    return described_as.with_packed_file(model, "names.txt", text)


class FindingsTest(RunTest):
    def result(self, model, content, *options):
        [result] = json.loads(self.printed(model, content, "--json", *options))["results"]
        return result

    def drawn(self, model, content, *options):
        self.printed(model, content, "--draw", self.folder / "out.png", *options)
        return np.array(Image.open(self.folder / "out.png").convert("RGB"))


class Classes(FindingsTest):
    def test_only_what_may_be_classes_gets_a_top_five(self):
        for values, options, expected in (
            ([[0.25, 0.75]], (), "      0.75       1\n      0.25       0\n"),
            ([[-1, 7, 3]], (), ": 1x3, from -1 to 7 (at 1)\n"),
            ([[-1, 7, 3]], ("--top", "1"), "         7       1\n"),
            ([[0.5, 0], [0.5, np.nan]], (), ": 2x2, from 0 to 0.5, 1 NaN\n"),
            ([[0.5]], (), ": 1x1, 0.5\n"),
        ):
            printed = self.printed(identity(np.shape(values)), npy(F(values)), *options)
            self.assertEqual(printed[printed.find(":") if ":" in expected else 0 :], expected)

    def test_packed_labels_are_found_and_stay_text(self):
        model, scores = with_labels((3,), '\ufeff1 hen\r\n2 "foxes"\r\n3 été\r\n'), npy(F([1, 3, 2]))
        [output] = self.result(model, scores)["outputs"]
        self.assertEqual(
            [(c["class"], c["label"], c["score"]) for c in output["classes"]],
            [(1, '2 "foxes"', 3), (2, "3 été", 2), (0, "1 hen", 1)],
        )
        (self.folder / "mine").write_text("a\nb\nc")
        self.assertIn("1  b\n", self.printed(model, scores, "--labels", self.folder / "mine"))
        cut = self.run_command(model[:-30], scores, ())
        self.assertEqual(cut.returncode, 0)
        self.assertIn('"names.txt", which cannot be read', cut.stderr)

    def test_onnx_metadata_has_names_in_many_spellings(self):
        names, w = ["hen", "potter's wheel", '7" disc'], OnnxWriter()
        model = w.model(w("Identity", w.input(F([3, 2, 1]))))
        by_number = dict(reversed(list(enumerate(names))))
        for key, value in (
            ("names", repr(by_number)),
            ("labels", repr(names)),
            ("id2label", json.dumps(by_number)),
            ("classes", json.dumps(names)),
            ("character", "\n".join(names)),
            ("class_names", ", ".join(names)),
        ):
            helper.set_model_props(model, {"author": "a\nb\nc", key: value})
            [output] = self.result(model.SerializeToString(), npy(F([3, 2, 1])))["outputs"]
            self.assertEqual([c["label"] for c in output["classes"]], names, key)
        for value in ("[1, 2, 3]", "[PAD],a,[UNK]", ""):
            helper.set_model_props(model, {"names": value})
            self.assertEqual(
                self.result(model.SerializeToString(), npy(F([3, 2, 1])))["outputs"][0]["max"], 3
            )
        for value in ("{0: 'a\\", "{'a': 'b'}", "['a', 'b'] c", "[hen, fox, owl]", '"a, b', '[["a"]]'):
            helper.set_model_props(model, {"names": value})
            self.refused("labels in the model's metadata", model.SerializeToString(), npy(F([3, 2, 1])))

    def test_labels_in_onnx_metadata_stay_text(self):
        names, w = [",", ":-)", "\x1b[31m", " a\nb", "2 \x9b\U000e0001"], OnnxWriter()
        model, scores = w.model(w("Identity", w.input(F([5, 4, 3, 2, 1])))), npy(F([5, 4, 3, 2, 1]))
        for spelling in (json.dumps(names), repr(names), repr(tuple(names)), repr(dict(enumerate(names)))):
            helper.set_model_props(model, {"names": spelling})
            [output] = self.result(model.SerializeToString(), scores)["outputs"]
            self.assertEqual([c["label"] for c in output["classes"]], names)
            lines = self.printed(model.SerializeToString(), scores).split("\n")
            self.assertEqual([line.split("  ")[-1] for line in lines[:3]], [",", ":-)", "\\u001b[31m"])
            self.assertIn("2 \\u009b", lines[4])
        helper.set_model_props(model, {"names": '"a, b", "c:d", "7"" disc",\'tis, e'})
        [output] = self.result(model.SerializeToString(), scores)["outputs"]
        self.assertEqual([c["label"] for c in output["classes"]], ["a, b", "c:d", '7" disc', "'tis", "e"])

    def test_segments_are_counted_in_either_layout_or_from_class_numbers(self):
        classes = np.zeros((1, 8, 10), np.int32)
        classes[:, :2], classes[:, 7] = 3, 1
        scores = np.eye(5, dtype=F)[classes]
        for x in (classes, scores, scores.transpose(0, 3, 1, 2).copy()):
            w = OnnxWriter()
            image = w.input(F(x if x.ndim == 4 else scores))
            y = w("ArgMax", image, axis=3, keepdims=0) if x is classes else w("Identity", image)
            model = w.model(y)
            helper.set_model_props(model, {"labels": "a,b,c,d,e"})
            content, given = model.SerializeToString(), npy(w.feed[image])
            [output] = self.result(content, given)["outputs"]
            self.assertEqual(
                [(s["label"], s["share"]) for s in output["segments"]],
                [("a", 0.625), ("d", 0.25), ("b", 0.125)],
            )
            self.assertIn("25.0%       3  d\n", self.printed(content, given))
            colours = self.drawn(content, given).astype(int) @ [1 << 16, 1 << 8, 1]
            self.assertEqual(len(set(zip(colours.ravel(), classes.ravel(), strict=True))), 3)
            self.assertEqual(len(set(colours.ravel())), 3)

    def test_a_mask_tints_only_its_own_pixels(self):
        grey = PIXELS[..., 0]
        drawn = self.drawn(with_labels((1, 16, 24, 1), "bright"), saved(grey), "--range", "0,1")
        np.testing.assert_equal((drawn != grey[..., None]).any(2), grey > 127)

    def test_a_picture_comes_out_as_it_went_in(self):
        for shape, options in (
            ((1, 16, 24, 3), RAW),
            ((1, 3, 16, 24), ("--range", "0,1")),
            ((1, 16, 24, 3), ("--range", "-1,1", "--bgr")),
        ):
            np.testing.assert_equal(self.drawn(identity(shape), saved(PIXELS), *options), PIXELS)
        self.refused(
            "nothing to draw", identity((1, 4)), npy(F([1, 2, 3, 4])), "--draw", self.folder / "none.png"
        )
        self.assertFalse((self.folder / "none.png").exists())


def fixed_detector(box, form, order, in_pixels):
    """Its outputs are the same for any 16x24 picture: two boxes in use, of which the second is the better."""
    w = Writer()
    x = w.tensor((1, 16, 24, 3), F)
    values = F([[0.25, 0.75, 0.9]]), F([[[0] * 4, box, box]]), F([2]), F([[0, 1, 0]])
    outputs = [w.tensor(v.shape, F) for v in values]
    for v, y in zip(values, outputs, strict=True):
        w.operator("ABS", [w.constant(v)], y)
    named = described_as.named
    described_as.attach(
        w,
        described_as.metadata(
            [{}],
            [
                named("score"),
                described_as.boxes(form, order, in_pixels),
                named("number of detections"),
                named("category") | described_as.labelled("names.txt"),
            ],
        ),
    )
    return described_as.with_packed_file(w.finish([x], outputs), "names.txt", "hen\nfox\n")


class Detections(FindingsTest):
    def test_every_form_of_box_comes_to_the_pictures_own_pixels(self):
        picture = saved(np.zeros((320, 480, 3), np.uint8))
        for box, *form in (
            ([0.5, 0.25, 1, 0.75], 1, [1, 0, 3, 2], 0),
            ([6, 8, 12, 8], 2, [], 1),
            ([0.5, 0.5, 0.5, 0.75], 3, [2, 3, 0, 1], 0),
        ):
            model = fixed_detector(box, *form)
            self.assertEqual(
                self.printed(model, picture, *RAW).splitlines()[1:],
                ["      0.75       1  fox, x from 120 to 360, y from 160 to 320"],
            )
        self.assertEqual(
            [d["label"] for d in self.result(model, picture, *RAW, "--threshold", "0.1")["detections"]],
            ["fox", "hen"],
        )
        self.assertIn("the best has 0.75", self.printed(model, picture, *RAW, "--threshold", "0.8"))
        rows, columns = self.drawn(model, picture, *RAW).any(2).nonzero()
        self.assertEqual((columns.min(), columns.max(), rows.min(), rows.max()), (120, 359, 160, 319))
        self.assertNotIn("detections", self.result(fixed_detector(box, 1, [0, 0, 1, 2], 0), picture, *RAW))

    def test_the_detection_operator_needs_no_metadata(self):
        w, x, outputs = detector(1, nms_score_threshold=-9)
        model, given = w.finish([x], outputs[::-1]), detector_input(1, x)
        count, scores, classes, boxes = (y.squeeze() for y in run_in_litert(model, [given], True))
        (self.folder / "labels").write_text("\n".join(["???", *"abcdefg"]))
        found = self.result(model, npy(given), "--threshold", "-9", "--labels", self.folder / "labels")[
            "detections"
        ]
        self.assertEqual([d["label"] for d in found], ["abcdefg"[int(c)] for c in classes[: int(count)]])
        np.testing.assert_allclose(
            [[d[key] for key in ("score", "top", "left", "bottom", "right")] for d in found],
            np.column_stack([scores, boxes.clip(0, 1)])[: int(count)],
            0,
            1e-5,
        )

    def test_ssd_finds_a_person_and_deeplab_her_outline(self):
        if not (SHARED / "zoo").is_dir():
            print(f"SKIPPED: SSD and DeepLab, since {SHARED}/zoo is absent")
            self.skipTest("no zoo")
        ssd, deeplab, portrait = (
            (SHARED / "zoo" / name).read_bytes()
            for name in ("files/ssd-mobilenet-v1-u8.tflite", "files/deeplab-v3-f32.tflite", "portrait.png")
        )
        self.assertEqual(self.result(ssd, portrait)["detections"][0]["label"], "person")
        self.assertRegex(self.printed(deeplab, portrait), r"4\d\.\d% +15  person")
