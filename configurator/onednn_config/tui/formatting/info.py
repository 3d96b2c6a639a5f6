"""The info pane and the why page: what a row is, why it is on, and how oneDNN spells it."""

from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from onednn_config.selection.formats import cause_chain
from onednn_config.selection.model import Cause, Resolution
from onednn_config.tui import theme
from onednn_config.tui.editing import Editor, Row, Submenu
from onednn_config.tui.editing.changes import can_be_chosen
from onednn_config.tui.editing.facts import Facts, facts_of
from onednn_config.tui.editing.rows import ALL, TYPED
from onednn_config.tui.editing.values import typed_value, value_of
from onednn_config.tui.formatting.rows import COLOURS, standing
from onednn_config.tui.formatting.words import plain, size_change
from onednn_config.upstream import catalog, releases

_NOTHING_NEW = "the same choices as the release before it"
_REMARKS = {
    "options": "Passed to oneDNN's CMake, and kept when you save.",
    "implementations": "The CPU kernels to keep, with their fallbacks. Kept when you save.",
    "picks": "With these, a trim needs no kernel that this CPU would not pick. Kept when you save.",
    "gpu_implementations": "The GPU kernels to keep, with their fallbacks. Kept when you save.",
    "primitives:all": "Turn it off to choose only some. That leaves reorder, which nearly every "
    "program uses.",
    "workload:inference": "Enough to run a trained model.",
    "workload:training": "Needed to compute gradients.",
    "dtypes:all": "Turn it off to choose only some. That leaves f32.",
    "target": "The system that will load the library.",
    "soname": "To replace another oneDNN, the library must have its name.",
    "exports": "The symbols that programs can link to.",
    "gemm": "GEMM is the general matrix product, which the BLAS functions and some fallbacks use.",
    "cpu_isa": "A newer CPU runs these kernels too.",
    **dict.fromkeys(
        ("cpu_isa:sve128", "cpu_isa:sve256"),
        "A CPU with wider vectors cannot run these kernels, and gets slower ones without SVE.",
    ),
    "min_cpu_isa": "Kernels that only older CPUs would run are left out.",
    "blas:working": "They use the GEMM kernels that the primitives bring, or else a slow loop. "
    "Every primitive together brings them all.",
    "blas:full_speed": "They run as fast as upstream's.",
    "blas:stubs": "A program that ignores their status gets wrong numbers.",
    "stubs": "Its functions exist, so that programs load, and return unimplemented.",
    "unseen": "For a library that takes another's place, where any call may come.",
    "callable": "What is off here and not selected is refused.",
    "post_ops": "The CPU engine refuses a problem with a post-op or algorithm that is off here.",
    "openmp_runtime": "Choose the one that your program loads.",
    "source": "A source of your own sets the release.",
}
"""By the key of a row, or else by its kind."""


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


def _spelling(facts: Facts, resolution: Resolution) -> Iterator[Text]:
    """How oneDNN's own build says what the row says."""
    if facts.define in resolution.defines:
        value = resolution.defines[facts.define]
        line = _spelled(facts.define, f"is {value}", bool(value))
        yield line.append(facts.remark and f", {facts.remark}", theme.MUTED)
    if facts.macro in resolution.macros:
        keeps = resolution.macros[facts.macro]
        code = "backward code" if "_BWD_" in facts.macro else "its code"
        yield _spelled(facts.macro, f"{'keeps' if keeps else 'drops'} {code}", keeps)
    if facts.option:
        setting = resolution.cmake[facts.option]
        yield _spelled(facts.option, f"is {plain(setting)}", setting != "NONE")


def _why(editor: Editor, row: Row, *, roomy: bool) -> Iterator[Text]:
    """Why the row is as it is. With room, the shortest chain from one of the user's choices."""
    resolution, mark = editor.resolution, editor.mark(row)
    reason, colour = standing(row, mark, resolution.onednn)
    is_member = row.kind in ("primitives", "graph") and row.name != ALL
    if mark.state == "missing":
        lack, other = (
            releases.absence(row.choice, resolution.onednn),
            releases.best_for([row.choice]),
        )
        way = f"Choosing it switches to {other}" if other else "Only another source has it"
        yield Text(f"{lack}. {way}.", colour)
        return
    if mark.caveat:
        yield Text(f"{mark.caveat[0].upper()}{mark.caveat[1:]}.", colour)
    colour = COLOURS[mark.state]
    if is_member and can_be_chosen(row, mark):
        chain = cause_chain.chains_to(resolution, row.name)[0]
        if roomy:
            yield Text(f"On because {cause_chain.origin(chain)}:", colour)
            yield from (Text(str(link), theme.MUTED) for link in chain)
        else:
            through = ", ".join(link.name for link in chain[:-1])
            yield Text(
                f"On because {cause_chain.origin(chain)}{through and f', through {through}'}.",
                colour,
            )
        if (member := resolution.primitives.get(row.name)) and member.only_on:
            yield Text(f"Only the {member.only_on.upper()} gets it, unless you choose it.", colour)
    elif is_member and mark.is_on:
        how = "with every primitive" if resolution.selection.primitives is None else "by you"
        yield Text(f"Chosen {how}.", theme.GREEN)
    elif is_member and roomy:
        is_barred = row.name in editor.selection.without or (
            row.kind == "graph" and editor.selection.graph is False
        )
        yield Text("Off: it was turned off." if is_barred else "Off: nothing chosen needs it.")
    elif mark.causes:
        yield Text(f"{reason[0].upper()}{reason[1:]}: {mark.causes[0].reason}.", colour)


def row_text(editor: Editor, row: Row, cost: int | None, *, roomy: bool) -> Text:
    """With `roomy`, the reasons and short names too."""
    facts = facts_of(row, editor.resolution)
    lines = [Text(plain(row.choice.summary or _NOTHING_NEW))]
    if remark := _REMARKS.get(row.key) or _REMARKS.get(row.kind):
        lines.append(Text(remark, theme.MUTED))
    if row.kind in TYPED:
        lines.append(Text(f"Now: {plain(typed_value(editor, row))}", theme.GREEN))
    if roomy and row.choice.aliases:
        lines.append(Text(f"also called {', '.join(row.choice.aliases)}", theme.MUTED))
    if roomy and isinstance(row.choice, catalog.Primitive):
        lines.append(Text(f"passes: {row.choice.passes}", theme.MUTED))
    if row.kind == "primitives" and (seen := editor.document.comments.get(row.name)):
        lines.append(Text(plain(seen), f"italic {theme.MUTED}"))
    why = list(_why(editor, row, roomy=roomy))
    if roomy and (price := size_change(cost)):
        turn = "off" if editor.mark(row).is_on else "on"
        why.append(Text(f"Turning it {turn}: {price}", theme.BLUE))
    for part in (why, list(_spelling(facts, editor.resolution))):
        lines += [Text()] * (roomy and bool(part)) + part
    lines += _links(facts.needs, ("Needs", "Implies"), roomy)
    lines += _links(facts.needed_by, ("Needed by", "Helps"), roomy)
    return Text("\n").join(lines)


def submenu_text(editor: Editor, submenu: Submenu) -> Text:
    value = plain(", ".join(value_of(editor, submenu)))
    return Text.assemble(submenu.summary, "\n\n", (f"Now: {value}", theme.GREEN))
