"""Logs as they arrive: packed, coloured, torn, empty, or from another platform."""

import bz2
import gzip
import io
import lzma
import random
import zipfile
from itertools import pairwise

import pytest
from test_import_logs import V1, device, line

from onednn_config.selection.importers import import_files, streams
from onednn_config.selection.importers.verbose import problems
from onednn_config.util.errors import InputError

LOG = line("lrn") * 40 + line("matmul", "gemm:jit")
INFO = "onednn_verbose,v1,info,"


@pytest.fixture
def imported(tmp_path):
    def run(content, name="run.log", **flags):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_files([tmp_path / name], **flags)

    return run


def zipped(*contents):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, content in enumerate(contents):
            archive.writestr(f"job/{index}.txt", content)
    return data.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zipped])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_packed_and_encoded(imported, tmp_path, monkeypatch, pack, encoding):
    expected = imported(LOG, trim=True)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 33)
    data = pack(("\ufeff" + LOG.replace("\n", "\r\n")).encode(encoding))
    assert imported(data, "misnamed.gz", trim=True) == expected
    assert [each.count for each in problems(tmp_path / "misnamed.gz")] == [40, 1]


def test_packed_data_on_stdin(cli):
    done = cli(
        "import", "-", input=lzma.compress(LOG.encode()).decode("latin-1"), encoding="latin-1"
    )
    assert '"lrn", # ran 40 times' in done.stdout


def test_each_file_of_a_zip_is_an_input(imported, monkeypatch):
    result = imported(zipped(line("lrn"), "hello", "-DDNNL_ENABLE_PRIMITIVE=SHUFFLE"))
    assert result.selection.primitives == ("lrn", "shuffle")
    assert "job/1.txt" in result.notes[0]
    with pytest.raises(InputError, match="no file in the zip"):
        imported(zipped("a", "b"))
    monkeypatch.setattr(streams, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="over 2 files"):
        imported(zipped(LOG, LOG, LOG))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_damaged_data_is_read_or_refused(imported, pack):
    chance = random.Random(5)
    refused = 0
    for _ in range(60):
        data = bytearray(pack(LOG.encode()))
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        try:
            assert "lrn" in imported(bytes(data)).selection.primitives
        except InputError as error:
            refused += bool(error.hint)
    assert refused > 15


def test_colour_codes_anywhere(imported):
    coloured = LOG.replace("onednn_verbose", "\x1b[01;31m\x1b[Konednn_verbose\x1b[m\x1b[K")
    coloured = coloured.replace("jit", "\x1b[1mjit\x1b[0m")
    assert imported(coloured, trim=True) == imported(LOG, trim=True)


REAL = {
    "convolution": ("brg_conv_fwd:avx2", "jit_1x1:avx2"),
    "matmul": ("brg_matmul:avx512_core",),
    "reorder": ("jit:uni", "simple:any"),
    "pooling": ("jit:avx",),
}


def test_two_writers_never_make_up_a_name(imported):
    chance = random.Random(6)
    uses = [(kind, name) for kind, names in REAL.items() for name in names]
    trimmed = 0
    for _ in range(200):
        pieces = []
        for _ in range(2):
            text = "".join(line(*use) for use in chance.sample(uses * 8, 48))
            cuts = [0, *sorted(chance.sample(range(len(text)), chance.choice([3, 30]))), len(text)]
            pieces.append([text[a:b] for a, b in pairwise(cuts)])
        log = "".join(a + b for a, b in zip(*pieces, strict=False))
        result = imported(log, trim=True)
        for kind, kept in result.selection.implementations:
            assert set(kept) == set(REAL[kind])
            trimmed += 1
        assert any("torn" in note for note in result.notes)
    assert trimmed > 100


def test_torn_lines_are_counted_and_a_sound_looking_splice_is_doubted(imported):
    clean = (line("lrn", "jit:avx2") + line("pooling", "ref:any")) * 3
    late = line("pooling", "ref:any").replace("dst:", "epoch 3, loss 0.2\n")
    result = imported(clean + late + line("lrn", "jit:any") + late, trim=True)
    assert result.notes[0].startswith("2 lines are cut, or torn")
    assert result.selection.implementations == (("pooling", ("ref:any",)),)
    only_cut = imported(clean + line("lrn", "jit:any") + line("pooling", "ref:any")[:-9], trim=True)
    assert only_cut.notes[0].startswith("1 line is cut")
    assert dict(only_cut.selection.implementations)["lrn"] == ("jit:any", "jit:avx2")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("", "empty.*ran nothing through oneDNN"),
        ("\ufeff\r\n", "empty"),
        ("accuracy 0.9\n", "ran nothing through oneDNN"),
        (f"{INFO}oneDNN v3.7.2 (commit 0)\n", "header, but no primitive ran"),
        ("mkldnn_verbose,exec,lrn,ref:any,forward_inference,data:nchw,,mb1,1\n", r"MKL-DNN 0\.x"),
    ],
)
def test_a_log_with_nothing_in_it_says_why(imported, log, message):
    with pytest.raises(InputError, match=message):
        imported(log)


@pytest.mark.parametrize(
    "log",
    [
        f"{INFO}cpu,isa:Generic\n" + line("lrn", "ref:any"),
        line("lrn", "jit:rvv"),
    ],
)
def test_another_architecture_trims_no_implementation(imported, log):
    result = imported(log, trim=True)
    assert (result.selection.primitives, result.selection.implementations) == (("lrn",), ())
    assert "another architecture" in result.notes[0]


def test_what_a_header_shows_and_a_preset_lacks_is_noted(imported):
    gpu = device("Intel(R) Arc(TM) B580 Graphics") + line("lrn", engine="gpu")
    for header, word in (
        ("gpu,runtime:DPC++", "SYCL"),
        ("gpu,runtime:Level Zero", "is Level Zero"),
        ("gpu,runtime:Vulkan", "OpenCL takes its place"),
        ("cpu,runtime:DPC++,nthr:2", "DPC++"),
        ("experimental functionality for sparse domain is enabled", "ONEDNN_EXPERIMENTAL_SPARSE"),
    ):
        assert word in " ".join(imported(f"{INFO}{header}\n{gpu}{LOG}").notes)
    assert (
        len(imported(f"{INFO}gpu,runtime:OpenCL\n{INFO}cpu,isa:Intel AVX2\n{gpu}{LOG}").notes) == 1
    )
    assert "DNNL_CPU_RUNTIME" in imported(f"cmake -DDNNL_CPU_RUNTIME=TBB\n{LOG}").notes[0]


def test_flags_change_what_a_log_gives(imported):
    result = imported(LOG + V1, trim=True, without="lrn", cpu_isa="avx2", **{"with": "shuffle"})
    assert (result.selection.primitives, result.selection.cpu_isa) == (
        ("matmul", "shuffle"),
        "avx2",
    )
    assert result.selection.implementations == (("matmul", ("gemm:jit",)),)
