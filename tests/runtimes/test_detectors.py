"""The custom operators of detectors and segmenters, beside LiteRT."""

import itertools
import unittest

import numpy as np
from detector_models import detector, detector_input, upsampler
from kern_ctypes import Model, RefusedError
from tflite_writer import run_in_litert


class DetectionTest(unittest.TestCase):
    def test_both_modes_keep_the_same_boxes(self):
        """Bytes have many equal scores, so they test the order among those. For a box's further
        classes, LiteRT leaves that open."""
        counts = []
        for seed, dtype in itertools.product(range(200), (np.float32, np.uint8)):
            one_class = {"max_classes_per_detection": 1} if dtype == np.uint8 else {}
            w, x, outputs = detector(seed, dtype, **one_class)
            content, values = w.finish([x], outputs), [detector_input(seed, x)]
            ours, theirs = Model(content, seed % 4 < 2).run(values), run_in_litert(content, values, False)
            self.assertEqual([y.shape for y in ours], [y.shape for y in theirs])
            self.assertEqual(ours[3], theirs[3], seed)
            counts.append(ours[3][0])
            is_filled = ours[0].any(2)  # LiteRT leaves the other slots as they were
            self.assertGreaterEqual(is_filled.sum(), counts[-1])
            for a, b in zip(ours[:3], theirs[:3], strict=True):
                np.testing.assert_allclose(a[is_filled], b[is_filled], 0, 1e-6, err_msg=f"seed {seed}")
                self.assertFalse(a[~is_filled].any())
        self.assertGreater(np.median(counts), 5)

    def test_scores_that_are_not_numbers_detect_nothing(self):
        for seed in (2, 3):
            w, x, outputs = detector(seed)
            self.assertEqual(Model(w.finish([x], outputs)).run([np.full(x.shape, np.nan, np.float32)])[3], 0)

    def test_bad_options_are_named(self):
        for key, value, words in (
            ("max_detections", -1, "max_detections"),
            ("num_classes", 99, "fit 99 classes"),
            ("nms_iou_threshold", 0.0, "nms_iou_threshold is 0"),
        ):
            w, x, outputs = detector(1, **{key: value})
            self.assertRaisesRegex(RefusedError, words, Model, w.finish([x], outputs))


class SegmenterTest(unittest.TestCase):
    def test_transposed_convolution_with_a_bias(self):
        for seed, exact in itertools.product(range(100), (False, True)):
            content, image = upsampler(seed)
            np.testing.assert_allclose(
                Model(content, exact).run([image]), run_in_litert(content, [image], False), 0, 1e-4
            )
