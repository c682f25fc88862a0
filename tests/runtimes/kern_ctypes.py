"""The structs of kern.h, for the library in $KERN_BUILD."""

import ctypes
import functools
import itertools
import os

import numpy as np

KERN = ctypes.CDLL(os.environ["KERN_BUILD"] + "/lib/libkern.so")
KERN.kern_last_error.restype = ctypes.c_char_p
FP32, PRECISE, Q31, GEMMLOWP, TFLITE = range(5)


def fields(**types):
    return [(name, getattr(ctypes, "c_" + kind)) for kind, names in types.items() for name in names.split()]


class Requantize(ctypes.Structure):
    _fields_ = (
        fields(size_t="size", int="scheme type", double="scale", void_p="scales")
        + fields(size_t="channels", int32="zero_point", bool="clamp")
        + fields(int32="min max")
    )


class Dwconv(ctypes.Structure):
    _fields_ = (
        fields(size_t="size", int="type")
        + fields(size_t="channels", uint32="multiplier height width sh sw dh dw padding pt pl pb pr layout")
        + fields(void_p="weights bias", size_t="input_stride output_stride", bool="clamp", float="min max")
        + fields(int32="input_zero weight_zero", void_p="requantize")
    )


class Conv(ctypes.Structure):
    _fields_ = (
        fields(size_t="size", int="type")
        + fields(size_t="inputs outputs", uint32="height width sh sw dh dw padding pt pl pb pr layout")
        + fields(void_p="weights bias", size_t="input_stride output_stride residual_stride", bool="clamp")
        + fields(float="min max", int32="input_zero weight_zero", void_p="requantize residual activation")
    )


class Residual(ctypes.Structure):
    _fields_ = fields(size_t="size", double="scale residual_scale sum_scale", int32="residual_zero sum_zero")


class Activation(ctypes.Structure):
    _fields_ = fields(
        size_t="size", int="kind", void_p="slopes", double="scale slope_scale output_scale"
    ) + fields(int32="slope_zero output_zero")


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


class ContextOptions(ctypes.Structure):
    _fields_ = fields(size_t="size threads", char_p="isa")


class PluginInfo(ctypes.Structure):
    _fields_ = fields(char_p="name path skipped")


class TensorInfo(ctypes.Structure):
    _fields_ = fields(char_p="name", int="type", size_t="rank") + [("shape", ctypes.POINTER(ctypes.c_size_t))]


class StepInfo(ctypes.Structure):
    _fields_ = [
        *fields(char_p="name"),
        ("kernel", ctypes.POINTER(ctypes.c_char_p)),  # its name comes first
        *fields(void_p="input output", uint64="multiply_adds"),
        *fields(void_p="layer", size_t="stage parts bands", char_p="node_type node_name"),
        *fields(double="largest_share total_share"),
    ]


KERN.kern_plugin_at.restype = ctypes.POINTER(PluginInfo)
KERN.kern_model_input.restype = KERN.kern_model_output.restype = ctypes.POINTER(TensorInfo)
KERN.kern_model_step.restype = ctypes.POINTER(StepInfo)
KERN.kern_model_workspace_size.restype = ctypes.c_size_t


def listed(function, owner):
    return [
        item[0]
        for item in itertools.takewhile(
            bool, (function(owner, ctypes.c_size_t(i)) for i in itertools.count())
        )
    ]


def make_context(isa=None, threads=1):
    ctx, options = ctypes.c_void_p(), ContextOptions(ctypes.sizeof(ContextOptions), threads, isa)
    assert KERN.kern_context_create(ctypes.byref(options), ctypes.byref(ctx)) == 0
    return ctx


class RefusedError(Exception):
    """Has the status and the message."""


class Model:
    def __init__(self, content, exact=False, ctx=None):
        self.handle, options = (
            ctypes.c_void_p(),
            (ctypes.c_size_t * 2)(2 * ctypes.sizeof(ctypes.c_size_t), exact),
        )
        status = KERN.kern_model_load_bytes(
            ctx, content, ctypes.c_size_t(len(content)), options, ctypes.byref(self.handle)
        )
        if status:
            raise RefusedError(status, KERN.kern_last_error().decode())
        steps = listed(KERN.kern_model_step, self.handle)
        self.infos = steps
        self.steps = [step.name.decode() for step in steps]
        self.kernels = [step.kernel[0].decode() for step in steps if step.kernel]
        self.workspace_size = KERN.kern_model_workspace_size(self.handle)

    def __del__(self):
        KERN.kern_model_destroy(self.handle)

    def prepare(self, inputs):
        """Returns a function that runs the model and gives its status, and the arrays that it writes."""
        types = (np.float32, np.int8, np.uint8, np.int32, np.int64, np.bool_)
        outputs = [
            np.empty(t.shape[: t.rank], types[t.type]) for t in listed(KERN.kern_model_output, self.handle)
        ]
        workspace = np.full(self.workspace_size, 0xFF, np.uint8)
        lists = [(ctypes.c_void_p * len(arrays))(*map(pointer, arrays)) for arrays in (inputs, outputs)]
        run = functools.partial(KERN.kern_model_run, self.handle, *lists, pointer(workspace))
        run.keeps_alive = inputs, workspace
        return run, outputs

    def run(self, inputs):
        run, outputs = self.prepare(inputs)
        assert run() == 0, KERN.kern_last_error()
        return outputs
