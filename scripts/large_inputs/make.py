"""Writes one large input of each kind into the working folder.

make.py COUNT

COUNT is the rows of a workload. The other inputs grow with it, up to their limits at 100,000.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

KNOBS = 16


def shapes(count: int) -> list[tuple[int, int, int, int]]:
    """M, N, K and ldc: the same 1,000 shapes over and over, each time with another ldc."""
    sizes = range(1, 30, 3)
    base = [(m, n, k) for k in sizes for n in sizes for m in sizes]
    return [(*base[i % 1000], 32 + i // 1000) for i in range(count)]


def table(count: int) -> str:
    return "m,n,k,ldc\n" + "".join(f"{m},{n},{k},{ldc}\n" for m, n, k, ldc in shapes(count))


def lock_file(count: int) -> str:
    """The winner of `one.lock`, repeated for every shape."""
    *head, winner = Path("one.lock").read_text().splitlines()
    texts = (f"{m}x{n}x{k} f32 ldc={ldc}" for m, n, k, ldc in shapes(count))
    return "\n".join([*head, *(winner.replace("1x1x1 f32", text) for text in texts)]) + "\n"


def tuning_file(problems: int) -> str:
    """The knobs' first values break a constraint, so each problem needs a default of its own."""
    knobs = [f"K{i}" for i in range(KNOBS)]
    constraints = [f"{a} * {b} <= 64 + n" for a, b in pairwise(knobs)] + ["K0 > 1"]
    words = ["true", "{{n}}", *(f"{{{{{knob}}}}}" for knob in knobs)]
    lines = ["version = 1", f"constraints = {constraints}", "[commands]", f"run = {words}"]
    lines += ["[knobs]", *(f"{knob} = [1, 2, 4, 8, 16]" for knob in knobs)]
    return "\n".join(lines + [f"[problems.p{n}]\nn = {n}" for n in range(problems)])


def template(lines: int) -> str:
    loop = "{% for p in problems %}{{ p.name }} {{ p.config | tojson }}\n{% endfor %}"
    return loop + "{{ problems[0].name }}\n" * lines


def onnx_model(layers: int) -> onnx.ModelProto:
    """A chain of residual layers, each of five nodes and with weights of its own."""
    nodes, weights = [], [numpy_helper.from_array(np.array([1, -1, 16]), "shape")]
    for i in range(layers):
        weights.append(numpy_helper.from_array(np.full((16, 16), i, np.float32), f"w{i}"))
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"product{i}"]),
            helper.make_node("Add", [f"product{i}", f"x{i}"], [f"sum{i}"]),
            helper.make_node("Relu", [f"sum{i}"], [f"positive{i}"]),
            helper.make_node("Softmax", [f"positive{i}"], [f"share{i}"]),
            helper.make_node("Reshape", [f"share{i}", "shape"], [f"x{i + 1}"]),
        ]
    first, last = (
        helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [1, "tokens", 16])
        for i in (0, layers)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def main(count: int) -> None:
    Path("shapes.csv").write_text(table(count))
    Path("all.lock").write_text(lock_file(count))
    Path("knobs.toml").write_text(tuning_file(count // 10))
    Path("answers.txt.j2").write_text(template(count))
    onnx.save(onnx_model(count // 5), "model.onnx")


if __name__ == "__main__":
    main(int(sys.argv[1]))
