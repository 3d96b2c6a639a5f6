"""Record a release of oneDNN in third_party/onednn, from its source tree.

    scripts/record-release TREE --as 3.15.1    write its facts, and show the spans to review
    scripts/record-release TREE --reviewed     record that each rewrite is right for those spans

Spans are shown as a difference from those of --beside, a tree that was reviewed before.
"""

import argparse
import difflib
import json
from collections.abc import Iterator
from pathlib import Path

from onednn_config.plan.rewrites import gpu_catalog_rows, reviews
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.plan.rewrites.rewrite_table import EVERY_REWRITE
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import cpp, releases, spans
from onednn_config.upstream.source import facts
from onednn_config.upstream.source.tree import read_version
from onednn_config.util import paths


def _in_order(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def _write(name: str, data: object) -> None:
    paths.write_atomic(paths.data_dir() / name, json.dumps(data, indent=1) + "\n")


def record_facts(root: Path, pinned_as: str) -> None:
    release = facts.read(root, read_version(root))
    if release.borrowed:
        raise SystemExit(f"These facts cannot be read from {root}: {', '.join(release.borrowed)}")
    texts = release.texts
    recorded = json.loads((paths.data_dir() / releases.FILE).read_bytes())
    recorded[pinned_as] = {"read_from": texts.pop("version"), **texts}
    _write(releases.FILE, {each: recorded[each] for each in sorted(recorded, key=_in_order)})


def spans_of(root: Path) -> Iterator[tuple[str, str, list[str]]]:
    """What relies on the spans, the name of their file, and the spans."""
    version = read_version(root)
    resolution = resolve(Selection(onednn=version))
    for rewrite in EVERY_REWRITE:
        for path in rewrite.paths(version):
            if text := Original(root, path, "", resolution).read(path):
                found = rewrite.relies_on(Original(root, path, text, resolution))
                yield rewrite.name, Path(path).name, list(found)
    yield gpu_catalog_rows.TAGS, "", gpu_catalog_rows.choosing_of_tags(root)


def review(root: Path, beside: Path | None, is_reviewed: bool) -> None:
    earlier = {(name, file): found for name, file, found in spans_of(beside)} if beside else {}
    record, version = reviews.on_record(), read_version(root)
    for name, file, found in spans_of(root):
        if not (is_reviewed or reviews.covers(name, found)):
            old, new = (
                cpp.code_lines("\n".join(each)) for each in (earlier.get((name, file), ()), found)
            )
            lines = [*difflib.unified_diff(old, new, lineterm="", n=2)][2:]
            print(f"== {name}: {file}", *(lines if found else ["nothing was found"]), sep="\n")
        elif found:
            own, checksum = record.setdefault(name, {}), spans.checksum(found)
            own[checksum] = " ".join(
                sorted({*own.get(checksum, "").split(), version}, key=_in_order)
            )
    _write(reviews.FILE, record)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tree", type=Path)
    parser.add_argument("--as", dest="pinned_as", metavar="VERSION", help="as in releases.toml")
    parser.add_argument("--beside", type=Path, metavar="TREE")
    parser.add_argument("--reviewed", action="store_true")
    args = parser.parse_args()
    if args.pinned_as:
        record_facts(args.tree, args.pinned_as)
    review(args.tree, args.beside, args.reviewed)


if __name__ == "__main__":
    main()
