"""diff and completion."""

import os
import re
import subprocess
from types import SimpleNamespace

from onednn_config.selection import manifest, presets
from onednn_config.selection.resolver import resolve


def built_folder(folder, preset, size):
    source = SimpleNamespace(version="3.7.2", sha256="0" * 64, origin="folder")
    resolution = resolve(presets.load(preset))
    manifest.write(folder, resolution, source, compiler="g++", static=False, extra={})
    (folder / "lib").mkdir()
    (folder / "lib/libdnnl.so.3").write_bytes(bytes(size))
    return folder


def test_diff_shows_settings_and_primitives(cli, tmp_path):
    (file := tmp_path / "p.toml").write_text('primitives = ["sum"]\ncpu.isa = "avx2"')
    rows = [
        re.split(" {2,}", line) for line in cli("diff", "inference-matmul", file).stdout.split("\n")
    ]
    assert rows[:-1] == [
        ["~ workload", "inference -> training"],
        ["~ CPU ISA", "all -> avx2"],
        ["- matmul", "chosen"],
        ["+ sum", "chosen"],
    ]


def test_diff_reads_built_folders(cli, tmp_path):
    small = built_folder(tmp_path / "small", "inference-matmul", 1000)
    large = built_folder(tmp_path / "large", "inference-cnn", 2000)
    assert cli("diff", "inference-matmul", small).stdout == "No differences.\n"
    text = cli("diff", "small", "large", cwd=large.parent).stdout
    assert "+ convolution" in text and "1,000 bytes -> 2,000 bytes" in text
    assert "not a built library" in cli("diff", "full", tmp_path, code=2).stderr


def test_bash_completes_names(cli, tmp_path):
    script = cli("completion", "bash").stdout
    function = re.search(r"complete .*-F (\S+) onednn-config", script)[1]
    (tmp_path / "inference-mine.toml").touch()

    def offered(line):
        call = (
            f'COMP_WORDS=(onednn-config "$@"); COMP_CWORD=$#; {function}; echo "${{COMPREPLY[@]}}"'
        )
        command = ["bash", "-c", f"{script}\n{call}", "bash", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True)
        return set(done.stdout.split())

    assert offered("res") == {"resolve"}
    assert offered("--preset inference-m") == {"inference-matmul", "inference-mine.toml"}
    assert offered("build --primitives matmul,so") == {"matmul,softmax"}
    assert offered("resolve --gpu-isa xe3") == {"xe3", "xe3p"}
    assert offered("resolve --cpu-isa avx") == {"avx2", "avx512"}
    assert offered("why REG_CONV") == {"REG_CONV_P"}
    assert offered("diff full openvino-g") == {"openvino-gpu"}


def test_the_zsh_script_defines_the_functions_it_calls(cli):
    script = cli("completion", "zsh").stdout
    called = set(re.findall(r":(_onednn_config_\w+)", script))
    assert script.startswith("#compdef onednn-config") and "_onednn_config_preset" in called
    assert called <= set(re.findall(r"^(\w+)\(\)", script, re.MULTILINE))
