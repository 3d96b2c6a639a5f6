"""Hold the resolver to oneDNN's own registration macros, by preprocessing them with pcpp."""

from onednn_config.check.checker import check_header, check_tree, release_of_header
from onednn_config.check.lists import Entry, ImplList
from onednn_config.check.report import Report

__all__ = ["Entry", "ImplList", "Report", "check_header", "check_tree", "release_of_header"]
