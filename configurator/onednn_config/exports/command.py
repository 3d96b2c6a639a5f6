"""The shortest `onednn-config build` command that gives a selection."""

import functools
import shlex
from collections.abc import Iterator

from onednn_config import catalog, presets, typed
from onednn_config.model import TABLES, TRIM_OF, Selection
from onednn_config.presets import difference, reading

_BUILD = ("onednn-config", "build")
_FEATURES = tuple(feature.name for feature in catalog.FEATURES)
_OWN_FLAG = tuple(
    field
    for field in reading.SETTINGS.values()
    if field not in ("description", *_FEATURES, *difference.MEMBERSHIP, *TABLES)
)


@functools.cache
def _shipped() -> dict[str, Selection]:
    return {name: presets.load(file) for name, file in presets.shipped().items()}


def _flag_lists(base: Selection, wanted: Selection) -> Iterator[list[str]]:
    """Each way in which flags turn `base` into `wanted`, the description aside."""
    changed = [f for f in (*_OWN_FLAG, *_FEATURES) if getattr(base, f) != getattr(wanted, f)]
    options = dict(wanted.options)
    if (
        any(field != "dtypes" and getattr(wanted, field) is None for field in changed)
        or any(name not in options for name, _ in base.options)
        or any(getattr(base, key) != getattr(wanted, key) for key in TRIM_OF.values())
    ):
        return  # No flag takes these back.
    for membership in difference.memberships(base, wanted):
        said = {key: typed.words(key, names) for key, names in membership.items()}
        for field in changed:
            if field in _FEATURES:
                said.setdefault("with" if getattr(wanted, field) else "without", []).append(field)
            else:
                said[field] = typed.words(field, difference.spelling(wanted, field))
        flags = [w for key, v in said.items() for w in (f"--{key.replace('_', '-')}", ",".join(v))]
        for name, value in wanted.options:
            if (name, value) not in base.options:
                flags += ["--option", f"{name}={value}"]
        yield flags


def command_line(selection: Selection) -> str:
    """A command for a POSIX shell. What has no flag is piped in as a preset."""
    bases = {(): Selection()} | {("--preset", name): base for name, base in _shipped().items()}
    commands = [
        shlex.join([*_BUILD, *preset, *flags])
        for preset, base in bases.items()
        for flags in _flag_lists(base, selection)
    ]
    if commands:
        return min(commands, key=len)
    from onednn_config.presets import writing

    lines = [line for line in writing.dumps(selection).splitlines() if line]
    return f"printf '%s\\n' {shlex.join(lines)} | {' '.join(_BUILD)} --preset /dev/stdin"
