"""What each compiler is started through: a compile cache, a distributor, both, or nothing."""

import os
import re
import shlex
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.util import cache, paths, process
from onednn_config.util.errors import InputError

VARIABLE = "CMAKE_CXX_COMPILER_LAUNCHER"
COUNTS = "ccache-counts.txt"
"""Where ccache says, for each compile, how it was served."""
COMPLAINT = re.compile(r"distcc\[\d+\].*(?:Warning|ERROR)|ICECC\[\d+\]|sccache: warn")
_SETTING = re.compile(r"^\((.*?)\) (\w+) = (.*)", re.M)
_OTHER_CACHES = ("sccache", "buildcache")


@dataclass(frozen=True)
class Launcher:
    command: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    links: tuple[tuple[str, Path], ...] = ()
    """Folders that it reaches by name from where it runs."""
    distributes: bool = False
    """Other machines get preprocessed text, so a precompiled header would be made in vain."""


def own_store() -> Path:
    return paths.cache_dir() / "objects/ccache"


def find(use_cache: bool, named: str | None = None) -> Launcher:
    """`named`, or else the launcher in the environment. A distributor goes behind ccache."""
    words = _words(os.environ.get(VARIABLE, "") if named is None else named)
    ccache = shutil.which("ccache") and "ccache"
    if words and Path(words[0]).name == "ccache":
        ccache, words = words[0], words[1:]
    if words and Path(words[0]).name in _OTHER_CACHES:
        return _other_cache(words) if use_cache else Launcher()
    # ccache takes only plain names of programs to put before the compiler.
    if not (use_cache and ccache) or words[1:] or re.search(r"[\s$]", "".join(words)):
        return Launcher(words, distributes=bool(words))
    found = _ccache(ccache)
    if not words:
        return found
    return replace(
        found, variables=(*found.variables, ("CCACHE_PREFIX", words[0])), distributes=True
    )


def _words(text: str) -> tuple[str, ...]:
    """A command, or a list as CMake writes one."""
    try:
        words = list(filter(None, text.strip().split(";"))) if ";" in text else shlex.split(text)
    except ValueError as error:
        raise InputError(f"the launcher cannot be read: {error}", "Check its quotes.") from None
    if not words or text.strip().lower() == "none":
        return ()
    if not (program := shutil.which(words[0])):
        raise InputError(
            f"the launcher {words[0][:200]!r} is missing",
            f"Install it, or give --launcher none. It may come from {VARIABLE}.",
        )
    # The compilers run in another folder.
    return str(Path(program).absolute()) if "/" in words[0] else words[0], *words[1:]


def _other_cache(words: tuple[str, ...]) -> Launcher:
    if Path(words[0]).name == "sccache":
        # Started by a compile, the server would outlive the temporary folder that it inherits.
        # If it runs already this fails, and if it cannot run, so will each compile.
        process.run([words[0], "--start-server"])
    return Launcher(words)


def _ccache(program: str) -> Launcher:
    shown = process.run([program, "--show-config"])
    if shown.returncode:
        raise InputError(
            f"ccache cannot read its settings: {shown.stderr.strip()[:300]}",
            "Correct them, or add --no-cache.",
        )
    rows = [row for row in _SETTING.findall(shown.stdout) if row[0] != "default"]
    theirs = {key: value for _, key, value in rows}
    variables = {"CCACHE_STATSLOG": COUNTS}
    if "depend_mode" not in theirs:
        # The compiler's own list of headers serves as the key, so a miss preprocesses nothing.
        variables["CCACHE_DEPEND"] = "1"
    store = None
    # Each store has its own ccache.conf, so moving the store would hide the user's.
    if all(origin == "environment" for origin, _, _ in rows) and "cache_dir" not in theirs:
        store = cache.claim(own_store())
    elif not Path(theirs.get("cache_dir", "/")).is_absolute():
        store = Path(theirs["cache_dir"]).absolute()
        store.mkdir(parents=True, exist_ok=True)
    if store:
        variables["CCACHE_DIR"] = "ccache"  # By a link, since ccache would expand a $ in the path.
    links = (("ccache", store),) if store else ()
    distributes = bool(theirs.get("prefix_command"))
    return Launcher((program,), tuple(variables.items()), links, distributes)


def counts(folder: Path) -> Counter[str]:
    """What ccache counted in `folder`, by its own names."""
    file = folder / COUNTS
    text = file.read_text(errors="replace") if file.is_file() else ""
    found: Counter[str] = Counter()
    for record in text.split("# ")[1:]:
        found.update(set(record.splitlines()[1:]))
    return found
