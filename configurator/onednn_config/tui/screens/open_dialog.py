"""Open a preset, or import logs, CMake flags and ONNX models."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from onednn_config.tui import theme
from onednn_config.tui.background import in_child
from onednn_config.tui.editing import Editor, suggestions
from onednn_config.tui.editing.documents import open_document
from onednn_config.tui.formatting.status import error_text
from onednn_config.tui.formatting.words import brief, plain
from onednn_config.tui.screens.picker import Picker
from onednn_config.tui.widgets.pane import Label
from onednn_config.util.errors import Error


class Open(Picker[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+t", "trim", priority=True)]

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self._shipped = suggestions.shipped_offers()
        self._offered: list[suggestions.Offer] = []
        self._trims = False
        self._trim, self._outcome = Label(id="trim"), Label(id="outcome")
        self._gpu_isa = Input(placeholder="the GPU's ISA, such as xe2", compact=True, id="isa")

    def compose(self) -> ComposeResult:
        with self.frame("Open", "Enter opens · Esc closes"):
            yield from self.fields("a preset, verbose log, CMake flags or ONNX model")
            yield self._trim
            yield self._outcome
            yield self._gpu_isa

    def on_mount(self) -> None:
        self._show_trim()

    def _show_trim(self) -> None:
        mark = "[*]" if self._trims else "[ ]"
        line = Text(f"{mark} keep only the implementations a log used (Ctrl-T)", theme.MUTED)
        self._trim.show(line, resizes=True)

    def action_trim(self) -> None:
        self._trims = not self._trims
        self._show_trim()

    def lines_for(self, query: str) -> Iterable[Text]:
        self._gpu_isa.display = False
        self._offered = suggestions.offers(query, self._shipped)
        return [
            Text.assemble(f"{plain(offer.text):22} ", (plain(offer.summary), theme.MUTED))
            for offer in self._offered
        ]

    def pick(self, index: int | None) -> None:
        text = self.typed.value if index is None else self._offered[index].text
        if text.endswith("/") and self._offered:
            self.typed.value = text
            self.typed.action_end()
        else:
            self._open(text)

    @work(exclusive=True)
    async def _open(self, text: str) -> None:
        self._outcome.show(Text(f"Reading {brief(text)}…", theme.MUTED), resizes=True)
        gpu_isa = self._gpu_isa.value.strip() if self._gpu_isa.display else ""
        try:
            if any(offer.text == text for offer in self._shipped):
                document = open_document(text)
            else:
                facts = self.editor.selection.source_facts
                document = await in_child(open_document, text, self._trims, gpu_isa or None, facts)
            self.editor.open(document)
        except Error as error:
            self._outcome.show(error_text(error), resizes=True)
            if "--gpu-isa" in error.hint:
                self._gpu_isa.display = True
                self._gpu_isa.focus()
        else:
            self.finish(True)
