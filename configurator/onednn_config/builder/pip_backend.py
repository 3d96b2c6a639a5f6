"""The build backend for pip and uv: scikit-build-core's, with the onednn.* settings read first."""

import importlib.util
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scikit_build_core import build as scikit

from onednn_config.builder import wheel_file
from onednn_config.selection import choices, consent, lock_file, presets, settings, typed
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.selection.source_release import facts_of, with_release
from onednn_config.util import paths
from onednn_config.util.errors import Error, InputError, unknown_name
from onednn_config.util.journal import Progress

Settings = Mapping[str, str | list[str]]

_NEEDS = {
    "numpy": "numpy>=1.26",
    "ml_dtypes": "ml-dtypes>=0.5",
    "msgspec": "msgspec>=0.18",
    "pefile": "pefile>=2023.2.7",
    "elftools": "pyelftools>=0.31",
}
"""What only a build with a library needs, by the name of its module."""
_NO_BUILD_ALONE = {"jobs", "use_cache", "launcher"}


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(getattr(error, "exit_code", InputError.exit_code)) from None


def _split(given: Settings | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Our settings by their keys in the table, if they ask for a library, and all the others."""
    ours, others = {}, {}
    for name, value in (given or {}).items():
        if not name.startswith(settings.CONFIG_PREFIX):
            others[name] = value
        elif not (row := settings.BY_CONFIG_KEY.get(name)):
            raise unknown_name("config-setting", name, settings.BY_CONFIG_KEY)
        elif value:
            values = [value] if isinstance(value, str) else value
            ours[row.key] = values if row.many else values[-1]
    asks = ours.keys() - _NO_BUILD_ALONE
    return (ours, others | wheel_file.WITH_A_LIBRARY) if asks else ({}, others)


def _users_folder(name: str) -> Path:
    """What a relative path starts from. pip builds elsewhere, but leaves PWD as it was."""
    shell = Path(os.environ.get("PWD", Path.cwd()))
    return shell if os.path.exists(shell / name) else Path.cwd()  # noqa: PTH110 (never raises)


def _asked_for(said: dict[str, Any]) -> tuple[Selection, BuildOptions]:
    given, replaced, folders = None, None, tuple[Path, ...]()
    if name := said.pop("source", None):
        given = _users_folder(name) / paths.expanded(name)
    selection = Selection(source_facts=facts_of(given))
    if lock := said.get("lock"):
        if "preset" in said:
            raise InputError("a lock holds its own selection", "Give a lock or a preset, not both.")
        said["lock"] = str(_users_folder(lock) / paths.expanded(lock))
        selection = lock_file.read(Path(said["lock"])).pinned
    if preset := said.pop("preset", None):
        selection = presets.load(
            presets.locate(preset, _users_folder(preset)), selection.source_facts
        )
    if name := said.pop("like", None):
        from onednn_config.selection import like

        original = _users_folder(name) / paths.expanded(name)
        selection, folders = like.apply(selection, original), like.runtime_folders(original)
        replaced = selection.onednn
    how: dict[str, Any] = {
        row.key: value
        for row in settings.BUILDING
        if row.key in said and row.parse
        if (value := row.parse(row.config_key, said.pop(row.key))) is not None
    }
    said["options"] = consent.given(typed.assignments(said.get("options", ())))
    selection = with_release(choices.apply(selection, said), given, said.get("onednn"), replaced)
    return selection, BuildOptions(source=given, runtime_folders=folders, **how)


def _show(progress: Progress) -> None:
    left = f"  (about {progress.seconds_left:.0f} s left)" if progress.seconds_left else ""
    print((progress.line or progress.stage) + left, flush=True)


def _build_library(said: dict[str, Any], folder: Path) -> dict[str, str]:
    """Gives the config-settings that put the library into the wheel."""
    if absent := [need for name, need in _NEEDS.items() if not importlib.util.find_spec(name)]:
        raise InputError(
            f"building the library needs {' and '.join(absent)}",
            "Install that first, or leave out --no-build-isolation.",
        )
    asked = _asked_for(said)
    # These need packages that the installer adds only after it has called the other hooks.
    from onednn_config.builder import library_folder, request

    prepared = request.prepare(*asked, _show)
    library_folder.make(prepared, folder, _show)
    return wheel_file.settings_for(folder, prepared.resolution.target)


def _passing_on(hook: Callable[..., Any], *more: str) -> Callable[..., Any]:
    """A hook that builds nothing. One that lists requirements gets `more` for a library."""

    def requires(config_settings: Settings | None = None) -> list[str]:
        with _without_traceback():
            ours, others = _split(config_settings)
        # With wheel.cmake, scikit-build-core asks for CMake and Ninja if the machine lacks them.
        return [*hook(others | {"wheel.cmake": "true"}), *more] if ours else [*hook(others)]

    def writes(directory: str, config_settings: Settings | None = None) -> Any:
        with _without_traceback():
            return hook(directory, _split(config_settings)[1])

    return requires if hook.__name__.startswith("get_requires") else writes


def _building(hook: Callable[..., str]) -> Callable[..., str]:
    def build(
        wheel_directory: str,
        config_settings: Settings | None = None,
        metadata_directory: str | None = None,
    ) -> str:
        with _without_traceback(), tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
            ours, others = _split(config_settings)
            if ours:
                others = _build_library(ours, Path(scratch, "onednn")) | others
            if "wheel.tags" in others:  # The metadata was prepared with this machine's tag.
                metadata_directory = None
            return hook(wheel_directory, others, metadata_directory)

    return build


build_wheel = _building(scikit.build_wheel)
build_editable = _building(scikit.build_editable)
build_sdist = _passing_on(scikit.build_sdist)
prepare_metadata_for_build_wheel = _passing_on(scikit.prepare_metadata_for_build_wheel)
prepare_metadata_for_build_editable = _passing_on(scikit.prepare_metadata_for_build_editable)
get_requires_for_build_sdist = _passing_on(scikit.get_requires_for_build_sdist)
get_requires_for_build_wheel = _passing_on(scikit.get_requires_for_build_wheel, *_NEEDS.values())
get_requires_for_build_editable = _passing_on(
    scikit.get_requires_for_build_editable, *_NEEDS.values()
)
