"""Put a library on a simulated CPU, and make sure that it takes the CPU for what it is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from onednn_config.machine.target import LINUX_X86_64
from onednn_config.selection.model import Resolution
from onednn_config.util.errors import FailedError, InputError
from onednn_config.verify.loader import identity
from onednn_config.verify.loader.child import Finding
from onednn_config.verify.loader.headers import Headers
from onednn_config.verify.simulation import cpus, trapped_copy
from onednn_config.verify.simulation.cpus import Cpu

CANNOT_RUN = "choosing its implementation runs a kernel that this CPU lacks"


def is_possible(resolution: Resolution | None) -> bool:
    """None is a library that this tool did not build."""
    is_for_it = not resolution or (resolution.target is LINUX_X86_64 and resolution.has_cpu)
    return is_for_it and LINUX_X86_64.is_native


def met_its_limit(finding: Finding) -> bool:
    """Whether a crash is the simulation's and not the library's. See `CANNOT_RUN`."""
    return finding.detail.startswith("crashed (Illegal instruction)")


@contextmanager
def files_on(
    cpu: Cpu, files: Mapping[str, str], resolution: Resolution | None
) -> Iterator[dict[str, str]]:
    """`files` in the form that `cpu.machine` can load."""
    if not is_possible(resolution):
        raise InputError(
            f"{cpu.name} can be simulated only for a CPU engine for {LINUX_X86_64.title}, "
            "and on such a machine",
            "Leave out --simulate.",
        )
    headers = Headers(Path(files["include"]))
    if not (wanted := cpu.number_in(headers)):
        known = [each.name for each in cpus.CPUS if each.number_in(headers)]
        raise InputError(
            f"this release of oneDNN does not know {cpu.name}", f"Choose from: {', '.join(known)}."
        )
    with trapped_copy.of(files) as copied:
        seen = identity.ask(copied | cpu.machine.job, dict(cpu.machine.variables)).isa
        # Above its ceiling a library rightly sees a lesser CPU.
        if seen != wanted and (not resolution or cpu in cpus.served_by(resolution)):
            raise FailedError(
                f"on a simulated {cpu.name}, {files['library']} sees the ISA {seen:#x} "
                f"in place of {wanted:#x}",
                "It may have been built without that ISA.",
            )
        yield copied
