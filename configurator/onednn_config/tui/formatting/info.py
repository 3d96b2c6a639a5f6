"""The info pane: what a row is, what it needs, and how oneDNN spells it."""

from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from onednn_config import catalog
from onednn_config.editing import Editor, Row
from onednn_config.editing.facts import facts_of
from onednn_config.model import Cause
from onednn_config.tui import theme
from onednn_config.tui.formatting.rows import standing
from onednn_config.tui.formatting.words import plain, size_change

_NOTHING_NEW = "the same choices as the release before it"
_CARRIED = {
    "options": "Passed to oneDNN's CMake, and kept when you save.",
    "implementations": "The CPU kernels to keep, with their fallbacks. Kept when you save.",
    "gpu_implementations": "The GPU kernels to keep, with their fallbacks. Kept when you save.",
}


def _links(causes: tuple[Cause, ...], labels: tuple[str, str], reasons: bool) -> Iterator[Text]:
    for forced, group in groupby(causes, key=lambda cause: cause.forced):
        label, colour = (labels[0], theme.AMBER) if forced else (labels[1], theme.CYAN)
        if not reasons:
            names = ", ".join(cause.by for cause in group)
            yield Text.assemble((f"{label} ", theme.MUTED), (names, colour))
            continue
        yield Text()
        yield Text(label, "bold")
        for reason, alike in groupby(group, key=lambda cause: cause.reason):
            names = ", ".join(cause.by for cause in alike)
            yield Text.assemble((names, colour), (f": {reason}", theme.MUTED))


def _spelled(name: str, value: str, on: bool) -> Text:
    return Text.assemble((name, theme.VIOLET), " ", (value, theme.GREEN if on else theme.MUTED))


def info_text(editor: Editor, row: Row, cost: int | None, *, roomy: bool) -> Text:
    """With `roomy`, the reasons and short names too."""
    resolution, mark = editor.resolution, editor.mark(row)
    facts = facts_of(row, resolution)
    lines = [Text(plain(row.choice.summary or _NOTHING_NEW))]
    if row.kind in _CARRIED:
        lines.append(Text(_CARRIED[row.kind], theme.MUTED))
    if roomy and row.choice.aliases:
        lines.append(Text(f"also: {', '.join(row.choice.aliases)}", theme.MUTED))
    if roomy and isinstance(row.choice, catalog.Primitive):
        lines.append(Text(f"passes: {row.choice.passes}", theme.MUTED))
    reason, colour = standing(row, mark, resolution.onednn)
    if mark.state == "missing":
        lines.append(Text(f"{reason}; choosing it offers {row.choice.pinned_release()}", colour))
    elif reason and (roomy or mark.caveat or not facts.needed_by):
        why = f": {mark.causes[0].reason}" if mark.causes and not facts.needed_by else ""
        lines.append(Text(reason + why, colour))
    if row.kind == "primitives" and (seen := editor.document.comments.get(row.name)):
        lines.append(Text(plain(seen), f"italic {theme.MUTED}"))
    if roomy and (price := size_change(cost)):
        lines.append(Text(f"turning it {'off' if mark.is_on else 'on'}: {price}", theme.BLUE))
    if roomy and (facts.define or facts.macro or facts.option):
        lines.append(Text())
    if facts.define:
        value = resolution.defines.get(facts.define)
        lines.append(_spelled(facts.define, "absent" if value is None else str(value), bool(value)))
    if facts.macro in resolution.macros:
        keeps = resolution.macros[facts.macro]
        lines.append(_spelled(facts.macro, "keeps" if keeps else "drops", keeps))
    if facts.option:
        setting = resolution.cmake[facts.option]
        lines.append(_spelled(facts.option, plain(setting), setting != "NONE"))
    lines += _links(facts.needs, ("Needs", "Implies"), roomy)
    lines += _links(facts.needed_by, ("Needed by", "Helps"), roomy)
    return Text("\n").join(lines)
