"""The output formats, judged by CMake, the shell and stock oneDNN's own configure step."""

import ast
import json
import os
import random
import re
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest

from fake_source import fake_source
from onednn_config.cli import selection_flags
from onednn_config.cli.parser import make_parser
from onednn_config.selection import formats, presets
from onednn_config.selection.formats import explanations
from onednn_config.selection.formats.cause_chain import chains_to
from onednn_config.selection.importers import import_files
from onednn_config.selection.presets import writer
from onednn_config.selection.resolver import resolve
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
        steps.append(("cmake", resolve(presets.load("inference-xe2"))))
    template = (tree.root / "include/oneapi/dnnl/dnnl_config.h.in").read_text()
    (tmp_path / "source").symlink_to(tree.root)
    for format, resolution in steps:
        (tmp_path / "options").write_text(formats.render(resolution, format))
        options = "-C options" if format == "cmake" else "$(cat options)"
        only_library = "-DDNNL_BUILD_TESTS=OFF -DDNNL_BUILD_EXAMPLES=OFF"
        shell(f"cmake -G Ninja -S source -B build {only_library} {options}", tmp_path)
        made = definitions((tmp_path / "build/include/oneapi/dnnl/dnnl_config.h").read_text())
        builds = {name: value for name, value in made.items() if name.startswith("BUILD_")}
        assert builds == definitions(formats.render(resolution, "header"))
        assert ("ONEDNN_BUILD_GRAPH" in made) == resolution.all_primitives
        by_bazel = expand_template(template, formats.render(resolution, "bazel"))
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
    text = formats.render(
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
        lines = re.findall("^# onednn-config: (.*)$", formats.render(resolution, format), re.M)
        (file := tmp_path / "p.toml").write_text("\n".join(lines))
        assert presets.load(file) == resolution.selection


def test_what_stock_flags_cannot_carry_is_a_warning(cli):
    done = cli("resolve", "--preset", "inference-attention", "--dtypes", "f32", "--format", "args")
    assert "refuses the Graph API" in done.stderr and "every data type" in done.stderr
    assert "-DONEDNN_BUILD_GRAPH=OFF" in done.stdout and "warning" not in done.stdout
    assert cli("resolve", "--preset", "openvino-cpu", "--format", "cmake").stderr == ""
    assert "UKERNEL" in cli("resolve", "--preset", "pytorch-cpu", "--format", "bazel").stderr


def test_json_has_the_documented_keys():
    resolution = resolved(primitives="sdpa", dtypes="bf16", gpu_isa="xe2", gemm="avx2")
    data = json.loads(formats.render(resolution, "json"))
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
        "unseen": "refuse",
        "callable": None,
        "post_ops": None,
    }


def test_text_shows_causes_and_notes(cli):
    text = cli("resolve", "--primitives", "deconv,sdpa", "--without", "graph").stdout
    assert re.search(r"convolution +forced by deconvolution", text)
    assert "sdpa cannot be reached through the public API" in text


def test_resolve_imports_nothing_heavy():
    script = (
        "import sys; from onednn_config.cli.entry_point import main; "
        "main(['resolve']); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert "onednn_config.selection.resolver" in loaded
    assert not loaded & {"tomlkit", "rich", "textual", "pcpp", "filelock", "psutil", "shtab"}


@pytest.fixture
def typed_back(tmp_path, monkeypatch):
    """Have a real shell run a command line, and give the arguments that `build` would get."""
    monkeypatch.chdir(tmp_path)
    tool = tmp_path / "onednn-config"
    tool.write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"; cat > piped.toml\n")
    tool.chmod(0o755)
    parser = make_parser(["build"])

    def run(command):
        words = shell(f"PATH=.:$PATH; exec </dev/null; {command}", tmp_path).splitlines()
        return parser.parse_args([word.replace("/dev/stdin", "piped.toml") for word in words])

    return run


def test_the_command_line_gives_the_same_selection_over_any_preset(typed_back):
    chance = random.Random(2)
    selections = [resolution.selection for resolution in resolutions(seed=2, count=120)]
    selections += map(presets.load, presets.shipped())
    for selection in selections:
        writer.save(chance.choice(selections), mine := Path("mine.toml"))
        preset = chance.choice([None, mine, chance.choice([*presets.shipped().values()])])
        command = formats.command_line(selection, preset=preset)
        got = selection_flags.selection_of(typed_back(command))
        assert replace(got, description="") == replace(selection, description=""), command
        mine.unlink()


def test_the_command_line_keeps_its_preset_even_where_another_is_nearer():
    selection, start = presets.load("inference-cnn"), presets.locate("inference-matmul")
    assert formats.command_line(selection).startswith("onednn-config build --workload inference")
    command = formats.command_line(selection, preset=start)
    assert command.startswith("onednn-config build --preset inference-matmul --with conv")


@pytest.mark.parametrize("name", ["a b's.toml", "-x.toml", "~.toml", "full"])
@pytest.mark.parametrize("trims", [{}, {"matmul": ["ref:any"]}, {"softmax": ["ref:any"]}])
def test_the_command_line_carries_its_file_source_and_jobs(typed_back, name, trims):
    source = fake_source(Path(f"{name} source"), "3.13.1")
    writer.save(resolved(implementations={"matmul": ["ref:any"]}).selection, Path(name))
    selection = resolved(onednn="3.13.1", gpu_isa="xe3p", implementations=trims).selection
    command = formats.command_line(selection, preset=Path(name), source=source, jobs=3)
    args = typed_back(command)
    assert (selection_flags.selection_of(args), args.jobs) == (selection, 3)
    assert args.source.samefile(source)
    assert "3.13.1" not in command
    assert (args.preset == "piped.toml") == ("softmax" in trims)


def test_the_command_line_does_without_a_preset_that_is_gone_or_broken(tmp_path):
    (tmp_path / "broken.toml").write_text("primitives = [")
    os.mkfifo(tmp_path / "pipe")
    for name in ("broken.toml", "gone.toml", "pipe"):
        command = formats.command_line(resolved(cpu_isa="avx2").selection, preset=tmp_path / name)
        assert command == "onednn-config build --cpu-isa avx2"


@pytest.mark.parametrize(
    ("blas", "state", "why", "flag"),
    [
        (None, "working, but may be slow", "blas works, but may be slow", ""),
        (True, "full speed", "blas is in, at full speed: chosen", " --with blas"),
        (False, "stubs that compute nothing", "blas is out: you turned it off", " --without blas"),
    ],
)
def test_the_three_states_of_blas_are_told_apart(blas, state, why, flag):
    resolution = resolved(primitives="eltwise", blas=blas)
    assert re.search(f"^BLAS +{state}$", formats.render(resolution, "text"), re.M)
    assert formats.explain(resolution, "blas").startswith(why)
    command = formats.command_line(resolution.selection)
    assert command == f"onednn-config build --primitives eltwise{flag}"


def test_every_define_and_macro_is_explained_with_its_value():
    for resolution in resolutions(seed=3, count=8):
        assert {*resolution.defines, *resolution.macros} <= set(explanations.names())
        for name in explanations.names():
            first, *reasons = formats.explain(resolution, name).splitlines()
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
        ("sgemm", ["blas works"]),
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
        "Only the GPU gets it. --with convolution adds it for both engines.",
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
            assert formats.explain(resolution, name).startswith(f"{name} is in")


def test_why_suggests_the_nearest_name(cli):
    assert "Did you mean 'REG_CONV_P'" in cli("why", "REG_CONVO_P", code=2).stderr
    assert "Did you mean 'matmul'" in cli("why", "matmull", code=2).stderr
