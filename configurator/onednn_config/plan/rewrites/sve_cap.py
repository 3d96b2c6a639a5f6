"""Make `--cpu-isa` a ceiling on AArch64, where upstream has no such option.

An SVE kernel is written for one vector width, and some store whole registers. Upstream lets a
narrow kernel run on a wider CPU, and is right only because the widest kernel is tried first.
With the wider kernels cut, the narrow ones would write past their data. So a CPU that is wider
than the ceiling gets no SVE kernel at all.
"""

import re

from onednn_config.plan import misses
from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.selection.model import Resolution
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_MASK = re.compile(r"^cpu_isa_t get_max_cpu_isa_mask\(bool soft\) \{(.*?)^\}", re.M | re.S)
_CAPPED = """\
cpu_isa_t get_max_cpu_isa_mask(bool soft) {{ const auto allowed = [&]() -> cpu_isa_t {{{body} }}();\
 static const unsigned ceiling = {ceiling}; return cpu_isa_t(allowed & ceiling); }}"""


def _capped(file: Original) -> dict[str, str] | None:
    """Narrow the mask of allowed ISAs, which every call of `mayiuse` checks.

    The example is for `--cpu-isa sve128`. A wider CPU also gets a message that says what it lost.

    Before:  cpu_isa_t mask() { return from_environment; }
    After:   cpu_isa_t mask() { return from_environment & (vector_bytes > 16 ? asimd : sve_128); }
    """
    resolution, ceiling = file.resolution, "asimd"
    if width := resolution.target.architecture.vector_bytes.get(resolution.selection.cpu_isa):
        is_wider = f"cpu().getSveLen() > {width}"
        ceiling = f"{is_wider} ? (onednn_config_wide_vectors(), asimd) : sve_{8 * width}"
    text, count = _MASK.subn(lambda mask: _CAPPED.format(body=mask[1], ceiling=ceiling), file.text)
    return {file.path: misses.declaring(misses.WIDE_VECTORS, text)} if count == 1 else None


def _has_ceiling(resolution: Resolution) -> bool:
    architecture = resolution.target.architecture
    return bool(architecture.vector_bytes) and resolution.selection.cpu_isa in architecture.ladder


REWRITE = Rewrite(
    name="vector width ceiling",
    saves="narrow SVE kernels on wider CPUs",
    places={OLDEST: ("src/cpu/aarch64/cpu_isa_traits.cpp",)},
    change=_capped,
    relies_on=lambda file: (
        *_MASK.findall(file.text),
        *spans.statements(file.read(file.path.replace(".cpp", ".hpp")), r"^[\w ]*bool mayiuse\("),
    ),
    is_wanted=_has_ceiling,
    way_out="Use --cpu-isa all, or another source.",
)
