"""Compares the program's pack and unpack with NumPy's pad, reshape and transpose."""

import json
import math
import random
import subprocess
import sys

import numpy as np

CASES = 200
DTYPES = ["?", "i1", "u1", "<i2", ">u2", "<i4", "u4", ">i8", "u8", "f2", "<f4", ">f4", "f8", "c8"]
DTYPES += [">c16", "longdouble", "clongdouble"]


def random_encoding(rank):
    dims = random.sample(range(rank), random.randint(0, rank))
    factors = [random.choices([1, 2, 3], k=random.randint(1, 2)) for _ in dims]
    encoding = {"inner_dims_pos": dims, "inner_tiles": [math.prod(each) for each in factors]}
    if random.random() < 0.5:
        encoding["outer_dims_perm"] = random.sample(range(rank), rank)
    if random.random() < 0.5:
        count = sum(map(len, factors))
        permutation = random.sample(range(count), count)
        encoding["swizzle"] = {"expand_shape": factors, "permutation": permutation}
    return encoding


def pack(array, encoding, padding):
    rank, dims = array.ndim, encoding["inner_dims_pos"]
    tile_of = dict(zip(dims, encoding["inner_tiles"]))
    tiles = [tile_of.get(dim, 1) for dim in range(rank)]
    widths = [(0, -size % tile) for size, tile in zip(array.shape, tiles)]
    padded = np.pad(array, widths, constant_values=padding)
    split = padded.reshape([n for size, t in zip(padded.shape, tiles) for n in (size // t, t)])
    outer = [2 * dim for dim in encoding.get("outer_dims_perm", range(rank))]
    untiled = [dim for dim in range(rank) if dim not in dims]
    moved = split.transpose(outer + [2 * dim + 1 for dim in dims + untiled])
    outer_shape = list(moved.shape[:rank])
    if "swizzle" not in encoding:
        return moved.reshape(outer_shape + encoding["inner_tiles"])
    swizzle = encoding["swizzle"]
    factors = [factor for group in swizzle["expand_shape"] for factor in group]
    expanded = moved.reshape(outer_shape + factors)
    return expanded.transpose([*range(rank), *(rank + at for at in swizzle["permutation"])])


def check(command, array, encoding, option, expected):
    np.save("in.npy", np.array(array, order=random.choice("CF")))
    arguments = [command, "in.npy", "out.npy", "--encoding", json.dumps(encoding), option]
    subprocess.run([sys.argv[1], *arguments], check=True)
    found = np.load("out.npy")
    assert found.dtype == array.dtype and np.array_equal(found, expected), (arguments, array)


random.seed(1)
for case in range(CASES):
    dtype = DTYPES[case % len(DTYPES)]
    shape = random.choices(range(7), weights=[1] + [5] * 6, k=random.randint(1, 4))
    plain = np.array(random.choices(range(100), k=math.prod(shape))).astype(dtype).reshape(shape)
    encoding = random_encoding(len(shape))
    padding = 0 if dtype == "?" or "long" in dtype else 101
    packed = pack(plain, encoding, padding)
    check("pack", plain, encoding, f"--padding={padding}", packed)
    check("unpack", packed, encoding, "--shape=" + ",".join(map(str, shape)), plain)
print(CASES, "cases agree")
