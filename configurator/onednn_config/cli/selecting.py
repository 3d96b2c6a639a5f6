"""The selection flags that most commands share."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from onednn_config import choices, presets, settings, typed
from onednn_config.model import Selection
from onednn_config.settings import Setting


def add_flags(parser: "argparse._ActionsContainer", rows: Iterable[Setting]) -> None:
    for row in rows:
        if not row.flag:
            continue
        names = (row.flag, *row.short_flags)
        if row.parse is typed.switch:
            action = "store_false" if row.flag.startswith("--no-") else "store_true"
            parser.add_argument(*names, dest=row.key, action=action, help=row.help)
            continue
        kinds: dict[object, type] = {typed.path: Path, typed.count: int}
        parser.add_argument(
            *names,
            dest=row.key,
            action="append" if row.many else "store",
            type=kinds.get(row.parse, str),
            metavar=row.metavar,
            help=row.help,
        )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("selection", "a preset, then flags that override it")
    add_flags(group, settings.OF_SELECTION)


def flags_of(args: argparse.Namespace) -> dict[str, Any]:
    """The selection flags, as `choices.apply` takes them."""
    said = {row.key: getattr(args, row.key) for row in settings.SELECTING if row.flag}
    return said | {"options": typed.assignments(args.options or [])}


def overridden(base: Selection, args: argparse.Namespace) -> Selection:
    """`base` with the flags laid over it."""
    return choices.apply(base, flags_of(args))


def selection_of(args: argparse.Namespace) -> Selection:
    """The preset and flags, with the release of the source if one is given or vendored."""
    from onednn_config import source

    selection, release = Selection() if args.preset is None else presets.load(args.preset), None
    if args.like:
        from onednn_config import like

        selection = like.apply(selection, args.like)
        release = selection.onednn
    return source.with_release(overridden(selection, args), args.source, args.onednn or release)


def preset_name(args: argparse.Namespace) -> str:
    """What the default output folder is called."""
    return "custom" if args.preset is None else presets.name_of(presets.locate(args.preset))
