"""The help page."""

from rich.text import Text

from onednn_config.tui import theme
from onednn_config.tui.formatting.rows import COLOURS, SYMBOLS

_MARKS = {
    "chosen": "chosen",
    "off": "off",
    "forced": "forced: something that is on fails without it",
    "implied": "implied: something is slower without it, but it can go",
    "missing": "not in this release; choosing it offers to switch",
}
_KEYS = {
    "↑ ↓  j k": "move; also PgUp, PgDn, Home and End",
    "← →  h l": "the next column, or the next section",
    "Space  y n": "toggle; turn on; turn off",
    "/": "search, by short name or define too",
    "u  Ctrl-R": "undo; redo",
    "i  d": "all about this row; all about the selection",
    "o  s": "open a preset, log, CMake flags or model; save",
    "g  c": "get the oneDNN source; copy the command line",
    "b  e": "build and verify; export a source tree",
    "Ctrl-P  q": "the command palette; quit",
    "Mouse": "click a row to see it, and its mark to toggle it",
}


def help_text() -> Text:
    lines = [
        Text.assemble((f"{SYMBOLS[state]:12}", f"bold {COLOURS[state]}"), meaning)
        for state, meaning in _MARKS.items()
    ]
    lines.append(Text.assemble((f"{'(*)':12}", f"bold {theme.GREEN}"), "one of its section"))
    lines.append(Text())
    lines += [
        Text.assemble((f"{keys:12}", f"bold {theme.BLUE}"), action)
        for keys, action in _KEYS.items()
    ]
    return Text("\n").join(lines)
