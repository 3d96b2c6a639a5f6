"""The result of a verification."""

from dataclasses import dataclass
from pathlib import Path

from onednn_config.errors import FailedError
from onednn_config.loading.child import FAILED, Finding
from onednn_config.verify.promise import NOT_RUN, OK, OUT


@dataclass(frozen=True)
class Verification:
    folder: Path
    findings: tuple[Finding, ...]

    def having(self, status: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == status]

    @property
    def ok(self) -> bool:
        return not self.having(FAILED)

    def summary(self) -> str:
        if failed := self.having(FAILED):
            names = "; ".join(finding.name for finding in failed[:4])
            more = f" and {len(failed) - 4} more" if failed[4:] else ""
            return f"verification failed: {names}{more}"
        counts = f"{len(self.having(OK))} checks passed, {len(self.having(OUT))} things left out "
        skipped = (f"; {finding.name}: {finding.detail}" for finding in self.having(NOT_RUN))
        return f"verified: {counts}give unimplemented{''.join(skipped)}"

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
