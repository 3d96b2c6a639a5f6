"""A manifest, a built folder or a preset gives back exactly its selection."""

import random
from types import SimpleNamespace

import pytest
from test_import_flags import random_release, random_resolution

from onednn_config.selection import manifest, presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.model import Selection
from onednn_config.selection.presets import writer
from onednn_config.selection.resolver import resolve
from onednn_config.tui.editing.documents import open_document
from onednn_config.util.errors import InputError
from places import DATA

SMALL = Selection(primitives=("lrn",), dtypes=("f32",), implementations=(("lrn", ("jit:avx2",)),))


def built_with(resolution, folder):
    tree = SimpleNamespace(version=resolution.onednn, sha256="0" * 64, origin="folder")
    manifest.write(folder, resolution, tree, compiler="GNU 12", static=False, extra={})
    return folder / manifest.MANIFEST_PATH


def test_every_way_back_is_exact(tmp_path):
    chance = random.Random(7)
    for _ in range(60):
        resolution = random_resolution(chance, random_release(chance))
        file = built_with(resolution, tmp_path / "built")
        copy, preset = tmp_path / "copy.txt", tmp_path / "preset.toml"
        copy.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        preset.write_text(writer.dumps(resolution.selection))
        for path in (tmp_path / "built", file, copy, preset):
            assert import_files([path]).selection == resolution.selection
            assert presets.load(path) == resolution.selection


def test_the_first_format_still_opens():
    folder = DATA / "format-1"
    assert (
        presets.load(folder) == import_files([folder]).selection == manifest.read(folder).selection
    )


def test_commands(cli, tmp_path):
    file = built_with(resolve(SMALL), tmp_path / "mine")
    wanted = writer.dumps(SMALL)
    for preset in ("mine", file, "/dev/stdin"):
        done = cli(
            "resolve", "--preset", preset, "--format=toml", cwd=tmp_path, input=file.read_text()
        )
        assert done.stdout == wanted
    (tmp_path / "more.toml").write_text('extends = "mine"\nwith = ["shuffle"]\n')
    assert import_files([tmp_path / "more.toml"]).selection.primitives == ("lrn", "shuffle")
    assert '"lrn", # chosen in the manifest' in cli("import", "-", input=file.read_text()).stdout
    assert cli("presets", "--files", tmp_path / "mine").stdout == f"{file}\n"
    assert presets.name_of(file) == presets.name_of(tmp_path / "mine") == "mine"


def test_a_manifest_is_never_saved_over(tmp_path):
    file = built_with(resolve(SMALL), tmp_path / "mine")
    document = open_document(str(tmp_path / "mine"))
    assert (document.opened, document.name, document.path) == (SMALL, "mine", None)
    with pytest.raises(InputError, match="left alone"):
        writer.save(SMALL, file)


def test_damaged_files_are_not_taken_for_flags(tmp_path):
    file = built_with(resolve(SMALL), tmp_path / "mine")
    cut, preset = tmp_path / "cut.json", tmp_path / "typo.toml"
    cut.write_text(file.read_text()[:-40])
    preset.write_text('primitives = ["lrn"]\nworkloud = "x"\n[options]\nONEDNN_VERBOSE = false\n')
    for path, message in ((cut, "damaged"), (preset, "workloud"), (tmp_path, "manifest.json")):
        for read in (presets.load, lambda path: import_files([path])):
            with pytest.raises(InputError, match=message):
                read(path)
