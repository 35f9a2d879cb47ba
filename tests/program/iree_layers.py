"""Models whose functions are layers: a convolution or a product, and the steps that follow it.

iree_layers.py write NAME MODEL.mlir
iree_layers.py check NAME MODULE.vmfb

The names are the keys of `MODELS`. A function whose name starts with `partly` has operations that
a kernel must leave to IREE.
"""

import math
import sys
from pathlib import Path

import numpy as np
from iree_function import CONVOLUTIONS, PRODUCTS, Function

ADD, MULTIPLY, DIVIDE = "arith.addf", "arith.mulf", "arith.divf"
ABOVE, SELECT, MAXIMUM = "arith.cmpf ugt,", "arith.select", "arith.maximumf"
SUM, PRODUCT = (ADD, "0", "1"), (MULTIPLY, "0", "1")
SIGMOID = [("arith.negf", "0"), ("math.exp", "1"), (ADD, "2", 1.0), (DIVIDE, 1.0, "3")]
ROOT_OF_TWO = 1.41421354


def bias(f, y, dim, is_first=False):
    inputs = [y, f.weights([y.shape[dim]])]
    return f.generic(inputs[::-1] if is_first else inputs, SUM, along=dim)


def clamp(f, y, low, high):
    below = [("arith.cmpf ult,", "0", "1"), (SELECT, "3", "1", "0")]
    inputs = [y, f.splat(low), f.splat(high)]
    return f.generic(inputs, *below, (ABOVE, "4", "2"), (SELECT, "5", "2", "4"))


def gelu(f, y, _):
    erf = [(DIVIDE, "0", ROOT_OF_TWO), ("math.erf", "1")]
    return f.generic([y], *erf, (ADD, "2", 1.0), (MULTIPLY, "3", 0.5), (MULTIPLY, "0", "4"))


def gelu_in_pieces(f, y, _):
    scaled = f.generic([y, f.splat(ROOT_OF_TWO)], (DIVIDE, "0", "1"))
    gate = f.generic([f.generic([scaled], ("math.erf", "0")), f.splat(1.0)], SUM)
    return f.generic([f.generic([y, gate], PRODUCT), f.splat(0.5)], PRODUCT)


def gelu_tanh(f, y, _):
    cubic = [("math.fpowi", "0", 3), (MULTIPLY, "1", 0.044715), (ADD, "0", "2")]
    gate = [(MULTIPLY, "3", 0.7978846), ("math.tanh", "4"), (ADD, "5", 1.0), (MULTIPLY, "6", 0.5)]
    return f.generic([y], *cubic, *gate, (MULTIPLY, "0", "7"))


def also_returned(f, y, _):
    f.results.append(y)
    return y


# Each takes the function, the running value, and the dimension of its columns or filters.
FUSED = {
    "bias": bias,
    "bias_first": lambda f, y, dim: bias(f, y, dim, is_first=True),
    "bias_named": lambda f, y, dim: f.named(
        "add", y, f.broadcast(f.weights([y.shape[dim]]), y.shape, dim)
    ),
    "bias_mapped": lambda f, y, dim: f.named("add", y, f.weights([y.shape[dim]]), along=dim),
    "add": lambda f, y, _: f.generic([y, f.input(y.shape)], SUM),
    "add_first": lambda f, y, _: f.named("add", f.input(y.shape), y),
    "relu": lambda f, y, _: f.generic([y], (ABOVE, "0", 0.0), (SELECT, "1", "0", 0.0)),
    "relu_maximum": lambda f, y, _: f.generic([y], (MAXIMUM, "0", 0.0)),
    "relu_named": lambda f, y, _: f.named("max_signed", y, f.splat(0.0, y.shape)),
    "clamp": lambda f, y, _: clamp(f, y, -0.3, 0.7),
    "clamp_other": lambda f, y, _: clamp(f, y, 0.0, 0.5),
    "clamp_extremes": lambda f, y, _: f.generic(
        [y], ("arith.minimumf", "0", 0.7), (MAXIMUM, "1", -0.3)
    ),
    "clamp_from_below": lambda f, y, _: f.generic(
        [y], (MAXIMUM, "0", -0.3), ("arith.minimumf", "1", 0.7)
    ),
    "gelu": gelu,
    "gelu_in_pieces": gelu_in_pieces,
    "gelu_tanh": gelu_tanh,
    "silu": lambda f, y, _: f.generic([y], *SIGMOID, (MULTIPLY, "0", "4")),
    "silu_in_pieces": lambda f, y, _: f.named("mul", y, f.generic([y], *SIGMOID)),
}
STEPS = {
    **FUSED,
    "residual": lambda f, y, _: f.generic([y, f.inputs[0]], SUM),
    "also_returned": also_returned,
    "floor": lambda f, y, _: f.generic([y], (MAXIMUM, "0", 0.25)),
    "subtract": lambda f, y, _: f.generic([y, f.input(y.shape)], ("arith.subf", "0", "1")),
    "bias_across": lambda f, y, dim: bias(f, y, dim - 1),
}


def finish(f, y, dim, steps):
    for step in steps.split():
        y = STEPS[step](f, y, dim)
    f.results.append(y)
    return f


def start_of(f, kind, shape, dim):
    return {
        "fill": lambda: f.fill(0.0, shape),
        "ones": lambda: f.fill(1.0, shape),
        "zeros": lambda: f.splat(0.0, shape),
        "bias": lambda: f.broadcast(f.weights([shape[dim]]), shape, dim),
        "addend": lambda: f.input(shape),
        "input": lambda: f.inputs[0],
    }[kind]()


def merged(dims, sizes):
    """An image's shape with its groups and their channels as one dimension, and that dimension."""
    inner = [at for at, dim in enumerate(dims) if dim in "gcf"]
    shape = [sizes[dim] for dim in dims]
    if not inner:
        return shape, None
    shape[inner[0] : inner[-1] + 1] = [math.prod(shape[at] for at in inner)]
    return shape, inner[0]


def convolution(name, operation, steps="", start="fill", pad=(1, 1, 1, 1), padding=0.0, **given):
    """`pad` is top, left, bottom, right. As in PyTorch's models, groups are split off after it."""
    f, (of_x, of_weights, of_y) = Function(name), CONVOLUTIONS[operation].split(",")
    image = [it for it in "hw" if it in of_x]
    strides, dilations = (given.pop(it, [1] * len(image)) for it in ["strides", "dilations"])
    sizes = {"n": 2, "g": 3, "c": 3, "f": 5, "h": 7, "w": 9, "y": 3, "x": 3, **given}
    low, high = ({"h": pad[at], "w": pad[at + 1]} for at in [0, 2])
    shape, dim = merged(of_x, sizes)
    x, is_split = f.input(shape), len(shape) < len(of_x)
    if any(pad):
        letters = of_x.replace("g", "") if is_split else of_x
        x = f.pad(x, *([side.get(it, 0) for it in letters] for side in [low, high]), padding)
    sizes |= {it: sizes[it] + low[it] + high[it] for it in image}
    x = f.reshape(x, [sizes[it] for it in of_x], dim) if is_split else x
    for it, stride, dilation in zip(image, strides, dilations):
        sizes[it] = (
            sizes[it] - (sizes["y" if it == "h" else "x"] - 1) * dilation - 1
        ) // stride + 1
    (shape, dim), weights = merged(of_y, sizes), f.weights([sizes[it] for it in of_weights])
    y, is_split = start_of(f, start, shape, dim), len(shape) < len(of_y)
    y = f.reshape(y, [sizes[it] for it in of_y], dim) if is_split else y
    y = f.convolution(operation, x, weights, y, strides, dilations)
    return finish(f, f.reshape(y, shape, dim) if is_split else y, dim, steps)


def product(name, operation, steps="", start="fill", const_b=True, **given):
    f, dims = Function(name), PRODUCTS[operation].split(",")
    sizes = {"b": 3, "m": 7, "n": 19, "k": 11, **given}
    a, b, c = ([sizes[it] for it in operand] for operand in dims)
    a, b = f.input(a), f.weights(b) if const_b else f.input(b)
    y = f.product(operation, a, b, start_of(f, start, c, len(c) - 1))
    return finish(f, y, len(c) - 1, steps)


NCHW, NHWC, GROUPED = "conv_2d_nchw_fchw", "conv_2d_nhwc_hwcf", "conv_2d_ngchw_gfchw"


def two_branches():
    """ResNet's sum of two convolutions. They share their input, and the broadcast of a bias."""
    f, shape = Function("two_branches"), [1, 4, 3, 3]
    x, shared = f.input([1, 2, 6, 6]), f.broadcast(f.weights([4]), shape, 1)
    sums = [
        f.convolution(NCHW, x, f.weights([4, 2, size, size]), f.fill(0.0, shape), [2, 2], [1, 1])
        for size in [1, 2]
    ]
    return finish(f, f.named("add", *(f.named("add", it, shared) for it in sums)), 1, "relu")


def forms():
    yield convolution("conv_2d", "conv_2d", "relu")
    for name in [it for it in CONVOLUTIONS if it != "conv_2d"]:
        axes = slice(int("1d" in name), None)
        yield convolution(name, name, "add relu", start="bias")
        steps = {"strides": [2, 3][axes], "dilations": [1, 2][axes]}
        yield convolution(f"{name}_strided", name, pad=(0, 2, 1, 0), y=2, **steps)


def windows_of_three():
    """Winograd suits these."""
    for name in [NCHW, NHWC, "conv_2d_nhwc_fhwc"]:
        yield convolution(name, name, "residual relu", "bias", (2, 0, 0, 2), c=19, f=19)


def convolutions():
    yield two_branches()
    for index, step in enumerate(FUSED):
        yield convolution(step, [NCHW, NHWC][index % 2], step)
    for name, operation in [("nchw", NCHW), ("nhwc", NHWC), ("grouped", GROUPED)]:
        yield convolution(f"residual_{name}", operation, "residual relu", start="bias", f=3)
        yield convolution(f"onto_addend_{name}", operation, "relu", start="addend")
        yield convolution(f"onto_zeros_{name}", operation, "bias silu", start="zeros")
    yield convolution("onto_its_input", NHWC, "relu", start="input", f=3)
    yield convolution("grouped_onto_fill", GROUPED, "clamp")
    yield convolution("pointwise_residual", NHWC, "residual", pad=(0,) * 4, f=3, y=1, x=1, n=1)
    yield convolution("one_channel", "depthwise_conv_2d_nhwc_hwc", g=1)
    yield convolution("one_pixel", NCHW, "add", pad=(0,) * 4, h=3, w=3, strides=[2, 2])
    # The types of these are those of others. Only an attribute or a constant differs.
    yield convolution("pad_before", NHWC, "relu", pad=(2, 2, 0, 0))
    yield convolution("pad_after", NHWC, "relu", pad=(0, 0, 2, 2))
    yield convolution("stride_5", NHWC, strides=[5, 5])
    yield convolution("stride_6", NHWC, strides=[6, 6])
    yield convolution("partly_padded_with_ones", NHWC, "relu", padding=1.0)
    yield convolution("onto_ones", NHWC, "relu", start="ones")
    for steps in ["floor", "subtract", "also_returned relu"]:
        yield convolution(f"partly_{steps.split()[0]}", NHWC, steps)
    yield convolution("square", NHWC, "bias", w=5)
    yield convolution("partly_bias_across", NHWC, "bias_across", w=5)
    yield convolution("partly_five_steps", NCHW, "add relu add silu", start="bias")


def products():
    for name in PRODUCTS:
        yield product(name, name)
        yield product(f"{name}_onto", name, start="addend", const_b=False)
    for name in [it for it in PRODUCTS if it != "dot"]:
        yield product(f"{name}_add", name, "add relu")
        yield product(f"{name}_add_first", name, "add_first relu")
    for name in ["batch_matmul", "vecmat", "batch_vecmat"]:
        yield product(f"{name}_bias", name, "bias gelu")
        yield product(f"{name}_bias_first", name, "bias_first gelu", const_b=False)
    for step in FUSED:
        yield product(step, "matmul", step)
    yield product("four_steps", "matmul", "bias add_first silu add", start="zeros")
    yield product("onto_addend", "matmul", "bias relu", start="addend")
    yield product("residual", "matmul", "bias residual", n=11)
    yield product("vecmat_bias_and_add", "vecmat", "bias_first add silu_in_pieces")
    yield product("one_row", "matmul", "bias add relu", m=1)
    yield product("one_column", "matmul", "bias add relu", n=1)
    yield product("square", "matmul", "bias", n=7)
    yield product("partly_bias_across", "matmul", "bias_across", n=7)
    for steps in ["floor", "subtract", "also_returned relu"]:
        yield product(f"partly_{steps.split()[0]}", "matmul", steps)


MODELS = {it.__name__: it for it in [forms, windows_of_three, convolutions, products]}


def check(functions, path):
    from iree import runtime

    module = runtime.load_vm_flatbuffer(path.read_bytes(), driver="local-task")
    for f in functions:
        found = module[f.name](*(it.array.copy() for it in f.inputs))
        for result, wanted in zip(found if len(f.results) > 1 else [found], f.results, strict=True):
            np.testing.assert_allclose(result.to_host(), wanted.array, 1e-5, 1e-5, err_msg=f.name)
    print(f"{len(functions)} functions agree")


if __name__ == "__main__":
    command, model, file = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    functions = list(MODELS[model]())
    if command == "write":
        file.write_text("".join(it.text() for it in functions))
    else:
        check(functions, file)
