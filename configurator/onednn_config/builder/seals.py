"""A seal says which files something was made from and of, so that any change to one shows."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from onednn_config.util import paths


class Seals:
    """Paths are absolute, or relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._inputs: dict[str, str] = {}
        self.begin()

    def begin(self) -> None:
        """An input that changes after this may not be what the compiler read."""
        self._since = time.time_ns()
        self._inputs.clear()

    def _input(self, path: str) -> str:
        if path not in self._inputs:
            file = self._folder / path
            checksum = paths.checksum(file)
            # With the time in it, the checksum matches no later one.
            is_settled = file.stat().st_ctime_ns <= self._since
            self._inputs[path] = checksum if is_settled else f"{checksum} {self._since}"
        return self._inputs[path]

    def digest(
        self, inputs: Iterable[str], outputs: Iterable[str] = (), facts: object = None
    ) -> str:
        made = [paths.checksum(self._folder / path) for path in outputs]
        return paths.digest([*map(self._input, inputs)], made, json.dumps(facts))

    def write(self, name: str, inputs: list[str], outputs: list[str], facts: object = None) -> None:
        sealed = {"inputs": inputs, "outputs": outputs, "facts": facts}
        record = json.dumps([self.digest(inputs, outputs, facts), sealed])
        paths.write_atomic(self._folder / f"{name}.seal", record)

    def intact(self, name: str) -> dict[str, Any] | None:
        """What was sealed under `name`, if the seal and every file in it are as they were."""
        with suppress(OSError, ValueError, TypeError):
            digest, sealed = json.loads((self._folder / f"{name}.seal").read_bytes())
            if digest == self.digest(**sealed):
                return dict(sealed)
        return None
