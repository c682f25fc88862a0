"""The single operators, beside NumPy. Inputs are small whole numbers, so float sums are exact too."""

import libkern
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def whole_numbers(random, shape, dtype=np.float32):
    return random.integers(0 if dtype == np.uint8 else -9, 10, shape).astype(dtype)


def convolve(x, weight, bias, stride=(1, 1), padding=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    padded = np.pad(x.astype(np.int64), ((0, 0), *padding, (0, 0)))
    span = [(taps - 1) * step + 1 for taps, step in zip(weight.shape[2:], dilation, strict=True)]
    patches = np.lib.stride_tricks.sliding_window_view(padded, span, (1, 2))
    patches = patches[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    sums = np.einsum(
        "nhwgiyx,goiyx->nhwgo",
        patches.reshape(*patches.shape[:3], groups, *weight.shape[1:]),
        weight.astype(np.int64).reshape(groups, -1, *weight.shape[1:]),
    )
    return sums.reshape(*sums.shape[:3], -1) + bias


def requantized(sums, scale, zero_point, low, high):
    return np.clip(np.rint(sums.astype(np.float32) * np.float32(scale)) + zero_point, low, high)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8])
@pytest.mark.parametrize(("inputs", "outputs", "groups"), [(5, 7, 1), (6, 6, 6), (3, 12, 3)])
def test_convolutions(random, dtype, inputs, outputs, groups):
    for _ in range(20):
        x = whole_numbers(random, (2, 11, 12, inputs * 2), dtype)[..., ::2]
        weight = whole_numbers(random, (outputs, inputs // groups, *random.integers(1, 4, 2)), dtype)
        bias = whole_numbers(random, outputs, np.float32 if dtype == np.float32 else np.int32)
        stride, dilation = random.integers(1, 3, (2, 2)).tolist()
        window = (stride, random.integers(0, 3, (2, 2)).tolist(), dilation, groups)
        if dtype == np.float32:
            options, expected = {"clamp": (None, 90)}, np.minimum(convolve(x, weight, bias, *window), 90)
        else:
            scale = random.uniform(0.05, 0.3, outputs)
            options = {"scale": scale, "zero_point": 20, "input_zero_point": 3, "clamp": (2, 99)}
            expected = requantized(convolve(x.astype(int) - 3, weight, bias, *window), scale, 20, 2, 99)
        y = libkern.conv2d(x, weight, bias, *window, **options)
        assert y.dtype == dtype
        assert_array_equal(y, expected)
        if groups > 1:
            assert_array_equal(libkern.depthwise_conv2d(x[0], weight, bias, *window[:3], **options), y[0])


def test_named_paddings_activations_and_the_residual(random):
    x, weight = whole_numbers(random, (1, 5, 6, 4)), whole_numbers(random, (4, 4, 3, 3))
    same = convolve(x, weight, 0, padding=((1, 1), (1, 1)))
    assert_array_equal(libkern.conv2d(x, weight, padding=1, threads=2), same)
    assert_array_equal(
        libkern.Conv2d(weight, padding="same", activation="relu6")(x, x), np.clip(same + x, 0, 6)
    )
    assert_array_equal(
        libkern.conv2d(x, weight, padding="causal", activation="relu"),
        np.maximum(convolve(x, weight, 0, padding=((0, 0), (2, 0))), 0),
    )
    hard_swish = libkern.conv2d(x, weight, padding=1, activation="hardswish")
    np.testing.assert_allclose(hard_swish, same * np.clip(same + 3, 0, 6) / 6, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize("stride", [1, 3])
def test_a_stream_gives_what_one_call_gives(random, dtype, stride):
    x, weight = whole_numbers(random, (200, 5), dtype), whole_numbers(random, (5, 1, 4), dtype)
    options = {} if dtype == np.float32 else {"scale": 0.25, "input_zero_point": -7}
    whole = libkern.depthwise_conv2d(x[None], weight[:, None], None, stride, "causal", 2, **options)[0]
    stream = libkern.Stream(weight, stride=stride, dilation=2, **options)
    for _ in range(3):
        pieces = np.split(x, np.sort(random.integers(0, len(x), 40)))
        assert_array_equal(np.concatenate([stream.push(piece) for piece in pieces]), whole)
        stream.reset()


@pytest.mark.parametrize("dim", [None, 0, 1, -1])
@pytest.mark.parametrize("keepdim", [False, True])
def test_rmax(random, dim, keepdim):
    x = random.standard_normal((3, 5, 37), np.float32)
    assert_array_equal(libkern.rmax(x, dim, keepdim), x.max(dim, keepdims=keepdim), strict=True)
    x[1, 2, 3] = np.nan
    assert_array_equal(libkern.rmax(x, dim, keepdim), x.max(dim, keepdims=keepdim))


def test_window(random):
    signal, weights = (random.integers(-(2**15), 2**15, n, np.int16) for n in (1000, 400))
    frames = np.lib.stride_tricks.sliding_window_view(signal, 400)[::160]
    expected = np.clip((frames.astype(np.int32) * weights) >> 12, -(2**15), 2**15 - 1)
    assert_array_equal(libkern.window(signal, weights, hop_length=160, shift=12), expected)
    assert_array_equal(libkern.window(frames, weights, shift=12), expected)
    assert libkern.window(signal[:399], weights, hop_length=160).shape == (0, 400)


def test_requantize(random):
    x, scale = random.integers(-2000, 2000, (9, 4), np.int32), [0.5, 0.1, 0.03, 0.2]
    assert_array_equal(libkern.requantize(x, scale, 100, np.uint8), requantized(x, scale, 100, 0, 255))
    ties = np.array([1, 5, -5], np.int32)
    assert libkern.requantize(ties, 0.5).tolist() == [0, 2, -2]
    assert libkern.requantize(ties, 0.5, scheme="precise").tolist() == [1, 3, -3]


IMAGE, WEIGHT = np.ones((4, 4, 2), np.float32), np.ones((2, 2, 3, 3), np.float32)
SUMS, SAMPLES = np.ones((2, 3), np.int32), np.ones(8, np.int16)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: libkern.conv2d(IMAGE.astype(float), WEIGHT),
            TypeError,
            "input must be float32, not float64",
        ),
        (lambda: libkern.conv2d(IMAGE.T, WEIGHT), ValueError, r"height, width, 2\), not \(2, 4, 4\)"),
        (lambda: libkern.conv2d(IMAGE, WEIGHT[0]), ValueError, "weight must have the shape"),
        (lambda: libkern.conv2d(IMAGE, WEIGHT, IMAGE[0]), ValueError, r"bias must have the shape \(2,\)"),
        (lambda: libkern.conv2d(IMAGE, WEIGHT, stride=2**32 + 1), ValueError, "stride must be from 1"),
        (lambda: libkern.conv2d(IMAGE, WEIGHT, stride=1.5), TypeError, "stride must be an integer"),
        (lambda: libkern.conv2d(IMAGE, WEIGHT, padding="full"), ValueError, "'valid', 'same', 'causal'"),
        (lambda: libkern.conv2d(IMAGE, WEIGHT, clamp=(6, 0)), ValueError, "min"),
        (lambda: libkern.Conv2d(WEIGHT)(IMAGE, IMAGE), ValueError, r"residual.*\(2, 2, 2\)"),
        (lambda: libkern.Conv2d(WEIGHT.astype(np.int8)), ValueError, "need a scale"),
        (lambda: libkern.Stream(WEIGHT[:, :1, 0]).push(IMAGE), ValueError, r"\(steps, 2\)"),
        (lambda: libkern.rmax(IMAGE[:0]), ValueError, "at least one value"),
        (lambda: libkern.window(SAMPLES, SAMPLES[:3]), ValueError, r"\(\.\.\., 3\)"),
        (lambda: libkern.requantize(SUMS, [0.5, 0.5]), ValueError, "with 2 scales"),
        (lambda: libkern.requantize(SUMS, -1), ValueError, "scale"),
        (lambda: libkern.requantize(SUMS, 0.5, scheme="up"), ValueError, "'fp32'"),
    ],
)
def test_errors_name_what_was_expected(call, error, message):
    with pytest.raises(error, match=message):
        call()
