"""Make a selection from what people have: verbose logs, build flags and ONNX models."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from onednn_config import catalog, choices
from onednn_config.errors import InputError
from onednn_config.importers import flags, merging, onnx_model, streams, verbose
from onednn_config.importers.finding import Imported, Request, listing, missing_from, with_release
from onednn_config.importers.verbose.lines import RECORDING
from onednn_config.model import Selection
from onednn_config.resolve import resolve

__all__ = ["Imported", "import_files"]

IMPORTERS: tuple[Callable[[streams.Input, Request], Imported | None], ...] = (
    onnx_model.read,
    verbose.read,
    flags.read,
)
"""Tried in order, until one knows the input. `verbose` reads it to the end, so those before it
decide by `Input.head`, and those after it use `Input.text`."""


def import_files(
    files: Sequence[Path],
    *,
    trim: bool = False,
    gpu_isa: str | None = None,
    onednn: str | None = None,
) -> Imported:
    """One selection that serves all of `files`, where `-` is stdin. It always resolves.

    `trim` records the CPU implementations and data types that logs used. `gpu_isa` and `onednn`
    replace what the files say.
    """
    if not files:
        raise InputError("no file to import", RECORDING)
    asked = choices.apply(Selection(), {"gpu_isa": gpu_isa, "onednn": onednn})
    request = Request(trim, None if gpu_isa is None else asked.gpu_isa, asked.onednn)
    inputs = [
        (listing([streams.name_of(Path(file.name))]), _import(file, request))
        for file in dict.fromkeys(files)
    ]
    result = inputs[0][1] if len(inputs) == 1 else merging.merge(inputs, request)
    selection, notes = result.selection, list(result.notes)
    if trim and not selection.implementations:
        notes.append("No implementation is trimmed: only a log of a run on the CPU names them.")
    if not request.onednn and (lacking := missing_from(catalog.DEFAULT_RELEASE, selection)):
        notes.append(
            f"oneDNN {catalog.DEFAULT_RELEASE} has no {' or '.join(lacking)}, so the preset asks "
            f"for {selection.onednn}."
        )
    return replace(result, notes=tuple(notes))


def _import(file: Path, request: Request) -> Imported:
    with streams.opened(file) as source:
        for importer in IMPORTERS:
            if found := importer(source, request):
                selection = found.selection
                if request.gpu_isa is not None:
                    selection = replace(selection, gpu_isa=request.gpu_isa)
                selection = with_release(selection, request)
                if selection != found.selection:
                    selection = merging.leaving_out(selection, selection.without)
                resolve(selection)
                return replace(found, selection=selection)
        limit = f" (flags are read from files of up to {streams.MAX_TEXT_BYTES // 10**6} MB)"
        raise InputError(
            "nothing to import: no verbose line that runs a primitive, no oneDNN CMake option"
            f"{limit if source.size > streams.MAX_TEXT_BYTES else ''} and no ONNX model",
            RECORDING,
        )
