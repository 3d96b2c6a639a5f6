"""The selection flags that most commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from onednn_config.selection import choices, consent, presets, settings, typed
from onednn_config.selection.model import Selection
from onednn_config.selection.settings import Setting
from onednn_config.selection.source_release import facts_of, with_release
from onednn_config.util.errors import InputError


class _LastPreset(argparse.Action):
    def __call__(
        self, _: object, args: argparse.Namespace, value: object, flag: object = None
    ) -> None:
        if getattr(args, self.dest) is not None:
            way = "`build --presets A,B` builds several."
            print(f"note: only the last --preset is used. {way}", file=sys.stderr)
        setattr(args, self.dest, value)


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
            action="append" if row.many else _LastPreset if row is settings.PRESET else "store",
            type=kinds.get(row.parse, str),
            metavar=row.metavar,
            help=row.help,
        )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("selection", "a preset, then flags that override it")
    add_flags(group, settings.OF_SELECTION)


def add_several(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--presets",
        action="append",
        metavar="A,B",
        help="several presets, each with the other flags laid over it",
    )


def for_each_preset(args: argparse.Namespace) -> list[argparse.Namespace]:
    """The arguments, once for each of --presets."""
    if args.presets is None:
        return [args]
    names = [name.strip() for listed in args.presets for name in listed.split(",") if name.strip()]
    if args.preset is not None or not names:
        cause = "--preset and --presets are both given" if names else "--presets names none"
        raise InputError(cause, "Write it as in --presets inference-matmul,mine.toml.")
    return [argparse.Namespace(**vars(args) | {"preset": name}) for name in names]


def any_given(args: argparse.Namespace, add: Callable[[argparse.ArgumentParser], None]) -> bool:
    """Whether any of the flags that `add` adds was given."""
    add(flags := argparse.ArgumentParser())
    return any(getattr(args, name) != unset for name, unset in vars(flags.parse_args([])).items())


def flags_of(args: argparse.Namespace) -> dict[str, Any]:
    """The selection flags, as `choices.apply` takes them."""
    said = {row.key: getattr(args, row.key) for row in settings.SELECTING if row.flag}
    return said | {"options": consent.given(typed.assignments(args.options or []))}


def overridden(base: Selection, args: argparse.Namespace) -> Selection:
    """`base` with the flags laid over it."""
    return choices.apply(base, flags_of(args))


def selection_of(args: argparse.Namespace) -> Selection:
    """The preset and flags, with the release of the source if one is given or vendored."""
    facts, release = facts_of(args.source), None
    selection = Selection(source_facts=facts)
    if args.preset is not None:
        selection = presets.load(args.preset, facts)
    if args.like:
        from onednn_config.selection import like

        selection = like.apply(selection, args.like)
        release = selection.onednn
    return with_release(overridden(selection, args), args.source, args.onednn, release)


def preset_name(args: argparse.Namespace) -> str:
    """What the default output folder is called."""
    return "custom" if args.preset is None else presets.name_of(presets.locate(args.preset))
