"""Build files as projects write them. Every option is taken, or is named in a note."""

import json
import random
import re
import textwrap
import tomllib

import pytest

from onednn_config.selection import presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.importers.flags import names
from onednn_config.selection.model import Selection
from onednn_config.util.errors import InputError

LRN = Selection(workload="inference", primitives=("lrn", "shuffle"), blas=True, threading="tbb")


@pytest.fixture
def imported(tmp_path):
    def run(text, encoding="utf-8", **flags):
        (tmp_path / "input").write_bytes(text.encode(encoding))
        return import_files([tmp_path / "input"], **flags)

    return run


FORMS = {
    "json on one line": '{"configurePresets":[{"cacheVariables":{"DNNL_CPU_RUNTIME":"TBB",'
    '"DNNL_ENABLE_PRIMITIVE":"LRN;SHUFFLE","DNNL_ENABLE_WORKLOAD":"INFERENCE"}}]}',
    "typed json": """{"cacheVariables": {"DNNL_CPU_RUNTIME": {"value": "TBB", "type": "STRING"},
        "DNNL_ENABLE_PRIMITIVE": {"type": "STRING", "value": "LRN;SHUFFLE"},
        "DNNL_ENABLE_WORKLOAD": "INFERENCE"}, "environment": {"ONEDNN_VERBOSE": "0"}}""",
    "json with comments": """// "DNNL_GPU_RUNTIME": "OCL"
        "DNNL_CPU_RUNTIME": {"type": "STRING", "value": "TBB"},
        "DNNL_ENABLE_PRIMITIVE":"LRN;SHUFFLE", "args": ["-DDNNL_ENABLE_WORKLOAD=INFERENCE"],""",
    "toml": """[tool.scikit-build.cmake]
        args = ["-D", "DNNL_CPU_RUNTIME=TBB"]
        define.DNNL_ENABLE_PRIMITIVE = ["LRN", "SHUFFLE"]
        define.DNNL_ENABLE_WORKLOAD = "INFERENCE"
        """,
    "yaml": """env:
          DNNL_CPU_RUNTIME: TBB
          ONEDNN_VERBOSE: 0
        run: cmake -DDNNL_ENABLE_PRIMITIVE="LRN;SHUFFLE" -DDNNL_ENABLE_WORKLOAD=INFERENCE""",
    "colours": "\x1b[1mcmake \x1b[0m-DDNNL_CPU_RUNTIME=\x1b[32mTBB\x1b[0m\n"
    "\x1b[36m-DDNNL_ENABLE_PRIMITIVE=LRN|SHUFFLE -DDNNL_ENABLE_WORKLOAD=INFERENCE\x1b[K",
    "typeset dashes": "cmake \u2014DDNNL_CPU_RUNTIME=TBB\u00a0\u2212DDNNL_ENABLE_WORKLOAD=INFERENCE"
    " \u2013DDNNL_ENABLE_PRIMITIVE='LRN;SHUFFLE'",
    "batch": """@REM -DDNNL_GPU_RUNTIME=OCL
        :: -DDNNL_ENABLE_PRIMITIVE_CPU_ISA=AVX2
        set "KEPT=LRN;SHUFFLE"
        set MODE=INFERENCE
        cmake -DDNNL_CPU_RUNTIME=TBB ^
          -DDNNL_ENABLE_PRIMITIVE="%KEPT%" -DDNNL_ENABLE_WORKLOAD=%MODE%""",
    "shell variables": """MODE=INFERENCE
ARGS="-DDNNL_ENABLE_WORKLOAD=$MODE -DDNNL_ENABLE_PRIMITIVE=LRN;SHUFFLE"
MKLDNN_CPU_RUNTIME=TBB""",
    "nix": """{ lib }: { cmakeFlags = with lib; [ (lib.cmakeFeature "DNNL_CPU_RUNTIME" "TBB")
        # (lib.cmakeFeature "DNNL_GPU_RUNTIME" "OCL")
        (lib.strings.cmakeOptionType "string" "DNNL_ENABLE_PRIMITIVE" "LRN;SHUFFLE")
        (cmakeFeature "DNNL_ENABLE_WORKLOAD"
            "INFERENCE") (cmakeBool "ONEDNN_BUILD_GRAPH" false) ]; }""",
    "bitbake": """PACKAGECONFIG ??= "tbb gpu"
        PACKAGECONFIG:append = " few"
        PACKAGECONFIG:remove = "gpu"
        PACKAGECONFIG[tbb] = "-DDNNL_CPU_RUNTIME=TBB,-DDNNL_CPU_RUNTIME=SEQ,tbb"
        PACKAGECONFIG[gpu] = "-DDNNL_GPU_RUNTIME=OCL, , ${HEADERS}"
        PACKAGECONFIG[few] = "-DDNNL_ENABLE_PRIMITIVE='LRN;SHUFFLE'"
        PACKAGECONFIG[train] = ",-DDNNL_ENABLE_WORKLOAD=INFERENCE \\
            ,python3"
        """,
    "a list separator": """set(kept LRN SHUFFLE)
        string(REPLACE ";" "^^" joined "${kept}")
        string(TOUPPER tbb runtime)
        ExternalProject_Add(x LIST_SEPARATOR ^^ CMAKE_ARGS -DDNNL_ENABLE_PRIMITIVE=${joined}
            -DDNNL_CPU_RUNTIME="${runtime}" -D DNNL_ENABLE_WORKLOAD:STRING=INFERENCE)""",
    "defines in cmake": """set(DNNL_CPU_RUNTIME TBB)
        set(BUILD_INFERENCE 1)
        set(BUILD_LRN ON)
        option(BUILD_SHUFFLE "or -DDNNL_GPU_RUNTIME=OCL" YES)
        set(BUILD_RNN FALSE)
        configure_file(${from}/dnnl_config.h.in out.h)""",
    "python": """\
        '''Not -DDNNL_GPU_RUNTIME=OCL'''
        kept = ["lrn"]
        kept.append("shuffle")
        runtime, mode = "x", "y"
        mode = "INFERENCE"
        args = ["cmake", f"-DDNNL_ENABLE_WORKLOAD={mode}"] + ["-DDNNL_CPU_RUNTIME=%s" % "TBB"]
        args += ["-DDNNL_ENABLE_PRIMITIVE=" + ";".join(kept).upper()]
        run(" ".join(args), env={"ONEDNN_VERBOSE": "0"})""",
    "a recipe": """\
        def generate(self):
            toolchain.variables["DNNL_CPU_RUNTIME"] = "TBB"
            self.define("DNNL_ENABLE_WORKLOAD", "INFERENCE")
            run("cmake -DDNNL_ENABLE_PRIMITIVE='{}' ..".format("LRN;SHUFFLE"))""",
    "starlark": """cmake(name = "x", cache_entries = {"DNNL_CPU_RUNTIME": "TBB",
        "DNNL_ENABLE_PRIMITIVE": "LRN;SHUFFLE", "DNNL_ENABLE_WORKLOAD": "INFERENCE"})""",
    "rust": """let mut config = cmake::Config::new("x");
        /* config.define("DNNL_GPU_RUNTIME", "OCL"); */
        config.define("DNNL_CPU_RUNTIME", "TBB"); // -DDNNL_ENABLE_PRIMITIVE_CPU_ISA=AVX2
        config.define(
            "DNNL_ENABLE_PRIMITIVE",
            "LRN;SHUFFLE",
        ).define("DNNL_ENABLE_WORKLOAD", "INFERENCE");""",
    "cmake's output": """-- DNNL compat: set DNNL_CPU_RUNTIME to ONEDNN_CPU_RUNTIME with value `TBB`
        12:00 -- Enabled workload: INFERENCE
        12:00 -- Enabled primitives: LRN;SHUFFLE
        12:00 -- Enabled primitive GPU ISA: ALL""",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_however_it_is_saved(imported, form):
    text = FORMS[form]
    assert imported(text).selection == LRN
    assert imported(text.replace("\n", "\r\n"), "utf-16").selection == LRN
    assert imported(textwrap.indent(f"\n{text}\n\n", "    "), "utf-8-sig").selection == LRN
    assert imported(text.replace(" ", "\u00a0")).selection == LRN


def test_json_that_is_not_quite_json(imported):
    assert imported(FORMS["typed json"][:-1] + ",}").selection == LRN
    assert imported(f"```json\n{FORMS['json on one line']}\n```").selection == LRN


REST = "-DDNNL_ENABLE_WORKLOAD=INFERENCE"


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"cmake -DDNNL_CPU_RUNTIME={value} {REST}"
            for value in (
                *("$(pick A B)", "`pick`", "$RT", '"${RT:-TBB}"', "%RT%", "!RT!", "@RT@"),
                *("${{ matrix.rt }}", "{{ rt }}", "$env:RT", "%{rt}", "'$RT'", ""),
            )
        ),
        f'set(DNNL_CPU_RUNTIME "${{PARENT}}")\nlist(APPEND args {REST})',
        f"set(rt TBB)\nstring(REGEX MATCH a rt b)\nx(-DDNNL_CPU_RUNTIME=${{rt}} {REST})",
        f"x(-DDNNL_CPU_RUNTIME=$<IF:a,TBB,SEQ> {REST})",
        f"def f(rt):\n  return ['-DDNNL_CPU_RUNTIME=' + rt, '{REST}']",
        f"x = ['-DDNNL_CPU_RUNTIME=' + ('TBB' if a else 'SEQ'), '{REST}']",
        f'let a = ["-DDNNL_CPU_RUNTIME=" + rt, "{REST}"];',
        f'let a = b.define("DNNL_CPU_RUNTIME", rt).arg("{REST}");',
        '{"DNNL_CPU_RUNTIME": "$env{RT}", "DNNL_ENABLE_WORKLOAD": "INFERENCE"}',
    ],
)
def test_a_computed_value_is_a_note_and_a_flag_supplies_it(imported, text):
    result = imported(text)
    assert result.selection == Selection(workload="inference")
    (note,) = result.notes
    assert "DNNL_CPU_RUNTIME" in note and "--threading" in note
    assert imported(text, threading="tbb").selection.threading == "tbb"


@pytest.mark.parametrize(
    "value", ["`cat kept`", '"SUM;$(cat kept)"', "$KEPT", "SUM;`cat kept`", '"SUM;" + more']
)
def test_a_list_that_is_partly_known_is_not_taken_for_the_whole(imported, value):
    flag = f"-DDNNL_ENABLE_PRIMITIVE={value}"
    if "+" in value:
        flag = flag.replace('="', "=").replace("-D", '"-D')
    result = imported(f"cmake {REST} {flag}")
    assert result.selection == Selection(workload="inference")
    assert "--primitives" in result.notes[0]
    assert imported(f"cmake {flag}", primitives="lrn").selection.primitives == ("lrn",)


@pytest.mark.parametrize(
    "text",
    [
        "if(A)\nset(rt SEQ)\nelse()\nset(rt TBB)\nendif()\nset(DNNL_CPU_RUNTIME ${rt})",
        "if(A)\nset(DNNL_CPU_RUNTIME TBB)\nendif()",
        "x(-DDNNL_CPU_RUNTIME=NONE)\nset(MKLDNN_CPU_RUNTIME TBB)",
        "if a; then RT=SEQ; else RT=TBB; fi; cmake -DDNNL_CPU_RUNTIME=$RT",
        'a = {"x": "#define DNNL_CPU_RUNTIME DNNL_RUNTIME_SEQ"}\n'
        'b = {"x": "#define DNNL_CPU_RUNTIME DNNL_RUNTIME_TBB"}',
        json.dumps([{"DNNL_CPU_RUNTIME": "SEQ"}, {"DNNL_CPU_RUNTIME": "TBB"}]),
    ],
)
def test_a_choice_between_variants_is_noted(imported, text):
    result = imported(text)
    assert result.selection == Selection(threading="tbb")
    assert ["CPU_RUNTIME" in note for note in result.notes] == [True]


@pytest.mark.parametrize(
    ("text", "variable"),
    [
        ('.define("DNNL_CPU_RUNTIME", if fast { "TBB" } else { "SEQ" })', None),
        ('.define("DNNL_CPU_RUNTIME", match os { _ => "TBB" })', None),
        ('define("DNNL_CPU_RUNTIME", fast ? "TBB" : "SEQ")', None),
        ('.define("DNNL_CPU_RUNTIME", runtime )', "runtime"),
        ('(lib.cmakeFeature "DNNL_CPU_RUNTIME" (if fast then "TBB" else "SEQ"))', None),
        ('(lib.cmakeFeature "DNNL_CPU_RUNTIME" runtime)', "runtime"),
        ('(lib.cmakeFeature "DNNL_CPU_RUNTIME" "${runtime}")', "runtime"),
    ],
)
def test_only_a_variable_is_called_one(imported, text, variable):
    result = imported(f"{{ {text}\n{REST}")
    assert result.selection == Selection(workload="inference")
    assert (f"the variable {variable}," if variable else "is computed") in result.notes[0]


@pytest.mark.parametrize(
    "features",
    [
        'PACKAGECONFIG ?= ""\nPACKAGECONFIG:append:x86-64 = " tbb"',
        """PACKAGECONFIG = "${@bb.utils.filter('DISTRO_FEATURES', 'tbb', d)}\"""",
    ],
)
def test_a_recipes_feature_under_a_condition_is_noted(imported, features):
    result = imported(f'{features}\nPACKAGECONFIG[tbb] = "-DDNNL_CPU_RUNTIME=TBB,,tbb"\n')
    assert result.selection.threading == "tbb"
    assert result.notes[0].endswith("count as on: tbb.")


def test_a_headers_switches(imported):
    result = imported(
        "#define DNNL_GPU_VENDOR DNNL_VENDOR_NONE\n#define DNNL_EXPERIMENTAL_PROFILING\n"
        "/* #undef DNNL_EXPERIMENTAL */\n/* #undef ONEDNN_BUILD_GRAPH */\n#define DNNL_API x\n"
        "#define BUILD_PRIMITIVE_ALL 1\n#define BUILD_AVX2 1\n#define BUILD_AVX2 0\n"
    )
    options = (("ONEDNN_EXPERIMENTAL_PROFILING", "ON"),)
    assert result.selection == Selection(graph=False, options=options)
    assert [note.split()[-1] for note in result.notes] == ["BUILD_AVX2.", f"{options[0][0]}."]


def test_a_projects_own_names_stay_out(imported):
    result = imported("set(DNNL_URL x)\nset(BUILD_SUM ON)\nset(DNNL_ENABLE_WORKLOAD INFERENCE)")
    assert result.selection == Selection(workload="inference")
    assert [note.split()[-1] for note in result.notes] == ["BUILD_SUM.", "DNNL_URL."]
    with pytest.raises(InputError, match="nothing to import"):
        imported("set(DNNL_URL x)")
    with pytest.raises(InputError, match="mentions DNNL_CPU_RUNTIME"):
        imported("# set(DNNL_CPU_RUNTIME TBB)")


def test_other_platforms(imported):
    result = imported("-DDNNL_TARGET_ARCH=X64 -DDNNL_TARGET_ARCH=RV64 -DDNNL_AARCH64_USE_ACL=ON")
    assert result.selection == Selection()
    assert "RV64 or X64" in result.notes[0] and "USE_ACL" in result.notes[1]
    cuda = "-DDNNL_GPU_RUNTIME=SYCL -DDNNL_GPU_VENDOR=nvidia"
    with pytest.raises(InputError, match="only Intel GPUs"):
        imported(cuda)
    assert imported(cuda, gpu_isa="none").selection == Selection()
    assert imported("-DDNNL_GPU_RUNTIME=OCL -DDNNL_GPU_VENDOR=INTEL").notes == ()
    assert "computed" in imported("-DDNNL_GPU_RUNTIME=OCL -DDNNL_GPU_VENDOR=@V@").notes[0]


def test_an_empty_list_and_no_gpu_isa(imported):
    result = imported('-DDNNL_ENABLE_PRIMITIVE=""')
    assert result.selection == Selection(primitives=("reorder",), blas=True)
    result = imported("-DDNNL_ENABLE_PRIMITIVE_GPU_ISA=none")
    assert (result.selection, result.notes) == (Selection(), ())


WRAPPERS = (
    *("cmake -D{}={} .", "set({} {})", '"{}": "{}",', "export {}={}", "# {} {}", "#define {} {}"),
    *("x.define('{}', '{}')", "if({} STREQUAL {})", "{} := {}", "rem {}={}", "<{}>{}</x>"),
    *("f(['-D{}={}'])", "{}:STRING={}", "opts.{} = {}", "-U{} {}", '(cmakeBool "{}" {})'),
)
EFFECTS = {
    ("ENABLE_WORKLOAD", "INFERENCE"): lambda s: s.workload == "inference",
    ("CPU_RUNTIME", "TBB"): lambda s: s.threading == "tbb",
    ("ENABLE_PRIMITIVE", "LRN"): lambda s: "lrn" in (s.primitives or ()),
    ("ENABLE_GEMM_KERNELS_ISA", "AVX2"): lambda s: s.gemm == "avx2",
    ("GPU_RUNTIME", "OCL"): lambda s: s.gpu_isa == ("all",),
    ("BUILD_GRAPH", "OFF"): lambda s: not s.graph and (s.primitives or s.graph is False),
    ("ENABLE_ITT_TASKS", "OFF"): lambda s: ("ONEDNN_ENABLE_ITT_TASKS", "OFF") in s.options,
    ("LIBRARY_TYPE", "STATIC"): lambda s: False,
    ("TARGET_ARCH", "AARCH64"): lambda s: s.target == "linux-aarch64",
}


def test_every_mention_is_taken_or_named(imported):
    chance = random.Random(14)
    taken = named = 0
    for _ in range(500):
        chosen = chance.sample(list(EFFECTS), chance.randint(1, 4))
        wrappers = chance.sample(WRAPPERS, chance.randint(1, 2))
        text = chance.choice(["\n", "\r\n", "\n  "]).join(
            chance.choice(wrappers).format(chance.choice(["DNNL_", "ONEDNN_"]) + name, value)
            for name, value in chosen
        )
        try:
            result = imported(text)
        except InputError as error:
            assert any(name in error.cause for name, _ in chosen), text
            continue
        for name, value in chosen:
            if EFFECTS[name, value](result.selection):
                taken += 1
            else:
                assert re.search(rf"_{name}\b", " ".join(result.notes)), text
                named += 1
    assert min(taken, named) > 100


def test_the_table_has_every_option_of_the_default_release(tree, imported):
    text = (tree.root / "cmake/options.cmake").read_text()
    declared = re.findall(r"(?:option\(|set\((?=\w+\s+\S+\s+CACHE))((?:ONEDNN|DNNL)_\w+)", text)
    assert len(declared) > 30
    assert [name for name in declared if not names.is_option(name)] == []


def test_limits(imported):
    with pytest.raises(InputError, match="expand to over"):
        imported(f"set(a {'x' * 15000})\nset(DNNL_VERBOSE ON)\n" + "x(${a})\n" * 600)
    nested = "[" * 5000 + f'"{REST}"' + "]" * 5000
    assert imported(nested.replace("[", "[ ")).selection == Selection(workload="inference")


def test_the_command_takes_flags_and_writes_notes_into_the_preset(cli, tmp_path):
    text = f"cmake -DDNNL_CPU_RUNTIME=$RT -DDNNL_ENABLE_PRIMITIVE=LRN {REST}"
    flags = ("--threading", "tbb", "--with", "shuffle", "--option", "VERBOSE=OFF")
    done = cli("import", "-", *flags, input=text)
    assert done.stderr.startswith("note: ") and done.stdout.startswith("# import note: ")
    assert "DNNL_CPU_RUNTIME" in done.stdout.splitlines()[0]
    preset = tomllib.loads(done.stdout)
    assert (preset["primitives"], preset["cpu"]) == (["lrn", "shuffle"], {"threading": "tbb"})
    assert preset["options"] == {"ONEDNN_VERBOSE": "OFF"}

    out = tmp_path / "mine.toml"
    out.write_text("# note: mine\nworkload = 'training'\n")
    for _ in range(2):
        cli("import", "-", "--out", out, input=text)
        assert out.read_text().count("DNNL_CPU_RUNTIME") == 1
    cli("import", "-", "--out", out, input=REST)
    assert out.read_text().startswith("# note: mine\n")
    assert presets.load(out) == Selection(workload="inference")


SHARED = {
    "aarch64-trim.log": ("inference convolution softmax threadpool", "AArch64"),
    "batch-variables.bat": ("inference tbb", ""),
    "bazel-variants.BUILD": ("training EXPERIMENTAL_SPARSE", "CPU_RUNTIME BUILD_GRAPH"),
    "build-defines-in-cmake.cmake": ("inference pooling tbb", ""),
    "cargo-build.rs": ("inference pooling reorder", ""),
    "coloured.log": ("inference matmul reorder", ""),
    "configure-output.log": ("inference pooling reorder avx2", ""),
    "ebuild-substitution.sh": ("inference matmul", "CPU_RUNTIME"),
    "empty-list.sh": ("inference reorder", "BLAS"),
    "foreign-arch-branch.cmake": ("training matmul reorder", "X64 AARCH64"),
    "gpu-isa-none.sh": ("training", ""),
    "header-experimental.h": (
        "inference matmul reorder EXPERIMENTAL_SPARSE EXPERIMENTAL_UKERNEL",
        "",
    ),
    "list-separator.cmake": ("inference matmul reorder", ""),
    "nix-helpers.nix": ("training matmul reorder tbb", ""),
    "note-rust-if.rs": ("training sequential", "WORKLOAD computed"),
    "packageconfig.bb": ("training sequential all", ""),
    "own-variables.cmake": ("training matmul reorder", "DNNL_TAG ONEDNN_FOUND"),
    "pasted-dash.txt": ("inference matmul reorder", ""),
    "presets-one-line.json": ("inference matmul reorder", ""),
    "presets-typed.json": ("inference matmul reorder", ""),
    "python-concatenation.py": ("training matmul reorder sequential", ""),
    "rem-comment.bat": ("inference matmul reorder", ""),
    "runtime-from-parent.cmake": ("inference convolution pooling reorder", "CPU_RUNTIME"),
    "sycl-gpu.log": ("inference matmul none xehpg", "SYCL"),
    "two-builds.cmake": ("training all ARCH_OPT_FLAGS EXPERIMENTAL_UKERNEL", "CPU_RUNTIME SYCL"),
}


@pytest.mark.parametrize("name", SHARED)
def test_the_shared_samples(shared, name):
    text = (shared / "imports" / name).read_text()
    result = import_files([shared / "imports" / name], trim="trim" in name)
    got = result.selection
    options = [option.removeprefix("ONEDNN_") for option, _ in got.options]
    unusual = {got.threading, got.cpu_isa} - {"openmp", "all"}
    summary = [got.workload, *(got.primitives or ()), *unusual, *got.gpu_isa, *options]
    assert " ".join(summary) == SHARED[name][0], text
    is_arm = name.startswith("aarch64")
    kept = {"convolution": ("gemm:acl",), "softmax": ("ref:any",)} if is_arm else {}
    assert (dict(got.implementations), got.target) == (kept, "linux-aarch64" if is_arm else None)
    assert all(word in " ".join(result.notes) for word in SHARED[name][1].split())
