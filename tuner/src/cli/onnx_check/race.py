"""Compares a model with its export in ONNX Runtime, and races the two.

The one argument is a request in JSON. The output is a line of JSON for each set of sizes, or a
message on standard error and the status 1.
"""

import json
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

try:
    np, ort = import_module("numpy"), import_module("onnxruntime")
except ImportError as error:
    sys.exit(f"{error}; run `pip install onnxruntime`, or name another interpreter in PYTHON")

LEAST_ROUNDS = 7
PROFILED_RUNS = 4
# Of made-up inputs.
SAMPLES = 4
# Made-up tokens lie below the first of these that the model takes. The lowest are seldom words.
VOCABULARIES = (20000, 2000, 100, 2)

Feed = dict[str, Any]


@dataclass
class Request:
    original: str
    exported: str
    library: str
    reference: str | None
    inputs: str | None
    sizes: list[dict[str, int]]
    threads: int
    seconds: float


@dataclass
class Random:
    source: Any
    tokens: int


def load(request: Request, path: str, profile: Path | None = None) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = request.threads, 4
    # Or an idle session's threads would spin on the cores of the other.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    if path == request.exported:
        options.register_custom_ops_library(request.library)
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def made_up(name: str, kind: str, shape: list[int], random: Random) -> Any:
    """Plausible values for an input, by its name and its type."""
    kind = kind.removeprefix("tensor(").removesuffix(")")
    dtype, name = np.dtype("float32" if kind == "float" else kind), name.lower()
    if "mask" in name:
        return np.ones(shape, dtype)
    if dtype.kind == "f":
        return np.asarray(random.source.normal(size=shape), dtype)
    if "position" in name and shape:
        return np.broadcast_to(np.arange(shape[-1]), shape).astype(dtype)
    if dtype.kind == "b" or "type" in name or "segment" in name:
        return np.zeros(shape, dtype)
    return np.asarray(random.source.integers(0, random.tokens, shape), dtype)


def symbols_of(value: Any) -> list[str | None]:
    """For each axis of an input, the name of its size if that is open."""
    sizes = enumerate(value.shape)
    return [None if isinstance(it, int) else it or f"{value.name}.{axis}" for axis, it in sizes]


def sizes_in(session: Any, given: Feed) -> dict[str, int]:
    inputs = [it for it in session.get_inputs() if it.name in given]
    pairs = (pair for it in inputs for pair in zip(symbols_of(it), given[it.name].shape))
    return {symbol: size for symbol, size in pairs if symbol}


def feed_for(session: Any, sizes: dict[str, int], given: Feed, random: Random) -> Feed:
    feed = {}
    for value in session.get_inputs():
        if value.name not in given:
            shape = [
                sizes[name] if name else it for name, it in zip(symbols_of(value), value.shape)
            ]
            feed[value.name] = made_up(value.name, value.type, shape, random)
    return feed | own_cache(session, feed, random) | given


def own_cache(session: Any, feed: Feed, random: Random) -> Feed:
    """A decoder's keys and values for made-up tokens. On random ones its outputs are chaotic."""
    outputs = {it.name for it in session.get_outputs()}
    names = {name: name.replace("past_key_values", "present") for name in feed}
    names = {past: present for past, present in names.items() if present in outputs - {past}}
    length = min((feed[past].shape[-2] for past in names if feed[past].ndim == 4), default=0)
    if length == 0 or len(feed) < len(session.get_inputs()):
        return {}
    prompt = {past: feed[past][..., :0, :] for past in names}
    for name, values in feed.items():
        if name not in names:
            shape = [len(values), length] if values.ndim == 2 else list(values.shape)
            prompt[name] = made_up(name, values.dtype.name, shape, random)
    return dict(zip(names, session.run(list(names.values()), prompt)))


def arrays(output: Any) -> list[Any]:
    """The arrays of numbers in an output, which may be a sequence or a map."""
    if isinstance(output, dict | list):
        parts = output.values() if isinstance(output, dict) else output
        return [array for part in parts for array in arrays(part)]
    array = np.asarray(output)
    return [array] if array.dtype.kind in "fiub" else []


def deviations(outputs: list[Any], wanted: list[Any]) -> list[tuple[Any, Any]]:
    """For each output with numbers, its errors and the finite values that it should have."""
    pairs = []
    for given, right in zip(arrays(outputs), arrays(wanted), strict=True):
        if given.shape != right.shape:
            sys.exit(f"an output has the shape {given.shape}, and should have {right.shape}")
        given, right = given.astype(np.float64), right.astype(np.float64)
        is_same = (given == right) | (np.isnan(given) & np.isnan(right))
        with np.errstate(invalid="ignore"):
            errors = np.nan_to_num(
                np.where(is_same, 0, abs(given - right)), nan=1e150, posinf=1e150
            )
        pairs.append((errors, np.where(np.isfinite(right), abs(right), 0)))
    if not any(np.isfinite(right).any() for right in arrays(wanted)):
        sys.exit("no output has a finite number to compare; give --inputs")
    return [(errors, right) for errors, right in pairs if right.size]


def worst(outputs: list[Any], wanted: list[Any], order: float) -> float:
    """The largest error of any output, in a norm, over the norm of that output."""

    def norm(values: Any) -> float:
        return float(np.linalg.norm(values.ravel(), order))

    pairs = deviations(outputs, wanted)
    return max((norm(errors) / (norm(right) or 1) for errors, right in pairs), default=0)


def race(sessions: list[Any], feed: Feed, seconds: float) -> Any:
    """The times of each round. Each timed run follows one that warms the caches."""
    rounds: list[list[float]] = []
    end = time.monotonic() + seconds
    while len(rounds) < LEAST_ROUNDS or time.monotonic() < end:
        times = [0.0, 0.0]
        for index in (0, 1) if len(rounds) % 2 else (1, 0):
            sessions[index].run(None, feed)
            start = time.perf_counter()
            sessions[index].run(None, feed)
            times[index] = time.perf_counter() - start
        rounds.append(times)
    return np.array(rounds)


def kernels_share(request: Request, feed: Feed) -> float:
    """Of the export's time, by the runtime's profiler."""
    with tempfile.TemporaryDirectory() as folder:
        session = load(request, request.exported, Path(folder, "profile"))
        for _ in range(PROFILED_RUNS):
            session.run(None, feed)
        events = json.loads(Path(session.end_profiling()).read_text())
    times: dict[tuple[str, str], list[int]] = {}
    for event in events:
        if event["cat"] == "Node" and event["name"].endswith("_kernel_time"):
            times.setdefault((event["args"]["op_name"], event["name"]), []).append(event["dur"])
    typical = [(operator, np.median(each)) for (operator, _), each in times.items()]
    ours = sum(it for operator, it in typical if operator.startswith("Tilewright"))
    return float(ours / (sum(it for _, it in typical) or 1))


def compare(sessions: list[Any], feeds: list[Feed]) -> dict[str, Any]:
    """The sessions are the original, the export, and perhaps the reference."""
    differences, errors = [], []
    for feed in feeds:
        original, exported = (session.run(None, feed) for session in sessions[:2])
        differences.append(worst(exported, original, np.inf))
        for reference in sessions[2:]:
            wanted = reference.run(None, {it.name: feed[it.name] for it in reference.get_inputs()})
            errors.append([worst(outputs, wanted, 2) for outputs in (original, exported)])
    return {
        "difference": max(differences),
        "errors": np.mean(errors, 0).tolist() if errors else None,
    }


def measure(request: Request, sessions: list[Any], feed: Feed) -> dict[str, Any]:
    rounds = race(sessions, feed, request.seconds)
    low, speedup, high = np.quantile(rounds[:, 0] / rounds[:, 1], [0.25, 0.5, 0.75])
    return {
        "seconds": np.median(rounds, axis=0).tolist(),
        "speedup": speedup,
        "quartiles": [low, high],
        "rounds": len(rounds),
        # The rest of the model takes as long in both.
        "replaced": max(0, 1 - (1 - kernels_share(request, feed)) / speedup),
    }


def feeds_for(original: Any, sizes: dict[str, int], given: Feed) -> list[Feed]:
    for tokens in VOCABULARIES:
        random, count = Random(np.random.default_rng(0), tokens), 1 if given else SAMPLES
        try:
            feeds = [feed_for(original, sizes, given, random) for _ in range(count)]
            for feed in feeds:
                original.run(None, feed)
            return feeds
        except KeyError as error:
            sys.exit(f"the dimension {error} needs a size from --dim, or its input from --inputs")
        except Exception as error:  # noqa: BLE001
            refusal = str(error)
    sys.exit(f"the original model refuses its inputs; check --dim, or give --inputs: {refusal}")


def read_inputs(path: str | None, session: Any) -> Feed:
    stored = np.load(path) if path else {}
    names = input_names(session)
    if isinstance(stored, np.ndarray) or path and not set(stored) & set(names):
        sys.exit(f"{path} needs arrays named {', '.join(names)}, as numpy.savez writes them")
    return dict(stored)


def input_names(session: Any) -> list[str]:
    return [it.name for it in session.get_inputs()]


def main(request: Request) -> None:
    paths = (request.original, request.exported, request.reference)
    sessions = [load(request, path) for path in paths if path]
    if set(input_names(sessions[0])) != set(input_names(sessions[1])):
        sys.exit(f"{request.exported} is another model's export: its inputs have other names")
    given, previous = read_inputs(request.inputs, sessions[0]), None
    for asked in request.sizes:
        sizes = asked | sizes_in(sessions[0], given)
        if sizes != previous:
            feeds = feeds_for(sessions[0], sizes, given)
            outcome = compare(sessions, feeds) | measure(request, sessions, feeds[0])
            print(json.dumps({"sizes": sizes} | outcome), flush=True)
        previous = sizes


if __name__ == "__main__":
    try:
        main(Request(**json.loads(sys.argv[1])))
    except Exception as error:  # noqa: BLE001
        sys.exit(str(error))
