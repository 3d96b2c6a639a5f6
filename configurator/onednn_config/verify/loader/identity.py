"""What a loaded library says of itself: its release, and the ISA that it takes the CPU to have."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from onednn_config.util.errors import FailedError
from onednn_config.verify.loader import child
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.child import Finding, Outcome, Step


@dataclass(frozen=True)
class Identity:
    release: str
    isa: int
    """A `dnnl_cpu_isa_t`. It has every bit of each ISA that it includes."""
    engines: tuple[str, ...]


def steps(job: Mapping[str, Any]) -> list[Step]:
    return [Step("identity", partial(_ask, Api.of(job)))]


def _ask(api: Api) -> Outcome:
    version = api.version()
    engines = [kind for kind in ("cpu", "gpu") if getattr(version, f"{kind}_runtime")]
    isa = api.value("get_effective_cpu_isa") if "cpu" in engines else 0
    return "ok", " ".join([".".join(map(str, version.numbers)), str(isa), *engines]), ""


def read(finding: Finding, library: object) -> Identity:
    """From the first finding of a child whose steps begin with `steps`."""
    if finding.status == child.FAILED:
        raise FailedError(
            f"cannot load {library}: {finding.detail}",
            "Check it with ldd, or with `onednn-config verify` if this tool built it.",
        )
    release, isa, *engines = finding.detail.split()
    return Identity(release, int(isa), tuple(engines))


def ask(job: Mapping[str, object], variables: Mapping[str, str] = {}) -> Identity:
    (finding,) = child.run(__name__, job, patience=60, variables=variables)
    return read(finding, job["library"])
