"""Run upstream's benchdnn, which holds each result to a reference of its own."""

import re
import subprocess

DRIVERS = {
    **{name: name for name in ("binary", "eltwise", "matmul", "reorder", "softmax", "sum")},
    **{"batch_normalization": "bnorm", "convolution": "conv"},
    **{"inner_product": "ip", "pooling": "pool"},
}


def wrong_cases(program, tests, driver, words=(), env=None):
    """The state and the problem of each case that an inference library should have passed."""
    command = [program, f"--{driver}", *(words or [f"--batch=test_{driver}_smoke"])]
    inputs = tests / "benchdnn/inputs" / driver
    output = subprocess.run(command, cwd=inputs, capture_output=True, text=True, env=env).stdout
    print(driver, *output.splitlines()[-2:])
    cases = re.findall(r"^\d+:([A-Z_]+) .*__REPRO: (.*)", output, re.M)
    assert f"tests:{len(cases)} " in output, output[-2000:]
    assert any(state == "PASSED" for state, _ in cases), driver
    # MISTRUSTED is a right result of many zeros.
    return [
        (state, problem)
        for state, problem in cases
        if state not in ("PASSED", "SKIPPED", "MISTRUSTED")
        and not (state == "UNIMPLEMENTED" and "--dir=BWD" in problem)
    ]
