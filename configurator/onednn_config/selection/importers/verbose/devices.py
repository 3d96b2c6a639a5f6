"""From the name that a driver gives a GPU to its ISA."""

import re

from onednn_config.selection.importers.imported import listing
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError

# Product names, then the PCI ids that a driver prints for a part it has no name for. Names that
# several generations share, such as "Intel Graphics" and "Intel Arc Graphics", are left out.
_NAMES = {
    "xe3p": r"crescent island|nova lake[ -]p\b|0x674c",
    "xe3": r"arc (pro )?b3\d0\b|panther lake|nova lake[ -]s\b|0xb0[89ab]|0xfd8[01]|0xd74[0-5]",
    "xe2": r"arc (pro )?b([5-9]\d\d?)\b|arc (pro )?1[34]0v|lunar lake|battlemage|0x64[2ab]|0xe2",
    "xehpc": r"gpu max|ponte vecchio|0x0bd|0x0b6",
    "xehpg": r"arc (pro )?a\d{2,3}|arc (pro )?1[34]0t|gpu flex|meteor lake|0x56|0x4f8|0x7d",
    "xehp": r"0x02[01]",
    "xelp": r"iris xe|uhd graphics p?7\d0|sg-18m|gen12lp|0x9a|0x46|0x4c[89]|0x490|0xa7",
    "gen11": r"gen11|iris plus graphics$|0x8a",
    "gen9": r"gen9|(hd|iris( plus| pro)?) graphics p?[56]\d\d\b|0x3e|0x59|0x19|0x9b",
}


def isa_of(device: str) -> str | None:
    plain = " ".join(re.sub(r"\((r|tm)\)|[®™]", " ", device.lower()).split())
    if re.search(r"nvidia|amd|radeon", plain):
        return None
    return next((isa for isa, names in _NAMES.items() if re.search(names, plain)), None)


def used_isas(engines: set[str], devices: set[tuple[str, str]]) -> dict[str, str]:
    """The ISA of each device that one of `engines`, such as 'gpu' or 'gpu:1', ran on."""
    # Reorders and partitions print no index, so they count only where nothing else has one.
    indices = {engine.partition(":")[2] for engine in engines} - {""}
    names = {name for index, name in devices if not indices or index in indices}
    choices = ", ".join(isa.name for isa in catalog.GPU_ISAS)
    hint = f"Name the ISA with --gpu-isa: {choices} or all."
    if not names or indices - {index for index, _ in devices}:
        raise InputError("the log runs on a GPU, but no line names the device", hint)
    isas = {name: isa for name in sorted(names) if (isa := isa_of(name))}
    if unknown := names - isas.keys():
        raise InputError(f"cannot tell the GPU ISA of the device {listing(unknown)}", hint)
    return isas
