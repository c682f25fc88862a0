"""The structs of kern.h, for the library in $KERN_BUILD."""

import ctypes
import os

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
