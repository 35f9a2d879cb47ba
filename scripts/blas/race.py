"""Runs a command in turns with and without a preloaded library, and prints the speed-ups.

Usage: race.py LIBRARY PAIRS COMMAND...

Each figure is the median, over the pairs of runs, of their ratio. The command's wall time is one.
Each line `seconds of NAME: NUMBER` that it prints gives another.
"""

import os
import re
import statistics
import subprocess
import sys
import time

WHOLE = "whole run"


def run(command: list[str], library: str) -> dict[str, float]:
    """The times of one run, on the last core."""
    core, start = max(os.sched_getaffinity(0)), time.perf_counter()
    output = subprocess.check_output(
        ["taskset", "--cpu-list", str(core), "env", f"LD_PRELOAD={library}", *command], text=True
    )
    whole = time.perf_counter() - start
    named = re.findall(r"^seconds of (.+): ([0-9.e+-]+)$", output, re.MULTILINE)
    return {name: float(seconds) for name, seconds in named} | {WHOLE: whole}


def main() -> None:
    library, pairs, command = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
    stock, tuned = list[dict[str, float]](), list[dict[str, float]]()
    for pair in range(pairs):
        for times, preloaded in [(stock, ""), (tuned, library)][:: 1 if pair % 2 else -1]:
            times.append(run(command, preloaded))
    speedups = {}
    for name in stock[0]:
        ratios = [before[name] / after[name] for before, after in zip(stock, tuned)]
        speedups[name] = statistics.median(ratios)
        old, new = (statistics.median(it[name] for it in runs) for runs in (stock, tuned))
        print(
            f"{name}: {old:.3g} s before, {new:.3g} s with the kernels: {speedups[name]:.2f}x "
            f"({min(ratios):.2f} to {max(ratios):.2f} over {pairs} pairs of runs)"
        )
    del speedups[WHOLE]
    if len(speedups) > 1:
        mean = statistics.geometric_mean(speedups.values())
        print(f"geometric mean {mean:.3f}x, worst {min(speedups.values()):.3f}x")


if __name__ == "__main__":
    main()
