"""The generated Graph API sources, and attention on the library built from them."""

import re
import subprocess

import pytest

from onednn_config.plan import rewrites
from onednn_config.plan.rewrites import graph_api
from onednn_config.plan.rewrites.graph_api import guards, operations, patterns
from onednn_config.upstream.source import Tree
from onednn_config.util.errors import InputError
from places import PROGRAMS
from typed_selections import resolutions, resolved

ATTENTION = {"primitives": "sdpa", "workload": "inference"}
EXPOSE = """\
#define DNNL_BACKEND_REGISTER_PATTERN_MATCHER_PASS(backend, name) @pattern name
#define DNNL_BACKEND_REGISTER_PATTERN_DEF_BEGIN(name) @group name
#define DNNL_CPU_RUNTIME 1
#define DNNL_GPU_RUNTIME 1
"""


def rewritten(tree, resolution):
    texts, _ = rewrites.apply(tree, resolution)
    return {path: text for path, text in texts.items() if path.startswith("src/graph/")}


def registered(tree, resolution):
    """Pattern names and their code, as the compiler's preprocessor sees the registered files."""
    texts = rewritten(tree, resolution)

    def text_of(path):
        return texts.get(path) or (tree.root / path).read_text()

    called = set(re.findall(r"pattern::register_(\w+)\(", preprocess(text_of(graph_api.BACKEND))))
    files = sorted((tree.root / graph_api.PATTERNS).glob("*.cpp"))
    code = preprocess(
        f"#define BUILD_TRAINING {resolution.defines['BUILD_TRAINING']}\n{EXPOSE}"
        + "".join(text_of(f"{graph_api.PATTERNS}/{file.name}") for file in files)
    )
    assert set(re.findall(r"@group (\w+)", code)) == called
    found = {}
    for group in code.split("@group ")[1:]:
        body = group.partition("DNNL_BACKEND_REGISTER_PATTERN_DEF_END")[0]
        assert body.count("(") == body.count(")") and body.count("{") == body.count("}")
        found |= {pattern.split()[0]: pattern for pattern in body.split("@pattern ")[1:]}
    return found


def preprocess(text):
    text = re.sub(r"^#include.*", "", text, flags=re.MULTILINE)
    command = ["g++", "-E", "-P", "-x", "c++", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def test_nothing_is_rewritten_without_need(tree):
    assert [*rewritten(tree, resolved())] == ["src/graph/interface/op_schema.hpp"]
    assert rewritten(tree, resolved(primitives="matmul")) == {}
    assert rewritten(tree, resolved(primitives="sdpa", graph=False)) == {}


def test_trimmed_types_are_guarded_with_every_primitive_in(tree):
    assert graph_api.INTERFACE in rewritten(tree, resolved(dtypes="f32"))


def test_every_pattern_of_the_release_is_understood(tree):
    files = (tree.root / graph_api.PATTERNS).glob("*.cpp")
    found = [pattern for file in files for pattern in patterns.parse(file.read_text()).patterns]
    assert {pattern.name for pattern in found} == set(registered(tree, resolved()))
    assert [pattern.name for pattern in found if pattern.needs is None] == []


def test_attention_keeps_its_patterns_unchanged_and_no_others(tree):
    kept = registered(tree, resolved(**ATTENTION))
    everything = registered(tree, resolved(workload="inference"))
    assert kept.items() <= everything.items()
    assert kept.keys() >= {name for name in everything if re.search("sdp|gqa|mqa", name)}
    assert kept.keys() >= {"matmul_pass", "softmax_pass", "select_pass", "gen_index_pass"}
    assert [name for name in kept if re.search("conv|resne|pool|norm|eltwise|concat", name)] == []


def test_quantized_patterns_need_a_quantized_type(tree):
    floats = registered(tree, resolved(**ATTENTION, dtypes="bf16"))
    assert "float_sdp_fusion_cpu" in floats
    assert [name for name in floats if re.match("int8|x8", name)] == []
    assert "int8_sdp_fusion" in registered(tree, resolved(**ATTENTION, dtypes="s8"))
    assert "int8_sdp_fusion" in registered(tree, resolved(**ATTENTION, dtypes="f16", gpu_isa="xe2"))


def test_an_operation_has_a_pattern_exactly_when_its_primitive_is_in(tree):
    operations = {
        "convolution": "Convolution",
        "deconvolution": "ConvTranspose",
        "matmul": "MatMul",
        "pooling": "MaxPool",
        "softmax": "SoftMax",
        "layer_normalization": "LayerNorm",
        "group_normalization": "GroupNorm",
        "resampling": "Interpolate",
        "reduction": "ReduceSum",
        "concat": "Concat",
        "prelu": "PReLU",
    }
    subsets = [r for r in resolutions(seed=1, count=80) if r.graph and not r.all_primitives]
    for resolution in subsets[:6]:
        code = "".join(registered(tree, resolution).values())
        matched = {p for p, kind in operations.items() if re.search(rf"op_kind::{kind}\b", code)}
        assert matched == operations.keys() & {*resolution.primitives_on("cpu", "gpu")}
    assert len(subsets) >= 6


@pytest.mark.parametrize(
    ("said", "stay", "go"),
    [
        (ATTENTION, {"matmul", "softmax", "binary"}, {"conv", "pool", "softmax_bwd"}),
        ({"primitives": "pooling", "with": "graph"}, {"pool", "pool_bwd"}, {"conv", "prelu_bwd"}),
        ({"workload": "inference"}, {"conv", "conv_bwd_data", "sum"}, {"conv_bwd_weights"}),
    ],
)
def test_an_internal_operation_loses_its_code_with_its_primitive_or_pass(tree, said, stay, go):
    (path,) = operations.REWRITE.paths(tree.version)
    text = rewritten(tree, resolved(**said))[path]
    assert set(re.findall(r"(?<!&)layout_propagator_for_(\w+)", text)) >= stay
    assert set(re.findall(r"decltype\(&layout_propagator_for_(\w+)", text)) >= go


def test_an_unknown_kernel_is_kept():
    group = patterns.parse(
        "DNNL_BACKEND_REGISTER_PATTERN_DEF_BEGIN(new)\n"
        "DNNL_BACKEND_SINGLE_OP_TRANSFORM(rope_pass, RoPE, rope_t)\n"
    )
    assert [(p.needs, p.runs_with(resolved(**ATTENTION))) for p in group.patterns] == [(None, True)]


def test_a_tree_that_cannot_be_guarded_is_refused(tree, tmp_path):
    for path, text in ((graph_api.BACKEND, None), (graph_api.INTERFACE, "// moved\n")):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text or (tree.root / path).read_text())
    with pytest.raises(InputError, match="--without graph"):
        rewritten(Tree(tmp_path, "9.0", "", "folder"), resolved(**ATTENTION, blas=True))


def test_every_way_to_compile_and_execute_is_guarded(tree):
    text = rewritten(tree, resolved(**ATTENTION))[graph_api.INTERFACE]
    guarded = re.findall(r"::(\w+)\([^{;]*\{ return status_of\(", text)
    assert sorted(guarded) == ["compile", "execute", "execute_ocl", "execute_sycl"]


THROWING = """\
using status_t = dnnl_status_t;
struct compiled_partition_t;
struct dnnl_graph_partition { status_t compile(compiled_partition_t *) const; };
struct dnnl_graph_compiled_partition { status_t execute(bool) const; };
status_t dnnl_graph_partition::compile(compiled_partition_t *) const {
    omp_set_num_threads(1); // }
    throw dnnl::error(dnnl_unimplemented, "}");
}
status_t dnnl_graph_compiled_partition::execute(bool fail) const {
    if (fail) throw std::bad_alloc();
    return dnnl_success;
}
int main() {
    omp_set_num_threads(3);
    if (dnnl_graph_partition().compile(nullptr) != dnnl_unimplemented) return 1;
    if (omp_get_max_threads() != 3) return 2;
    if (dnnl_graph_compiled_partition().execute(true) != dnnl_out_of_memory) return 3;
    return dnnl_graph_compiled_partition().execute(false);
}
"""


def test_a_guard_gives_the_status_and_the_threads_back(tree, tmp_path):
    (generated := tmp_path / "oneapi/dnnl").mkdir(parents=True)
    (generated / "dnnl_version.h").write_text("")
    (generated / "dnnl_config.h").write_text(
        "#define DNNL_API\n#define DNNL_RUNTIME_OMP 2\n#define DNNL_CPU_RUNTIME 2\n"
    )
    (tmp_path / "main.cpp").write_text(guards.guarded(THROWING))
    command = ["g++", "-std=c++11", "-fopenmp", "-I.", f"-I{tree.root / 'include'}", "main.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0


def run_on(library, source, folder, *arguments, includes=()):
    program = folder / source.stem
    command = ["g++", "-fopenmp", source, "-o", program, f"-I{library / 'include'}"]
    command += [f"-I{include}" for include in includes]
    command += [f"-L{library / 'lib'}", f"-Wl,-rpath,{library / 'lib'}", "-ldnnl"]
    subprocess.run(command, check=True)
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


@pytest.mark.compiles
@pytest.mark.long
@pytest.mark.parametrize(
    ("example", "sizes"), [("sdpa", "8 64 16 32"), ("mqa", "8 64 16 32"), ("gqa", "8 64 16 2 32")]
)
def test_upstreams_attention_examples_run(tree, built, tmp_path, example, sizes):
    examples = tree.root / "examples"
    library = built("--preset", "inference-attention")
    source = examples / "graph" / f"{example}.cpp"
    output = run_on(library, source, tmp_path, "cpu", *sizes.split(), includes=[examples])
    # An example passes even if nothing was supported. The other types depend on the CPU.
    assert re.search(r"\bf32\b.*graph runs: \d+", output), output
    assert "Example passed" in output


@pytest.mark.compiles
@pytest.mark.long
def test_graphs_that_were_cut_are_refused_cleanly(built, tmp_path):
    source = PROGRAMS / "graph_refusal.cpp"
    assert run_on(built("--preset", "inference-attention"), source, tmp_path).splitlines() == [
        "matmul supported compiled",
        "convolution unsupported refused",
        "relu unsupported refused",
    ]
