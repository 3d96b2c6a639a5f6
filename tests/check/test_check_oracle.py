"""The resolver and pcpp against the compiler's own preprocessor."""

import random
import re
import subprocess

import pytest

from onednn_config import check
from onednn_config.check import config_header, scanner
from onednn_config.selection import choices
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, cpp, releases
from onednn_config.util import paths
from onednn_config.util.errors import InputError

HEADERS = ("src/common/impl_registration.hpp", "src/cpu/platform.hpp")
BATCH = 500


def random_resolutions(seed, count):
    rng = random.Random(seed)

    def some(table, most):
        names = [c.name for c in table if releases.named(catalog.DEFAULT_RELEASE).has(c)]
        return rng.sample(names, rng.randint(1, min(most, len(names))))

    while count:
        said = {
            "workload": rng.choice(catalog.WORKLOADS).name,
            "primitives": rng.choice(["all", *(some(catalog.PRIMITIVES, n) for n in (2, 5, 99))]),
            "cpu_isa": rng.choice(["all", "none", *(isa.name for isa in catalog.CPU_ISAS)]),
            "gpu_isa": rng.choice(["all", "none", some(catalog.GPU_ISAS, 4)]),
            "gemm": rng.choice(["all", "none", *(isa.name for isa in catalog.GEMM_ISAS)]),
            "without": rng.choice([[], some(catalog.PRIMITIVES, 2)]),
        }
        try:
            resolution = resolve(choices.apply(Selection(), said))
        except InputError:
            continue
        count -= 1
        yield resolution


def gxx(source, *flags):
    command = ["g++", "-E", "-P", "-x", "c++", "-std=c++11", *map(str, flags), "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


def macros_by_gxx(tree, resolutions, folder):
    """One run for them all: each selection undefines the last one's macros and includes anew."""
    for stub in ("oneapi/dnnl/dnnl_config.h", "common/c_types_map.hpp"):
        (folder / stub).parent.mkdir(parents=True, exist_ok=True)
        (folder / stub).touch()
    text = "".join((tree.root / name).read_text() for name in HEADERS)
    reset = [f"#undef {name}" for name in set(re.findall(r"^#define (\w+)", text, re.MULTILINE))]
    macros = sorted(set(re.findall(r"^#define (REG_\w+)", text, re.MULTILINE)))
    lines = []
    for number, resolution in enumerate(resolutions):
        lines += reset
        lines += (f"#undef {n}\n#define {n} {v}" for n, v in resolution.defines.items())
        lines += (f'#include "{tree.root / name}"' for name in HEADERS)
        lines += (f"{macro}(kept_{number}_{macro})" for macro in macros)
    kept = set(
        re.findall(r"kept_\w+", gxx("\n".join(lines), "-I", folder, "-I", tree.root / "src"))
    )
    return [{m: f"kept_{n}_{m}" in kept for m in macros} for n in range(len(resolutions))]


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.long)])
def test_random_selections_agree_with_gxx(tree, tmp_path, count):
    headers = {name: cpp.read(tree.root / name) for name in HEADERS}
    resolutions = list(random_resolutions(seed=count, count=count))
    assert len({tuple(each.macros.values()) for each in resolutions}) > count / 3
    for start in range(0, count, BATCH):
        batch = resolutions[start : start + BATCH]
        for resolution, by_gxx in zip(batch, macros_by_gxx(tree, batch, tmp_path), strict=True):
            assert resolution.macros == by_gxx, resolution.selection
            defines = {name: str(value) for name, value in resolution.defines.items()}
            by_pcpp = scanner.scan(defines | {"DNNL_X64": "1"}, headers, {})
            assert (by_pcpp.macros, by_pcpp.errors) == (by_gxx, []), resolution.selection


MACRO_HEADERS = {
    *HEADERS,
    "src/common/z_magic.hpp",
    "src/cpu/cpu_engine.hpp",
    "src/cpu/reorder/cpu_reorder.hpp",
    "src/gpu/gpu_impl_list.hpp",
}


@pytest.mark.parametrize(
    "said",
    [
        {"gpu_isa": "all", "options": {"ONEDNN_EXPERIMENTAL_SPARSE": "ON"}},
        {"primitives": "deconv,sum", "workload": "inference", "cpu_isa": "avx2"},
        {"primitives": "rnn,pool,lnorm", "cpu_isa": "sse41"},
        {"primitives": "sdpa,conv", "workload": "inference", "cpu_isa": "none", "gpu_isa": "xe2"},
    ],
)
def test_every_list_is_token_for_token_what_gxx_sees(tree, tmp_path, monkeypatch, said):
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "cache"))
    resolution = resolve(choices.apply(Selection(), said))
    report = check.check_tree(resolution, tree)
    report.require()

    # Headers that only declare classes become one marker each, which shows that they are included.
    for name in (*MACRO_HEADERS, *(each.path for each in report.lists)):
        for included in re.findall(r'#include ["<](.+)[">]', (tree.root / name).read_text()):
            if f"src/{included}" not in MACRO_HEADERS:
                (tmp_path / included).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / included).write_text(f'"{included}"\n')
    template = (tree.root / config_header.TEMPLATE).read_text()
    (tmp_path / "oneapi/dnnl/dnnl_config.h").write_text(config_header.render(template, resolution))

    def tokens(texts):
        unit = "\n".join(['#include "common/z_magic.hpp"', *texts])
        output = gxx(unit, "-I", tmp_path, "-I", tree.root / "src", "-DDNNL_X64=1")
        return re.findall(r"\w+|\S", output)

    # This entry runs on AVX2 too, and is the only one that is not read as upstream lists it.
    depthwise = "CPU_INSTANCE_AVX512(brdgmm_dw_", "CPU_INSTANCE_AVX2(brdgmm_dw_"
    texts = ((tree.root / each.path).read_text() for each in report.lists)
    originals = tokens(text.replace(*depthwise) for text in texts)
    assert tokens(each.text for each in report.lists) == originals
    registered = sum(word.endswith("type_deduction_helper_t") for word in originals)
    assert sum(len(each.entries) for each in report.lists) == registered > 0


@pytest.mark.parametrize("top", ["sse41", "avx2", "avx512"])
def test_a_ceiling_loses_only_entries_that_name_a_higher_isa(any_tree, top):
    """An entry that names no ISA may choose its ISA at run time, and so serve a kept CPU."""

    def classes(cpu_isa):
        said = {"onednn": any_tree.version, "primitives": "all", "cpu_isa": cpu_isa}
        report = check.check_tree(resolve(choices.apply(Selection(), said)), any_tree)
        return {entry.cls for each in report.lists for entry in each.entries}

    higher = {"sse41": "avx|brdgmm_dw", "avx2": "avx512|avx10|amx", "avx512": "amx|avx10_2"}[top]
    lost = classes("all") - classes(top)
    # These classes name no ISA, but refuse any CPU without AVX-512, or without AMX.
    known = "gemm_bf16|brgemm_convolution_bwd_weights_t"
    assert lost and {cls for cls in lost if not re.search(f"{higher}|{known}", cls)} == set()
