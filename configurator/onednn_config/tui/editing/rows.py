"""The rows of the submenus, made from the table of settings, and searching them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from onednn_config.selection import settings
from onednn_config.selection.model import TABLES, UNKNOWN, Selection
from onednn_config.tui.editing.submenus import SUBMENU, SUBMENUS, Submenu
from onednn_config.upstream import catalog, releases
from onednn_config.upstream.catalog import Choice

ALL = "all"
_IN_MENU = {each.key: each for each in settings.SELECTING if each.section}
ONE_OF = tuple(key for key, each in _IN_MENU.items() if not each.many and key != "graph")
CARRIED = TABLES
TYPED = ("source", "jobs")
"""The kinds of row whose value is typed. They say how to build, and are in no selection."""

BLAS_VALUES = {"working": None, "full_speed": True, "stubs": False}
"""By the name of a row, the value of `Selection.blas`. Stubs have a row of their own, so that
taking back full speed never leads to them."""

_PLACES = {key: (each.submenu, each.section) for key, each in _IN_MENU.items()}
_PLACES |= {"pass": _PLACES["workload"], "cpu": ("cpu", "Engine"), "gpu": ("gpu", "Engine")}
_PLACES |= {"switch": ("apis", "Experimental APIs")}
_PLACES |= dict.fromkeys(TYPED, ("build", "Source and jobs"))
"""The submenu and the section of each kind of row."""


@dataclass(frozen=True)
class Row:
    kind: str
    """The field that the row edits, one of TYPED, 'pass', 'cpu', 'gpu' or 'switch'."""
    choice: Choice
    title: str
    value: str | tuple[str, ...] = ""
    """What a carried row puts back when it is turned on again."""

    @property
    def name(self) -> str:
        return self.choice.name

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def submenu(self) -> Submenu:
        return SUBMENU[_PLACES[self.kind][0]]

    @property
    def section(self) -> str:
        return _PLACES[self.kind][1]

    @property
    def group(self) -> str:
        return self.choice.group if isinstance(self.choice, catalog.Primitive) else ""


def _row(kind: str, name: str, summary: str, title: str = "") -> Row:
    return Row(kind, Choice(name=name, summary=summary), title or name)


def _listed(kind: str, choices: Iterable[Choice]) -> Iterator[Row]:
    for choice in choices:
        yield Row(kind, choice, choice.title if isinstance(choice, catalog.Isa) else choice.name)


def _news(before: str, release: str) -> str:
    """What `release` gains and loses in this menu, against the pinned release `before` it."""
    now, earlier = releases.named(release), releases.named(before)
    rows = _listed("", (*catalog.PRIMITIVES, *catalog.CPU_ISAS, *catalog.GPU_ISAS))
    changed = [row for row in rows if now.has(row.choice) != earlier.has(row.choice)]
    adds = ", ".join(row.title for row in changed if now.has(row.choice))
    drops = ", ".join(row.title for row in changed if not now.has(row.choice))
    return "; ".join(filter(None, (adds and f"adds {adds}", drops and f"drops {drops}")))


def _releases(opened: Selection) -> Iterator[Row]:
    roles = {
        releases.PINNED[0]: "the oldest",
        releases.NEWEST: "the newest",
        catalog.DEFAULT_RELEASE: "the default",
    }
    for before, release in pairwise((releases.PINNED[0], *releases.PINNED)):
        summary = "; ".join(filter(None, (roles.get(release), _news(before, release))))
        yield _row("onednn", release, summary)
    if opened.onednn and opened.onednn not in releases.PINNED:
        yield _row("onednn", opened.onednn, "built from a source that you give")


def _primitives() -> Iterator[Row]:
    yield _row("primitives", ALL, "all that the release has", "every primitive")
    # The fused primitives are chosen as often as matmul, so they stand beside it.
    first = (catalog.PRIMITIVE["matmul"].group, catalog.PRIMITIVE["sdpa"].group)
    yield from _listed("primitives", sorted(catalog.PRIMITIVES, key=lambda p: p.group not in first))


def _blas() -> Iterator[Row]:
    yield _row("blas", "working", "right, but may be slow", "working")
    yield _row("blas", "full_speed", "keeps every GEMM kernel", "full speed")
    yield _row("blas", "stubs", "they compute nothing", "stubs")


def _of_setting(key: str, opened: Selection) -> Iterator[Row]:
    if key == "cpu_isa":
        yield _row("cpu", "engine", "run on processors", "CPU engine")
    elif key == "gpu_isa":
        yield _row("gpu", "engine", "run on Intel GPUs", "GPU engine")

    if key == "onednn":
        yield from _releases(opened)
    elif key in CARRIED:
        for name, value in getattr(opened, key):
            summary = f"= {value}" if key == "options" else f"only {', '.join(value)}"
            yield Row(key, Choice(name=name, summary=summary), name, value)
    elif key == "primitives":
        yield from _primitives()
    elif key == "callable":
        every, *each = _IN_MENU[key].choices
        yield from _listed(key, [every])
        yield from (_row(key, one.name, "the program can call it") for one in each)
    elif key == "graph":
        yield from _listed(key, [catalog.GRAPH])
    elif key == "blas":
        yield from _blas()
        yield from _listed("switch", catalog.SWITCHES)
    else:
        yield from _listed(key, _IN_MENU[key].choices)
        # A release is one of many words, of which only the one in use gets a row.
        shown = [UNKNOWN] if key == "recorded_with" else _IN_MENU[key].words
        if key in ONE_OF and (typed := getattr(opened, key)) not in (None, *shown):
            yield _row(key, typed, "as it was opened")

    if key != "callable" and (fact := _IN_MENU[key].fact):
        yield from _listed(key, opened.release.undescribed(fact))
    if key == "workload":
        yield _row("pass", "backward_data", "kernels for the input's gradient", "backward data")


def rows_for(opened: Selection) -> tuple[Row, ...]:
    """Every row, with one for each option and trimmed primitive that `opened` carries."""
    rows = [row for key in _IN_MENU for row in _of_setting(key, opened)]
    rows += [
        _row("source", "source", "a folder or an archive of oneDNN, or a download", "Source"),
        _row("jobs", "jobs", "how many compilers run at once", "Jobs"),
    ]
    return tuple(sorted(rows, key=lambda row: SUBMENUS.index(row.submenu)))


def search(rows: Sequence[Row], query: str) -> list[Row]:
    """The rows that `query` matches: names and short names first, then macros, then prose."""
    wanted = catalog.fold(query)
    words = [catalog.fold(word) for word in query.split()]

    def rank(row: Row) -> int | None:
        names = [catalog.fold(name) for name in (row.name, row.title, *row.choice.aliases)]
        spelled = [row.choice.spelled]
        if isinstance(row.choice, catalog.Primitive | catalog.Isa):
            spelled += [row.choice.define, releases.named(releases.NEWEST).macro(row.choice)]
        place = catalog.fold("/".join((row.submenu.title, row.section, row.group, row.title)))
        tests = (
            wanted in names,
            any(name.startswith(wanted) for name in names),
            any(wanted in name for name in names),
            # The kind is the setting's name, as in --min-cpu-isa.
            all(word in place or word in catalog.fold(row.kind) for word in words),
            any(wanted in catalog.fold(text) for text in (*spelled, row.choice.summary)),
        )
        return tests.index(True) if any(tests) else None

    ranked = [(found, row) for row in rows if (found := rank(row)) is not None]
    return [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
