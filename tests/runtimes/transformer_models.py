"""Small transformers, for the fixtures."""

import numpy as np
import random_transformers as steps
from onnx_writer import declare
from random_onnx import RandomOnnx


def network_of_every_attention():
    """Its one output joins the results of several steps, all on the same input."""
    w = RandomOnnx(5, 24)
    x = w.input(v := w.values(1, 4, 19))
    w.input = lambda value: w.name_of(value)
    chosen = steps.spelled_attention, steps.spelled_feed_forward, steps.rotation, steps.multi_head_attention
    results = [w("ReduceL1", step(w, x, v), np.int64([-1])) for step in chosen * 2]
    return w, w("Concat", *(w("Flatten", y, axis=0) for y in results), axis=1)


def decoder_model():
    """Its inputs are tokens, three caches, and the last and the total of GroupQueryAttention. The first cache
    grows, and the others have room. Its outputs are the tokens' results and the caches."""
    w = RandomOnnx(0, 24)
    x = w.input(w.values(1, 1, 32), [1, "tokens", 32])
    past, keys, values = (
        w.input(w.values(1, 2, 1, 16), [1, 2, rows, 16]) for rows in ("past", "room", "room")
    )
    lengths = w.input(np.int32([0])), w.input(np.array(1, np.int32))
    heads = w("Transpose", w("Reshape", x, np.int64([1, -1, 2, 16])), perm=[0, 2, 1, 3])
    present = w("Concat", past, heads, axis=2)
    weights = w("Softmax", w("MatMul", heads, w("Transpose", present, perm=[0, 1, 3, 2])))
    y = w("Reshape", w("Transpose", w("MatMul", weights, present), perm=[0, 2, 1, 3]), np.int64([1, -1, 32]))
    inputs = y, x, w("Neg", x), keys, values, *lengths
    y, *caches = steps.fused(w, "GroupQueryAttention", *inputs, num_heads=2, kv_num_heads=2, results=3)
    return w.finish(
        *(declare(name, shape=[None] * (3 if name == y else 4)) for name in (y, present, *caches))
    )
