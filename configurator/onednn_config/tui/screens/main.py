"""The main screen: keys in, edits out."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from onednn_config.tui import theme
from onednn_config.tui.editing import Editor, Refused, Row, proposal
from onednn_config.tui.editing.rows import CARRIED, ONE_OF, TYPED
from onednn_config.tui.editing.values import source_name
from onednn_config.tui.formatting import status
from onednn_config.tui.formatting.words import brief, plain_lines
from onednn_config.tui.services import Services
from onednn_config.tui.widgets.dashboard import Dashboard
from onednn_config.tui.widgets.footer import Keys
from onednn_config.tui.widgets.menu import Menu
from onednn_config.util.errors import Error

# With priority, each key is acted on before the next is routed, so typing ahead of a dialog works.
_shown = partial(Binding, priority=True)
_hidden = partial(Binding, priority=True, show=False)
_FAR = 10**6
_MAIN_HINT = "↑ ↓ move, and Enter opens. When you have chosen, b builds and s saves."
_MARKS_HINT = "[*] chosen   [ ] off   -*- forced by another   [+] implied, and can go"


class MainScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        _hidden("up,k", "move(-1)"),
        _hidden("down,j", "move(1)"),
        _hidden("right,l", "further"),
        _hidden("left,h,backspace", "back"),
        _hidden("shift+tab", "section(-1)"),
        _hidden("tab", "section(1)"),
        _hidden("pageup", "move(-10)"),
        _hidden("pagedown", "move(10)"),
        _hidden("home", f"move(-{_FAR})"),
        _hidden("end", f"move({_FAR})"),
        _shown("space", "select", "select"),
        _hidden("enter", "select"),
        _hidden("y", "turn(True)"),
        _hidden("n", "turn(False)"),
        _shown("escape", "back", "back"),
        _shown("slash", "search", "search"),
        _shown("w", "why", "why"),
        _hidden("i", "why"),
        _shown("d", "details", "defines"),
        _shown("u", "undo", "undo"),
        _hidden("ctrl+r", "redo"),
        _shown("o", "open", "open"),
        _shown("s", "save", "save"),
        _shown("b", "build", "build"),
        _hidden("e", "build(False, False, True)"),
        _hidden("g", "fetch"),
        _hidden("c", "copy"),
        _shown("question_mark", "help", "help"),
        _shown("q", "leave", "quit"),
    ]

    def __init__(self, editor: Editor, services: Services) -> None:
        super().__init__()
        self.editor, self.services = editor, services
        self.dashboard = Dashboard(editor, services)

    def compose(self) -> ComposeResult:
        yield self.dashboard
        yield Keys(compact=True)

    def on_mount(self) -> None:
        self._hint(_MAIN_HINT)

    def _hint(self, *lines: str) -> None:
        self.dashboard.say(Text("\n".join(map(brief, lines)), theme.MUTED))

    def _changed(self, lead: str, row: Row | None = None) -> None:
        if row and row.submenu.is_one_choice:
            self.dashboard.activate(self.dashboard.main_menu)
        self.dashboard.show_change()
        self.dashboard.say(status.change_text(self.editor, lead, row))

    @contextmanager
    def _saying_why_not(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.dashboard.say(status.refusal_text(refusal))
        except Error as error:
            self.dashboard.say(status.error_text(error))

    def action_move(self, steps: int) -> None:
        self.dashboard.menu.move_by(steps)
        self.dashboard.show_cursor()

    def action_section(self, step: int) -> None:
        self.dashboard.menu.move_by_sections(step)
        self.dashboard.show_cursor()

    def action_further(self) -> None:
        if self.dashboard.is_inside:
            self.action_section(1)
        else:
            self._enter()

    def _enter(self, found: Row | None = None) -> None:
        self.dashboard.enter(found)
        kinds = {row.kind for row in self.dashboard.row_menu.items}
        if "primitives" in kinds and self.editor.resolution.all_primitives:
            self._hint(_MARKS_HINT, "To choose only some, first turn off 'every primitive'.")
        elif kinds - {*ONE_OF, *TYPED}:
            self._hint(_MARKS_HINT)
        else:
            self._hint("Enter chooses, and Esc goes back.")

    def action_back(self) -> None:
        self.dashboard.activate(self.dashboard.main_menu)
        self._hint(_MAIN_HINT)

    async def on_menu_clicked(self, click: Menu.Clicked) -> None:
        self.dashboard.activate(click.menu)
        if click.selects:
            await self.action_select()

    async def action_select(self) -> None:
        row = self.dashboard.menu.item
        if not isinstance(row, Row):
            self._enter()
        elif row.kind in TYPED:
            await self.run_action(row.kind)
        else:
            with self._saying_why_not():
                if offer := proposal.for_flip(self.editor, row):
                    await self._ask(offer, row)
                else:
                    await self.action_turn(row.kind in ONE_OF or not self.editor.mark(row).is_on)

    async def action_turn(self, on: bool) -> None:
        row = self.dashboard.menu.item
        if not isinstance(row, Row) or row.kind in TYPED:
            self._hint(f"Enter opens {row.title}.")
            return
        with self._saying_why_not():
            if offer := proposal.for_turn(self.editor, row, on):
                await self._ask(offer, row)
            elif self.editor.set(row, on):
                self._changed(proposal.outcome_of(row, on), row)
            elif on and row.submenu.is_one_choice:
                self.action_back()
            else:
                self._hint(f"{row.title} is {'on' if on else 'off'} already.")

    async def _ask(self, offer: proposal.Proposal, row: Row) -> None:
        from onednn_config.tui.screens.dialogs import Question

        def answered(agreed: bool | None) -> None:
            if agreed:
                with self._saying_why_not():
                    offer.act()
                    self._changed(offer.outcome, row)

        question = Question(offer.title, offer.question, yes=offer.yes, no=offer.no)
        await self.app.push_screen(question, answered)

    async def action_source(self, failure: Error | None = None) -> None:
        from onednn_config.tui.screens.source import Source

        def show(is_set: bool | None) -> None:
            if is_set:
                self._changed(f"Source: {brief(source_name(self.editor))}")

        await self.app.push_screen(Source(self.editor, failure), show)

    async def on_dashboard_fetch_failed(self, failed: Dashboard.FetchFailed) -> None:
        if self.app.screen is self:
            await self.action_source(failed.error)
        else:  # A dialog that opened now would take the keys that are meant for another.
            self._hint(f"{failed.error.cause.splitlines()[0]} Set a source under Source and jobs.")

    async def action_jobs(self) -> None:
        from onednn_config.tui.screens.jobs import Jobs

        def show(is_set: bool | None) -> None:
            if is_set:
                self._changed(f"Jobs: {self.editor.jobs or 'automatic'}")

        await self.app.push_screen(Jobs(self.editor), show)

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
                self._enter(row)

        await self.app.push_screen(Search(self.editor), jump)

    async def action_open(self) -> None:
        from onednn_config.tui.screens.dialogs import Page
        from onednn_config.tui.screens.open_dialog import Open

        def show(opened: bool | None) -> None:
            if not opened:
                return
            document = self.editor.document
            self.dashboard.show_change()
            is_carrying = any(getattr(self.editor.selection, kind) for kind in CARRIED)
            extra = ". Its options and trims are under Advanced" if is_carrying else ""
            self._hint(f"Opened {document.name}{extra}. Press u to go back.")
            if document.notes:
                notes = plain_lines("\n\n".join(document.notes))
                self.app.push_screen(Page("Notes on the import", Text(notes)))

        await self.app.push_screen(Open(self.editor), show)

    async def action_save(self, then_leave: bool = False) -> None:
        from onednn_config.tui.screens.save_dialog import Save

        def show(saved: bool | None) -> None:
            if saved and then_leave:
                self.app.exit()
            elif saved:
                self.dashboard.show_saved()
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
        from onednn_config.selection.model import BuildOptions
        from onednn_config.tui.screens.build_screen import Build

        options = BuildOptions(
            source=self.editor.source_path,
            jobs=self.editor.jobs,
            name=self.editor.build_name,
            static=static,
            wheel=wheel,
            debug_symbols=symbols,
        )

        def show(outcome: Text | Error | None) -> None:
            if isinstance(outcome, Error):
                self.app.call_later(self.action_source, outcome)
                return
            self.dashboard.say(outcome or Text())
            if self.dashboard.verdict.state == "no source":
                self.dashboard.check()

        run, verb = (self.services.export, "Export") if export else (self.services.build, "Build")
        await self.app.push_screen(Build(self.editor.selection, options, run, verb), show)

    def action_fetch(self) -> None:
        self.dashboard.fetch_source()

    def action_copy(self) -> None:
        with self._saying_why_not():
            self.app.copy_to_clipboard(self.editor.command_line())
            self._hint("Sent the command line to the terminal's clipboard. d shows all of it.")

    async def _page(self, title: str, text: Text) -> None:
        from onednn_config.tui.screens.dialogs import Page

        await self.app.push_screen(Page(title, text))

    async def action_help(self) -> None:
        from onednn_config.tui.formatting.help import help_text

        await self._page("Help", help_text())

    async def action_why(self) -> None:
        await self._page(*self.dashboard.info(roomy=True))

    async def action_details(self) -> None:
        from onednn_config.tui.formatting.details import details_text

        await self._page("Defines and notes", details_text(self.editor, self.dashboard.verdict))
