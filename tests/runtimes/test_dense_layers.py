"""Quantized dense convolutions against LiteRT's reference kernels, bit for bit."""

import ctypes
import unittest
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from kern_ctypes import KERN, TFLITE, Activation, Conv, Requantize, Residual, pointer
from tflite_writer import Writer, run_in_litert

MODELS = Path(__file__).parents[3] / "shared/models"
RANDOM = np.random.default_rng(2)


def kern_conv(x, weights, bias, requantize, output_shape, residual=None, **fields):
    outputs, height, width, inputs = weights.shape
    requantize.size, requantize.scheme, requantize.type = (
        ctypes.sizeof(Requantize),
        TFLITE,
        1 + (x.dtype == np.uint8),
    )
    desc = Conv(ctypes.sizeof(Conv), requantize.type, inputs, outputs, height, width)
    desc.weights, desc.bias, desc.requantize = pointer(weights), pointer(bias), ctypes.addressof(requantize)
    for name, value in fields.items():
        setattr(desc, {"sum": "residual"}.get(name, name), value)
    op, output = ctypes.c_void_p(), np.empty(output_shape, x.dtype)
    assert KERN.kern_conv_create(None, ctypes.byref(desc), ctypes.byref(op)) == 0, KERN.kern_last_error()
    sizes, added = map(ctypes.c_size_t, x.shape[:3]), None if residual is None else pointer(residual)
    assert KERN.kern_conv_run(op, *sizes, pointer(x), added, pointer(output)) == 0, KERN.kern_last_error()
    KERN.kern_conv_destroy(op)
    return output


def run_trained_layer(layer, graph, value):
    """`value` gives a tensor's contents in LiteRT, by its index."""
    x, w, y = (graph.tensors[i].quantization for i in (*layer.inputs[:2], layer.outputs[0]))
    image, weights, bias = map(value, layer.inputs)
    scales = np.resize(float(x.scale[0]) * w.scale.astype(np.float64) / float(y.scale[0]), len(weights))
    requantize = Requantize(scales=pointer(scales), channels=len(scales), zero_point=y.zeroPoint[0])
    options, kinds = layer.builtinOptions, schema.ActivationFunctionType
    if options.fusedActivationFunction != kinds.NONE:
        top = round(6 / y.scale[0]) if options.fusedActivationFunction == kinds.RELU6 else 255
        requantize.clamp, requantize.min = True, y.zeroPoint[0]
        requantize.max = min(y.zeroPoint[0] + top, np.iinfo(image.dtype).max)
    geometry = {
        "sh": options.strideH,
        "sw": options.strideW,
        "padding": options.padding == schema.Padding.SAME,
    }
    zeros = {"input_zero": x.zeroPoint[0], "weight_zero": w.zeroPoint[0]}
    return kern_conv(image, weights, bias, requantize, value(layer.outputs[0]).shape, **geometry, **zeros)


class DenseTest(unittest.TestCase):
    def test_every_dense_layer_of_trained_models(self):
        if not MODELS.is_dir():
            print(f"SKIPPED: the trained layers, since {MODELS} is absent")
            self.skipTest("no models")
        for name in ("mobilenet-v2-s8", "mobilenet-v1-small-u8", "keyword-spotting-s8"):
            content = (MODELS / name / "model.tflite").read_bytes()
            graph = schema.ModelT.InitFromPackedBuf(content, 0).subgraphs[0]
            litert = Interpreter(
                model_content=content,
                experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
                experimental_preserve_all_tensors=True,
            )
            litert.allocate_tensors()
            litert.set_tensor(graph.inputs[0], np.load(MODELS / name / "input.npy"))
            litert.invoke()
            layers = [op for op in graph.operators if isinstance(op.builtinOptions, schema.Conv2DOptionsT)]
            self.assertGreater(len(layers), 4)
            for layer in layers:
                ours = run_trained_layer(layer, graph, litert.get_tensor)
                np.testing.assert_array_equal(ours, litert.get_tensor(layer.outputs[0]), name)

    def test_a_residual_and_prelu_equal_three_operators(self):
        x, residual = (RANDOM.integers(-128, 128, (1, 40, 41, n), np.int8) for n in (5, 24))
        weights, slopes = (
            RANDOM.integers(-127, 128, shape, np.int8) for shape in ((24, 3, 3, 5), (1, 1, 24))
        )
        bias = RANDOM.integers(-5000, 5000, 24, np.int32)
        s_x, s_w, s_y, s_r, s_sum, s_slope, s_out = np.float32(
            [0.05, 0.004, 0.13, 0.09, 0.17, 0.006, 0.11]
        ).tolist()
        w = Writer()
        inputs = [w.tensor(x.shape, np.int8, s_x, -7), w.tensor(residual.shape, np.int8, s_r, 4)]
        y, total, out = (w.tensor(residual.shape, np.int8, *q) for q in ((s_y, 3), (s_sum, -9), (s_out, -20)))
        constants = [w.constant(weights, s_w), w.constant(bias, s_x * s_w)]
        w.operator("CONV_2D", [inputs[0], *constants], y, "Conv2D", strideW=1, strideH=1)
        w.operator("ADD", [y, inputs[1]], total, "Add")
        w.operator("PRELU", [total, w.constant(slopes, s_slope, 2)], out)
        theirs = run_in_litert(w.finish(inputs, [out]), [x, residual], True)[0]

        add = Residual(ctypes.sizeof(Residual), s_y, s_r, s_sum, 4, -9)
        prelu = Activation(ctypes.sizeof(Activation), 1, pointer(slopes), s_sum, s_slope, s_out, 2, -20)
        ending = {"sum": ctypes.addressof(add), "activation": ctypes.addressof(prelu)}
        requantize = Requantize(scale=s_x * s_w / s_y, zero_point=3)
        ours = kern_conv(
            x, weights, bias, requantize, residual.shape, residual, padding=1, input_zero=-7, **ending
        )
        np.testing.assert_array_equal(ours, theirs)
