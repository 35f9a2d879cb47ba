"""Calls iree-compile, and proves that a tuning spec applied."""

import re
import subprocess
import sys
from pathlib import Path

TARGET = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]


def compile_model(module: Path, *flags: str) -> str:
    """Compiles the model.mlir beside `module`, and returns what the compiler printed."""
    model = module.with_name("model.mlir")
    command = ["iree-compile", *TARGET, *flags, str(model), "-o", str(module)]
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != 0:
        sys.exit(f"iree-compile failed with status {process.returncode}")
    return process.stdout


def compile_with_spec(module: Path, spec: Path, label: str) -> bool:
    """Compiles with the spec. Returns False if it leaves the labelled problem to IREE on purpose.

    IREE is silent when a spec matches nothing, and when a later pass drops its attributes. So they
    must all show in the dump of the configured executables, which code generation starts from.
    """
    wanted = attributes(spec, label)
    dump = compile_model(
        module,
        f"--iree-codegen-tuning-spec-path={spec}",
        "--iree-hal-dump-executable-configurations-to=-",
    )
    for attribute in wanted:
        if attribute not in dump:
            sys.exit(f"{spec} did not apply to {label}: IREE's dump lacks {attribute}")
    return bool(wanted)


def attributes(spec: Path, label: str) -> list[str]:
    """The attributes that the spec attaches to the labelled problem, as IREE prints them."""
    text = spec.read_text()
    if f"// Left to IREE: {label}\n" in text:
        return []
    _, found, matcher = text.partition(f"// Tuned: {label}\n")
    info = re.search(r"(lowering_config = .*),\s+(translation_info = .*)", matcher)
    if not found or not info:
        sys.exit(f"{spec} has no entry for {label}")
    return [f'tilewright.problem = "{label}"', *info.groups()]
