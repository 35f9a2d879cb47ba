"""Calls the package that python.rs exports, rightly and wrongly."""

import importlib
import inspect
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import fast
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)


def array(*shape, dtype="f4"):
    return RANDOM.integers(0 if dtype == "u1" else -3, 4, shape).astype(dtype)


def refuses(kind, words, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"nothing said {words!r}")


def test_a_result_is_new_or_is_out():
    a, b, out = array(3, 4), array(4, 5), array(3, 5)
    assert_array_equal(fast.plain.run(a, b), a @ b, strict=True)
    assert fast.plain.run(b=b, a=a, out=out) is out
    assert_array_equal(out, a @ b)
    assert str(inspect.signature(fast.update.run)) == "(a, b, alpha=1, beta=0, *, out=None)"


def test_wrong_arguments_are_named():
    a, b, run = array(3, 4), array(4, 5), fast.plain.run
    refuses(TypeError, "b must be an array of float32, not of float64", run, a, b.astype("f8"))
    refuses(TypeError, "not of >f4", run, a.astype(">f4"), b)
    refuses(TypeError, "not <class 'list'>", run, a.tolist(), b)
    refuses(TypeError, "needs the argument b", run, a)
    refuses(TypeError, "at most 2 positional", run, a, b, array(3, 5))
    refuses(TypeError, "no parameter 'c'", run, a, b, c=a)
    refuses(TypeError, "got 'a' twice", run, a, b, a=a)
    refuses(ValueError, "a must have the shape (m=3, k=4)", run, a.ravel(), b)
    refuses(ValueError, "its n is 6, but must be 5", run, a, array(4, 6))
    refuses(ValueError, "out has the wrong shape", run, a, b, out=array(2, 5))
    refuses(ValueError, "ascontiguousarray", run, a, array(5, 4).T)
    refuses(ValueError, "stride of -16 bytes", run, a[::-1], b)
    refuses(ValueError, "not aligned", run, np.frombuffer(bytes(49), "f4", 12, 1).reshape(3, 4), b)
    refuses(ValueError, "read-only", run, a, b, out=np.broadcast_to(array(3, 5), (3, 5)))
    refuses(ValueError, "overlaps", run, a, b, out=b[1:])
    refuses(ImportError, "latest export", importlib.import_module, "fast.mm_7x7x7")


def test_weights_are_packed_once_for_any_rows():
    weights, scales, bias = array(5, 4, dtype="f2"), array(5), array(5)
    packed = fast.layer.pack_b(weights, scales)
    assert isinstance(packed, fast.layer.PackedB)
    for rows in [0, 1, 700]:
        a = array(rows, 4)
        expected = np.maximum(a @ weights.T * scales + bias, 0)
        assert_array_equal(fast.layer.run(a, packed, bias), expected, strict=True)
    refuses(TypeError, "must come from layer.pack_b", fast.layer.run, a, weights, bias)
    refuses(TypeError, "must come from halves.pack_b", fast.halves.run, array(3, 4), packed)

    a, b = array(3, 9), array(9, 2)
    packed = fast.halves.pack_b((b.view("u4") >> 16).astype("u2"))
    assert_array_equal(fast.halves.run(a, packed), a @ b)
    refuses(ValueError, "its k is 9, but must be 8", fast.halves.run, array(3, 8), packed)


def test_grouped_weights_have_the_shapes_of_onnx_runtime():
    levels, zeros = RANDOM.integers(0, 16, (5, 3, 16), "u1"), array(5, 3, dtype="u1")
    b, scales = levels[..., ::2] | levels[..., 1::2] << 4, array(5, 3, dtype="f2")
    weights = ((levels - zeros[..., None].astype("f4")) * scales[..., None]).reshape(5, 48)
    pack_b, run = fast.nibbles.pack_b, fast.nibbles.run
    packed, up = pack_b(b, scales, zeros), array(7, 5)
    for k in [33, 48]:
        a = array(7, k) / 16
        gate = a @ weights[:, :k].T.astype("f8")
        assert_allclose(run(a, packed, up), gate / (1 + np.exp(-gate)) * up, 1e-6, 2e-6)
    refuses(ValueError, "it has 3 groups of 16, but must have 2", run, array(7, 32), packed, up)
    refuses(ValueError, "b must have the shape (n=5, groups, 8)", pack_b, levels, scales, zeros)
    refuses(ValueError, "b_scale has the wrong shape", pack_b, b, scales[:, :2], zeros)
    refuses(ValueError, "b_zero must be dense", pack_b, b, scales, array(3, 5, dtype="u1").T)

    a, b, scales = array(2, 40), array(5, 2, 32, dtype="i1"), array(5, 2)
    weights = (b * scales[..., None]).reshape(5, 64)[:, :40]
    error = fast.rounded.run(a, fast.rounded.pack_b(b, scales)) - a @ weights.T
    assert (abs(error) <= 3 / 254 * abs(weights).sum(1)).all()


def test_blocks_of_one_matrix_give_their_leading_dimension():
    whole, run = array(9, 11, dtype="f8"), fast.update.run
    expected = whole.copy()
    expected[3:, 3:] = 2 * whole[3:, 3:] - whole[3:, :3] @ whole[:3, 3:]
    run(whole[3:, :3], whole[:3, 3:], -1, beta=2, out=whole[3:, 3:])
    assert_array_equal(whole, expected)
    a, b = whole[::2, :4], whole[:4, :1]
    assert_array_equal(run(a, b, out=np.full((5, 1), np.nan)), a @ b)
    assert_array_equal(run(a[:, :0], b[:0]), np.zeros((5, 1)))
    refuses(ValueError, "needs out=", run, a, b, beta=1)
    refuses(TypeError, "alpha must be a number", run, a, b, "2")
    refuses(ValueError, "stride of 0 bytes", run, np.broadcast_to(a[0], a.shape), b)


def test_static_strides_are_checked_and_kept():
    a, b = array(5, 3, 6)[..., :4], array(4, 2)
    result = fast.heads.run(a[:4], b)
    assert result.strides == (8, 32, 4)
    assert_array_equal(result, a[:4] @ b)
    refuses(ValueError, "too large for the strides", fast.heads.run, a, b)
    refuses(ValueError, "stride of 48 bytes along axis 0", fast.heads.run, a[:4].copy(), b)


def test_integers():
    a, b, scales = array(2, 3, 4, dtype="i1"), array(2, 4, 5, dtype="i1"), np.full(5, 2, "f4")
    assert_array_equal(fast.bytes.run(a, b, scales, np.int32(3)), 2 * (a @ b) + 3, strict=True)
    a, out = array(3, 4, dtype="u1"), array(3, 5, dtype="i4")
    expected = out - 70_000 * (a.astype("i4") @ b[0])
    assert_array_equal(fast.counts.run(a, b[0], -70_000, out=out), expected)
    refuses(ValueError, "must be an int32", fast.counts.run, a, b[0], 0.5, out=out)


def test_other_threads_run_during_a_call():
    """With such an interval, this thread gets the GIL only if the other one lets go of it."""
    a, out, state = array(1500, 1500), array(1500, 1500), ["before"]

    def call():
        state[0] = "during"
        for _ in range(5):
            fast.large.run(a, a, out=out)
        state[0] = "after"

    sys.setswitchinterval(1000)
    thread = threading.Thread(target=call)
    thread.start()
    assert state == ["during"]
    thread.join()
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(fast.large.run, [a] * 3, [a] * 3):
            assert_array_equal(result, out)


def test_no_reference_leaks():
    a, b, out = array(3, 4), array(4, 5), array(3, 5)
    before = [sys.getrefcount(it) for it in (a, b, out)]
    for _ in range(100):
        fast.plain.run(a, b, out=out)
        refuses(ValueError, "wrong shape", fast.plain.run, a, b, out=a)
    assert [sys.getrefcount(it) for it in (a, b, out)] == before


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
