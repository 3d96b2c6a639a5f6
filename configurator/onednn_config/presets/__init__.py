"""Presets: selections as TOML files."""

from onednn_config.presets.reading import load, locate, name_of, shipped

__all__ = ["load", "locate", "name_of", "shipped"]
