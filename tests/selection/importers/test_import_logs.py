import gzip
import random
import re
import tomllib
from dataclasses import replace

import pytest

from onednn_config.selection import presets
from onednn_config.selection.importers import import_files, streams
from onednn_config.selection.importers.verbose import devices, distinct, lines, problems, scanner
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError

V1 = "onednn_verbose,v1,primitive,"
F32 = "src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"


def line(
    kind,
    implementation="jit:avx2",
    direction="forward_training",
    *,
    start=V1,
    operation="exec",
    engine="cpu",
    memory=F32,
    attributes="",
    shape="8x8",
    time="0.5",
):
    fields = (operation, engine, kind, implementation, direction, memory, attributes, "", shape)
    return f"{start}{','.join(fields)},{time}\n"


def partition(kind, operations, start="onednn_verbose,v1,graph,"):
    tensors = "in0_bf16:0:strided:undef:1x8:8s1 out0_bf16:1:strided:undef:1x8:8s1"
    return f"{start}exec,cpu,100002,{kind},{operations},,{tensors},fpm:strict,k_t,dnnl_backend,1\n"


def device(name, index=0):
    return f"onednn_verbose,v1,info,gpu,engine,{index},name:{name},driver_version:24.1.0\n"


@pytest.fixture
def save(tmp_path):
    def write(content, name="run.log"):
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.fixture
def imported(save):
    def run(*contents, **options):
        return import_files([save(text, f"{i}.log") for i, text in enumerate(contents)], **options)

    return run


def test_real_logs_give_what_their_readme_lists(shared):
    rows = [row.split("|") for row in (shared / "logs/README.md").read_text().splitlines()]
    table = {row[1].strip(): row[3].strip() for row in rows if row[5:] and ".log" in row[1]}
    table["upsampler-profile.log"] = table["upsampler.log"] + ", convolution"
    assert len(table) >= 6
    for name, primitives in table.items():
        selection = import_files([shared / "logs" / name]).selection
        assert set(selection.primitives) == set(primitives.split(", ")), name
        assert (selection.workload, selection.onednn, selection.gpu_isa) == ("inference", None, ())


def test_real_logs_trim_and_problems_agree_with_a_plain_split(shared):
    for log in (shared / "logs").glob("*.log"):
        rows = [row.split(",primitive,", 1)[-1].split(",") for row in log.read_text().splitlines()]
        rows = [row for row in rows if re.fullmatch(r"exec|create\w*(:cache_\w+)?", row[0])]
        if not rows:
            with pytest.raises(InputError, match="nothing to import"):
                import_files([log])
            continue
        kept = import_files([log], trim=True).selection.implementations
        assert {(p, name) for p, names in kept for name in names} == {(r[2], r[3]) for r in rows}
        found = problems(log)
        assert len(found) == len({tuple(row[1:9]) for row in rows})
        assert sum(each.count for each in found) == sum(row[0] == "exec" for row in rows)


@pytest.mark.parametrize(
    "start",
    [
        "dnnl_verbose,",
        "dnnl_verbose,1600000000000.125000,",
        "onednn_verbose,",
        "onednn_verbose,1600000000000.125000,",
        "onednn_verbose,primitive,",
        "onednn_verbose,1600000000000.125000,primitive,",
        V1,
        "onednn_verbose,v1,1600000000000.125000,primitive,",
        "onednn_verbose,v1,1600000000000,125000,primitive,",
    ],
)
def test_every_format(save, start):
    old = "src_bf16::blocked:ab:f0 dst_f32::blocked:ab:f0"
    kinds = ("pooling_v2", "logsoftmax", "softmax_v2", "layer_normalization_v2")
    log = save("".join(line(kind, start=start, memory=old) for kind in kinds))
    selection = import_files([log], trim=True).selection
    assert selection.primitives == ("layer_normalization", "softmax", "pooling")
    assert selection.dtypes == ("f32", "bf16")
    assert {each.primitive for each in problems(log)} == set(selection.primitives)


def test_logs_as_people_save_them(imported, monkeypatch):
    chance = random.Random(1)
    prefixes = ["", "[1,0]<stdout>:", "2026-01-02T03:04:05Z ", "\x1b[32mINFO\x1b[0m a,b: ", "9%\r"]
    noise = ["", "loss, 0.3", "export ONEDNN_VERBOSE=1", "x" * 3000, "caf\xe9 \0"]
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1000)
    for _ in range(60):
        names = chance.sample([p.name for p in catalog.PRIMITIVES if not p.graph_only], 4)
        clean = [line(name, f"jit_{chance.randrange(3)}:avx2") for name in names * 2]
        expected = imported("".join(clean), trim=True)
        assert set(expected.selection.primitives) == set(names)
        messy = "".join(
            chance.choice(noise) + chance.choice(["", "\n"]) + chance.choice(prefixes) + each
            for each in clean
        )
        messy += chance.choice(["", V1 + "exec,cpu,conv", V1[:20]])
        data = messy.replace("\n", chance.choice(["\n", "\r\n", "\r"])).encode("latin-1")
        data = chance.choice([b"", b"\xef\xbb\xbf"]) + data
        monkeypatch.setattr(streams, "CHUNK_BYTES", chance.choice([7, 100, 4096]))
        assert imported(chance.choice([data, gzip.compress(data)]), trim=True) == expected


def test_a_cut_line_never_records_part_of_a_name(save):
    last = line("matmul", "brg_matmul:avx2", time="17.25")
    for end in range(len(last)):
        log = save(line("matmul", "gemm:jit") + last[:end])
        kept = dict(import_files([log], trim=True).selection.implementations).get("matmul")
        if "matmul," not in last[:end]:
            assert kept == ("gemm:jit",)
        else:
            is_sound = "forward_training," in last[:end]
            assert kept == (("brg_matmul:avx2", "gemm:jit") if is_sound else None)
        assert {each.milliseconds for each in problems(log)} <= {0.5, None}


def test_a_line_that_starts_inside_a_cut_one(save):
    log = save(V1 + "exec,cpu,lrn,jit:av" + line("pooling"))
    selection = import_files([log], trim=True).selection
    assert selection.primitives == ("lrn", "pooling")
    assert selection.implementations == (("pooling", ("jit:avx2",)),)
    assert [each.primitive for each in problems(log)] == ["pooling"]


def test_cut_and_damaged_gzip(imported):
    data = gzip.compress("".join(line("lrn", shape=str(n)) for n in range(3000)).encode())
    result = imported(data[: len(data) // 2])
    assert result.selection.primitives == ("lrn",)
    assert "ends early" in result.notes[0]
    with pytest.raises(InputError, match="cannot decompress"):
        imported(data[:10] + b"\xff" * 40)


@pytest.mark.parametrize(
    ("log", "workload"),
    [
        (line("convolution"), "inference"),
        (line("convolution", direction="backward_weights"), "training"),
        (line("eltwise", direction="backward_data", operation="create:cache_miss"), "training"),
        (line("rnn", direction="backward"), "training"),
        (line("deconvolution", direction="backward_data"), "training"),
        (
            line("convolution", direction="backward_data", operation="create_nested:cache_hit"),
            "inference",
        ),
        (
            line(
                "convolution", direction="backward_data", operation="create", start="dnnl_verbose,"
            )
            + line("deconvolution"),
            "inference",
        ),
        (partition("misc_post_ops", "ReLUBackward"), "training"),
    ],
)
def test_workload(imported, log, workload):
    assert imported(log).selection.workload == workload


def test_diagnostics_are_not_uses(imported):
    diagnostics = "".join(
        line("rnn", direction="backward", operation=operation)
        + f"{V1}{operation},convolution,cpu,convolution,jit:avx2,backward_data,unsupported isa\n"
        for operation in ("create:dispatch", "create:check", "exec:check", "error")
    )
    assert imported(diagnostics + line("lrn")) == imported(line("lrn"))
    with pytest.raises(InputError, match="nothing to import"):
        imported(diagnostics)


def test_sgemm_keeps_blas(imported):
    call = line("gemm_api", "", "undef")
    assert not resolve(imported(line("lrn")).selection).blas
    for log in (call, call + line("lrn")):
        selection = imported(log, trim=True).selection
        assert selection.blas is True
        assert selection.gemm == "all"


def test_runtime_microkernels_and_unknown_kinds(imported):
    result = imported(
        "onednn_verbose,v1,info,cpu,runtime:threadpool,nthr:4\n"
        + line("brgemm", "", start="onednn_verbose,v1,ukernel,")
        + line("warp_drive")
        + line("lrn")
    )
    assert result.selection.threading == "threadpool"
    assert result.selection.options == (("ONEDNN_EXPERIMENTAL_UKERNEL", "ON"),)
    assert any("warp_drive" in note for note in result.notes)


@pytest.mark.parametrize(
    ("name", "isa"),
    [
        ("Intel(R) UHD Graphics 630", "gen9"),
        ("Intel(R) Iris(R) Plus Graphics 655", "gen9"),
        ("Intel(R) Iris(R) Plus Graphics", "gen11"),
        ("Intel(R) UHD Graphics 770", "xelp"),
        ("Intel(R) Iris(R) Xe Graphics", "xelp"),
        ("Intel(R) Arc(TM) A770 Graphics", "xehpg"),
        ("Intel(R) Arc(TM) Pro A60 Graphics", "xehpg"),
        ("Intel(R) Data Center GPU Flex 170", "xehpg"),
        ("Intel(R) Graphics [0x56a0]", "xehpg"),
        ("Intel(R) Arc(TM) 140T GPU (16GB)", "xehpg"),
        ("Intel(R) Data Center GPU Max 1550", "xehpc"),
        ("Intel(R) Arc(TM) 140V GPU (16GB)", "xe2"),
        ("Intel(R) Arc(TM) B580 Graphics", "xe2"),
        ("Intel(R) Arc(TM) Pro B60 Graphics", "xe2"),
        ("Intel(R) Arc(TM) B390 GPU", "xe3"),
        ("Intel(R) Graphics [0xfd81]", "xe3"),
        ("Intel(R) Graphics [0xd740]", "xe3"),
        ("Intel(R) Graphics [0xD745]", "xe3"),
        ("Intel(R) Graphics [0x674c]", "xe3p"),
        ("Intel(R) Graphics [0x4c9a]", "xelp"),
        ("Intel(R) Server GPU SG-18M", "xelp"),
        ("Intel(R) Arc(TM) Graphics", None),
        ("Intel(R) Graphics", None),
        ("NVIDIA A100", None),
    ],
)
def test_device_names(name, isa):
    assert devices.isa_of(name) == isa


def test_only_the_gpu_that_ran_counts(imported):
    header = device("Intel(R) UHD Graphics 770") + device("Intel(R) Arc(TM) B580 Graphics", 1)
    assert imported(header + line("lrn")).selection.gpu_isa == ()
    on_gpu = header + line("matmul", "jit:gemm:any", engine="gpu:1")
    selection = imported(on_gpu + line("zero_pad", engine="gpu"), trim=True).selection
    assert (selection.gpu_isa, selection.cpu_isa) == (("xe2",), "none")
    assert (selection.primitives, selection.implementations) == (("matmul",), ())
    assert imported(on_gpu + line("reorder", engine="cpu2gpu")).selection.cpu_isa == "all"


@pytest.mark.parametrize("header", ["", device("Intel(R) Graphics")])
def test_an_unknown_gpu_asks_for_its_isa(imported, header):
    log = header + line("matmul", engine="gpu")
    with pytest.raises(InputError, match="--gpu-isa"):
        imported(log)
    assert imported(log, gpu_isa="Xe-HPG").selection.gpu_isa == ("xehpg",)


def test_only_need_pins_a_release(imported):
    log = "onednn_verbose,v1,info,oneDNN v3.12.0 (commit 0)\n" + line("matmul")
    newest = releases.NEWEST
    assert imported(log).selection.onednn is None
    assert imported(log + line("gated_mlp")).selection.onednn == newest
    assert imported(log, gpu_isa="xe3p").selection.onednn == newest
    assert imported(log, onednn=newest).selection.onednn == newest
    with pytest.raises(InputError, match="has no gated_mlp"):
        imported(log + line("gated_mlp"), onednn="3.7.2")


@pytest.mark.parametrize(
    "attention",
    [
        line("sdpa", "ref:any", "undef"),
        partition("sdp", "bmm1;scale_div;mask_add;softmax;bmm2"),
        partition("quantized_sdp", "a;b", "onednn_verbose,graph,"),
        partition("mha", "a;b", "onednn_graph_verbose,"),
    ],
)
def test_attention(imported, attention):
    resolution = resolve(imported(attention).selection)
    assert resolution.selection.primitives == ("sdpa",)
    assert resolution.graph
    assert {"matmul", "softmax"} <= resolution.primitives.keys()


def test_attention_keeps_the_matmuls_that_a_log_hides(imported):
    log = partition("sdp", "a") + line("matmul", "gemm:jit") + line("lrn")
    selection = imported(log, trim=True).selection
    assert selection.implementations == (("lrn", ("jit:avx2",)),)
    assert "bf16" in selection.dtypes


@pytest.mark.parametrize(
    ("kind", "operations", "primitives"),
    [
        ("quantized_convolution_post_ops", "n1;n2", ("convolution",)),
        ("convtranspose_post_ops", "ConvTranspose_3", ("deconvolution",)),
        ("matmul_post_ops", "fc0;aten::relu", ("matmul", "eltwise")),
        ("misc_post_ops", "aten::layer_norm", ("layer_normalization",)),
        ("misc_post_ops", "node_7", None),
    ],
)
def test_other_partitions(imported, kind, operations, primitives):
    selection = imported(partition(kind, operations)).selection
    assert (selection.primitives, selection.graph) == (primitives, True)


def test_trim_records_names_as_printed_and_types_from_attributes(imported):
    log = line(
        "deconvolution",
        "brg_deconv:avx2+brgconv_strided:avx2",
        memory="src:u8::blocked:ab::f0 wei:f8_e4m3::blocked:ab::f8:s8m1",
        attributes="attr-fpmath:bf16",
    )
    selection = imported(log, trim=True).selection
    assert selection.implementations == (
        ("deconvolution", ("brg_deconv:avx2+brgconv_strided:avx2",)),
    )
    assert selection.dtypes == ("bf16", "u8", "f8_e4m3")
    assert imported(log).selection == replace(selection, implementations=(), dtypes=None)


def test_merging_keeps_more(imported):
    first = line("convolution") + line("lrn")
    second = line("lrn", "ref:any", "backward_data", memory="src:f16::blocked:a::f0")
    both = imported(first, second, trim=True)
    assert both.selection.workload == "training"
    assert both.selection.dtypes == ("f32", "f16")
    assert dict(both.selection.implementations)["lrn"] == ("jit:avx2", "ref:any")
    assert both.comments["lrn"] == "0.log: ran once; 1.log: ran once, with backward passes"

    flags = "-DDNNL_ENABLE_PRIMITIVE=DECONVOLUTION"
    selection = imported(first, flags, trim=True).selection
    assert selection.implementations == (("lrn", ("jit:avx2",)),)
    assert (selection.dtypes, selection.without, selection.blas) == (None, (), True)


def test_problems(save):
    log = save(
        line("matmul", operation="create:cache_miss", time="0.001")
        + line("matmul", time="2.5")
        + line("matmul", time="9.5e-02")
        + line("matmul", shape="4x4", engine="gpu:1")
        + line("reorder", operation="create_nested:cache_miss")
        + partition("sdp", "a")
    )
    assert [(p.engine, p.problem, p.nested, p.count, p.milliseconds) for p in problems(log)] == [
        ("cpu", "8x8", False, 2, 0.095),
        ("gpu", "4x4", False, 1, 0.5),
        ("cpu", "8x8", True, 0, None),
    ]
    assert problems(log)[0].memory == F32


def test_limits_and_reordered_columns_are_refused(save, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_KINDS", 5)
    monkeypatch.setattr(distinct, "MAX_PROBLEMS", 5)
    many = save("".join(line("lrn", f"jit{n}") for n in range(6)))
    swapped = save(V1 + "info,template:operation,primitive,engine,x\n" + line("lrn"), "b.log")
    for read in (problems, lambda log: import_files([log])):
        with pytest.raises(InputError, match="over 5"):
            read(many)
        with pytest.raises(InputError, match="template"):
            read(swapped)


def test_command(cli, save, tmp_path):
    text = line("softmax") + line("softmax")
    printed = cli("import", "-", "--trim", input=text).stdout
    assert '"softmax", # ran 2 times' in printed
    assert tomllib.loads(printed)["implementations"] == {"softmax": ["jit:avx2"]}
    log, out = save(text), tmp_path / "mine.toml"
    assert cli("import", log, "--trim", "--out", out).stdout == ""
    assert presets.load(out) == import_files([log], trim=True).selection
    assert "replace an input" in cli("import", log, "--out", log, code=2).stderr
    assert log.read_text() == text


def test_command_with_bad_input(cli, save, tmp_path):
    out = tmp_path / "mine.toml"
    for file, message in [
        (save("", "empty.log"), "ONEDNN_VERBOSE=1"),
        (save(random.Random(0).randbytes(9999), "noise.bin"), "ONEDNN_VERBOSE=1"),
        (save(b"BZh9" + b"x" * 99, "broken.log"), "cannot decompress"),
        (tmp_path / "missing.log", "cannot read"),
        (tmp_path, "cannot read"),
    ]:
        done = cli("import", save(line("lrn")), file, "--out", out, code=2)
        assert message in done.stderr
        assert file.name in done.stderr
    assert not out.exists()


def test_experimental_apis_in_a_header_reach_the_preset(tmp_path):
    header = "onednn_verbose,v1,info,experimental functionality for {} domain is enabled\n"
    use = "onednn_verbose,v1,primitive,exec,cpu,reorder,jit:uni,undef,,,,2x3,0.1\n"
    (log := tmp_path / "a.log").write_text(header.format("sparse") + use)
    assert import_files([log]).selection.options == (("ONEDNN_EXPERIMENTAL_SPARSE", "ON"),)
    assert import_files([log], onednn="3.10").selection.options == ()


@pytest.mark.parametrize(
    ("tail", "advice"),
    [
        (line("lrn")[:-1] + "\x1b[32m [repeated 9x across cluster]\x1b[0m\n", "RAY_DEDUP_LOGS=0"),
        ("Streaming output truncated to the last 5000 lines.\n", "straight to a file"),
        ("systemd-journald[7]: Suppressed 42 messages from a.service\n", "straight to a file"),
        ("loss 0.3 [repeated 9x across cluster]\nread 3 messages from the queue\n", None),
    ],
)
def test_a_log_with_lines_left_out_is_not_trimmed(imported, tail, advice):
    log = line("lrn") + tail
    for result in (imported(log, trim=True), imported(line("lrn"), log, trim=True)):
        trims = result.selection.implementations, result.selection.dtypes
        assert trims == (((), None) if advice else ((("lrn", ("jit:avx2",)),), ("f32",)))
    assert [advice in note for note in imported(log).notes] == [True] * bool(advice)


def test_another_librarys_implementation_is_named_and_not_recorded(imported):
    log = line("matmul", "zen:matmul:f32|bf16:amd") + line("matmul") + line("lrn")
    result = imported(log, trim=True)
    assert result.selection.implementations == (("lrn", ("jit:avx2",)),)
    assert "zen:matmul:f32|bf16:amd is ZenDNN's" in result.notes[0]
    assert not any("torn" in note for note in result.notes)


def test_a_runtime_is_called_by_its_whole_name(imported):
    log = "onednn_verbose,v1,info,gpu,runtime:Level Zero\n" + line("lrn", engine="gpu")
    assert "runtime is Level Zero," in imported(log, gpu_isa="xe2").notes[0]
