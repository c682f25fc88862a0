"""ONNX layers in each form that weights are published in."""

import numpy as np
from onnx import TensorProto, helper
from onnx_writer import OnnxWriter

F = np.float32


def paired(nibbles):
    """Two to a byte along the last axis, with the first one low."""
    even = np.pad(nibbles & 15, [(0, 0)] * (nibbles.ndim - 1) + [(0, nibbles.shape[-1] % 2)]).astype(np.uint8)
    return even[..., ::2] | even[..., 1::2] << 4


def nibble_constant(w, values, is_signed):
    kind = TensorProto.INT4 if is_signed else TensorProto.UINT4
    w.constants.append(
        helper.make_tensor(next(w.names), kind, values.shape, paired(values.ravel()).tobytes(), raw=True)
    )
    return w.constants[-1].name


def block_layer(w, random, x, depth, columns, bits, block, zero_points=None, level=0, has_bias=False):
    """A MatMulNBits whose zero points are None, "packed" or "floats". Also returns its weights and bias."""
    blocks = -(-depth // block)
    steps = random.integers(0, 2**bits, (columns, blocks, block))
    scales = (random.uniform(0.5, 2, (columns, blocks)) * random.choice([-1, 1], blocks) / 2**bits).astype(F)
    zeros = random.integers(2**bits // 4, 2**bits * 3 // 4, scales.shape) if zero_points else 2**bits // 2
    pack = paired if bits == 4 else np.uint8
    stored = pack(zeros) if zero_points == "packed" else None
    if zero_points == "floats":
        stored = zeros = (zeros + random.uniform(-0.5, 0.5, scales.shape)).astype(F)
    bias = random.normal(size=columns).astype(F) if has_bias else None
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": level}
    y = w("MatMulNBits", x, pack(steps), scales, stored, None, bias, domain="com.microsoft", **sizes)
    weights = ((steps - np.expand_dims(zeros, -1)) * scales[..., None]).reshape(columns, -1)[:, :depth]
    return y, weights.T, bias if has_bias else 0


def dynamic_layer(w, random, x, shape, dtype, per_channel, operator="MatMulInteger", **attributes):
    """As ONNX Runtime's quantizer writes it. Signed weights have 7 bits, or it would saturate on AVX2."""
    is_matrix = operator == "MatMulInteger"
    channels = (shape[-1] if is_matrix else shape[0],) if per_channel else ()
    low, high = (-64, 64) if dtype == np.int8 else (0, 256)
    weights = random.integers(low, high, shape, dtype)
    zero_points = random.integers(low + (high - low) // 4, high - (high - low) // 4, channels, dtype)
    scales = random.uniform(0.001, 0.002, channels).astype(F)
    if per_channel and not is_matrix:
        scales = scales.reshape(-1, *[1] * (len(shape) - 2))
    steps, scale, zero_point = w("DynamicQuantizeLinear", x, results=3)
    sums = w(operator, steps, weights, zero_point, zero_points, **attributes)
    return w("Mul", w("Cast", sums, to=TensorProto.FLOAT), w("Mul", scale, scales))


def network_of_every_product():
    """Its one output joins a layer of each form, all on the same input."""
    w, random = OnnxWriter(), np.random.default_rng(0)
    x = w.input(random.normal(size=(11, 72)).astype(F))
    steps, _, zero_point = w("DynamicQuantizeLinear", x, results=3)
    sums = w("MatMulInteger", steps, w("Transpose", steps), zero_point, zero_point)
    image = w("Reshape", x, np.int64([1, 8, 11, 9]))
    window = dynamic_layer(w, random, image, (11, 8, 3, 3), np.uint8, False, "ConvInteger", pads=[1, 0, 1, 2])
    layers = [
        w("MatMul", x, (random.normal(size=(72, 19)) / 4).astype(np.float16).astype(F)),
        w("Mul", w("Cast", sums, to=TensorProto.FLOAT), F(4e-5)),
        w("Reshape", window, np.int64([11, -1])),
        dynamic_layer(w, random, x, (72, 21), np.uint8, True),
        block_layer(w, random, x, 72, 18, 4, 32, "packed")[0],
        block_layer(w, random, x, 72, 9, 4, 16, has_bias=True)[0],
    ]
    return w, w("Concat", *layers, axis=1)
