"""A large build file goes to its parser in pieces, and gives what it would give whole."""

import random
import subprocess
import sys
import tracemalloc

import pytest

from onednn_config.selection.importers import import_files
from onednn_config.selection.importers.flags import pieces
from onednn_config.selection.presets import reader
from places import ROOT

BENCHMARK = ROOT / "benchmarks/import_build_file.py"
PARTS = {
    "python": (
        ["mode = 'INFERENCE'\n", "kept = [\n'LRN',\n# or\n'SUM']\n",
         "if a:\n    x = 1\nelse:\n    args = ['-DDNNL_CPU_RUNTIME=' + 'TBB']\n",
         "@wrap\n@more\ndef f():\n    return f'-DDNNL_ENABLE_WORKLOAD={mode}'\n",
         "define('DNNL_ENABLE_PRIMITIVE', ';'.join(kept))\n"],
        ["\n", "# no\n", 's = """\nx = (\n"""\n', "y = 1 + \\\n2\n", "try: a\nfinally: b\n"],
    ),
    "cmake": (
        ["set(mode INFERENCE)\n", "list(APPEND kept LRN SUM)\n",
         "if((a) OR b)\nadd(" + 'a "b c" (d;e) ' * 30 + '-D DNNL_CPU_RUNTIME="TBB" x)\nendif()\n',
         "set (DNNL_ENABLE_WORKLOAD ${mode})\n", "set(DNNL_ENABLE_PRIMITIVE ${kept})\n"],
        ["\n" * 40, "# no (\n", "#[[ a)\n b ]]\n", 'f("a\n) b")\n', "g([=[ ) ]] ]=] \\))\n"],
    ),
    "toml": (
        ["[a]\nnot-python = 1\n", 'args = [\n"-D",\n"DNNL_CPU_RUNTIME=TBB",\n]\n',
         "[b.define] # flags\n",
         'DNNL_ENABLE_WORKLOAD = "INFERENCE"\n', 'x.DNNL_ENABLE_PRIMITIVE = ["LRN", "SUM"]\n'],
        ["\n", "# no\n", "k% = {a = 1}\n", 's% = """\nA=b c\n[d]\n"""\n',
         "'q%' = [\n[1, 2],\n]\n"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", PARTS)
def test_pieces_give_what_the_whole_gives(kind, tmp_path, monkeypatch):
    chance, file = random.Random(0), tmp_path / "input"
    settings, fillers = PARTS[kind]
    for _ in range(30):
        parts = [part for each in settings for part in (each, *chance.choices(fillers, k=3))]
        file.write_text("".join(part.replace("%", str(i)) for i, part in enumerate(parts)))
        whole = import_files([file])
        selection = whole.selection
        assert (selection.workload, selection.threading) == ("inference", "tbb")
        assert selection.primitives == ("lrn", "sum")
        with monkeypatch.context() as patch:
            patch.setattr(pieces, "MAX_PIECE", chance.randrange(140, 200))
            assert import_files([file]) == whole


@pytest.mark.parametrize(
    ("start", "repeated", "end"),
    [
        ("", "a;a\n", "x = '-DDNNL_CPU_RUNTIME=TBB'"),
        ("x = [", "a, ", "'-DDNNL_CPU_RUNTIME=TBB']"),
        ("f(", "a ", "-DDNNL_CPU_RUNTIME=TBB)"),
        ('f("', "a ", '" -DDNNL_CPU_RUNTIME=TBB)'),
        ("[a]\nnot-python = 1\n", "[t%.a.a]\n", 'DNNL_CPU_RUNTIME = "TBB"'),
    ],
)
def test_memory_follows_the_piece_and_not_the_file(tmp_path, monkeypatch, start, repeated, end):
    monkeypatch.setattr(pieces, "MAX_PIECE", 500)
    monkeypatch.setattr(reader, "MAX_BYTES", 500)  # A smaller file is first tried as a preset.
    (file := tmp_path / "input").write_text(start + end)
    import_files([file])  # The parsers' modules are not counted.
    file.write_text(start + "".join(repeated.replace("%", str(i)) for i in range(5000)) + end)
    tracemalloc.start()
    try:
        assert import_files([file]).selection.threading == "tbb"
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 700_000 + 20 * file.stat().st_size


@pytest.mark.long
def test_every_kind_at_the_size_limit_takes_under_300_mb():
    done = subprocess.run([sys.executable, BENCHMARK], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
