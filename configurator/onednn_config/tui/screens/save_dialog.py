"""Save the selection as a preset. A failure is shown here, and the dialog stays."""

import os.path
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Button, Input

from onednn_config.tui.editing import Editor
from onednn_config.tui.editing.documents import typed_path
from onednn_config.tui.formatting.status import error_text
from onednn_config.tui.formatting.words import brief, plain
from onednn_config.tui.screens.dialogs import Dialog, Question, button
from onednn_config.tui.widgets.pane import Label
from onednn_config.util.errors import Error, InputError


class Save(Dialog[bool]):
    AUTO_FOCUS = "#path"

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        document = editor.document
        self._suggested = document.path or Path(f"{document.name}.toml")
        self._path = Input(plain(self._suggested), compact=True, id="path")
        self._description = Input(plain(editor.selection.description), compact=True)
        self._outcome = Label(id="outcome")

    def compose(self) -> ComposeResult:
        with self.frame("Save as a preset", "Enter saves · Esc closes"):
            yield Label("File")
            yield self._path
            yield Label("Description", id="description")
            yield self._description
            yield self._outcome
            with Horizontal(classes="buttons"):
                yield button("Save", "save")
                yield button("Cancel", "cancel")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "save":
            self.on_input_submitted()
        else:
            self.finish(None)

    def on_input_submitted(self) -> None:
        typed = self._path.value
        path = self._suggested if typed == plain(self._suggested) else typed_path(typed)
        if path.name in ("", "..") or typed.endswith("/"):
            self._show(InputError("that is not a file's name", "Give one, such as mine.toml."))
            return
        if not path.suffix and path != self._suggested:
            path = path.with_name(f"{path.name}.toml")
        if path == self.editor.document.path or not os.path.lexists(path):
            self._save(path)
            return
        question = Question(
            "Save", brief(f"{path} exists. Save over it?"), yes="Replace", no="Keep"
        )

        def answered(yes: bool | None) -> None:
            if yes:
                self.call_later(self._save, path)

        self.app.push_screen(question, answered)

    def _save(self, path: Path) -> None:
        typed = self._description.value
        # The field holds one line, so a description that was not edited is kept as it was.
        description = None if typed == plain(self.editor.selection.description) else typed
        try:
            self.editor.save(path, description)
        except Error as error:
            self._show(error)
        except OSError as error:
            self._show(InputError(f"cannot write {path}: {error.strerror}"))
        else:
            self.finish(True)

    def _show(self, error: Error) -> None:
        self._outcome.show(error_text(error), resizes=True)
