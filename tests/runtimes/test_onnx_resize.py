"""Resize between all small sizes, in all its modes, against the specification in exact fractions."""

import itertools
import math
import os
import sys
import unittest
from fractions import Fraction

import numpy as np
from onnx_writer import OnnxWriter, run_in_onnxruntime

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
from libkern import Model

HALF, START, END = Fraction(1, 2), Fraction(1, 4), Fraction(7, 8)
PLACES = {
    "half_pixel": lambda i, size, to, scale: (i + HALF) / scale - HALF,
    "half_pixel_symmetric": lambda i, size, to, scale: size * HALF * (1 - to / (size * scale))
    + (i + HALF) / scale
    - HALF,
    "pytorch_half_pixel": lambda i, size, to, scale: (i + HALF) / scale - HALF if to > 1 else 0,
    "align_corners": lambda i, size, to, scale: Fraction(i * (size - 1), max(to - 1, 1)),
    "asymmetric": lambda i, size, to, scale: i / scale,
    "tf_crop_and_resize": lambda i, size, to, scale: (size - 1)
    * (START + (END - START) * (Fraction(i, to - 1) if to > 1 else HALF)),
}
NEAREST = {
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}
MODES = [{"nearest_mode": name} for name in NEAREST] + [
    {"mode": "linear"},
    {"mode": "linear", "antialias": 1},
    {"mode": "cubic"},
    {"mode": "cubic", "antialias": 1, "exclude_outside": 1},
]


def cubic(d, a=Fraction(-3, 4)):
    return (
        ((a + 2) * d - (a + 3)) * d * d + 1
        if d <= 1
        else ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
        if d < 2
        else 0
    )


def weights_at(place, size, scale, options):
    """Of each input."""
    weights = [0] * size
    if "mode" not in options:
        weights[min(max(NEAREST[options["nearest_mode"]](place), 0), size - 1)] = 1
        return weights
    width = max(1 / scale, 1) if "antialias" in options else 1
    reach = width * (2 if options["mode"] == "cubic" else 1)
    for tap in range(math.ceil(place - reach), math.floor(place + reach) + 1):
        distance = abs(tap - place) / Fraction(width)
        if 0 <= tap < size or "exclude_outside" not in options:
            weights[min(max(tap, 0), size - 1)] += (
                cubic(distance) if options["mode"] == "cubic" else 1 - distance
            )
    total = sum(weights)
    return [weight / total if weight else 0 for weight in weights]


def matrix_of(form, options, size, scale):
    to = math.floor(size * scale)
    return np.float64([weights_at(PLACES[form](i, size, to, scale), size, scale, options) for i in range(to)])


def resizer(form, options, by_sizes, rank=4, opset=19):
    """It resizes the last axis. Four axes take the kernel for images, where that can do it."""
    w = OnnxWriter(opset)
    x = w.input(np.zeros([1] * rank, np.float32), [None] * rank)
    target = w.input(np.ones(rank, np.int64 if by_sizes else np.float32))
    region = np.float32([0] * (rank - 1) + [START] + [1] * (rank - 1) + [END])
    given = (None, target) if by_sizes else (target,)
    return w.finish(w("Resize", x, region, *given, coordinate_transformation_mode=form, **options))


class ResizeTest(unittest.TestCase):
    def check(self, models, form, options, size, scale, by_sizes):
        """The rows of an identity matrix show each input's weights."""
        expected = matrix_of(form, options, size, scale).T
        for rank, model in models.items():
            x = np.eye(size, dtype=np.float32).reshape(size, *[1] * (rank - 2), size)
            target = (
                np.int64([*x.shape[:-1], size * scale])
                if by_sizes
                else np.float32([1] * (rank - 1) + [scale])
            )
            [y] = model(x, target)
            self.assertLess(
                np.abs(y.reshape(expected.shape) - expected).max(), 1e-6, (form, options, size, scale, rank)
            )

    def test_every_pair_of_sizes(self):
        for form, options in itertools.product(PLACES, MODES):
            models = {rank: Model(resizer(form, options, True, rank)) for rank in (2, 4)}
            for size, to in itertools.product(range(1, 10 if "mode" in options else 21), repeat=2):
                self.check(models, form, options, size, Fraction(to, size), True)

    def test_scales_that_give_no_whole_size(self):
        for form, options in itertools.product(PLACES, MODES):
            models = {rank: Model(resizer(form, options, False, rank)) for rank in (2, 4)}
            for size, eighths in itertools.product(range(3, 12), (3, 4, 6, 10, 12, 20)):
                self.check(models, form, options, size, Fraction(eighths, 8), False)

    def test_scales_that_floats_do_not_hold_pick_the_pixels_of_the_peer(self):
        for form, mode in itertools.product(("half_pixel", "asymmetric", "align_corners"), NEAREST):
            content = resizer(form, {"nearest_mode": mode}, False)
            model = Model(content)
            for size, scale in itertools.product((13, 22, 37), (0.3, 1 / 3, 0.7, 0.6, 1.2, 1.7)):
                inputs = np.arange(size, dtype=np.float32)[None, None, None], np.float32([1, 1, 1, scale])
                expected = run_in_onnxruntime(content, dict(zip(("t0", "t1"), inputs, strict=True)))
                np.testing.assert_equal(model(*inputs), expected, (form, mode, size, scale))

    def test_a_long_signal_keeps_its_fractions(self):
        size, to = 3_000_001, 2_000_003
        x = np.float32(np.arange(size) % 2)[None, None, None]
        [y] = Model(resizer("align_corners", {"mode": "linear"}, True))(x, np.int64([1, 1, 1, to]))
        np.testing.assert_allclose(
            y.ravel(), np.interp(np.linspace(0, size - 1, to), np.arange(size), x.ravel()), 0, 1e-6
        )

    def test_an_infinity_reaches_only_the_outputs_that_give_it_weight(self):
        for options, rank, to in itertools.product(MODES[4:], (2, 4), (3, 5, 13, 14, 21)):
            x = np.float32([1, 2, 3, -np.inf, 5, 6, 7]).reshape(*[1] * (rank - 1), 7)
            [y] = Model(resizer("half_pixel", options, True, rank))(x, np.int64([*x.shape[:-1], to]))
            weights = matrix_of("half_pixel", options, 7, Fraction(to, 7))
            np.testing.assert_allclose(y.ravel(), (weights * np.where(weights, x.ravel(), 0)).sum(1), 1e-5)
