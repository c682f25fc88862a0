"""Writes the FlatBuffer of metadata_schema.fbs, for which LiteRT's package has no classes."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def build(b, value):
    """A table is a dict by the fields' numbers, and a number has its NumPy type."""
    if isinstance(value, str):
        return b.CreateString(value)
    if isinstance(value, np.ndarray):
        return b.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [build(b, item) for item in value]
        b.StartVector(4, len(items), 4)
        for item in reversed(items):
            b.PrependUOffsetTRelative(item)
        return b.EndVector()
    children = {field: build(b, x) for field, x in value.items() if not isinstance(x, np.generic)}
    b.StartObject(1 + max(value, default=0))
    for field, x in value.items():
        if field in children:
            b.PrependUOffsetTRelativeSlot(field, children[field], 0)
        else:
            (b.PrependUint8Slot if x.dtype == np.uint8 else b.PrependUint32Slot)(field, int(x), 0)
    return b.EndObject()


def metadata(inputs, outputs=()):
    """Each tensor is a union of what the functions below give."""
    b = flatbuffers.Builder(0)
    b.Finish(build(b, {3: [{2: list(inputs), 3: list(outputs)}]}), b"M001")
    return bytes(b.Output())


def named(name):
    return {0: name}


def normalized(means, deviations):
    return {4: [{0: np.uint8(1), 1: {0: np.float32(means), 1: np.float32(deviations)}}]}


def sound(rate, channels=1):
    return {3: {0: np.uint8(4), 1: {0: np.uint32(rate), 1: np.uint32(channels)}}}


def boxes(form, order, in_pixels):
    return {3: {0: np.uint8(3), 1: {0: np.uint32(order), 1: np.uint8(form), 2: np.uint8(in_pixels)}}}


def labelled(file_name):
    return {6: [{0: "README", 2: np.uint8(1)}, {0: file_name, 2: np.uint8(2)}]}


def attach(writer, described):
    entry, buffer = schema.MetadataT(), schema.BufferT()
    entry.name, entry.buffer, buffer.data = (
        "TFLITE_METADATA",
        len(writer.model.buffers),
        np.frombuffer(described, np.uint8),
    )
    writer.model.metadata = [entry]
    writer.model.buffers.append(buffer)


def with_packed_file(model, name, text):
    with zipfile.ZipFile(file := io.BytesIO(model), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return file.getvalue()
