"""Reading presets, the shipped ones, and the files that are refused."""

import pytest

from onednn_config.selection import presets
from onednn_config.selection.model import Selection
from onednn_config.selection.presets import reader
from onednn_config.selection.resolver import resolve
from onednn_config.util.errors import InputError

GPU_INFERENCE = """convolution deconvolution matmul inner_product sdpa softmax layer_normalization
    pooling eltwise binary reduction concat reorder"""
HOLDS = {
    "inference-matmul": "matmul reorder",
    "inference-cnn": """batch_normalization convolution eltwise inner_product matmul pooling
        reorder sum""",
    **{f"inference-{isa}": GPU_INFERENCE for isa in ("xelp", "xehpg", "xe2", "xe3p")},
    "openvino-cpu": """concat convolution deconvolution inner_product lrn matmul pooling reduction
        reorder rnn softmax""",
    "openvino-gpu": """concat convolution deconvolution inner_product matmul pooling reduction
        reorder sdpa gated_mlp rnn eltwise""",
    "llama-cpp-sycl": "matmul sdpa softmax binary reorder",
    "ctranslate2": "convolution reorder",
    "vllm-cpu": "matmul reorder",
}


def shipped(name):
    return resolve(presets.load(name))


@pytest.mark.parametrize("name", HOLDS)
def test_a_shipped_preset_holds_exactly_its_primitives(name):
    assert set(shipped(name).primitives) == set(HOLDS[name].split())
    assert shipped(name).workload == "inference"


def test_the_projects_presets_keep_their_other_settings():
    names = ("openvino-cpu", "openvino-gpu", "ctranslate2", "vllm-cpu")
    cpu, gpu, ctranslate2, vllm = map(shipped, names)
    assert [shipped(name).graph for name in names] == [None] * 4
    assert cpu.defines["BUILD_GEMM_SSE41"]
    assert gpu.gpu_isa == ("xehpg", "xehpc", "xe2", "xe3", "xe3p") and not gpu.has_cpu
    assert ctranslate2.blas and not vllm.blas
    assert (vllm.onednn, vllm.selection.exports, vllm.selection.options) == ("3.13.4", "all", ())
    assert cpu.cmake["ONEDNN_CPU_RUNTIME"] == "TBB"
    assert cpu.selection.options == (("ONEDNN_ENABLE_CONCURRENT_EXEC", "ON"),)
    assert gpu.selection.options == (
        *cpu.selection.options,
        ("ONEDNN_EXPERIMENTAL_GROUPED_MEMORY", "ON"),
        ("ONEDNN_EXPERIMENTAL_PROFILING", "ON"),
    )


def test_pytorch_gets_every_primitive_and_the_apis_that_it_links_to():
    cpu, xpu = shipped("pytorch-cpu"), shipped("pytorch-xpu")
    assert cpu.all_primitives and cpu.optional_apis == {"graph", "ukernel"}
    assert xpu.all_primitives and xpu.optional_apis == {"graph", "sycl"} and not xpu.has_cpu
    assert shipped("llama-cpp-sycl").optional_apis == xpu.optional_apis


def test_presets_lists_every_name_with_its_description(cli):
    rows = dict(line.split(maxsplit=1) for line in cli("presets").stdout.splitlines())
    assert rows == {name: shipped(name).selection.description for name in presets.shipped()}


def test_extends_is_relative_to_the_file_and_flags_override(cli, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "base.toml").write_text('description = "base"\nextends = "Inference_Matmul"')
    child = tmp_path / "sub/child.toml"
    child.write_text('extends = "../base.toml"\nwith = ["softmax"]\n[cpu]\nisa = "avx2"')
    assert presets.load(child) == Selection(
        workload="inference", primitives=("matmul", "softmax", "reorder"), cpu_isa="avx2"
    )
    done = cli("resolve", "--preset", child, "--primitives", "lrn", "--format", "toml")
    assert 'primitives = ["lrn"]' in done.stdout and "avx2" in done.stdout
    files = cli("presets", "--files", child).stdout.splitlines()
    assert [file.rpartition("/")[2] for file in files] == [
        "child.toml",
        "base.toml",
        "inference-matmul.toml",
        "inference.toml",
    ]


PLAIN = 'workload = "inference"\nprimitives = ["conv", "pool"]\n\n[gpu]\nisa = ["xe2"]\n'


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN,
        PLAIN.upper(),
        PLAIN.replace("\n", "  \n\n").rstrip(),
        PLAIN.replace('["conv", "pool"]', '"pooling; convolution"'),
        PLAIN.replace("[gpu]\nisa", "gpu.isa"),
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, text):
    (file := tmp_path / "p.toml").write_bytes(text.encode())
    assert presets.load(file) == Selection(
        workload="inference", primitives=("convolution", "pooling"), gpu_isa=("xe2",)
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('primitivs = ["lrn"]', ["unknown preset key", "Did you mean 'primitives'"]),
        ('[cpu]\nias = "avx2"', ["Did you mean 'cpu.isa'"]),
        ('[gpu]\nisa = "xe2"\nworkload = "inference"', ["stands under [gpu]"]),
        ('[options]\nVERBOSE = false\nworkload = "inference"', ["stands under [options]"]),
        ('workload = "inference"\nprimitives = [lrn]\n', ["broken TOML", "line 2"]),
        ('\n\nprimitives = ["lrn"', ["broken TOML", "line 3"]),
        ("primitives = 3", ["'primitives' has the wrong type", "a list of names"]),
        ("onednn = 3.7", ["'onednn' has the wrong type", "in quotes"]),
        ('cpu = "avx2"', ["wrong type", "[cpu]"]),
        ("extends = []", ["'extends' has the wrong type"]),
        ('extends = "p.toml"', ["loop", "p.toml -> p.toml"]),
        ('extends = "inferense"', ["unknown preset", "Did you mean 'inference'"]),
        ('extends = "~nobody-at-all/x.toml"', ["cannot read"]),
        ('primitives = ["matmull"]', ["p.toml", "Did you mean 'matmul'"]),
        ("\n", ["is empty"]),
        ("primitives = []", ["no primitive"]),
        ('workload = "training"\nWorkload = "inference"', ["given twice"]),
        ("[options]\nDNNL_VERBOSE = true\nONEDNN_VERBOSE = false", ["given twice"]),
        ('[implementations]\nconv = ["a"]\nconvolution = ["b"]', ["given twice"]),
        pytest.param("a = " + "[" * 5000, ["nested too deeply"], id="deep"),
        pytest.param("#" * (reader.MAX_BYTES + 1), ["the limit"], id="large"),
    ],
)
def test_a_bad_preset_exits_2_with_cause_and_fix(cli, tmp_path, text, words):
    (file := tmp_path / "p.toml").write_text(text)
    done = cli("resolve", "--preset", file, code=2)
    assert done.stdout == ""
    assert [word for word in words if word not in done.stderr] == [], done.stderr


def test_a_missing_or_unreadable_preset_exits_2(cli, tmp_path):
    assert "Did you mean 'inference-xe2'" in cli("resolve", "--preset=inferenc-xe2", code=2).stderr
    assert "No such file" in cli("resolve", "--preset", tmp_path / "none.toml", code=2).stderr
    assert "it is a folder" in cli("resolve", "--preset", tmp_path, code=2).stderr
    (file := tmp_path / "p.toml").write_text(PLAIN, encoding="utf-16")
    assert "Save it as UTF-8" in cli("resolve", "--preset", file, code=2).stderr


def test_a_long_loop_and_a_deep_chain_are_refused(cli, tmp_path):
    for length, cause in ((3, "loop"), (reader.MAX_EXTENDS + 5, "nested more than")):
        for index in range(length):
            (tmp_path / f"{index}.toml").write_text(f'extends = "{(index + 1) % length}.toml"')
        assert cause in cli("resolve", "--preset", tmp_path / "0.toml", code=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a" + ".a" * 30_000 + " = 1", "limit is 16"),
        ("[" + " . ".join(["'a'", '"b"'] * 10_000) + "]", "limit is 16"),
        ("a = {" + "b." * 30_000 + "c = 1}", "limit is 16"),
        ("with = " + "[" * 17 + "]" * 17, "limit is 16"),
        ("[options]\n" + "".join(f"O{n} = 1\n" for n in range(1001)), "over 1000 options"),
        (f"[implementations]\nlrn = {[f'i{n}' for n in range(1001)]}", "over 1000 implem"),
    ],
    ids=range(6),
)
def test_past_a_limit(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        presets.load(tmp_path / "mine.toml")


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_and_brackets_in_text_are_no_nesting(tmp_path, quote):
    text = "a.[{" * 50 + ".b" * 50
    (tmp_path / "mine.toml").write_text(f"# it's {text}\ndescription = {quote}{text}{quote}\n")
    assert presets.load(tmp_path / "mine.toml").description == text
