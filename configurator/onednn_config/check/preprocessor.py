"""pcpp, set up to read oneDNN's registration macros and to expand its lists."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pcpp

from onednn_config.upstream import cpp

MAX_TOKENS = 5_000_000
"""Tokens scanned in one file. Macros that double at each level would otherwise never end."""
_SELECTING_MACRO = re.compile(r"REG_\w+_(P|PK|ISA)")
_PROBE = "onednn_config_probe"


class Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    """Follows no #include: the headers that matter are loaded once, by name."""

    def __init__(self, defines: Mapping[str, str]) -> None:
        super().__init__()
        self.errors: list[str] = []
        self._file = ""
        self._scanned = 0
        for name, value in defines.items():
            self.define(f"{name} {value}")

    def load(self, name: str, header: str) -> None:
        self._run(name, cpp.directives(header))

    def expand(self, name: str, source: str) -> str:
        """`source` with macros expanded and conditionals resolved. Its own macros end with it."""
        before = dict(self.macros)
        text = self._run(name, "\n".join(cpp.code_lines(source)))
        self.macros: dict[str, Any] = before
        return "".join(f"{line}\n" for line in map(str.strip, text.split("\n")) if line)

    def selecting_macros(self) -> dict[str, bool]:
        """For each REG_* macro that selects, whether it lets its argument through."""
        names = sorted(filter(_SELECTING_MACRO.fullmatch, self.macros))
        return {name: _PROBE in self._run(name, f"{name}({_PROBE})") for name in names}

    def build_values(self) -> dict[str, str]:
        """The BUILD_* and runtime defines, as written."""
        return {
            name: "".join(token.value for token in macro.value)
            for name, macro in self.macros.items()
            if re.fullmatch(r"BUILD_\w+|DNNL_[CG]PU_RUNTIME", name)
        }

    def _run(self, name: str, text: str) -> str:
        self._file, self._scanned = name, 0
        try:
            return "".join(token.value for token in self.parsegen(text))
        except (RecursionError, OverflowError):
            self.errors.append(f"{name}: its macros nest or grow past the limit")
        except (IndexError, AttributeError):  # How pcpp meets a directive with a part missing.
            self.errors.append(f"{name}: a preprocessor directive is malformed")
        return ""

    # What follows overrides pcpp.

    def expand_macros(self, tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        self._scanned += len(tokens)
        if self._scanned > MAX_TOKENS:
            raise OverflowError
        macros = self.macros
        if not any(token.value in macros for token in tokens):  # Most rescans find nothing.
            return tokens
        return super().expand_macros(tokens, list(expanding_from))

    def include(self, tokens: list[Any], original_line: list[Any]) -> Iterator[Any]:
        yield from original_line

    def on_error(self, file: str, line: int, msg: str) -> None:
        self.errors.append(f"{self._file}: {msg[:200]}")

    def on_directive_unknown(self, directive: Any, toks: list[Any], *_: Any) -> bool | None:
        if directive.value == "error":
            self.on_error("", 0, "#error " + "".join(token.value for token in toks))
            return True
        return None
