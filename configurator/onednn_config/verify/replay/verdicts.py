"""What a replay can say of a problem."""

from onednn_config.machine.target import speed_class

RIGHT = "ok"
CREATED = "created"
SLOWER = "slower"
UNIMPLEMENTED = "unimplemented"
WRONG = "wrong"
NOT_REPLAYED = "not replayed"
NESTED = "nested"
CUT = "the manifest shows that the library was built without it"
NO_GPU = "this machine has no GPU, and no simulated one: see `onednn-config cache fetch-driver`"

_CLASSES = ("a reference loop", "plain C++ or GEMM", "a generated kernel")
"""Slowest first."""


def slowdown(logged: str, chosen: str) -> str:
    """Why `chosen` is of a slower class than `logged`, or ''."""
    before, now = speed_class(logged), speed_class(chosen)
    if before is None or now is None or now >= before:
        return ""
    return f"from {_CLASSES[now]}, where the log has {logged}"
