"""Import build flags: CMake options in any form, a dnnl_config.h, or Bazel substitutions."""

import re

from onednn_config import choices
from onednn_config.errors import InputError
from onednn_config.importers.finding import Imported, Request
from onednn_config.importers.flags import defines, options, settings, stock
from onednn_config.importers.streams import Input
from onednn_config.model import Resolution, Selection
from onednn_config.presets import reading
from onednn_config.resolve import resolve

_PRESET_LINE = re.compile(r"^[ \t]*+# onednn-config:([^\n]*+)", re.MULTILINE)
"""An export carries its preset in such comments, for what stock flags cannot say."""


def read(source: Input, request: Request) -> Imported | None:
    text = source.text()
    notes: list[str] = []
    exported = _exported(text, notes)
    release = exported.selection.onednn if exported else None
    if macros := defines.find(text):
        given = defines.as_options(macros)
        release = release or defines.release(macros)
        unchanged = exported and _same(given, _as_substitutions(exported))
    elif settings.OPTION.search(text) and (found := settings.find(text)):
        before = {options.GROUP_NORM: "OFF"} | exported.cmake if exported else {}
        given = options.settle(found, before, notes)
        if not given:
            return None
        unchanged = exported and _same({options.GROUP_NORM: "OFF"} | given, before)
    else:
        return None
    if exported and unchanged:
        selection = exported.selection
        return Imported(
            selection, dict.fromkeys(selection.primitives or (), "chosen in the export")
        )
    if exported:
        notes.append(
            "The flags were edited after the export, so they count, and the preset in the "
            "`# onednn-config:` comments does not."
        )
    return stock.selection_of(given, release, request, notes)


def _exported(text: str, notes: list[str]) -> Resolution | None:
    """What the file's comments say it was exported from."""
    if not (lines := _PRESET_LINE.findall(text)):
        return None
    try:
        return resolve(choices.apply(Selection(), reading.parse("\n".join(lines))))
    except InputError as error:
        notes.append(f"The `# onednn-config:` comments are ignored: {error.cause}.")
        return None


def _as_substitutions(resolution: Resolution) -> dict[str, str]:
    also = (options.CPU_RUNTIME, options.GPU_RUNTIME, options.GRAPH)
    return defines.as_options(resolution.defines) | {name: resolution.cmake[name] for name in also}


def _same(these: dict[str, str], those: dict[str, str]) -> bool:
    return these.keys() == those.keys() and all(
        options.meaning(value) == options.meaning(those[name])
        if name in options.SELECTING
        else value == those[name]
        for name, value in these.items()
    )
