"""The menus with everything live around them, and the workers that keep that current."""

import asyncio
from dataclasses import dataclass

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message

from onednn_config.tui.editing import Editor, Row
from onednn_config.tui.editing.costs import toggle_cost
from onednn_config.tui.editing.verdict import Verdict
from onednn_config.tui.formatting import status
from onednn_config.tui.formatting.info import row_text, submenu_text
from onednn_config.tui.services import Services
from onednn_config.tui.widgets.menu import MainMenu, RowMenu
from onednn_config.tui.widgets.pane import Label, Pane
from onednn_config.util.errors import Error

# The mark is painted first, and a run of keys starts no work that the next would throw away.
_SECONDS_BEFORE_ESTIMATE = 0.06
_SECONDS_BEFORE_CHECK = 0.3
_ROOMY_LINES = 13
_COLUMNS_FOR_BOTH_MENUS = 136
_CHECKING = Verdict("running", "checking the selection against oneDNN's source")


class Dashboard(Vertical):
    @dataclass
    class FetchFailed(Message):
        error: Error

    def __init__(self, editor: Editor, services: Services) -> None:
        super().__init__()
        self.editor, self.services = editor, services
        self.verdict = _CHECKING
        self.main_menu, self.row_menu = MainMenu(editor), RowMenu(editor)
        self._info, self._defines = Pane(id="info"), Pane(id="defines")
        self._title, self._estimate = Label(id="title"), Label(id="estimate")
        self._message, self._verdict = Label(id="message"), Label(id="verdict")
        self._command = Label(id="command")
        self._is_fetching = False

    @property
    def is_inside(self) -> bool:
        """Whether a submenu is open."""
        return self.row_menu.is_active

    @property
    def menu(self) -> MainMenu | RowMenu:
        """The one that the keys act on."""
        return self.row_menu if self.is_inside else self.main_menu

    def compose(self) -> ComposeResult:
        yield Horizontal(self._title, self._estimate, id="top")
        side = Vertical(self._info, self._defines, id="side")
        yield Horizontal(self.main_menu, self.row_menu, side, id="body")
        yield self._message
        yield self._verdict
        yield self._command

    def on_mount(self) -> None:
        self.row_menu.show_submenu(self.main_menu.item)
        self._show_verdict(self.verdict)
        self.show_state()
        self.call_after_refresh(self.show_change)

    def on_resize(self) -> None:
        self.set_class(self.size.width >= _COLUMNS_FOR_BOTH_MENUS, "-both")
        self.call_after_refresh(self.show_state)

    def say(self, message: Text) -> None:
        self._message.show(message)

    def enter(self, found: Row | None = None) -> None:
        """Open the submenu under the cursor, or the one that holds `found`."""
        if found:
            self.main_menu.move_to(found.submenu)
        self.row_menu.show_submenu(self.main_menu.item, found)
        self.activate(self.row_menu)
        self._work_out_estimates()

    def activate(self, menu: MainMenu | RowMenu) -> None:
        for each in (self.main_menu, self.row_menu):
            each.is_active = each is menu
            each.repaint()
        self.screen.set_class(self.is_inside, "-inside")
        self.show_cursor()

    def info(self, *, roomy: bool) -> tuple[str, Text]:
        """The title of what is under the cursor, and what there is to say about it."""
        item = self.menu.item
        if isinstance(item, Row):
            cost = self.row_menu.costs.get(item.key)
            return item.title, row_text(self.editor, item, cost, roomy=roomy)
        return item.title, submenu_text(self.editor, item)

    def show_cursor(self) -> None:
        if self.row_menu.submenu is not self.main_menu.item:
            # A wide screen shows the submenu beside the main menu, before it is opened.
            self.row_menu.show_submenu(self.main_menu.item)
            self._work_out_estimates()
        self._info.show(*self.info(roomy=self._info.size.height >= _ROOMY_LINES))

    def show_state(self) -> None:
        self.main_menu.show_changes()
        self.row_menu.show_changes()
        self._title.show(status.title_text(self.editor, self.app.size.width))
        width = self._defines.scrollable_content_region.width - 1
        self._defines.show("Defines", status.defines_text(self.editor, width))
        self.show_cursor()

    def show_change(self) -> None:
        """Repaint now, and start again whatever is worked out from the selection."""
        self.show_state()
        self._work_out_estimates()
        self.check()

    def show_saved(self) -> None:
        """The title and the command line name the file."""
        self.show_state()
        self._work_out_estimates()

    def check(self) -> None:
        if not self._is_fetching:
            self._show_verdict(_CHECKING)
            self._check()

    def _show_verdict(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self._verdict.show(status.verdict_text(verdict))

    @work(exclusive=True, group="estimate")
    async def _work_out_estimates(self) -> None:
        await asyncio.sleep(_SECONDS_BEFORE_ESTIMATE)
        self._command.show(status.command_text(self.editor))
        now = self.services.estimate(self.editor.resolution)
        self._estimate.show(status.estimate_text(self.editor, now), resizes=True)
        costs = {}
        for row in self.row_menu.items:
            await asyncio.sleep(0)
            costs[row.key] = toggle_cost(self.editor, row, now, self.services.estimate)
        self.row_menu.costs = costs
        self.row_menu.repaint()
        self.show_cursor()

    @work(exclusive=True, group="check")
    async def _check(self) -> None:
        await asyncio.sleep(_SECONDS_BEFORE_CHECK)
        try:
            verdict = await self.services.check(self.editor.resolution, self.editor.source_path)
        except Error as error:
            verdict = Verdict("failed", error.cause, error.hint)
        self._show_verdict(verdict)

    @work(group="fetch")
    async def fetch_source(self) -> None:
        if self._is_fetching:
            return
        release = self.editor.resolution.onednn
        self._is_fetching = True
        self.workers.cancel_group(self, "check")
        self._show_verdict(Verdict("running", f"getting oneDNN {release}'s source"))
        try:
            await self.services.fetch(release, self.editor.source_path)
        except Error as error:
            self.post_message(self.FetchFailed(error))
        self._is_fetching = False
        self.check()
