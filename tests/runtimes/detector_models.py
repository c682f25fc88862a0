"""The ends of detectors and segmenters."""

import numpy as np
from tflite_writer import Writer


def detector(seed, dtype=np.float32, **changes):
    """Returns the writer, its one input, which holds each box's offsets and scores, and its four outputs."""
    random, w = np.random.default_rng(seed), Writer()
    boxes, classes, has_background, extra = (int(n) for n in random.integers((1, 1, 0, 0), (200, 7, 2, 3)))
    options = (
        {
            "max_detections": int(random.integers(1, 30)),
            "max_classes_per_detection": int(random.integers(1, 4)),
            "detections_per_class": int(random.integers(1, 9)),
            "use_regular_nms": bool(seed % 2),
            "nms_score_threshold": random.choice([-9, 0.1, 1.5]).item(),
            "nms_iou_threshold": random.uniform(0.1, 0.7),
            "num_classes": classes,
        }
        | dict(zip(("y_scale", "x_scale", "h_scale", "w_scale"), (10.0, 8.0, 5.0, 4), strict=True))
        | changes
    )
    scale = (1 / 64, 128) if dtype == np.uint8 else (None, 0)
    sizes = [4 + extra, classes + has_background]
    x, parts = (
        w.tensor((1, boxes, sum(sizes)), dtype, *scale),
        [w.tensor((1, boxes, n), dtype, *scale) for n in sizes],
    )
    w.operator(
        "SPLIT_V", [x, w.constant(np.int32(sizes)), w.constant(np.int32(2))], parts, "SplitV", numSplits=2
    )
    anchors = random.integers(30, 200, (boxes, 4), np.uint8)
    anchors = w.constant(anchors, 1 / 256) if dtype == np.uint8 else w.constant(anchors / np.float32(256))
    outputs = [w.tensor((), np.float32) for _ in range(4)]
    return w, x, w.custom("TFLite_Detection_PostProcess", [*parts, anchors], outputs, options)


def detector_input(seed, x):
    random = np.random.default_rng(seed)
    if x.dtype == np.uint8:
        return random.integers(0, 256, x.shape, np.uint8)
    return random.normal(0, 1, x.shape).astype(np.float32)


def upsampler(seed):
    """MediaPipe's transposed convolution. Returns the file and an input."""
    random, w = np.random.default_rng(seed), Writer()
    sides, strides, is_same = random.integers(1, 9, 2), random.integers(1, 4, 2), seed % 2
    taps, (inputs, outputs) = strides + random.integers(0, 3, 2), random.integers(1, 20, 2)
    x = w.tensor((1, *sides, inputs), np.float32)
    y = w.tensor((1, *(sides * strides if is_same else (sides - 1) * strides + taps), outputs), np.float32)
    shapes = ((outputs, *taps, inputs), (outputs,), x.shape)
    weights, bias, image = (random.normal(0, 1, shape).astype(np.float32) for shape in shapes)
    options = np.int32([2 - is_same, *strides[::-1]]).tobytes()
    w.custom("Convolution2DTransposeBias", [x, w.constant(weights), w.constant(bias)], y, options)
    return w.finish([x], [y]), image
