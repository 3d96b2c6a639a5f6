import random
from dataclasses import replace

import pytest

from onednn_config.selection import choices, formats, presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError


@pytest.fixture
def imported(tmp_path):
    def run(*texts, **options):
        files = [tmp_path / f"flags{index}.txt" for index in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text.encode())
        return import_files(files, **options)

    return run


SAME_FLAGS = r"""
cmake .. -DONEDNN_ENABLE_PRIMITIVE="MATMUL;REORDER" -DONEDNN_ENABLE_WORKLOAD=INFERENCE && make
---
cmake '-Ddnnl_enable_primitive=matmul;Reorder' -D dnnl_enable_workload:STRING=inference; make
---
# Don't use -DDNNL_ENABLE_PRIMITIVE=RNN
RUN ONEDNN_VERBOSE=1 cmake -DCMAKE_BUILD_TYPE=Release \
  -DDNNL_ENABLE_PRIMITIVE=MATMUL\;REORDER \
  -D \
  "DNNL_ENABLE_WORKLOAD=INFERENCE"  # -DDNNL_CPU_RUNTIME=SEQ
---
12:00:01 + cmake -DDNNL_ENABLE_PRIMITIVE=MATMUL;REORDER -DDNNL_ENABLE_WORKLOAD=INFERENCE
---
CMAKE_ARGS="-DDNNL_ENABLE_PRIMITIVE='MATMUL;REORDER' -DDNNL_ENABLE_WORKLOAD=INFERENCE" pip "x"
---
sh -c 'cmake -DDNNL_ENABLE_PRIMITIVE="MATMUL\;REORDER" -DDNNL_ENABLE_WORKLOAD=INFERENCE'
---
KEPT="MATMUL;REORDER"
cmake -DDNNL_ENABLE_PRIMITIVE="$KEPT" -DDNNL_ENABLE_WORKLOAD=INFERENCE -DDNNL_DIR=$HOME
---
args = ["-DDNNL_ENABLE_PRIMITIVE=MATMUL;REORDER","-DDNNL_ENABLE_WORKLOAD=INFERENCE"]
---
cmake -DDNNL_ENABLE_PRIMITIVE=“MATMUL;REORDER” -DDNNL_ENABLE_WORKLOAD=INFERENCE
---
set(ONEDNN_ENABLE_PRIMITIVE "MATMUL;REORDER" CACHE STRING "kept (for now)" FORCE)
SET (dnnl_enable_workload inference)
#[[
set(ONEDNN_ENABLE_PRIMITIVE RNN)
]]
---
set(DNNL_ENABLE_PRIMITIVE
    MATMUL  # not RNN
)
list(APPEND DNNL_ENABLE_PRIMITIVE REORDER)
set(mode "INFERENCE")
set(DNNL_ENABLE_WORKLOAD ${mode} PARENT_SCOPE)
---
ExternalProject_Add(dnnl CMAKE_ARGS
    "-DDNNL_ENABLE_PRIMITIVE=MATMUL$<SEMICOLON>REORDER" -DDNNL_ENABLE_WORKLOAD=INFERENCE)
---
list(APPEND ONEDNN_ARGS -DDNNL_ENABLE_PRIMITIVE=MATMUL\\;REORDER -DDNNL_ENABLE_WORKLOAD=INFERENCE)
---
{"cacheVariables": {"DNNL_ENABLE_PRIMITIVE": "MATMUL;REORDER", "DNNL_ENABLE_WORKLOAD": "INFERENCE"}}
---
//Such as -DDNNL_ENABLE_PRIMITIVE=RNN
DNNL_ENABLE_PRIMITIVE:STRING=MATMUL;REORDER
ONEDNN_ENABLE_PRIMITIVE:UNINITIALIZED=RNN
DNNL_ENABLE_WORKLOAD:STRING=INFERENCE
DNNL_ENABLE_PRIMITIVE_GPU_ISA:STRING=ALL
DNNL_GPU_RUNTIME:STRING=NONE
DNNL_VERBOSE:BOOL=ON
DNNL_TEST_SET:STRING=CI
ONEDNN_BUILD_GRAPH:BOOL=OFF
oneDNN_SOURCE_DIR:STATIC=/src
---
sources = glob(["src/common/*.cpp"])
substitutions = {
    "#cmakedefine DNNL_EXPERIMENTAL": "/* #undef DNNL_EXPERIMENTAL */",
    "#cmakedefine01 BUILD_INFERENCE": "#define BUILD_INFERENCE 1",
    "#cmakedefine01 BUILD_MATMUL": "#define BUILD_MATMUL 1",
    "#cmakedefine01 BUILD_REORDER": "#define BUILD_REORDER 1",
    "#cmakedefine01 BUILD_RNN": "#define BUILD_RNN 0",
    # "#cmakedefine01 BUILD_SUM": "#define BUILD_SUM 1",
}
"""
FORMS = SAME_FLAGS.split("---")


@pytest.mark.parametrize("text", FORMS, ids=range(len(FORMS)))
def test_every_form(imported, text):
    expected = Selection(workload="inference", primitives=("matmul", "reorder"), blas=True)
    assert imported(text).selection == expected
    assert imported("\ufeff" + text.lstrip().replace("\n", "\r\n")).selection == expected


def test_flags_list_primitives_exactly(imported):
    result = imported("-DDNNL_ENABLE_PRIMITIVE=DECONVOLUTION\\;SUM")
    assert set(resolve(result.selection).primitives) == {
        *("deconvolution", "sum"),
        *("convolution", "reorder"),
    }
    assert result.selection.without == ("matmul", "inner_product")
    assert [note.split()[0] for note in result.notes] == ["convolution", "reorder"]


def test_engines_and_other_options(imported):
    result = imported(
        "-DDNNL_CPU_RUNTIME=TBB -DDNNL_ENABLE_PRIMITIVE_CPU_ISA='AVX512;SSE41' "
        "-DONEDNN_ENABLE_GEMM_KERNELS_ISA=avx2 -DDNNL_GPU_RUNTIME=SYCL -DONEDNN_BUILD_GRAPH=false "
        "-DDNNL_ENABLE_PRIMITIVE_GPU_ISA='XE2;XE3P' -DDNNL_VERBOSE=OFF -DDNNL_LIBRARY_TYPE=STATIC"
    )
    assert result.selection == Selection(
        onednn=releases.NEWEST,
        cpu_isa="avx512",
        gemm="avx2",
        gpu_isa=("xe2", "xe3p"),
        gpu_runtime="sycl",
        threading="tbb",
        graph=False,
        options=(("ONEDNN_VERBOSE", "OFF"),),
    )
    assert all(word in " ".join(result.notes) for word in ("--static", "SYCL", "xe3p"))


def test_a_cache_gives_only_options_that_were_changed(imported):
    cache = "DNNL_VERBOSE:BOOL=OFF\nDNNL_ENABLE_ITT_TASKS:BOOL=ON\nDNNL_EXPERIMENTAL:BOOL=OFF\n"
    assert imported(cache).selection == Selection(options=(("ONEDNN_VERBOSE", "OFF"),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-DDNNL_ENABLE_PRIMITIVE=MATMULL", "Did you mean 'matmul'"),
        ("-DDNNL_GPU_RUNTIME=SYCL -DDNNL_GPU_VENDOR=AMD", "only Intel GPUs"),
        ("-DDNNL_ENABLE_WORKLOAD=BOTH", "unknown workload"),
        ("-DDNNL_CPU_RUNTIME=NONE", "no engine"),
        ("set(DNNL_ENABLE_PRIMITIVE ${KEPT})", "variable KEPT"),
        ('set(DNNL_ENABLE_PRIMITIVE "MATMUL;REO', "not closed"),
        ("set(a x)\n" + "set(a ${a}${a})\n" * 99 + "set(DNNL_ENABLE_PRIMITIVE ${a})", "variable a"),
        ("-DDNNL_ENABLE_PRIMITIVE=" + "SUM;" * 9000, "characters long"),
        ("ONEDNN_VERBOSE=1 ./program\ncmake -DFOO=1", "nothing to import"),
    ],
    ids=range(9),
)
def test_bad_flags(imported, text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


def test_scrambled_flags_are_read_or_refused(imported):
    chance = random.Random(2)
    outcomes = set()
    for _ in range(400):
        text = list(chance.choice(FORMS))
        for _ in range(chance.randrange(1, 4)):
            text[chance.randrange(len(text))] = chance.choice(["", *"\"'\\()#$ {};\n=\0é"])
        try:
            outcomes.add(bool(resolve(imported("".join(text)).selection)))
        except InputError as error:
            outcomes.add(False)
            assert error.hint
    assert outcomes == {True, False}


def test_a_header_names_a_release_only_if_the_default_lacks_a_define(imported):
    for release, asked in (("3.4.2", None), ("3.9.2", None), ("3.12.3", "3.13.4")):
        header = formats.render(resolve(Selection(onednn=release)), "header")
        assert imported(header).selection.onednn == asked


def random_release(chance):
    return chance.choice([None, chance.choice(releases.PINNED)])


def random_resolution(chance, release):
    def some(among, most):
        names = [c.name for c in among if releases.named(release or catalog.DEFAULT_RELEASE).has(c)]
        return chance.sample(names, chance.randint(1, min(most, len(names))))

    def rarely(value):
        return value if chance.random() < 0.3 else None

    texts = ["-O2 -DA=1", 'a "b" \\ ${c} @d@ #e', "it's", "'quoted'", "x;y", " (é) ", "a,", ""]
    said = {
        "description": rarely(chance.choice([*texts, "two\nlines", "#define BUILD_SUM 1"])),
        "onednn": release,
        "workload": some(catalog.WORKLOADS, 1)[0],
        "primitives": chance.choice([None, *(some(catalog.PRIMITIVES, n) for n in (1, 4, 21))]),
        "without": rarely(some(catalog.PRIMITIVES, 3)),
        "cpu_isa": rarely(chance.choice(["none", *some(catalog.CPU_ISAS, 2)])),
        "gemm": rarely(chance.choice(["none", *some(catalog.GEMM_ISAS, 2)])),
        "gpu_isa": chance.choice([None, None, "all", some(catalog.GPU_ISAS, 3)]),
        "threading": rarely(some(catalog.THREADING, 1)[0]),
        "dtypes": rarely(some(catalog.DTYPES, 3)),
        "graph": rarely(chance.random() < 0.5),
        "blas": rarely(chance.random() < 0.5),
        "exports": rarely("all"),
        "options": rarely({"VERBOSE": False, "ARCH_OPT_FLAGS": chance.choice(texts)}),
        "implementations": rarely({"matmul": ["brg_matmul:avx2", "gemm:jit"]}),
    }
    try:
        return resolve(choices.apply(Selection(), said))
    except InputError:
        return random_resolution(chance, release)


def test_exports_import_back(imported):
    chance = random.Random(3)
    shipped = [resolve(presets.load(name)) for name in presets.shipped()]
    made = [random_resolution(chance, random_release(chance)) for _ in range(200)]
    for resolution in [*shipped, *made]:
        selection = resolution.selection
        for format in ("cmake", "bazel"):
            result = imported(formats.render(resolution, format))
            assert result.selection == selection, format
        args = formats.render(resolution, "args")
        back = resolve(imported(args, onednn=selection.onednn).selection)
        assert (back.defines, back.cmake) == (resolution.defines, resolution.cmake), args
        assert back.blas == back.has_cpu
        if resolution.has_cpu:  # A header does not say that the CPU engine is off.
            header = formats.render(resolution, "header")
            back = resolve(imported(header, onednn=selection.onednn).selection)
            assert back.defines == resolution.defines, selection


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [
        ("cmake", 'MATMUL;REORDER"', 'MATMUL;REORDER;LRN"'),
        ("cmake", 'ONEDNN_ENABLE_PRIMITIVE "', 'ONEDNN_ENABLE_PRIMITIVE "LRN;'),
        ("cmake", 'DNNL_ENABLE_PRIMITIVE "', 'DNNL_ENABLE_PRIMITIVE "LRN;'),
        ("bazel", "#define BUILD_LRN 0", "#define BUILD_LRN 1"),
    ],
)
def test_edited_flags_win(imported, format, old, new):
    selection = Selection(primitives=("matmul",), dtypes=("f32",))
    text = formats.render(resolve(selection), format)
    result = imported(text.replace(old, new))
    assert result.selection == Selection(primitives=("matmul", "lrn", "reorder"), blas=True)
    assert any("edited after the export" in note for note in result.notes)


def test_broken_comments_leave_the_flags(imported):
    selection = Selection(primitives=("lrn",), dtypes=("f32",))
    result = imported(formats.render(resolve(selection), "cmake").replace('"f32"]', ""))
    assert result.selection == replace(selection, dtypes=None, blas=True)
    assert "ignored" in result.notes[0]


def test_a_merge_serves_each_input(imported):
    chance = random.Random(4)
    for _ in range(50):
        release = random_release(chance)
        parts = [random_resolution(chance, release) for _ in range(2)]
        whole = resolve(imported(*(formats.render(part, "cmake") for part in parts)).selection)
        for part in parts:
            assert part.primitives.keys() <= whole.primitives.keys()
            assert set(part.gpu_isa) <= set(whole.gpu_isa)
            is_noted = any(note.startswith("The Graph API is off") for note in whole.notes)
            assert (whole.graph or is_noted or not part.graph) and whole.blas >= part.blas
            assert whole.macros["REG_BWD_PK"] >= part.macros["REG_BWD_PK"]
            if part.has_cpu:
                assert whole.has_cpu
                steps = map(whole.release.macro, catalog.CPU_ISAS)
                assert all(whole.macros.get(m, True) >= part.macros.get(m, False) for m in steps)
                assert whole.dtypes is None or set(part.dtypes) <= set(whole.dtypes)
