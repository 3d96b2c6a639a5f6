"""Closed streams, a full disk and an ASCII locale."""

import os
import tomllib

import pytest

ASCII = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def closing(number):
    return {"preexec_fn": lambda: os.close(number)}


@pytest.mark.parametrize(
    ("words", "number", "message"),
    [
        ((), 0, "usage"),
        ((), 1, "usage"),
        (("menu",), 0, "needs a terminal"),
        (("import", "-"), 0, "cannot read stdin"),
        (("resolve",), 1, "stdout is closed"),
        (("presets",), 1, "stdout is closed"),
    ],
)
def test_a_closed_stream_that_is_needed(cli, words, number, message):
    done = cli(*words, code=2, **closing(number))
    assert message in done.stderr
    assert "Exception" not in done.stderr


def test_a_closed_stream_that_is_not_needed(cli, tmp_path):
    assert "matmul" in cli("resolve", **closing(0)).stdout
    flags = "-DDNNL_CPU_RUNTIME=SYCL"
    cli("import", "-", "--out", tmp_path / "a.toml", input=flags, **closing(1))
    assert cli("import", "-", input=flags, **closing(2)).stdout == (tmp_path / "a.toml").read_text()


def test_a_full_disk(cli):
    done = cli("resolve", code=2, preexec_fn=lambda: os.dup2(os.open("/dev/full", os.O_WRONLY), 1))
    assert "No space left" in done.stderr
    assert "Exception" not in done.stderr


def test_an_ascii_locale(cli, tmp_path):
    preset = tmp_path / "mine.toml"
    preset.write_text('description = "modèle ✓"\n', "utf-8")
    shown = cli("resolve", "--preset", preset, "--format", "toml", env=ASCII, encoding="utf-8")
    assert tomllib.loads(shown.stdout) == {"description": "modèle ✓"}
    preset.write_text('extends = "é.toml"\n', "utf-8")
    assert "UTF-8 locale" in cli("resolve", "--preset", preset, env=ASCII, code=2).stderr
