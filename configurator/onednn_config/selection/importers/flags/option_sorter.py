"""Sort a file's options into those that the preset takes and those that a note names."""

from collections.abc import Mapping

from onednn_config.machine import target
from onednn_config.selection.importers.flags import names, options
from onednn_config.selection.importers.flags.found import Setting
from onednn_config.selection.importers.flags.options import History, meaning
from onednn_config.selection.importers.imported import Request, listing
from onednn_config.util.errors import InputError

_INTEL = {"INTEL", "NONE", "OFF"}


def says_something(name: str, setting: Setting) -> bool:
    """False for a default that a cache or a header lists."""
    if not setting.generated:
        return True
    if name == names.GPU_VENDOR:
        return not meaning(setting.value) <= _INTEL
    return name not in names.DEFAULTS or meaning(setting.value) != {names.DEFAULTS[name]}


def taken(settled: Mapping[str, Setting], request: Request, notes: list[str]) -> dict[str, str]:
    """The values for the preset. Each option that is not among them gets a note."""
    given, hidden, placing, strangers = {}, [], [], []
    for name, setting in settled.items():
        if name not in names.ALL:
            strangers.append(setting.name)
        elif name in names.PLACEMENT or (name in names.OTHERS and setting.generated):
            placing.append(name)
        elif options.is_hidden(name, setting):
            hidden.append(setting)
            flag = names.SELECTING.get(name, "--option")
            notes.append(f"Left out: {options.why_hidden(setting)}. {flag} gives it.")
        elif name not in names.PLATFORM and says_something(name, setting):
            given[name] = setting.value
    if hidden and not (given or request.flags):
        flag = names.SELECTING.get(names.canonical(hidden[0].name), "--option")
        raise InputError(
            f"nothing to import: {options.why_hidden(hidden[0])}",
            f"Give it with {flag}, or import the build's CMakeCache.txt.",
        )
    if placing:
        library = settled.get("ONEDNN_LIBRARY_TYPE")
        static = library is not None and meaning(library.value) == {"STATIC"}
        notes.append(
            f"These options do not belong in a preset, and are left out: {listing(placing)}."
            + (" Use `build --static` for a static library." if static else "")
        )
    if strangers:
        notes.append(f"These are no options of oneDNN, and are left out: {listing(strangers)}.")
    return given


def platform(
    history: History, given: Mapping[str, str], request: Request, notes: list[str]
) -> dict[str, object]:
    """The settings for AArch64, if the flags are for it alone. Another GPU vendor is refused."""

    def stated(name: str) -> set[str]:
        values = (each.value.upper() for each in history.get(name, ()) if each.unknown is None)
        return {word for value in values for word in options.words(value)}

    architectures = stated(names.TARGET_ARCH)
    foreign = [
        name
        for name in names.FOREIGN
        if any(options.is_on(each.value) or not each.generated for each in history.get(name, ()))
    ]
    said: dict[str, object] = {}
    if architectures == {"AARCH64"}:
        said["target"] = target.LINUX_AARCH64.name
        notes.append(f"{names.TARGET_ARCH} is AARCH64, so the target is {said['target']}.")
        if names.ACL in foreign and all(each.unknown is None for each in history[names.ACL]):
            foreign.remove(names.ACL)
            said["compute_library"] = "acl" if options.is_on(history[names.ACL][-1].value) else None
    elif architectures - {"X64"}:
        notes.append(
            f"{names.TARGET_ARCH} is {' or '.join(listing(architectures).split(', '))}. "
            "The preset is for this machine's target; --target gives another."
        )
    if foreign:
        notes.append(
            f"These options are for other platforms, and are left out: {listing(foreign)}."
        )
    if not (vendors := stated(names.GPU_VENDOR) - _INTEL):
        return said
    cause = f"{names.GPU_VENDOR} is {listing(vendors)}, and only Intel GPUs can be built"
    is_off = meaning(given.get(names.GPU_RUNTIME, "")) == {"NONE"}
    if not (is_off or "gpu_isa" in request.flags or "INTEL" in stated(names.GPU_VENDOR)):
        raise InputError(
            cause, "To take the rest, give --gpu-isa with an Intel GPU's ISA, or none."
        )
    notes.append(f"{cause}, so it is left out.")
    return said
