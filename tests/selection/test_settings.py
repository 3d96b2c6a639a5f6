"""One table gives every setting to every front end."""

import dataclasses
import inspect

import pytest

from onednn_config import api
from onednn_config.builder import pip_backend
from onednn_config.selection import settings
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.tui.editing.rows import rows_for

ONE_WORD = [row for row in settings.SELECTING if row.flag and row.parse and row.choices]


def test_the_table_and_the_values_have_the_same_fields():
    fields = {field.name for field in dataclasses.fields(Selection) if field.compare}
    assert {row.key for row in settings.SELECTING} - {"with", "untrim"} == fields
    building = {row.key for row in settings.BUILDING}
    assert building <= {field.name for field in dataclasses.fields(BuildOptions)}
    assert building <= inspect.signature(api.build).parameters.keys()


def test_every_released_config_setting_is_still_there():
    released = "preset primitives with without workload gpu-isa cpu-isa gemm dtypes threading"
    released += " exports version source static jobs cache"
    assert {f"onednn.{name}" for name in released.split()} <= settings.BY_CONFIG_KEY.keys()


@pytest.mark.parametrize("row", ONE_WORD, ids=lambda row: row.key)
def test_every_front_end_gives_the_same_selection(cli, tmp_path, row):
    word = next(w for w in row.words[1:] + row.words if api.select(**{row.key: w}) != Selection())
    needs = {"target": "linux-aarch64"} if word == "acl" else {}
    wanted = api.select(**{row.key: word}, **needs)
    assert f"{row.key}:{word}" in {each.key for each in rows_for(wanted)}
    said = {".".join(row.preset): word} | needs
    (tmp_path / "a.toml").write_text("\n".join(f'{key} = "{said[key]}"' for key in said))
    flags = row.flag, word, *(f"--{key}={value}" for key, value in needs.items())
    (tmp_path / "b.toml").write_text(cli("resolve", *flags, "--format", "toml").stdout)
    assert api.select(tmp_path / "a.toml") == api.select(tmp_path / "b.toml") == wanted
    config = {row.config_key: word} | {f"onednn.{key}": value for key, value in needs.items()}
    assert pip_backend._asked_for(pip_backend._split(config)[0]) == (wanted, BuildOptions())


def test_config_settings_that_say_how_to_build():
    how = {"onednn.jobs": "3", "onednn.cache": "No", "build-dir": "x"}
    assert pip_backend._split(how) == ({}, {"build-dir": "x"})
    ours, others = pip_backend._split(
        how | {"onednn.option": ["VERBOSE=OFF", "dnnl_blas_vendor=NONE"]}
    )
    assert others == {"build-dir": "x", "wheel.platlib": "true"}
    selection, options = pip_backend._asked_for(ours)
    assert dict(selection.options) == {"ONEDNN_VERBOSE": "OFF", "ONEDNN_BLAS_VENDOR": "NONE"}
    assert options == BuildOptions(jobs=3, use_cache=False)
    with pytest.raises(api.InputError, match=r"Did you mean 'onednn\.preset'"):
        pip_backend._split({"onednn.presets": "full"})
