"""OrtValue, which here is a NumPy array under another name."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array
from ._devices import check_device
from ._errors import InvalidArgument, WrongType

# In the order of ONNX's numbers, from 1.
TYPE_NAMES = "float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64".split()
DTYPES = [np.dtype({"float": "float32", "string": "object"}.get(name, name)) for name in TYPE_NAMES]


def dtype_of(element_type: Any) -> np.dtype[Any]:
    """From ONNX's number, or from anything that NumPy takes."""
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if not 1 <= element_type <= len(DTYPES):
        raise WrongType(f"kern lacks ONNX's element type {element_type}")
    return DTYPES[element_type - 1]


def type_name(dtype: np.dtype[Any]) -> str:
    return f"tensor({TYPE_NAMES[DTYPES.index(dtype)]})"


def array_at(address: int, element_type: Any, shape: Sequence[int]) -> Array:
    """Whoever gives the address keeps that memory alive."""
    dtype, sizes = dtype_of(element_type), tuple(map(int, shape))
    if min(sizes, default=0) < 0 or dtype.hasobject or (math.prod(sizes) and not address):
        raise InvalidArgument(f"there can be no {dtype} tensor of shape {sizes} at address {address}")
    memory = (ctypes.c_char * (math.prod(sizes) * dtype.itemsize)).from_address(address or 1)
    return np.ndarray(sizes, dtype, memoryview(memory))


class OrtValue:
    """It shares its memory with the array that it was made from, and with those that it gives."""

    __slots__ = ("_content",)

    def __init__(self, content: Any, numpy_obj: Array | None = None) -> None:
        self._content = content  # a list too, if the installed runtime has given a sequence

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        check_device(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> "OrtValue":
        dtype = dtype_of(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise WrongType(f"an array of {data.dtype} cannot hold {dtype}")
        return cls(np.asarray(data, order="C").view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: Any = None,
    ) -> "OrtValue":
        check_device(device_type)
        return cls(np.zeros(shape, dtype_of(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> Array:
        array: Array = self._content.view()
        return array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._content, dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._content.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._content.__dlpack_device__()

    def update_inplace(self, data: "Array | OrtValue") -> None:
        array, own = np.asarray(data), self.numpy()
        if array.dtype != own.dtype or array.size != own.size:
            raise InvalidArgument(
                f"the value is {own.dtype}{self.shape()}, not {array.dtype}{list(array.shape)}"
            )
        own[...] = array.reshape(own.shape)

    def data_ptr(self) -> int:
        return int(self._content.ctypes.data)

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self._content.shape)

    def data_type(self) -> str:
        return type_name(self._content.dtype)

    def element_type(self) -> int:
        return 1 + DTYPES.index(self._content.dtype)

    def tensor_size_in_bytes(self) -> int:
        return int(self._content.nbytes)

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list)


def content_of(value: Any) -> Any:
    return value._content if isinstance(value, OrtValue) else value


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: Any = None) -> None:
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)
