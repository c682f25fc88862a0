"""Seeded random networks of the blocks that real ones have, to give the planner's passes something to do."""

import numpy as np
from random_graph import SAME, Graph


class Network(Graph):
    def convolve(self, x, outputs, taps=1, stride=1, activation=0):
        """With no number of outputs it is depthwise."""
        n, h, w, c = x.shape
        shape = (n, -(-h // stride), -(-w // stride), outputs or c)
        fields = {
            "padding": SAME,
            "strideW": stride,
            "strideH": stride,
            "fusedActivationFunction": activation,
        }
        if outputs:
            return self.add(
                "CONV_2D", [x, *self.weights(x, (outputs, taps, taps, c), 0)], shape, "Conv2D", **fields
            )
        weights = self.weights(x, (1, taps, taps, c), 3)
        return self.add(
            "DEPTHWISE_CONV_2D", [x, *weights], shape, "DepthwiseConv2D", depthMultiplier=1, **fields
        )

    def channels(self):
        return self.pick(1, 3, 8, 20, 24, 36, 70, 256)

    def halved(self, x):
        n, h, w, c = x.shape
        fields = {"padding": SAME, "strideW": 2, "strideH": 2, "filterHeight": 2, "filterWidth": 2}
        return self.move("MAX_POOL_2D", [x], (n, -(-h // 2), -(-w // 2), c), "Pool2D", **fields)

    def summed(self, a, b):
        return self.add("ADD", [a, b][:: self.pick(1, -1)], a.shape, "Add", **self.activation())

    # ---- The blocks. Each takes an image and returns one. ----

    def activated(self, x):
        name = self.pick("RELU", "RELU6", "PRELU", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC")
        if name == "PRELU":
            return self.add(name, [x, self.constant(self.pick((1,), (1, 1, x.shape[3])), 0.005)], x.shape)
        if name == "LEAKY_RELU":
            return self.add(name, [x], x.shape, "LeakyRelu", alpha=0.2)
        if name != "LOGISTIC":
            return self.add(name, [x], x.shape)
        gate = self.add(name, [x], x.shape, scale=self.fixed_scale(1 / 256, -128))
        return self.add("MUL", [x, gate], x.shape, "Mul")

    def bottleneck(self, x):
        y = self.activated(self.convolve(x, self.channels()))
        y = self.convolve(y, 0, self.pick(3, 5), activation=self.pick(0, 3))
        return self.summed(
            x, self.convolve(self.pick(self.activated, self.excited, lambda t: t)(y), x.shape[3])
        )

    def widened(self, x):
        """As in BlazeFace: the shortcut is pooled, and padded with channels."""
        stride, more = self.pick(1, 2), self.between(1, 40)
        y = self.convolve(self.convolve(x, 0, 3, stride), x.shape[3] + more)
        shortcut = self.pad(self.halved(x) if stride == 2 else x, [[0, 0]] * 3 + [[0, more]])
        return self.activated(self.summed(y, shortcut))

    def excited(self, x):
        mean = self.add(
            "MEAN", [x, self.integers([1, 2])], (x.shape[0], 1, 1, x.shape[3]), "Reducer", keepDims=True
        )
        return self.add("MUL", [x, self.convolve(mean, x.shape[3])], x.shape, "Mul")

    def joined(self, x):
        """As in a U-Net: down and up again, and joined with what went in."""
        y = self.convolve(self.halved(x), x.shape[3], 3)
        name, options = self.pick(
            ("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")
        )
        y = self.add(
            name,
            [y, self.integers(x.shape[1:3])],
            x.shape,
            options,
            (y.scale, y.zero_point),
            halfPixelCenters=self.pick(False, True),
        )
        y.scale, y.zero_point = x.scale, x.zero_point
        for t in self.made[-2:]:
            self.w.graph.tensors[t.index].quantization = self.w.graph.tensors[x.index].quantization
        axis, shape = self.pick(3, 3, 1, 2), list(x.shape)
        shape[axis] *= 2
        return self.convolve(
            self.move("CONCATENATION", [y, x], shape, "Concatenation", axis=axis), self.channels()
        )

    def upsampled(self, x):
        self.transposed_conv(self.convolve(x, self.pick(3, 8), 3, 2))
        return self.activated(self.made[-1])

    def projected(self, x):
        """As a converter writes a dense layer on more than two axes."""
        if not self.is_float:
            return self.excited(x)
        weights = self.w.constant(self.values((x.shape[3],) * 2) / np.float32(x.shape[3] ** 0.5))
        y = self.add("BATCH_MATMUL", [x, weights], x.shape, "BatchMatMul", adjY=self.pick(False, True))
        return self.activated(self.summed(y, x))

    def any_layer(self, x):
        self.pick(*Graph.LAYERS)(self, x)
        return self.images[-1]

    BLOCKS = (bottleneck, widened, joined, activated, upsampled, projected, any_layer)


def random_network(seed, dtype):
    g = Network(seed, dtype)
    g.input((g.pick(1, 1, 1, 2), g.pick(1, *range(5, 30, 3)), g.between(1, 19), g.pick(1, 3, 8)))
    x = g.inputs[0]
    for _ in range(g.between(2, 6)):
        x = g.pick(*Network.BLOCKS, Network.any_layer)(g, x)
    return g, g.w.finish(g.inputs, [t for t in g.made if t.index in g.unread or not g.between(0, 30)])


def network_of_every_block(dtype):
    g = Network(2, dtype)
    g.channels = lambda: 12
    g.input((1, 22, 9, 3))
    x = g.convolve(g.inputs[0], 8, 3)
    for block in (Network.bottleneck, Network.joined, Network.widened, Network.excited, Network.bottleneck):
        x = block(g, x)
    return g
