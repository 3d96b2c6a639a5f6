"""Write a copy of a wheel that holds a built library in its original's place."""

import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from itertools import product
from pathlib import Path

from onednn_config.builder import portability
from onednn_config.fit.install import platform_tag, replacement
from onednn_config.fit.scan.scanner import require_unpackable
from onednn_config.machine import elf
from onednn_config.selection.manifest import Manifest
from onednn_config.util import paths, process
from onednn_config.util.amounts import megabytes
from onednn_config.util.errors import InputError

_LABEL = "onednn"
_EARLIER_LABEL = re.compile(rf"\.?{_LABEL}\.h[0-9a-f]{{8}}$")
_TAG = re.compile(r"^Tag:.*\n", re.M)


def install(built: Manifest, wheel: Path, out: Path, say: Callable[[str], None]) -> str:
    """`out` is a folder, or a name in one. Gives a line that says what was written."""
    folder = out.parent if out.suffix == ".whl" and not out.is_dir() else out
    with elf.reading(wheel, "wheel", "Download it again."), zipfile.ZipFile(wheel) as archive:
        require_unpackable(wheel, archive)
    folder.mkdir(parents=True, exist_ok=True)
    # Beside the result, which can then be renamed into its place.
    with tempfile.TemporaryDirectory(prefix=".onednn-config-", dir=folder) as scratch:
        _run_wheel(wheel, "unpack", wheel.absolute(), "--dest", scratch)
        (root,) = Path(scratch).resolve().iterdir()
        found, available = replacement.checked(built, root, wheel), set[str]()
        for note in found.notes:
            say(note.replace(str(root), str(wheel)))
        for copy in found.copies:
            available.update(portability.of(copy.path).libraries)
            replacement.write(built, copy.path, draft := Path(scratch, "library"))
            shutil.move(draft, copy.path)
        _retag(root, wheel, portability.of(built.library), {*available, *found.found.by_name}, say)
        local = f"--local-version={_local_version(root, built)}"
        _run_wheel(wheel, "pack", root, local, "--dest-dir", scratch)
        (packed,) = Path(scratch).glob("*.whl")
        if folder != out and out.name != packed.name:
            say(
                f"pip requires a wheel's name to give its version and tags, so it is {packed.name}."
            )
        before = wheel.stat().st_size
        written = packed.replace(folder / packed.name)
    return f"{written}: {megabytes(written.stat().st_size)}, was {megabytes(before)}"


def _run_wheel(wheel: Path, *words: object) -> None:
    """Unpacking checks each file against the RECORD, and packing writes a new one."""
    done = process.run([sys.executable, "-m", "wheel", *map(str, words)])
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2][:300]
        raise InputError(
            f"cannot {words[0]} {wheel}: {said}",
            "Download it again, and keep the name that it has.",
        )


def _local_version(root: Path, built: Manifest) -> str:
    """The wheel's own, such as `cpu`, and a part that differs with the library."""
    own = _EARLIER_LABEL.sub("", root.name.partition("+")[2])
    return ".".join(filter(None, (own, _LABEL, f"h{paths.checksum(built.library)[:8]}")))


def _retag(
    root: Path,
    wheel: Path,
    needs: portability.Needs,
    available: set[str],
    say: Callable[[str], None],
) -> None:
    """The tags are those of the wheel's name, which pip goes by. Its WHEEL file may say less."""
    pythons, abis, before = (part.split(".") for part in wheel.stem.split("-")[-3:])
    if (after := platform_tag.still_true(before, needs, available)) != before:
        say(f"The platform is now {'.'.join(after)}: the library {portability.summary(needs)}.")
    tags = "".join(f"Tag: {'-'.join(each)}\n" for each in product(pythons, abis, after))
    for file in root.glob("*.dist-info/WHEEL"):
        file.write_text(_TAG.sub("", file.read_text().rstrip("\n") + "\n") + tags)
