"""Proves that an exported spec applies, and races it against IREE's defaults and data tiling.

race.py SPEC.mlir TUNING_FILE... [--rounds N]
"""

import argparse
import random
import tempfile
import tomllib
from pathlib import Path
from statistics import geometric_mean, median

import compiler
import operations
import run

RIVALS = {"default": [], "data tiling": ["--iree-opt-data-tiling"]}
HEADINGS = ["spec", *(f"{name} ms" for name in [*RIVALS, "spec"]), *(f"over {r}" for r in RIVALS)]

Times = dict[str, list[float]]


def read_operations(paths: list[Path]) -> list[operations.Operation]:
    files = (tomllib.loads(path.read_text()) for path in paths)
    return [operations.from_parameters(p) for file in files for p in file["problems"].values()]


def race(modules: dict[str, Path], rounds: int) -> Times:
    """Each round runs and checks every module, in a new order, so drift favours none of them."""
    times: Times = {name: [] for name in modules}
    for _ in range(rounds):
        for name in random.sample(list(modules), len(modules)):
            times[name].append(run.measure(modules[name]))
    return times


def compile_and_race(
    operation: operations.Operation, spec: Path, rounds: int
) -> tuple[bool, Times]:
    """Returns whether the spec tunes the operation, and the times."""
    with tempfile.TemporaryDirectory() as folder:
        operations.write_files(operation, Path(folder))
        modules = {name: Path(folder, f"{name}.vmfb") for name in [*RIVALS, "spec"]}
        applied = compiler.compile_with_spec(modules["spec"], spec, operation.label)
        for name, flags in RIVALS.items():
            compiler.compile_model(modules[name], *flags)
        return applied, race(modules, rounds)


def speedup(times: Times, rival: str) -> float:
    return median(theirs / ours for theirs, ours in zip(times[rival], times["spec"]))


def print_row(label: str, cells: list[str]) -> None:
    columns = (cell.rjust(max(len(heading), 7)) for cell, heading in zip(cells, HEADINGS))
    print(label.ljust(30), *columns, sep="  ", flush=True)


def main(spec: Path, files: list[Path], rounds: int) -> None:
    print_row("problem", HEADINGS)
    speedups = []
    for operation in read_operations(files):
        applied, times = compile_and_race(operation, spec, rounds)
        speedups.append([speedup(times, rival) for rival in RIVALS])
        milliseconds = [f"{median(seconds) * 1e3:.3f}" for seconds in times.values()]
        ratios = [f"{ratio:.2f}" for ratio in speedups[-1]]
        print_row(operation.label, ["applied" if applied else "default", *milliseconds, *ratios])
    means = [f"{geometric_mean(column):.2f}" for column in zip(*speedups)]
    print_row("geometric mean", [""] * (len(HEADINGS) - len(means)) + means)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    main(arguments.spec, arguments.files, arguments.rounds)
