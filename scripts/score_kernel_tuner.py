"""Replays one of Kernel Tuner's strategies, and prints its mean fraction of the optimum.

score_kernel_tuner.py STRATEGY RECORDING TRIALS SEEDS

The rules are those of `tilewright replay`: a failed config costs a trial, and a repeated one does not.
The strategy has its default settings and TRIALS as its budget, which `simulated_annealing` does not
use up: its schedule ends after three quarters.
"""

import gzip
import json
import random
import statistics
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

Config = tuple[Any, ...]


def recorded(path: Path) -> tuple[list[str], dict[Config, Any]]:
    """The knobs, and each config's time or error, from a gzipped cache or T4 file."""
    file = json.loads(gzip.decompress(path.read_bytes()))
    if "cache" in file:
        knobs = file["tune_params_keys"]
        pairs = [(entry, entry["time"]) for entry in file["cache"].values()]
    else:
        knobs = list(file["results"][0]["configuration"])
        pairs = [(it["configuration"], it["measurements"][0]["value"]) for it in file["results"]]
    return knobs, {tuple(config[knob] for knob in knobs): time for config, time in pairs}


def cache_file(values: dict[str, list[Any]], times: dict[Config, Any]) -> str:
    """The recording, as Kernel Tuner's simulation mode takes it."""
    cache = {
        ",".join(map(str, config)): dict(zip(values, config, strict=True))
        | {"__error__" if isinstance(time, str) else "time": time}
        for config, time in times.items()
    }
    head = {"device_name": "recorded", "kernel_name": "recorded", "problem_size": 1}
    knobs = {"tune_params_keys": list(values), "tune_params": values, "objective": "time"}
    return json.dumps(head | knobs | {"cache": cache})


def main(strategy: str, recording: Path, trials: int, seeds: int) -> None:
    knobs, times = recorded(recording)
    values = {knob: sorted({config[at] for config in times}) for at, knob in enumerate(knobs)}
    passed = {config: time for config, time in times.items() if not isinstance(time, str)}

    def is_legal(config: dict[str, Any]) -> bool:
        return tuple(config[knob] for knob in knobs) in times

    def score(cache: str, seed: int) -> float:
        random.seed(seed)
        import_module("numpy").random.seed(seed)
        results, _ = import_module("kernel_tuner").tune_kernel(
            *("recorded", "void recorded() {}", 1, [], values),
            restrictions=is_legal,
            strategy=strategy,
            strategy_options={"max_fevals": trials},
            cache=cache,
            simulation_mode=True,
            quiet=True,
        )
        configs = (tuple(result[knob] for knob in knobs) for result in results)
        tried = list(dict.fromkeys(config for config in configs if config in times))[:trials]
        best = min((passed[config] for config in tried if config in passed), default=float("inf"))
        return float(min(passed.values()) / best)

    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache.json")
        cache.write_text(cache_file(values, times))
        print(f"{statistics.mean(score(str(cache), seed) for seed in range(seeds)):.4f}")


if __name__ == "__main__":
    # Kernel Tuner misses a real kernel's arguments and thread blocks.
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
