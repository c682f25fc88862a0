"""Depthwise convolution of a signal that arrives in pieces."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, dense
from ._convolution import DepthwiseConv2d, Padding


class Stream:
    """The weight is (outputs, 1, taps), as in Conv1d.

    `padding` is "causal", "valid", or the steps of it before the signal. Layer has the other arguments.
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: int = 1,
        padding: str | int = "causal",
        dilation: int = 1,
        groups: int | None = None,
        **options: Any,
    ) -> None:
        weights = np.asarray(weight)
        if weights.ndim != 3:
            raise ValueError(f"weight must have the shape (outputs, 1, taps), not {weights.shape}")
        on_left: Padding = padding if isinstance(padding, str) else (0, (padding, 0))
        self._layer = DepthwiseConv2d(
            weights[:, :, None], bias, (1, stride), on_left, (1, dilation), groups, **options
        )
        self._handle = _native.create_stream(self._layer.handle)
        self._stride = stride

    def push(self, input: ArrayLike) -> Array:
        """Takes (steps, channels), and returns the (steps, outputs) that they complete."""
        layer = self._layer
        x = dense(input, "input", layer.dtype)
        if x.ndim != 2 or x.shape[1] != layer.in_channels:
            raise ValueError(f"input must have the shape (steps, {layer.in_channels}), not {x.shape}")
        y = np.empty((-(-len(x) // self._stride), layer.out_channels), layer.dtype)
        return y[: _native.push(self._handle, len(x), x, y)]

    __call__ = push

    def reset(self) -> None:
        """Starts a new signal."""
        _native.reset_stream(self._handle)
