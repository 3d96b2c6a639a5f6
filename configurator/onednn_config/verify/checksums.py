"""Hold a built folder's files to the checksums in its lock."""

from onednn_config import lockfile
from onednn_config.errors import InputError
from onednn_config.loading.child import FAILED, Finding
from onednn_config.manifest import Manifest
from onednn_config.verify.promise import NOT_RUN, OK

_NAME = "checksums"
_SHOWN = 5


def finding(built: Manifest) -> Finding:
    """It shows an accident. Whoever changes a file on purpose can change the lock too."""
    folder = built.carrier.resolve().parent.parent if built.carrier else built.folder
    own = folder / built.resolution.library_path(built.static)
    if not (folder / lockfile.LOCK_PATH).is_file() or own.resolve() != built.library.resolve():
        return Finding(_NAME, NOT_RUN, "not compared, since it has no lock.toml")
    try:
        lock = lockfile.read(folder)
    except InputError as error:
        return Finding(_NAME, FAILED, error.cause)
    if changed := lockfile.changed_files(folder, lock):
        more = f", and {len(changed) - _SHOWN} more" if changed[_SHOWN:] else ""
        return Finding(_NAME, FAILED, ", ".join(changed[:_SHOWN]) + more)
    return Finding(_NAME, OK, f"{len(lock.files)} files are as the lock has them")
