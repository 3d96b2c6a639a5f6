"""Which GPU is present, and how to get a simulated one."""

import ctypes

from onednn_config.loading.capi import Api
from onednn_config.loading.primitives import Engine

SIMULATED = {"tgllp": "xelp", "dg2": "xehpg", "pvc": "xehpc"}
"""The products that Intel's OpenCL driver can simulate, with their ISAs."""

_CL_DEVICE_NAME = 0x102B
_CL_DEVICE_IP_VERSION_INTEL = 0x4250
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


def simulation_variables(product: str) -> dict[str, str]:
    return {
        "NEOReadDebugKeys": "1",
        "SetCommandStreamReceiver": "1",
        "ProductFamilyOverride": product,
        # Slices, subslices and EUs. Without them the device has none, and oneDNN divides by that.
        "HardwareInfoOverride": "8x4x16",
    }


def isa_of(ip_version: int) -> str | None:
    """The ISA of a device that reports this IP version, or None if it is unknown."""
    if ip_version >> 24:
        version = (ip_version >> 22, ip_version >> 14 & 0xFF)
    else:  # Drivers up to 2022 give a byte to each part, and number Gen12's successors otherwise.
        minor = ip_version >> 8 & 0xFF
        version = (ip_version >> 16, _OLD_MINORS.get(minor, minor))
    return next((isa for start, isa in reversed(_ISA_FROM) if version >= start), None)


def takes_generated_kernels(api: Api) -> bool | None:
    """Whether the first GPU passed oneDNN's trial kernel. None if the library cannot be asked."""
    address = next(filter(None, map(api.address, _TRIAL_FUNCTIONS)), None)
    if address is None:
        return None
    with Engine(api, "gpu") as engine:
        return bool(ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)(address)(engine.handle))


def identify(api: Api) -> tuple[str, str | None]:
    """The name and ISA of the first GPU."""
    ask = ctypes.CDLL("libOpenCL.so.1").clGetDeviceInfo
    ask.argtypes = [ctypes.c_void_p] * 5
    name, version = ctypes.create_string_buffer(256), ctypes.c_uint32()
    with Engine(api, "gpu") as engine:
        device = api.get("ocl_interop_get_device", engine.handle)
        ask(device, _CL_DEVICE_NAME, len(name) - 1, name, None)
        ask(device, _CL_DEVICE_IP_VERSION_INTEL, 4, ctypes.byref(version), None)
    return name.value.decode(errors="replace"), isa_of(version.value)
