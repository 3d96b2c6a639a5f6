"""The pcpp check of a selection, as one value that a front end can show."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from onednn_config.selection.model import Resolution


@dataclass(frozen=True)
class Verdict:
    state: Literal["running", "no source", "passed", "failed"]
    summary: str
    details: str = ""


def check(resolution: Resolution, given: Path | None) -> Verdict:
    """Check against the source if it is on this machine. Never uses the network."""
    from onednn_config.upstream import source

    tree = source.find(resolution.onednn, given)
    if tree is None:
        return Verdict("no source", f"oneDNN {resolution.onednn}'s source is not here yet")
    from onednn_config.check import check_tree
    from onednn_config.selection.source_release import resolve_for

    report = check_tree(resolve_for(resolution.selection, tree), tree)
    return Verdict("passed" if report.ok else "failed", report.summary(), report.text())


def fetch(release: str, given: Path | None) -> None:
    from onednn_config.upstream import source

    source.obtain(release, given)
