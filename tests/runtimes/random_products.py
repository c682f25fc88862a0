"""Random layers that multiply by something other than dense, constant weights. Each adds to a Graph, and
takes one of its images."""

import numpy as np
from random_functions import as_floats, as_int8, like_int8


def varying_weights(g, x):
    rows, depth = int(np.prod(x.shape[:3])), x.shape[3]
    if rows > 200 or g.middle:
        return
    weights = g.move("RESHAPE", [x, g.integers([rows, depth])], (rows, depth))
    if g.is_float:
        bias = g.constant((rows,))
    else:
        weights = g.add("MUL", [weights, g.constant(())], weights.shape, "Mul", (np.float32(0.02), 0))
        bias = g.w.constant(g.random.integers(-999, 999, rows, np.int32), x.scale * weights.scale)
    inputs = [x, weights, g.pick(bias, None)]
    g.add("FULLY_CONNECTED", inputs, (rows, rows), "FullyConnected", g.scale(0.2), **g.activation())


def product_of_bytes(g, x):
    """In a float graph, only the second input has bytes."""
    x, turns_b, columns = as_int8(g, x), g.pick(False, True), g.between(1, 21)
    if not g.is_float and g.pick(False, True):
        b, turns_b, columns = x, True, x.shape[2]
    else:
        shape = (*g.pick((), x.shape[1:2]), *(x.shape[3], columns)[:: -1 if turns_b else 1])
        b = g.w.constant(g.random.integers(-127, 128, shape, np.int8), np.float32(0.002))
    if g.is_float:
        b = g.w.operator("DEQUANTIZE", [b], g.w.tensor(b.shape, np.float32))
    g.add(
        "BATCH_MATMUL",
        [x, b],
        (*x.shape[:3], columns),
        "BatchMatMul",
        is_last=True,
        adjY=turns_b,
        **like_int8(g, x, 0.2),
    )


def sparse_weights(g, x):
    x, outputs = as_floats(g, x), g.between(1, 9)
    block = g.pick(None, *[n for n in (2, 4) if x.shape[3] % n == 0])
    shape, dtype = (outputs, 1, 1, x.shape[3]), g.pick(np.float32, np.float16)
    values = g.random.normal(0, 0.3, shape) * (g.random.random(shape) < 0.3)
    values.flat[0] = 1
    stored = g.w.sparse(values.astype(dtype), block, None, g.pick("Int32", "Uint16", "Uint8"))
    weights = g.w.operator("DENSIFY", [stored], g.w.tensor(shape, dtype))
    if dtype == np.float16:
        weights = g.w.operator("DEQUANTIZE", [weights], g.w.tensor(shape, np.float32))
    inputs = [x, weights, g.w.constant(np.zeros(outputs, np.float32))]
    g.unscaled("CONV_2D", inputs, (*x.shape[:3], outputs), np.float32, "Conv2D", strideW=1, strideH=1)


def fourier(g, x):
    x, lengths = as_floats(g, x), [g.pick(1, 1, 2, 8), g.pick(2, 4, 16, 64)]
    shape = (*x.shape[:2], lengths[0], lengths[1] // 2 + 1)
    spectrum = g.w.operator("RFFT2D", [x, g.integers(lengths)], g.w.tensor(shape, np.complex64))
    shape = (int(np.prod(shape[:3])), shape[3])
    spectrum = g.w.operator("RESHAPE", [spectrum, g.integers(shape)], g.w.tensor(shape, np.complex64))
    for name in ("COMPLEX_ABS", "IMAG", g.pick("REAL", "CAST")):
        g.unscaled(name, [spectrum], shape, np.float32)


def speech_features(g, x):
    size, frame, hop = int(np.prod(g.inputs[0].shape)), g.pick(32, 50, 64), g.between(7, 40)
    channels = g.pick(1, 2 - size % 2)
    if size // channels < frame:
        return
    samples = g.unscaled(
        "RESHAPE",
        [as_floats(g, g.inputs[0]), g.integers([-1, channels])],
        (size // channels, channels),
        np.float32,
    )
    shape, is_squared = (channels, (size // channels - frame) // hop + 1), g.pick(False, True)
    options = {"window_size": frame, "stride": hop, "magnitude_squared": is_squared}
    spectra = g.custom("AudioSpectrogram", [samples], (*shape, 17 if frame == 32 else 33), options)
    options = {
        "upper_frequency_limit": g.pick(4000, 7600.0),
        "lower_frequency_limit": g.pick(20, 125.5),
        "filterbank_channel_count": g.pick(5, 13, 40),
        "dct_coefficient_count": 5,
    }
    g.custom("Mfcc", [spectra, g.integers([16000])], (*shape, 5), options)


IN_FLOATS = (sparse_weights, fourier, speech_features)
LAYERS = (varying_weights, product_of_bytes, *IN_FLOATS)
