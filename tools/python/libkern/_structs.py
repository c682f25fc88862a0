"""The structs of kern.h and model.h. tests/python checks them against the headers."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_void_p,
    sizeof,
)
from typing import Any


def fields(ctype: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, ctype) for name in names.split()]


class Sized(Structure):
    """Starts with its size. Fields that the header has beyond it get their defaults."""

    _fields_ = fields(c_size_t, "struct_size")

    def __init__(self, **values: Any) -> None:
        super().__init__(struct_size=sizeof(self), **values)


class ContextOptions(Sized):
    _fields_ = fields(c_size_t, "threads")


class Tensor(Structure):
    _fields_ = [("type", c_int), ("rank", c_size_t), ("shape", POINTER(c_size_t)), ("data", c_void_p)]


class Metadata(Structure):
    _fields_ = [*fields(POINTER(c_char), "key value"), *fields(c_size_t, "key_bytes value_bytes is_custom")]


class ModelOptions(Sized):
    _fields_ = [
        ("flags", c_size_t),
        ("signature", c_char_p),
        ("outputs", POINTER(c_char_p)),
        ("output_count", c_size_t),
        ("input_shapes", POINTER(Tensor)),
        *fields(c_size_t, "input_shape_count max_turns"),
    ]


class RequantizeDesc(Sized):
    _fields_ = [
        *fields(c_int, "scheme type"),
        ("scale", c_double),
        ("scales", c_void_p),
        ("channels", c_size_t),
        ("zero_point", c_int32),
        ("clamp", c_bool),
        *fields(c_int32, "min max"),
    ]


class ActivationDesc(Sized):
    _fields_ = [
        ("kind", c_int),
        ("slopes", c_void_p),
        *fields(c_double, "input_scale slope_scale output_scale"),
        *fields(c_int32, "slope_zero_point output_zero_point"),
    ]


WINDOW = [
    *fields(c_uint32, "kernel_height kernel_width stride_height stride_width dilation_height dilation_width"),
    ("padding", c_int),
    *fields(c_uint32, "pad_top pad_left pad_bottom pad_right"),
    ("weight_layout", c_int),
    *fields(c_void_p, "weights bias"),
    *fields(c_size_t, "input_pixel_stride output_pixel_stride"),
]
ARITHMETIC = [
    ("clamp", c_bool),
    *fields(c_float, "min max"),
    *fields(c_int32, "input_zero_point weight_zero_point"),
    ("requantize", POINTER(RequantizeDesc)),
]


class DwconvDesc(Sized):
    _fields_ = [
        ("type", c_int),
        ("channels", c_size_t),
        ("multiplier", c_uint32),
        *WINDOW,
        *ARITHMETIC,
        ("kernel", c_char_p),
        ("activation", POINTER(ActivationDesc)),
    ]


class ConvDesc(Sized):
    _fields_ = [
        ("type", c_int),
        *fields(c_size_t, "input_channels output_channels"),
        *WINDOW,
        ("residual_pixel_stride", c_size_t),
        *ARITHMETIC,
        ("residual", c_void_p),
        ("activation", POINTER(ActivationDesc)),
    ]


class TensorInfo(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_size_t)),
        ("bytes", c_size_t),
        ("scale", c_float),
        ("zero_point", c_int32),
        ("index", c_size_t),
        ("open_axes", c_uint32),
        ("normalization_count", c_size_t),
        ("means", POINTER(c_float)),
        ("deviations", POINTER(c_float)),
        ("signature_name", c_char_p),
        ("axis_names", POINTER(c_char_p)),
        ("stored_type", c_char_p),
        *fields(c_size_t, "graph scale_count scale_axis"),
        ("scales", POINTER(c_float)),
        ("zero_points", POINTER(c_int32)),
        ("is_computed", c_size_t),
    ]
