"""Times 20 small, skinny and odd products in plain NumPy. It knows nothing of Tilewright."""

import timeit
from functools import partial

import numpy as np

# M, N, K, the type, and which of the operands are transposed views.
PRODUCTS = [
    (8, 8, 8, "f8", ""),
    (16, 16, 16, "f4", ""),
    (23, 23, 23, "f8", ""),
    (32, 32, 32, "f4", "b"),
    (48, 48, 48, "f8", "a"),
    (64, 64, 64, "f4", ""),
    (1000, 3, 3, "f8", ""),
    (3, 3, 2000, "f8", "a"),
    (4, 512, 256, "f4", ""),
    (8, 1000, 128, "f4", "b"),
    (2000, 10, 64, "f4", ""),
    (500, 6, 500, "f8", ""),
    (1, 300, 700, "f4", ""),
    (600, 1, 90, "f8", ""),
    (256, 256, 4, "f8", "b"),
    (17, 31, 13, "f4", ""),
    (37, 53, 71, "f8", "ab"),
    (101, 67, 35, "f4", "a"),
    (129, 65, 33, "f8", ""),
    (99, 99, 99, "f4", "b"),
]

SAMPLES = 25


def main() -> None:
    """Prints each product's name, and the median time of a call in seconds."""
    random = np.random.default_rng(0)
    for m, n, k, dtype, views in PRODUCTS:
        a = random.standard_normal((k, m) if "a" in views else (m, k)).astype(dtype)
        b = random.standard_normal((n, k) if "b" in views else (k, n)).astype(dtype)
        product = partial(np.matmul, a.T if "a" in views else a, b.T if "b" in views else b)
        calls = 3_000_000 // (m * n * k + 10_000) + 2
        times = timeit.repeat(product, number=calls, repeat=SAMPLES)
        name = f"{m}x{n}x{k} {a.dtype}" + "".join(f" {it}.T" for it in views)
        print(f"seconds of {name}: {np.median(times) / calls}")


if __name__ == "__main__":
    main()
