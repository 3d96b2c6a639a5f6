"""GPUs that Intel's OpenCL driver pretends to have. They compile kernels, and compute nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError, unknown_name
from onednn_config.verify.loader import child
from onednn_config.verify.simulation import driver
from onednn_config.verify.simulation.cpus import CPUS

FETCH = "`onednn-config cache fetch-driver` gets a new driver, and installs nothing."
PROVEN_DRIVER = (26, 27)
"""From this version, a device is known to take generated kernels."""
_PATIENCE = 60.0


@dataclass(frozen=True)
class Device:
    name: str
    """As the driver knows it."""
    isa: str
    geometry: str = "2x4x8"
    """Slices, subslices and EUs. Without them the device has none, and oneDNN divides by that."""

    @property
    def title(self) -> str:
        return f"{self.name} ({catalog.GPU_ISA[self.isa].title})"


DEVICES = (
    Device("tgllp", "xelp", "1x6x16"),
    Device("dg2", "xehpg"),
    Device("pvc", "xehpc"),
    Device("bmg", "xe2"),
    Device("lnl", "xe2"),
    Device("ptl", "xe3"),
    Device("nvls", "xe3"),
    Device("nvlp", "xe3p"),
    Device("cri", "xe3p"),
)
"""The first of an ISA stands for it."""


class UnavailableError(Exception):
    """No driver here presents the device."""


@dataclass(frozen=True)
class Simulator:
    device: Device
    driver_version: str
    surroundings: child.Surroundings

    @property
    def is_proven(self) -> bool:
        parts = (part for part in self.driver_version.split(".") if part.isdigit())
        return tuple(map(int, parts)) >= PROVEN_DRIVER


def gave_up(finding: child.Finding) -> bool:
    """Whether a crash is the simulation's own.

    The driver aborts in this file on cri, while it compiles the OpenCL text of 3.13's eltwise.
    """
    return "aub_command_stream_receiver" in finding.detail


def for_isas(isas: Iterable[str]) -> list[Device]:
    """One device for each ISA that has one."""
    found = (next((each for each in DEVICES if each.isa == isa), None) for isa in isas)
    return [device for device in found if device]


def _variables(device: Device) -> Mapping[str, str]:
    return {
        "NEOReadDebugKeys": "1",
        "SetCommandStreamReceiver": "1",
        "UseAubStream": "0",  # The driver crashes otherwise.
        "EnableLEO": "0",
        "UseExternalAllocatorForSshAndDsh": "0",  # Its Level Zero part aborts otherwise.
        "ProductFamilyOverride": device.name,
        "HardwareInfoOverride": device.geometry,
        # It would keep every compiled kernel in the user's home.
        "NEO_CACHE_PERSISTENT": "0",
        # SYCL prefers Level Zero, which would find a real device or none.
        "ONEAPI_DEVICE_SELECTOR": "opencl:gpu",
    }


@cache
def _presenting(device: Device, offered: child.Surroundings) -> Simulator | str:
    surroundings = offered.with_variables(_variables(device))
    job = {"library": "libOpenCL.so.1"}
    (found,) = child.run(f"{__package__}.probe", job, patience=_PATIENCE, surroundings=surroundings)
    if found.status == device.isa:
        return Simulator(device, found.detail, surroundings)
    return found.detail if found.status == child.FAILED else ""


def start(device: Device) -> Simulator:
    """On the driver in the cache if there is one, or else on the system's."""
    fetched = driver.fetched()
    found = _presenting(device, fetched or child.Surroundings())
    if isinstance(found, Simulator):
        return found
    if fetched:
        raise UnavailableError(
            f"the driver in the cache does not present {device.title}: {found or 'it has no GPU'}"
        )
    raise UnavailableError(f"no OpenCL driver here can simulate {device.title}")


def chosen(word: str | None, isas: Sequence[str]) -> Simulator:
    """The device or the ISA that a user named, or else one of `isas`. Raises InputError."""
    if word:
        isa = catalog.find(word, catalog.GPU_ISAS)
        isas = [isa.name] if isa else []
    devices = for_isas(isas) or [each for each in DEVICES if each.name == catalog.fold(word or "")]
    known = dict.fromkeys(name for device in DEVICES for name in (device.isa, device.name))
    if not (devices or isas):
        raise unknown_name("simulated device", word or "", [*known, *(cpu.name for cpu in CPUS)])
    hint = f"Name another with --simulate: {', '.join(known)}."
    cause = f"there is no simulated device for {', '.join(isas)}"
    for device in devices:
        try:
            return start(device)
        except UnavailableError as error:
            cause, hint = str(error), FETCH
    raise InputError(cause, hint)
