"""Editing a selection row by row, with undo. Nothing here knows of a screen."""

from onednn_config.editing.changes import Refused
from onednn_config.editing.documents import Document
from onednn_config.editing.editor import Editor
from onednn_config.editing.marks import Mark
from onednn_config.editing.rows import Row
from onednn_config.editing.submenus import Submenu

__all__ = ["Document", "Editor", "Mark", "Refused", "Row", "Submenu"]
