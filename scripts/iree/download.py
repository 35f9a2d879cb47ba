"""Downloads a public model, and saves it as ONNX with inputs of fixed sizes.

download.py minilm|resnet-18|mobilenet-v2 MODEL.onnx

MiniLM takes one text of 128 tokens, and the others one image of 224x224 pixels.
"""

import sys
from collections.abc import Callable

import onnx
from huggingface_hub import hf_hub_download
from vision import mobilenet_v2, resnet_18

TOKENS = (1, 128)


def minilm() -> onnx.ModelProto:
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for value in [*model.graph.input, *model.graph.output]:
        for dimension, size in zip(value.type.tensor_type.shape.dim, TOKENS):
            dimension.dim_value = size
    return model


MODELS: dict[str, Callable[[], onnx.ModelProto]] = {
    "minilm": minilm,
    "resnet-18": resnet_18,
    "mobilenet-v2": mobilenet_v2,
}

if __name__ == "__main__":
    if sys.argv[1] not in MODELS:
        sys.exit(f"unknown model {sys.argv[1]!r}; the models are {', '.join(MODELS)}")
    onnx.save(MODELS[sys.argv[1]](), sys.argv[2])
