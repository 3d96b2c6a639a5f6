"""A resolution in the forms that people and other builds read."""

from onednn_config.selection.formats.command import command_line
from onednn_config.selection.formats.explanations import explain
from onednn_config.selection.formats.format_table import FORMATS, render, warnings

__all__ = ["FORMATS", "command_line", "explain", "render", "warnings"]
