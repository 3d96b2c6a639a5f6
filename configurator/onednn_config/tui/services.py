"""The slow work that the menu calls on. Each part is imported when it is first used."""

import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from onednn_config.selection.model import Resolution, Selection
from onednn_config.tui.background import in_child
from onednn_config.tui.editing import verdict
from onednn_config.tui.editing.costs import Estimator
from onednn_config.util.journal import Progress

if TYPE_CHECKING:
    from onednn_config.builder.pipeline import Built
    from onednn_config.export.exporter import Exported
    from onednn_config.selection.model import BuildOptions
    from onednn_config.size.estimates import Estimate

Builder = Callable[
    [Selection, "BuildOptions", Callable[[Progress], None], threading.Event], "Built | Exported"
]


async def _check(resolution: Resolution, given: Path | None) -> verdict.Verdict:
    return await in_child(verdict.check, resolution, given)


async def _fetch(release: str, given: Path | None) -> None:
    await in_child(verdict.fetch, release, given)


def _estimate(resolution: Resolution) -> "Estimate":
    from onednn_config.size.estimates import estimate

    return estimate(resolution)


def _build(
    selection: Selection,
    options: "BuildOptions",
    report: Callable[[Progress], None],
    cancel: threading.Event,
) -> "Built":
    from onednn_config.builder.pipeline import build

    return build(selection, options, report, cancel)


def _export(
    selection: Selection,
    options: "BuildOptions",
    report: Callable[[Progress], None],
    cancel: threading.Event,
) -> "Exported":
    from onednn_config.export.exporter import export

    return export(selection, options, report, cancel)


@dataclass(frozen=True, kw_only=True)
class Services:
    check: Callable[[Resolution, Path | None], Awaitable[verdict.Verdict]] = _check
    fetch: Callable[[str, Path | None], Awaitable[None]] = _fetch
    estimate: Estimator = _estimate
    build: Builder = _build
    export: Builder = _export
