"""The `onednn-config build` command that gives a selection."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from onednn_config.selection import presets, settings, typed
from onednn_config.selection.model import TABLES, TRIM_OF, Selection
from onednn_config.selection.presets import difference, reader
from onednn_config.upstream import catalog
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import InputError

_BUILD = ("onednn-config", "build")
_FLAG = {setting.key: setting.flag for setting in (*settings.OF_SELECTION, *settings.BUILDING)}
_FEATURES = tuple(feature.name for feature in catalog.FEATURES)
_OWN_FLAG = tuple(
    field
    for field in reader.SETTINGS.values()
    if field not in ("description", *_FEATURES, *difference.MEMBERSHIP, *TABLES)
)


def _untrimmed(base: Selection, wanted: Selection) -> list[str] | None:
    """What to give --untrim to get the trims of `wanted`, or None if that cannot give them."""
    before, after = (
        {(key, *trim) for key in TRIM_OF.values() for trim in getattr(each, key)}
        for each in (base, wanted)
    )
    lifted = {primitive for _, primitive, _ in before - after}
    return sorted(lifted) if after == {trim for trim in before if trim[1] not in lifted} else None


def _flag_lists(base: Selection, wanted: Selection) -> Iterator[list[str]]:
    """Each way in which flags turn `base` into `wanted`, the description aside."""
    changed = [f for f in (*_OWN_FLAG, *_FEATURES) if getattr(base, f) != getattr(wanted, f)]
    options, untrimmed = dict(wanted.options), _untrimmed(base, wanted)
    if (
        any(
            field not in ("dtypes", "post_ops") and getattr(wanted, field) is None
            for field in changed
        )
        or any(name not in options for name, _ in base.options)
        or untrimmed is None
        or base.picks != wanted.picks
    ):
        # No flag takes these back. `--without blas` is not the way back from `--with blas`.
        return
    for membership in difference.memberships(base, wanted):
        said = {key: typed.words(key, names) for key, names in membership.items()}
        for field in changed:
            if field in _FEATURES:
                said.setdefault("with" if getattr(wanted, field) else "without", []).append(field)
            else:
                said[field] = typed.words(field, difference.spelling(wanted, field))
        if untrimmed:
            said["untrim"] = untrimmed
        # The table's order keeps each flag in its place while the selection changes.
        flags = [w for key in _FLAG if key in said for w in (_FLAG[key], ",".join(said[key]))]
        for name, value in wanted.options:
            if (name, value) not in base.options:
                flags += [_FLAG["options"], f"{name}={value}"]
        yield flags


def _path_word(path: Path) -> str:
    """A path that is taken neither for a flag nor for someone's home folder."""
    return str(path.absolute() if str(path).startswith(("-", "~")) else path)


def _preset_word(file: Path) -> str:
    if name := next((name for name, each in presets.shipped().items() if each == file), None):
        return name
    word = _path_word(file)
    return word if "/" in word or word.lower().endswith(".toml") else f"./{word}"


def _bases(preset: Path | None, facts: Release | None) -> Iterator[tuple[list[str], Selection]]:
    """What the flags may be laid over, best first. The file is read as `build` would read it."""
    try:
        # A pipe has been read once already, and would block or give nothing.
        if preset and (preset.is_file() or preset.is_dir()):
            yield [_FLAG["preset"], _preset_word(preset)], presets.load(preset, facts)
    except (InputError, OSError):
        pass  # The file is no longer a preset, so the flags say everything.
    yield [], Selection()


def command_line(
    selection: Selection,
    *,
    preset: Path | None = None,
    source: Path | None = None,
    jobs: int | None = None,
) -> str:
    """A command for a POSIX shell: `preset`, and the flags that turn it into `selection`.

    If no flag can undo something in `preset`, the command does without it. What has no flag at
    all is piped in as a preset.
    """
    how = [_FLAG["source"], _path_word(source)] if source else []
    how += [_FLAG["jobs"], str(jobs)] if jobs else []
    for start, base in _bases(preset, selection.source_facts):
        # A source says its own release, which need not be one that --onednn can download.
        wanted = replace(selection, onednn=base.onednn) if source else selection
        if commands := [[*_BUILD, *start, *flags, *how] for flags in _flag_lists(base, wanted)]:
            return min(map(shlex.join, commands), key=len)
    from onednn_config.selection.presets import writer

    text = writer.dumps(replace(selection, onednn=None) if source else selection)
    build = shlex.join([*_BUILD, _FLAG["preset"], "/dev/stdin", *how])
    return f"printf '%s\\n' {shlex.join(filter(None, text.splitlines()))} | {build}"
