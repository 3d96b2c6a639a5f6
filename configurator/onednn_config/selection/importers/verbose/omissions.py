"""The marks that collectors of output leave where they have dropped lines."""

import re
from typing import NamedTuple

from onednn_config.selection.importers.verbose import lines, recording


class Omission(NamedTuple):
    mark: str
    """Plain text, which is far quicker to look for than `line`."""
    cause: str
    remedy: str
    line: str = ""
    """A pattern that the line with the mark must match too."""


_TO_A_FILE = "Send the program's output straight to a file."
_OMISSIONS = (
    Omission(
        "[repeated ",
        "Ray has folded lines that differ only in words with digits",
        "Record it again with RAY_DEDUP_LOGS=0.",
        rf"{lines.MARKER}.{{0,8192}}x across cluster]",
    ),
    Omission(recording.FULL, "The recording ran out of room", "Record several shorter runs."),
    Omission("Streaming output truncated to the last", "Colab has cut the output", _TO_A_FILE),
    Omission("IOPub data rate exceeded", "Jupyter has stopped the output", _TO_A_FILE),
    Omission("Job's log exceeded limit of", "GitLab has cut the output", _TO_A_FILE),
    Omission("[output clipped, log limit", "Docker's build has cut the output", _TO_A_FILE),
    Omission("Suppressed ", "journald has dropped lines", _TO_A_FILE, r" \d+ messages from "),
)


def among(block: str) -> set[Omission]:
    """Those that left their mark in `block`, which is whole lines."""
    return {
        omission
        for omission in _OMISSIONS
        # Most logs lack a mark's first character, which is found faster than any longer text.
        if omission.mark[0] in block
        and omission.mark in block
        and any(omission.mark in row and re.search(omission.line, row) for row in block.split("\n"))
    }
