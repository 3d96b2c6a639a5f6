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

from onednn_config.builder import backend, request
from onednn_config.selection import choices, consent, lock_file, presets, settings, typed
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.upstream import source
from onednn_config.util import paths
from onednn_config.util.errors import Error, InputError, unknown_name

Settings = Mapping[str, str | list[str]]

_TO_VERIFY = {"numpy": "numpy>=1.26", "ml_dtypes": "ml-dtypes>=0.5"}
_NEEDS = (*_TO_VERIFY.values(), "pefile>=2023.2.7", "pyelftools>=0.31")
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
    return (ours, others | backend.WITH_CMAKE) if ours.keys() - _NO_BUILD_ALONE else ({}, others)


def _users_folder(name: str) -> Path:
    """What a relative path starts from. pip builds elsewhere, but leaves PWD as it was."""
    shell = Path(os.environ.get("PWD", Path.cwd()))
    return shell if os.path.exists(shell / name) else Path.cwd()  # noqa: PTH110 (never raises)


def _prepare(said: dict[str, Any]) -> request.Request:
    selection, given, folders = Selection(), None, tuple[Path, ...]()
    if lock := said.get("lock"):
        if "preset" in said:
            raise InputError("a lock holds its own selection", "Give a lock or a preset, not both.")
        said["lock"] = str(_users_folder(lock) / paths.expanded(lock))
        selection = lock_file.read(Path(said["lock"])).pinned
    if preset := said.pop("preset", None):
        selection = presets.load(presets.locate(preset, _users_folder(preset)))
    if name := said.pop("like", None):
        from onednn_config.selection import like

        original = _users_folder(name) / paths.expanded(name)
        selection, folders = like.apply(selection, original), like.runtime_folders(original)
        said.setdefault("onednn", selection.onednn)
    if name := said.pop("source", None):
        given = _users_folder(name) / paths.expanded(name)
    how: dict[str, Any] = {
        row.key: value
        for row in settings.BUILDING
        if row.key in said and row.parse
        if (value := row.parse(row.config_key, said.pop(row.key))) is not None
    }
    said["options"] = consent.given(typed.assignments(said.get("options", ())))
    selection = source.with_release(choices.apply(selection, said), given, said.get("onednn"))
    if absent := [need for name, need in _TO_VERIFY.items() if not importlib.util.find_spec(name)]:
        raise InputError(
            f"verifying the library needs {' and '.join(absent)}",
            "Install that first, or leave out --no-build-isolation.",
        )
    options = BuildOptions(source=given, runtime_folders=folders, **how)
    return request.to_build(selection, options, backend.show)


def _passing_on(hook: Callable[..., Any], *more: str) -> Callable[..., Any]:
    """A hook that builds nothing. One that lists requirements gets `more` for a library."""

    def requires(config_settings: Settings | None = None) -> list[str]:
        with _without_traceback():
            ours, others = _split(config_settings)
        return [*hook(others), *(more if ours else ())]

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
            if ours:  # The installer starts a process for each hook.
                asked = _prepare(ours)
                os.environ.update(backend.hand_over(asked, Path(scratch)))
                others = asked.wheel_settings | others
            return hook(wheel_directory, others, metadata_directory)

    return build


build_wheel = _building(scikit.build_wheel)
build_editable = _building(scikit.build_editable)
build_sdist = _passing_on(scikit.build_sdist)
prepare_metadata_for_build_wheel = _passing_on(scikit.prepare_metadata_for_build_wheel)
prepare_metadata_for_build_editable = _passing_on(scikit.prepare_metadata_for_build_editable)
get_requires_for_build_sdist = _passing_on(scikit.get_requires_for_build_sdist)
get_requires_for_build_wheel = _passing_on(scikit.get_requires_for_build_wheel, *_NEEDS)
get_requires_for_build_editable = _passing_on(scikit.get_requires_for_build_editable, *_NEEDS)
