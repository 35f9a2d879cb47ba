"""Runs two builds of all-MiniLM-L6-v2 in turns, and compares their times and their outputs.

race.py THREADS IREE.vmfb TILEWRIGHT.vmfb
"""

import sys
import time
from collections.abc import Callable
from statistics import median, quantiles
from typing import Any

import numpy as np
from iree import runtime  # type: ignore[import-untyped]

ROUNDS = 200
TOLERANCE = 1e-4
TOKENS = (1, 128)
VOCABULARY = 30522

Inference = Callable[[], Any]


def load(path: str, config: runtime.Config) -> Inference:
    module = runtime.load_vm_module(runtime.VmModule.mmap(config.vm_instance, path), config)
    ids = np.random.default_rng(0).integers(VOCABULARY, size=TOKENS)
    inputs = [ids, np.ones_like(ids), np.zeros_like(ids)]
    arrays = [runtime.asdevicearray(config.device, array) for array in inputs]
    function = module["torch_jit"]
    return lambda: function(*arrays).to_host()


def seconds(inference: Inference) -> float:
    start = time.perf_counter()
    inference()
    return time.perf_counter() - start


def main(threads: int, paths: list[str]) -> None:
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    config = runtime.Config("local-sync" if threads == 1 else "local-task")
    theirs, ours = (load(path, config) for path in paths)
    difference = np.abs(theirs() - ours()).max()
    rounds = [(seconds(theirs), seconds(ours)) for _ in range(ROUNDS)]
    before, after = (median(times) * 1e3 for times in zip(*rounds))
    low, middle, high = quantiles(their / our for their, our in rounds)
    print(
        f"{threads} thread(s): IREE {before:.1f} ms, with Tilewright {after:.1f} ms,",
        f"speed-up {middle:.2f} (quartiles {low:.2f} and {high:.2f}),",
        f"largest difference {difference:.1e}",
    )
    if not difference <= TOLERANCE:
        sys.exit(f"the outputs differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
