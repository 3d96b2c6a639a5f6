"""Turn what people type, in flags, presets or Python, into a Selection."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from onednn_config import catalog
from onednn_config.catalog import Choice
from onednn_config.errors import InputError, unknown_name
from onednn_config.model import Selection

_SWITCH = {"on": True, "true": True, "yes": True, "1": True, "auto": None}
_SWITCH |= {"off": False, "false": False, "no": False, "0": False}


def _wrong_type(key: str, value: object, wanted: str) -> InputError:
    return InputError(f"'{key}' has the wrong type: {repr(value)[:80]}", f"Give {wanted}.")


def _text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong_type(key, value, "text in quotes")
    return value


def words(key: str, value: object) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise _wrong_type(key, value, 'a list of names, such as ["a", "b"]')
    return [word for item in items for word in re.split(r"[,;\s]+", item) if word]


def _one_of(kind: str, choices: tuple[Choice, ...], *extra: str) -> Callable[[str, object], str]:
    def parse(key: str, value: object) -> str:
        name = _text(key, value)
        if catalog.fold(name) in extra:
            return catalog.fold(name)
        return catalog.lookup(kind, name, choices, extra).name

    return parse


def _in_order(names: Iterable[str], choices: tuple[Choice, ...]) -> tuple[str, ...]:
    wanted = set(names)
    return tuple(choice.name for choice in choices if choice.name in wanted)


def _some_of(kind: str, choices: tuple[Choice, ...], key: str, value: object) -> set[str]:
    parse = _one_of(kind, choices, "all")
    return {parse(key, word) for word in words(key, value)}


def _gpu_isa(key: str, value: object) -> tuple[str, ...]:
    parse = _one_of("GPU ISA", catalog.GPU_ISAS, "all", "none")
    names = {parse(key, word) for word in words(key, value)}
    if "none" in names and len(names) > 1:
        raise InputError(
            "the GPU ISAs hold 'none' beside an ISA", "Give 'none' alone to turn the GPU off."
        )
    return ("all",) if "all" in names else _in_order(names, catalog.GPU_ISAS)


def _dtypes(key: str, value: object) -> tuple[str, ...] | None:
    names = _some_of("data type", catalog.DTYPES, key, value)
    if not names:
        raise InputError("no data type is selected", "Name at least one, such as f32, or 'all'.")
    return None if "all" in names else _in_order(names, catalog.DTYPES)


def _release(key: str, value: object) -> str:
    release = _text(key, value).strip().lower().removeprefix("v")
    catalog.parse_version(release)
    return next((pin for pin in catalog.RELEASES if pin.startswith(f"{release}.")), release)


def switch(key: str, value: object) -> bool | None:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.strip().lower() in _SWITCH:
        return _SWITCH[value.strip().lower()]
    raise _wrong_type(key, value, 'true, false or "auto"')


def _table(key: str, value: object) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise _wrong_type(key, value, f"a table, as in [{key}]")
    return value


def option_name(name: str) -> str:
    """The ONEDNN_ spelling of an option, given with either prefix or none, in any case."""
    bare = re.sub(r"^(ONEDNN|DNNL)_", "", name.strip().upper().replace("-", "_"))
    if not re.fullmatch(r"[A-Z][A-Z0-9_]*", bare) or bare.startswith("CMAKE_"):
        raise InputError(
            f"{name[:80]!r} is not the name of a oneDNN option",
            "Write it as in ONEDNN_VERBOSE. Choose the compiler with the CC and CXX variables.",
        )
    return f"ONEDNN_{bare}"


def _entries(key: str, value: object, canonical: Callable[[str], str]) -> dict[str, object]:
    """A table by canonical names, of which two spellings must not disagree."""
    entries: dict[str, object] = {}
    for name, setting in _table(key, value).items():
        if entries.setdefault(canonical(name), setting) != setting:
            raise InputError(f"{canonical(name)} is given twice in {key}", "Remove one of them.")
    return entries


def primitive_name(name: str) -> str:
    return catalog.lookup("primitive", name, catalog.PRIMITIVES).name


def _options(value: object) -> dict[str, str]:
    options = {}
    for name, setting in _entries("options", value, option_name).items():
        if isinstance(setting, bool):
            setting = "ON" if setting else "OFF"
        if not isinstance(setting, str | int) or not str(setting).isprintable():
            raise _wrong_type(name, setting, "true, false, a whole number or one line of text")
        options[name] = str(setting)
    return options


def _implementations(value: object) -> dict[str, tuple[str, ...]]:
    entries = _entries("implementations", value, primitive_name)
    return {name: tuple(sorted(set(words(name, kept)))) for name, kept in entries.items()}


_FIELDS: dict[str, Callable[[str, object], Any]] = {
    "description": _text,
    "onednn": _release,
    "workload": _one_of("workload", catalog.WORKLOADS),
    "cpu_isa": _one_of("CPU ISA", catalog.CPU_ISAS, "all", "none"),
    "gemm": _one_of("GEMM ISA", catalog.GEMM_ISAS, "all", "none"),
    "gpu_isa": _gpu_isa,
    "threading": _one_of("threading runtime", catalog.THREADING),
    "dtypes": _dtypes,
    "graph": switch,
    "blas": switch,
    "exports": _one_of("exports value", catalog.EXPORTS),
}
KEYS = (*_FIELDS, "primitives", "with", "without", "options", "implementations")


def _membership(base: Selection, said: Mapping[str, object]) -> dict[str, Any]:
    """Apply `primitives`, `with` and `without`, which also take the features' names."""
    known = (*catalog.PRIMITIVES, *catalog.FEATURES)
    listed, added, removed = (
        _some_of("primitive", known, key, said.get(key, ()))
        for key in ("primitives", "with", "without")
    )
    if "all" in removed:
        raise InputError("'without' cannot be 'all'", "Use --primitives to name what to keep.")
    if both := sorted(added & removed):
        raise InputError(f"{both[0]} is both added and left out", "Name it in only one of the two.")
    wanted = listed | added
    chosen: set[str] | None
    if "all" in wanted or ("primitives" not in said and base.primitives is None):
        chosen = None
    else:
        chosen = (wanted if "primitives" in said else {*(base.primitives or ()), *wanted}) - removed
    without = removed if "all" in wanted else (set(base.without) - wanted) | removed
    return {
        "primitives": None if chosen is None else _in_order(chosen, catalog.PRIMITIVES),
        "without": _in_order(without, catalog.PRIMITIVES),
        **{f.name: f.name not in removed for f in catalog.FEATURES if f.name in wanted | removed},
    }


def apply(base: Selection, said: Mapping[str, object]) -> Selection:
    """`base` with the settings in `said` laid over it. A value of None says nothing.

    `options` and `implementations` are merged by name; an empty list lifts a primitive's trim.
    """
    for key in said:
        if key not in KEYS:
            raise unknown_name("setting", key, KEYS)
    said = {key: value for key, value in said.items() if value is not None}
    changes = _membership(base, said)
    changes |= {key: parse(key, said[key]) for key, parse in _FIELDS.items() if key in said}
    options = dict(base.options) | _options(said.get("options", {}))
    kept = dict(base.implementations) | _implementations(said.get("implementations", {}))
    return replace(
        base,
        options=tuple(sorted(options.items())),
        implementations=tuple(sorted(item for item in kept.items() if item[1])),
        **changes,
    )
