"""The operations to tune: each one's MLIR, its test data, and NumPy's result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[np.float32]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Operation:
    label: str  # As spec.mlir.j2 spells it.
    linalg: str  # The name and the attributes of the MLIR operation.
    input: Shape
    weights: Shape
    reference: Callable[[Array, Array], Array]


def matmul(m: int, n: int, k: int) -> Operation:
    return Operation(f"matmul {m}x{n}x{k}", "linalg.matmul", (m, k), (k, n), np.matmul)


def matvec(n: int, k: int) -> Operation:
    """One token times [k, n] weights, which reaches IREE as a matmul with one row."""
    return Operation(f"matvec {n}x{k}", "linalg.matmul", (1, k), (k, n), np.matmul)


def conv(
    height: int, width: int, channels: int, filters: int, kernel: int, stride: int
) -> Operation:
    """One NHWC image that is already padded. The height and the width are the output's."""

    def reference(image: Array, weights: Array) -> Array:
        windows = sliding_window_view(image, (kernel, kernel), axis=(1, 2))[:, ::stride, ::stride]
        return np.tensordot(windows, weights, axes=((4, 5, 3), (0, 1, 2)))

    return Operation(
        f"conv {height}x{width}x{channels} to {filters}, {kernel}x{kernel}/{stride}",
        f"linalg.conv_2d_nhwc_hwcf {{strides = dense<{stride}> : tensor<2xi64>}}",
        (1, (height - 1) * stride + kernel, (width - 1) * stride + kernel, channels),
        (kernel, kernel, channels, filters),
        reference,
    )


OPERATIONS: dict[str, Callable[..., Operation]] = {"matmul": matmul, "matvec": matvec, "conv": conv}


def from_parameters(parameters: Mapping[str, Any]) -> Operation:
    """The operation that a problem of a tuning file describes."""
    sizes = {name: size for name, size in parameters.items() if name not in ("op", "weight")}
    return OPERATIONS[parameters["op"]](**sizes)


def write_files(operation: Operation, folder: Path) -> None:
    """Writes model.mlir, input.npy and expected.npy."""
    # Sums of small integers are exact in f32, so no order of summation needs a tolerance.
    random = np.random.default_rng(0)
    data = random.integers(-8, 9, operation.input).astype(np.float32)
    weights = random.integers(-8, 9, operation.weights).astype(np.float32)
    expected = operation.reference(data, weights)
    np.save(folder / "input.npy", data)
    np.save(folder / "expected.npy", expected)
    (folder / "model.mlir").write_text(model(operation, weights, expected.shape))


def model(operation: Operation, weights: Array, output: Shape) -> str:
    """The weights are constant, as in inference, so data tiling can pack them at compile time."""
    lhs, rhs, out = map(tensor_type, (operation.input, operation.weights, output))
    return f"""\
func.func @main(%input: {lhs}) -> {out} {{
  %weights = arith.constant dense<"0x{weights.tobytes().hex()}"> : {rhs}
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : {out}
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : {out}) -> {out}
  %result = {operation.linalg} ins(%input, %weights : {lhs}, {rhs}) outs(%zeros : {out}) -> {out}
  return %result : {out}
}}
"""


def tensor_type(shape: Shape) -> str:
    return f"tensor<{'x'.join(map(str, shape))}xf32>"
