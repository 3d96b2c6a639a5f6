"""The dialog that names oneDNN's source. It also opens when a download fails."""

from collections.abc import Iterable
from pathlib import Path

from rich.text import Text
from textual import work
from textual.app import ComposeResult

from onednn_config.tui import theme
from onednn_config.tui.background import in_child
from onednn_config.tui.editing import Editor, proposal, suggestions
from onednn_config.tui.editing.documents import typed_path
from onednn_config.tui.editing.local_source import read_source
from onednn_config.tui.formatting.status import error_text
from onednn_config.tui.formatting.words import brief, plain, plain_lines
from onednn_config.tui.screens.dialogs import Question
from onednn_config.tui.screens.picker import Picker
from onednn_config.tui.widgets.pane import Label
from onednn_config.util.errors import Error

_LEAD = "Give the top folder of oneDNN's source, or a tar or zip archive of it."
_DOWNLOAD = suggestions.Offer("", "download the chosen release when it is needed")


class Source(Picker[bool]):
    def __init__(self, editor: Editor, failure: Error | None = None) -> None:
        """`failure` is why the source could not be had."""
        super().__init__()
        self.editor, self._failure = editor, failure
        self._offered: list[suggestions.Offer] = []
        self._outcome = Label(id="outcome")

    def compose(self) -> ComposeResult:
        with self.frame("oneDNN's source", "Enter takes it · Esc closes"):
            if self._failure:
                yield Label(Text(plain_lines(self._failure.cause), theme.AMBER), id="failure")
            yield Label(_LEAD, id="lead")
            yield from self.fields("a folder or an archive")
            yield self._outcome

    def lines_for(self, query: str) -> Iterable[Text]:
        self._offered = suggestions.source_offers(query)
        if not query:  # Enter alone takes the first, and so changes nothing.
            path = self.editor.source_path
            self._offered[:0] = [*[suggestions.Offer(str(path), "in use")] * bool(path), _DOWNLOAD]
        return [
            Text.assemble(
                f"{plain(offer.text or '(no source)'):22} ", (plain(offer.summary), theme.MUTED)
            )
            for offer in self._offered
        ]

    def pick(self, index: int | None) -> None:
        text = self.typed.value.strip() if index is None else self._offered[index].text
        if text.endswith("/") and self._offered:
            self.typed.value = text
            self.typed.action_end()
        else:
            self._take(typed_path(text) if text else None)

    @work(exclusive=True)
    async def _take(self, path: Path | None) -> None:
        if path:
            self._outcome.show(Text(f"Reading {brief(path)}…", theme.MUTED), resizes=True)
        try:
            source = await in_child(read_source, path, self.editor.selection)
            if offer := proposal.to_use_source(self.editor, source):
                self._outcome.show(Text(), resizes=True)
                question = Question(offer.title, offer.question, yes=offer.yes, no=offer.no)
                if not await self.app.push_screen_wait(question):
                    return
            self.editor.use_source(source)
        except Error as error:
            # The lead says what to give, where the hint would name a flag.
            hint = "" if "--source" in error.hint else error.hint
            self._outcome.show(error_text(Error(error.cause, hint)), resizes=True)
        else:
            self.finish(True)
