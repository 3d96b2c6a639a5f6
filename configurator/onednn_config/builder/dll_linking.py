"""Make MinGW's ld discard dead code, which by itself it keeps for the sake of its unwind data."""

from onednn_config.builder.request import Request
from onednn_config.machine.linkers import Section
from onednn_config.util import paths, process
from onednn_config.util.errors import InputError

_SCRIPT = "dll.ld"
_KEEPS_EVERY_FUNCTION = "KEEP(*(.pdata*))"
_UNWIND_DATA = (".pdata", ".xdata")


def flags(request: Request) -> list[str]:
    resolution = request.resolution
    paths.write_atomic(request.folder / "exports.def", f"LIBRARY {resolution.soname}\n")
    own = f"-Wl,--out-implib,{resolution.target.link_name},--no-insert-timestamp,-T,{_SCRIPT}"
    # The export list filters only what is exported by this flag.
    listed = ["-Wl,--export-all-symbols"] if resolution.selection.exports == "public" else []
    return ["exports.def", own, *listed]


def write_script(request: Request, linked: list[Section]) -> None:
    """The linker's own script, without the unwind data of what an earlier link left out."""
    said = process.run([request.toolchain.ld, "--verbose"]).stdout
    if _KEEPS_EVERY_FUNCTION not in said:
        raise InputError(
            f"{request.toolchain.ld} is not a linker whose script is known",
            "Use MinGW-w64's GNU ld.",
        )
    script = said.split("=" * 50)[1].replace(_KEEPS_EVERY_FUNCTION, "*(.pdata*)")
    live = {each.name.removeprefix(".text") for each in linked if each.name.startswith(".text")}
    live.add("")
    unwinding = {each.name for each in linked if each.name.startswith(_UNWIND_DATA)}
    dead = sorted(name for name in unwinding if name[len(".pdata") :] not in live)
    if dead:
        discarding = " ".join(f'"{name}"' for name in dead)
        script = f"SECTIONS {{ /DISCARD/ : {{ *({discarding}) }} }}\n{script}"
    paths.write_atomic(request.folder / _SCRIPT, script)
