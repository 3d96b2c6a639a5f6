"""From a Selection to a Resolution. Needs no source tree."""

from onednn_config.selection.resolver.rules import at_full_speed, resolve, resolve_chosen

__all__ = ["at_full_speed", "resolve", "resolve_chosen"]
