"""The help page."""

from rich.text import Text

from onednn_config.tui import theme
from onednn_config.tui.formatting.rows import COLOURS, SYMBOLS

_MARKS = {
    "chosen": "chosen",
    "off": "off",
    "forced": "forced: something that is on fails without it",
    "implied": "implied: something is slower without it, but it can go",
}
_KEYS = {
    "↑ ↓  j k": "move; also PgUp, PgDn, Home, End, and Tab by sections",
    "Space Enter": "open a submenu, or toggle a row; y and n say which way",
    "Esc  ←": "back to the main menu",
    "/": "search every row, by short name or define too",
    "w  d": "why this row is as it is; the defines and the notes",
    "u  Ctrl-R": "undo; redo",
    "o  s": "open a preset, log, CMake flags or model; save",
    "g  c": "get the oneDNN source; copy the command line",
    "b  e": "build and verify; export a source tree",
    "Ctrl-P  q": "more commands, such as building a wheel; quit",
    "Mouse": "click a row to see it, and its mark to toggle it",
}


def help_text() -> Text:
    lines = [
        Text.assemble((f"{SYMBOLS[state]:13}", f"bold {COLOURS[state]}"), meaning)
        for state, meaning in _MARKS.items()
    ]
    lines.append(Text.assemble((f"{'(*)':13}", f"bold {theme.GREEN}"), "the one of its section"))
    lines.append(Text())
    lines += [
        Text.assemble((f"{keys:13}", f"bold {theme.BLUE}"), action)
        for keys, action in _KEYS.items()
    ]
    return Text("\n").join(lines)
