"""The questions to ask before a key does something other than what its row suggests."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from onednn_config.selection.formats.cause_chain import title
from onednn_config.selection.model import Resolution
from onednn_config.tui.editing import changes
from onednn_config.tui.editing.editor import Editor
from onednn_config.tui.editing.local_source import LocalSource
from onednn_config.tui.editing.marks import mark_of
from onednn_config.tui.editing.rows import ALL, ONE_OF, Row
from onednn_config.upstream.releases import absence


@dataclass(frozen=True)
class Proposal:
    title: str
    question: str
    yes: str
    no: str
    act: Callable[[], object]
    outcome: str = ""
    """What to say once it is done."""


def _need(editor: Editor, row: Row) -> str:
    cause = editor.mark(row).causes[0]
    return f"{row.title} is on because {title(cause.by)} needs it: {cause.reason}."


def _loss(after: Resolution, dropped: list[str]) -> str:
    return f"oneDNN {after.onednn} has no {', '.join(dropped)}, which would go off."


def to_choose(editor: Editor, row: Row) -> Proposal:
    """For a forced row that is not chosen."""
    question = f"{_need(editor, row)}\n\nChoose it too, so that it stays when nothing needs it?"
    act, outcome = partial(editor.set, row, True), f"{row.title} is chosen"
    return Proposal(row.title, question, "Choose", "Leave", act, outcome)


def to_turn_off(editor: Editor, row: Row) -> Proposal:
    """For a forced row. Raises Refused if what forces it cannot go."""
    after = editor.preview_off_with_causes(row)
    others = [
        other.title
        for other in editor.rows
        if other.kind in (row.kind, "graph") and other != row and other.name != ALL
        if editor.mark(other).is_on and not mark_of(other, after).is_on
    ]
    question = f"{_need(editor, row)}\n\nTurn it off, and with it {', '.join(others)}?"
    act = partial(editor.set_off_with_causes, row)
    return Proposal(row.title, question, "Turn off", "Keep", act, f"{row.title} is off")


def to_switch_release(editor: Editor, row: Row) -> Proposal | None:
    """For a row whose release would cost a choice or the source. None if nothing would be lost."""
    now, after = editor.resolution.onednn, editor.preview(row, True)
    dropped = editor.dropped_by(after)
    if after.onednn == now or not (dropped or editor.source):
        return None
    lines = [f"{absence(row.choice, now)}."] if row.kind != "onednn" else []
    if editor.source:
        lines.append(f"Your source is oneDNN {now}, so it would no longer be used.")
    if dropped:
        lines.append(_loss(after, dropped))
    question = "\n".join((*lines, "", f"Switch to oneDNN {after.onednn}?"))
    act = partial(editor.set, row, True)
    return Proposal("Another release", question, "Switch", "Stay", act, outcome_of(row, True))


def to_use_source(editor: Editor, source: LocalSource | None) -> Proposal | None:
    """For a source whose release lacks something that was chosen. None if it has everything."""
    after = editor.preview_source(source)
    if not (dropped := editor.dropped_by(after)):
        return None
    question = f"{_loss(after, dropped)}\n\nUse it all the same?"
    act = partial(editor.use_source, source)
    return Proposal("Another release", question, "Use it", "Cancel", act)


def for_flip(editor: Editor, row: Row) -> Proposal | None:
    """What Space offers on a forced row: the one thing about it that can still change."""
    mark = editor.mark(row)
    if mark.state != "forced":
        return None
    return to_choose(editor, row) if changes.can_be_chosen(row, mark) else to_turn_off(editor, row)


def for_turn(editor: Editor, row: Row, on: bool) -> Proposal | None:
    """None if `row` can be turned on or off with no question."""
    if on:
        return to_switch_release(editor, row)
    return to_turn_off(editor, row) if editor.mark(row).state == "forced" else None


def outcome_of(row: Row, on: bool) -> str:
    if row.kind in ONE_OF:
        return f"{row.section}: {row.title}"
    if row.key == f"primitives:{ALL}" and not on:
        return f"Only {', '.join(changes.LEAST_PRIMITIVES)} is chosen now"
    name = f"{row.section}: all" if row.title == ALL else row.title
    return f"{name} is {'on' if on else 'off'}"
