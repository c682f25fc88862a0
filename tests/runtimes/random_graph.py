"""Seeded random graphs of every layer that kern loads, in one type. Values stay within a few units of 0."""

import numpy as np
import random_functions
import random_moves
import random_products
from tflite_writer import Writer

SAME, VALID = 0, 1


class Graph:
    def __init__(self, seed, dtype):
        self.random, self.dtype, self.w = np.random.default_rng(seed), np.dtype(dtype), Writer()
        self.is_float = self.dtype == np.float32
        self.middle = 128 * (self.dtype == np.uint8)
        self.inputs, self.images, self.loose, self.made = [], [], [], []
        self.unread, self.large, self.names = set(), set(), []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def values(self, shape):
        if self.is_float:
            return self.random.normal(0, 1, shape).astype(np.float32)
        return (self.random.integers(-127, 128, shape) + self.middle).astype(self.dtype)

    def scale(self, typical=0.03):
        if self.is_float:
            return None, 0
        return np.float32(typical * self.random.uniform(0.6, 1.6)), self.middle + self.between(-30, 30)

    def integers(self, values):
        return self.w.constant(np.array(values, np.int32))

    def input(self, shape):
        self.inputs.append(self.w.tensor(shape, self.dtype, *self.scale()))
        self.images.append(self.inputs[-1])

    def constant(self, shape, typical=0.01):
        if self.is_float and self.pick(False, True):
            half = self.w.constant(self.values(shape).astype(np.float16))
            return self.w.operator("DEQUANTIZE", [half], self.w.tensor(shape, np.float32))
        return self.w.constant(self.values(shape), *self.scale(typical))

    def add(
        self,
        name,
        inputs,
        shape,
        options=None,
        scale=None,
        dtype=None,
        is_exact=True,
        is_last=False,
        **fields,
    ):
        """Nothing reads a quantized output that may be a step off, since the error could grow. Nor does
        anything read one that is last."""
        output = self.w.tensor(shape, dtype or self.dtype, *(scale or self.scale()))
        self.w.operator(name, inputs, output, options, **fields)
        self.note(name, inputs, output)
        if not is_exact and not self.is_float:
            self.loose.append(output.index)
        elif not is_last:
            self.offer(output)
        return output

    def note(self, name, inputs, output):
        self.names.append(name)
        self.made.append(output)
        self.unread -= {t.index for t in inputs if t}
        self.unread.add(output.index)
        return output

    def offer(self, t):
        """For later layers to read."""
        if len(t.shape) == 4 and t.dtype == self.dtype and np.prod(t.shape) < 20000:
            self.images.append(t)

    def add_several(self, name, inputs, outputs, options=None, **fields):
        for output in self.w.operator(name, inputs, outputs, options, **fields):
            self.offer(self.note(name, inputs, output))

    def custom(self, name, inputs, shape, options):
        output = self.note(
            name, inputs, self.w.custom(name, inputs, self.w.tensor(shape, np.float32), options)
        )
        self.large.add(output.index)
        return output

    def move(self, name, inputs, shape, options=None, like=None, **fields):
        like = like or inputs[0]
        return self.add(name, inputs, shape, options, (like.scale, like.zero_point), like.dtype, **fields)

    def activation(self):
        return {"fusedActivationFunction": self.pick(0, 0, 1, 2, 3)}

    def window(self, x, channels, dilates):
        """Returns the taps, the output's shape and the options."""
        padding, sides, fields, taps = self.pick(SAME, VALID), [], {}, []
        for side, letter in zip(x.shape[1:3], "HW", strict=True):
            count, stride, dilation = (
                self.pick(1, 2, 3, 3, 5, 5 if dilates else 9),
                self.pick(1, 1, 2, 3),
                self.pick(1, 1, 2) if dilates else 1,
            )
            if padding == VALID and (count - 1) * dilation >= side:
                count = 1
            sides.append((side - 1 - padding * (count - 1) * dilation) // stride + 1)
            taps.append(count)
            fields["stride" + letter] = stride
            if dilates:
                fields[f"dilation{letter}Factor"] = dilation
        return taps, (x.shape[0], *sides, channels), fields | {"padding": padding} | self.activation()

    def weights(self, x, shape, axis):
        outputs = shape[axis]
        size = np.sqrt(outputs / np.prod(shape))
        if self.is_float:
            return self.w.constant(self.values(shape) * np.float32(size)), self.constant((outputs,))
        per_channel = self.dtype == np.int8 and self.pick(True, True, False)
        scales = (0.012 * size * self.random.uniform(0.5, 1.5, outputs if per_channel else 1)).astype(
            np.float32
        )
        zero = 0 if self.dtype == np.int8 else self.between(110, 150)
        bias = self.random.integers(-2000, 2000, outputs, np.int32)
        return self.w.constant(self.values(shape), scales, zero, axis), self.w.constant(
            bias, scales * x.scale
        )

    def byte_weights(self, x, shape, axis):
        """For a dynamic-range layer."""
        scales = 0.012 * np.sqrt(shape[axis] / np.prod(shape)) * self.random.uniform(0.5, 1.5, shape[axis])
        weights = self.w.constant(self.random.integers(-127, 128, shape, np.int8), scales, 0, axis)
        return weights, self.w.constant(self.values(shape[axis : axis + 1]))

    # ---- The layers. Each takes an image. ----

    def conv(self, x):
        groups = self.pick(1, 1, 1, 1, 2 - x.shape[3] % 2, x.shape[3]) if self.dtype != np.uint8 else 1
        taps, shape, fields = self.window(x, groups * self.between(1, 19 if groups <= 2 else 2), True)
        weights = self.weights(x, (shape[3], *taps, x.shape[3] // groups), 0)
        self.add("CONV_2D", [x, *weights], shape, "Conv2D", **fields)

    def depthwise(self, x):
        multiplier = self.pick(1, 1, 2, 3) if x.shape[3] > 1 else self.pick(1, 3, 8, 20)
        taps, shape, fields = self.window(x, x.shape[3] * multiplier, True)
        weights = self.weights(x, (1, *taps, shape[3]), 3)
        self.add(
            "DEPTHWISE_CONV_2D", [x, *weights], shape, "DepthwiseConv2D", depthMultiplier=multiplier, **fields
        )

    def transposed_conv(self, x):
        padding, shape, fields, taps = self.pick(SAME, VALID), [x.shape[0]], self.activation(), []
        for side, letter in zip(x.shape[1:3], "HW", strict=True):
            stride = self.pick(1, 2, 2, 3)
            taps.append(self.pick(stride, self.between(1, 5)))
            shape.append(
                (side - 1) * stride + (taps[-1] if padding == VALID else 1) + self.pick(0, stride - 1)
            )
            fields["stride" + letter] = stride
        shape.append(self.between(1, 19))
        weights, bias = self.weights(x, (shape[3], *taps, x.shape[3]), 0)
        inputs = [self.integers(shape), weights, x, bias][: self.pick(3, 4)]
        self.add("TRANSPOSE_CONV", inputs, shape, "TransposeConv", padding=padding, **fields)

    def batch_matmul(self, x):
        """With a constant, or with the input itself."""
        if not self.is_float:
            return self.fully_connected(x)
        turns_a, turns_b = self.pick(False, True), self.pick(False, True)
        rows, depth = x.shape[2:][:: -1 if turns_a else 1]
        if self.pick(False, True):
            b, turns_b, columns = x, not turns_a, rows
        else:
            columns, batch = self.between(1, 21), [self.pick(n, 1) for n in x.shape[self.between(0, 2) : 2]]
            shape = (*batch, *(depth, columns)[:: -1 if turns_b else 1])
            b = self.w.constant(self.random.normal(0, 0.3, shape).astype(np.float32))
        shape = (*x.shape[:2], rows, columns)
        return self.unscaled(
            "BATCH_MATMUL", [x, b], shape, np.float32, "BatchMatMul", adjX=turns_a, adjY=turns_b
        )

    def padded_conv(self, x):
        amounts = [[0, 0], *self.random.integers(0, 3, (2, 2)).tolist(), [0, self.pick(0, 0, 2)]]
        self.pick(self.conv, self.depthwise)(self.pad(x, amounts))

    def dilated_conv(self, x):
        """As TensorFlow writes it. With an activation in between, it cannot become a dilation."""
        (n, *sides, c), block = x.shape, [self.between(1, 3), self.between(2, 3)]
        extra = [-side % b for side, b in zip(sides, block, strict=True)]
        small = [(side + e) // b for side, e, b in zip(sides, extra, block, strict=True)]
        batch, margins = n * block[0] * block[1], [[b, b + e] for b, e in zip(block, extra, strict=True)]
        inputs = [x, self.integers(block), self.integers(margins)]
        y = self.move("SPACE_TO_BATCH_ND", inputs, (batch, small[0] + 2, small[1] + 2, c))
        fields = {"padding": VALID, "strideW": 1, "strideH": 1, "depthMultiplier": 1}
        y = self.add(
            "DEPTHWISE_CONV_2D",
            [y, *self.weights(y, (1, 3, 3, c), 3)],
            (batch, *small, c),
            "DepthwiseConv2D",
            **fields,
        )
        y = self.pick(lambda: y, lambda: self.add("RELU", [y], y.shape))()
        self.move(
            "BATCH_TO_SPACE_ND", [y, self.integers(block), self.integers([[0, e] for e in extra])], x.shape
        )

    def fully_connected(self, x):
        keeps, outputs = self.pick(False, True), self.between(1, 21)
        depth = x.shape[3] * (1 if keeps else x.shape[2])
        weights, bias = self.weights(x, (outputs, depth), 0)
        shape = (*x.shape[:3], outputs) if keeps else (x.shape[0] * x.shape[1], outputs)
        self.add(
            "FULLY_CONNECTED",
            [x, weights, self.pick(bias, None)],
            shape,
            "FullyConnected",
            keepNumDims=keeps,
            **self.activation(),
        )

    def broadcast_partner(self, x):
        fitting = [t for t in self.images if all(a in (b, 1) for a, b in zip(t.shape, x.shape, strict=True))]
        shape = [self.pick(n, 1) for n in x.shape][self.between(0, 4) :]
        return self.pick(*fitting) if fitting and self.pick(False, True) else self.constant(shape)

    def binary(self, x):
        name = self.pick("ADD", "SUB", "MUL")
        inputs = [x, self.broadcast_partner(x)][:: self.pick(1, -1)]
        self.add(name, inputs, x.shape, name.title(), **self.activation())

    def prelu(self, x):
        self.add("PRELU", [x, self.constant([self.pick(n, 1) for n in x.shape[1:]], 0.005)], x.shape)

    def relu(self, x):
        self.add(self.pick("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"), [x], x.shape)

    def leaky_relu(self, x):
        self.add("LEAKY_RELU", [x], x.shape, "LeakyRelu", alpha=self.pick(0.01, 0.2, 1.5))

    def fixed_scale(self, scale, zero):
        return None if self.is_float else (scale, zero + self.middle)

    def curve(self, x):
        self.add("HARD_SWISH", [x], x.shape, is_exact=False)
        self.add("LOGISTIC", [x], x.shape, scale=self.fixed_scale(1 / 256, -128), is_exact=False)
        self.add("TANH", [x], x.shape, scale=self.fixed_scale(1 / 128, 0), is_exact=False)

    def softmax(self, x):
        self.add(
            "SOFTMAX",
            [x],
            x.shape,
            "Softmax",
            self.fixed_scale(1 / 256, -128),
            is_exact=False,
            beta=self.pick(1.0, 0.7),
        )

    def convert(self, x):
        other = self.pick(np.int8, np.uint8)
        scale = (np.float32(self.random.uniform(0.02, 0.05)), 3 + 128 * (other == np.uint8))
        if self.is_float:  # at a tie, the last bit of a float would decide a whole step
            x = self.inputs[0]
        y = self.add("QUANTIZE", [x], x.shape, scale=scale, dtype=other)
        y = self.add("DEQUANTIZE", [y], x.shape, scale=(None, 0), dtype=np.float32)
        if not self.is_float:
            self.add("QUANTIZE", [y], x.shape)

    def pool(self, x):
        for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
            taps, shape, fields = self.window(x, x.shape[3], False)
            self.move(name, [x], shape, "Pool2D", filterHeight=taps[0], filterWidth=taps[1], **fields)

    def mean(self, x):
        axes, keeps = (
            self.pick([1, 2], [2, 1], [-1], [1, 3], [0, 2], [0, 1, 2, 3], [2]),
            self.pick(True, False),
        )
        shape = np.zeros(x.shape).mean(tuple(axes), keepdims=keeps).shape
        self.add(
            "MEAN",
            [x, self.integers(axes)],
            shape,
            "Reducer",
            self.pick(None, (x.scale, x.zero_point)),
            keepDims=keeps,
        )

    def resize(self, x):
        for name, options in (
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ):
            size, corners = [self.between(1, 2 * n + 3) for n in x.shape[1:3]], self.between(0, 2)
            fields = {
                "alignCorners": corners == 1,
                "halfPixelCenters": corners == 2,
                "is_exact": "NEAREST" in name,
            }
            self.move(name, [x, self.integers(size)], (x.shape[0], *size, x.shape[3]), options, **fields)

    def pad(self, x, amounts=None):
        amounts = amounts or self.random.integers(0, 3, (4, 2)).tolist()
        constant = self.w.constant(np.array(amounts, self.pick(np.int32, np.int64)))
        return self.move("PAD", [x, constant], np.pad(np.zeros(x.shape), amounts).shape)

    def concatenate(self, x):
        axis = self.between(-4, 3)
        shape = list(x.shape)
        shape[axis] = self.between(1, 4)
        rescales = self.dtype == np.uint8 and self.pick(False, True)
        other = self.w.constant(self.values(shape), *(self.scale() if rescales else (x.scale, x.zero_point)))
        shape[axis] += 2 * x.shape[axis]
        self.move("CONCATENATION", [x, other, x], shape, "Concatenation", axis=axis)

    def transpose(self, x):
        order = self.random.permutation(4)
        self.move("TRANSPOSE", [x, self.integers(order)], [x.shape[i] for i in order])

    def tile(self, x):
        copies = [self.pick(1, 1, 2, 3) for _ in x.shape]
        self.move("TILE", [x, self.integers(copies)], np.multiply(x.shape, copies))

    def strided_slice(self, x):
        entries, indices = [], []
        masks = dict.fromkeys(("beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask"), 0)
        skipped = self.pick(0, 0, 2)
        for n in [None] * (skipped > 0) + list(x.shape[skipped:]):
            bit, kind = 1 << len(entries), self.pick("range", "range", "open", "one")
            begin, step = self.between(-(n or 1), (n or 1) - 1), self.pick(1, 1, 2, -1, -3)
            end = begin % (n or 1) + self.between(1, 9) if step > 0 else -99
            entries.append((begin, end, 1 if n is None or kind == "one" else step))
            if n is None:
                masks["ellipsisMask"] |= bit
            elif kind != "range":
                for mask in ["shrinkAxisMask"] if kind == "one" else ["beginMask", "endMask"]:
                    masks[mask] |= bit
            indices.append(
                ...
                if n is None
                else {"range": slice(begin, end, step), "open": slice(None, None, step), "one": begin}[kind]
            )
        if not skipped and self.pick(0, 0, 1):
            masks["newAxisMask"] = 1 << len(entries)
            entries.append((0, 1, 1))
            indices.append(None)
        constants = [self.integers(column) for column in zip(*entries, strict=True)]
        self.move(
            "STRIDED_SLICE", [x, *constants], np.zeros(x.shape)[tuple(indices)].shape, "StridedSlice", **masks
        )

    def slice_and_pack(self, x):
        begin = [self.between(0, n - 1) for n in x.shape]
        y = self.move(
            "SLICE",
            [x, self.integers(begin), self.integers([1, -1, -1, 1])],
            (1, *np.subtract(x.shape, begin)[1:3], 1),
        )
        self.move("PACK", [y, y], (*y.shape[:2], 2, *y.shape[2:]), "Pack", valuesCount=2, axis=2)

    def depth_to_space(self, x):
        block = self.between(2, 3)
        n, h, w, c = self.pad(x, [[0, 0]] * 3 + [[0, -x.shape[3] % block**2]]).shape
        self.move(
            "DEPTH_TO_SPACE",
            [self.made[-1]],
            (n, h * block, w * block, c // block**2),
            "DepthToSpace",
            blockSize=block,
        )

    def reshape(self, x):
        n, h, w, c = x.shape
        y = self.move("EXPAND_DIMS", [x, self.integers(-2)], (n, h, w, 1, c))
        y = self.move("SQUEEZE", [y], x.shape, "Squeeze", squeezeDims=[3])
        self.move("RESHAPE", [y], (n, 1, w, h * c), "Reshape", newShape=[n, 1, w, -1])

    def computed_reshape(self, x):
        """To (n, w, h, c), by as many operators on shapes as there are."""
        n, h, w, c = x.shape

        def op(name, inputs, shape=(), options=None, dtype=np.int32, **fields):
            return self.w.operator(name, inputs, self.w.tensor(shape, dtype), options, **fields)

        dims, number = op("SHAPE", [x], (4,), "Shape", outType=2), self.integers
        batch = op(
            "STRIDED_SLICE",
            [dims, number([0]), number([1]), number([1])],
            (),
            "StridedSlice",
            shrinkAxisMask=1,
        )
        height, width = (op("GATHER", [dims, number(i)], (), "Gather") for i in (1, 2))
        rest = op("REDUCE_PROD", [dims, number([0])], (), "Reducer")
        rest = op("FLOOR_DIV", [op("DIV", [rest, op("MUL", [height, width], (), "Mul")], (), "Div"), batch])
        height = op("FLOOR_MOD", [op("SUB", [height, number(1000)], (), "Sub"), number(1000)])
        width = op(
            "MINIMUM", [op("MAXIMUM", [op("ADD", [width, number(0)], (), "Add"), number(0)]), number(1000)]
        )
        width = op("CAST", [op("CAST", [width], dtype=np.float32)])
        self.move(
            "RESHAPE",
            [x, op("PACK", [batch, width, height, rest], (4,), "Pack", valuesCount=4)],
            (n, w, h, c),
        )

    def plain(self, x):
        """Floats or integers of either width, for the functions that 8-bit values lack. Where results jump,
        the last bit of a float would decide, so floats come from an input."""
        dtype = self.pick(np.float32, np.float32, np.int32, np.int64)
        if not self.is_float:
            return self.cast(x, dtype)
        x = self.inputs[0]
        return self.cast(
            self.unscaled("MUL", [x, self.w.constant(np.float32(9))], x.shape, x.dtype, "Mul"), dtype
        )

    def unscaled(self, name, inputs, shape, dtype, options=None, **fields):
        output = self.add(name, inputs, shape, options, (None, 0), dtype, **fields)
        self.images = [t for t in self.images if t is not output]
        self.large.add(output.index)
        return output

    def cast(self, x, dtype):
        return self.unscaled("CAST", [x], x.shape, dtype)

    def partner(self, x):
        """A constant without zeros, which broadcasts to x."""
        shape = [self.pick(n, 1) for n in x.shape][self.between(0, 4) :]
        return self.w.constant(self.random.choice([-7, -2, -1, 1, 3, 50], shape).astype(x.dtype))

    def unscaled_binary(self, x):
        x = self.plain(x)
        name = self.pick(
            "MINIMUM", "MAXIMUM", "FLOOR_MOD", "ADD", "MUL", *["DIV", "FLOOR_DIV"] * (x.dtype != np.int64)
        )
        options = {"options": name.title()} | self.activation() if name in ("ADD", "DIV") else {}
        inputs = [x, self.partner(x)][:: self.pick(1, -1) if "IMUM" in name else 1]
        self.unscaled(name, inputs, x.shape, x.dtype, **options)

    def unscaled_unary(self, x):
        x = self.plain(x)
        name = self.pick("NEG", *["ABS"] * (x.dtype != np.int64), *["EXP"] * (x.dtype == np.float32))
        if name == "EXP":
            x = self.unscaled("DIV", [x, self.w.constant(np.float32(30))], x.shape, x.dtype, "Div")
        self.cast(
            self.unscaled(name, [x], x.shape, x.dtype),
            x.dtype if name == "EXP" else self.pick(bool, np.float32),
        )

    def logic(self, x):
        x, names = self.plain(x), ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
        a, b = (self.unscaled(self.pick(*names), [x, self.partner(x)], x.shape, bool) for _ in range(2))
        b = self.unscaled("LOGICAL_NOT", [b], x.shape, bool)
        both = self.unscaled(self.pick("LOGICAL_AND", "LOGICAL_OR"), [a, b], x.shape, bool)
        self.cast(self.reduced(self.pick("REDUCE_ANY", "REDUCE_ALL"), both), self.pick(np.float32, np.int32))

    def reduced(self, name, x):
        axes, keeps = self.pick([1, 2], [-1], [1, 3], [0], [0, 1, 2, 3], [2, -2]), self.pick(True, False)
        shape = np.zeros(x.shape).sum(tuple({axis % 4 for axis in axes}), keepdims=keeps).shape
        return self.unscaled(name, [x, self.integers(axes)], shape, x.dtype, "Reducer", keepDims=keeps)

    def reduce(self, x):
        self.reduced(self.pick("SUM", "REDUCE_MIN", "REDUCE_MAX"), self.plain(x))

    def gather(self, x):
        """With indices that are known only at run time."""
        axis, source = self.between(-4, 3), self.inputs[0]
        corner = self.move(
            "SLICE",
            [source, self.integers([0] * 4), self.integers([1, 1, -1, 1])],
            (1, 1, source.shape[2], 1),
        )
        flat = self.move("RESHAPE", [corner, self.integers([-1])], source.shape[2:3])
        indices = self.cast(flat, self.pick(np.int32, np.int64))
        count = self.w.constant(np.array(x.shape[axis], indices.dtype))
        indices = self.unscaled("FLOOR_MOD", [indices, count], indices.shape, indices.dtype)
        shape = np.zeros(x.shape).take(np.zeros(indices.shape, int), axis).shape
        self.move("GATHER", [x, indices], shape, "Gather", axis=axis)

    LAYERS = (
        conv,
        depthwise,
        transposed_conv,
        batch_matmul,
        padded_conv,
        dilated_conv,
        fully_connected,
        binary,
        prelu,
        relu,
        leaky_relu,
        curve,
        softmax,
        convert,
        pool,
        mean,
        resize,
        pad,
        concatenate,
        transpose,
        tile,
        strided_slice,
        slice_and_pack,
        depth_to_space,
        reshape,
        computed_reshape,
        unscaled_binary,
        unscaled_unary,
        logic,
        reduce,
        gather,
        *random_functions.LAYERS,
        *random_moves.LAYERS,
        *random_products.LAYERS,
    )

    def finish(self):
        """Returns the file and its outputs: what nothing reads, and a few tensors that are read too."""
        outputs = [t for t in self.made if t.index in self.unread or not self.between(0, 7)]
        return self.w.finish(self.inputs, outputs), outputs

    def finish_as_one_output(self):
        """Returns a file whose output is all the unread tensors, as floats in a row."""
        rows = []
        for t in [t for t in self.made if t.index in self.unread]:
            conversion = "CAST" if t.scale is None else "DEQUANTIZE"
            real = (
                t
                if t.dtype == np.float32
                else self.w.operator(conversion, [t], self.w.tensor(t.shape, np.float32))
            )
            # Large ones would hide the errors of the others, and loose ones may be a step off.
            if t.index in self.large or t.index in self.loose:
                factor = self.w.constant(np.float32(1 / 1024))
                real = self.w.operator("MUL", [real, factor], self.w.tensor(t.shape, np.float32), "Mul")
            rows.append(
                self.w.operator(
                    "RESHAPE", [real, self.integers([-1])], self.w.tensor([np.prod(t.shape)], np.float32)
                )
            )
        output = self.w.tensor([sum(row.shape[0] for row in rows)], np.float32)
        return self.w.finish(self.inputs, [self.w.operator("CONCATENATION", rows, output, "Concatenation")])


def random_graph(seed, dtype):
    g = Graph(seed, dtype)
    for _ in range(g.between(1, 2)):
        g.input((g.pick(1, 1, 2), g.between(1, 13), g.between(1, 13), g.pick(1, 3, 4, 8, 17, 35, 70)))
    count = g.between(1, 12)
    while len(g.made) < count:
        g.pick(*Graph.LAYERS, *[Graph.binary, Graph.conv] * 3)(g, g.pick(*g.images[-4:]))
    return g


def graph_of_every_layer(dtype):
    """A layer comes again as long as that brings further operators. An 8-bit graph leaves out those whose
    floats differ between ISAs."""
    g = Graph(1, dtype)
    g.input((1, 5, 4, 3))
    for number, layer in enumerate(Graph.LAYERS):
        if not g.is_float and layer in (
            Graph.unscaled_unary,
            random_functions.float_function,
            *random_products.IN_FLOATS,
        ):
            continue
        x = g.pick(*[t for t in g.images if 20 < np.prod(t.shape) < 100][-3:])
        for attempt in range(40):
            trial = Graph(1, dtype)
            trial.input((1, 5, 4, 3))
            trial.input(x.shape)
            trial.random = np.random.default_rng([number, attempt])
            layer(trial, trial.inputs[1])
            if attempt == 0 or (g.is_float and trial.w.operator_names() - g.w.operator_names()):
                g.random = np.random.default_rng([number, attempt])
                layer(g, x)
    return g
