"""What a GPU library loses by type and by name, on the real tree."""

import functools
import math
import os
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest

from onednn_config import api
from onednn_config.plan import opencl_texts, rewrites, trim, upstream_cmake
from onednn_config.plan.commands import Command
from onednn_config.plan.inputs import gather
from onednn_config.plan.planner import plan_for
from onednn_config.plan.rewrites import (
    compression,
    gpu_catalog_rows,
    gpu_catalogs,
    gpu_fixed_loops,
    gpu_models,
    packed_data,
)
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.plan.trim import gpu
from onednn_config.plan.trim.classes import base_name
from onednn_config.selection import presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.presets import writer
from onednn_config.util.journal import Journal

JIT = "src/gpu/intel/jit"
ON_XE2 = {"gpu_isa": "xe2", "cpu_isa": "none", "workload": "inference"}
SYSTOLIC, WITH_POST_OPS = "xe_hp_systolic_gemm_t", "gemm_with_post_ops_t"
GENERAL_GEMM = [WITH_POST_OPS, "gen_gemm_t", "ref_gemm_t"]


@pytest.fixture(scope="module")
def kept(tree):
    def of(names=None, **said):
        selection = api.select(**{**ON_XE2, **said}, gpu_implementations=names)
        lists, found = trim.trim(api.check(selection).lists, api.resolve(selection), tree)
        by_owner = {gpu.owner(each): [base_name(e.cls) for e in each.entries] for each in lists}
        return by_owner | {"notes": found.notes}

    return of


@pytest.mark.parametrize(
    ("said", "gemm"),
    [
        ({"primitives": "softmax"}, []),
        ({"primitives": "matmul"}, [SYSTOLIC, *GENERAL_GEMM]),
        ({"primitives": "matmul", "dtypes": "f32"}, GENERAL_GEMM),
        ({"primitives": "matmul", "dtypes": "s8"}, [SYSTOLIC, *GENERAL_GEMM]),
        ({"primitives": "matmul", "gpu_isa": "xelp"}, GENERAL_GEMM),
    ],
)
def test_gemm_follows_the_primitives_types_and_isas(kept, said, gemm):
    assert kept(**said)["gemm"] == gemm


def test_a_matmul_names_its_gemm(kept):
    names = {"matmul": ["jit:gemm:any"]}
    assert kept(names, primitives="matmul")["gemm"] == GENERAL_GEMM
    assert kept(names, primitives="matmul", fallback="reference")["gemm"] == GENERAL_GEMM[1:]
    assert SYSTOLIC in kept(names, primitives="matmul,ip")["gemm"]


@pytest.mark.parametrize(
    ("primitives", "names", "has_generator"),
    [
        ("matmul", {"matmul": ["jit:gemm:any"]}, False),
        ("ip", {"inner_product": ["jit:gemm:any"]}, False),
        ("ip", {"inner_product": ["ocl:conv"]}, True),
        ("ip,softmax", {"softmax": ["ocl:gen9"]}, True),
        ("deconv", {"deconvolution": ["conv:any+jit:ir"]}, True),
        ("deconv", {"deconvolution": ["conv:any+ocl:ref:any"]}, False),
        ("deconv", {"deconvolution": ["conv:any"]}, True),
        ("conv,softmax", {"softmax": ["ocl:gen9"]}, True),
    ],
)
def test_convolution_keeps_what_others_run_on(kept, primitives, names, has_generator):
    convolutions = kept(names, primitives=primitives)["convolution"]
    assert "ref_convolution_fwd_t" in convolutions
    assert ("gen_convolution_fwd_t" in convolutions) == has_generator


def test_an_unknown_name_keeps_everything_and_says_so(kept):
    found = kept({"softmax": ["ocl:future"]}, primitives="softmax")
    assert found["softmax"] == kept(primitives="softmax")["softmax"]
    assert "'ocl:future'" in found["notes"][0]


@pytest.mark.parametrize("seed", range(5))
def test_what_is_named_stays_and_so_does_the_last_resort(tree, kept, seed):
    lists = api.check(api.select(**ON_XE2)).lists
    classes, rng = trim.classes_of(tree.root, lists), random.Random(seed)
    chosen = {each.primitive: rng.choice(each.entries) for each in lists if each.primitive}
    facts = {name: classes[f"{name} {base_name(entry.cls)}"] for name, entry in chosen.items()}
    found, whole = kept({name: sorted(each.names) for name, each in facts.items()}), kept()
    assert found["notes"] == ()
    assert found != whole
    for name, entry in chosen.items():
        assert {base_name(entry.cls), whole[name][-1]} <= set(found[name])


def test_a_gpu_log_trims_and_comes_back_from_its_preset(tmp_path):
    line = "onednn_verbose,v1,primitive,exec,{},undef,src:{}::blocked:ab::f0,,,2x2,0.1\n"
    (log := tmp_path / "run.log").write_text(
        "onednn_verbose,v1,info,gpu,runtime:DPC++\n"
        + line.format("gpu,matmul,jit:gemm:any", "f16")
        + line.format("cpu,softmax,jit:avx2", "f32")
    )
    selection = import_files([log], trim=True, gpu_isa="xe2").selection
    assert (selection.gpu_runtime, selection.dtypes) == ("sycl", ("f32", "f16"))
    assert selection.recorded("gpu") == {"matmul": ("jit:gemm:any",)}
    assert selection.recorded("cpu") == {"softmax": ("jit:avx2",)}
    writer.save(selection, preset := tmp_path / "mine.toml")
    assert presets.load(preset) == selection
    lifted = api.select(preset, untrim="matmul", gpu_isa="xe3")
    writer.save(lifted, preset)
    assert (presets.load(preset), lifted.gpu_implementations) == (lifted, ())
    assert import_files([preset, log], trim=True, gpu_isa="xe2").selection.recorded("gpu") == {}


def test_sycl_without_its_compiler_resolves_and_names_what_to_install(cli, tmp_path):
    flags = "--preset", "inference-xe2", "--gpu-runtime", "DPC++"
    assert "GPU_RUNTIME=SYCL" in cli("resolve", *flags, "--format", "args").stdout
    assert cli("check", *flags).returncode == 0
    refusal = cli("build", *flags, "--out", tmp_path, env=os.environ | {"CXX": "g++"}, code=2)
    assert "g++ cannot compile SYCL" in refusal.stderr
    assert "dpcpp_linux-64" in refusal.stderr


@functools.cache
def planned_texts(primitives):
    plan, _ = plan_for(api.select(**ON_XE2, primitives=primitives))
    return {path.removeprefix("generated/"): text for path, text in plan.texts.items()}


@functools.cache
def upstreams_texts():
    inputs = gather(api.select(**ON_XE2, primitives="softmax"), None)
    found = upstream_cmake.configure(inputs.resolution, inputs.tree, inputs.toolchain, Journal())
    texts = filter(opencl_texts.is_text, found.commands)
    return {each.source.removeprefix("generated/"): each.text for each in texts}


def printed_by(code, folder):
    return output_of(f"#include <iostream>\n#include <vector>\n{code}", folder, "-Wall", "-Werror")


def test_the_library_unpacks_each_opencl_text_as_the_compiler_reads_upstreams(tmp_path):
    ours = {n: t for n, t in planned_texts("softmax").items() if n in upstreams_texts()}
    names = [name.removesuffix(".cpp") for name in ours]

    def printed(texts, expression):
        shown = "".join(f"std::cout << {expression.format(name)} << '\\0';" for name in names)
        main = f"int main() {{ using namespace dnnl::impl::gpu::intel::ocl; {shown} }}"
        return printed_by("\n".join([*texts, main]), tmp_path).split(b"\0")

    wanted = printed([upstreams_texts()[name] for name in ours], "{}")
    got = printed([compression.decompressor("unpack"), *ours.values()], "unpack({}_packed)")
    assert got == [re.sub(rb"(?s)\A/\*{20,}.*?\*{20,}/", b"", text) for text in wanted]
    assert sum(map(opencl_texts.size, ours.values())) < 0.35 * sum(map(len, got))


def test_any_bytes_come_back_from_being_compressed(tmp_path):
    chance = random.Random(30)
    cases = [b"", b"a", b"a" * 300, b"abcde" * 2]
    for _ in range(100):
        words = [chance.randbytes(chance.randint(1, 200)) for _ in range(chance.randint(1, 6))]
        cases.append(b"".join(chance.choices(words, k=chance.randint(1, 12))))
    arrays = (
        packed_data.byte_array(f"a{n}", compression.compressed(c)) for n, c in enumerate(cases)
    )
    shown = "".join(f"std::cout << unpack(a{number});" for number in range(len(cases)))
    code = f"{compression.decompressor('unpack')}{''.join(arrays)}int main() {{ {shown} }}"
    assert printed_by(code, tmp_path) == b"".join(cases)


def test_an_engine_keeps_no_entry_of_what_only_the_other_needs(tree):
    def filled(primitives):
        selection = api.select(primitives=primitives, gpu_isa="xe2", workload="inference")
        lists, _ = trim.trim(api.check(selection).lists, api.resolve(selection), tree)
        return {f"{each.engine} {gpu.owner(each)}" for each in lists if each.entries}

    both, convolutions = filled("convolution,matmul"), filled("convolution")
    assert both - convolutions == {"gpu matmul", "gpu gemm"}
    assert both - filled("matmul") == {"cpu convolution", "cpu inner_product"}


def test_only_the_opencl_texts_that_are_named_stay_with_all_that_they_include():
    texts = planned_texts("softmax")
    kernels = {name for name in texts if name.endswith("_kernel.cpp")}
    assert {"gen9_softmax_kernel.cpp", "simple_zero_pad_kernel.cpp"} <= kernels
    assert [name for name in kernels if re.search("conv|gemm|bnorm|rnn", name)] == []
    table = texts["ocl_kernel_list.cpp"]
    named = {f"{name}.cpp" for name in re.findall(r"text_of<(\w+)_packed>", table)}
    assert named == {name for name in texts if re.search("_(kernel|header).c", name)}
    carried = "".join(upstreams_texts()[name] for name in named)
    included = set(re.findall(r'#include "([^"]+)"', carried))
    assert included
    assert [name for name in included if f'"{name}"' not in table] == []


def test_a_kernel_whose_name_is_put_together_stays():
    commands = [
        Command("a_kernel.cpp", (), 'const char *a_kernel = R"==()==";'),
        Command("b_kernel.cpp", (), 'const char *b_kernel = R"==()==";'),
        Command("x_kernel_list.cpp", (), '{ "reusable_fwd", a_kernel },\n{ "other", b_kernel },'),
    ]
    changed = opencl_texts.trimmed(commands, opencl_texts.literals(['f("reusable_" + pass)']))
    assert [name for name, command in changed.items() if not command] == ["b_kernel.cpp"]
    assert opencl_texts.trimmed(commands[:2], set()) is None


def catalog_rows(tree, **said):
    rows = re.findall(
        r"^\{\{'.*\}", (tree.root / JIT / "gemm/selector/db/kernel.db").read_text(), re.M
    )
    reach = gpu_catalog_rows.reach_of(tree.root, api.resolve(api.select(**said)))
    return list(filter(reach.takes_in, rows))


def test_rows_are_cut_only_by_rules_that_were_read_from_that_source(tree, tmp_path):
    def reach_and_note(root, **said):
        resolution = api.resolve(api.select(gpu_isa="xe2", dtypes="bf16", **said))
        reach = gpu_catalog_rows.reach_of(root, resolution)
        return reach.gpu_isas, reach.dtypes, gpu_catalog_rows.caveat(root, resolution)

    shutil.copytree(tree.root / JIT / "gemm", tmp_path / JIT / "gemm")
    assert reach_and_note(tmp_path) == (("xe2",), ("f32", "bf16"), "")
    with (tmp_path / JIT / "gemm/gen_gemm_kernel.cpp").open("a") as matching:
        matching.write("// Another rule.\n")
    isas, types, note = reach_and_note(tmp_path, onednn="3.13")
    assert (isas, types) == (("xe2",), None) and "rows of every data type" in note
    with (tmp_path / JIT / "gemm/selector/kernel_selector.cpp").open("a") as choosing:
        choosing.write("void fall_back() { tag = HWTagXeHPG; }\n")
    isas, types, note = reach_and_note(tmp_path)
    assert (isas, types) == (None, None) and "every GPU and data type" in note


@pytest.mark.parametrize(
    ("isas", "tags"),
    [("gen9", "C"), ("xehpg", "E"), ("xehpc", "F"), ("xe3", "FG"), ("xelp,xe2", "CFG")],
)
def test_an_isa_keeps_its_rows_and_those_that_it_falls_back_on(tree, isas, tags):
    every = catalog_rows(tree, gpu_isa="all")
    assert catalog_rows(tree, gpu_isa=isas) == [row for row in every if row[3] in tags]


def test_the_tags_mean_what_the_tree_says(tree):
    header = (tree.root / JIT / "gemm/include/kernel_catalog.hpp").read_text()
    tags = dict(re.findall(r"HWTag(\w+) = '(\w)'", header))
    assert tags == {"Gen12LP": "C", "XeHPG": "E", "XeHPC": "F", "Xe2": "G", "Xe3": "H"}


def test_f32_keeps_the_rows_that_compute_it_in_other_types(tree):
    rows = catalog_rows(tree, gpu_isa="xe2", dtypes="f32")
    assert {re.findall('"(.*?)"', row)[1] for row in rows} == {"S", "T", "[SB]"}


def output_of(code, folder, *flags):
    command = ["c++", "-std=c++14", *flags, "-x", "c++", "-"]
    subprocess.run(command, input=code, text=True, cwd=folder, check=True)
    return subprocess.check_output([folder / "a.out"])


PRINTS_ROWS = """
#include "internal/namespace_end.hxx"
using namespace dnnl::impl::gpu::intel::jit;
int main() {
    for (int i = 0; i < c.entryCount; ++i) {
        const auto &e = c.entries[i];
        const auto &d = e.driverInfo;
        printf("%s %s ", e.str().c_str(), e.restrictions.tags);
        printf("%c %d ", e.model.id, e.model.paramCount);
        fwrite(&e.restrictions, sizeof(int), 17, stdout);
        fwrite(e.model.params, sizeof e.model.params, 1, stdout);
        for (int k = 0; k < 3; ++k)
            printf("%d %d %d %d %d %d %d ", d.loopOrder[k], d.blocking[k], d.blockingAlt[k],
                    d.unroll[k], d.wg[k], d.alignment[k], d.support4GB[k]);
        printf("%d %d %d %d %d %d %d %d\\n", d.subgroupSize, d.fusedLoop, d.grfCount, d.wgExpand,
                d.wgUpdate, d.flags, d.slm, d.perKSLM);
    }
}
"""


def test_the_packed_catalog_holds_upstreams_values(tree, tmp_path):
    headers = "cstdio", "string", "vector", "kernel_catalog.hpp", "internal/namespace_start.hxx"
    head = "".join(f"#include <{name}>\n" for name in headers)
    use = '#define _CATALOG_ c\n#include "selector/db/kernel.db"\n;\n'
    resolution, path = api.resolve(api.select(gpu_isa="all")), f"{JIT}/gemm/x.cpp"
    packed = gpu_catalogs.change(Original(tree.root, path, use, resolution))[path]
    rows = catalog_rows(tree, gpu_isa="all")
    plain = (
        f"kcatalog::Entry rows[] = {{{','.join(rows)}}}; kcatalog::Catalog c {{{len(rows)}, rows}};"
    )
    (tmp_path / "config.hpp").write_text("")
    flags = f"-I{tmp_path}", f"-I{tree.root}/{JIT}/gemm/include", f"-I{tree.root}/{JIT}/gemm"
    ours, theirs = (
        output_of(head + each + PRINTS_ROWS, tmp_path, *flags) for each in (packed, plain)
    )
    assert ours == theirs
    assert ours.count(b" gemm ") == len(rows) > 1000


@pytest.mark.parametrize("name", ["xehpc_common", "xehpg_dw"])
def test_a_packed_cost_model_gives_upstreams_bytes(tree, tmp_path, name):
    path = f"{JIT}/conv/model_{name}_data.cpp"
    upstream, resolution = (tree.root / path).read_text(), api.resolve(api.select(gpu_isa="all"))
    packed = gpu_models.change(Original(tree.root, path, upstream, resolution))[path]
    assert rewrites.apply(tree, resolution)[0][path] == packed
    main = (
        "#include <cstdio>\nint main() { const auto &words = "
        f"dnnl::impl::gpu::intel::jit::get_conv_model_{name}_data();"
        " fwrite(words.data(), 8, words.size(), stdout); }"
    )
    ours, theirs = (output_of(each + main, tmp_path) for each in (packed, upstream))
    assert ours == theirs
    assert packed.count(",") < 0.6 * len(theirs)


def test_a_huffman_code_gives_back_any_symbols_in_nearly_the_fewest_bits(tmp_path):
    chance = random.Random(31)
    skewed = [int(chance.expovariate(0.2)) * 300 for _ in range(20_000)]
    cases = [[], [7], [70_000] * 9, [n for n in range(20) for _ in range(2 ** (n // 2))], skewed]
    data = b"".join(map(compression.coded, cases))
    main = "for (auto n : x_decoded(at)) std::cout << n << ' ';" * len(cases)
    code = compression.decoder("x") + packed_data.byte_array("data", data)
    printed = printed_by(f"{code}int main() {{ const auto *at = data; {main} }}", tmp_path)
    assert list(map(int, printed.split())) == [symbol for case in cases for symbol in case]
    entropy = sum(-n * math.log2(n / len(skewed)) for n in Counter(skewed).values())
    assert len(compression.coded(skewed)) < 1.03 * entropy / 8


def test_the_fixed_loops_stay_if_a_later_gpu_has_a_row_that_asks_for_one(tree, tmp_path):
    shutil.copytree(tree.root / JIT / "gemm", tmp_path / JIT / "gemm")
    (path,) = gpu_fixed_loops.REWRITE.paths(tree.version)
    resolution = api.resolve(api.select(gpu_isa="xe2"))
    file = Original(tmp_path, path, (tmp_path / path).read_text(), resolution)
    assert "if (hw > HW::XeHPG) stub();" in gpu_fixed_loops.REWRITE.change(file)[path]
    rows = tmp_path / JIT / "gemm/selector/db/kernel.db"
    rows.write_text(
        re.sub(r"^\{\{'E'(?=.*[ \"]fs )", "{{'F'", rows.read_text(), count=1, flags=re.M)
    )
    assert gpu_fixed_loops.REWRITE.change(file) is None
