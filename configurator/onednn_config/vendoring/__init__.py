"""Export a trimmed source tree that a project can vendor, and check one that it has."""

import shutil
import tempfile
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config import pipeline, presets
from onednn_config.errors import CancelledError, InputError
from onednn_config.model import BuildOptions, Progress, Selection
from onednn_config.pipeline import publishing
from onednn_config.pipeline.journal import Reporter
from onednn_config.pipeline.publishing import PRESET
from onednn_config.vendoring import contents

__all__ = ["PRESET", "Exported", "differences", "export", "selection_in"]


@dataclass(frozen=True)
class Exported:
    path: Path
    files: int
    size_bytes: int
    notes: tuple[str, ...]


def selection_in(folder: Path) -> Selection | None:
    return presets.load(folder / PRESET) if (folder / PRESET).is_file() else None


def _contents(selection: Selection, source: Path | None) -> contents.Contents:
    if dict(selection.options).get("ONEDNN_BLAS_VENDOR", "NONE").upper() != "NONE":
        raise InputError(
            "an export cannot link to another BLAS", "Remove the option ONEDNN_BLAS_VENDOR."
        )
    return contents.of(*pipeline.portable_plan(selection, source))


def export(
    selection: Selection,
    options: BuildOptions,
    report: Reporter = pipeline.ignore,
    cancel: threading.Event | None = None,
) -> Exported:
    """Of `options`, only the source, the folder and the name count."""
    out = options.out or Path("dist", f"{options.name}-source")
    publishing.require_replaceable(out)
    earlier = selection_in(out)
    report(Progress("planning"))
    made = _contents(selection, options.source)
    if cancel and cancel.is_set():
        raise CancelledError("the export was cancelled")
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as scratch:
        draft = Path(scratch, "draft")
        for name, data in made.files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
            # With its old time, the parent's build does not compile the file again.
            if (target / name).is_file() and (target / name).read_bytes() == data:
                shutil.copystat(target / name, draft / name)
        publishing.add_checksums(draft)
        # The user's own file, with its comments, stays while it says the same.
        is_same = earlier is not None and replace(earlier, onednn=made.release) == made.selection
        publishing.swap_in(draft, out, keep_preset=is_same)
    return Exported(out, len(made.files), sum(map(len, made.files.values())), made.notes)


def differences(selection: Selection, folder: Path, source: Path | None = None) -> list[str]:
    """How `folder` differs from a fresh export. Line ends and other people's files do not count."""
    wanted = _contents(selection, source).files
    found = []
    for name in sorted(wanted.keys() - {PRESET}):
        if not (folder / name).is_file():
            found.append(f"missing  {name}")
        elif (folder / name).read_bytes().splitlines() != wanted[name].splitlines():
            found.append(f"differs  {name}")
    left = publishing.checksums(folder).keys() - wanted.keys()
    return found + [f"unneeded {name}" for name in sorted(left) if (folder / name).exists()]
