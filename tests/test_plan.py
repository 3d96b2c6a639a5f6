"""The planner, on a small made-up tree and on the real one."""

import random
import re
import subprocess

import pytest

from onednn_config import api, pipeline
from onednn_config.plan import components, repair, rewrites, roles, scan, units
from onednn_config.plan.config_views import Views
from onednn_config.plan.index import Index

FILES = {
    "src/a.hpp": "struct a_t {\n    void run();\n};\n",
    "src/a.cpp": '#include "a.hpp"\n#include "all.hpp"\nvoid a_t::run() {\n    via_header();\n}\n',
    "src/all.hpp": (
        "void helper(int n);\nvoid unused();\ninline void via_header() {\n    helper(1);\n}\n"
    ),
    "src/helper.cpp": '#include "all.hpp"\nvoid helper(int n) {}\n',
    "src/unused.cpp": '#include "all.hpp"\n// a_t helper\nvoid unused() {}\n',
    "src/arm.cpp": '#include "all.hpp"\nvoid f() {\n#if ARM\n    unused();\n#endif\n}\n',
    "src/trains.hpp": "#if BUILD_TRAINING\nstruct backward_t;\n#endif\n",
    "src/trains.cpp": '#include "trains.hpp"\n',
}


@pytest.fixture
def index(tmp_path):
    (tmp_path / "src").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    sources = [name for name in FILES if name.endswith(".cpp")]
    return Index(tmp_path, sources, ["src"], {}, frozenset({"ARM"}))


def test_a_source_needs_what_it_reaches_through_inline_code_and_no_more(index):
    links = components.Graph(index, {}).reach({"src/a.cpp": "root"})
    assert links == {
        "src/a.cpp": components.Link(None, "root"),
        "src/helper.cpp": components.Link("src/a.cpp", "helper"),
    }


def test_code_for_another_target_needs_nothing(index):
    assert index.needs_of("src/arm.cpp") == {}


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("template <int n>\nstatus_t conv_t<n, f<2>>::pd_t::init(int a) {}", "conv_t pd_t init"),
        ("struct DNNL_API bf16_t final : public base_t {};", "bf16_t"),
        ("template struct conv_t<avx2>;", "conv_t"),
        ("using f32_t = conv_t<f32>;", "f32_t"),
        ("static const bool is_windows = false;", "is_windows"),
        ("cell_sig((rnn_t<a, b>::cell)) {}", "rnn_t cell"),
    ],
)
def test_names_of_definitions(code, path):
    assert [item.path for item in scan.read(code).items] == [tuple(path.split())]


@pytest.mark.parametrize(
    ("symbol", "source"),
    [
        ("vtable for dnnl::impl::a_t", "src/a.cpp"),
        ("dnnl::impl::a_t::run()", "src/a.cpp"),
        ("void dnnl::helper<std::pair<int, int> >(int (*)(int))", "src/helper.cpp"),
        ("dnnl::unused[abi:cxx11]()", "src/unused.cpp"),
    ],
)
def test_a_missing_symbol_leads_to_its_source(index, symbol, source):
    assert repair.definers(index, [symbol], index.sources) == {source: symbol}


def test_a_source_sees_only_the_choices_that_it_reads(index):
    header = "#define BUILD_TRAINING 0\n#define BUILD_INFERENCE 1\n#define BUILD_AVX2 1\n"
    views = Views(index, header)
    assert views.of("src/trains.cpp", expanded=False) == header
    assert views.of("src/a.cpp", expanded=False) == (
        "#define BUILD_TRAINING 1\n#define BUILD_INFERENCE 0\n#define BUILD_AVX2 1\n"
    )


def source(path, text="", **fields):
    settings = units.Settings((), roles.FAST, "", ())
    defaults = {"component": "c", "cell": (), "size": 1, "words": scan.words_in(text)}
    return units.Source(path=path, settings=settings, text=text, **defaults | fields)


def test_colliding_macros_and_local_names_compile_in_one_group(tmp_path):
    text = "#define GET_OFF {0}\nstatic int local() {{ return GET_OFF; }}\n"
    text += "int f{0}() {{ return local(); }}\n"
    local = frozenset({"local"})
    shared = {"macros": frozenset({"GET_OFF"}), "local_names": local, "renamable": local}
    (unit,) = units.group(source(f"{n}.cpp", text.format(n), **shared) for n in (1, 2))
    (tmp_path / "u.cpp").write_text(unit.text + "int main() { return f1() * 10 + f2(); }")
    subprocess.run(["c++", "-Werror", "u.cpp"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 12


def test_groups_hold_every_source_once_within_the_limit_and_without_clashes():
    for seed in range(50):
        rng = random.Random(seed)
        sources = []
        for n in range(40):
            name = frozenset({f"name{rng.randrange(12)}"})
            size, cell = rng.randrange(units.MAX_GROUP_SIZE // 2), (str(rng.randrange(3)),)
            sources.append(source(f"{n}.cpp", size=size, cell=cell, local_names=name, words=name))
        grouped = units.group(sources)
        assert sorted(s.path for u in grouped for s in u.sources) == sorted(s.path for s in sources)
        for unit in grouped:
            assert unit.size <= units.MAX_GROUP_SIZE
            assert len({s.local_names for s in unit.sources}) == len(unit.sources)
        assert units.group(rng.sample(sources, len(sources))) == grouped


@pytest.fixture(scope="module")
def matmul(tree):
    return pipeline.plan(api.select("inference-matmul"), None)


def test_matmul_leaves_other_primitives_uncompiled(matmul):
    compiled = matmul.plan.links
    assert "src/cpu/x64/matmul/brgemm_matmul.cpp" in compiled
    assert not [path for path in compiled if "/rnn/" in path or "jit_brgemm_conv" in path]


def test_roles(matmul):
    role = {
        s.path.rpartition("/")[2]: s.settings.role for u in matmul.plan.units for s in u.sources
    }
    assert role["ref_matmul.cpp"] == role["gemm_driver.cpp"] == role["bfloat16.cpp"] == roles.FAST
    assert role["jit_brgemm_kernel.cpp"] == role["jit_uni_binary_injector.cpp"] == roles.SMALL


def test_adding_a_primitive_leaves_the_other_groups_as_they_were(matmul):
    wider = pipeline.plan(api.select("inference-matmul", with_="softmax"), None).plan
    changed = [unit for unit in matmul.plan.units if unit not in wider.units]
    assert [any("softmax_list" in s.path for s in unit.sources) for unit in changed] == [True]


def test_turning_graph_on_leaves_the_kernels_as_they_were(matmul):
    wider = pipeline.plan(api.select("inference-matmul", graph=True), None).plan
    changed = {
        s.path for unit in matmul.plan.units if unit not in wider.units for s in unit.sources
    }
    assert {"src/common/engine.cpp", "src/cpu/cpu_engine.cpp"} <= changed
    assert not [path for path in changed if "gemm/" in path or "matmul/" in path]


def test_every_type_can_still_be_zero_padded_when_types_are_trimmed(tree):
    path = "src/common/memory_zero_pad.cpp"
    cases = re.compile(r"case (\w+): return typed_zero_pad<(\w+)>")
    texts = rewrites.core_rewrites(tree.root, api.resolve(api.select(dtypes="f32")))
    ours = dict(cases.findall(texts[path]))
    assert ours.keys() == dict(cases.findall((tree.root / path).read_text())).keys()
    assert (ours["u8"], ours["s32"]) == ("u8", "f32")
    assert set(ours.values()) == {"u8", "bf16", "f32"}


def test_why_follows_the_chain_to_a_list(matmul):
    assert "list for matmul" in matmul.explain("jit_brgemm_kernel.cpp")
    assert "is not compiled" in matmul.explain("src/cpu/rnn/ref_rnn.cpp")
    with pytest.raises(api.InputError, match=r"ref_rnn\.cpp"):
        matmul.explain("ref_rnnn.cpp")


def test_dot_draws_the_components(matmul):
    graph = matmul.dot()
    assert '"libdnnl" -> "matmul";' in graph
    assert '"matmul" -> "shared brgemm";' in graph
    assert "convolution" not in graph
