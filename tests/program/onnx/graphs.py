"""Builds small ONNX models, and random ones with a branch for each kind of layer."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MICROSOFT = {"domain": "com.microsoft"}


class Graph:
    """Collects nodes. A value is its name."""

    def __init__(self, seed=0, opset=17):
        self.random, self.opset = np.random.default_rng(seed), opset
        self.nodes, self.constants, self.inputs = [], [], []
        # How far each output may be off, over its largest value.
        self.tolerances = {}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def input(self, *shape):
        name = f"input{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def constant(self, values, dtype="f4"):
        """In any of the three ways in which a model can store it."""
        name, array = f"constant{len(self.constants)}", np.asarray(values, dtype)
        tensor, form = (
            numpy_helper.from_array(array, name),
            self.pick("raw", "raw", "typed", "node"),
        )
        if form == "node":
            return self.node("Constant", value=tensor)
        if form == "typed":
            tensor = helper.make_tensor(name, tensor.data_type, array.shape, array.ravel())
        self.constants.append(tensor)
        return name

    def weights(self, *shape):
        return self.constant(self.random.normal(size=shape) / 3)

    def node(self, operator, *inputs, outputs=1, **attributes):
        names = [f"value{len(self.nodes)}_{at}" for at in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def either(self, operator, x, y):
        return self.node(operator, *self.pick((x, y), (y, x)))

    def output(self, value, tolerance=1e-4):
        self.tolerances[value] = tolerance

    def model(self):
        outputs = [
            helper.make_tensor_value_info(it, TensorProto.FLOAT, None) for it in self.tolerances
        ]
        graph = helper.make_graph(self.nodes, "test", self.inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def gelu(g, x):
    gate = g.either("Add", g.node("Erf", g.node("Div", x, g.constant(2**0.5))), g.constant(1))
    a, b, c = g.pick((x, gate, g.constant(0.5)), (x, g.constant(0.5), gate))
    return g.node("Mul", g.either("Mul", a, b), c)


def gelu_tanh(g, x):
    cube = g.node("Mul", g.node("Pow", x, g.constant(3)), g.constant(0.044715))
    inner = g.node("Mul", g.node("Add", x, cube), g.constant((2 / np.pi) ** 0.5))
    gate = g.node("Add", g.node("Tanh", inner), g.constant(1))
    return g.node("Mul", g.node("Mul", x, g.constant(0.5)), gate)


def tail(g, x, column, shape, tolerance=1e-4):
    """Elementwise nodes, most of which an epilogue can take. `column` is the shape of a bias."""
    steps = [
        lambda x: g.either("Add", x, g.weights(*column)),
        lambda x: g.either("Mul", x, g.weights(*column)),
        lambda x: g.either("Add", x, g.input(*shape)),
        lambda x: g.either("Mul", x, g.input(*shape)),
        lambda x: g.either("Add", x, g.input(1, *shape[1:])),
        lambda x: g.node("Div", x, g.constant(3)),
        lambda x: g.node("Relu", x),
        lambda x: g.node("Clip", x, g.constant(-0.5), g.pick("", g.constant(6))),
        lambda x: gelu(g, x),
        lambda x: gelu_tanh(g, x),
        lambda x: g.either("Mul", x, g.node("Sigmoid", x)),
        lambda x: g.node("Sub", g.weights(*column), x),
        lambda x: g.node("Add", x, x),
        lambda x: g.output(x, tolerance) or x,
    ]
    for _ in range(g.pick(0, 1, 2, 3)):
        x = g.pick(*steps)(x)
    return x


def rows(g):
    return g.pick(["batch", "tokens"], ["tokens"], [3, "tokens"], ["batch", 2, 5], [4])


def dense(g):
    leading, k, n = rows(g), g.pick(1, 7, 48), g.pick(1, 10, 33, 130)
    weights = g.pick(
        lambda: g.weights(k, n),
        lambda: g.node("Transpose", g.weights(n, k)),
        lambda: g.node("Identity", g.weights(k, n)),
        lambda: g.input(k, n),
    )()
    x = g.node("MatMul", g.input(*leading, k), weights)
    g.output(tail(g, x, [n], [*leading, n]))


def gemm(g):
    (trans_a, trans_b), k, n = g.random.integers(0, 2, 2).tolist(), g.pick(5, 32), g.pick(3, 40)
    a = g.input(*["tokens", k][:: -1 if trans_a else 1])
    b = g.pick(g.weights, g.weights, g.input)(*[k, n][:: -1 if trans_b else 1])
    c = g.pick(
        list, lambda: [g.weights(n)], lambda: [g.weights(1, n)], lambda: [g.input("tokens", n)]
    )
    x = g.node("Gemm", a, b, *c(), transA=trans_a, transB=trans_b, alpha=g.pick(1.0, -0.75))
    g.output(tail(g, x, [n], ["tokens", n]))


def attention(g):
    heads, depth, keys = g.pick(1, 3), g.pick(4, 9), g.pick("tokens", "keys")

    def split(length, order, count=heads):
        x = g.input("batch", length, count * depth)
        x = g.node("Reshape", x, g.constant([0, 0, count, depth], "i8"))
        return g.node("Transpose", x, perm=order)

    shared = g.pick(heads, heads, 1)
    q, k = split("tokens", [0, 2, 1, 3]), split(keys, [0, 2, 3, 1], shared)
    if g.pick(True, False):
        q, k = (g.either("Mul", it, g.constant(depth**-0.25)) for it in (q, k))
    scores = g.node("Div", g.node("MatMul", q, k), g.constant(2))
    mask = g.pick(
        ["batch", 1, 1, keys],
        [1, 1, "tokens", keys],
        ["tokens", keys],
        ["batch", heads, "tokens", keys],
    )
    weights = g.node("Softmax", g.either("Add", scores, g.input(*mask)), axis=3)
    x = g.node("MatMul", weights, split(keys, [0, 2, 1, 3], shared))
    g.output(g.node("Transpose", x, perm=g.pick([0, 2, 1, 3], [2, 0, 1, 3], [0, 1, 3, 2])))


def batched(g):
    """With batch axes that are broadcast, and operands in any order."""
    batch = g.pick(["batch"], [2, "batch"], ["batch", 3], [2, 1, 3])

    def operand(own, *matrix):
        shape = [*own, *matrix]
        order = g.pick(np.arange(len(shape)), g.random.permutation(len(shape)))
        x = g.input(*[shape[at] for at in np.argsort(order)])
        return g.node("Transpose", x, perm=order.tolist())

    k, n = g.pick("keys", 6), g.pick("tokens", 1, 17)
    partial = g.pick(batch, batch[1:], [g.pick(it, 1) for it in batch])
    first, second = g.pick((batch, partial), (partial, batch))
    x = g.node("MatMul", operand(first, "tokens", k), operand(second, k, n))
    g.output(tail(g, x, [1], [*batch, "tokens", n]))


def integers(g):
    leading, k, n = rows(g), g.pick(5, 64), g.pick(3, 50)
    dtype, offset = g.pick(("i1", 0), ("i1", 0), ("u1", 128))
    weights = g.constant(g.random.integers(-64, 65, (k, n)) + offset, dtype)
    shape = g.pick([], [n])
    zeros = g.constant(np.full(shape, offset), dtype)
    a, scale, zero = g.node("DynamicQuantizeLinear", g.input(*leading, k), outputs=3)
    scales = g.node("Mul", scale, g.constant(g.random.uniform(0.001, 0.01, shape)))
    sums = g.node("Cast", g.node("MatMulInteger", a, weights, zero, zeros), to=TensorProto.FLOAT)
    g.output(tail(g, g.node("Mul", sums, scales), [n], [*leading, n]))


def grouped(g):
    leading, k, n = rows(g), g.pick(32, 80, 200), g.pick(5, 40)
    bits, size, level = g.pick(4, 4, 8), g.pick(16, 32, 128), g.pick(0, 4)
    groups = -(-k // size)
    levels = g.constant(g.random.integers(0, 256, (n, groups, size * bits // 8)), "u1")
    scales = g.constant(g.random.uniform(0.1, 0.5, g.pick(n * groups, (n, groups))) / 2**bits)
    zeros = g.pick("", g.constant(g.random.integers(0, 256, n * -(-groups * bits // 8)), "u1"))
    inputs = [g.input(*leading, k), levels, scales, zeros, "", g.pick("", g.weights(n))]
    settings = {"K": k, "N": n, "bits": bits, "block_size": size, "accuracy_level": level}
    x, tolerance = g.node("MatMulNBits", *inputs, **settings, **MICROSOFT), 0.1 if level else 1e-4
    g.output(tail(g, x, [n], [*leading, n], tolerance), tolerance)


def convolution(g, x, channels, axes, keeps_size):
    groups = g.pick(1, 1, channels, 2 if channels % 2 == 0 else 1)
    filters, kernel = groups * g.pick(1, 3, 8), [g.pick(1, 3, 3) for _ in range(axes)]
    settings = g.pick({"auto_pad": "SAME_UPPER"}, {"pads": [it // 2 for it in kernel] * 2})
    if not keeps_size:
        kernel = [g.pick(1, 2, 3) for _ in range(axes)]
        settings = {
            "strides": [g.pick(1, 2, 3) for _ in range(axes)],
            "dilations": [g.pick(1, 2) for _ in range(axes)],
            "pads": [g.pick(0, 1, 3) for _ in range(2 * axes)],
        }
    inputs = [x, g.weights(filters, channels // groups, *kernel), g.pick("", g.weights(filters))]
    x = g.node("Conv", *filter(None, inputs), group=groups, **settings)
    if g.pick(True, False, False):
        statistics = [g.weights(filters) for _ in range(3)]
        x = g.node(
            "BatchNormalization", x, *statistics, g.constant(g.random.uniform(0.5, 2, filters))
        )
    return x, filters


def convolutions(g):
    image, channels = g.pick(["height", "width"], ["width"], [6, 7]), g.pick(1, 4, 10)
    x, ones = g.input("batch", channels, *image), [1] * len(image)
    for _ in range(g.pick(0, 1, 2)):
        x, channels = convolution(g, x, channels, len(image), keeps_size=True)
        x = tail(g, x, [channels, *ones], ["batch", channels, *image])
    if len(image) == 2:
        mean = g.node("ReduceMean", x, axes=g.pick([2, 3], [-1, -2]), keepdims=g.pick(0, 1))
        g.output(mean)
        x = g.node("Mul", x, g.node("Tanh", g.node("GlobalAveragePool", x)))
    x, channels = convolution(g, x, channels, len(image), keeps_size=False)
    g.output(g.either("Add", x, g.weights(1, channels, *ones)))


def random_graph(seed, rounds):
    graph = Graph(seed, opset=13 + seed % 5)
    for branch in [dense, gemm, attention, batched, integers, grouped, convolutions] * rounds:
        branch(graph)
    return graph
