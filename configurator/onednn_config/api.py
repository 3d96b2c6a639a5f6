"""The Python API: select, resolve, check, build and export. See docs/reference/python.md."""

import threading
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path

from onednn_config.builder import pipeline
from onednn_config.builder.pipeline import Built
from onednn_config.check import Report, check_tree
from onednn_config.export import exporter
from onednn_config.export.exporter import Exported
from onednn_config.selection import choices, consent, presets
from onednn_config.selection.model import BuildOptions, Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.selection.source_release import facts_of, resolve_for, with_release
from onednn_config.upstream import source as sources
from onednn_config.util.errors import Error, FailedError, InputError
from onednn_config.util.journal import Progress, ignore

__all__ = [
    "Built",
    "Error",
    "Exported",
    "FailedError",
    "InputError",
    "Progress",
    "Report",
    "Resolution",
    "Selection",
    "build",
    "check",
    "export",
    "resolve",
    "select",
]

_Path = str | PathLike[str]


def _path(name: _Path | None) -> Path | None:
    return None if name is None else Path(name)


def select(
    preset: _Path | None = None,
    *,
    like: _Path | None = None,
    source: _Path | None = None,
    **settings: object,
) -> Selection:
    """A preset with `settings` laid over it. They are named as the flags are; `with` is `with_`.

    With `source`, the selection is of that tree's release, and may name whatever the tree offers.
    """
    facts, replaced = facts_of(_path(source)), None
    if preset is None:
        base = Selection(source_facts=facts)
    else:
        base = presets.load(preset if isinstance(preset, str) else Path(preset), facts)
    if like is not None:
        from onednn_config.selection.like import apply

        base = apply(base, Path(like))
        replaced = base.onednn
    if isinstance(options := settings.get("options"), Mapping):
        settings["options"] = consent.given(options)
    chosen = choices.apply(base, {key.removesuffix("_"): value for key, value in settings.items()})
    if source is None:
        return chosen
    asked = settings.get("onednn")
    return with_release(chosen, Path(source), str(asked) if asked else None, replaced)


def check(selection: Selection, *, source: _Path | None = None) -> Report:
    """Compare a selection with the source's macros. The source is fetched if need be."""
    selection = with_release(selection, _path(source))
    tree = sources.obtain(resolve(selection).onednn, _path(source))
    return check_tree(resolve_for(selection, tree), tree)


def build(
    selection: Selection,
    out: _Path,
    *,
    source: _Path | None = None,
    wheel: bool = False,
    static: bool = False,
    jobs: int | None = None,
    use_cache: bool = True,
    launcher: str | None = None,
    debug_symbols: bool = False,
    lock: _Path | None = None,
    progress: Callable[[Progress], None] = ignore,
    cancel: threading.Event | None = None,
) -> Built:
    """Compile and verify a library, and put it in the folder `out`."""
    options = BuildOptions(
        source=_path(source),
        out=Path(out),
        wheel=wheel,
        static=static,
        jobs=jobs,
        use_cache=use_cache,
        launcher=launcher,
        debug_symbols=debug_symbols,
        lock=_path(lock),
    )
    return pipeline.build(selection, options, progress, cancel)


def export(
    selection: Selection, out: _Path, *, source: _Path | None = None, forget_source: bool = False
) -> Exported:
    """Write a trimmed source tree into the folder `out`."""
    options = BuildOptions(source=_path(source), out=Path(out))
    return exporter.export(selection, options, forget_source=forget_source)
