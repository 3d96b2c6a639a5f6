"""The source that an export came from, which its manifest records by checksum.

The manifest holds no path, so a tree or an archive that the user gave must be given again.
"""

from contextlib import suppress
from pathlib import Path

from onednn_config.selection import manifest
from onednn_config.selection.model import Selection
from onednn_config.upstream import source
from onednn_config.upstream.source import pins
from onednn_config.upstream.source.tree import folder_checksum
from onednn_config.util.errors import InputError

_FORGET = "To export from the usual source all the same, add --forget-source."


def pin_for(folder: Path, selection: Selection) -> str:
    """For a new export into `folder` with no --source: the checksum of the archive to take.

    It is empty where any will do. Refuses a source that could drop the patches of the last one.
    """
    if not (folder / "CMakeLists.txt").exists() and not (folder / "src").exists():
        return ""
    try:
        earlier = manifest.read_file(folder / manifest.MANIFEST_PATH)
    except InputError as error:
        raise InputError(
            f"{folder} no longer says which source it came from: {error.cause}",
            f"Name the source with --source DIR|ARCHIVE. {_FORGET}",
        ) from None
    release = selection.release.version
    is_pinned = any(pin.sha256 == earlier.sha256 for pin in pins.of(earlier.version))
    if is_pinned and not source.local_path(None):
        # One release may have two archives, of which only one can be downloaded here.
        with suppress(InputError):
            if release == earlier.version:
                return source.obtain(release, sha256=earlier.sha256).sha256
        return ""
    usual = source.find(release)
    if usual and earlier.sha256 in (usual.sha256, folder_checksum(usual.root)):
        return usual.sha256
    what = "folder" if earlier.origin == "folder" else "archive"
    raise InputError(
        f"{folder} was exported from another source, the {what} with the checksum "
        f"{earlier.sha256[:16]!r}, whose patches would be lost",
        f"Give that source again with --source DIR|ARCHIVE. {_FORGET}",
    )
