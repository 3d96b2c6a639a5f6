"""`scan`: each oneDNN is found, with what loads it and the next step."""

import json
import random
import subprocess
import zipfile

import pytest

import debian_onednn
from onednn_config.fit.scan import report, scanner
from onednn_config.selection import presets
from onednn_config.util.errors import InputError
from small_binaries import NAME, c_binary, caller, shaped_like_onednn

LINKED_IN = """
struct v { int a, b, c; const char *hash; unsigned cpu, gpu; };
static const struct v version = {3, 12, 1, "80afa71049cd69a3df32adcccb623b12cd7baa22", 2};
__attribute__((visibility("hidden"))) char _ZN4dnnl4impl5tableE[50000] = {1};
const void *use(int i) { return i ? (void *)&version : i > 1 ? _ZN4dnnl4impl5tableE : 0; }
const char *header(void) { return "info,oneDNN v%d.%d.%d (commit %s)"; }
__attribute__((constructor)) static void must_not_run(void) { __builtin_trap(); }
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    root = tmp_path_factory.mktemp("environment")
    for folder in ("lib", "app/libs", "vllm"):
        (root / folder).mkdir(parents=True)
    shaped_like_onednn(root / "lib" / NAME, ["sgemm"], version="3, 13, 4")
    (root / "lib/libdnnl.so").symlink_to(NAME)
    own = shaped_like_onednn(root / "app/libs" / NAME, ["sgemm"])
    caller(root / "app/program", ["sgemm"], own, "-Wl,-rpath,$ORIGIN/libs")
    c_binary(root / "vllm/_C.abi3.so", LINKED_IN, "-shared")
    c_binary(root / "lib/libstripped.so", LINKED_IN, "-shared", "-s")
    c_binary(root / "lib/libcudnn.so", "int cudnnlike;", "-shared")
    code = c_binary(root / "version.o", "void dnnl_version(void) {}", "-c")
    subprocess.run(["ar", "rcs", root / "lib/libdnnl.a", code], check=True)
    (root / "lib/empty.so").touch()
    (root / "lib/loop").symlink_to(root)
    return root


def copies_in(cli, path):
    found = json.loads(cli("scan", path, "--format", "json").stdout)["copies"]
    return {each["path"].removeprefix(f"{path}/"): each for each in found}


def test_an_environment(cli, environment):
    found = copies_in(cli, environment)
    assert {name: (each["linked"], each["release"]) for name, each in found.items()} == {
        f"app/libs/{NAME}": ("shared", "3.7.2"),
        f"lib/{NAME}": ("shared", "3.13.4"),
        "lib/libdnnl.a": ("archive", None),
        "lib/libstripped.so": ("static", "3.12.1"),
        "vllm/_C.abi3.so": ("static", "3.12.1"),
    }
    assert found[f"app/libs/{NAME}"]["loaded_by"] == [f"{environment}/app/program"]
    assert found[f"lib/{NAME}"]["loaded_by"] == [], "the program's run path leads to the other"
    assert found["vllm/_C.abi3.so"]["size_bytes"] == 50_000
    assert found["lib/libstripped.so"]["size_bytes"] is None
    text = cli("scan", environment).stdout
    for step in ("Nothing here links", "export --preset vllm-cpu", f"--into {environment}\n"):
        assert step in text


def test_a_wheel_gives_the_same(cli, environment, tmp_path):
    with zipfile.ZipFile(wheel := tmp_path / "a-1-py3-none-any.whl", "w") as archive:
        for file in (environment / "app").rglob("*"):
            archive.write(file, file.relative_to(environment))
        archive.writestr("../../escape.so", (environment / "lib/libcudnn.so").read_bytes())
    (copy,) = copies_in(cli, wheel).values()
    assert copy["loaded_by"] == [f"{wheel}/app/program"] and "--out" in copy["next"][-1]
    assert [*tmp_path.iterdir()] == [wheel]


def test_debians_library(cli):
    library = debian_onednn.library()
    (copy,) = copies_in(cli, library).values()
    assert (copy["release"], copy["soname"]) == ("3.7.2", NAME)
    assert copy["size_bytes"] == library.stat().st_size


def test_it_says_when_there_is_none_and_what_it_could_not_read(cli, environment, tmp_path):
    (tmp_path / "cut.so").write_bytes((environment / "lib" / NAME).read_bytes()[:300])
    (tmp_path / "dnnl.dll").write_bytes(b"MZ\x90\0 dnnl_version")
    (tmp_path / "broken.whl").write_text("no zip")
    done = cli("scan", tmp_path)
    assert done.stdout == f"There is no oneDNN in {tmp_path}.\n"
    assert "2 not read, as damaged" in done.stderr and "as built for Windows" in done.stderr
    assert "not a whole ELF" in cli("scan", tmp_path / "cut.so", code=2).stderr
    assert "no file or folder" in cli("scan", tmp_path / "absent", code=2).stderr


def test_a_damaged_binary_is_an_error_and_never_a_traceback(environment, tmp_path):
    chance, refused = random.Random(28), 0
    for name in ("vllm/_C.abi3.so", f"lib/{NAME}") * 100:
        data = bytearray((environment / name).read_bytes())
        for _ in range(12):  # The headers, which hold the sizes and offsets, are at the two ends.
            data[chance.choice([chance.randrange(4, 900), -chance.randrange(1, 2000)])] ^= 255
        (tmp_path / "a.so").write_bytes(data)
        try:
            scanner.scan([tmp_path / "a.so"])
        except InputError:
            refused += 1
    assert 0 < refused < 200


def test_each_suggested_preset_is_shipped():
    assert set(report.PRESETS.values()) <= presets.shipped().keys()
