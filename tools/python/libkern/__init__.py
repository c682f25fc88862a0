"""Fast, exact CPU kernels for on-device vision and audio, and whole .tflite and ONNX models on them.

    model = libkern.Model("model.tflite")
    [scores] = model(image)

Everything here may be called from many threads at once, and releases the GIL while it computes.
"""

import os

from . import _native
from ._convolution import Conv2d, DepthwiseConv2d, conv2d, depthwise_conv2d
from ._model import Model, TensorInfo, TimedStep
from ._native import UnsupportedError, cpu_name, isa, version
from ._replace import replace_runtimes
from ._signals import requantize, rmax, window
from ._stream import Stream
from .interpreter import Interpreter

__version__: str = version()
__all__ = [
    "Conv2d",
    "DepthwiseConv2d",
    "Interpreter",
    "Model",
    "Stream",
    "TensorInfo",
    "TimedStep",
    "UnsupportedError",
    "conv2d",
    "cpu_name",
    "depthwise_conv2d",
    "get_include",
    "isa",
    "replace_runtimes",
    "requantize",
    "rmax",
    "window",
]


def get_include() -> str:
    """The folder that holds kern/kern.h and the other C headers, for compiling a plugin or an extension."""
    return os.path.join(os.path.dirname(_native.__file__), "include")


os.register_at_fork(
    before=_native.before_fork,
    after_in_parent=_native.after_fork_in_parent,
    after_in_child=_native.after_fork_in_child,
)
