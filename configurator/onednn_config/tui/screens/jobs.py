"""The dialog that sets the job count."""

from textual.app import ComposeResult
from textual.widgets import Input

from onednn_config.tui.editing import Editor
from onednn_config.tui.formatting.status import error_text
from onednn_config.tui.job_count import read_jobs
from onednn_config.tui.screens.dialogs import Dialog
from onednn_config.tui.widgets.pane import Label
from onednn_config.util.errors import Error


class Jobs(Dialog[bool]):
    AUTO_FOCUS = "Input"

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self._outcome = Label(id="outcome")

    def compose(self) -> ComposeResult:
        with self.frame("Jobs", "Enter sets · Esc closes"):
            yield Label(
                "How many compilers may run at once? Leave it empty for one on each core, as far "
                "as the memory goes.",
                id="lead",
            )
            yield Input(str(self.editor.jobs or ""), placeholder="automatic", compact=True)
            yield self._outcome

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.editor.use_jobs(read_jobs(event.value))
        except Error as error:
            self._outcome.show(error_text(error), resizes=True)
        else:
            self.finish(True)
