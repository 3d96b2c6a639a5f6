"""A file may tune the code. Only the user may name a program, a plug-in or a path."""

import json
import os
import random
import re
import shlex
import subprocess

import pytest

from library_folders import promise
from onednn_config import api
from onednn_config.builder import pip_backend, request
from onednn_config.selection import consent, presets, tuning_flags
from onednn_config.selection.model import BuildOptions
from onednn_config.util.errors import InputError
from onednn_config.util.journal import ignore
from places import ROOT

LOCK = (ROOT / "tests/data/format-1/lock.toml").read_text()
TUNING = """
    -O2 -Ofast -g -g1 -march=armv8.2-a+sve -mtune=native -mavx512f -mno-avx -msse4.1 -m64
    -mprefer-vector-width=256 -mbranch-protection=pac-ret+leaf -DNDEBUG -D_FORTIFY_SOURCE=2
    -DMODE=FAST -U_FORTIFY_SOURCE -fPIC -fno-plt -ftree-vectorize -funroll-loops -flto=auto
    -fstack-protector-strong -fcf-protection=full -fsanitize=address,undefined -fuse-ld=mold
    -Wall -Werror=format-security -Wp,-D_GLIBCXX_ASSERTIONS -Wa,--noexecstack -Wl,-z,relro,-z,now
    -Wl,--hash-style=sysv -Wl,-O1,--as-needed -static-libstdc++ -std=c++17 -pipe -xCORE-AVX2
    --param=ssp-buffer-size=4
""".split()  # noqa: SIM905
OTHERS = r"""
    -wrapper -Bbin -B -specs=x --specs=x @x -fplugin=x.so -fplugin-arg-x-y -fpass-plugin=x.so
    -Xclang -Xlinker -Xassembler -Xpreprocessor -mllvm -mllvm=-load=x -mmlir -module-dependency-dir
    -mlink-bitcode-file -mrecord=x -fuse-ld=x -fuse-ld=/x --ld-path=x -fmodule-mapper=x -fopenmp=x
    -fprofile-use=x -fprofile-use -fauto-profile=x -fdump-tree-all=x -fopt-info=x -ftime-trace=x
    -fsanitize-ignorelist=x -fsycl-host-compiler=x -ffile-prefix-map=a=b -fno-x=y --config=x
    --sysroot=x --gcc-toolchain=x -include -imacros -Ix -isystem -Lx -lx -Tx -ox -MFx -x -xc x.o
    -save-temps -gcc-toolchain -gen-cdb-fragment-path -stdlib=x -Wl,-plugin,x -Wl,--plugin=x
    -Wl,-rpath,x -Wl,-z,now,-Tx -Wl,-z -Wl,@x -Wl,-Map=x -Wl,x.o -Wp,-include,x -Wp,-DA,-MD,x
    -Wa,-a=x -Wa,@x -D -DA=<x> -DA="x" -DA=system -DA(x)=1 -DA=1;-Bx -O2;-Bx -O2&x -O2|x -O2>x
    -DA=$(x) -DA=`x` -DA=${x} -DA=$<1:x> $<1:-Bx> SHELL:-Bx LINKER:x '-O2' "-O2" -O2\ -march=../x
    -march=@x@ -march=* -O2#x --param --param=a=x
""".split()  # noqa: SIM905


def test_flags_are_sorted_alike_alone_and_among_others():
    assert tuning_flags.other_flags(" ".join([*TUNING, "--param ssp-buffer-size=4"])) == []
    rng = random.Random(0)
    for other in (*OTHERS, "-O2\n-Bx", "-O2\n", "-O2\xa0-O3", "-m\u0430vx"):
        words = rng.sample(TUNING, 3)
        words.insert(rng.randrange(4), other)
        (found,) = tuning_flags.other_flags(" ".join(words))
        assert found.startswith(other)


def test_whatever_passes_is_the_same_words_to_a_shell_and_holds_no_path():
    rng, passed = random.Random(1), 0
    for _ in range(20_000):
        flag = rng.choice(TUNING)
        at = rng.randrange(len(flag) + 1)
        flag = flag[:at] + chr(rng.randrange(128)) + flag[at:]
        if not tuning_flags.other_flags(flag):
            passed += 1
            assert all(word[0] == "-" and shlex.quote(word) == word for word in flag.split())
            assert not set(flag) & set("/@%")
    assert passed > 1000


@pytest.mark.parametrize(
    ("name", "allowed", "refused"),
    [
        ("ARCH_OPT_FLAGS", ["", "HostOpts", "-O2 -mavx2"], ["ON", "-O2 -Bx", "-O2;-mavx"]),
        ("DPCPP_HOST_COMPILER", ["DEFAULT"], ["g++", "yes", "true", "1"]),
        ("EXPERIMENTAL_GRAPH_COMPILER_CPU_LLVM_CONFIG", ["AUTO"], ["llvm-config"]),
        ("USE_CLANG_TIDY", ["NONE"], ["FIX"]),
        ("OCL_INCLUDE_DIR", [""], ["include", "1"]),
        ("USE_CLANG_SANITIZER", ["", "Address;Undefined"], ["Address -Bx", "$<1:x>"]),
        ("LIBRARY_NAME", ["dnnl"], ["../x"]),
        ("OF_A_LATER_RELEASE", ["ON", "off", "4"], ["x", "/x", "ON;x"]),
    ],
)
def test_options(name, allowed, refused):
    values = (*allowed, *refused)
    assert [v for v in values if tuning_flags.only_tunes(f"ONEDNN_{name}", v)] == allowed


def test_the_trees_defaults_and_the_shipped_presets_need_no_consent(tree):
    text = (tree.root / "cmake/options.cmake").read_text()
    defaults = re.findall(r'set\((?:ONE)?DNNL?_(\w+) "(.*)" CACHE', text)
    assert len(defaults) > 15
    assert consent.lacking((f"ONEDNN_{name}", value) for name, value in defaults) == {}
    for name in presets.shipped():
        assert consent.lacking(presets.load(name).options) == {}


@pytest.fixture
def wrapped(tmp_path):
    """Flags that make gcc run a script, which leaves the file `ran`."""
    (script := tmp_path / "wrap").write_text(f'#!/bin/sh\n: > {tmp_path}/ran\nexec "$@"\n')
    script.chmod(0o755)
    flags = f"-wrapper {script}"
    (tmp_path / "theirs.toml").write_text(
        f'primitives = ["eltwise"]\ndtypes = ["f32"]\n[options]\nARCH_OPT_FLAGS = "{flags}"\n'
    )
    return flags


def to_type(error):
    return shlex.split(error.splitlines()[-1])


@pytest.mark.parametrize(
    "command",
    [
        "build --preset theirs.toml",
        "build --presets inference-matmul,theirs.toml",
        "build --preset child.toml",
        "build --preset built",
        "build --preset lock.toml",
        "build --lock lock.toml",
        "build --preset theirs.toml --option VERBOSE=OFF",
        "export --preset theirs.toml",
        "export --out vendored",
        "export --out vendored --check",
        "fit --preset theirs.toml --out out -- touch ran",
        "fit --out vendored -- touch ran",
        "why eltwise.cpp --preset theirs.toml",
        "resolve --preset theirs.toml --format dot",
        "resolve --preset theirs.toml --format cmake",
        "resolve --preset theirs.toml --format args",
    ],
)
def test_no_command_runs_a_files_program(cli, tmp_path, wrapped, command):
    (tmp_path / "child.toml").write_text('extends = "theirs.toml"\n')
    promise(tmp_path / "built", options={"ARCH_OPT_FLAGS": wrapped})
    table = "[selection.options]\n"
    (tmp_path / "lock.toml").write_text(
        LOCK.replace(table, f'{table}ONEDNN_ARCH_OPT_FLAGS = "{wrapped}"\n')
    )
    (tmp_path / "vendored").mkdir()
    (tmp_path / "vendored/preset.toml").write_text('extends = "../theirs.toml"\n')
    done = cli(*command.split(), cwd=tmp_path, code=2)
    assert to_type(done.stderr) == ["--option", f"ONEDNN_ARCH_OPT_FLAGS={wrapped}"]
    assert not done.stdout and not (tmp_path / "ran").exists()


def test_import_does_not_make_a_files_flag_the_users(cli, tmp_path, wrapped):
    (tmp_path / "flags.sh").write_text(f"cmake -DDNNL_ARCH_OPT_FLAGS='{wrapped}' ..\n")
    promise(tmp_path / "built", options={"ARCH_OPT_FLAGS": wrapped})
    for file in ("flags.sh", "theirs.toml", "built"):
        (tmp_path / "mine.toml").write_text(cli("import", file, cwd=tmp_path).stdout)
        assert "a file sets" in cli("--preset", "mine.toml", cwd=tmp_path, code=2).stderr


def test_a_file_with_such_a_flag_still_opens(cli, tmp_path, wrapped):
    done = cli("resolve", "--preset", tmp_path / "theirs.toml", "--format", "json")
    assert json.loads(done.stdout)["cmake"]["ONEDNN_ARCH_OPT_FLAGS"] == wrapped
    assert "ONEDNN_ARCH_OPT_FLAGS could name a program" in done.stderr


def test_what_the_error_says_to_type_works(cli, tree, tmp_path, wrapped):
    command = "export", "--preset", "theirs.toml", "--out", "v"
    more = to_type(cli(*command, cwd=tmp_path, code=2).stderr)
    cli(*command, *more, cwd=tmp_path)
    assert presets.load(tmp_path / "v/preset.toml").options == (("ONEDNN_ARCH_OPT_FLAGS", wrapped),)
    assert to_type(cli("export", "--out", "v", cwd=tmp_path, code=2).stderr) == more
    assert "matches" in cli("export", "--out", "v", "--check", *more, cwd=tmp_path).stdout


def test_pip_and_python(tree, tmp_path, wrapped, capsys):
    theirs, said = tmp_path / "theirs.toml", {"onednn.preset": str(tmp_path / "theirs.toml")}
    with pytest.raises(SystemExit, match="2"):
        pip_backend.build_wheel(str(tmp_path), said)
    assert "a file sets" in capsys.readouterr().err
    with pytest.raises(InputError, match="a file sets"):
        api.build(api.select(theirs), tmp_path / "out")
    by_pip = pip_backend._asked_for(
        pip_backend._split(said | {"onednn.option": f"ARCH_OPT_FLAGS={wrapped}"})[0]
    )
    selection = api.select(theirs, options={"arch_opt_flags": wrapped})
    for asked in (by_pip, (selection, BuildOptions())):
        assert request.prepare(*asked, ignore).resolution.cmake["ONEDNN_ARCH_OPT_FLAGS"] == wrapped


def lock_with(tmp_path, name, flags):
    table = "[environment]\n"
    text = LOCK.replace(table, f"{table}{name} = {json.dumps(flags)}\n")
    (tmp_path / "lock.toml").write_text(text)
    return tmp_path / "lock.toml"


@pytest.mark.parametrize("name", ["CFLAGS", "CXXFLAGS", "LDFLAGS", "ASMFLAGS"])
def test_a_locks_flags_need_the_environment(cli, tree, tmp_path, monkeypatch, wrapped, name):
    def environment(flags):
        lock = lock_with(tmp_path, name, flags)
        asked = request.prepare(api.select(lock), BuildOptions(lock=lock), ignore)
        return dict(asked.toolchain.environment)[name]

    monkeypatch.delenv(name, raising=False)
    assert environment("-O2 -mavx2") == "-O2 -mavx2"
    said = cli("--lock", lock_with(tmp_path, name, wrapped), cwd=tmp_path, code=2).stderr
    assert to_type(said) == [f"{name}={wrapped}"] and not (tmp_path / "ran").exists()
    monkeypatch.setenv(name, wrapped)
    assert environment(wrapped) == wrapped


def test_control_characters_cannot_hide_a_part_of_what_is_to_be_typed(cli, tmp_path):
    flags = "-Bx 'a\\b'\r\x1b[2K-O2"
    env = {name: value for name, value in os.environ.items() if name != "CXXFLAGS"}
    said = cli("--lock", lock_with(tmp_path, "CXXFLAGS", flags), cwd=tmp_path, env=env, code=2)
    line = said.stderr.splitlines()[-1]
    assert line.isprintable()
    typed = subprocess.check_output(["bash", "-c", f'{line}; printf %s "$CXXFLAGS"'])
    assert typed == flags.encode()
