"""Replay a call to the dnnl_sgemm family."""

import ctypes

import numpy as np

from onednn_config.selection.model import Problem
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.trials import arrays, descriptors, notation, trial
from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.notation import UnreadableError

KIND = "gemm_api"
FUNCTIONS = {"f32": "sgemm", "u8": "gemm_u8s8s32", "s8": "gemm_s8s8s32"}


def _call(api: Api, function: str, **given: object) -> None:
    """Call a BLAS function by parameter name, with no offsets and no thread pool."""
    given |= {"offsetc": ord("F"), "co": (ctypes.c_int32 * 1)()}
    api.call(function, *(given.get(name, 0) for name in api.parameters(function)))


class BlasTrial:
    """One call, ready to `run`."""

    def __init__(self, api: Api, problem: Problem, prefix: str = "") -> None:
        self._api, self._random = api, np.random.default_rng(0)
        specs, said = dict(notation.memory(problem.memory)), notation.words(problem.attributes)
        if specs["src"].dtype not in FUNCTIONS:
            raise UnreadableError(f"no public function multiplies {specs['src'].dtype} matrices")
        self._function, self._dtype = prefix + FUNCTIONS[specs["src"].dtype], specs["dst"].dtype
        (m, k), (_, n) = map(notation.dims, problem.problem.split(":"))
        alpha = float(said.get("attr-scales", "1").rpartition(":")[2])
        beta = float(said.get("attr-post-ops", "0").rpartition(":")[2])
        self._arguments: dict[str, object] = {"M": m, "N": n, "K": k, "alpha": alpha, "beta": beta}
        self._a = self._matrix("a", specs["src"], (m, k), said)
        self._b = self._matrix("b", specs["wei"], (k, n), said)
        self._c = self._matrix("c", specs["dst"], (m, n), said)
        self._alpha, self._kept = alpha, beta * self._c.astype(np.float64)

    def _matrix(
        self, letter: str, spec: notation.Spec, dims: notation.Dims, said: dict[str, str]
    ) -> Array:
        transposed = spec.tag == "ba"
        rows, columns = dims[::-1] if transposed else dims
        pitch = max(columns, int(said.get(f"ld{letter}", 0)))
        if not 0 < rows * pitch <= descriptors.MAX_ELEMENTS:
            raise UnreadableError("a matrix is empty or too large")
        low = 0 if spec.dtype == "u8" else -3
        values = 2 * self._random.integers(low, 4, (rows, pitch))
        stored = values.astype(arrays.numpy_type(spec.dtype))
        self._arguments |= {
            letter.upper(): (ctypes.c_char * stored.nbytes).from_buffer(stored.data),
            f"ld{letter}": pitch,
            f"trans{letter}": ord("T" if transposed else "N"),
        }
        return stored[:, :columns].T if transposed else stored[:, :columns]

    def run(self) -> None:
        _call(self._api, self._function, **self._arguments)

    def check(self, tolerance: float = 2e-4) -> str:
        """Run it. Gives what went wrong, or ''."""
        self.run()
        wanted = self._alpha * (self._a.astype(np.float64) @ self._b) + self._kept
        return trial.disagreement(self._c.astype(np.float64), wanted, self._dtype, tolerance)
