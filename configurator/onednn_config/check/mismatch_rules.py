"""Compare what the preprocessor saw with what the resolver promised."""

import re
from collections.abc import Iterator, Mapping, Sequence

from onednn_config.check.lists import ImplList
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog, releases

_SELECTABLE: tuple[catalog.Primitive | catalog.Isa, ...]
_SELECTABLE = (*catalog.PRIMITIVES, *catalog.CPU_ISAS, *catalog.GPU_ISAS)
_IN_SOME_RELEASES = {
    releases.named(releases.NEWEST).macro(choice): choice.name
    for choice in _SELECTABLE
    if len(releases.having(choice)) < len(releases.PINNED)
}
_UNEXPANDED = re.compile(r"\b(REG_[A-Z0-9_]+|[A-Z_]*INSTANCE[A-Z0-9_]*)\s*\(")


def _state(passes: bool) -> str:
    return "on" if passes else "off"


def macro_mismatches(
    resolution: Resolution, promised: Mapping[str, bool], seen: Mapping[str, bool]
) -> Iterator[str]:
    asked_by_name = {choice.name for choice in resolution.selection.named_choices}
    for macro, passes in promised.items():
        if macro in seen:
            if seen[macro] != passes:
                yield f"{macro} is {_state(seen[macro])}, but should be {_state(passes)}"
        elif macro not in _IN_SOME_RELEASES or _IN_SOME_RELEASES[macro] in asked_by_name:
            yield f"{macro} is not defined, but should be {_state(passes)}"


def macro_notes(promised: Mapping[str, bool], seen: Mapping[str, bool]) -> Iterator[str]:
    if unknown := [macro for macro in seen if macro not in promised]:
        yield f"not on record for this release, and so not compared: {', '.join(unknown)}"
    if absent := [m for m in promised if m not in seen and m in _IN_SOME_RELEASES]:
        yield f"on record for this release, but not in the source: {', '.join(absent)}"


def header_mismatches(resolution: Resolution, values: Mapping[str, str]) -> Iterator[str]:
    """Where a generated dnnl_config.h differs from the resolution."""
    promised = {name: str(value) for name, value in resolution.defines.items()}
    for runtime in ("CPU_RUNTIME", "GPU_RUNTIME"):
        promised[f"DNNL_{runtime}"] = f"DNNL_RUNTIME_{resolution.cmake[f'ONEDNN_{runtime}']}"
    for name, value in promised.items():
        if values.get(name, "0") != value:
            found = values.get(name, "undefined")
            yield f"dnnl_config.h has {name} {found}, but should have {value}"


def list_mismatches(resolution: Resolution, lists: Sequence[ImplList]) -> Iterator[str]:
    for impl_list in lists:
        for macro in dict.fromkeys(_UNEXPANDED.findall(impl_list.text)):
            yield f"{impl_list.path} uses {macro}, which no registration header defines"
        yield from _leaks(resolution, impl_list)
    is_pinned = resolution.onednn in releases.PINNED
    on_record = releases.named(resolution.onednn)
    listed = {(each.engine, each.primitive) for each in lists}
    filled = {(each.engine, each.primitive) for each in lists if each.entries}
    for engine in engines(resolution):
        for primitive in map(catalog.PRIMITIVE.__getitem__, resolution.primitives):
            if engine == "cpu":
                is_known = on_record.has(primitive) and not primitive.graph_only
            else:  # An unknown release may lack the GPU side of some primitives.
                is_known = is_pinned and primitive.name in on_record.gpu_primitives
            expected = is_known or (engine, primitive.name) in listed
            if expected and (engine, primitive.name) not in filled:
                yield (
                    f"{resolution.release.macro(primitive)} should be on, but {primitive.name} "
                    f"keeps no {engine.upper()} implementation"
                )


def _leaks(resolution: Resolution, impl_list: ImplList) -> Iterator[str]:
    """Entries that survive although a macro that should wrap them is off."""
    if impl_list.primitive is None:
        return
    leaked: dict[str, int] = {}
    for entry in impl_list.entries:
        wrappers = [resolution.release.macro(catalog.PRIMITIVE[impl_list.primitive])]
        if impl_list.primitive == "convolution" and "backward_data" in entry.key:
            wrappers.append("REG_BWD_D_PK")
        elif entry.key and entry.key[0].startswith("backward"):
            wrappers.append("REG_BWD_PK")
        if off := next((m for m in wrappers if not resolution.macros.get(m, True)), None):
            leaked[off] = leaked.get(off, 0) + 1
    for macro, count in leaked.items():
        yield f"{macro} should be off, but {impl_list.path} keeps {count} of its implementations"


def engines(resolution: Resolution) -> list[catalog.Engine]:
    is_on: dict[catalog.Engine, bool] = {"cpu": resolution.has_cpu, "gpu": resolution.has_gpu}
    return [engine for engine in is_on if is_on[engine]]
