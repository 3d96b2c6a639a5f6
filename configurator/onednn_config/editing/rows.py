"""The rows of the menu, made from the catalog, and searching them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from onednn_config import catalog
from onednn_config.catalog import Choice
from onednn_config.model import Selection

Kind = Literal[
    "workload",
    "pass",
    "engine",
    "primitives",
    "feature",
    "gpu_isa",
    "cpu_isa",
    "gemm",
    "threading",
    "onednn",
    "dtypes",
    "exports",
    "options",
    "implementations",
]
"""All but 'pass', 'engine' and 'feature' name the field of a Selection that the row edits."""

ALL = "all"
ONE_OF: tuple[Kind, ...] = ("workload", "cpu_isa", "gemm", "threading", "onednn", "exports")
CARRIED: tuple[Kind, ...] = ("options", "implementations")

SECTIONS: dict[Kind, str] = {
    "workload": "Workload",
    "pass": "Workload",
    "engine": "Engines",
    "primitives": "Primitives",
    "feature": "APIs",
    "gpu_isa": "GPU ISAs",
    "cpu_isa": "CPU ISA",
    "gemm": "GEMM ISA",
    "threading": "Threading",
    "onednn": "oneDNN release",
    "dtypes": "Data types",
    "exports": "Exported symbols",
    "options": "CMake options",
    "implementations": "Trimmed implementations",
}


@dataclass(frozen=True)
class Row:
    kind: Kind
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
    def section(self) -> str:
        return SECTIONS[self.kind]

    @property
    def group(self) -> str:
        return self.choice.group if isinstance(self.choice, catalog.Primitive) else ""


def _row(kind: Kind, name: str, summary: str, title: str = "") -> Row:
    return Row(kind, Choice(name=name, summary=summary), title or name)


def _listed(kind: Kind, choices: Iterable[Choice]) -> Iterator[Row]:
    for choice in choices:
        yield Row(kind, choice, choice.title if isinstance(choice, catalog.Isa) else choice.name)


def _releases(opened: Selection) -> Iterator[Row]:
    for release in dict.fromkeys((*catalog.RELEASES, opened.onednn or catalog.DEFAULT_RELEASE)):
        if release == catalog.DEFAULT_RELEASE:
            yield _row("onednn", release, "the default")
        elif release in catalog.RELEASES:
            brings = ", ".join(
                row.title
                for row in (
                    *_listed("primitives", catalog.PRIMITIVES),
                    *_listed("gpu_isa", catalog.GPU_ISAS),
                )
                if row.choice.in_release(release)
                and not row.choice.in_release(catalog.DEFAULT_RELEASE)
            )
            yield _row("onednn", release, f"brings {brings}" if brings else "a pinned release")
        else:
            yield _row("onednn", release, "built from a source that you give")


def rows_for(opened: Selection) -> tuple[Row, ...]:
    """Every row, with one for each option and trimmed primitive that `opened` carries."""
    return (
        *_listed("workload", catalog.WORKLOADS),
        _row("pass", "backward_data", "kernels for the gradient of the input", "backward data"),
        _row("engine", "cpu", "x86-64 processors", "CPU"),
        _row("engine", "gpu", "Intel GPUs, through OpenCL", "GPU"),
        _row("primitives", ALL, "all that the release has", "every primitive"),
        *_listed("primitives", catalog.PRIMITIVES),
        *_listed("feature", catalog.FEATURES),
        _row("gpu_isa", ALL, "every GPU ISA of the release"),
        *_listed("gpu_isa", catalog.GPU_ISAS),
        _row("cpu_isa", ALL, "kernels for every CPU"),
        *_listed("cpu_isa", catalog.CPU_ISAS),
        _row("gemm", ALL, "GEMM kernels for every CPU"),
        *_listed("gemm", catalog.GEMM_ISAS),
        _row("gemm", "none", "reference GEMM only"),
        *_listed("threading", catalog.THREADING),
        *_releases(opened),
        _row("dtypes", ALL, "every data type"),
        *_listed("dtypes", catalog.DTYPES),
        *_listed("exports", catalog.EXPORTS),
        *(
            Row("options", Choice(name=name, summary=f"= {value}"), name, value)
            for name, value in opened.options
        ),
        *(
            Row("implementations", Choice(name=name, summary=f"only {', '.join(kept)}"), name, kept)
            for name, kept in opened.implementations
        ),
    )


def search(rows: Sequence[Row], query: str) -> list[Row]:
    """The rows that `query` matches: names and short names first, then macros, then prose."""
    wanted = catalog.fold(query)
    words = [catalog.fold(word) for word in query.split()]

    def rank(row: Row) -> int | None:
        names = [catalog.fold(name) for name in (row.name, row.title, *row.choice.aliases)]
        spelled = [getattr(row.choice, word, "") for word in ("define", "macro")]
        place = catalog.fold(f"{row.section}/{row.group}/{row.title}")
        tests = (
            wanted in names,
            any(name.startswith(wanted) for name in names),
            any(wanted in name for name in names),
            all(word in place for word in words),
            any(wanted in catalog.fold(text) for text in (*spelled, row.choice.summary)),
        )
        return tests.index(True) if any(tests) else None

    ranked = [(found, row) for row in rows if (found := rank(row)) is not None]
    return [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
