"""The planner, on a small made-up tree and on the real one."""

import json
import random
import re
import subprocess

import pytest

from describers import describer_of
from onednn_config import api
from onednn_config.machine.target import LINUX_X86_64
from onednn_config.plan import explanations
from onednn_config.plan.commands import Command
from onednn_config.plan.planner import plan_for
from onednn_config.plan.scan import components, scanner
from onednn_config.plan.scan.index import Index
from onednn_config.plan.unity import roles, units
from onednn_config.plan.unity.config_views import Views
from onednn_config.upstream import releases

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
        ("template <HW hw>\nclass Generator : public BASE(hw) {};", "Generator"),
        ("template struct conv_t<avx2>;", "conv_t"),
        ("using f32_t = conv_t<f32>;", "f32_t"),
        ("static const bool is_windows = false;", "is_windows"),
        ("cell_sig((rnn_t<a, b>::cell)) {}", "rnn_t cell"),
    ],
)
def test_names_of_definitions(code, path):
    assert [item.path for item in scanner.read(code).items] == [tuple(path.split())]


def test_a_source_sees_only_the_choices_that_it_reads(index):
    header = "#define BUILD_TRAINING 0\n#define BUILD_INFERENCE 1\n#define BUILD_AVX2 1\n"
    views = Views(index, header, releases.named("3.7.2"))
    assert views.of("src/trains.cpp", expanded=False) == header
    assert views.of("src/a.cpp", expanded=False) == (
        "#define BUILD_TRAINING 1\n#define BUILD_INFERENCE 0\n#define BUILD_AVX2 1\n"
    )


def source(path, text="", **fields):
    settings = units.Settings((), roles.FAST, "", ())
    defaults = {"component": "c", "cell": (), "size": 1, "words": scanner.words_in(text)}
    return units.Source(path=path, settings=settings, text=text, **defaults | fields)


def exit_code(root, texts):
    """Of the program whose units have these `texts`."""
    (folder := root / "units").mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number}.cpp").write_text(text)
    subprocess.run(["c++", "-Werror", *folder.glob("*.cpp")], cwd=folder, check=True)
    return subprocess.run([folder / "a.out"]).returncode


def test_colliding_macros_and_local_names_compile_in_one_group(tmp_path):
    text = "#define GET_OFF {0}\nstatic int local() {{ return GET_OFF; }}\n"
    text += "int f{0}() {{ return local(); }}\n"
    local = frozenset({"local"})
    shared = {"macros": frozenset({"GET_OFF"}), "local_names": local, "renamable": local}
    (group,) = units.group(source(f"{n}.cpp", text.format(n), **shared) for n in (1, 2))
    for each in group:
        (tmp_path / each.path).write_text(each.text)
    assert (
        exit_code(tmp_path, [units.text_of(group) + "int main() { return f1() * 10 + f2(); }"])
        == 12
    )


def test_groups_hold_every_source_once_within_the_limit_and_without_clashes():
    for seed in range(50):
        rng = random.Random(seed)
        sources = []
        for n in range(40):
            name = frozenset({f"name{rng.randrange(12)}"})
            size, cell = rng.randrange(units.MAX_GROUP_SIZE // 2), (str(rng.randrange(3)),)
            sources.append(source(f"{n}.cpp", size=size, cell=cell, local_names=name, words=name))
        grouped = units.group(sources)
        assert sorted(s.path for group in grouped for s in group) == sorted(s.path for s in sources)
        for group in grouped:
            assert sum(s.size for s in group) <= units.MAX_GROUP_SIZE
            assert len({s.local_names for s in group}) == len(group)
        assert units.group(rng.sample(sources, len(sources))) == grouped


def indexed(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Index(root, [name for name in files if name.endswith(".cpp")], ["src"], {})


def inside(namespace, code):
    return "".join(f"namespace {name} {{\n" for name in namespace.split()) + (
        f"{code}\n" + "}\n" * len(namespace.split())
    )


A, B = '#include "a.hpp"\n', '#include "b.hpp"\n'
ONCE = "#pragma once\n"
GROUPED = {
    "a header's macro comes back after a source has redefined it": (1, {
        "a.hpp": ONCE + "#define N 1\n",
        "b.hpp": ONCE,
        "a.cpp": A + "#undef N\n#define N 5\nint first() { return N - 4; }\n",
        "b.cpp": A + "int second() { return N + 1; }\n",
    }),
    "a source's macro has the name of one in another's header": (1, {
        "b.hpp": ONCE + "#define N 2\n",
        "a.cpp": "#define N 1\nint first() { return N; }\n",
        "b.cpp": B + "int second() { return N; }\n",
    }),
    "two headers give one macro two values": (2, {
        "a.hpp": ONCE + "#define N 1\n",
        "b.hpp": ONCE + "#define N 2\n",
        "a.cpp": A + "int first() { return N; }\n",
        "b.cpp": B + "int second() { return N; }\n",
    }),
    "a nearer overload would be taken in silence": (2, {
        "a.hpp": ONCE + inside("x", "inline int pick(int) { return 1; }"),
        "b.hpp": ONCE + inside("x y", "inline int pick(long) { return 2; }"),
        "a.cpp": A + inside("x y", 'extern "C" int first() { return pick(0); }'),
        "b.cpp": B + inside("x y", 'extern "C" int second() { return pick(0); }'),
    }),
    "a macro writes the nearer overload": (2, {
        "a.hpp": ONCE + inside("x", "inline int pick(int) { return 1; }"),
        "b.hpp": ONCE + "#define DEF(t) inline int pick(t) { return 2; }\n"
        + inside("x y", "DEF(long);"),
        "a.cpp": A + inside("x y", 'extern "C" int first() { return pick(0); }'),
        "b.cpp": B + inside("x y", 'extern "C" int second() { return pick(0); }'),
    }),
    "a macro writes one that returns a reference": (2, {
        "a.hpp": ONCE + inside("x", "inline int pick(int) { return 1; }"),
        "b.hpp": ONCE + "const int two = 2;\n"
        + "#define DEF(t) inline const int &pick(t) { return two; }\n"
        + inside("x y", "DEF(long);"),
        "a.cpp": A + inside("x y", 'extern "C" int first() { return pick(0); }'),
        "b.cpp": B + inside("x y", 'extern "C" int second() { return pick(0); }'),
    }),
    "two overloads of a template would tie": (2, {
        "a.hpp": ONCE + "template <typename T>\nT as(long) { return 1; }\n",
        "b.hpp": ONCE + "template <typename T>\nT as(double) { return 2; }\n",
        "a.cpp": A + "int first() { return as<int>(0); }\n",
        "b.cpp": B + "int second() { return as<int>(0); }\n",
    }),
    "a source's using namespace would find a name in another's header": (2, {
        "a.hpp": ONCE + inside("x p", "const int other = 0;"),
        "b.hpp": ONCE + inside("x p", "const int value = 2;"),
        "a.cpp": A + inside("x", "using namespace p;\nconst int value = 1;\n"
                                 'extern "C" int first() { return value; }'),
        "b.cpp": B + "int second() { return x::p::value; }\n",
    }),
    "so would a header's": (2, {
        "a.hpp": ONCE + inside("x p", "const int other = 0;") + inside("x", "using namespace p;"),
        "b.hpp": ONCE + inside("x p", "const int value = 2;"),
        "a.cpp": A + inside("x", 'const int value = 1;\nextern "C" int first() { return value; }'),
        "b.cpp": B + "int second() { return x::p::value; }\n",
    }),
    "one source's using namespace would reach the next": (2, {
        "a.hpp": ONCE + inside("p", "const int value = 1;") + inside("q", "const int value = 2;"),
        "a.cpp": A + "using namespace p;\nint first() { return value; }\n",
        "b.cpp": A + "using namespace q;\nint second() { return value; }\n",
    }),
    "Xbyak, included under a condition, would see a using namespace": (2, {
        "a.hpp": ONCE + inside("x", "inline int abs(int) { return 1; }"),
        "b.hpp": ONCE + "#include <stdlib.h>\n"
        + inside("Xbyak", "inline int f() { return abs(2); }"),
        "a.cpp": A + "using namespace x;\nint first() { return 1; }\n",
        "b.cpp": "#if __x86_64__ > 0\n" + B + "#endif\nint second() { return Xbyak::f(); }\n",
    }),
    "a special case would follow a use of its template": (2, {
        "a.hpp": ONCE + "template <typename T>\nstruct box { static int get(); };\n",
        "a.cpp": A + "int first() { return box<int>::get() - 1; }\n",
        "b.cpp": A + "template <>\nint box<int>::get() { return 2; }\n"
        + "int second() { return box<int>::get(); }\n",
    }),
    "a farther name hides nothing": (1, {
        "a.hpp": ONCE + inside("x y", "inline int pick() { return 1; }"),
        "b.hpp": ONCE + inside("x", "inline int pick() { return 2; }"),
        "a.cpp": A + inside("x y", 'extern "C" int first() { return pick(); }'),
        "b.cpp": B + inside("x", 'extern "C" int second() { return pick(); }'),
    }),
}  # fmt: skip


@pytest.mark.parametrize("case", GROUPED)
def test_a_group_means_what_its_sources_mean_alone(tmp_path, case):
    count, files = GROUPED[case]
    index = indexed(tmp_path, {f"src/{name}": text for name, text in files.items()})
    describer = describer_of(index, LINUX_X86_64, {})
    groups = units.group(describer.scanned(Command(s, ()), "c", ()) for s in index.sources)
    declared = 'extern "C" int first();\nextern "C" int second();\n'
    texts = [*map(units.text_of, groups), "int main() { return first() * 10 + second(); }"]
    assert (len(groups), exit_code(tmp_path, [declared + text for text in texts])) == (count, 12)


def test_a_namespace_that_both_branches_of_an_experiment_open_is_opened_once():
    text = "#ifdef ON\nnamespace a {\n#else\nnamespace a {\n#endif\n}\nint after();\n"
    assert [item.scope for item in scanner.read(text, defined=frozenset({"ON"})).items] == [()]


NEEDED = {
    "it does not include its declaration": {
        "a.hpp": inside("x", "int data();"),
        "a.cpp": A + "int f() { return x::data(); }\n",
        "b.cpp": inside("x", "int data() { return 1; }"),
        "c.cpp": inside("y", "int data() { return 2; }"),
    },
    "a source declares it for itself": {
        "a.cpp": "int data();\nint f() { return data(); }\n",
        "b.cpp": "int data() { return 1; }\n",
    },
    "a macro writes the template that uses it": {
        "m.hpp": "template <int>\nint schema();\n#define OP(n, v) template <> int schema<n>()\n",
        "b.hpp": "int data();\n",
        "a.hpp": '#include "m.hpp"\n' + B + "OP(1,\n    data())\n",
        "a.cpp": A + "int f() { return schema<1>(); }\n",
        "b.cpp": B + "int data() { return 1; }\n",
    },
    "a macro writes the function that uses it": {
        "b.hpp": "int data();\n",
        "a.hpp": B + "#define CALL(t, f) t f() { return data(); }\nint g();\nCALL(int, clOpen)\n",
        "a.cpp": A + "int f() { return clOpen(); }\n",
        "b.cpp": B + "int data() { return 1; }\n",
    },
    "a macro opens its namespace": {
        "a.hpp": "GEM_NAMESPACE_START\nstruct Table {\n    int get();\n};\nGEM_NAMESPACE_END\n",
        "a.cpp": A + "int f() { return Table().get(); }\n",
        "b.cpp": A + "GEM_NAMESPACE_START\nint Table::get() { return 1; }\nGEM_NAMESPACE_END\n",
    },
}


@pytest.mark.parametrize("case", NEEDED)
def test_a_definition_is_found_although(tmp_path, case):
    index = indexed(tmp_path, {f"src/{name}": text for name, text in NEEDED[case].items()})
    assert list(index.needs_of("src/a.cpp")) == ["src/b.cpp"]


@pytest.mark.parametrize(("has_cpu", "role"), [(True, roles.FAST), (False, roles.SMALL)])
def test_the_graph_apis_loops_are_fast_only_beside_a_cpu_engine(tmp_path, has_cpu, role):
    index = indexed(tmp_path, {"src/graph/a.cpp": "void a() { parallel_nd(1, b); }"})
    describer = describer_of(index, LINUX_X86_64, {}, has_cpu=has_cpu)
    assert describer.scanned(Command("src/graph/a.cpp", ()), "c", ()).settings.role == role


def test_missing_heavy_headers_are_a_note(tmp_path):
    describer = describer_of(indexed(tmp_path, {"src/cpu/a.cpp": ""}), LINUX_X86_64, {})
    assert describer.scanned(Command("src/cpu/a.cpp", ()), "c", ()).settings.precompiled == ()
    assert ["CPU engine's heavy headers" in note for note in describer.notes] == [True]


def test_only_a_source_that_sees_a_sycl_kernel_gets_the_device_pass(tmp_path):
    files = {"src/a.cpp": '#include "k.hpp"', "src/k.hpp": "q.single_task(f);", "src/b.cpp": ""}
    describer = describer_of(indexed(tmp_path, files), LINUX_X86_64, {})
    commands = (Command(f"src/{name}.cpp", ("icpx", "-fsycl")) for name in "ab")
    flags = [describer.scanned(command, "c", ()).settings.flags for command in commands]
    assert flags == [("icpx", "-fsycl"), ("icpx",)]


@pytest.fixture(scope="module")
def matmul(tree):
    return plan_for(api.select("inference-matmul"))[0]


def test_matmul_leaves_other_primitives_uncompiled(matmul):
    assert "src/cpu/x64/matmul/brgemm_matmul.cpp" in matmul.reasons
    assert not [path for path in matmul.reasons if "/rnn/" in path or "jit_brgemm_conv" in path]


def test_gemm_is_not_counted_as_what_every_library_needs(matmul):
    of_gemm = {name for path, name in matmul.components.items() if "/gemm/" in path}
    assert "shared gemm" in of_gemm and components.CORE not in of_gemm


def test_the_plan_is_data_with_no_path_of_the_source(matmul, tree):
    data = json.loads(matmul.as_json())
    assert {path for unit in data["units"] for path in unit["sources"]} == data["reasons"].keys()
    assert str(tree.root) not in matmul.as_json()
    assert "onednn-config-" not in matmul.as_json()


def test_roles(matmul):
    role = {path.rpartition("/")[2]: unit.role for unit in matmul.units for path in unit.sources}
    assert role["ref_matmul.cpp"] == role["gemm_driver.cpp"] == role["bfloat16.cpp"] == roles.FAST
    assert role["jit_brgemm_kernel.cpp"] == role["jit_uni_binary_injector.cpp"] == roles.SMALL
    assert role["jit_uni_reorder.cpp"] == role["brgemm.cpp"] == roles.MIXED
    assert role["jit_avx_gemm_f32.cpp"] == role["jit_uni_reorder_utils.cpp"] == roles.SMALL


def test_a_driver_that_only_chooses_its_kernel_is_fast():
    plan, _ = plan_for(api.select("inference-cnn"))
    role = {path.rpartition("/")[2]: unit.role for unit in plan.units for path in unit.sources}
    assert role["jit_brgemm_conv.cpp"] == roles.FAST
    assert role["jit_brgemm_conv_utils.cpp"] == roles.MIXED


def test_a_map_loses_its_empty_keys_unless_a_wider_key_would_answer():
    texts = plan_for(api.select("inference-cnn", dtypes="f32"))[0].texts
    keys = re.findall(r"\{forward, (.*?)\}", texts["src/cpu/cpu_convolution_list.cpp"])
    assert keys == ["f32, f32, f32"]
    assert "{f32, s8, 0}" in texts["src/cpu/reorder/cpu_reorder_regular_f32_s8.cpp"]


@pytest.mark.parametrize(("workload", "value"), [("inference", 0), ("training", 1)])
def test_the_generators_of_both_passes_see_the_workload(workload, value):
    plan, _ = plan_for(api.select(primitives="batch_normalization,eltwise", workload=workload))
    paths = {path for path, text in plan.texts.items() if "else if (BUILD_TRAINING)" in text}
    units = [unit for unit in plan.units if paths & set(unit.sources)]
    assert [f"#define BUILD_TRAINING {value}" in u.config_header for u in units] == [True, True]


def test_adding_a_primitive_leaves_the_other_groups_as_they_were(matmul):
    wider, _ = plan_for(api.select("inference-matmul", with_="softmax"))
    rewritten = {path for path, text in matmul.texts.items() if wider.texts[path] != text}
    changed = [u for u in matmul.units if u not in wider.units or rewritten & set(u.sources)]
    assert [unit.label for unit in changed if "softmax_list" not in unit.text] == [
        "generated/misses.cpp"
    ]
    assert len(changed) == 2


def test_every_unit_of_a_library_sees_the_same_engine_class(matmul):
    with_graph, _ = plan_for(api.select("inference-matmul", graph=True))
    for plan, is_on in ((matmul, False), (with_graph, True)):
        assert {"#define ONEDNN_BUILD_GRAPH" in u.config_header for u in plan.units} == {is_on}


def test_why_follows_the_chain_to_a_list(matmul, tree):
    assert "list for matmul" in explanations.explain(matmul, tree.root, "jit_brgemm_kernel.cpp")
    assert "is not compiled" in explanations.explain(matmul, tree.root, "src/cpu/rnn/ref_rnn.cpp")
    with pytest.raises(api.InputError, match=r"ref_rnn\.cpp"):
        explanations.explain(matmul, tree.root, "ref_rnnn.cpp")


def test_dot_draws_the_components(matmul):
    graph = explanations.dot(matmul)
    assert '"libdnnl" -> "matmul";' in graph
    assert '"matmul" -> "shared brgemm";' in graph
    assert "convolution" not in graph


def test_an_option_reaches_only_the_units_that_read_it():
    on = {"ENABLE_CONCURRENT_EXEC": "ON"}
    plans = (plan_for(api.select("inference-matmul", options=o))[0] for o in ({}, on))
    before, after = ({u.sources: u for u in plan.units} for plan in plans)
    changed = [unit for sources, unit in after.items() if unit != before[sources]]
    scanned = [unit for unit in changed if unit.sources[0].startswith("src/")]
    (unit,) = [unit for unit in scanned if unit.sources[0].endswith(".cpp")]
    assert "src/common/scratchpad.cpp" in unit.sources
    assert "-DDNNL_ENABLE_CONCURRENT_EXEC" in unit.options


def test_each_guess_of_the_planner_can_be_turned_off(matmul):
    alone, _ = plan_for(api.select("inference-matmul", grouping="none"))
    assert sorted(unit.sources for unit in alone.units) == [(p,) for p in sorted(matmul.reasons)]
    assert {unit.precompiled for unit in alone.units} == {()}
    every, _ = plan_for(api.select("inference-matmul", compile="all"))
    assert (every.reasons.keys(), every.unused) == ({*matmul.reasons, *matmul.unused}, ())
