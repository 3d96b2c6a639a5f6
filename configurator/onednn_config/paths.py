"""Where things live, and how files are written."""

import os
from pathlib import Path

from onednn_config.errors import InputError

CACHE_VARIABLE = "ONEDNN_CONFIG_CACHE"
PACKAGE_DIR = Path(__file__).resolve().parent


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
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("onednn-config")


def write_atomic(path: Path, text: str) -> None:
    """Replace `path` with `text` whole or not at all. A file that already holds it is untouched."""
    data = text.encode()
    target = path.resolve()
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
