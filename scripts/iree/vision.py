"""timm's ResNet-18 and MobileNetV2 as ONNX, from their published weights.

The graphs are those that PyTorch's exporter writes, with each batch norm folded into its
convolution. Building them here saves installing PyTorch.
"""

from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

EPSILON = 1e-5
IMAGE = (1, 3, 224, 224)
CLASSES = 1000
# For each stage of MobileNetV2: its blocks, and the stride of the first.
MOBILENET_STAGES = [(1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1)]


class Graph:
    """Collects nodes. A value is its name."""

    def __init__(self, repository: str) -> None:
        self.weights = load_file(hf_hub_download(repository, "model.safetensors"))
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, array: NDArray[Any] | float) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array, np.float32), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def conv(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        weights = self.weights[f"{name}.weight"]
        gain, shift, mean, variance = (
            self.weights[f"{norm}.{part}"]
            for part in ["weight", "bias", "running_mean", "running_var"]
        )
        scale = gain / np.sqrt(variance + EPSILON)
        folded = self.constant(weights * scale[:, None, None, None])
        filters, channels, size, _ = weights.shape
        return self.node(
            "Conv",
            *(x, folded, self.constant(shift - mean * scale)),
            group=filters if channels == 1 else 1,
            kernel_shape=[size] * 2,
            pads=[size // 2] * 4,
            strides=[stride] * 2,
        )

    def relu6(self, x: str) -> str:
        return self.node("Clip", x, self.constant(0.0), self.constant(6.0))

    def classify(self, x: str, name: str) -> onnx.ModelProto:
        x = self.node("Flatten", self.node("GlobalAveragePool", x))
        weights, bias = (self.constant(self.weights[f"{name}.{it}"]) for it in ["weight", "bias"])
        scores = self.node("Gemm", x, weights, bias, transB=1)
        inputs, outputs = (
            [helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, shape)]
            for value, shape in [("image", IMAGE), (scores, (IMAGE[0], CLASSES))]
        )
        graph = helper.make_graph(self.nodes, "main_graph", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def resnet_18() -> onnx.ModelProto:
    graph = Graph("timm/resnet18.a1_in1k")
    x = graph.node("Relu", graph.conv("image", "conv1", "bn1", 2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in graph.weights else 1
        y = graph.node("Relu", graph.conv(x, f"{block}.conv1", f"{block}.bn1", stride))
        y = graph.conv(y, f"{block}.conv2", f"{block}.bn2")
        if stride > 1:
            x = graph.conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = graph.node("Relu", graph.node("Add", y, x))
    return graph.classify(x, "fc")


def inverted_residual(graph: Graph, x: str, block: str, stride: int) -> str:
    """The first block of the network does not expand its channels."""
    if f"{block}.conv_pwl.weight" not in graph.weights:
        x = graph.relu6(graph.conv(x, f"{block}.conv_dw", f"{block}.bn1", stride))
        return graph.conv(x, f"{block}.conv_pw", f"{block}.bn2")
    x = graph.relu6(graph.conv(x, f"{block}.conv_pw", f"{block}.bn1"))
    x = graph.relu6(graph.conv(x, f"{block}.conv_dw", f"{block}.bn2", stride))
    return graph.conv(x, f"{block}.conv_pwl", f"{block}.bn3")


def mobilenet_v2() -> onnx.ModelProto:
    graph = Graph("timm/mobilenetv2_100.ra_in1k")
    x = graph.relu6(graph.conv("image", "conv_stem", "bn1", 2))
    for stage, (blocks, stride) in enumerate(MOBILENET_STAGES):
        x = inverted_residual(graph, x, f"blocks.{stage}.0", stride)
        for index in range(1, blocks):
            x = graph.node("Add", inverted_residual(graph, x, f"blocks.{stage}.{index}", 1), x)
    return graph.classify(graph.relu6(graph.conv(x, "conv_head", "bn2")), "classifier")
