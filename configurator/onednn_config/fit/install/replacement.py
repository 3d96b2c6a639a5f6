"""The files that a built library replaces in a folder, if it serves all that load them."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from onednn_config.fit.scan import scanner
from onednn_config.fit.scan.scanner import Copy, Scan
from onednn_config.machine import elf
from onednn_config.machine.target import OPENMP_LIBRARY
from onednn_config.selection import like
from onednn_config.selection.manifest import Manifest
from onednn_config.upstream.catalog import parse_version
from onednn_config.util import process
from onednn_config.util.errors import FailedError, InputError
from onednn_config.verify import binaries
from onednn_config.verify.loader.child import FAILED


@dataclass(frozen=True)
class Replacement:
    copies: list[Copy]
    notes: list[str]
    found: Scan


def checked(built: Manifest, folder: Path, title: Path) -> Replacement:
    """Raises FailedError if a binary in `folder` could not run on it. Errors call that `title`."""
    if built.static or not built.resolution.target.is_elf:
        raise InputError(
            f"{built.folder} holds no shared library for Linux",
            "Build it --like the library that it is to replace, and without --static.",
        )
    found, soname = scanner.scan([folder], opens_wheels=False), built.resolution.soname
    # The built folder may lie in the one that is scanned.
    others = [copy for copy in found.copies if copy.path != built.library.resolve()]
    if not (copies := [copy for copy in others if copy.soname == soname]):
        raise _nothing_to_replace(title, soname, others)
    users = sorted({user for copy in copies for user in copy.loaded_by})
    findings = list(binaries.findings(built, users))
    faults = [f"{each.name}: {each.detail}" for each in findings if each.status == FAILED]
    faults += (fault for copy in copies for fault in _unlike(built, copy))
    faults += _unmet_needs(built, found)
    if faults:
        listed = "\n".join(dict.fromkeys(faults)).replace(str(folder.resolve()), str(title))
        raise FailedError(f"{built.library} cannot serve {title}, so nothing was changed", listed)
    notes = [
        *found.notes,
        f"It was checked against each binary that loads it: {len(users)} in all.",
    ]
    notes += (note for copy in copies for note in _differences(built, copy))
    return Replacement(copies, list(dict.fromkeys(notes)), found)


def _nothing_to_replace(title: Path, soname: str, others: list[Copy]) -> InputError:
    if shared := [copy for copy in others if copy.soname]:
        return InputError(
            f"the oneDNN in {title} is called {shared[0].soname}, and this one {soname}",
            f"Build it again with --soname {shared[0].soname}, or --like that library.",
        )
    return InputError(
        f"{title} has no shared oneDNN{', only static copies' * bool(others)}",
        "`onednn-config scan` shows what it has, and what to do.",
    )


def _unlike(built: Manifest, copy: Copy) -> Iterator[str]:
    """What the original has that programs rely on, though no symbol shows it."""
    with elf.opened(copy.path) as original, elf.opened(built.library) as ours:
        if original.machine != ours.machine:
            yield f"{copy.path} is for {original.machine}: build with its --target"
            return
        runtimes = [next(filter(OPENMP_LIBRARY.fullmatch, b.needed), "") for b in (original, ours)]
    if (threading := like.settings_of(copy.path)["threading"]) not in (
        None,
        built.selection.threading,
    ):
        yield f"{copy.path} runs on {threading}: add --threading {threading}"
    elif all(runtimes) and runtimes[0] != runtimes[1]:
        yield f"{copy.path} uses {runtimes[0]}: add --openmp-runtime {runtimes[0]}"


def _unmet_needs(built: Manifest, found: Scan) -> Iterator[str]:
    """A root folder or a conda environment has its own C and C++ libraries, which may be older."""
    with elf.opened(built.library) as ours:
        machine, needs = ours.machine, ours.needed_versions
    for name in dict(needs):
        offers = []
        for file in found.by_name.get(name, ()):
            # A link into the root, such as /lib/libc.so.6, would lead to this machine's own file.
            if file.is_file() and not (file.is_symlink() and file.readlink().is_absolute()):
                with suppress(InputError), elf.opened(file) as library:
                    offers += [(file, library.defined_versions)] * (library.machine == machine)
        wanted = {version for needed, version in needs if needed == name}
        if offers and not any(wanted <= versions for _, versions in offers):
            file, versions = offers[0]
            yield (
                f"{file} lacks {', '.join(sorted(wanted - versions))}: build with a compiler for "
                "that system, as docs/reference/shipping.md shows"
            )


def _differences(built: Manifest, copy: Copy) -> Iterator[str]:
    if copy.release and parse_version(copy.release) != parse_version(built.version):
        yield f"The original is oneDNN {copy.release}, and this is {built.version}."
    with elf.opened(copy.path) as original:
        if original.identity().gpu_runtime and not built.resolution.has_gpu:
            yield "The original has a GPU engine, and this has none. --gpu-isa adds one."


def write(built: Manifest, original: Path, out: Path) -> None:
    """Make `out`, with the original's mode, and its run path to find the same libraries by."""
    with elf.opened(original) as old, elf.opened(built.library) as ours:
        run_path = ":".join(filter(None, (old.run_path, ours.run_path))) if old.run_path else ""
    shutil.copyfile(built.library, out)
    if (
        run_path
        and (done := process.run(["patchelf", "--set-rpath", run_path, str(out)])).returncode
    ):
        raise FailedError(f"patchelf cannot give {built.library} a run path", done.stderr[-500:])
    shutil.copymode(original, out)
