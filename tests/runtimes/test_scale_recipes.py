"""The table of runtimes in docs/using.md, against the runtimes. $KERN_BUILD is the build folder.

Scales worked out in float and in double give different outputs about once in a million, so each layer has
16 million.
"""

import ctypes
import unittest

import numpy as np
import onnx
import onnxruntime
from kern_ctypes import FP32, KERN, TFLITE, Dwconv, Requantize, pointer
from tflite_writer import Writer, run_in_litert

SIDE, CHANNELS, INPUT_ZERO, OUTPUT_ZERO = 128, 1024, -7, -5
RANDOM = np.random.default_rng(1)
INPUT_SCALE, OUTPUT_SCALE = np.float32(0.052961245), np.float32(0.114843279)
WEIGHT_SCALES = RANDOM.uniform(0.002, 0.009, CHANNELS).astype(np.float32)
IN_FLOAT = INPUT_SCALE * WEIGHT_SCALES / OUTPUT_SCALE
IN_DOUBLE = float(INPUT_SCALE) * WEIGHT_SCALES.astype(np.float64) / float(OUTPUT_SCALE)
INPUT = RANDOM.integers(-128, 128, (1, SIDE, SIDE, CHANNELS), np.int8)
WEIGHTS = RANDOM.integers(-127, 128, (1, 3, 3, CHANNELS), np.int8)
BIAS = RANDOM.integers(-5000, 5000, CHANNELS, np.int32)


def requantize_desc(scheme, scales, unsigned=False):
    scales = scales.astype(np.float64)
    desc = Requantize(Requantize.zero_point.offset + 4, scheme, 1 + unsigned, 0, pointer(scales), len(scales))
    desc.zero_point, desc.kept_alive = OUTPUT_ZERO + 128 * unsigned, scales
    return desc


def kern_dwconv(scheme, scales, x=INPUT, weights=WEIGHTS):
    unsigned = x.dtype == np.uint8
    requantize = requantize_desc(scheme, scales, unsigned)
    desc = Dwconv(ctypes.sizeof(Dwconv), 1 + unsigned, CHANNELS, height=3, width=3, padding=1)
    desc.weights, desc.bias, desc.requantize = pointer(weights), pointer(BIAS), ctypes.addressof(requantize)
    desc.input_zero, desc.weight_zero = INPUT_ZERO + 128 * unsigned, 128 * unsigned
    op, output, side = ctypes.c_void_p(), np.empty_like(x), ctypes.c_size_t(SIDE)
    assert KERN.kern_dwconv_create(None, ctypes.byref(desc), ctypes.byref(op)) == 0
    assert KERN.kern_dwconv_run(op, ctypes.c_size_t(1), side, side, pointer(x), pointer(output)) == 0
    KERN.kern_dwconv_destroy(op)
    return output


def kern_requantize(scheme, scales, sums):
    op, output = ctypes.c_void_p(), np.empty(sums.shape, np.int8)
    assert (
        KERN.kern_requantizer_create(None, ctypes.byref(requantize_desc(scheme, scales)), ctypes.byref(op))
        == 0
    )
    assert KERN.kern_requantize(op, ctypes.c_size_t(sums.size), pointer(sums), pointer(output)) == 0
    KERN.kern_requantizer_destroy(op)
    return output


def litert_layer(name, x, weights, axis, shape, reference, options, **settings):
    writer = Writer()
    source = writer.tensor(x.shape, np.int8, INPUT_SCALE, INPUT_ZERO)
    constants = [
        writer.constant(weights, WEIGHT_SCALES, axis=axis),
        writer.constant(BIAS, INPUT_SCALE * WEIGHT_SCALES),
    ]
    output = writer.tensor(shape, np.int8, OUTPUT_SCALE, OUTPUT_ZERO)
    writer.operator(name, [source, *constants], output, options, **settings)
    return run_in_litert(writer.finish([source], [output]), [x], reference)[0]


def litert_dwconv(reference):
    settings = {"strideW": 1, "strideH": 1, "depthMultiplier": 1}
    return litert_layer(
        "DEPTHWISE_CONV_2D", INPUT, WEIGHTS, 3, INPUT.shape, reference, "DepthwiseConv2D", **settings
    )


def onnx_dwconv(x):
    shift = 128 * (x.dtype == np.uint8)
    constants = {
        "x_scale": INPUT_SCALE,
        "x_zero": x.dtype.type(INPUT_ZERO + shift),
        "w": WEIGHTS.transpose(3, 0, 1, 2),
        "w_scale": WEIGHT_SCALES,
        "w_zero": np.zeros(CHANNELS, np.int8),
        "y_scale": OUTPUT_SCALE,
        "y_zero": x.dtype.type(OUTPUT_ZERO + shift),
        "b": BIAS,
    }
    node = onnx.helper.make_node("QLinearConv", ["x", *constants], ["y"], group=CHANNELS, pads=[1] * 4)
    kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [[onnx.helper.make_tensor_value_info(name, kind, [1, CHANNELS, SIDE, SIDE])] for name in "xy"]
    values = [onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = onnx.helper.make_graph([node], "layer", *ends, values)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": x.transpose(0, 3, 1, 2)})[0].transpose(0, 2, 3, 1)


class RecipeTest(unittest.TestCase):
    def assert_only(self, theirs, right, wrong):
        self.assertEqual(np.count_nonzero(theirs != right), 0)
        self.assertGreater(np.count_nonzero(theirs != wrong), 0)

    def test_litert_by_default_is_fp32_in_float(self):
        self.assert_only(litert_dwconv(False), kern_dwconv(FP32, IN_FLOAT), kern_dwconv(FP32, IN_DOUBLE))

    def test_litert_reference_convolutions_are_tflite_in_double(self):
        self.assert_only(litert_dwconv(True), kern_dwconv(TFLITE, IN_DOUBLE), kern_dwconv(TFLITE, IN_FLOAT))

    def test_onnx_runtime_is_fp32_in_float(self):
        self.assert_only(onnx_dwconv(INPUT), kern_dwconv(FP32, IN_FLOAT), kern_dwconv(FP32, IN_DOUBLE))

    def test_unsigned_input_with_signed_weights_is_u8_with_flipped_weights(self):
        x, flipped = INPUT.view(np.uint8), WEIGHTS.view(np.uint8) ^ 0x80
        self.assert_only(
            onnx_dwconv(x), kern_dwconv(FP32, IN_FLOAT, x, flipped), kern_dwconv(FP32, IN_DOUBLE, x, flipped)
        )

    def test_litert_reference_fully_connected_has_no_scheme(self):
        x, weights = (
            INPUT.reshape(-1, CHANNELS)[:, :8].copy(),
            RANDOM.integers(-127, 128, (CHANNELS, 8), np.int8),
        )
        theirs = litert_layer("FULLY_CONNECTED", x, weights, 0, (len(x), CHANNELS), True, "FullyConnected")
        sums = ((x.astype(np.float32) - INPUT_ZERO) @ weights.T.astype(np.float32)).astype(np.int32) + BIAS
        for scheme in range(5):
            differences = np.count_nonzero(theirs != kern_requantize(scheme, IN_DOUBLE, sums))
            self.assertTrue(0 < differences < theirs.size / 100, (scheme, differences))

    def test_the_example_in_the_manual(self):
        factors = np.array([0.052961245, 0.024093779, 0.114843279], np.float32)
        for kind, expected in ((np.float32, -120), (np.float64, -119)):
            x, w, y = factors.astype(kind)
            got = kern_requantize(FP32, np.array([x * w / y]), np.array([585], np.int32))[0]
            self.assertEqual(int(got) - OUTPUT_ZERO - 126, expected)
