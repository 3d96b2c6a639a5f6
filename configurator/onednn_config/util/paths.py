"""Where things live, and how files are written."""

import errno
import os
from pathlib import Path

from onednn_config.util.errors import InputError

CACHE_VARIABLE = "ONEDNN_CONFIG_CACHE"
PACKAGE_DIR = Path(__file__).resolve().parent.parent


def require_no_loop(path: Path) -> None:
    try:
        path.stat()
    except (OSError, ValueError) as error:  # Whoever uses the path reports any other fault.
        if getattr(error, "errno", None) == errno.ELOOP:
            raise InputError(
                f"{path} leads into a loop of symbolic links",
                "Repair or remove the link, or give another path.",
            ) from None


def resolved(path: Path) -> Path:
    """`Path.resolve`, whose answer to a loop of links differs between releases of Python."""
    real = Path(os.path.realpath(path))
    for each in (path, real):
        require_no_loop(each)
    return real


def expanded(name: str | Path) -> Path:
    """`Path.expanduser`, but an unknown ~user stays as it is, and is no exception."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def data_dir() -> Path:
    """The folder with presets/, cmake/ and third_party/: the checkout, or a wheel's copy."""
    installed = PACKAGE_DIR / "data"
    return installed if installed.is_dir() else PACKAGE_DIR.parent.parent


def tool_version() -> str:
    """Read from the project's file, since pip builds a library before the tool is installed."""
    import tomllib

    return str(tomllib.loads((data_dir() / "pyproject.toml").read_text())["project"]["version"])


def cache_dir() -> Path:
    """The per-user cache. Its folders are cache.AREAS."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return resolved(expanded(chosen))
    import platformdirs

    return platformdirs.user_cache_path("onednn-config")


def write_atomic(path: Path, text: str) -> None:
    """Replace `path` with `text` whole or not at all. A file that already holds it is untouched."""
    data = text.encode()
    target = resolved(path)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        existed = target.exists()
        if existed and not (target.is_file() or target.is_dir()):
            target.write_bytes(data)  # A pipe or a device is written to, never replaced.
            return
        if existed and target.read_bytes() == data:
            return
        try:
            draft.write_bytes(data)
            if existed:
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            target.write_bytes(data)  # A file that is mounted into a container cannot be replaced.
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}",
            "Name a file in a folder that exists, has room and that you may write to.",
        ) from error


def digest(*parts: object) -> str:
    """A short name for a file or folder in the cache, from all that its content depends on."""
    import hashlib

    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def checksum(file: Path) -> str:
    import hashlib

    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def copy_tree(origin: Path, copy: Path, skipped: tuple[str, ...] = ()) -> None:
    """Copy a folder, and stop at the first error where shutil would list them all."""
    import shutil

    copy.mkdir(parents=True)
    for entry in origin.iterdir():
        if entry.name not in skipped:
            if entry.is_dir():
                copy_tree(entry, copy / entry.name, skipped)
            else:
                shutil.copy2(entry, copy)
