"""Write a selection as a preset: a new, minimal one, or an edit of one that exists."""

import re
import textwrap
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from onednn_config.selection import choices, typed
from onednn_config.selection.model import TABLES, TRIM_OF, Selection
from onednn_config.selection.presets import difference, reader, values
from onednn_config.upstream import catalog
from onednn_config.util import paths
from onednn_config.util.errors import InputError

_NO_COMMENTS: Mapping[str, str] = MappingProxyType({})
_PLACES = {field: place for place, field in reader.SETTINGS.items()} | {"with": ("with",)}
_ENTRY_NAMES: dict[str, Callable[[str], str]] = {
    "options": typed.option_name,
    "picks": typed.step_name,
    **dict.fromkeys(TRIM_OF.values(), typed.primitive_name),
}

_NOTES = re.compile(r"(?:^# import note: .*\n(?:# {14}.*\n)*)+", re.M)

_Table = MutableMapping[str, Any]


class _Draft:
    """A preset's text being edited, and the selection that it extends."""

    def __init__(self, text: str, base: Selection, comments: Mapping[str, str]) -> None:
        self.document = tomlkit.parse(text if text.endswith("\n") or not text else f"{text}\n")
        self.base = replace(base, description="")
        self.comments = comments

    def text(self) -> str:
        return self.document.as_string()

    def said(self) -> dict[str, object]:
        return {key: value for key, value in reader.parse(self.text()).items() if key != "extends"}

    def selection(self) -> Selection:
        return choices.apply(self.base, self.said())

    def become(self, wanted: Selection) -> None:
        """Change only what differs from `wanted`, as far as the base allows."""
        current = self.selection()
        for field in reader.SETTINGS.values():
            if field == "primitives":
                # A list may also have turned on an option, which no entry of [options] takes back.
                lost = dict(current.options).keys() - dict(wanted.options).keys()
                is_same = (current.primitives, current.without) == (
                    wanted.primitives,
                    wanted.without,
                )
                if not is_same or any(switch.spelled in lost for switch in catalog.SWITCHES):
                    self._set_membership(wanted)
                    current = (
                        self.selection()
                    )  # These lists may have named graph, blas or an option.
            elif field == "without" or getattr(current, field) == getattr(wanted, field):
                continue
            elif field in TABLES:
                self._set_entries(field, dict(getattr(current, field)), wanted)
            else:
                self.put(_PLACES[field], difference.spelling(wanted, field))

    def _set_membership(self, wanted: Selection) -> None:
        before = self.said()

        def new_style(said: dict[str, object]) -> tuple[bool, bool]:
            return (
                "with" in said and "with" not in before,
                "primitives" in before and "primitives" not in said,
            )

        said = min(difference.memberships(self.base, wanted), key=new_style, default=None)
        if said is not None:
            for key in difference.MEMBERSHIP:
                self.put(_PLACES[key], said.get(key))

    def _set_entries(self, field: str, current: dict[str, object], wanted: Selection) -> None:
        entries = dict(getattr(wanted, field))
        inherited = dict(getattr(self.base, field))
        changes: dict[str, object] = {}
        for name in sorted(current.keys() | entries.keys()):
            value = entries.get(name)
            if value == current.get(name):
                continue
            if field != "options" and (value or name in inherited):
                value = list(value or ())
            changes[name] = value
        table: _Table = self.document
        for part in _PLACES[field]:
            if _key(table, part) not in table:
                self._append_table(".".join(_PLACES[field]), changes)
                return
            table = table[_key(table, part)]
        spelled = {_ENTRY_NAMES[field](key): key for key in reversed(list(table))}
        for name, value in changes.items():
            _put(table, spelled.get(name, name), value, {})

    def _append_table(self, name: str, entries: Mapping[str, object]) -> None:
        # As text: tomlkit takes longer to add a key the more there are.
        if lines := [
            f"{key} = {values.new(value, {}).as_string()}\n"
            for key, value in entries.items()
            if value is not None
        ]:
            before = self.text().rstrip("\n")
            self.document = tomlkit.parse(f"{before}\n\n[{name}]\n{''.join(lines)}")

    def _table(self, name: str) -> _Table:
        key = _key(self.document, name)
        if key not in self.document:
            self.document[key] = tomlkit.table()
        table: _Table = self.document[key]
        return table

    def put(self, place: tuple[str, ...], value: object) -> None:
        """Set a key, or remove it if `value` is None."""
        table = self._table(place[0]) if place[1:] else self.document
        comments = self.comments if place[0] in ("primitives", "with") else {}
        _put(table, _key(table, place[-1]), value, comments)


def _key(table: _Table, name: str) -> str:
    return next((key for key in table if catalog.fold(key) == catalog.fold(name)), name)


def _put(table: _Table, key: str, value: object, comments: Mapping[str, str]) -> None:
    if value is None:
        table.pop(key, None)
    elif (item := values.replace(table.get(key), value, comments)) is not None:
        table[key] = item


def dumps(
    selection: Selection, comments: Mapping[str, str] = _NO_COMMENTS, notes: Sequence[str] = ()
) -> str:
    """The minimal preset of `selection`, with no `extends`. `comments` are by primitive."""
    draft = _Draft("", Selection(source_facts=selection.source_facts), comments)
    draft.become(_canonical(selection))
    return _with_notes(draft.text().lstrip("\n") or reader.DEFAULT_PRESET, notes)


def _with_notes(text: str, notes: Sequence[str]) -> str:
    """`text` with these notes, in place of those that it has."""
    lines = [
        line
        for note in notes
        for line in textwrap.wrap(
            values.comment(note) or "",
            width=100,
            initial_indent="# import note: ",
            subsequent_indent="#" + " " * 14,
            break_long_words=False,
            break_on_hyphens=False,
        )
    ]
    start = earlier.start() if (earlier := _NOTES.search(text)) else 0
    return text[:start] + "".join(f"{line}\n" for line in lines) + _NOTES.sub("", text[start:])


def _canonical(selection: Selection) -> Selection:
    """The same selection as reading gives it, for one that was put together by hand."""
    said = {
        field: dict(getattr(selection, field)) if field in TABLES else getattr(selection, field)
        for field in reader.SETTINGS.values()
    }
    return choices.apply(Selection(source_facts=selection.source_facts), said)


def save(
    selection: Selection,
    path: Path,
    comments: Mapping[str, str] = _NO_COMMENTS,
    notes: Sequence[str] | None = None,
) -> None:
    """Write `selection` to `path`. A preset that is there keeps its comments and order, and its
    `extends` unless that brings something the selection lacks and no key can lift.

    `notes` replace those of an earlier import, and None leaves them.
    """
    if (text := text_to_save(selection, path, comments, notes)) is not None:
        paths.write_atomic(path, text)


def text_to_save(
    selection: Selection,
    path: Path,
    comments: Mapping[str, str] = _NO_COMMENTS,
    notes: Sequence[str] | None = None,
) -> str | None:
    """What `save` would write, or None if the file needs no change."""
    if not path.is_file() or not path.stat().st_size:
        return dumps(selection, comments, notes or ())
    wanted = _canonical(selection)
    try:
        text = reader.read_text(path)
        if reader.is_json(text):
            raise InputError("It holds JSON, as a manifest does.")
        if reader.is_lock(text):
            raise InputError("It is a lock file.")
        unchanged = reader.load(path, wanted.source_facts) == wanted
    except InputError as error:
        raise InputError(
            f"{path} was left alone, since it is not a preset that can be read. {error.cause}",
            "Repair or remove it, or save under another name.",
        ) from error
    edited = text if unchanged else _edited(path, wanted, comments)
    if notes is not None:
        edited = _with_notes(edited, notes)
    newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
    return None if edited == text else edited.replace("\n", newline)


def _edited(path: Path, wanted: Selection, comments: Mapping[str, str]) -> str:
    text = reader.read_text(path)
    parent = reader.parent_of(path, reader.parse(text))
    for extended in (parent, None) if parent else (None,):
        try:
            facts = wanted.source_facts
            base = reader.load(extended, facts) if extended else Selection(source_facts=facts)
            draft = _Draft(text, base, comments)
            if extended is None:
                draft.put(("extends",), None)
            draft.become(wanted)
            if draft.selection() == wanted:
                return draft.text() if draft.text().strip() else reader.DEFAULT_PRESET
        except (InputError, TOMLKitError):
            break
    raise InputError(
        f"{path} was left alone, since its layout cannot be edited safely",
        "Save under another name.",
    )
