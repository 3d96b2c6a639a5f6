"""Presets: selections as TOML files."""

from onednn_config.presets.reading import load, locate, shipped

__all__ = ["load", "locate", "shipped"]
