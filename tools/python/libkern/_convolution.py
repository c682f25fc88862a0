"""Dense and depthwise convolution. Weights and keywords are PyTorch's, but images have channels last."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import DTYPES, Array, Threads, choice, context, dense, describe_requantization, int32, integer

Pair = int | tuple[int, int]
Padding = str | int | tuple[Pair, Pair]
CLAMPS = {"relu": (0, None), "relu6": (0, 6)}
SAME_PADDING, CHW_WEIGHTS, HARD_SWISH = 1, 1, 2


def pair(value: Any) -> tuple[Any, Any]:
    values = tuple(value) if isinstance(value, tuple | list) else (value,)
    if len(values) not in (1, 2):
        raise ValueError(f"expected a number or a pair, not {value!r}")
    return values[0], values[-1]


def describe_window(taps: tuple[int, ...], stride: Pair, padding: Padding, dilation: Pair) -> dict[str, Any]:
    desc = {}
    for name, what, sizes in (
        ("kernel", "the kernel's side", taps),
        ("stride", "stride", stride),
        ("dilation", "dilation", dilation),
    ):
        desc[f"{name}_height"], desc[f"{name}_width"] = (integer(n, what, 1, 2**16) for n in pair(sizes))
    if isinstance(padding, str):
        choice(padding, "padding, unless in numbers,", ("valid", "same", "causal"))
        desc["padding"] = SAME_PADDING if padding == "same" else 0
        padding = (0, ((desc["kernel_width"] - 1) * desc["dilation_width"] if padding == "causal" else 0, 0))
    desc["pad_top"], desc["pad_bottom"], desc["pad_left"], desc["pad_right"] = (
        integer(n, "padding", 0, 2**28) for axis in pair(padding) for n in pair(axis)
    )
    return desc


def describe_float_ending(activation: str | None, clamp: tuple[Any, Any] | None) -> dict[str, Any]:
    choice(activation, "activation", (None, *CLAMPS, "hardswish"))
    if activation and clamp:
        raise ValueError("give either activation or clamp")
    if bounds := clamp or CLAMPS.get(activation or ""):
        low, high = bounds
        return {
            "clamp": True,
            "min": -math.inf if low is None else low,
            "max": math.inf if high is None else high,
        }
    return {"activation": HARD_SWISH} if activation == "hardswish" else {}


class Layer(ABC):
    """What both convolutions take.

    `stride` and `dilation` are a number or (vertical, horizontal). So is `padding`, where each may also be
    (before, after); or it is "valid", "same", or "causal", which pads on the left.

    The weight's type is the layer's. For float32, `activation` is "relu", "relu6" or "hardswish". For int8
    and uint8 the bias is int32, and the sums go through `requantize`, with `scale`, `zero_point` and
    `scheme`. `clamp` is (minimum, maximum) in the output's type, and either may be None.
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int | None = None,
        *,
        activation: str | None = None,
        clamp: tuple[float | None, float | None] | None = None,
        scale: ArrayLike | None = None,
        zero_point: int = 0,
        input_zero_point: int = 0,
        weight_zero_point: int = 0,
        scheme: str = "fp32",
        threads: Threads = 1,
    ) -> None:
        weights = dense(weight, "weight", *DTYPES[:3])
        if weights.ndim != 4 or weights.size == 0:
            raise ValueError(
                f"weight must have the shape (outputs, inputs / groups, height, width), not {weights.shape}"
            )
        self.dtype, self.out_channels = weights.dtype, weights.shape[0]
        desc = self._describe_channels(weights.shape, groups)
        desc |= {"type": DTYPES.index(self.dtype), "weights": weights, "weight_layout": CHW_WEIGHTS}
        desc |= describe_window(weights.shape[2:], stride, padding, dilation)
        is_float = self.dtype == np.float32
        if bias is not None:
            biases = dense(bias, "bias", np.dtype(np.float32 if is_float else np.int32))
            if biases.shape != (self.out_channels,):
                raise ValueError(f"bias must have the shape {(self.out_channels,)}, not {biases.shape}")
            desc["bias"] = biases
        if is_float:
            if scale is not None or zero_point or input_zero_point or weight_zero_point:
                raise ValueError("scale and the zero points are for int8 and uint8 weights, not float32")
            desc |= describe_float_ending(activation, clamp)
        else:
            if scale is None or activation:
                raise ValueError(f"{self.dtype} weights need a scale, and take clamp instead of activation")
            desc["input_zero_point"] = int32(input_zero_point, "input_zero_point")
            desc["weight_zero_point"] = int32(weight_zero_point, "weight_zero_point")
            desc["requantize"] = describe_requantization(self.dtype, scale, zero_point, scheme, clamp)
        self.handle = _native.create_layer(context(threads), desc)

    @abstractmethod
    def _describe_channels(self, weight_shape: tuple[int, ...], groups: int | None) -> dict[str, Any]:
        """Sets `in_channels`, and starts the descriptor."""

    def _prepare(self, input: ArrayLike, in_channels: int) -> tuple[Array, Array, tuple[int, ...]]:
        """Returns the input, its output, and its batch, height and width."""
        x = dense(input, "input", self.dtype)
        if x.ndim not in (3, 4) or x.shape[-1] != in_channels:
            raise ValueError(
                f"input must have the shape ([batch,] height, width, {in_channels}), not {x.shape}"
            )
        height, width = _native.output_size(self.handle, *x.shape[-3:-1])
        y = np.empty((*x.shape[:-3], height, width, self.out_channels), self.dtype)
        return x, y, (1, *x.shape)[-4:-1]


class Conv2d(Layer):
    """A dense convolution, packed once. The weight is (outputs, inputs, height, width). See Layer."""

    def _describe_channels(self, weight_shape: tuple[int, ...], groups: int | None) -> dict[str, Any]:
        if groups not in (None, 1):
            raise ValueError(
                f"groups must be 1, not {groups}; for one group a channel there is DepthwiseConv2d"
            )
        self.in_channels = weight_shape[1]
        return {"input_channels": self.in_channels, "output_channels": self.out_channels}

    def __call__(self, input: ArrayLike, residual: ArrayLike | None = None) -> Array:
        """A float32 `residual` of the output's shape is added before the activation."""
        x, y, sizes = self._prepare(input, self.in_channels)
        added = None if residual is None else dense(residual, "residual", DTYPES[0])
        if added is not None and (added.shape, added.dtype) != (y.shape, y.dtype):
            raise ValueError(
                f"residual is for float32 layers, and must have the shape {y.shape}, not {added.shape}"
            )
        _native.run_layer(self.handle, sizes, x, added, y)
        return y


class DepthwiseConv2d(Layer):
    """A depthwise convolution, packed once. The weight is (outputs, 1, height, width). See Layer.

    `groups` is the input's channels. It is needed only if there are more outputs than that.
    """

    def _describe_channels(self, weight_shape: tuple[int, ...], groups: int | None) -> dict[str, Any]:
        self.in_channels = self.out_channels if groups is None else integer(groups, "groups", 1, 2**24)
        if weight_shape[1] != 1 or self.out_channels % self.in_channels:
            expected = f"(a multiple of {self.in_channels}, 1, height, width)"
            raise ValueError(f"weight must have the shape {expected}, not {weight_shape}")
        return {"channels": self.in_channels, "multiplier": self.out_channels // self.in_channels}

    def __call__(self, input: ArrayLike) -> Array:
        x, y, sizes = self._prepare(input, self.in_channels)
        _native.run_layer(self.handle, sizes, x, None, y)
        return y


def conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    **options: Any,
) -> Array:
    """One call of a Conv2d, or with one group for each channel, of a DepthwiseConv2d."""
    return (Conv2d if groups == 1 else DepthwiseConv2d)(
        weight, bias, stride, padding, dilation, groups, **options
    )(input)


def depthwise_conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    **options: Any,
) -> Array:
    """One call of a DepthwiseConv2d."""
    x, outputs = np.asarray(input), np.shape(weight)[:1]
    has_multiplier = x.ndim and outputs and x.shape[-1] and outputs[0] % x.shape[-1] == 0
    return DepthwiseConv2d(
        weight, bias, stride, padding, dilation, x.shape[-1] if has_multiplier else None, **options
    )(x)
