"""Import an executable or a shared library: what it links to bounds what it can use."""

import os
from pathlib import Path

from onednn_config.machine.target import OPENMP_LIBRARY
from onednn_config.selection import choices, manifest
from onednn_config.selection.importers.imported import Imported, Request
from onednn_config.selection.model import Selection
from onednn_config.upstream import api_functions, catalog, optional_apis
from onednn_config.util.errors import InputError


def is_elf(file: Path) -> bool:
    if not (file.is_file() and os.access(file, os.R_OK)):
        return False  # A pipe can be read only once, and other readers say what is wrong.
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def read(file: Path, request: Request) -> Imported:
    from onednn_config.machine import elf

    if built := manifest.carried_by(file):
        why = dict.fromkeys(built.selection.primitives or (), "chosen when it was built")
        return Imported(built.selection, why)
    with elf.opened(file) as binary:
        functions, needed = binary.imports, binary.needed
        if binary.holds_onednn:
            raise InputError(
                f"{file} is oneDNN, or holds it", "To take its place, build with --like."
            )
    if not functions:
        raise InputError(
            f"{file} imports no function of oneDNN",
            "It may load oneDNN through another library, or hold it linked in. "
            "`onednn-config fit` finds out which.",
        )
    comments, trains = {}, False
    for function in sorted(functions):
        if created := api_functions.created_by(function):
            comments[created.primitive] = f"it imports {function}"
            trains |= bool(created.backward)
    apis = optional_apis.among(functions)
    release = catalog.parse_version(request.onednn or catalog.DEFAULT_RELEASE)
    options = optional_apis.options_for(functions, release)
    notes = ["A binary shows what it can use. A log or `fit` shows what it does, which is less."]
    if "graph" in apis:
        notes.append("It imports the Graph API, which can run any primitive, so all are kept.")
    elif not comments:
        comments["reorder"] = "not imported, but a library needs one primitive"
    if stubs := [name for name in apis if name not in ("graph", "ukernel")]:
        notes.append(f"Its {' and '.join(stubs)} functions are stubs. For a GPU, add --gpu-isa.")
    calls_blas = any("gemm" in name and "brgemm" not in name for name in functions)
    has_own_pool = any("threadpool" in name for name in functions)
    openmp = next(filter(OPENMP_LIBRARY.fullmatch, needed), None)
    said = {
        "workload": "training" if trains or "graph" in apis else "inference",
        "primitives": "all" if "graph" in apis else list(comments),
        "blas": calls_blas or None,
        "threading": "threadpool" if has_own_pool else None,
        "openmp_runtime": None if has_own_pool else openmp,
        "exports": "all" if api_functions.any_internal(functions) else None,
        "soname": next((name for name in needed if "dnnl" in name), None),
        "stubs": stubs,
        "options": options | ({"EXPERIMENTAL_UKERNEL": True} if "ukernel" in apis else {}),
    }
    selection = choices.apply(Selection(), said)
    return Imported(selection, comments, tuple(notes), may_call_blas=calls_blas)
