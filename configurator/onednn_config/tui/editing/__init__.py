"""Editing a selection row by row, with undo. Nothing here knows of a screen."""

from onednn_config.tui.editing.changes import Refused
from onednn_config.tui.editing.documents import Document
from onednn_config.tui.editing.editor import Editor
from onednn_config.tui.editing.marks import Mark
from onednn_config.tui.editing.rows import Row
from onednn_config.tui.editing.submenus import Submenu

__all__ = ["Document", "Editor", "Mark", "Refused", "Row", "Submenu"]
