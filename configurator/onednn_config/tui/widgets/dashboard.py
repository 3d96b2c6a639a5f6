"""The menu with everything live around it, and the workers that keep that current."""

import asyncio

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from onednn_config.editing import Editor
from onednn_config.editing.costs import Estimate, toggle_cost
from onednn_config.editing.verdict import Verdict
from onednn_config.errors import Error
from onednn_config.tui.formatting import status
from onednn_config.tui.formatting.info import info_text
from onednn_config.tui.services import Services
from onednn_config.tui.widgets.menu import Menu
from onednn_config.tui.widgets.pane import Label, Pane

# The mark is painted first, and a run of keys starts no work that the next would throw away.
_SECONDS_BEFORE_ESTIMATE = 0.06
_SECONDS_BEFORE_CHECK = 0.3
_ROOMY_LINES = 13


class Dashboard(Vertical):
    def __init__(self, editor: Editor, services: Services) -> None:
        super().__init__()
        self.editor, self.services = editor, services
        self.verdict = Verdict("running", "checking")
        self.menu = Menu(editor)
        self._info, self._defines = Pane(id="info"), Pane(id="defines")
        self._title, self._estimate = Label(id="title"), Label(id="estimate")
        self._message, self._verdict = Label(id="message"), Label(id="verdict")
        self._command = Label(id="command")
        self._is_fetching = False

    def compose(self) -> ComposeResult:
        yield Horizontal(self._title, self._estimate, id="top")
        yield Horizontal(self.menu, Vertical(self._info, self._defines, id="side"), id="body")
        yield self._message
        yield self._verdict
        yield self._command

    def on_mount(self) -> None:
        self.menu.border_title = "Choices"
        self._show_estimate(None)
        self._show_verdict(self.verdict)
        self.show_state()
        self.call_after_refresh(self.show_change)

    def on_resize(self) -> None:
        self.call_after_refresh(self.show_state)

    def say(self, message: Text) -> None:
        self._message.show(message)

    def show_row(self) -> None:
        row = self.menu.row
        roomy = self._info.size.height >= _ROOMY_LINES
        text = info_text(self.editor, row, self.menu.costs.get(row.key), roomy=roomy)
        self._info.show(row.title, text)

    def show_state(self) -> None:
        self.menu.show_changes()
        carried = status.carried_text(self.editor)
        if (subtitle := f"also keeps {carried}" if carried else None) != self.menu.border_subtitle:
            self.menu.border_subtitle = subtitle
        self._title.show(status.title_text(self.editor, self.app.size.width))
        width = self._defines.scrollable_content_region.width - 1
        self._defines.show("Defines", status.defines_text(self.editor, width))
        self.show_row()

    def show_change(self) -> None:
        """Repaint now, and start again whatever is worked out from the selection."""
        self.show_state()
        self._work_out_estimates()
        self.check()

    def check(self) -> None:
        if not self._is_fetching:
            self._show_verdict(Verdict("running", "checking"))
            self._check()

    def _show_estimate(self, estimate: Estimate | None) -> None:
        self._estimate.show(status.estimate_text(self.editor, estimate), resizes=True)

    def _show_verdict(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self._verdict.show(status.verdict_text(verdict))

    @work(exclusive=True, group="estimate")
    async def _work_out_estimates(self) -> None:
        await asyncio.sleep(_SECONDS_BEFORE_ESTIMATE)
        from onednn_config.exports import command_line

        self._command.show(status.command_text(command_line(self.editor.selection)))
        now = self.services.estimate(self.editor.resolution)
        self._show_estimate(now)
        costs = {}
        if now is not None:
            for row in self.editor.rows:
                await asyncio.sleep(0)
                costs[row.key] = toggle_cost(self.editor, row, now, self.services.estimate)
        self.menu.costs = costs
        self.menu.repaint()
        self.show_row()

    @work(exclusive=True, group="check")
    async def _check(self) -> None:
        await asyncio.sleep(_SECONDS_BEFORE_CHECK)
        try:
            verdict = await self.services.check(self.editor.resolution, self.services.source)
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
        self._show_verdict(Verdict("running", f"getting the oneDNN {release} source"))
        try:
            await self.services.fetch(release, self.services.source)
        except Error as error:
            from onednn_config.tui.screens.dialogs import Page

            self.app.push_screen(Page("No source", status.error_text(error, is_brief=False)))
        self._is_fetching = False
        self.check()
