"""`diff`: compare two presets or built folders."""

import argparse

from onednn_config.selection import presets
from onednn_config.selection.formats.differences import compare
from onednn_config.selection.model import Resolution
from onednn_config.selection.resolver import resolve
from onednn_config.util.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    for name, metavar in (("old", "A"), ("new", "B")):
        parser.add_argument(
            name, metavar=metavar, help="a preset's name or file, or a built folder"
        )


def _side(name: str) -> tuple[Resolution, dict[str, str]]:
    """The resolution behind `name`, and what only a built folder can tell."""
    path = presets.locate(name)
    if not path.is_dir():
        selection = presets.load(path)
        try:
            return resolve(selection), {}
        except InputError as error:
            raise InputError(f"{name}: {error.cause}", error.hint) from error
    from onednn_config.selection import manifest

    built = manifest.read(path)
    facts = {
        "library": "static" if built.static else "shared",
        "size": f"{built.library.stat().st_size:,} bytes",
    }
    return built.resolution, facts


def run(args: argparse.Namespace) -> int:
    (old, old_facts), (new, new_facts) = _side(args.old), _side(args.new)
    if not (old_facts and new_facts):
        old_facts = new_facts = {}
    print("\n".join(compare(old, new, old_facts, new_facts)) or "No differences.")
    return 0
