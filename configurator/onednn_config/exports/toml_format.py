"""The selection as a minimal preset."""

from onednn_config.model import Resolution
from onednn_config.presets import writing


def render(resolution: Resolution) -> str:
    return writing.dumps(resolution.selection)
