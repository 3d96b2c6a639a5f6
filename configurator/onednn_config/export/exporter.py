"""Export a trimmed source tree that a project can vendor, and check one that it has."""

import os
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.export import contents, inventory, origin, output_folder
from onednn_config.export.output_folder import PRESET
from onednn_config.plan.inputs import gather
from onednn_config.plan.planner import make_plan
from onednn_config.selection import presets
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.selection.presets import writer
from onednn_config.selection.source_release import facts_of, with_release
from onednn_config.util import paths
from onednn_config.util.errors import CancelledError
from onednn_config.util.journal import Journal, Progress, Reporter, ignore

__all__ = ["PRESET", "Exported", "differences", "export"]


@dataclass(frozen=True)
class Exported:
    path: Path
    files: int
    size_bytes: int
    notes: tuple[str, ...]


def _selection_in(folder: Path, source: Path | None) -> Selection | None:
    preset = folder / PRESET
    return presets.load(preset, facts_of(source)) if os.path.lexists(preset) else None


def _contents(
    selection: Selection, folder: Path, source: Path | None, forget_source: bool
) -> contents.Contents:
    pin = "" if source or forget_source else origin.pin_for(folder, selection)
    inputs = gather(with_release(selection, source), source, pin=pin)
    return contents.of(make_plan(inputs, Journal()), inputs.resolution, inputs.tree)


def export(
    selection: Selection,
    options: BuildOptions,
    report: Reporter = ignore,
    cancel: threading.Event | None = None,
    forget_source: bool = False,
) -> Exported:
    """Of `options`, only the source, the folder and the name count.

    `forget_source` lets the usual source replace an export that came from another.
    """
    out = options.out or Path("dist", f"{options.name}-source")
    output_folder.require_replaceable(out, output_folder.EXPORTED)
    earlier = _selection_in(out, options.source)
    report(Progress("planning"))
    made = _contents(selection, out, options.source, forget_source)
    preset = _edited_preset(out / PRESET, earlier, made.selection)
    if cancel and cancel.is_set():
        raise CancelledError("the export was cancelled")
    with output_folder.drafting(out, output_folder.EXPORTED) as draft:
        for name, data in made.files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
    if preset is not None:
        paths.write_atomic(out / PRESET, preset)
    return Exported(out, len(made.files), sum(map(len, made.files.values())), made.notes)


def _edited_preset(file: Path, earlier: Selection | None, wanted: Selection) -> str | None:
    """The user's preset with only what differs changed, or None if there is nothing to edit."""
    if earlier is None:
        return None
    if replace(earlier, onednn=earlier.release.version) == wanted:
        return None
    return writer.text_to_save(wanted, file)


def differences(
    selection: Selection, folder: Path, source: Path | None = None, forget_source: bool = False
) -> list[str]:
    """How `folder` differs from a fresh export. Line ends and other people's files do not count."""
    output_folder.require_kind(folder, output_folder.EXPORTED)
    wanted = _contents(selection, folder, source, forget_source).files
    found = []
    for name in sorted(wanted.keys() - {PRESET}):
        if not (folder / name).is_file():
            found.append(f"missing  {name}")
        elif (folder / name).read_bytes().splitlines() != wanted[name].splitlines():
            found.append(f"differs  {name}")
    left = dict(inventory.recorded(folder)).keys() - wanted.keys()
    return found + [f"unneeded {name}" for name in sorted(left) if (folder / name).exists()]
