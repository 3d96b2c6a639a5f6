"""Import what a program printed under ONEDNN_VERBOSE."""

from onednn_config.selection.importers.verbose.distinct import problems
from onednn_config.selection.importers.verbose.importer import selection_of
from onednn_config.selection.importers.verbose.scanner import Tally, scan

__all__ = ["Tally", "problems", "scan", "selection_of"]
