"""What a replay can say of a problem."""

from onednn_config.target import DEFAULT, Target

RIGHT = "ok"
SLOWER = "slower"
UNIMPLEMENTED = "unimplemented"
WRONG = "wrong"
NOT_REPLAYED = "not replayed"
NESTED = "nested"

_CLASSES = ("a reference loop", "plain C++ or GEMM", "a generated kernel")
"""Slowest first."""


def speed_class(implementation: str, target: Target) -> int | None:
    """An index into the classes. A name such as conv:any+ref:any is as slow as its slowest part."""
    ranks = []
    loops, plain = target.slow_words
    for part in implementation.split("+"):
        words = part.replace("_", ":").split(":")
        if loops & {*words}:
            ranks.append(0)
        elif plain & {*words} or ("gemm" in words and words[0] != "jit"):
            ranks.append(1)
        elif any(word.startswith(("jit", "brg")) for word in words):
            ranks.append(2)
    # A wrapper called ref does its work in the parts that follow it.
    return min(ranks[1:] if ranks[1:] and ranks[0] == 0 else ranks, default=None)


def slowdown(logged: str, chosen: str, target: Target = DEFAULT) -> str:
    """Why `chosen` is of a slower class than `logged`, or ''."""
    before, now = speed_class(logged, target), speed_class(chosen, target)
    if before is None or now is None or now >= before:
        return ""
    return f"right numbers, but from {_CLASSES[now]}, where the log has {logged}"
