"""Steps for random_onnx.py: the parts of transformers, as exporters spell them and as fused operators. Each
takes the places of its input for tokens, and the channels for their features."""

import numpy as np

MOST_TOKENS = 150


def fused(w, operator, *inputs, **attributes):
    return w(operator, *inputs, domain="com.microsoft", **attributes)


def maybe(w, value):
    return w.pick([None, value])


def some_of(w, **attributes):
    return {name: value for name, value in attributes.items() if w.between(0, 1)}


class Tokens:
    """The input as [batch][rows][features]."""

    def __init__(self, w, x, v):
        self.w, self.batch, self.rows, self.features = w, len(v), min(v[0, 0].size, MOST_TOKENS), v.shape[1]
        self.x = w("Transpose", w("Reshape", w("Tanh", x), np.int64([0, 0, -1])), perm=[0, 2, 1])
        if self.rows < v[0, 0].size:
            self.x = w.with_lists("Slice", self.x, 10, {"starts": [0], "ends": [self.rows], "axes": [1]})

    def projected(self, width):
        return self.w("MatMul", self.x, self.w.values(self.features, width, spread=self.features**-0.5))

    def heads(self, count, depth, order=(0, 2, 1, 3)):
        split = self.w("Reshape", self.projected(count * depth), np.int64([0, 0, count, depth]))
        return self.w("Transpose", split, perm=order)

    def padding(self, keys):
        """1 for the keys in use, of which each sequence has some."""
        ends = np.int32(self.w.each(self.batch, 1, keys))[:, None]
        return (np.arange(keys) < ends).astype(np.int32)[:, :: self.w.pick([1, -1])].copy()

    def bias(self, heads, keys):
        w = self.w
        return w.input(w.values(w.pick([1, self.batch]), w.pick([1, heads]), self.rows, keys))


def head_depth(w):
    return w.pick([2, 6, 8, 16, 20, 32, 64])


# ---- As exporters spell them ----


def spelled_rotation(w, x, rows, depth):
    is_interleaved, half = w.between(0, 1), depth // 2
    ranges = [(0, depth, 2), (1, depth, 2)] if is_interleaved else [(0, half, 1), (half, depth, 1)]
    a, b = (w("Slice", x, *np.int64([[first], [end], [-1], [step]])) for first, end, step in ranges)

    def join(*sides):
        if not is_interleaved:
            return w("Concat", *sides, axis=-1)
        pairs = w("Concat", *(w.with_lists("Unsqueeze", y, 13, {"axes": [4]}) for y in sides), axis=-1)
        return w("Reshape", pairs, np.int64([0, 0, 0, -1]))

    if w.between(0, 1):
        cosines, sines = (w.input(w.values(rows, depth)) for _ in range(2))
        return w("Add", w("Mul", x, cosines), w("Mul", join(w("Neg", b), a), sines))
    cosines, sines = (w.input(w.values(rows, half)) for _ in range(2))
    return join(
        w("Sub", w("Mul", a, cosines), w("Mul", b, sines)), w("Add", w("Mul", b, cosines), w("Mul", a, sines))
    )


def repeated_heads(w, x, group, depth, heads):
    x = w("Expand", w.with_lists("Unsqueeze", x, 13, {"axes": [2]}), np.int64([1, 1, group, 1, 1]))
    return w("Reshape", x, np.int64([0, heads, -1, depth]))


def spelled_mask(w, t, scores, keys):
    """A row may be wholly masked, where the fill is finite."""
    shape = w.pick([(t.batch, 1, 1, keys), (1, 1, t.rows, keys), (t.batch, 1, t.rows, keys)])
    causal = np.tri(t.rows, keys, keys - t.rows, bool)[-shape[2] :]
    visible = np.broadcast_to(w.pick([causal, w.values(*shape) > -0.5]), shape).copy()
    fill = np.float32(w.pick([-1e9, np.finfo(np.float32).min, -10000, -np.inf, -3]))
    if fill in (-np.inf, -10000):
        visible[..., 0] = True
    if w.between(0, 1):
        return w("Add", scores, w.input(np.where(visible, np.float32(0), fill)))
    if w.between(0, 1):
        return w("Where", w.input(visible), scores, fill)
    return w("Where", w("Not", w.input(visible)), fill, scores)


def spelled_attention(w, x, v):
    if w.opset < 13:
        return x
    t, groups, group, depth = Tokens(w, x, v), w.between(1, 3), w.pick([1, 1, 2, 3]), head_depth(w)
    heads, past = groups * group, w.pick([0, 0, 1, 40])
    q, k, values = t.heads(heads, depth), t.heads(groups, depth), t.heads(groups, depth)
    if w.between(0, 2) == 0:
        q, k = (spelled_rotation(w, y, t.rows, depth) for y in (q, k))
    if past:
        k, values = (
            w("Concat", w.input(w.values(t.batch, groups, past, depth)), y, axis=2) for y in (k, values)
        )
    if group > 1:
        k, values = (repeated_heads(w, y, group, depth, heads) for y in (k, values))
    k, place = w("Transpose", k, perm=[0, 1, 3, 2]), w.pick(["before", "both", "after"])
    if place != "after":
        q = w("Mul", q, np.float32(depth ** (-0.25 if place == "both" else -0.5)))
    scores = w("MatMul", q, w("Mul", k, np.float32(depth**-0.25)) if place == "both" else k)
    if place == "after":
        scores = w("Div", scores, np.float32(depth**0.5))
    if w.between(0, 5) == 0:
        scores = w("Mul", w("Tanh", w("Div", scores, np.float32(3))), np.float32(3))
    if w.between(0, 3) == 0:
        scores = w("Add", scores, t.bias(heads, past + t.rows))
    if w.between(0, 2):
        scores = spelled_mask(w, t, scores, past + t.rows)
    y = w("MatMul", w("Softmax", scores, axis=-1), values)
    return w("Reshape", w("Transpose", y, perm=[0, 2, 1, 3]), np.int64([0, 0, -1]))


def spelled_feed_forward(w, x, v):
    t, width = Tokens(w, x, v), w.between(1, 40)
    t.x = t.projected(t.features)
    mean = w.with_lists("ReduceMean", w("Pow", t.x, np.float32(2)), 18, {"axes": [-1]})
    deviation = w("Sqrt", w("Add", mean, np.float32(0.01)))
    t.x = w("Div", t.x, deviation) if w.between(0, 1) else w("Mul", t.x, w("Reciprocal", deviation))
    t.x = w("Mul", w.values(t.features), t.x)
    gate = t.projected(width)
    if w.opset >= 20 and w.between(0, 1):
        curve = w("Gelu", gate, approximate=w.pick(["none", "tanh"]))
    else:
        curve = w("Mul", gate, w("Sigmoid", gate))
    return w("Mul", curve, t.projected(width)) if w.between(0, 1) else curve


# ---- ONNX's own operators ----


def standard_attention(w, x, v):
    if w.opset < 23:
        return x
    t, groups, depth, past = Tokens(w, x, v), w.between(1, 3), head_depth(w), w.pick([0, 0, 1, 30])
    heads, depths, keys = groups * w.between(1, 3), (depth, w.pick([depth, 12])), past + t.rows
    options = some_of(w, is_causal=1, scale=0.3, softcap=2.0)
    if w.between(0, 1):
        inputs = [t.heads(heads, depth), *(t.heads(groups, n) for n in depths)]
    else:
        inputs = [t.projected(heads * depth), *(t.projected(groups * n) for n in depths)]
        options |= {"q_num_heads": heads, "kv_num_heads": groups}
    mask = w.values(*w.pick([(), (t.batch, 1), (1, heads)]), t.rows, keys)
    inputs.append(maybe(w, w.input(w.pick([mask, mask > -0.5]))))
    if past:
        inputs += [w.input(w.values(t.batch, groups, past, n)) for n in depths]
    elif w.opset >= 24 and w.between(0, 1):
        inputs += [None, None, w.input(np.int64(w.each(t.batch, 1, keys)))]
    if past and w.between(0, 1):
        return w("Attention", *inputs, results=4, qk_matmul_output_mode=w.between(0, 3), **options)[0]
    return w("Attention", *inputs, results=3 if past else 1, **options)[0]


def rotation(w, x, v):
    t, heads, depth = Tokens(w, x, v), w.between(1, 3), head_depth(w)
    rotated, options = w.pick([depth, 2 * w.between(1, depth // 2)]), some_of(w, interleaved=1)
    y = t.heads(heads, depth) if w.between(0, 1) else t.projected(heads * depth)
    options |= {"num_heads": heads} | ({"rotary_embedding_dim": rotated} if rotated < depth else {})
    tables = list(w.values(2, t.rows + 3, rotated // 2))
    positions = w.input(w.numbers.integers(0, t.rows + 3, (t.batch, t.rows)))
    if w.opset < 23 or w.between(0, 1):
        positions = w.pick([positions, w.input(np.int64([w.between(0, 3)]))])
        return fused(w, "RotaryEmbedding", y, positions, *tables, **options)
    if w.between(0, 1):
        return w("RotaryEmbedding", y, *tables, positions, **options)
    return w("RotaryEmbedding", y, *(w("Gather", table, positions) for table in tables), **options)


# ---- com.microsoft ----


def any_key_mask(w, t, keys, has_starts):
    ends = np.int32(w.each(t.batch, 1, keys))
    starts = np.int32([w.between(0, end - 1) for end in ends])
    for_each_query = np.int32(w.values(t.batch, t.rows, keys) > -0.5)
    for_each_query[..., 0] = 1
    return w.input(
        w.pick([ends, t.padding(keys), for_each_query] + [np.concatenate([ends, starts])] * has_starts)
    )


def mask_options(w, t, keys, has_starts=True):
    """A causal mask hides all keys from a query in padding at the start, and no formula says what it gets."""
    options = some_of(w, scale=0.3, unidirectional=1, mask_filter_value=w.pick([-3.0, -1e30]))
    if "unidirectional" in options:
        return maybe(w, w.input(np.sort(t.padding(keys))[:, ::-1].copy())), options
    return maybe(w, any_key_mask(w, t, keys, has_starts)), options


def projected_attention(w, x, v):
    t, heads, depth, past = Tokens(w, x, v), w.between(1, 3), head_depth(w), w.pick([0, 0, 1, 30])
    sizes = [heads * depth] * 2 + [heads * (depth if past else w.pick([depth, 12]))]
    mask, options = mask_options(w, t, past + t.rows)
    if sizes[2] != sizes[0] or w.between(0, 1):
        options["qkv_hidden_sizes"] = sizes
    inputs = [t.x, w.values(t.features, sum(sizes), spread=t.features**-0.5), w.values(sum(sizes)), mask]
    if past:
        inputs.append(w.input(w.values(2, t.batch, heads, past, depth)))
    elif w.between(0, 1):
        inputs += [None, t.bias(heads, t.rows)]
    return fused(w, "Attention", *inputs, num_heads=heads, results=1 + (past > 0), **options)[0]


def multi_head_attention(w, x, v):
    t, heads, depth, past = Tokens(w, x, v), w.between(1, 3), head_depth(w), w.pick([0, 0, 1, 30])
    is_cross = not past and w.between(0, 2) == 0
    keys, width = w.between(1, 70) if is_cross else past + t.rows, heads * depth
    mask, options = mask_options(w, t, keys, has_starts=False)
    inputs = [t.projected(width) for _ in range(3)]
    if is_cross:
        shape = w.pick([(t.batch, heads, keys, depth), (t.batch, keys, width)])
        inputs[1:] = (w.input(w.values(*shape)) for _ in range(2))
        options.pop("unidirectional", None)
    inputs += [maybe(w, w.values(3 * width)), mask, maybe(w, t.bias(heads, keys))]
    inputs += [w.input(w.values(t.batch, heads, past, depth)) for _ in range(2 if past else 0)]
    return fused(w, "MultiHeadAttention", *inputs, num_heads=heads, results=3 if past else 1, **options)[0]


def grouped_query_attention(w, x, v):
    t, groups, depth = Tokens(w, x, v), w.between(1, 2), w.pick([16, 32, 64])
    heads, past = groups * w.between(1, 3), w.pick([0, 1, 30]) * (t.batch == 1 or t.rows == 1)
    total = past + t.rows
    options = some_of(w, scale=0.3, softcap=2.0, local_window_size=w.between(1, total), smooth_softmax=1)
    inputs = [t.projected(n * depth) for n in (heads, groups, groups)]
    if w.between(0, 2) == 0:
        inputs = [t.projected((heads + 2 * groups) * depth), None, None]
    capacity = w.pick([past, total, total + 5])
    inputs += [w.input(w.values(t.batch, groups, capacity, depth)) if capacity else None for _ in range(2)]
    lengths = [total, *(w.between(1, total) if t.rows == 1 else total for _ in range(t.batch - 1))]
    inputs += [w.input(np.int32(lengths) - 1), w.input(np.array(total, np.int32)), None, None, None]
    if w.between(0, 1):
        options |= {"do_rotary": 1} | some_of(w, rotary_interleaved=1)
        inputs[7:9] = w.values(2, total + 5, w.pick([8, depth // 2]))
        inputs[9] = maybe(w, w.input(w.numbers.integers(0, 5, (t.batch, t.rows))))
    inputs += [maybe(w, t.bias(heads, total)), maybe(w, w.values(heads))]
    options |= {"num_heads": heads, "kv_num_heads": groups}
    return fused(w, "GroupQueryAttention", *inputs, results=3, **options)[0]


def fused_normalization(w, x, v):
    t, width = Tokens(w, x, v), w.between(2, 40)
    y, skip, (scales, shifts, bias) = t.projected(width), t.projected(width), w.values(3, width)
    if w.between(0, 2) == 0:
        return w("SimplifiedLayerNormalization", y, scales, epsilon=0.1, axis=-1)
    name, lists = w.pick(
        [("SkipLayerNormalization", [maybe(w, shifts)]), ("SkipSimplifiedLayerNormalization", [])]
    )
    y, _, _, total = fused(w, name, y, skip, scales, *lists, maybe(w, bias), epsilon=0.1, results=4)
    w.nodes[-1].output[1:3] = "", ""
    return w("Add", y, total)


def fused_activation(w, x, v):
    t, width = Tokens(w, x, v), w.between(1, 40)
    name, y = w.pick(["Gelu", "BiasGelu", "FastGelu", "QuickGelu"]), t.projected(width)
    if name == "QuickGelu":
        return fused(w, name, y, **some_of(w, alpha=w.pick([1.0, 0.7])))
    has_bias = name == "BiasGelu" or (name == "FastGelu" and w.between(0, 1))
    return fused(w, name, y, *[w.values(width)] * has_bias)


def fused_product(w, x, v):
    t, heads, depth = Tokens(w, x, v), w.between(1, 3), w.between(1, 20)
    options, factors = some_of(w, alpha=0.5, transA=1, transB=1, transBatchA=1, transBatchB=1), []
    for side, order in (("A", [0, 2, 1, 3]), ("B", [0, 2, 3, 1])):
        if f"trans{side}" in options:
            order[2:] = order[:1:-1]
        if f"transBatch{side}" in options:
            order[:3] = order[2], *order[:2]
        factors.append(t.heads(heads, depth, order))
    return fused(w, "FusedMatMul", *factors, **options)


# These have inputs of their own, since a rounding to bytes would enlarge the errors of earlier steps.


def any_bytes(w, dtype, *shape):
    """With 7 bits, since ONNX Runtime's own sums saturate without VNNI."""
    return w.numbers.integers(np.iinfo(dtype).min // 2, np.iinfo(dtype).max // 2, shape, dtype)


def joined(w, x, y):
    return w("Add", y, w("ReduceMax", w("Tanh", x), keepdims=0))


def embedding(w, x, v):
    batch, rows, width, has_segments = w.between(1, 3), w.between(1, 9), w.between(4, 30), w.between(0, 1)
    words, segments, places = (w.input(w.numbers.integers(0, n, (batch, rows), np.int32)) for n in (7, 2, 9))
    shapes = [(7, width), (9, width), (2, width) * has_segments, (width,), (width,)]
    indices = words, segments if has_segments else None
    mask = maybe(w, w.input(np.int32(np.arange(rows) < np.int32(w.each(batch, 1, rows))[:, None])))
    if w.between(0, 1):
        tables = [w.values(*shape) if shape else None for shape in shapes]
        inputs, results = [*indices, *tables, mask, maybe(w, places)], w.between(2, 3)
        return joined(w, x, fused(w, "EmbedLayerNormalization", *inputs, epsilon=0.1, results=results)[0])
    tables = [any_bytes(w, np.uint8, *shape) if shape else None for shape in shapes]
    scales = [np.float32(w.random.uniform(0.01, 0.03)) if shape else None for shape in shapes]
    zero_points = [any_bytes(w, np.uint8) if shape else None for shape in shapes]
    inputs = [*indices, *tables, mask, *scales, *zero_points]
    return joined(w, x, fused(w, "QEmbedLayerNormalization", *inputs, epsilon=0.1, results=2)[0])


def quantized_weights(w, depth, width):
    dtype, shape = w.pick([np.int8, np.uint8]), w.pick([(), (width,)])
    scales = np.float32(w.numbers.uniform(0.002, 0.004, shape))
    return any_bytes(w, dtype, depth, width), scales, any_bytes(w, dtype, *shape)


def quantized_product(w, x, v):
    if w.opset < 11:
        return x
    a, width = w.input(w.values(2, w.between(1, 9), depth := w.between(1, 40))), w.between(1, 30)
    (b, scales, zero_points), bias = quantized_weights(w, depth, width), maybe(w, w.values(width))
    if w.between(0, 1):
        return joined(w, x, fused(w, "DynamicQuantizeMatMul", a, b, scales, maybe(w, zero_points), bias))
    a, scale, zero_point = w("DynamicQuantizeLinear", a, results=3)
    inputs = a, b, scale, scales, zero_point, maybe(w, zero_points), bias
    return joined(w, x, fused(w, "MatMulIntegerToFloat", *inputs))


def quantized_attention(w, x, v):
    if w.opset < 11:
        return x
    t, heads, depth, past = Tokens(w, x, v), w.between(1, 3), head_depth(w), w.pick([0, 0, 5])
    t.batch, t.rows = w.between(1, 2), w.between(1, 20)
    a, scale, zero_point = w("DynamicQuantizeLinear", w.input(w.values(t.batch, t.rows, 24)), results=3)
    b, scales, zero_points = quantized_weights(w, 24, 3 * heads * depth)
    mask, options = mask_options(w, t, past + t.rows)
    inputs = [a, b, w.values(3 * heads * depth), scale, scales, mask, zero_point, zero_points]
    inputs.append(w.input(w.values(2, t.batch, heads, past, depth)) if past else None)
    return joined(
        w, x, fused(w, "QAttention", *inputs, num_heads=heads, results=1 + (past > 0), **options)[0]
    )


TRANSFORMER_STEPS = [
    spelled_attention,
    spelled_feed_forward,
    standard_attention,
    rotation,
    projected_attention,
    multi_head_attention,
    grouped_query_attention,
    fused_normalization,
    fused_activation,
    fused_product,
    embedding,
    quantized_product,
    quantized_attention,
]
