"""Runs builds of one model in turns, and compares their times and their outputs.

race.py THREADS MODEL.onnx TILEWRIGHT.vmfb IREE.vmfb...

The fastest of IREE's own builds is the one to beat. ONNX Runtime runs too, for comparison.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from iree import runtime  # type: ignore[import-untyped]

ROUNDS = 200
CHOOSING_ROUNDS = 10
TOLERANCE = 1e-4
VOCABULARY = 30522

Inference = Callable[[], Any]


def random_input(name: str, shape: list[int]) -> Any:
    random = np.random.default_rng(0)
    if name == "input_ids":
        return random.integers(VOCABULARY, size=shape)
    if name in ("attention_mask", "token_type_ids"):
        return np.full(shape, name == "attention_mask", np.int64)
    return random.standard_normal(shape, np.float32)


def in_onnxruntime(path: str, threads: int) -> tuple[Inference, list[Any]]:
    """Also gives the inputs. Its idle threads must not spin while IREE runs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options)
    inputs = {it.name: random_input(it.name, it.shape) for it in session.get_inputs()}
    return lambda: session.run(None, inputs)[0], list(inputs.values())


def in_iree(path: str, config: runtime.Config, inputs: list[Any]) -> Inference:
    compiled = runtime.VmModule.mmap(config.vm_instance, path)
    name = next(it for it in compiled.function_names if "$" not in it and it != "__init")
    function = runtime.load_vm_module(compiled, config)[name]
    arrays = [runtime.asdevicearray(config.device, array) for array in inputs]
    return lambda: function(*arrays).to_host()


def seconds(inference: Inference) -> float:
    start = time.perf_counter()
    inference()
    return time.perf_counter() - start


def race(field: list[Inference], rounds: int) -> list[tuple[float, ...]]:
    """The times of each, round by round."""
    return list(zip(*([seconds(inference) for inference in field] for _ in range(rounds))))


def report(name: str, theirs: tuple[float, ...], ours: tuple[float, ...], error: float) -> None:
    low, middle, high = quantiles(their / our for their, our in zip(theirs, ours))
    print(
        f"  {name} {median(theirs) * 1e3:.1f} ms:",
        f"speed-up {middle:.2f} (quartiles {low:.2f} and {high:.2f}),",
        f"largest difference {error:.1e}",
    )


def main(threads: int, model: str, paths: list[str]) -> None:
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    config = runtime.Config("local-sync" if threads == 1 else "local-task")
    other, inputs = in_onnxruntime(model, threads)
    ours, *stock = (in_iree(path, config, inputs) for path in paths)
    best = int(np.argmin([median(times) for times in race(stock, CHOOSING_ROUNDS)]))
    rivals = {Path(paths[1 + best]).stem: stock[best], "onnxruntime": other}
    errors = [np.abs(rival() - ours()).max() for rival in rivals.values()]
    our_times, *their_times = race([ours, *rivals.values()], ROUNDS)
    print(f"{threads} thread(s): IREE with Tilewright {median(our_times) * 1e3:.1f} ms")
    for name, times, error in zip(rivals, their_times, errors):
        report(name, times, our_times, error)
    if not np.max(errors) <= TOLERANCE:
        sys.exit(f"the outputs differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
