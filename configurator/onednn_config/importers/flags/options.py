"""From the settings in a file to one value for each oneDNN option."""

import re
from collections.abc import Iterable, Mapping

from onednn_config import catalog, typed
from onednn_config.errors import InputError
from onednn_config.importers.finding import listing
from onednn_config.importers.flags.settings import Setting

WORKLOAD = "ONEDNN_ENABLE_WORKLOAD"
PRIMITIVE = "ONEDNN_ENABLE_PRIMITIVE"
CPU_ISA = "ONEDNN_ENABLE_PRIMITIVE_CPU_ISA"
GPU_ISA = "ONEDNN_ENABLE_PRIMITIVE_GPU_ISA"
GEMM = "ONEDNN_ENABLE_GEMM_KERNELS_ISA"
CPU_RUNTIME = "ONEDNN_CPU_RUNTIME"
GPU_RUNTIME = "ONEDNN_GPU_RUNTIME"
GRAPH = "ONEDNN_BUILD_GRAPH"
GROUP_NORM = catalog.PRIMITIVE["group_normalization"].define
"""Before 3.8 the list cannot name this primitive, so it is set as a variable of its own."""
SELECTING = (
    *(WORKLOAD, PRIMITIVE, CPU_ISA, GPU_ISA, GEMM),
    *(CPU_RUNTIME, GPU_RUNTIME, GRAPH, GROUP_NORM),
)

_NOT_ABOUT_CONTENT = re.compile(
    r"ONEDNN_(LIBRARY_(TYPE|NAME)|BUILD_(TESTS|EXAMPLES|DOC)|INSTALL_MODE|(\w+_)?(DIR|ROOT))"
)
_CACHE_DEFAULTS = {
    "ON": re.compile(
        r"ONEDNN_(VERBOSE|ENABLE_(PRIMITIVE_CACHE|MAX_CPU_ISA|CPU_ISA_HINTS|JIT_PROFILING"
        r"|ITT_TASKS))"
    ),
    "OFF": re.compile(
        r"ONEDNN_(ENABLE_CONCURRENT_EXEC|DISABLE_GPU_REF_KERNELS|EXPERIMENTAL(_(?!GRAPH)\w+)?)"
    ),
    "HOSTOPTS": re.compile(r"ONEDNN_ARCH_OPT_FLAGS"),
    "NONE": re.compile(r"ONEDNN_BLAS_VENDOR"),
}
"""The options of a cache that change the library, by their default."""


def words(value: str) -> list[str]:
    """The items of a list, however its semicolons were protected."""
    return re.findall(r"[^;,\s\\\"'\u201c\u201d\u2018\u2019]+", value.replace("$<SEMICOLON>", ";"))


def meaning(value: str) -> frozenset[str]:
    """A value with order, letter case and the spelling of true and false taken out."""
    items = frozenset(words(value.upper()))
    if items <= {"0", "OFF", "NO", "N", "FALSE"}:
        return frozenset({"OFF"})
    return frozenset({"ON"}) if items <= {"1", "ON", "YES", "Y", "TRUE"} else items


def is_on(value: str) -> bool:
    return meaning(value) != {"OFF"}


def about_content(options: Mapping[str, str], notes: list[str]) -> dict[str, str]:
    """`options` without those on how and where the library is built, which `build` decides."""
    if left := [name for name in options if _NOT_ABOUT_CONTENT.fullmatch(name)]:
        static = meaning(options.get("ONEDNN_LIBRARY_TYPE", "")) == {"STATIC"}
        notes.append(
            f"These options do not belong in a preset, and are left out: {listing(left)}."
            + (" Use `build --static` for a static library." if static else "")
        )
    return {name: value for name, value in options.items() if name not in left}


def settle(
    settings: Iterable[Setting], exported: Mapping[str, str], notes: list[str]
) -> dict[str, str]:
    """Each option's value, by its ONEDNN_ name. `exported` is what the file held before edits."""
    spellings: dict[str, dict[str, Setting]] = {}
    changed = set()
    for setting in settings:
        name = GROUP_NORM if setting.name == GROUP_NORM else typed.option_name(setting.name)
        before = spellings.setdefault(name, {}).get(setting.name, setting)
        if not meaning(before.value) <= meaning(setting.value):
            changed.add(setting.name)
        spellings[name][setting.name] = setting
    if changed:
        notes.append(f"Set more than once, of which the last counts: {listing(changed)}.")
    options, unknown = {}, []
    for name, spelled in spellings.items():
        setting = _winner(name, spelled, exported, notes)
        if setting.unknown and name in SELECTING:
            raise InputError(
                f"{setting.name} depends on the variable {setting.unknown[:80]}, "
                "whose value is not in the file",
                "Write the value out, or import the build's CMakeCache.txt.",
            )
        if setting.unknown:
            unknown.append(name)
        elif name in SELECTING or not setting.cached or _chosen(name, setting.value):
            options[name] = setting.value
    if unknown:
        notes.append(f"Left out, since their values are not in the file: {listing(unknown)}.")
    return options


def _chosen(name: str, value: str) -> bool:
    return any(
        names.fullmatch(name) and meaning(value) != {default}
        for default, names in _CACHE_DEFAULTS.items()
    )


def _winner(
    name: str, spelled: dict[str, Setting], exported: Mapping[str, str], notes: list[str]
) -> Setting:
    if len(spelled) == 1:
        return next(iter(spelled.values()))
    new, old = spelled[name], spelled[name.replace("ONEDNN_", "DNNL_", 1)]
    if meaning(new.value) == meaning(old.value):
        return new
    if name in exported and meaning(exported[name]) in (meaning(new.value), meaning(old.value)):
        winner = new if meaning(old.value) == meaning(exported[name]) else old
        why = "which was edited"
    else:
        # In a newer release's cache the two never differ: the old name is a copy of the new.
        winner = new if name in (GRAPH, GEMM) else old
        why = f"as in oneDNN {catalog.DEFAULT_RELEASE}"
    notes.append(f"{new.name} and {old.name} differ. {winner.name} counts, {why}.")
    return winner
