"""Compiles one candidate into FOLDER, through the same template that exports the winners.

build.py FOLDER --parameters NAME=VALUE... --config KNOB=VALUE...

It needs iree-base-compiler, numpy and minijinja from PyPI. run.py needs iree-base-runtime.
"""

import argparse
from pathlib import Path

import compiler
import minijinja
import operations

TEMPLATE = Path(__file__).with_name("spec.mlir.j2")

Value = int | bool | str


def assignment(word: str) -> tuple[str, Value]:
    name, value = word.split("=", 1)
    if value in ("true", "false"):
        return name, value == "true"
    return name, int(value) if value.isdigit() else value


def build(folder: Path, parameters: dict[str, Value], config: dict[str, Value]) -> None:
    operation = operations.from_parameters(parameters)
    operations.write_files(operation, folder)
    jinja = minijinja.Environment(undefined_behavior="strict", pycompat=False)
    problems = [{"parameters": parameters, "config": config}]
    spec = folder / "spec.mlir"
    spec.write_text(jinja.render_str(TEMPLATE.read_text(), problems=problems))
    compiler.compile_with_spec(folder / "tuned.vmfb", spec, operation.label)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parameters", type=assignment, nargs="+", required=True)
    parser.add_argument("--config", type=assignment, nargs="+", required=True)
    arguments = parser.parse_args()
    build(arguments.folder, dict(arguments.parameters), dict(arguments.config))
