"""The output formats, judged by CMake, the shell and stock oneDNN's own configure step."""

import ast
import json
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest

from onednn_config import exports, presets
from onednn_config.cli import make_parser, selecting
from onednn_config.exports import explaining
from onednn_config.exports.cause_chain import chains_to
from onednn_config.importers import import_files
from onednn_config.resolve import resolve
from typed_selections import AWKWARD, resolutions, resolved

TOOLS = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}


def shell(script, folder):
    done = subprocess.run(["sh", "-c", script], cwd=folder, env=TOOLS, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def definitions(header):
    return dict(re.findall(r"^#define (\w+) ?(.*)$", header, re.MULTILINE))


def expand_template(template, bzl):
    """What Bazel's action of that name does: each substitution in turn."""
    for old, new in ast.literal_eval(ast.parse(bzl).body[0].value).items():
        template = template.replace(old, new)
    return template


def test_stock_onednn_makes_the_promised_header_in_a_used_folder(tree, tmp_path):
    steps = [
        ("cmake", resolved(primitives="gnorm deconv", workload="inference", cpu_isa="avx2")),
        ("args", resolved(primitives="sdpa", gemm="avx2", threading="seq", cpu_isa="amx")),
        ("args", resolved(primitives="gnorm", gemm="none")),
        ("cmake", resolved()),
    ]
    if Path("/usr/include/CL/cl.h").exists():
        steps.append(("cmake", resolve(presets.load("openvino-gpu"))))
    template = (tree.root / "include/oneapi/dnnl/dnnl_config.h.in").read_text()
    (tmp_path / "source").symlink_to(tree.root)
    for format, resolution in steps:
        (tmp_path / "options").write_text(exports.render(resolution, format))
        options = "-C options" if format == "cmake" else "$(cat options)"
        only_library = "-DDNNL_BUILD_TESTS=OFF -DDNNL_BUILD_EXAMPLES=OFF"
        shell(f"cmake -G Ninja -S source -B build {only_library} {options}", tmp_path)
        made = definitions((tmp_path / "build/include/oneapi/dnnl/dnnl_config.h").read_text())
        builds = {name: value for name, value in made.items() if name.startswith("BUILD_")}
        assert builds == definitions(exports.render(resolution, "header"))
        assert ("ONEDNN_BUILD_GRAPH" in made) == resolution.all_primitives
        by_bazel = expand_template(template, exports.render(resolution, "bazel"))
        assert "#cmakedefine" not in by_bazel
        # The substitutions carry no [options], and warn of that.
        options = {name.replace("ONEDNN", "DNNL") for name, _ in resolution.selection.options}
        assert made.keys() - definitions(by_bazel).keys() <= options
        assert definitions(by_bazel).items() <= made.items()
        for file in ("CMakeCache.txt", "include/oneapi/dnnl/dnnl_config.h"):
            back = resolve(import_files([tmp_path / "build" / file]).selection)
            assert back.defines == resolution.defines
            assert set(back.selection.options) <= set(resolution.selection.options)


@pytest.mark.parametrize("format", ["cmake", "args"])
def test_an_options_text_reaches_cmake_unchanged(tmp_path, format):
    options = {f"ONEDNN_T{index}": text for index, text in enumerate(AWKWARD)}
    text = exports.render(
        resolved(options=options, description='\n")\nmessage(FATAL_ERROR'), format
    )
    (tmp_path / "options").write_text(text)
    writes = "".join(f'file(WRITE {name} "${{{name}}}")\n' for name in options)
    (tmp_path / "show.cmake").write_text(writes)
    shell(f"cmake {'-C options' if format == 'cmake' else text.strip()} -P show.cmake", tmp_path)
    assert {name: (tmp_path / name).read_text() for name in options} == options


@pytest.mark.parametrize("format", ["cmake", "bazel"])
def test_comment_lines_hold_the_whole_preset(tmp_path, format):
    for resolution in resolutions(seed=1, count=40):
        lines = re.findall("^# onednn-config: (.*)$", exports.render(resolution, format), re.M)
        (file := tmp_path / "p.toml").write_text("\n".join(lines))
        assert presets.load(file) == resolution.selection


def test_what_stock_flags_cannot_carry_is_a_warning(cli):
    done = cli("resolve", "--preset", "inference-attention", "--dtypes", "f32", "--format", "args")
    assert "refuses the Graph API" in done.stderr and "every data type" in done.stderr
    assert "-DONEDNN_BUILD_GRAPH=OFF" in done.stdout and "warning" not in done.stdout
    assert cli("resolve", "--preset", "openvino-cpu", "--format", "cmake").stderr == ""
    assert "ONEDNN_VERBOSE" in cli("resolve", "--preset", "vllm-cpu", "--format", "bazel").stderr


def test_json_has_the_documented_keys():
    resolution = resolved(primitives="sdpa", dtypes="bf16", gpu_isa="xe2", gemm="avx2")
    data = json.loads(exports.render(resolution, "json"))
    tables = {key: data.pop(key) for key in ("primitives", "defines", "macros", "cmake", "notes")}
    assert tables["defines"]["BUILD_XE2"] == 1 and tables["macros"]["REG_SDPA_P"] is True
    assert data == {
        "onednn": "3.7.2",
        "target": "linux-x86_64",
        "compute_library": "none",
        "workload": "training",
        "cpu_isa": "all",
        "min_cpu_isa": "sse41",
        "gpu_runtime": "opencl",
        "gemm": "avx2",
        "threading": "openmp",
        "gpu_isa": ["xe2"],
        "dtypes": ["f32", "bf16"],
        "graph": True,
        "blas": False,
        "blas_stubs": False,
        "openmp_runtime": "auto",
        "soname": "libdnnl.so.3",
        "stubs": [],
        "fallback": "fast",
    }


def test_text_shows_causes_and_notes(cli):
    text = cli("resolve", "--primitives", "deconv,sdpa", "--without", "graph").stdout
    assert re.search(r"convolution +forced by deconvolution", text)
    assert "sdpa cannot be reached through the public API" in text


def test_resolve_imports_nothing_heavy():
    script = (
        "import sys; from onednn_config.cli import main; main(['resolve']); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert "onednn_config.resolve" in loaded
    assert not loaded & {"tomlkit", "rich", "textual", "pcpp", "filelock", "psutil", "shtab"}


def test_the_command_line_gives_the_same_selection(tmp_path):
    selections = [resolution.selection for resolution in resolutions(seed=2, count=120)]
    selections += map(presets.load, presets.shipped())
    tool = tmp_path / "onednn-config"
    tool.write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"; cat > piped.toml\n")
    tool.chmod(0o755)
    parser = make_parser(["resolve"])
    for selection in selections:
        command = exports.command_line(selection)
        words = shell(f"PATH=.:$PATH; exec </dev/null; {command}", tmp_path).splitlines()
        assert words[0] == "build"
        words = [word.replace("/dev/stdin", str(tmp_path / "piped.toml")) for word in words[1:]]
        got = selecting.selection_of(parser.parse_args(["resolve", *words]))
        assert replace(got, description="") == replace(selection, description=""), command


def test_the_command_line_starts_from_the_nearest_preset():
    selection = replace(presets.load("inference-cnn"), cpu_isa="avx2")
    assert exports.command_line(selection) == (
        "onednn-config build --preset inference-cnn --cpu-isa avx2"
    )


def test_every_define_and_macro_is_explained_with_its_value():
    for resolution in resolutions(seed=3, count=8):
        assert {*resolution.defines, *resolution.macros} <= set(explaining.names())
        for name in explaining.names():
            first, *reasons = exports.explain(resolution, name).splitlines()
            if name in resolution.defines:
                assert first == f"{name} is {resolution.defines[name]}." and reasons
            elif name in resolution.macros:
                assert (" keeps " in first) == resolution.macros[name] and reasons


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ip", ["you chose deconvolution", "convolution implies inner_product", "--without"]),
        ("Pool", ["pooling is out", "--with pooling"]),
        ("reg_bwd_d_pk", ["keeps", "deconvolution"]),
        ("BUILD_XE3P", ["arrives in 3.12"]),
        ("graph", ["graph is out"]),
        ("sgemm", ["blas is out"]),
    ],
)
def test_why(cli, name, words):
    text = cli("why", name, "--primitives", "deconv", "--workload", "inference").stdout
    assert [word for word in words if word not in text] == [], text


def test_why_leads_with_the_shortest_chain_and_has_no_circle(cli):
    text = cli("why", "convolution", "--primitives", "sdpa,matmul", "--gpu-isa", "xe2").stdout
    assert [line.partition(":")[0] for line in text.splitlines()] == [
        "convolution is in because you chose sdpa",
        "  sdpa forces reorder",
        "  reorder implies convolution",
        "--without convolution leaves it out.",
    ]


def test_every_chain_starts_at_a_choice_and_none_is_shorter():
    for resolution in resolutions(seed=4, count=200):
        members = resolution.primitives | ({"graph": resolution.graph} if resolution.graph else {})
        # The oracle walks forwards from the choices, where the code walks backwards to them.
        distance = {"gpu": 0} | {name: 0 for name, m in members.items() if m.state == "chosen"}
        for steps in range(1, len(members) + 1):
            for name, member in members.items():
                if any(distance.get(cause.by) == steps - 1 for cause in member.causes):
                    distance.setdefault(name, steps)
        for name in (name for name in members if distance[name]):
            chains = chains_to(resolution, name)
            assert min(map(len, chains)) == distance[name]
            for chain in chains:
                path = [link.cause.by for link in chain] + [name]
                assert distance[path[0]] == 0 and len(set(path)) == len(path)
                assert [link.name for link in chain] == path[1:]
            assert exports.explain(resolution, name).startswith(f"{name} is in")


def test_why_suggests_the_nearest_name(cli):
    assert "Did you mean 'REG_CONV_P'" in cli("why", "REG_CONVO_P", code=2).stderr
    assert "Did you mean 'matmul'" in cli("why", "matmull", code=2).stderr
