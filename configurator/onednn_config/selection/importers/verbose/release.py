"""The release and the options that the words of a log need."""

from typing import Any

from onednn_config.selection.importers.imported import Request, listing
from onednn_config.selection.importers.verbose import vocabulary
from onednn_config.selection.importers.verbose.scanner import Tally
from onednn_config.selection.importers.verbose.vocabulary import LATER, Word
from onednn_config.upstream import catalog, optional_apis, releases


def settings(tally: Tally, request: Request, notes: list[str]) -> dict[str, Any]:
    """The log's own series if the default release lacks one of its words, and the options."""
    own = max(tally.stated("version"), key=_numbers, default="")
    words = tally.words | {
        vocabulary.BACKWARD_ATTENTION for use in tally.uses if use.kind == "sdpa" and use.backward
    }
    new = words - vocabulary.OF_THE_DEFAULT - vocabulary.FORMER
    strange = new - LATER.keys()
    # The default's sparse memory is an experiment, with fewer kernels than the later feature has.
    if own and catalog.parse_version(own) >= optional_apis.SPARSE_UNTIL:
        new |= words & {vocabulary.SPARSE}
    named = _series(own, new, strange) if new else None
    release = request.onednn or named or catalog.DEFAULT_RELEASE
    version = catalog.parse_version(release)
    if request.onednn:
        if lacking := [word for word in new if LATER.get(word, version) > version]:
            notes.append(
                f"oneDNN {release} lacks {_listed(lacking)}, so its library will refuse some of "
                f"the log's work. Without --onednn, the preset asks for {named}."
            )
    elif named and new - strange:
        notes.append(
            f"The log uses {_listed(new - strange)}, which oneDNN {catalog.DEFAULT_RELEASE} lacks, "
            f"so the preset asks for {named}."
        )
    if strange:
        notes.append(
            f"No pinned release has {_listed(strange)}. The log is from a fork or a later oneDNN, "
            "and only that source can serve this program: build with --source."
        )
    return {"onednn": named, "options": _options(tally, version, notes)}


def _numbers(release: str) -> list[int]:
    return [int(number) for number in release.split(".")]


def _listed(words: set[Word] | list[Word]) -> str:
    return listing(map(str, words))


def _series(own: str, new: set[Word], strange: set[Word]) -> str | None:
    """The release to name for a log of release `own`, which is empty if the log has no header."""
    newest = releases.NEWEST
    needed = max((LATER[word] for word in new if word in LATER), default=None)
    if not own or (needed and needed > catalog.parse_version(own)):
        return newest if needed else None
    series = catalog.parse_version(own)
    pins = [pin for pin in releases.PINNED if catalog.parse_version(pin) == series]
    if pins:
        return own if own in pins else pins[-1]
    if series < catalog.OLDEST:
        return None
    # A release that is not pinned cannot be downloaded, so it is named only if no other serves.
    return own if strange else newest


def _options(tally: Tally, version: catalog.Version, notes: list[str]) -> dict[str, bool]:
    options = {}
    stated = tally.stated("experimental")
    if version < optional_apis.SPARSE_UNTIL:
        if "sparse" in stated:
            # The program may link to that API, even if this run made no use of it.
            notes.append(f"The log's library has {optional_apis.SPARSE} on, and so has this one.")
            options[optional_apis.SPARSE] = True
        elif vocabulary.SPARSE in tally.words:
            notes.append(f"The log uses sparse memory, so {optional_apis.SPARSE} is on.")
            options[optional_apis.SPARSE] = True
    if vocabulary.GROUPED in tally.words and version >= LATER[vocabulary.GROUPED]:
        notes.append(f"The log uses grouped memory, so {catalog.GROUPED.spelled} is on.")
        options[catalog.GROUPED.spelled] = True
        stated -= {"grouped"}
    if others := stated - {"sparse"}:
        notes.append(f"The log's library has experimental {listing(others)} on. This one has not.")
    return options
