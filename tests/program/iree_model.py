"""A model with a function for each way to write a matmul, and NumPy's results for it.

iree_model.py write MODEL.mlir
iree_model.py check MODULE.vmfb
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TYPES = {"f32": np.float32, "i8": np.int8, "i32": np.int32}


@dataclass
class Matmul:
    """Operands are given by their loops. An input with `repeat` lacks b until that adds it."""

    name: str
    a: str
    b: str
    sizes: dict
    const_b: bool = False
    accumulate: bool = False
    repeat: str = ""
    element: str = "f32"
    trips: int = 1

    def __post_init__(self):
        self.c = "bmn" if "b" in self.sizes else "mn"
        self.sum = "i32" if self.element == "i8" else "f32"
        random = np.random.default_rng(list(self.name.encode()))
        self.values = {
            name: random.integers(-128, 128, self.shape(loops)).astype(TYPES[element])
            for name, loops, element in self.operands()
        }

    def operands(self):
        return [
            ("a", self.a, self.element),
            ("b", self.b, self.element),
            ("c", self.c, self.sum),
        ]

    def shape(self, loops):
        return [self.sizes[loop] for loop in loops]

    def type(self, loops, element):
        return f"tensor<{'x'.join(map(str, self.shape(loops)))}x{element}>"

    def inputs(self):
        return ["a"] + ["b"] * (not self.const_b) + ["c"] * self.accumulate

    def expected(self):
        a, b, c = (self.values[name].astype(np.int64) for name in "abc")
        return np.einsum(f"{self.a},{self.b}->{self.c}", a, b) * self.trips + c * self.accumulate

    def repetition(self, value, loops):
        """Lines that make %all. The ONNX importer collapses a batch of two dimensions."""
        source, target = (self.type(it, self.element) for it in [loops, "b" + loops])
        is_collapsed = self.repeat == "collapsed"
        wide = source.replace("<", f"<2x{self.sizes['b'] // 2}x") if is_collapsed else target
        operands = f"ins({value} : {source}) outs(%space : {wide})"
        lines = [f"%space = tensor.empty() : {wide}"]
        if self.repeat == "broadcast":
            return [*lines, f"%all = linalg.broadcast {operands} dimensions = [0]"]
        every = "h, i, j, k" if is_collapsed else "i, j, k"
        kinds = ", ".join('"parallel"' for _ in every.split())
        lines.append(f"""%{"wide" if is_collapsed else "all"} = linalg.generic {{
            indexing_maps = [affine_map<({every}) -> (j, k)>, affine_map<({every}) -> ({every})>],
            iterator_types = [{kinds}]}} {operands} {{
            ^bb0(%in: {self.element}, %out: {self.element}):
              linalg.yield %in : {self.element}
            }} -> {wide}""")
        collapse = f"%all = tensor.collapse_shape %wide [[0, 1], [2], [3]] : {wide} into {target}"
        return lines + [collapse] * is_collapsed

    def looped(self, product, result):
        return [
            *(f"%c{it} = arith.constant {it} : index" for it in [0, 1, self.trips]),
            f"%r = scf.for %i = %c0 to %c{self.trips} step %c1 iter_args(%s = %c) -> {result} {{",
            product.replace("%r", "%next").replace("outs(%c", "outs(%s"),
            f"scf.yield %next : {result}",
            "}",
        ]

    def text(self):
        loops = {name: loops for name, loops, _ in self.operands()}
        types = {name: self.type(dims, element) for name, dims, element in self.operands()}
        values = {name: f"%{name}" for name in "abc"}
        parameters = ", ".join(f"%{name}: {types[name]}" for name in self.inputs())
        lines = [f"func.func @{self.name}({parameters}) -> {types['c']} {{"]
        if self.const_b:
            digits = self.values["b"].tobytes().hex()
            lines.append(f'%b = arith.constant dense<"0x{digits}"> : {types["b"]}')
        if self.repeat:
            shared = "b" if "b" in self.a else "a"
            lines += self.repetition(values[shared], loops[shared])
            loops[shared] = "b" + loops[shared]
            values[shared], types[shared] = "%all", self.type(loops[shared], self.element)
        if not self.accumulate:
            lines += [
                f"%zero = arith.constant {TYPES[self.sum](0)} : {self.sum}",
                f"%empty = tensor.empty() : {types['c']}",
                f"%c = linalg.fill ins(%zero : {self.sum})"
                + f" outs(%empty : {types['c']}) -> {types['c']}",
            ]
        every = ", ".join(self.c + "k")
        maps = [f"affine_map<({every}) -> ({', '.join(loops[name])})>" for name in "abc"]
        operation = "batch_matmul" if "b" in self.sizes else "matmul"
        product = f"""%r = linalg.{operation} indexing_maps = [{", ".join(maps)}]
            ins({values["a"]}, {values["b"]} : {types["a"]}, {types["b"]})
            outs(%c : {types["c"]}) -> {types["c"]}"""
        lines += self.looped(product, types["c"]) if self.trips > 1 else [product]
        lines += [f"return %r : {types['c']}", "}"]
        return "\n".join(lines) + "\n"


ODD = {"m": 26, "n": 53, "k": 37}
BATCH = {"b": 3, **ODD}
MATMULS = [
    Matmul("weights", "mk", "kn", ODD, const_b=True),
    Matmul("weights_onto", "mk", "kn", ODD, const_b=True, accumulate=True),
    Matmul("inputs", "mk", "kn", ODD),
    Matmul("inputs_onto", "mk", "kn", ODD, accumulate=True),
    Matmul("transposed_weights", "mk", "nk", ODD, const_b=True),
    Matmul("transposed_both", "km", "nk", ODD),
    Matmul("batch", "bmk", "bnk", BATCH),
    Matmul("batch_of_weights", "bmk", "bkn", BATCH, const_b=True),
    Matmul("batch_of_one", "bmk", "kn", {**ODD, "b": 1}, const_b=True, repeat="generic"),
    Matmul("generic", "bmk", "kn", BATCH, const_b=True, repeat="generic"),
    Matmul("collapsed", "bmk", "kn", {**ODD, "b": 6}, const_b=True, repeat="collapsed"),
    Matmul("in_a_loop", "mk", "kn", ODD, const_b=True, accumulate=True, trips=2),
    Matmul("broadcast", "bmk", "nk", BATCH, const_b=True, repeat="broadcast"),
    Matmul("mapped", "bmk", "kn", BATCH, const_b=True, accumulate=True),
    Matmul("mapped_transposed", "bkm", "kn", BATCH, const_b=True),
    Matmul("shared_a", "mk", "bkn", BATCH, repeat="broadcast"),
    Matmul("byte_weights", "mk", "kn", ODD, const_b=True, element="i8"),
    Matmul("byte_batch", "bmk", "bnk", BATCH, accumulate=True, element="i8"),
]


def check(path):
    from iree import runtime

    module = runtime.load_vm_flatbuffer(path.read_bytes(), driver="local-task")
    for matmul in MATMULS:
        found = module[matmul.name](*(matmul.values[name] for name in matmul.inputs()))
        # The sums are integers below 2^24, which f32 holds exactly.
        np.testing.assert_array_equal(found.to_host(), matmul.expected(), matmul.name)
    print(f"{len(MATMULS)} functions agree")


if __name__ == "__main__":
    command, file = sys.argv[1], Path(sys.argv[2])
    if command == "write":
        file.write_text("".join(matmul.text() for matmul in MATMULS))
    else:
        check(file)
