"""Call a library's BLAS functions on seeded problems, and print those that numpy disagrees with.

python blas_calls.py LIBRARY f32|u8|s8...
"""

import ctypes
import sys

import numpy as np

SIZES = (0, 1, 2, 7, 16, 33, 130)


def matrix(random, rows, columns, kind):
    """A view into a wider array, so that its rows have gaps between them."""
    pitch = max(columns, 1) + random.choice([0, 5])
    low = 0 if kind is np.uint8 else -4
    whole = random.integers(low, 5, (max(rows, 1), pitch)).astype(kind)
    return (
        whole,
        whole[:rows, :columns],
        [ctypes.c_void_p(whole.ctypes.data), ctypes.c_int64(pitch)],
    )


def is_right(library, random, name):
    is_f32 = name == "f32"
    m, n, k = map(int, random.choice(SIZES, 3))
    k = max(k, 1)  # With a K of 0, a whole oneDNN leaves C as it is, whatever beta says.
    alpha, beta = random.choice([1, 2, 0] if is_f32 else [1, 2]), random.choice([0, 1, 2])
    turn_a, turn_b = random.integers(2, size=2)
    kinds = {"f32": [np.float32] * 3, "u8": [np.uint8, np.int8, np.int32]}
    of_a, of_b, of_c = kinds.get(name, [np.int8, np.int8, np.int32])
    _, a, a_words = matrix(random, *((k, m) if turn_a else (m, k)), of_a)
    _, b, b_words = matrix(random, *((n, k) if turn_b else (k, n)), of_b)
    whole, c, c_words = matrix(random, m, n, of_c)
    wanted = whole.astype(float)
    product = (a.T if turn_a else a).astype(float) @ (b.T if turn_b else b).astype(float)
    wanted[:m, :n] = alpha * product + beta * c
    turns = [ctypes.c_char(b"NT"[turn : turn + 1]) for turn in (turn_a, turn_b)]
    sizes = [*map(ctypes.c_int64, (m, n, k)), ctypes.c_float(alpha)]
    if is_f32:
        library.dnnl_sgemm(*turns, *sizes, *a_words, *b_words, ctypes.c_float(beta), *c_words)
    else:
        getattr(library, f"dnnl_gemm_{name}s8s32")(
            *(*turns, ctypes.c_char(b"F"), *sizes, *a_words, 0, *b_words, 0),
            *(ctypes.c_float(beta), *c_words, (ctypes.c_int32 * 1)()),
        )
    # The status is ignored, as some programs do.
    return np.array_equal(whole, wanted), f"{name} {m}x{k}:{k}x{n} alpha:{alpha} beta:{beta}"


if __name__ == "__main__":
    loaded, seeded = ctypes.CDLL(sys.argv[1]), np.random.default_rng(0)
    for each in sys.argv[2:] * 300:
        right, problem = is_right(loaded, seeded, each)
        if not right:
            print(problem)
