"""The checksums of the spans of oneDNN's text that each rewrite was reviewed against.

A pattern matches more than its author saw. If upstream or a patch changes what a rewrite replaces
or imitates, the pattern may still match, and the library would then differ from its source. So a
rewrite applies only to spans that are on record. scripts/record-release shows new ones for review.
"""

import json
from collections.abc import Iterable
from functools import cache

from onednn_config.upstream import spans
from onednn_config.util import paths

FILE = "third_party/onednn/reviewed.json"


@cache
def on_record() -> dict[str, dict[str, str]]:
    """For each rewrite and checksum, the releases in which those spans were found."""
    return dict(json.loads((paths.data_dir() / FILE).read_bytes()))


def covers(name: str, found: Iterable[str]) -> bool:
    return spans.checksum(found) in on_record().get(name, ())
