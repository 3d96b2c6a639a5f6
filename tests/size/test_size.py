import itertools
import json
import os
import random
from html.parser import HTMLParser

import pytest

from library_folders import promise
from onednn_config.selection import manifest
from onednn_config.size.treemap import Box, tile

AWKWARD = '<script>"x" & [bold]'
EXTRA = {
    "components": {"core": 1500, "matmul": 6000, AWKWARD: 500, "empty": 0},
    "sources": {"src/a.cpp": 2000, "src/b.cpp": 4000, f"src/{AWKWARD}": 500},
    "source_components": {"src/a.cpp": "matmul", "src/b.cpp": "matmul", f"src/{AWKWARD}": AWKWARD},
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libdnnl.so.3").write_bytes(bytes(10_000))
    return promise(tmp_path, extra=EXTRA)


def test_json_accounts_for_every_byte(cli, folder):
    data = json.loads(cli("size", folder, "--format", "json").stdout)
    sizes = {name: each["size_bytes"] for name, each in data["components"].items()}
    assert [*sizes.items()] == [
        ("matmul", 6000),
        ("unattributed", 2000),
        ("core", 1500),
        (AWKWARD, 500),
    ]
    assert data["size_bytes"] == 10_000
    assert data["components"]["matmul"]["sources"] == {"src/b.cpp": 4000, "src/a.cpp": 2000}


@pytest.mark.parametrize(("encoding", "block"), [("utf-8", "█"), ("ascii", "#")])
def test_bars_are_to_scale_and_fit(cli, folder, encoding, block):
    environment = os.environ | {"COLUMNS": "77", "PYTHONIOENCODING": encoding}
    title, _, *rows = cli("size", folder, env=environment).stdout.splitlines()
    assert title == "libdnnl.so.3, oneDNN 3.7.2: 10.0 kB"
    assert rows[0].split()[:4] == ["matmul", "6.0", "kB", "60.0%"]
    assert [row.count(block) for row in rows] == [36, 12, 9, 3]
    assert max(map(len, rows)) == 77


def test_the_treemap_stands_alone_and_keeps_text_as_text(cli, folder):
    assert cli("size", folder, "--out", folder / "map.html").stdout == ""
    page, elements = (folder / "map.html").read_text(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append((tag, dict(attributes)))
    parser.feed(page)
    assert not {tag for tag, _ in elements} & {"script", "link", "img"}
    assert "url(" not in page
    titles = {attributes.get("title") for _, attributes in elements}
    assert {"src/b.cpp: 4.0 kB", f"src/{AWKWARD}: 500 B", "unattributed: 2.0 kB"} <= titles


def test_tiles_are_to_scale_and_do_not_overlap():
    generator = random.Random(0)
    for count in range(1, 40):
        sizes = sorted((int(generator.paretovariate(0.7)) for _ in range(count)), reverse=True)
        boxes = list(tile(sizes, Box(0, 0, 16, 9)))
        areas = [box.width * box.height for box in boxes]
        assert areas == pytest.approx([144 * size / sum(sizes) for size in sizes])
        assert all(box.left + box.width < 16.001 and box.top + box.height < 9.001 for box in boxes)
        for a, b in itertools.combinations(boxes, 2):
            across = min(a.left + a.width, b.left + b.width) - max(a.left, b.left)
            down = min(a.top + a.height, b.top + b.height) - max(a.top, b.top)
            assert min(across, down) < 1e-9


def test_bad_input(cli, folder):
    assert "both given" in cli("size", folder, "--preset", "full", code=2).stderr
    assert "needs a built library" in cli("size", "--format", "html", code=2).stderr
    assert "cannot write" in cli("size", folder, "--out", folder / "no/map.html", code=2).stderr
    assert "does not record" in cli("size", promise(folder), code=2).stderr


@pytest.mark.compiles
def test_a_real_library_is_mostly_accounted_for(cli, built):
    folder = built("--preset", "inference-matmul")
    data = json.loads(cli("size", folder, "--format", "json").stdout)
    sizes = {name: each["size_bytes"] for name, each in data["components"].items()}
    assert sum(sizes.values()) == manifest.read(folder).library.stat().st_size
    assert sizes.get("unattributed", 0) < data["size_bytes"] * 0.02
    assert {"matmul", "reorder", "core"} <= sizes.keys()
