"""The main screen: keys in, edits out."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from onednn_config.editing import Editor, NeedsRelease, Row
from onednn_config.editing.rows import ONE_OF
from onednn_config.errors import Error
from onednn_config.tui import theme
from onednn_config.tui.formatting import status
from onednn_config.tui.formatting.info import info_text
from onednn_config.tui.formatting.words import brief, plain_lines
from onednn_config.tui.services import Services
from onednn_config.tui.widgets.dashboard import Dashboard
from onednn_config.tui.widgets.footer import Keys
from onednn_config.tui.widgets.menu import Menu

# With priority, each key is acted on before the next is routed, so typing ahead of a dialog works.
_shown = partial(Binding, priority=True)
_hidden = partial(Binding, priority=True, show=False)
_FAR = 10**6


class MainScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        _hidden("up,k", "move(-1)"),
        _hidden("down,j", "move(1)"),
        _hidden("left,h,shift+tab", "across(-1)"),
        _hidden("right,l,tab", "across(1)"),
        _hidden("pageup", "move(-10)"),
        _hidden("pagedown", "move(10)"),
        _hidden("home", f"move(-{_FAR})"),
        _hidden("end", f"move({_FAR})"),
        _shown("space", "flip", "toggle"),
        _hidden("enter", "flip"),
        _hidden("y", "turn(True)"),
        _hidden("n", "turn(False)"),
        _shown("slash", "search", "search"),
        _shown("o", "open", "open"),
        _shown("s", "save", "save"),
        _shown("u", "undo", "undo"),
        _hidden("ctrl+r", "redo"),
        _shown("b", "build", "build"),
        _hidden("e", "build(False, False, True)"),
        _hidden("i", "info"),
        _hidden("d", "details"),
        _hidden("g", "fetch"),
        _hidden("c", "copy"),
        _shown("question_mark", "help", "help"),
        _shown("q", "leave", "quit"),
    ]

    def __init__(self, editor: Editor, services: Services) -> None:
        super().__init__()
        self.editor, self.services = editor, services
        self.dashboard = Dashboard(editor, services)
        self.menu = self.dashboard.menu

    def compose(self) -> ComposeResult:
        yield self.dashboard
        yield Keys(compact=True)

    def on_mount(self) -> None:
        self._hint("[*] chosen   -*- forced   [+] implied   [ ] off")

    def _hint(self, message: str) -> None:
        self.dashboard.say(Text(brief(message), theme.MUTED))

    def _changed(self, lead: str, row: Row | None = None) -> None:
        self.dashboard.show_change()
        self.dashboard.say(status.change_text(self.editor, lead, row))

    def action_move(self, steps: int) -> None:
        self.menu.move_by(steps)
        self.dashboard.show_row()

    def action_across(self, step: int) -> None:
        self.menu.move_across(step)
        self.dashboard.show_row()

    async def on_menu_clicked(self, click: Menu.Clicked) -> None:
        self.dashboard.show_row()
        if click.toggles:
            await self.action_flip()

    async def action_flip(self) -> None:
        row = self.menu.row
        await self.action_turn(row.kind in ONE_OF or not self.editor.mark(row).is_on)

    async def action_turn(self, on: bool) -> None:
        row = self.menu.row
        lead = f"{row.title} is {'on' if on else 'off'}"
        if row.kind in ONE_OF:
            lead = f"{row.section}: {row.title}"
        try:
            if self.editor.set(row, on):
                self._changed(lead, row)
            else:
                self._hint(f"{row.title} is {'on' if on else 'off'} already.")
        except NeedsRelease as lack:
            from onednn_config.tui.screens.dialogs import Question

            question = f"{lack.cause}.\nSwitch to oneDNN {lack.release} and turn it on?"
            dialog = Question("Another release", question, yes="Switch", no="Stay")
            await self.app.push_screen(dialog, partial(self._switch_for, row))
        except Error as error:
            self.dashboard.say(status.error_text(error))

    def _switch_for(self, row: Row, agreed: bool | None) -> None:
        if not agreed:
            return
        try:
            self.editor.switch_for(row)
        except Error as error:
            self.dashboard.say(status.error_text(error))
        else:
            self._changed(f"{row.title} is on, in oneDNN {self.editor.resolution.onednn}", row)

    def action_undo(self) -> None:
        if label := self.editor.undo():
            self._changed(f"Undid {label}")
        else:
            self._hint("Nothing to undo.")

    def action_redo(self) -> None:
        if label := self.editor.redo():
            self._changed(f"Redid {label}")
        else:
            self._hint("Nothing to redo.")

    async def action_search(self) -> None:
        from onednn_config.tui.screens.search import Search

        def jump(row: Row | None) -> None:
            if row:
                self.menu.move_to(row)
                self.dashboard.show_row()

        await self.app.push_screen(Search(self.editor), jump)

    async def action_open(self) -> None:
        from onednn_config.tui.screens.dialogs import Page
        from onednn_config.tui.screens.opening import Open

        def show(opened: bool | None) -> None:
            if not opened:
                return
            document = self.editor.document
            self.dashboard.show_change()
            carried = status.carried_text(self.editor)
            extra = f", with {carried} at the end of the menu" if carried else ""
            self._hint(f"Opened {document.name}{extra}. Press u to go back.")
            if document.notes:
                notes = plain_lines("\n\n".join(document.notes))
                self.app.push_screen(Page("Notes on the import", Text(notes)))

        await self.app.push_screen(Open(self.editor), show)

    async def action_save(self, then_leave: bool = False) -> None:
        from onednn_config.tui.screens.saving import Save

        def show(saved: bool | None) -> None:
            if saved and then_leave:
                self.app.exit()
            elif saved:
                self.dashboard.show_state()
                self.dashboard.say(Text(brief(f"Saved {self.editor.document.path}."), theme.GREEN))

        await self.app.push_screen(Save(self.editor), show)

    async def action_leave(self) -> None:
        if not self.editor.is_modified:
            self.app.exit()
            return
        from onednn_config.tui.screens.dialogs import Question

        async def answered(save: bool | None) -> None:
            if save:
                self.app.call_later(self.action_save, then_leave=True)
            elif save is False:
                self.app.exit()

        question = "The selection has changed. Save it before quitting?"
        await self.app.push_screen(Question("Quit", question, yes="Save", no="Discard"), answered)

    async def action_build(
        self, static: bool = False, wheel: bool = False, export: bool = False, symbols: bool = False
    ) -> None:
        from onednn_config.pipeline import BuildOptions
        from onednn_config.tui.screens.building import Build

        options = BuildOptions(
            source=self.services.source,
            name=self.editor.build_name,
            static=static,
            wheel=wheel,
            debug_symbols=symbols,
        )

        def show(outcome: Text | None) -> None:
            self.dashboard.say(outcome or Text())
            if self.dashboard.verdict.state == "no source":
                self.dashboard.check()

        run, verb = (self.services.export, "Export") if export else (self.services.build, "Build")
        await self.app.push_screen(Build(self.editor.selection, options, run, verb), show)

    def action_fetch(self) -> None:
        self.dashboard.fetch_source()

    def action_copy(self) -> None:
        from onednn_config.exports import command_line

        self.app.copy_to_clipboard(command_line(self.editor.selection))
        self._hint("Sent the command line to the terminal's clipboard. Press d to see all of it.")

    async def _page(self, title: str, text: Text) -> None:
        from onednn_config.tui.screens.dialogs import Page

        await self.app.push_screen(Page(title, text))

    async def action_help(self) -> None:
        from onednn_config.tui.formatting.help import help_text

        await self._page("Help", help_text())

    async def action_info(self) -> None:
        row = self.menu.row
        text = info_text(self.editor, row, self.menu.costs.get(row.key), roomy=True)
        await self._page(row.title, text)

    async def action_details(self) -> None:
        from onednn_config.tui.formatting.details import details_text

        await self._page("The selection", details_text(self.editor, self.dashboard.verdict))
