"""The app: its theme, its command palette, and how it ends."""

import gc
import os
import signal
from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme

from onednn_config.tui import theme
from onednn_config.tui.build_run import stop_builds
from onednn_config.tui.editing import Editor
from onednn_config.tui.screens.main import MainScreen
from onednn_config.tui.services import Services

_THEME = Theme(
    name="onednn-config",
    primary=theme.BLUE,
    secondary=theme.LINE,
    accent=theme.AMBER,
    warning=theme.AMBER,
    error=theme.RED,
    success=theme.GREEN,
    foreground=theme.TEXT,
    background=theme.BACKGROUND,
    surface=theme.SURFACE,
    panel=theme.PANEL,
    variables={
        "block-cursor-background": theme.CURSOR,
        "block-cursor-foreground": theme.TEXT,
        "block-cursor-blurred-background": theme.CURSOR,
        "footer-key-foreground": theme.BLUE,
        "scrollbar": theme.LINE,
        "scrollbar-background": theme.BACKGROUND,
    },
)
_PALETTE = (
    ("Search", "Find a row (/)", "search"),
    ("Open", "A preset, a verbose log, CMake flags or an ONNX model (o)", "open"),
    ("Save", "Write the selection as a preset (s)", "save"),
    ("Undo", "Take back the latest change (u)", "undo"),
    ("Redo", "Make it again (Ctrl-R)", "redo"),
    ("Build", "Compile and verify a shared library (b)", "build"),
    ("Build static", "Compile and verify a static library", "build(True)"),
    ("Build wheel", "Compile and verify a wheel", "build(False, True)"),
    ("Build with debug symbols", "In a file of their own", "build(False, False, False, True)"),
    ("Export", "Write a trimmed source tree to vendor (e)", "build(False, False, True)"),
    ("Get the source", "Download oneDNN, to check the selection against it (g)", "fetch"),
    ("Set the source", "Use a folder or an archive of oneDNN", "source"),
    ("Set the jobs", "How many compilers run at once", "jobs"),
    ("Copy the command line", "The command that builds this selection (c)", "copy"),
    ("Why", "Why this row is as it is (w)", "why"),
    ("Defines", "Every define, the notes and the whole check (d)", "details"),
    ("Help", "Marks and keys (?)", "help"),
    ("Quit", "Asks first if something changed (q)", "leave"),
)


class MenuApp(App[None]):
    TITLE = "onednn-config"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-thin"), (78, "-narrow"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-low"), (22, "-short"), (36, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, editor: Editor, services: Services | None = None) -> None:
        # With ansi_color, Textual answers NO_COLOR with no colour at all rather than with greys.
        super().__init__(ansi_color="NO_COLOR" in os.environ)
        self.editor, self.services = editor, services or Services()
        self.animation_level = "none"
        self.register_theme(_THEME)
        self.theme = _THEME.name

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.editor, self.services)
        return self.main

    def on_ready(self) -> None:
        if not gc.isenabled():
            gc.freeze()  # What start-up made lives to the end, and need not be walked again.
            gc.enable()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.main:
            for title, summary, action in _PALETTE:
                yield SystemCommand(title, summary, partial(self.main.run_action, action))

    async def action_quit(self) -> None:
        """Ctrl-Q and Ctrl-C do as q does, or as Escape does in a dialog."""
        if self.screen is self.main:
            await self.main.action_leave()
        else:
            self.simulate_key("escape")


def _end_on(number: int, _frame: object) -> None:
    """A closed terminal or a kill must not leave compilers running."""
    stop_builds()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def run(editor: Editor, services: Services) -> int:
    for number in (signal.SIGHUP, signal.SIGTERM) if os.name == "posix" else ():
        signal.signal(number, _end_on)
    app = MenuApp(editor, services)
    try:
        app.run()
    finally:
        stop_builds()
    return app.return_code or 0
