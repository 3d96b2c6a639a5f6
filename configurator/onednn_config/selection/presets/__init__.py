"""Presets: selections as TOML files."""

from onednn_config.selection.presets.reader import load, locate, name_of, shipped

__all__ = ["load", "locate", "name_of", "shipped"]
