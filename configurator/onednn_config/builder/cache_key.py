"""A name for a saved copy of the cache, as CI services want one."""

from collections.abc import Sequence
from pathlib import Path

from onednn_config.builder import build_lock
from onednn_config.machine import compilers
from onednn_config.plan.inputs import toolchain_for
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import source
from onednn_config.upstream.source import pins
from onednn_config.util import paths


def of(selections: Sequence[Selection], given: Path | None, debug_symbols: bool = False) -> str:
    """Keys that differ only in their last part share objects. Nothing is downloaded."""
    compilers.require_linux("cache key")
    grounds, chosen = set(), set()
    for resolution in map(resolve, selections):
        tools = build_lock.tools_of(toolchain_for(resolution))
        if source.local_path(given):
            checksums = [source.obtain(resolution.onednn, given).sha256]
        else:
            checksums = [pin.sha256 for pin in pins.of(resolution.onednn)]
        grounds.add(paths.digest(checksums, tools["toolchain"], tools["environment"]))
        described = vars(resolution.selection) | {"description": "", "onednn": resolution.onednn}
        chosen.add(paths.digest(described, tools["tool"], debug_symbols))
    return f"onednn-config-{paths.digest(sorted(grounds))}-{paths.digest(sorted(chosen))}"
