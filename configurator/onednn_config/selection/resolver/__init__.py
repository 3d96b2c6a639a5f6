"""From a Selection to a Resolution. Needs no source tree."""

from onednn_config.selection.resolver.rules import resolve

__all__ = ["resolve"]
