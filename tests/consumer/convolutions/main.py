"""Compares each convolution of the package `fast` with NumPy, and calls some wrongly."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fast
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

RANDOM = np.random.default_rng(0)
ANSWERS = json.loads(Path("fast/kernels.json").read_text())


def array(*shape):
    """With small integers, even Winograd's algorithm is exact."""
    return RANDOM.integers(-3, 4, shape).astype("f4")


def convolve(images, weights, conv):
    """From NCHW to NCHW."""
    (top, left, bottom, right), groups = conv["pad"], conv["groups"]
    (down, across), dilation = conv["stride"], conv["dilation"]
    padded = np.pad(images, [(0, 0), (0, 0), (top, bottom), (left, right)])
    extent = [(taps - 1) * step + 1 for taps, step in zip(conv["kernel"], dilation)]
    windows = sliding_window_view(padded, extent, (2, 3))
    windows = windows[:, :, ::down, ::across, :: dilation[0], :: dilation[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(weights, groups))
    return np.concatenate([np.einsum("bcyxij,fcij->bfyx", *pair) for pair in pairs], 1)


def nhwc(images):
    return np.ascontiguousarray(images.transpose(0, 2, 3, 1))


def call(answer, batch):
    """A module, the arguments of its `run`, and the result that they must give."""
    module, conv = getattr(fast, answer["name"]), answer["problem"]["conv"]
    images = array(batch, conv["channels"], conv["height"], conv["width"])
    weights = array(conv["filters"], conv["channels"] // conv["groups"], *conv["kernel"])
    result, operands = convolve(images, weights, conv), []
    for step in answer["problem"]["epilogue"].split("+"):
        if step == "bias":
            operands.append(array(conv["filters"]))
            result += operands[-1][:, None, None]
        elif step == "scale_m":
            operands.append(array(*result.shape[2:]))
            result *= operands[-1]
        elif step in ["add", "add_t"]:
            residual = array(*result.shape)
            operands.append(nhwc(residual) if step == "add" else residual)
            result += residual
    if conv["layout"] == "nhwc":
        images, result = nhwc(images), nhwc(result)
    return module, [images, module.pack_b(weights), *operands], result


def refuses(kind, words, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"nothing said {words!r}")


def test_every_result_is_that_of_numpy():
    assert {answer["config"]["winograd"] for answer in ANSWERS} == {False, True}
    for answer in ANSWERS:
        fixed = answer["problem"]["batch"]
        for batch in [fixed] if isinstance(fixed, int) else [0, 1, 2, 7]:
            module, arguments, expected = call(answer, batch)
            assert_array_equal(module.run(*arguments), expected, strict=True)
            out = np.empty_like(expected, order="C")
            assert module.run(*arguments, out=out) is out
            assert_array_equal(out, expected)


def test_one_image_needs_no_batch_axis():
    for answer in ANSWERS[:2]:
        module, (images, *others), expected = call(answer, 1)
        assert_array_equal(module.run(images[0], *others), expected[0], strict=True)
        assert_array_equal(module.run(images[0], *others, out=expected * 0), expected, strict=True)


def test_threads_share_the_packed_weights():
    module, arguments, expected = call(ANSWERS[1], 64)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: module.run(*arguments), range(12)):
            assert_array_equal(result, expected)


def test_wrong_arrays_are_named():
    module, (a, b, bias), c = call(ANSWERS[0], 1)
    run, shape = module.run, "(batch=1, height=9, width=7, channels=3)"
    assert shape in run.__doc__
    planes = a.transpose(0, 3, 1, 2).copy()
    refuses(ValueError, f"a must have the shape {shape}, not (1, 3, 9, 7)", run, planes, b, bias)
    refuses(ValueError, "not (63, 3)", run, a.reshape(63, 3), b, bias)
    refuses(ValueError, "not ()", run, np.float32(1), b, bias)
    refuses(ValueError, "its batch is 2, but must be 1", run, a.repeat(2, 0), b, bias)
    refuses(ValueError, "ascontiguousarray", run, planes.transpose(0, 2, 3, 1), b, bias)
    refuses(ValueError, "bias must have the shape (filters=5,)", run, a, b, bias[None])
    refuses(ValueError, "out must have the shape (batch=1, height=5", run, a, b, bias, out=a)
    refuses(ValueError, "overlaps", run, a, b, c.ravel()[:5], out=c)
    refuses(TypeError, "not of float64", run, a.astype("f8"), b, bias)
    weights = "(filters=5, channels/groups=3, height=3, width=2), not (3, 2, 3, 5)"
    refuses(ValueError, weights, module.pack_b, array(3, 2, 3, 5))

    module, (a, b, residual), _ = call(ANSWERS[1], 3)
    refuses(ValueError, "add_t has the wrong shape: its batch is 1", module.run, a, b, residual[0])
    module, (a, *others), _ = call(ANSWERS[2], 2)
    refuses(ValueError, "its batch is 1, but must be 2", module.run, a[0], *others)


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
