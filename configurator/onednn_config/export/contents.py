"""Every file of an export, by its path."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from onednn_config.export import bazel_files, cmake_files, header_lists, layout
from onednn_config.export.output_folder import PRESET
from onednn_config.plan import misses, rewrites
from onednn_config.plan.commands import GENERATED
from onednn_config.plan.plan import Plan
from onednn_config.plan.scan.index import Index
from onednn_config.selection import manifest
from onednn_config.selection.model import Resolution, Selection
from onednn_config.selection.presets import writer
from onednn_config.upstream.source import Tree
from onednn_config.upstream.source.tree import LICENCES, files_in
from onednn_config.util import paths

_ANGLED = re.compile(r"^[ \t]*#[ \t]*include[ \t]*<([^>\n]+)>", re.M)
_COPYRIGHT = re.compile(r"\s*/\*.*?\*/\n", re.S)


@dataclass(frozen=True)
class Contents:
    files: dict[str, bytes]
    selection: Selection
    """With its release, so that a later default does not change the export."""
    notes: tuple[str, ...]


def of(plan: Plan, resolution: Resolution, tree: Tree) -> Contents:
    selection = replace(resolution.selection, onednn=tree.version)
    resolution = replace(resolution, selection=selection)
    laid_out = layout.of(plan, resolution)
    record = manifest.as_text(resolution, tree, "", False, {"notes": list(plan.notes)})
    texts = {path: _marked(path, text, tree) for path, text in plan.texts.items()}
    texts[GENERATED + misses.SOURCE] += _carrying(record)
    texts |= build_files(laid_out, plan, resolution, _names_digest(tree))
    texts |= {
        str(manifest.MANIFEST_PATH): record,
        PRESET: writer.dumps(selection),
    }
    copied = {*LICENCES, *header_lists.public_headers(tree, resolution)}
    copied.update(header_lists.private_headers(tree, resolution))
    index = Index(tree.root, (), laid_out.includes, plan.texts, resolution.undefined_macros)
    roots = [*plan.reasons, *copied.difference(LICENCES)]
    copied.update(_read_for(index, plan, roots, header_lists.unbuilt_folders(resolution)))
    files = {path: (tree.root / path).read_bytes() for path in copied - texts.keys()}
    files |= {path: text.encode() for path, text in texts.items()}
    return Contents(dict(sorted(files.items())), selection, plan.notes)


def build_files(
    laid_out: layout.Layout, plan: Plan, resolution: Resolution, tree_digest: str
) -> dict[str, str]:
    """The units, the generated headers, and the files for CMake and Bazel."""
    texts = {file: unit.text for file, unit in laid_out.units.items() if file.endswith(".cpp")}
    texts |= {f"include/oneapi/dnnl/{name}": text for name, text in plan.headers.items()}
    for flags in (part.flags for part in laid_out.parts):
        texts[f"{flags.view}/oneapi/dnnl/dnnl_config.h"] = flags.config_header
    texts |= {f"cmake/{f.name}": f.read_text() for f in paths.data_dir().glob("cmake/export/*")}
    texts |= bazel_files.render(laid_out, resolution)
    return texts | {"CMakeLists.txt": cmake_files.render(laid_out, plan, resolution, tree_digest)}


def _names_digest(tree: Tree) -> str:
    """A digest of the names of the tree's files, for a macro that no source reads.

    A compile cache checks only the headers that a compile read last time. It would not see a new
    header that hides one of those, but it does see a changed command.
    """
    files = (
        file for top in ("include", "src", "third_party") for file in files_in(tree.root / top)
    )
    return paths.digest([str(file.relative_to(tree.root)) for file in files])[:8]


def _read_for(index: Index, plan: Plan, roots: Iterable[str], unbuilt: set[str]) -> Iterator[str]:
    """`roots`, and all that they may include. Under a condition, nothing `unbuilt` is."""
    queue = list(roots)
    seen = set(queue)
    for path in queue:
        yield path
        text = plan.texts.get(path) or (index.root / path).read_text(errors="replace")
        facts = index.facts(path)
        for name in (*facts.includes, *_ANGLED.findall(text)):
            file = index.locate(path, name)
            if not file or file in seen:
                continue
            if name in facts.sure_includes or unbuilt.isdisjoint(file.split("/")):
                seen.add(file)
                queue.append(file)


def _marked(path: str, text: str, tree: Tree) -> str:
    """The licence asks that a changed file say so, and keep its copyright notice."""
    if path.startswith(GENERATED):
        return f"// Generated for this export of oneDNN {tree.version}.\n{text}"
    notice = _COPYRIGHT.match((tree.root / path).read_text(errors="replace"))
    kept = notice[0] if notice and notice[0] not in text else ""
    rewrite = rewrites.name_for(path, tree.version)
    how = f"its rewrite '{rewrite}'" if rewrite else "which left out the entries not selected"
    return f"// Changed from oneDNN {tree.version} by onednn-config, {how}.\n{kept}#line 1\n{text}"


def _carrying(record: str) -> str:
    """C++ that puts the manifest where `size` and `verify` look for it."""
    packed = json.dumps(json.loads(record), separators=(",", ":"))
    pieces = re.findall(r".{1,400}?(?:[\]}],|$)|.{400}", packed)
    lines = [
        f'.pushsection {manifest.SECTION},"",@progbits',
        *(f".ascii {json.dumps(piece)}" for piece in pieces),
        ".popsection",
    ]
    quoted = "".join(f"    {misses.literal(line + chr(10))}\n" for line in lines)
    return f"\n#ifdef __ELF__\n__asm__(\n{quoted});\n#endif\n"
