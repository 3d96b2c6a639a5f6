"""What the generated copies keep, on the real tree and on small ones shaped like other releases."""

import re
import subprocess

import pytest

from onednn_config import api
from onednn_config.plan import rewrites
from onednn_config.plan.planner import plan_for
from onednn_config.plan.rewrites import reviews
from onednn_config.upstream.source import Tree, options
from onednn_config.verify.loader import child
from onednn_config.verify.loader.loadable import stock

JIT = "src/gpu/intel/jit"
GEMM = f"{JIT}/gemm/gen_gemm_kernel.cpp"


def rewritten(tree, isas):
    return rewrites.apply(tree, api.resolve(api.select(gpu_isa=isas)))[0]


@pytest.mark.parametrize(("isas", "model"), [("xelp", "xehpg"), ("xehpc,xe2", "xehpc")])
def test_only_the_cost_models_that_a_device_can_ask_for_stay(tree, isas, model):
    text = rewritten(tree, isas)[f"{JIT}/conv/model_bridge.cpp"]
    assert re.findall(r"get_conv_model_(\w+)_data", text) == [f"{model}_common", f"{model}_dw"]


def test_both_generations_keep_every_cost_model(tree):
    assert f"{JIT}/conv/model_bridge.cpp" not in rewritten(tree, "all")


def test_the_gpus_sources_are_left_alone_without_a_gpu(tree):
    assert {path.split("/")[1] for path in rewritten(tree, "none")} == {"common", "cpu", "graph"}


@pytest.mark.compiles
def test_every_rewritten_layout_is_as_its_name_says_and_is_padded_with_zeros(built, given_source):
    source = ("--source", given_source) if given_source else ()
    files = stock(built("--preset", "inference-matmul", *source) / "lib/libdnnl.so")
    findings = child.run("layout_probe", files, patience=60, variables={"OMP_NUM_THREADS": "1"})
    assert len(findings) > 1000
    assert [finding for finding in findings if finding.status != "ok"] == []


def test_every_type_can_still_be_zero_padded_when_types_are_trimmed(tree):
    path = "src/common/memory_zero_pad.cpp"
    cases = re.compile(r"case (\w+): return typed_zero_pad<(\w+)>")
    ours = dict(cases.findall(rewrites.apply(tree, api.resolve(api.select(dtypes="f32")))[0][path]))
    assert ours.keys() == dict(cases.findall((tree.root / path).read_text())).keys()
    assert (ours["u8"], ours["s32"]) == ("u8", "f32")
    assert set(ours.values()) == {"u8", "bf16", "f32"}


def test_every_public_function_that_creates_a_descriptor_is_watched_on_its_own_lines(tree):
    texts = {path: text for path, text in rewritten(tree, "none").items() if "_created(" in text}
    header = (tree.root / "include/oneapi/dnnl/dnnl.h").read_text()
    public = set(re.findall(r"\bdnnl_\w+_primitive_desc_create\w*(?=\()", header))
    assert "".join(texts.values()).count("return onednn_config_created(") == len(public) > 40
    for path, text in texts.items():
        lines = (tree.root / path).read_text().count("\n")
        assert text.partition("#line 1\n")[2].count("\n") == lines


@pytest.fixture
def as_if_reviewed(monkeypatch):
    monkeypatch.setattr(reviews, "covers", lambda name, found: True)


def applied(root, release, files, isas="xehpc"):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    resolution = api.resolve(api.select(gpu_isa=isas, onednn=release))
    return rewrites.apply(Tree(root, release, "", "folder"), resolution)


def test_a_rewrite_that_does_not_match_is_a_note(tmp_path):
    texts, notes = applied(tmp_path, "3.13.4", {f"{JIT}/binary_format.cpp": "// changed\n"})
    assert texts == {}
    assert {note.split("'")[1] for note in notes} == {
        *("zero padding", "GPU registers", "GPU trial kernel"),
        *("GPU cost models", "GPU model trees", "GPU GEMM catalogs", "misses"),
        *("layout table", "GEMM generators as data", "shared messages", "forward generators"),
        *("shared descriptor code", "shared generator code", "shared addresses"),
        *("pitch of the reference GEMM", "shared queries", "shared creation", "direct descriptors"),
        *("set-up for size", "loop bodies by reference", "short schema calls"),
        *("one reorder class", "one reference reorder", "one reorder of s8 weights"),
        *("GPU fixed loops", "one block call of the reference GEMM"),
    }


TYPES = """\
#include <array>
namespace kcatalog {
struct Selector { char hw; const char *kind, *types[2]; };
struct Entry { Selector selector; int cost; };
struct Catalog { int count; const Entry *entries; };
template <int n> struct FlatCatalog { int version, revision, count; Entry entries[n]; };
}
"""
ROWS = ",\n".join(
    f'{{{{\'{tag}\', "gemm", {{"S", "S"}}}}, {n}}}' for n, tag in enumerate("CFIF", 1)
)
NEW = "src/gpu/intel/gemm/jit"


@pytest.mark.parametrize(
    ("release", "source", "table", "last"),
    [
        ("3.3.5", "src/gpu/jit/gemm/gen_gemm_kernel.cpp", "_CATALOG_\n{1, 7, 3, {\n", "c.entries"),
        ("3.5.3", GEMM, "_CATALOG_\n{1, 7, 3, {\n", "c.entries"),
        ("3.6.2", GEMM, "auto _CATALOG_ = kcatalog::toFlatCatalog({\n", "c.entries"),
        ("3.9.2", f"{JIT}/gemm/gen_gemm_kernel_db.cpp", "kcatalog::toArray({\n", "c"),
        ("3.13.4", f"{NEW}/gen_kernel_db.cpp", "kcatalog::toArray({\n", "c"),
    ],
)
def test_each_form_of_catalog_compiles_with_its_own_rows(
    as_if_reviewed, tmp_path, release, source, table, last
):
    text = TYPES + '#define _CATALOG_ c\n#include "k.db"\n'
    text += f"int main() {{ return {last}[0].cost * 10 + {last}[1].cost; }}\n"
    files = {source: text, f"{source.rpartition('/')[0]}/k.db": table + ROWS}
    code = applied(tmp_path, release, files)[0][source]
    subprocess.run(["c++", "-x", "c++", "-"], input=code, text=True, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 24


@pytest.mark.parametrize(
    ("release", "folder", "name", "macro"),
    [
        ("3.3.5", "src/gpu/jit", "HW::XeHPG", "REG_XEHPG_ISA"),
        ("3.12.3", JIT, "\n  HW::XE3P_35_10", "REG_XE3P_ISA"),
        ("3.13.4", JIT, "HW::Xe3p", "REG_XE3P_ISA"),
        ("3.13.4", JIT, "HW::Xe9", None),
    ],
)
def test_the_trial_kernel_is_kept_to_known_isas(
    as_if_reviewed, tmp_path, release, folder, name, macro
):
    path, line = f"{folder}/binary_format.cpp", f"kernel = binary_format_kernel_t<{name}>::make();"
    texts, notes = applied(tmp_path, release, {path: line})
    assert texts.get(path) == (macro and f"{macro}({line})")
    assert any("trial kernel" in note for note in notes) == (macro is None)


def test_cost_models_and_registers_as_newer_releases_have_them(as_if_reviewed, tmp_path):
    bridge, generator = "src/gpu/intel/conv/jit/model_bridge.cpp", f"{JIT}/generator.cpp"
    files = {
        bridge: "".join(f" {{gbr_kind_t::xehp{c}_dw, &get_model_{c}()}},\n" for c in "cg"),
        generator: '#include "ngen_register_decl.hpp"\nint rest;\n',
        "third_party/ngen/ngen_register_decl.hpp": "template class n::BinaryCodeGenerator<Xe3>;\n",
    }
    texts, _ = applied(tmp_path, "3.13.4", files)
    assert re.findall(r"get_model_\w", texts[bridge]) == ["get_model_c"]
    assert "NGEN_REGISTER_DECL(n::BinaryCodeGenerator<Xe3>, template)" in texts[generator]
    assert texts[generator].endswith("int rest;\n")


def test_options_are_read_in_every_way_that_a_release_declares_them(tmp_path):
    (tmp_path / "cmake").mkdir()
    (tmp_path / "cmake/options.cmake").write_text(
        'option(DNNL_OLD "" ON)\nset(ONEDNN_BOTH "a" CACHE STRING "")\n# option(DNNL_GONE "" ON)\n'
        'function(onednn_option name)\nendfunction()\nonednn_option(VERBOSE ON "")\n'
    )
    assert options.declared(tmp_path) == {
        "ONEDNN_OLD": "DNNL_OLD",
        "ONEDNN_BOTH": "ONEDNN_BOTH",
        "ONEDNN_VERBOSE": "ONEDNN_VERBOSE",
    }


@pytest.mark.parametrize(
    ("said", "is_kept"),
    [
        ({"primitives": "matmul"}, False),
        ({"primitives": "convolution"}, True),
        ({"primitives": "matmul", "exports": "all"}, True),
    ],
)
def test_the_depthwise_brgemm_stays_where_something_can_ask_for_it(said, is_kept):
    texts = plan_for(api.select(workload="inference", **said))[0].texts
    refusing = [text for text in texts.values() if "is_dgmm) { return" in text]
    assert len(refusing) == (not is_kept)
