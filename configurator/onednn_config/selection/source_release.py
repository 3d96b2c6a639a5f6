"""Give a selection the release of the source tree that it will be built from."""

from dataclasses import replace
from pathlib import Path

from onednn_config.selection import typed
from onednn_config.selection.model import Selection
from onednn_config.upstream import source
from onednn_config.upstream.source import options
from onednn_config.upstream.source.tree import read_version
from onednn_config.util.errors import InputError


def with_release(selection: Selection, given: Path | None, asked: str | None = None) -> Selection:
    """`selection`, with the release of the given or vendored source if there is one.

    `asked` is a release or a series that the user named, which the source must then be.
    """
    local = source.local_path(given)
    if local is None:
        return selection
    root = local if local.is_dir() else source.obtain("", local).root
    version = read_version(root)
    if asked and not f"{version}.".startswith(f"{typed.version('onednn', asked)}."):
        raise InputError(
            f"{local} is oneDNN {version}, not {asked}",
            f"Leave out --onednn, or name a source of {asked} with --source.",
        )
    options.require_declared(dict(selection.options), root, version)
    return replace(selection, onednn=version)
