"""Downloads all-MiniLM-L6-v2, and saves it with its inputs fixed at one text of 128 tokens.

download.py MODEL.onnx
"""

import sys

import onnx
from huggingface_hub import hf_hub_download

SIZES = (1, 128)


def main(path: str) -> None:
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for value in [*model.graph.input, *model.graph.output]:
        for dimension, size in zip(value.type.tensor_type.shape.dim, SIZES):
            dimension.dim_value = size
    onnx.save(model, path)


if __name__ == "__main__":
    main(sys.argv[1])
