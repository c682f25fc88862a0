"""A depthwise convolution on NumPy arrays, through ctypes."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p

import numpy as np

SIDES = "kernel_height kernel_width stride_height stride_width dilation_height dilation_width"
PADDING_SAME = 1


class DwconvDesc(ctypes.Structure):
    """The start of kern_dwconv_desc: struct_size tells kern to use defaults for the rest."""

    _fields_ = (
        ("struct_size", c_size_t),
        ("type", c_int),
        ("channels", c_size_t),
        ("multiplier", c_uint32),
        *((name, c_uint32) for name in SIDES.split()),
        ("padding", c_int),
        ("pads", c_uint32 * 4),
        ("weight_layout", c_int),
        ("weights", c_void_p),
    )


kern = ctypes.CDLL("libkern.so.1")
kern.kern_last_error.restype = c_char_p
kern.kern_dwconv_run.argtypes = [c_void_p, c_size_t, c_size_t, c_size_t, c_void_p, c_void_p]


def check(status: int) -> None:
    if status != 0:
        raise ValueError(kern.kern_last_error().decode())


def main() -> None:
    random = np.random.default_rng(0)
    images = random.random((2, 14, 14, 32), np.float32)  # NHWC
    weights = random.random((3, 3, 32), np.float32)  # HWC
    output = np.empty_like(images)

    desc = DwconvDesc(
        struct_size=ctypes.sizeof(DwconvDesc),
        channels=32,
        kernel_height=3,
        kernel_width=3,
        padding=PADDING_SAME,
        weights=weights.ctypes.data,
    )
    op = c_void_p()
    check(kern.kern_dwconv_create(None, byref(desc), byref(op)))
    try:
        check(kern.kern_dwconv_run(op, 2, 14, 14, images.ctypes.data, output.ctypes.data))
    finally:
        kern.kern_dwconv_destroy(op)

    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    expected = sum(padded[:, y : y + 14, x : x + 14] * weights[y, x] for y in range(3) for x in range(3))
    np.testing.assert_allclose(output, expected, rtol=1e-5)
    print("kern's result equals NumPy's")


if __name__ == "__main__":
    main()
