"""Give a selection the release of the source tree that it will be built from, and its facts."""

from dataclasses import replace
from pathlib import Path

from onednn_config.selection import typed
from onednn_config.selection.model import Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, releases, source
from onednn_config.upstream.releases import Release
from onednn_config.upstream.source import Tree, facts
from onednn_config.upstream.source.tree import read_version
from onednn_config.util.errors import InputError, unknown_name


def facts_of(given: Path | None) -> Release | None:
    """What the given or vendored source offers, or None if a pinned release is to be used."""
    if (local := source.local_path(given)) is None:
        return None
    root = local if local.is_dir() else source.obtain("", local).root
    return facts.read(root, read_version(root))


def with_release(
    selection: Selection, given: Path | None, asked: str | None = None, like: str | None = None
) -> Selection:
    """`selection`, with the release of the given or vendored source if there is one.

    `asked` is a release or a series that the user named, which the source must then be. Without
    it, the source must be of the series of `like`, the release of a library to be replaced.
    """
    if (release := facts_of(given)) is None:
        return replace(selection, source_facts=None)
    local, version = source.local_path(given), release.version
    if asked and asked.strip().lower() == typed.LATEST:
        asked = catalog.show_version(catalog.parse_version(releases.NEWEST))
    if asked and not f"{version}.".startswith(f"{typed.version('onednn', asked)}."):
        raise InputError(
            f"{local} is oneDNN {version}, not {asked}",
            f"Leave out --onednn, or name a source of {asked} with --source.",
        )
    if (
        like
        and not asked
        and (series := catalog.parse_version(like)) != catalog.parse_version(version)
    ):
        raise InputError(
            f"{local} is oneDNN {version}, and the library to replace is {like}",
            f"Name a source of {catalog.show_version(series)} with --source, or add --onednn "
            f"{version} to build this one all the same.",
        )
    selection = replace(selection, onednn=version, source_facts=release)
    require_options(selection, release)
    return selection


def resolve_for(selection: Selection, tree: Tree) -> Resolution:
    """Resolve by what `tree` itself offers, should that differ from what is on record for it."""
    own = facts.read(tree.root, tree.version)
    if own != selection.release:
        selection = replace(selection, onednn=tree.version, source_facts=own)
    require_options(selection, own)
    return resolve(selection)


def require_options(selection: Selection, release: Release) -> None:
    """CMake would take an option that the release does not declare, and ignore it."""
    for name, _ in selection.options:
        if release.has(option := catalog.option(name)):
            continue
        if not (pins := releases.having(option)):
            raise unknown_name(f"option of oneDNN {release.version}:", name, release.options)
        way = "Give --source a tree of" if selection.source_facts else "Use --onednn"
        raise InputError(
            releases.absence(option, release.version), f"{way} {pins[-1]}, or remove the option."
        )
