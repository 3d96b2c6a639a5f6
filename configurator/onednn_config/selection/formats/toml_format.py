"""The selection as a minimal preset."""

from onednn_config.selection.model import Resolution
from onednn_config.selection.presets import writer


def render(resolution: Resolution) -> str:
    return writer.dumps(resolution.selection)
