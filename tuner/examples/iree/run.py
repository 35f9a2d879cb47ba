"""Times a compiled module on one thread, and fails unless its output is NumPy's.

run.py MODULE.vmfb

The arrays lie beside the module. A race starts this script often, so it uses IREE's benchmark
tool: importing IREE's Python runtime takes longer than the whole measurement.
"""

import json
import subprocess
import sys
from pathlib import Path

CALLS = 10


def measure(module: Path) -> float:
    """The seconds of the fastest call."""
    folder = module.parent
    command = [
        "iree-benchmark-module",
        f"--module={module}",
        "--device=local-sync",
        "--device_allocator=caching",  # Keeps page faults on fresh outputs out of the time.
        "--function=main",
        f"--input=@{folder}/input.npy",
        "--enable_output_processing",  # Without it, the next flag is ignored.
        f"--expected_output=@{folder}/expected.npy",
        "--time_unit=ns",
        "--benchmark_min_time=1x",
        f"--benchmark_repetitions={CALLS}",
        "--benchmark_format=json",
    ]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode != 0 or "[SUCCESS]" not in process.stdout:
        mismatches = [line for line in process.stdout.splitlines() if "[FAILED]" in line]
        sys.exit("\n".join([f"{module} failed", *mismatches, process.stderr]))
    report, _ = json.JSONDecoder().raw_decode(process.stdout)
    # CPU time leaves out the moments in which another process had the core.
    calls = [row["cpu_time"] for row in report["benchmarks"] if row["run_type"] == "iteration"]
    return float(min(calls)) / 1e9


if __name__ == "__main__":
    print(f"seconds={measure(Path(sys.argv[1])):.9f}")
