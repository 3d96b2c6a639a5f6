"""Which GPU is present, and what the library generates for it."""

import ctypes
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.primitives import Engine

_CL_DEVICE_TYPE_GPU = 1 << 2
_CL_PLATFORM_VENDOR = 0x903
_CL_DEVICE_NAME, _CL_DRIVER_VERSION, _CL_DEVICE_IP_VERSION_INTEL = 0x102B, 0x102D, 0x4250
_MOST_PLATFORMS = 64
_ISA_FROM = (
    ((9, 0), "gen9"),
    ((11, 0), "gen11"),
    ((12, 0), "xelp"),
    ((12, 50), "xehp"),
    ((12, 55), "xehpg"),
    ((12, 60), "xehpc"),
    ((12, 70), "xehpg"),
    ((20, 0), "xe2"),
    ((30, 0), "xe3"),
    ((35, 0), "xe3p"),
)
"""The graphics IP version at which each run of one ISA starts."""
_TRIAL_FUNCTIONS = (
    "dnnl_impl_gpu_mayiuse_ngen_kernels",
    "dnnl_impl_gpu_intel_mayiuse_ngen_kernels",
)
"""Before 3.11, and from then on."""
_OLD_MINORS = {5: 50, 7: 55, 8: 60}
_DUMP = re.compile(r"dnnl_dump_gpu_(.+)\.(\d+)\.bin")


@dataclass(frozen=True)
class Gpu:
    name: str
    isa: str | None
    driver_version: str


def isa_of(ip_version: int) -> str | None:
    """The ISA of a device that reports this IP version, or None if it is unknown."""
    if ip_version >> 24:
        version = (ip_version >> 22, ip_version >> 14 & 0xFF)
    else:  # Drivers up to 2022 give a byte to each part, and number Gen12's successors otherwise.
        minor = ip_version >> 8 & 0xFF
        version = (ip_version >> 16, _OLD_MINORS.get(minor, minor))
    return next((isa for start, isa in reversed(_ISA_FROM) if version >= start), None)


def _call(function: str, *arguments: object) -> None:
    call = ctypes.CDLL("libOpenCL.so.1")[function]
    call.argtypes = [ctypes.c_void_p] * len(arguments)
    call(*arguments)


def _info(kind: str, handle: int, what: int) -> bytes:
    """Zeros if the driver does not know."""
    answer = ctypes.create_string_buffer(256)
    _call(f"clGet{kind}Info", handle, what, len(answer) - 1, answer, None)
    return answer.raw


def first() -> Gpu | None:
    """The first GPU of Intel's OpenCL platforms, which is oneDNN's first too."""
    platforms, device = (ctypes.c_void_p * _MOST_PLATFORMS)(), ctypes.c_void_p()
    _call("clGetPlatformIDs", len(platforms), platforms, None)
    for platform in filter(None, platforms):
        if _info("Platform", platform, _CL_PLATFORM_VENDOR).startswith(b"Intel"):
            _call("clGetDeviceIDs", platform, _CL_DEVICE_TYPE_GPU, 1, ctypes.byref(device), None)
        if device.value:
            name, driver = (
                _info("Device", device.value, what).partition(b"\0")[0].decode(errors="replace")
                for what in (_CL_DEVICE_NAME, _CL_DRIVER_VERSION)
            )
            version = _info("Device", device.value, _CL_DEVICE_IP_VERSION_INTEL)[:4]
            return Gpu(name, isa_of(int.from_bytes(version, "little")), driver)
    return None


def takes_generated_kernels(api: Api) -> bool | None:
    """Whether the first GPU passed oneDNN's trial kernel. None if the library cannot be asked."""
    address = next(filter(None, map(api.address, _TRIAL_FUNCTIONS)), None)
    if address is None:
        return None
    with Engine(api, "gpu") as engine:
        return bool(ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)(address)(engine.handle))


@contextmanager
def kernels_made(api: Api) -> Iterator[list[tuple[str, str]]]:
    """Once the block ends, the name and checksum of each kernel that it made, in order.

    The library writes them into the working folder, which in a child is a scratch one.
    """
    made: list[tuple[str, str]] = []
    api.call("set_jit_dump", 1)
    try:
        yield made
    finally:
        api.call("set_jit_dump", 0)
        dumps = filter(None, (_DUMP.fullmatch(file.name) for file in Path().iterdir()))
        for dump in sorted(dumps, key=lambda dump: int(dump[2])):
            made.append((dump[1], hashlib.sha256(Path(dump[0]).read_bytes()).hexdigest()))
            Path(dump[0]).unlink()
