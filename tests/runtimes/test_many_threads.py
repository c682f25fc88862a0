"""Plans for more threads than most machines that run the tests have. Their work is counted, not timed."""

import unittest

import numpy as np
from kern_ctypes import Model, make_context
from onnx_writer import OnnxWriter

COUNTS = 4, 6, 8, 12, 16, 32, 64


class Writer(OnnxWriter):
    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng(1)

    def values(self, *shape):
        return self.rng.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)

    def layer(self, x, inputs, outputs, side=1, stride=1, groups=1):
        weights = self.values(outputs, inputs // groups, side, side)
        return self("Conv", x, weights, pads=[side // 2] * 4, strides=[stride] * 2, group=groups)


def residual_network(w):
    x = w.layer(w.input(w.values(1, 3, 112, 112)), 3, 32, 7, 2)
    for channels in 32, 64, 128:
        shortcut = w.layer(x, channels, 2 * channels, 1, 2)
        x = w("Relu", w.layer(x, channels, 2 * channels, 3, 2))
        x = w("Relu", w("Add", w.layer(x, 2 * channels, 2 * channels, 3), shortcut))
    return x


def mobile_network(w):
    x = w.layer(w.input(w.values(1, 3, 256, 256)), 3, 16, 3, 2)
    for inputs, outputs, side, stride in (16, 24, 3, 2), (24, 40, 5, 2), (40, 80, 3, 2), (80, 160, 5, 1):
        wide = 6 * inputs
        x = w.layer(w("Relu", w.layer(x, inputs, wide)), wide, wide, side, stride, wide)
        x = w.layer(w("Relu", x), wide, outputs)
    return x


def few_tokens(w):
    x = w.input(w.values(1, 24, 512))
    return w("MatMul", w("Gelu", w("MatMul", x, w.values(512, 2048))), w.values(2048, 512))


class ManyThreads(unittest.TestCase):
    def test_work_is_even_and_hardly_repeated(self):
        contexts = {count: make_context(threads=count) for count in (1, *COUNTS)}
        for build in residual_network, mobile_network, few_tokens:
            w = Writer()
            content, inputs = w.finish(build(w)), list(w.feed.values())
            alone = Model(content, ctx=contexts[1])
            expected = alone.run(inputs)
            for count in COUNTS:
                with self.subTest(f"{build.__name__} on {count}"):
                    model = Model(content, ctx=contexts[count])
                    np.testing.assert_equal(model.run(inputs), expected)
                    work, largest, total, parts = np.array(
                        [(s.multiply_adds, s.largest_share, s.total_share, s.parts) for s in model.infos]
                    ).T
                    self.assertLess(work @ largest, 1.2 * (work @ (total / parts)))
                    self.assertLess(work @ total, 1.15 * work.sum())
                    # Such small layers cannot keep more than eight busy.
                    self.assertGreater(work.sum() / (work @ largest), min(count, 8) / 1.5)
                    self.assertLessEqual(model.workspace_size, count * alone.workspace_size)


if __name__ == "__main__":
    unittest.main()
