"""Builds a function in linalg, and computes with NumPy what each of its operations gives."""

import math
from dataclasses import dataclass

import numpy as np

# Letters: n batch, h and w image, y and x kernel, g groups, c and f a group's channels and filters.
CONVOLUTIONS = {
    "conv_2d": "hw,yx,hw",
    "conv_2d_nchw_fchw": "nchw,fcyx,nfhw",
    "conv_2d_nhwc_hwcf": "nhwc,yxcf,nhwf",
    "conv_2d_nhwc_fhwc": "nhwc,fyxc,nhwf",
    "conv_2d_ngchw_gfchw": "ngchw,gfcyx,ngfhw",
    "conv_2d_ngchw_fgchw": "ngchw,fgcyx,ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgc,gfyxc,nhwgf",
    "depthwise_conv_2d_nchw_chw": "nghw,gyx,nghw",
    "depthwise_conv_2d_nhwc_hwc": "nhwg,yxg,nhwg",
    "depthwise_conv_2d_nhwc_hwcm": "nhwg,yxgf,nhwgf",
    "conv_1d_ncw_fcw": "ncw,fcx,nfw",
    "conv_1d_nwc_wcf": "nwc,xcf,nwf",
}

PRODUCTS = {
    "matmul": "mk,kn,mn",
    "batch_matmul": "bmk,bkn,bmn",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "dot": "k,k,",
}

ARITHMETIC = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.negf": np.negative,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.cmpf ugt,": np.greater,
    "arith.cmpf ult,": np.less,
    "arith.select": np.where,
    "math.erf": np.vectorize(math.erf),
    "math.exp": np.exp,
    "math.tanh": np.tanh,
    "math.fpowi": np.power,
}


def tensor(shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}f32>"


def listed(items):
    return ", ".join(map(str, items))


@dataclass
class Value:
    name: str
    array: np.ndarray

    @property
    def shape(self):
        return np.shape(self.array)

    @property
    def type(self):
        return tensor(self.shape)


def operands(*values):
    return f"{listed(it.name for it in values)} : {listed(it.type for it in values)}"


def indexing(inputs, along):
    """The maps of an elementwise operation, and its inputs with the result's rank. An input of a
    lower rank is a scalar, or runs `along` a dimension."""
    loops = [f"d{dim}" for dim in range(max(len(it.shape) for it in inputs))]
    dims = [
        loops if len(it.shape) == len(loops) else [f"d{along}"] * len(it.shape) for it in inputs
    ]
    arrays = [
        np.expand_dims(it.array, [dim for dim, loop in enumerate(loops) if loop not in own])
        for it, own in zip(inputs, dims)
    ]
    maps = listed(f"affine_map<({listed(loops)}) -> ({listed(it)})>" for it in [*dims, loops])
    return f"indexing_maps = [{maps}]", arrays


class Function:
    def __init__(self, name):
        self.name, self.inputs, self.lines, self.results = name, [], [], []
        self.random = np.random.default_rng(list(name.encode()))

    def text(self):
        parameters = listed(f"{it.name}: {it.type}" for it in self.inputs)
        results = listed(it.type for it in self.results)
        head = f"func.func @{self.name}({parameters}) -> ({results}) {{"
        return "\n".join([head, *self.lines, f"return {operands(*self.results)}", "}\n"])

    def define(self, operation, array=None):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {operation}")
        return Value(name, array)

    def draw(self, shape):
        """Eighths, whose sums are exact, and small enough to stay where activations bend."""
        return (self.random.integers(-6, 7, shape) / 8).astype(np.float32)

    def input(self, shape):
        self.inputs.append(Value(f"%input{len(self.inputs)}", self.draw(shape)))
        return self.inputs[-1]

    def weights(self, shape):
        array = self.draw(shape)
        digits = array.tobytes().hex()
        return self.define(f'arith.constant dense<"0x{digits}"> : {tensor(shape)}', array)

    def number(self, value):
        kind = "i64" if isinstance(value, int) else "f32"
        return self.define(f"arith.constant {value} : {kind}", value)

    def splat(self, value, shape=()):
        operation = f"arith.constant dense<{value}> : {tensor(shape)}"
        return self.define(operation, np.full(shape, value))

    def outs(self, shape):
        empty = self.define(f"tensor.empty() : {tensor(shape)}")
        return f"outs({empty.name} : {tensor(shape)})"

    def fill(self, value, shape):
        operation = f"linalg.fill ins({self.number(value).name} : f32) {self.outs(shape)}"
        return self.define(f"{operation} -> {tensor(shape)}", np.full(shape, value))

    def pad(self, x, low, high, value):
        array = np.pad(x.array, list(zip(low, high)), constant_values=value)
        indices = listed(f"%i{dim}: index" for dim in range(len(low)))
        body = f"^bb0({indices}):\ntensor.yield {self.number(value).name} : f32"
        operation = f"tensor.pad {x.name} low{low} high{high} {{\n{body}\n}}"
        return self.define(f"{operation} : {x.type} to {tensor(array.shape)}", array)

    def reshape(self, x, shape, dim):
        """Splits this dimension in two, or merges it with the next."""
        rank = min(len(shape), len(x.shape))
        groups = [[it, it + 1] if it == dim else [it + (it > dim)] for it in range(rank)]
        operation = f"tensor.collapse_shape {x.name} {groups}"
        if len(shape) > rank:
            operation = f"tensor.expand_shape {x.name} {groups} output_shape {list(shape)}"
        return self.define(f"{operation} : {x.type} into {tensor(shape)}", x.array.reshape(shape))

    def broadcast(self, vector, shape, dim):
        added = [it for it in range(len(shape)) if it != dim]
        array = np.broadcast_to(np.expand_dims(vector.array, added), shape)
        operation = f"linalg.broadcast ins({operands(vector)}) {self.outs(shape)}"
        return self.define(f"{operation} dimensions = {added}", array)

    def named(self, kind, a, b, along=None):
        maps, arrays = indexing([a, b], along)
        attributes = f"<{kind}>" if along is None else f"<{kind}> {maps}"
        operation = f"linalg.elementwise {attributes} ins({operands(a, b)}) {self.outs(a.shape)}"
        function = {"add": np.add, "mul": np.multiply, "max_signed": np.maximum}[kind]
        return self.define(f"{operation} -> {a.type}", function(*arrays))

    def generic(self, inputs, *body, along=None):
        """An operation of the body is a name and operands: numbers, or "N" for the Nth among the
        inputs and then the results."""
        shape, (maps, arrays) = max((it.shape for it in inputs), key=len), indexing(inputs, along)
        terms, lines = [Value(f"%t{at}", it) for at, it in enumerate(arrays)], []
        for name, *given in body:
            used = [terms[int(it)] if isinstance(it, str) else self.number(it) for it in given]
            terms.append(Value(f"%t{len(terms)}", ARITHMETIC[name](*(it.array for it in used))))
            types = "f32, i64" if name == "math.fpowi" else "f32"
            lines.append(f"{terms[-1].name} = {name} {listed(it.name for it in used)} : {types}\n")
        kinds = listed('"parallel"' for _ in shape)
        operation = f"""linalg.generic {{{maps}, iterator_types = [{kinds}]}}
            ins({operands(*inputs)}) {self.outs(shape)} {{
            ^bb0({listed(f"%t{at}: f32" for at in range(len(inputs)))}, %out: f32):
            {"".join(lines)}linalg.yield {terms[-1].name} : f32
            }} -> {tensor(shape)}"""
        return self.define(operation, terms[-1].array)

    def contract(self, operation, a, b, start, sums):
        operation = f"linalg.{operation} ins({operands(a, b)}) outs({operands(start)})"
        return self.define(f"{operation} -> {start.type}", start.array + sums)

    def product(self, name, a, b, start):
        sums = np.einsum("{},{}->{}".format(*PRODUCTS[name].split(",")), a.array, b.array)
        return self.contract(name, a, b, start, sums)

    def convolution(self, name, x, weights, start, strides, dilations):
        """`strides` and `dilations` have a number for each dimension of the image."""
        of_x, of_weights, of_result = CONVOLUTIONS[name].split(",")
        axes = [of_x.index(it) for it in "hw" if it in of_x]
        taps = "yx"[-len(axes) :]
        kernel = [weights.shape[of_weights.index(it)] for it in taps]
        spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilations)]
        windows = np.lib.stride_tricks.sliding_window_view(x.array, spans, axes)
        steps = [dict(zip(axes, strides)).get(dim, 1) for dim in range(len(of_x))] + dilations
        windows = windows[tuple(slice(None, None, step) for step in steps)]
        sums = np.einsum(f"{of_x}{taps},{of_weights}->{of_result}", windows, weights.array)
        vector = f"vector<{len(axes)}xi64>"
        steps = f"dilations = dense<{dilations}> : {vector}, strides = dense<{strides}> : {vector}"
        operation = name if name == "conv_2d" else f"{name} {{{steps}}}"
        return self.contract(operation, x, weights, start, sums)
