"""Read the fusion patterns that one source registers, and work out which primitives each needs.

A registration is one statement: a macro with the pattern's name, then a chain of calls, one of
which creates the pattern's kernel. The kernel's name usually gives the primitive: `float_matmul`
needs matmul, and `pooling_bwd_t` needs pooling.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog, cpp

_GROUP = re.compile(r"^DNNL_BACKEND_REGISTER_PATTERN_DEF_BEGIN\((\w+)\)", re.MULTILINE)
_START = re.compile(
    r"^DNNL_BACKEND_(?:REGISTER_PATTERN_MATCHER_PASS\(\s*\w+,\s*(?P<name>\w+)"
    r"|SINGLE_OP_TRANSFORM\(\s*(?P<single>\w+),\s*\w+,\s*(?P<kernel>\w+))",
    re.MULTILINE,
)
_CHAINED_CALL = re.compile(r"\s*\.[\w<>:\s]+\(")
_END = re.compile(r"(\s*;)?")
_KERNEL = re.compile(r"FCreateKernel.*?make_shared<\s*(\w+)", re.DOTALL)
_DECORATION = re.compile(r"^(float|quantized)_|(_(fwd|bwd|data|weights|base|t))+$")
_DIRECTIVE_OR_LINE = re.compile(r"(^ *#(?:.*\\\n)*.*)|.+", re.MULTILINE)

_ATTENTION = ("sdpa", "matmul", "softmax")
_KERNEL_NEEDS = {
    "sdp": _ATTENTION,
    "mqa": _ATTENTION,
    "gated_mlp": ("gated_mlp", "matmul"),
    "select": ("binary",),
    "quantize_dequantize": ("reorder",),
    "genindex": (),
}
"""The needs of the kernels that are not named after the one primitive that they run."""
_ANY_GRAPH_KERNEL = "larger_partition_kernel"
_QUANTIZED_PREFIXES = ("s", "u", "f8", "f4")


@dataclass(frozen=True)
class Pattern:
    """One registration, which stands from `start` to `end` in its file's text."""

    name: str
    kernel: str
    needs: frozenset[str] | None
    """The primitives without which the pattern cannot run, or None if they are not known.

    A post-op does not need its primitive.
    """
    quantized: bool
    start: int
    end: int

    def runs_with(self, resolution: Resolution) -> bool:
        """Whether to register the pattern. The guards make it safe to keep an unknown one."""
        if "_bwd" in self.kernel and resolution.workload == "inference":
            return False
        # On a GPU, `--dtypes` leaves implementations for every type, so any pattern may still run.
        dtypes = None if resolution.has_gpu else resolution.dtypes
        if self.quantized and dtypes and not any(t.startswith(_QUANTIZED_PREFIXES) for t in dtypes):
            return False
        # A pattern is registered for both engines, so each must have what it needs.
        return all(
            name in resolution.primitives_on("cpu", "gpu")
            for name in self.needs or ()
            if name in resolution.release.primitives
        )


@dataclass(frozen=True)
class Group:
    """The patterns of one file, which the backend registers together under `name`.

    This has nothing to do with a unity group.
    """

    name: str
    text: str
    patterns: tuple[Pattern, ...]

    def without(self, dropped: Iterable[Pattern]) -> str:
        """The file's text with the `dropped` patterns blanked out.

        Line breaks stay, so that line numbers do. Preprocessor lines stay, since the other half of
        an `#if` may be outside the pattern.

        Before:  REGISTER_PATTERN(pool_add)
                 #if HAS_GPU
                     .on_gpu()
                 #endif
                     .kernel(pooling_t);
        After:
                 #if HAS_GPU

                 #endif
        """
        text = self.text
        for pattern in sorted(dropped, key=lambda pattern: -pattern.start):
            gap = _DIRECTIVE_OR_LINE.sub(r"\1", text[pattern.start : pattern.end])
            text = text[: pattern.start] + gap + text[pattern.end :]
        return text


def _named(words: Iterable[str]) -> set[str]:
    return {found.name for word in words if (found := catalog.find(word, catalog.PRIMITIVES))}


def _needs(kernel: str, statement: str, helpers: str) -> frozenset[str] | None:
    """The primitives that `kernel` runs. `helpers` is the file's code above its first pattern."""
    stem = _DECORATION.sub("", kernel)
    if stem in _KERNEL_NEEDS:
        return frozenset(_KERNEL_NEEDS[stem])
    if stem != _ANY_GRAPH_KERNEL:
        return frozenset(_named([stem])) or None
    # This kernel runs whatever was matched, so its needs are the operations that the pattern names.
    # Some patterns name none themselves, and leave the matching to helper functions.
    for code in (statement, helpers):
        if needs := _named(re.findall(r"op_kind::\s*(\w+)", code)):
            attention = re.search(r"partition_kind_t::\s*\w*(sdp|mha)", statement)
            return frozenset(needs.union(_ATTENTION) if attention else needs)
    return None


def _statement_end(code: str, start: int) -> int | None:
    """Where a registration ends: after its chain of calls, and its semicolon if it has one."""
    close = cpp.closing(code, code.index("(", start))
    while close is not None and (call := _CHAINED_CALL.match(code, close + 1)):
        close = cpp.closing(code, call.end() - 1)
    end = None if close is None else _END.match(code, close + 1)
    return end.end() if end else None


def _patterns(code: str, first: int) -> Iterator[Pattern]:
    for match in _START.finditer(code, first):
        end = _statement_end(code, match.start())
        statement = code[match.start() : end]
        created = _KERNEL.search(statement)
        whole = end is not None and (match["kernel"] or statement.endswith(";"))
        # A statement that was not understood to its end must not be cut. Giving it no kernel makes
        # its needs unknown, so it stays.
        kernel = (match["kernel"] or (created[1] if created else "")) if whole else ""
        yield Pattern(
            name=match["name"] or match["single"],
            kernel=kernel,
            needs=_needs(kernel, statement, code[:first]),
            quantized=bool(kernel)
            and bool(re.search(r"(partition_kind_t::|make_shared<)\s*quantized_", statement)),
            start=match.start(),
            end=end or match.end(),
        )


def parse(text: str) -> Group:
    code = cpp.masked(text)
    group = _GROUP.search(code)
    if group is None:
        return Group("", text, ())
    return Group(group[1], text, tuple(_patterns(code, group.end())))
