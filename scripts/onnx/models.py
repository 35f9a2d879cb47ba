"""Makes the ONNX file of a public model, with the tools that its users would take.

models.py NAME FOLDER

It writes FOLDER/model.onnx.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download

MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def published(repository: str, file: str, path: Path) -> None:
    shutil.copyfile(hf_hub_download(repository, file), path)


def minilm_4bit(path: Path) -> None:
    tools = import_module("onnxruntime.quantization.matmul_nbits_quantizer")
    source = hf_hub_download(MINILM, "onnx/model.onnx")
    model = import_module("onnx").load(source)
    quantizer = tools.MatMulNBitsQuantizer(
        model, block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def smollm2(precision: str, path: Path) -> None:
    """As ONNX Runtime's own builder for language models makes it."""
    source, folder = snapshot_download(SMOLLM2), str(path.parent)
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
    options = ["-i", source, "-o", folder, "-c", folder, "-p", precision, "-e", "cpu"]
    subprocess.run(builder + options, check=True, stdout=sys.stderr)


def export(model: Any, name: str, example: Any, axes: dict[int, str], path: Path) -> None:
    """With PyTorch's tracing exporter, which most published files come from."""
    options = {"input_names": [name], "dynamic_axes": {name: axes}, "opset_version": 17}
    import_module("torch").onnx.export(model.eval(), (example,), path, dynamo=False, **options)


def classifier(name: str, path: Path) -> None:
    model = import_module("timm").create_model(name, pretrained=True)
    export(model, "image", import_module("torch").zeros(1, 3, 224, 224), {0: "batch_size"}, path)


def transformer(kind: str, name: str, part: str = "", **options: Any) -> Any:
    """The model, or a part of it, with one input and its first output."""
    whole = getattr(import_module("transformers"), kind).from_pretrained(name, **options)
    model = import_module("torch").nn.Sequential(whole.get_submodule(part))
    model.register_forward_hook(lambda _module, _inputs, outputs: outputs[0])
    return model


def dinov2(path: Path) -> None:
    model = transformer("AutoModel", "facebook/dinov2-small")
    export(model, "image", import_module("torch").zeros(1, 3, 224, 224), {0: "batch_size"}, path)


def distilgpt2(path: Path) -> None:
    """With PyTorch's newer exporter, which writes an external data file."""
    torch = import_module("torch")
    model = transformer("AutoModelForCausalLM", "distilbert/distilgpt2", use_cache=False)
    tokens, axes = torch.arange(16).reshape(2, 8), {0: "batch_size", 1: "sequence_length"}
    torch.onnx.export(
        model.eval(), (tokens,), path, input_names=["input_ids"], dynamic_shapes=[axes]
    )


def whisper_encoder(path: Path) -> None:
    model = transformer("AutoModel", "openai/whisper-tiny", "encoder")
    export(model, "features", import_module("torch").zeros(1, 80, 3000), {0: "batch_size"}, path)


def wav2vec2(path: Path) -> None:
    model = transformer("AutoModelForCTC", "facebook/wav2vec2-base-960h")
    audio = import_module("torch").zeros(1, 16000)
    export(model, "audio", audio, {0: "batch_size", 1: "samples"}, path)


MODELS: dict[str, Callable[[Path], None]] = {
    "minilm": partial(published, MINILM, "onnx/model.onnx"),
    "minilm-int8": partial(published, MINILM, "onnx/model_quantized.onnx"),
    "minilm-4bit": minilm_4bit,
    "resnet-18": partial(classifier, "resnet18.a1_in1k"),
    "smollm2": partial(smollm2, "fp32"),
    "smollm2-4bit": partial(smollm2, "int4"),
    "mobilenet-v2": partial(classifier, "mobilenetv2_100.ra_in1k"),
    "dinov2": dinov2,
    "distilgpt2": distilgpt2,
    "whisper-encoder": whisper_encoder,
    "wav2vec2": wav2vec2,
}

if __name__ == "__main__":
    if sys.argv[1] not in MODELS:
        sys.exit(f"unknown model {sys.argv[1]!r}; the models are {', '.join(MODELS)}")
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    MODELS[sys.argv[1]](Path(sys.argv[2], "model.onnx"))
