"""Give each file to the importer of its kind, and merge the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from onednn_config.selection import choices, picks
from onednn_config.selection.importers import (
    binary,
    merger,
    misses,
    onnx_model,
    streams,
    verbose,
)
from onednn_config.selection.importers.imported import (
    Imported,
    Request,
    listing,
    missing_from,
    with_release,
)
from onednn_config.selection.importers.verbose.lines import RECORDING
from onednn_config.selection.model import Selection
from onednn_config.selection.presets import reader
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, optional_apis, releases
from onednn_config.util.errors import InputError

_BYPASSED = "the program ran nothing through oneDNN, or ONEDNN_VERBOSE did not reach it"


class _Nothing(NamedTuple):
    """Why an input gave nothing. That is no error for one of several files in a zip."""

    cause: str
    hint: str = RECORDING


Ask = Callable[[Path, Imported], Imported]
"""Adds a whole oneDNN's picks to what was imported from a log."""


def import_files(
    files: Sequence[Path], *, trim: bool = False, ask: Ask | None = None, **flags: object
) -> Imported:
    """One selection that serves all of `files`, where `-` is stdin. It always resolves.

    `trim` records the implementations and data types that logs used. `flags` are settings as
    `choices.apply` takes them, such as `gpu_isa` and `onednn`, and replace what the files say.
    """
    if not files:
        raise InputError("no file to import", RECORDING)
    request = Request.of(trim, flags)
    notes: list[str] = []
    missed: set[str] = set()
    inputs = [
        (name, ask(file, one) if ask and one.runs and one.selection.implementations else one)
        for file in dict.fromkeys(files)
        for name, one in _inputs(file, request, notes, missed)
    ]
    if not inputs:
        raise InputError(
            "misses only add to a selection, and none is given",
            "Name the library's preset or built folder too: import mine.toml misses.txt",
        )
    result = inputs[0][1] if len(inputs) == 1 else merger.merge(inputs, request)
    result = misses.widened(result, missed)
    selection = with_release(choices.apply(result.selection, request.flags), request)
    notes += result.notes
    if selection != result.selection:
        selection = merger.with_sound_trim(selection, notes)
    selection = _without_absent_options(selection, notes)
    if trim and not (selection.implementations or selection.gpu_implementations):
        notes.append(
            "No implementation is trimmed: only a log with all its lines, from the target's CPU or "
            "a GPU, names those of oneDNN."
        )
    if trim and selection.implementations and not selection.picks:
        notes.append(
            "Every implementation that another CPU or release could pick for the logs' problems "
            f"is kept. {picks.HOW_TO_ASK}"
        )
    if not request.onednn and (lacking := missing_from(catalog.DEFAULT_RELEASE, selection)):
        notes.append(
            f"oneDNN {catalog.DEFAULT_RELEASE} has no {' or '.join(lacking)}, so the preset asks "
            f"for {selection.onednn}."
        )
    return replace(result, selection=selection, notes=tuple(notes))


def _without_absent_options(selection: Selection, notes: list[str]) -> Selection:
    """`selection` without the options that only other releases have, which a build would refuse."""
    release, kept = selection.release, []
    for name, value in selection.options:
        if release.has(option := catalog.option(name)) or not releases.having(option):
            kept.append((name, value))
        elif name == optional_apis.SPARSE:
            notes.append(f"{name} is left out: oneDNN {release.version} always has the sparse API.")
        else:
            notes.append(f"{name} is left out: oneDNN {release.version} has no such option.")
    return replace(selection, options=tuple(kept))


def _inputs(
    file: Path, request: Request, notes: list[str], missed: set[str]
) -> list[tuple[str, Imported]]:
    """What one argument holds, each with the name that notes call it by. Misses go to `missed`."""
    if file != streams.STDIN and file.is_dir():
        file = reader.manifest_of(file)
    if file != streams.STDIN and binary.is_elf(file):
        found_in = binary.read(file, request)
        return [
            (
                listing([file.name]),
                replace(found_in, selection=with_release(found_in.selection, request)),
            )
        ]
    results = streams.read_each(file, partial(_import, request, file.parent, missed))
    found = [(listing([name]), each) for name, each in results if isinstance(each, Imported)]
    nothing = {name: each for name, each in results if isinstance(each, _Nothing)}
    if not found and len(nothing) == len(results):
        why = _Nothing("no file in the zip is a verbose log, build flags or an ONNX model")
        cause, hint = next(iter(nothing.values())) if len(nothing) == 1 else why
        raise InputError(f"{streams.name_of(file)}: nothing to import: {cause}", hint)
    if nothing:
        notes.append(f"These files in {listing([file.name])} gave nothing: {listing(nothing)}.")
    return found


def _import(
    request: Request, folder: Path, missed: set[str], source: streams.Input
) -> tuple[str, Imported | _Nothing | None]:
    found = onnx_model.read(source, request) or _from_text(source, request, folder, missed)
    if not isinstance(found, Imported):
        return source.name, found
    selection = found.selection
    if "gpu_isa" in request.flags:
        selection = replace(selection, gpu_isa=request.asked.gpu_isa)
    selection = with_release(selection, request)
    if selection != found.selection:
        selection = merger.leaving_out(selection, selection.without)
    resolve(selection)
    return source.name, replace(found, selection=selection)


def _from_text(
    source: streams.Input, request: Request, folder: Path, missed: set[str]
) -> Imported | _Nothing | None:
    """None if it holds only misses."""
    tally = verbose.scan(source.decoded())
    ran = verbose.selection_of(tally, request)
    missed |= tally.misses
    if tally.misses and not ran:
        return None
    if ran and source.cut_short:
        cut = "The compressed data ends early. What comes before the cut was read."
        ran = replace(ran, notes=(cut, *ran.notes))
    if not source.fits_in_memory:
        limit = f" (they are read from files of up to {streams.MAX_TEXT_BYTES // 10**6} MB)"
        return ran or _why_nothing(source, tally, limit)
    # Only here, so that a large log does not pay for the parsers in time or memory.
    from onednn_config.selection.importers import flags, own_files

    text = source.text()
    if ran:
        return replace(ran, notes=(*ran.notes, *flags.notes_beside_a_log(text)))
    if not text.strip() and not source.cut_short:
        return _Nothing(
            f"it is empty. If it is a log, {_BYPASSED}",
            f"A framework may bypass oneDNN for some operators, types or CPUs. {RECORDING}",
        )
    found = own_files.read(source.name, text, folder) or flags.read(text, request)
    if found and source.cut_short:
        raise InputError("the compressed data ends early", "Copy it again.")
    return found or _why_nothing(source, tally, flags.mentions_remark(text))


def _why_nothing(source: streams.Input, tally: verbose.Tally, on_options: str) -> _Nothing:
    if tally.lacks_engines:
        return _Nothing(
            "logs of MKL-DNN 0.x are not read", "Name its primitives with `resolve --primitives`."
        )
    if source.cut_short:
        return _Nothing("the compressed data ends early", "Copy it again.")
    if tally.has_header:
        return _Nothing(
            "the log has oneDNN's header, but no primitive ran",
            "Look in it for an error, and record a run that gets as far as computing.",
        )
    return _Nothing(
        f"no verbose line that runs a primitive, no ONNX model and no oneDNN CMake option"
        f"{on_options}. If it is a log, {_BYPASSED}",
        RECORDING + ("\nGive a zip by its name, not through a pipe." * (source.name == "stdin")),
    )
