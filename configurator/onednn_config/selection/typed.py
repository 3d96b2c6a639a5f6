"""Read one value as people type it, in a flag, a preset or Python."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from onednn_config.machine.target import OPENMP_LIBRARY
from onednn_config.selection.model import UNKNOWN
from onednn_config.upstream import catalog, optional_apis, post_ops, releases
from onednn_config.upstream.catalog import Choice
from onednn_config.util.errors import InputError

Choices = tuple[Choice, ...]
LATEST = "latest"
MAX_OPTIONS = 1000
"""Also the most implementations of one primitive. oneDNN has under 100 of either."""


_SWITCH = {"on": True, "true": True, "yes": True, "1": True, "auto": None}
_SWITCH |= {"off": False, "false": False, "no": False, "0": False}


def _wrong_type(key: str, value: object, wanted: str) -> InputError:
    return InputError(f"'{key}' has the wrong type: {repr(value)[:80]}", f"Give {wanted}.")


def too_many(what: str) -> InputError:
    return InputError(
        f"over {MAX_OPTIONS} {what}, the limit for a selection",
        "oneDNN has far fewer. Remove those that are not its own.",
    )


def text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong_type(key, value, "text in quotes")
    return value


def words(key: str, value: object) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise _wrong_type(key, value, 'a list of names, such as ["a", "b"]')
    return [word for item in items for word in re.split(r"[,;\s]+", item) if word]


def one_of(kind: str, choices: Choices, *extra: str) -> Callable[..., str]:
    """A reader of one name. Its `more` are what the user's source has beyond `choices`."""

    def parse(key: str, value: object, more: Choices = ()) -> str:
        name = text(key, value)
        if catalog.fold(name) in extra:
            return catalog.fold(name)
        return catalog.lookup(kind, name, (*choices, *more), extra).name

    return parse


def in_order(names: Iterable[str], choices: Choices) -> tuple[str, ...]:
    wanted = set(names)
    return tuple(choice.name for choice in choices if choice.name in wanted)


def some_of(kind: str, choices: Choices, key: str, value: object) -> set[str]:
    parse = one_of(kind, choices, "all")
    return {parse(key, word) for word in words(key, value)}


def gpu_isa(key: str, value: object, more: Choices = ()) -> tuple[str, ...]:
    known = (*catalog.GPU_ISAS, *more)
    parse = one_of("GPU ISA", known, "all", "none")
    names = {parse(key, word) for word in words(key, value)}
    if "none" in names and len(names) > 1:
        raise InputError(
            "the GPU ISAs hold 'none' beside an ISA", "Give 'none' alone to turn the GPU off."
        )
    return ("all",) if "all" in names else in_order(names, known)


def dtypes(key: str, value: object, more: Choices = ()) -> tuple[str, ...] | None:
    known = (*catalog.DTYPES, *more)
    parse = one_of("data type", known, *catalog.DTYPE_SETS, "all")
    said = (parse(key, word) for word in words(key, value))
    if not (names := {name for each in said for name in catalog.DTYPE_SETS.get(each, (each,))}):
        raise InputError("no data type is selected", "Name at least one, such as f32, or 'all'.")
    return None if "all" in names else in_order(names, known)


def release(key: str, value: object) -> str:
    """`--onednn 3.10` means 3.10.0, the first pinned release of that series."""
    if text(key, value).strip().lower() == LATEST:
        return releases.NEWEST
    said = version(key, value)
    return next((pin for pin in releases.PINNED if pin.startswith(f"{said}.")), said)


def version(key: str, value: object) -> str:
    said = text(key, value).strip().lower().removeprefix("v")
    catalog.parse_version(said)
    return said


def file_name(key: str, value: object) -> str:
    name = text(key, value).strip()
    if not re.fullmatch(r"\w[\w+.-]{0,200}\.so(\.[\w.]{1,40})?", name, re.ASCII):
        raise InputError(
            f"{name[:80]!r} is not a name for a shared library",
            "Give a file's name with no folder, as in libdnnl.so.3.6.",
        )
    return name


def openmp_runtime(key: str, value: object) -> str:
    name = text(key, value).strip()
    if name.lower() == "auto":
        return "auto"
    if not OPENMP_LIBRARY.fullmatch(name):
        raise InputError(
            f"{name[:80]!r} is not the name of an OpenMP library",
            "Give auto, or the name that `ldd PROGRAM` shows, such as libomp.so.5 or libiomp5.so.",
        )
    return name


def stubs(key: str, value: object) -> tuple[str, ...]:
    parse = one_of("optional API", optional_apis.STUBBABLE, "none")
    return in_order((parse(key, word) for word in words(key, value)), optional_apis.STUBBABLE)


def callable_work(key: str, value: object, more: Choices = ()) -> tuple[str, ...] | None:
    known = (*catalog.CALLABLE, *more)
    parse = one_of("primitive or API", known, "all", "none")
    names = {parse(key, word) for word in words(key, value)}
    return None if "all" in names else in_order(names, known)


def kept_post_ops(key: str, value: object) -> tuple[str, ...] | None:
    parse = one_of("post-op", post_ops.EVERY, "all")
    names = {post_ops.RELU, *(parse(key, word) for word in words(key, value))}
    kept = in_order(names, post_ops.EVERY)
    return kept if post_ops.cut_by(kept) and "all" not in names else None


def path(key: str, value: object) -> Path:
    return Path(text(key, value))


def count(key: str, value: object) -> int:
    said = text(key, value).strip()
    if not (said.isdecimal() and len(said) < 9):
        raise InputError(f"{key} is {said[:80]!r}", "Give a whole number.")
    return int(said)


def assignments(pairs: Iterable[str]) -> dict[str, str]:
    """Options as a command line gives them."""
    found = {}
    for pair in pairs:
        name, equals, found[name] = pair.partition("=")
        if not equals:
            raise InputError(f"--option {pair} has no value", "Write it as in ONEDNN_VERBOSE=OFF.")
    return found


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


def options(key: str, value: object) -> dict[str, str]:
    found = {}
    for name, setting in _entries(key, value, option_name).items():
        if isinstance(setting, bool):
            setting = "ON" if setting else "OFF"
        if not isinstance(setting, str | int) or not str(setting).isprintable():
            raise _wrong_type(name, setting, "true, false, a whole number or one line of text")
        # `str` would take the mark off a value that is `consent.Given`.
        found[name] = setting if isinstance(setting, str) else str(setting)
    return found


def implementations(key: str, value: object) -> dict[str, tuple[str, ...]]:
    entries = _entries(key, value, primitive_name)
    found = {name: tuple(sorted(set(words(name, kept)))) for name, kept in entries.items()}
    for name, kept in found.items():
        if len(kept) > MAX_OPTIONS:
            raise too_many(f"implementations of {name}")
    return found


def recorded_release(key: str, value: object) -> str:
    return UNKNOWN if catalog.fold(text(key, value)) == UNKNOWN else version(key, value)


def step_name(name: str) -> str:
    return catalog.lookup("CPU ISA", name, (*catalog.CPU_ISAS, *catalog.ARM_ISAS)).name


def picks(key: str, value: object) -> dict[str, tuple[str, ...]]:
    found = {}
    for step, said in _entries(key, value, step_name).items():
        pairs = [word.partition("/") for word in words(step, said)]
        if len(pairs) > MAX_OPTIONS:
            raise too_many(f"picks on {step}")
        if lone := next((first for first, _, name in pairs if not name), None):
            raise InputError(
                f"the pick {lone[:80]!r} is not a primitive with an implementation",
                'Write it as in "matmul/brg_matmul:avx2".',
            )
        found[step] = tuple(sorted({f"{primitive_name(kind)}/{name}" for kind, _, name in pairs}))
    return found
