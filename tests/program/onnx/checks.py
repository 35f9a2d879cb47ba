"""Exports small models and runs them in ONNX Runtime.

checks.py TILEWRIGHT TEST [SEED]
"""

import json
import platform
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from graphs import Graph, gelu, random_graph
from numpy.testing import assert_allclose, assert_array_equal

PROGRAM = sys.argv[1]
LEVELS = ort.GraphOptimizationLevel
PRODUCTS = {"MatMul", "Gemm", "Conv", "MatMulInteger", "MatMulNBits"}
FUSED = {"FusedMatMul", "FusedGemm", "FusedConv", "DynamicQuantizeMatMul", "MatMulIntegerToFloat"}
SYMBOLS = ("batch", "tokens", "keys", "height", "width")


def tilewright(*words, status=0):
    done = subprocess.run(
        [PROGRAM, *" ".join(words).split()], capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done
    return done


def export(options="", model="model.onnx", out="fast"):
    return tilewright("export", model, "--format onnxruntime --out", out, options).stderr


def session(path, library=None, threads=1, level=LEVELS.ORT_ENABLE_ALL, saved=""):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.graph_optimization_level = threads, level
    options.log_severity_level, options.optimized_model_filepath = 4, saved
    if library:
        options.register_custom_ops_library(str(Path(library).resolve()))
    return ort.InferenceSession(path, options)


def exported(folder="fast", **options):
    return session(f"{folder}/model.onnx", f"{folder}/kernels.so", **options)


def feed_for(model, sizes):
    random = np.random.default_rng(0)
    shapes = {it.name: [sizes.get(size, size) for size in it.shape] for it in model.get_inputs()}
    return {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}


def operators(path):
    return Counter(node.op_type for node in onnx.load(path, load_external_data=False).graph.node)


def assert_agrees(graph, all_sizes, folder="fast"):
    plain = session("model.onnx", level=LEVELS.ORT_DISABLE_ALL)
    others = [exported(folder), exported(folder, threads=2, level=LEVELS.ORT_DISABLE_ALL)]
    for sizes in all_sizes:
        feed = feed_for(plain, sizes)
        wanted = plain.run(None, feed)
        for other in others:
            for (name, tolerance), right, given in zip(
                graph.tolerances.items(), wanted, other.run(None, feed)
            ):
                assert given.shape == right.shape, (name, sizes)
                limit = tolerance * abs(right).max(initial=1)
                assert_allclose(given, right, rtol=0, atol=limit, err_msg=f"{name} at {sizes}")


def raises(words, function, *arguments):
    try:
        function(*arguments)
    except Exception as error:  # noqa: BLE001
        assert words in str(error), error
    else:
        raise AssertionError(f"nothing said {words!r}")


def perceptron(width=64, depth=2, seed=0):
    graph = Graph(seed)
    x = graph.input("tokens", width)
    for _ in range(depth):
        weights = graph.constant(graph.random.normal(size=(width, width)) / width**0.5)
        x = gelu(graph, graph.node("Add", graph.node("MatMul", x, weights), graph.weights(width)))
    graph.output(x)
    return graph


def test_random_graphs(seed):
    """At the tuned sizes and far from them, also as the runtime's optimiser saves the graph."""
    graph = random_graph(seed, rounds=3)
    onnx.save(graph.model(), "model.onnx")
    session("model.onnx", level=LEVELS.ORT_ENABLE_EXTENDED, saved="fused.onnx")
    assert FUSED & set(operators("fused.onnx"))
    ranges = [
        graph.pick("1", "2", "1..4"),
        graph.pick("1", "24", "1..200"),
        graph.pick("7", "1..30"),
    ]
    dims = " ".join(f"--dim {name}={size}" for name, size in zip(SYMBOLS, [*ranges, 9, 12]))
    points = [
        (1, 1, 1, 9, 12),
        (2, 24, 7, 9, 12),
        (1, 24, 7, 5, 5),
        (3, 210, 31, 23, 14),
        (4, 2, 1, 8, 40),
    ]
    for model, options in [("model.onnx", ""), ("fused.onnx", "--threads 3")]:
        said = export(f"{dims} {options}", model)
        # The nodes that an export adds have its prefix.
        nodes = onnx.load("fast/model.onnx").graph.node
        kept = [it for it in nodes if not it.output[0].startswith("tilewright/")]
        for node in (it for it in kept if it.op_type in PRODUCTS | FUSED):
            # The optimiser may fuse an activation or an addend that no kernel takes.
            assert model == "fused.onnx" and node.op_type in {"Gemm", "FusedGemm", "FusedConv"}, (
                said
            )
        assert_agrees(graph, [dict(zip(SYMBOLS, point)) for point in points])


def test_any_broadcast():
    """Sizes that were equal when the model was tuned need not stay so, and may be 0."""
    graph = Graph()
    x = graph.node("MatMul", graph.input("a", "b", 8), graph.weights(8, 5))
    graph.output(graph.node("Add", x, graph.input("c", "d", 5)))
    x = graph.node("MatMul", graph.input(2, "b", "k"), graph.input(2, "k", "a"))
    graph.output(graph.node("Add", x, graph.input("d", "c")))
    onnx.save(graph.model(), "model.onnx")
    export("--dim a=3 --dim b=4 --dim c=3 --dim d=4 --dim k=2")
    assert operators("fast/model.onnx")["Add"] == 0
    points = ["34342", "14342", "34142", "31342", "34312", "11345", "34340", "04142", "30312"]
    assert_agrees(graph, [dict(zip("abcdk", map(int, point))) for point in points])
    wrong = feed_for(exported(), dict(zip("abcdk", [3, 4, 2, 4, 2])))
    raises(
        "Tilewright: the shapes or the types of the inputs do not fit", exported().run, None, wrong
    )


def test_any_broadcast_of_images():
    graph = Graph()
    for is_chain in (False, True):
        x = graph.input("n", 2, "h", "w")
        x = graph.node("Conv", x, graph.weights(2, 2, 1, 1)) if is_chain else x
        x = graph.node("Conv", x, graph.weights(3, 2, 3, 3), pads=[1] * 4)
        graph.output(graph.node("Add", x, graph.input("m", 3, "y", "x")))
    onnx.save(graph.model(), "model.onnx")
    export("--dim n=1 --dim m=1 --dim h=4 --dim y=4 --dim w=5 --dim x=5")
    assert operators("fast/model.onnx")["Add"] == 0
    points = ["145145", "245111", "111245", "191197", "217261", "149141"]
    assert_agrees(graph, [dict(zip("nhwmyx", map(int, point))) for point in points])


def test_rounding_is_the_runtimes():
    """Each level of A reaches the output, through weights that are the identity."""
    graph = Graph()
    a, scale, zero = graph.node("DynamicQuantizeLinear", graph.input("rows", 7), outputs=3)
    sums = graph.node("MatMulInteger", a, graph.constant(np.eye(7), "i1"), zero)
    graph.output(graph.node("Mul", graph.node("Cast", sums, to=onnx.TensorProto.FLOAT), scale))
    onnx.save(graph.model(), "model.onnx")
    export("--dim rows=1..9")
    assert operators("fast/model.onnx")["TilewrightQuantize"] == (platform.machine() == "x86_64")
    plain, model = session("model.onnx"), exported(threads=2)
    for rows in [0, 1, 5, 32, 3000, 200000]:
        values = feed_for(plain, {"rows": rows})["input0"]
        for x in [values, abs(values), -abs(values), 0 * values, (values * 40).round() / 2]:
            assert_array_equal(*(it.run(None, {"input0": x})[0] for it in (model, plain)))


def test_stale_shapes():
    """A model whose batch was edited still declares the old one for its other values."""
    graph = Graph()
    products = [graph.node("MatMul", graph.input(4, 8), graph.weights(8, 5)) for _ in range(2)]
    for product in products:
        graph.output(graph.node("Expand", graph.constant(1), graph.node("Shape", product)))
    model = graph.model()
    for values, name in zip([model.graph.value_info, model.graph.output], products):
        values.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 5]))
    onnx.save(model, "model.onnx")
    export()
    assert [it.shape for it in exported().run(None, feed_for(exported(), {}))] == [(4, 5)] * 3


def test_the_interface_stays():
    graph = perceptron()
    model = onnx.shape_inference.infer_shapes(graph.model())
    model.producer_name, model.doc_string, model.model_version = "maker", "größe", 7
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    onnx.save(model, "model.onnx")
    before = Path("model.onnx").read_bytes()
    export("--dim tokens=1..8")
    onnx.checker.check_model("fast/model.onnx", full_check=True)
    shutil.move("fast", "moved")
    assert_agrees(graph, [{"tokens": 3}], "moved")
    new = onnx.load("moved/model.onnx")
    assert (new.graph.input, new.graph.output) == (model.graph.input, model.graph.output)
    for whole in (new, model):
        whole.ClearField("graph")
    assert new.opset_import.pop().domain == "ai.tilewright" and new == model
    assert Path("model.onnx").read_bytes() == before


def test_chains_stay_in_one_layout():
    graph = Graph()
    x = graph.input(1, 4, 8, 8)
    for operator in ["Relu", "HardSwish", "Tanh"]:
        x = graph.node(operator, graph.node("Conv", x, graph.weights(4, 4, 3, 3), pads=[1] * 4))
    graph.output(graph.node("Conv", x, graph.weights(4, 4, 1, 1)))
    graph.output(graph.node("GlobalAveragePool", x))
    graph.output(graph.node("Conv", graph.input(1, 4, 8, 8), graph.weights(4, 4, 3, 3)))
    onnx.save(graph.model(), "model.onnx")
    export()
    exported(saved="loaded.onnx")
    assert operators("loaded.onnx")["Transpose"] == 2
    assert_agrees(graph, [{}])


def test_external_data():
    graph = perceptron()
    Path("data").mkdir()
    model = graph.model()
    onnx.save(
        model,
        "model.onnx",
        save_as_external_data=True,
        location="data/weights.bin",
        convert_attribute=True,
    )
    for _ in range(2):
        export("--dim tokens=4")
    assert_agrees(graph, [{"tokens": 4}])
    shutil.move("model.onnx", "net.onnx")
    said = tilewright("export net.onnx --dim tokens=4 --format onnxruntime --out .", status=2)
    assert "weights.bin belongs to the original" in said.stderr
    shutil.move("net.onnx", "model.onnx")
    Path("data/weights.bin").write_bytes(b"short")
    assert "mm_4x64x64" in tilewright("workload model.onnx --dim tokens=4").stdout
    said = tilewright("export model.onnx --dim tokens=4 --format onnxruntime --out fast", status=2)
    assert "is cut off" in said.stderr
    exported()


def test_concurrent_runs():
    onnx.save(perceptron(width=256).model(), "model.onnx")
    export("--dim tokens=1..64")
    model = exported(threads=2)
    feeds = [feed_for(model, {"tokens": tokens}) for tokens in range(1, 100, 7)]
    wanted = [model.run(None, feed)[0] for feed in feeds]
    with ThreadPoolExecutor(6) as pool:
        for right, given in zip(wanted * 20, pool.map(lambda it: model.run(None, it), feeds * 20)):
            assert_array_equal(given[0], right)


def test_the_sessions_threads_share_the_work():
    """The export is for one thread. The kernels start none, and use those of the pool."""

    def ticks():
        stats = {it.name: (it / "stat").read_text() for it in Path("/proc/self/task").iterdir()}
        return Counter(
            {name: int(text.rsplit(")")[-1].split()[11]) for name, text in stats.items()}
        )

    onnx.save(perceptron(width=1024, depth=1).model(), "model.onnx")
    export("--dim tokens=512")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.register_custom_ops_library("./fast/kernels.so")
    others = set(ticks())
    model = ort.InferenceSession("fast/model.onnx", options)
    before, feed = ticks(), feed_for(model, {"tokens": 512})
    for _ in range(100):
        model.run(None, feed)
    assert set(ticks()) == set(before)
    assert set(ticks() - before) - others


def test_weights_are_held_once():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    onnx.save(perceptron(width=2048, depth=4).model(), "model.onnx")
    export("--dim tokens=1")
    exported()
    before = resident()
    models = [exported(), exported()]
    for model in models:
        model.run(None, feed_for(model, {"tokens": 1}))
    assert 0.75 < (resident() - before) / (4 * 2048**2 * 4) < 1.25


def test_a_wrong_library_is_an_error_at_load():
    for name, width in [("other", 32), ("model", 64)]:
        onnx.save(perceptron(width).model(), f"{name}.onnx")
        export("--dim tokens=4", f"{name}.onnx", name)
    raises("belongs to another export", session, "model/model.onnx", "other/kernels.so")
    raises("TilewrightMatMul", session, "model/model.onnx")
    assert exported("model") and exported("other")
    # From now on, the runtime saves every model with our operator set.
    session("model.onnx", saved="saved.onnx")
    export("--dim tokens=4", "saved.onnx")
    assert exported()


def test_each_cpu_gets_its_kernels_or_an_error():
    graph = perceptron()
    onnx.save(graph.model(), "model.onnx")
    export("--dim tokens=4 --target avx2 --target avx512")
    export("--dim tokens=4 --target avx512", out="wide")
    assert_agrees(graph, [{"tokens": 4}, {"tokens": 9}])
    load = (
        "import onnxruntime as ort, sys; options = ort.SessionOptions();"
        "options.register_custom_ops_library(f'./{sys.argv[1]}/kernels.so');"
        "ort.InferenceSession(f'{sys.argv[1]}/model.onnx', options)"
    )
    for folder, words in [
        ("fast", ""),
        ("wide", "this CPU cannot run the kernels, which are for avx512"),
    ]:
        command = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", load, folder]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert bool(done.returncode) == bool(words) and words in done.stderr, done


def test_cold_weights():
    """Each layer has 2.25 MiB of weights, which only another layer can evict."""
    for depth, option, mode in [(1, "", "hot"), (2, "", "cold"), (2, "--cache hot", "hot")]:
        onnx.save(perceptron(width=768, depth=depth).model(), "model.onnx")
        answer = tilewright("query model.onnx --dim tokens=5 --json", option).stdout
        assert json.loads(answer)["cache"] == mode


def test_tuning_and_checking():
    for name, seed in [("other", 1), ("model", 0)]:
        onnx.save(perceptron(seed=seed).model(), f"{name}.onnx")
    tilewright("tune model.onnx --dim tokens=1..40 --trials 12")
    export("--dim tokens=1..40 --exact")
    check = "--export fast --budget 1ms --dim tokens=1..40"
    lines = tilewright("onnx-check model.onnx --json", check).stdout.splitlines()
    outcomes = [json.loads(line) for line in lines]
    assert [it["sizes"]["tokens"] for it in outcomes] == [1, 7, 40]
    assert all(
        it["difference"] < 1e-5 and it["speedup"] > 0 and it["replaced"] > 0 for it in outcomes
    )
    assert "the outputs differ by" in tilewright("onnx-check other.onnx", check, status=1).stderr
    said = tilewright("onnx-check other.onnx --reference other.onnx", check, status=1).stderr
    assert "from the reference" in said
    renamed = onnx.compose.add_prefix(onnx.load("model.onnx"), "another_")
    onnx.save(renamed, "renamed.onnx")
    assert "another model's export" in tilewright("onnx-check renamed.onnx", check, status=1).stderr
    for value in (1, np.nan):
        np.savez(f"{value}.npz", input0=np.full((5, 64), value, "f4"))
    rows = tilewright("onnx-check model.onnx --inputs 1.npz", check).stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == ["tokens=5"]
    said = tilewright("onnx-check model.onnx --inputs nan.npz", check, status=1).stderr
    assert "no output has a finite number" in said
    assert "--dim tokens=SIZE" in tilewright("onnx-check model.onnx --export fast", status=2).stderr


globals()[f"test_{sys.argv[2]}"](*map(int, sys.argv[3:]))
