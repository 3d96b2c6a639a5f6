"""The result of a verification."""

from dataclasses import dataclass
from pathlib import Path

from onednn_config.util.errors import FailedError
from onednn_config.verify.loader.child import FAILED, Finding
from onednn_config.verify.promise import CREATED, GPU_DEVICE, NOT_RUN, OK, OUT, RIGHT_NUMBERS


@dataclass(frozen=True)
class Verification:
    folder: Path
    findings: tuple[Finding, ...]
    engines: tuple[str, ...]
    """Those whose primitives were to be checked."""

    def having(self, status: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == status]

    @property
    def ok(self) -> bool:
        return not self.having(FAILED)

    def _has_computed(self, engine: str) -> bool:
        passed = self.having(OK)
        # A GPU outside the selected ISAs runs none of the kernels that the library was built for.
        is_served = engine == "cpu" or any(each.name == GPU_DEVICE for each in passed)
        return is_served and any(
            each.name.startswith(f"{engine} ") and each.detail == RIGHT_NUMBERS for each in passed
        )

    @property
    def is_verified(self) -> bool:
        """Nothing failed, and the kept primitives gave right numbers on every engine."""
        return self.ok and all(map(self._has_computed, self.engines))

    def _verdict(self) -> str:
        if self.is_verified:
            return "verified"
        if computed := [engine.upper() for engine in self.engines if self._has_computed(engine)]:
            return f"verified on the {computed[0]} only"
        is_simulated = any(each.detail.startswith(CREATED) for each in self.having(OK))
        return "not verified, only simulated" if is_simulated else "not verified"

    def summary(self) -> str:
        if failed := self.having(FAILED):
            names = "; ".join(finding.name for finding in failed[:4])
            more = f" and {len(failed) - 4} more" if failed[4:] else ""
            return f"verification failed: {names}{more}"
        counts = f"{len(self.having(OK))} checks passed, {len(self.having(OUT))} things left out "
        skipped = (f"; {finding.name}: {finding.detail}" for finding in self.having(NOT_RUN))
        return f"{self._verdict()}: {counts}give unimplemented{''.join(skipped)}"

    def text(self) -> str:
        shown = [finding for finding in self.findings if finding.status != OUT]
        width = max(len(finding.name) for finding in self.findings)
        lines = [
            f"{f.status.upper() if f.status == FAILED else f.status:8}{f.name:{width}}  {f.detail}"
            + (f"  [{f.implementation}]" if f.implementation else "")
            for f in shown
        ]
        lines += [f"{OUT:8}{f.name:{width}}  {f.detail}" for f in self.having(OUT)]
        return "\n".join([*lines, self.summary()])

    def require(self) -> None:
        if failed := self.having(FAILED):
            raise FailedError(
                "the library is not what its manifest promises:\n"
                + "\n".join(f"  {finding.name}: {finding.detail}" for finding in failed),
                "If its files were changed or mixed with others, build it again.",
            )
