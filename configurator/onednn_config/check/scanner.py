"""Run pcpp over a set of headers and lists, and remember the result on disk."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from onednn_config.upstream import cpp
from onednn_config.util import cache, paths
from onednn_config.util.errors import InputError

MAX_REMEMBERED = 200
_SCANNING_CODE = ("upstream/cpp.py", "check/preprocessor.py", "check/scanner.py")


@dataclass(frozen=True)
class Scan:
    """What the preprocessor saw. It holds no judgement, so it can serve any resolution."""

    values: dict[str, str]
    macros: dict[str, bool]
    texts: dict[str, str]
    errors: list[str]


def scan(defines: Mapping[str, str], headers: Mapping[str, str], lists: Mapping[str, str]) -> Scan:
    """`headers` and `lists` map names to text. Headers are loaded in order."""
    from onednn_config.check.preprocessor import Preprocessor

    preprocessor = Preprocessor(defines)
    for name, text in headers.items():
        preprocessor.load(name, text)
    macros = preprocessor.selecting_macros()
    texts = {name: preprocessor.expand(name, text) for name, text in lists.items()}
    return Scan(preprocessor.build_values(), macros, texts, preprocessor.errors)


def remembered_scan(
    defines: Mapping[str, str], headers: Mapping[str, str], lists: Mapping[str, str]
) -> Scan:
    """`scan`, keyed on the whole of its input and on the code that does it."""
    code = [(paths.PACKAGE_DIR / name).read_text() for name in _SCANNING_CODE]
    loaded = [(name, cpp.directives(text)) for name, text in headers.items()]
    folder = paths.cache_dir() / "scans"
    file = folder / f"check-{paths.digest(code, sorted(defines.items()), loaded, dict(lists))}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):  # Not there yet, or damaged.
        return Scan(**json.loads(file.read_bytes()))
    result = scan(defines, headers, lists)
    with contextlib.suppress(OSError, InputError):  # A read-only cache only costs time.
        folder.mkdir(parents=True, exist_ok=True)
        paths.write_atomic(file, json.dumps(asdict(result)))
        newest_first = sorted(cache.entries("scans"), key=lambda f: -f.stat().st_mtime)
        for old in newest_first[MAX_REMEMBERED:]:
            old.unlink()
    return result
