import dataclasses
import random
import re

import pytest

from onednn_config import check
from onednn_config.check import Entry, ImplList
from onednn_config.plan.trim import classes, dtypes, trim
from onednn_config.plan.trim.keeper import Keeper
from onednn_config.selection import choices
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog
from onednn_config.util import paths
from selections import asked

CNN = {
    "convolution": ["jit:avx2", "jit_1x1:avx2"],
    "inner_product": ["brgemm:avx2"],
    "batch_normalization": ["bnorm_jit:avx2"],
    "pooling": ["jit:avx2"],
    "reorder": ["jit:uni"],
}

ON_AVX2 = {"recorded_with": "3.7.2", "recorded_on": "avx2", "picks": {}}
"""A trim from a log alone, which gets the careful rule."""


def resolution(**said):
    return resolve(choices.apply(Selection(), {"workload": "inference"} | said))


@pytest.fixture(scope="module")
def lists(tree, tmp_path_factory):
    """Every list of an inference build that has both engines and deconvolution."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(paths.CACHE_VARIABLE, str(tmp_path_factory.mktemp("cache")))
        return check.check_tree(resolution(gpu_isa="xe2"), tree).lists


@pytest.fixture
def kept(lists, tree):
    """The classes that stay for each primitive that is in, and the notes."""

    def run(implementations, **said):
        resolved = resolution(
            **{"primitives": list(implementations), "dtypes": "f32", "fallback": "reference"}
            | asked(implementations)
            | said
        )
        trimmed, result = trim(lists, resolved, tree)
        found = {name: set() for name in resolved.primitives}
        for each in trimmed:
            if each.engine == "cpu" and each.primitive in found:
                found[each.primitive] |= {entry.cls for entry in each.entries}
        return found, result.notes

    return run


def test_nothing_is_cut_unless_asked(lists, tree):
    assert trim(lists, resolution(gpu_isa="xe2"), tree)[0] == lists


@pytest.mark.parametrize(
    ("cls", "key", "without", "with_"),
    [
        ("ref_convolution_fwd_t", ("forward", "u8", "s8", "bf16"), "s8", "s8,bf16"),
        ("ref_convolution_fwd_t", ("forward", "xf8", "xf8", "*"), "f16", "f8_e4m3"),
        ("gemm_bf16_matmul_t<f32>", (), "f16", "bf16"),
        ("gemm_x8s8s32x_matmul_t", (), "bf16", "u8"),
        ("ref_rnn_fwd_u8s8_t", ("forward",), "f16", "s8"),
        ("jit_uni_i8i8_pooling_fwd_t<avx2>", ("forward",), "f16", "s32"),
        ("jit_uni_pooling_fwd_t<avx512_core_fp16, f8_e5m2>", ("forward",), "f16", "f8_e5m2"),
        ("brgemm_matmul_t<avx2_vnni>", (), "bf16", "s8"),
        ("brgemm_matmul_t<avx512_core_bf16>", (), "f16", "s8"),
        ("simple_reorder_t<bf16, any, s8, any>", ("bf16", "undef", "0"), "bf16", "bf16,s8"),
    ],
)
def test_an_entry_needs_its_types(cls, key, without, with_):
    entry = Entry(cls, key, 0, 0)
    assert not dtypes.serves(entry, resolution(dtypes=without).dtypes)
    assert dtypes.serves(entry, resolution(dtypes=with_).dtypes)


@pytest.mark.parametrize(
    "cls", ["jit_uni_eltwise_fwd_t<avx512_core_bf16>", "jit_avx512_core_bf16_x_t", "ref_matmul_t"]
)
def test_an_isa_is_not_a_type(cls):
    assert dtypes.serves(Entry(cls, ("forward", "f32", "xf", "*"), 0, 0), ["f32"])


def test_the_tree_names_every_class(lists, tree):
    cpu = [each for each in lists if each.engine == "cpu"]
    facts = classes.read_classes(tree.root, cpu)
    used = {classes.base_name(entry.cls) for each in cpu for entry in each.entries}
    assert [name for name in used if not facts[name].names] == []
    assert facts["ip_convolution_fwd_t"].nests
    assert facts["jit_avx2_dw_convolution_fwd_t"].names == {"jit_dw:"}


def test_a_name_keeps_its_family_and_the_reference_but_no_gemm(kept):
    found, notes = kept(CNN)
    assert notes == ()
    assert {name for name in found["convolution"] if "_fwd" in name} == {
        "jit_avx512_common_1x1_convolution_fwd_f32_t",
        "jit_avx512_common_convolution_fwd_t<f32>",
        "jit_avx2_1x1_convolution_fwd_t",
        "jit_avx2_convolution_fwd_t",
        "jit_sse41_1x1_convolution_fwd_t",
        "jit_sse41_convolution_fwd_t",
        "ref_convolution_fwd_t",
        "ref_fused_convolution_fwd_t",
    }
    assert "brgemm_inner_product_fwd_t<avx2>" in found["inner_product"]
    assert found["matmul"] == {"ref_matmul_t"}
    assert "x64::jit_uni_reorder_direct_copy_t" in found["reorder"]
    assert [cls for each in found.values() for cls in each if re.match("gemm|rnn_w", cls)] == []


def test_the_fast_fallback_adds_general_f32_code_behind_recorded_primitives(kept):
    small, fast = (kept(CNN, dtypes="all", fallback=word)[0] for word in ("reference", "fast"))
    assert {cls for name in fast for cls in fast[name] - small[name] if "_fwd" in cls} == {
        *("gemm_convolution_fwd_t", "gemm_inner_product_fwd_t<f32>"),
        *("nchw_pooling_fwd_t<f32>", "nhwc_pooling_fwd_t<f32>"),
        *("ncsp_batch_normalization_fwd_t<f32>", "nspc_batch_normalization_fwd_t<f32>"),
    }


@pytest.mark.parametrize(
    ("said", "is_compact"),
    [
        ({}, True),
        ({"fallback": "reference"}, False),
        (asked(CNN | {"convolution": ["x64:gemm:jit"]}), False),
        *(({"with": name}, False) for name in ("blas", "rnn", "matmul")),
        ({"exports": "all"}, False),
    ],
)
def test_gemm_is_compact_only_if_nothing_but_the_fallback_calls_it(tree, said, is_compact):
    resolved = resolution(**{"primitives": list(CNN)} | asked(CNN) | said)
    own = check.check_tree(resolved, tree).lists
    assert trim(own, resolved, tree)[1].gemm.has_compact_f32 == is_compact


def test_picks_count_only_on_the_cpus_that_are_served(kept):
    names = {"inner_product": ["brgemm:avx2"]}
    picks = asked(names)["picks"] | {"sse41": ["inner_product/x64:gemm:jit"]}
    gemm = "gemm_inner_product_fwd_t<f32>"
    assert gemm in kept(names, picks=picks)[0]["inner_product"]
    assert gemm not in kept(names, picks=picks, min_cpu_isa="avx2")[0]["inner_product"]


def test_a_log_alone_keeps_what_a_newer_cpu_could_put_first(kept):
    found, notes = kept({"pooling": ["simple_nchw:any"]}, **ON_AVX2, min_cpu_isa="avx2")
    assert "jit_uni_pooling_fwd_t<avx512_core, f32>" in found["pooling"]
    assert "jit_uni_pooling_fwd_t<avx, f32>" not in found["pooling"], "it refused on AVX2"
    assert "that another CPU could pick" in notes[0] and "--like LIBRARY" in notes[0]


def test_a_log_alone_keeps_what_an_older_cpu_could_fall_to(kept):
    names, gemm = {"inner_product": ["brgemm:avx2"]}, "gemm_inner_product_fwd_t<f32>"
    assert gemm in kept(names, **ON_AVX2)[0]["inner_product"]
    assert gemm not in kept(names, **ON_AVX2, min_cpu_isa="avx2")[0]["inner_product"]


def test_a_log_alone_is_enough_for_f32_on_its_own_cpu(kept):
    alone = {"min_cpu_isa": "avx2", "cpu_isa": "avx2"}
    assert kept(CNN, **ON_AVX2, **alone)[0] == kept(CNN, **alone)[0]


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ({"recorded_with": "unknown"}, "does not say which release and CPU"),
        ({"picks": {}}, "does not say which release and CPU"),
        ({"recorded_with": "3.12.0", "recorded_on": "avx2"}, "those of oneDNN 3.12.0"),
        (
            {"picks": asked(CNN, ["sse41", "avx2", "amx"])["picks"]},
            "does not say which release and CPU",
        ),
        ({"picks": asked(CNN | {"convolution": ["?"]})["picks"]}, "of convolution is kept"),
    ],
)
def test_names_of_unknown_origin_cut_nothing(kept, said, cause):
    found, notes = kept(CNN, **said)
    assert found["convolution"] == kept({"convolution": []})[0]["convolution"]
    assert cause in notes[-1]


@pytest.mark.parametrize(
    ("outer", "name", "inner", "cls"),
    [
        (
            "deconvolution",
            "brg_deconv:avx2",
            "convolution",
            "brgemm_convolution_bwd_strided_t<avx2>",
        ),
        ("deconvolution", "brg_deconv:avx2", "convolution", "brgemm_convolution_fwd_t<avx2>"),
        ("deconvolution", "conv:any+jit:avx2", "convolution", "jit_avx2_convolution_bwd_data_t"),
        ("convolution", "ip:any+x64:gemm:jit", "inner_product", "gemm_inner_product_fwd_t<f32>"),
        ("convolution", "jit_uni_ncsp_convolution:conv", "matmul", "brgemm_matmul_t<avx2>"),
        ("rnn", "brgemm:avx2", "matmul", "brgemm_matmul_t<avx2>"),
        ("matmul", "brg_matmul:avx2", "reorder", "x64::brgemm_matmul_copy_reorder_t"),
    ],
)
def test_nested_implementations_survive(kept, outer, name, inner, cls):
    found, _ = kept({outer: [name]}, **ON_AVX2, min_cpu_isa="avx2", cpu_isa="avx2")
    assert cls in found[inner]


def test_a_class_that_shows_the_nested_name_stays_with_it(lists, tree):
    """From 3.8, an inner product that runs on a matmul is logged as `brg_matmul`."""
    cpu = [each for each in lists if each.engine == "cpu"]
    facts, borrower = classes.read_classes(tree.root, cpu), "gemm_inner_product_fwd_t"
    facts[borrower] = dataclasses.replace(facts[borrower], borrows_name=True)
    names = asked({"inner_product": ["brg_matmul:avx2"]})
    keeper = Keeper(
        resolution(primitives="inner_product", onednn="3.8", **names | {"recorded_with": "3.8.1"}),
        cpu,
        facts,
    )
    stay = (e for each in cpu if each.primitive == "inner_product" for e in keeper.kept(each))
    f32 = {classes.base_name(entry.cls) for entry in stay if {*entry.key} == {"forward", "f32"}}
    assert (f32, keeper.notes) == ({borrower, "ref_inner_product_fwd_t"}, ())


@pytest.mark.parametrize(
    "implementations",
    [
        {"convolution": ["jit:avx2", "quantum:avx9"]},
        {"deconvolution": ["conv:any+quantum:avx9"]},
        {"deconvolution": ["conv:any", "conv:any+jit:avx2"]},
        {"deconvolution": [], "convolution": ["jit:avx2"]},
    ],
)
def test_doubt_keeps_more_and_says_so(kept, implementations):
    found, notes = kept(implementations, **ON_AVX2, min_cpu_isa="avx2")
    assert found["convolution"] == kept({"convolution": []}, min_cpu_isa="avx2")[0]["convolution"]
    assert "convolution" in notes[0]


def test_a_primitive_without_names_is_whole_unless_only_trimmed_ones_want_it(kept):
    assert "gemm_f32_matmul_t" in kept(CNN | {"matmul": []})[0]["matmul"]
    assert "gemm_f32_matmul_t" in kept(CNN | {"sdpa": []})[0]["matmul"]


def test_an_empty_array_gets_its_terminator(tree):
    empty = ImplList.parse("src/gpu/gpu_reorder_list.cpp", "impl_list_item_t all[] = {};")
    assert trim([empty], resolution(), tree)[0][0].text == "impl_list_item_t all[] = {nullptr};"


def test_random_trims_only_cut_entries_and_keep_an_f32_fallback(lists, tree):
    rng = random.Random(6)
    facts = classes.read_classes(tree.root, lists)
    names = {}
    for each in lists:
        for entry in each.entries if each.engine == "cpu" else ():
            names.setdefault(each.primitive, set()).update(
                facts[classes.base_name(entry.cls)].names
            )

    def frame(each):
        return each.without(each.entries).text.split()

    for _ in range(12):
        chosen = {name: [rng.choice(sorted(names[name]))] for name in rng.sample(sorted(names), 8)}
        types = [dtype.name for dtype in rng.sample(catalog.DTYPES, 2)]
        trimmed, _ = trim(lists, resolution(dtypes=types, **asked(chosen)), tree)
        assert trimmed != lists
        served = set()
        for before, after in zip(lists, trimmed, strict=True):
            assert frame(after) == frame(before)
            assert after.engine == "cpu" or after == before or "gemm" in after.path
            in_order = iter((entry.key, entry.cls) for entry in before.entries)
            assert all((entry.key, entry.cls) in in_order for entry in after.entries)
            for entry in after.entries if after.engine == "cpu" else ():
                if re.match("ref_|simple_reorder", entry.cls) and dtypes.serves(entry, ["f32"]):
                    served.add(after.primitive)
        assert served == set(names)
