import json
import random

import pytest

from library_folders import MATMUL, promise
from onednn_config.selection import choices, manifest, presets
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError
from places import DATA

FORMAT_1 = DATA / "format-1"


def test_a_format_1_manifest_opens():
    opened = manifest.read(FORMAT_1)
    assert opened.selection.primitives == ("deconvolution",)
    assert opened.selection.options == (("ONEDNN_VERBOSE", "OFF"),)
    assert opened.selection.implementations == (("reorder", ("jit:uni",)),)
    assert opened.resolution.primitives["convolution"].forced_by == ["deconvolution"]
    assert opened.resolution.dtypes == ("f32", "bf16")
    assert opened.resolution.macros["REG_BWD_D_PK"]
    assert (opened.version, opened.origin, opened.static) == ("3.7.2", "debian", False)
    assert opened.extra["components"] == {"core": 3000, "reorder": 2000}


def test_random_resolutions_come_back_equal(tmp_path):
    generator = random.Random(1)
    names = [p.name for p in catalog.PRIMITIVES if releases.named(catalog.DEFAULT_RELEASE).has(p)]
    for _ in range(60):
        said = {
            "description": generator.choice(["", 'Größe "x"']),
            "primitives": generator.choice([None, generator.sample(names, 3)]),
            "workload": generator.choice(["inference", "training"]),
            "gpu_isa": generator.choice(["none", "all", "xe2,xehpg"]),
            "dtypes": generator.choice([None, "s8", "f32,bf16"]),
            "blas": generator.choice([None, True, False]),
            "graph": generator.choice([None, True, False]),
        }
        resolution = resolve(choices.apply(Selection(), said))
        assert manifest.read(promise(tmp_path, **said)).resolution == resolution


def test_the_selection_is_that_of_the_preset(tmp_path):
    description = presets.load("inference-matmul").description
    folder = promise(tmp_path, description=description, **MATMUL)
    assert manifest.read(folder).selection == presets.load("inference-matmul")


def changed(folder, change):
    path = promise(folder, **MATMUL) / manifest.MANIFEST_PATH
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))
    return folder


def test_a_later_format_is_refused(tmp_path):
    folder = changed(tmp_path, lambda data: (data.clear(), data.update(format=2)))
    with pytest.raises(InputError, match=r"format 2.*reads up to format 1\nUpgrade"):
        manifest.read(folder)


def test_new_keys_are_ignored(tmp_path):
    folder = changed(tmp_path, lambda data: (data.update(new=1), data["selection"].update(new=1)))
    assert manifest.read(folder).selection.primitives == ("matmul", "reorder")


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.pop("resolution"),
        lambda data: data.update(format="1"),
        lambda data: data["resolution"].update(primitives=["matmul"]),
        lambda data: data["selection"].update(workload="dreaming"),
        lambda data: data.update(extra={"components": {"core": "large"}}),
    ],
)
def test_a_damaged_manifest_is_bad_input(tmp_path, change):
    with pytest.raises(InputError, match=r"manifest\.json"):
        manifest.read(changed(tmp_path, change))


@pytest.mark.parametrize("content", [b"", b"[]", b"{", b"\xff\x00\xfe", b"[" * 100_000])
def test_what_is_no_manifest_is_bad_input(tmp_path, content):
    (promise(tmp_path) / manifest.MANIFEST_PATH).write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        manifest.read(tmp_path)


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    path = promise(tmp_path, **MATMUL) / manifest.MANIFEST_PATH
    before = manifest.read(tmp_path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert manifest.read(tmp_path) == before


@pytest.mark.parametrize("command", ["verify", "size"])
def test_commands_refuse_what_is_not_a_built_folder(cli, tmp_path, command):
    assert "not a built library" in cli(command, tmp_path, code=2).stderr
    assert "no such folder" in cli(command, tmp_path / "absent", code=2).stderr
    promise(tmp_path, extra={"components": {"core": 1}})
    assert "no lib/libdnnl.so.3" in cli(command, tmp_path, code=2).stderr
