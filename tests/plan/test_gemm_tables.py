"""The GEMM generators, stored as data, emit what upstream's code emits."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from onednn_config import api
from onednn_config.plan.commands import TREE
from onednn_config.plan.planner import plan_for
from onednn_config.plan.rewrites import core, gemm_tables
from onednn_config.plan.rewrites.rewrite import Original

HOST = core.GEMM_TABLES.paths("3.7.2")[0]
MAIN = """
extern char __executable_start, _end;
using namespace dnnl::impl::cpu::x64;
template <typename Kernel, typename... Flags> void show(const char *name, Flags... flags) {
    Kernel kernel(flags...);
    kernel.generate();
    kernel.ready();
    const auto *code = kernel.CodeGenerator::getCode();
    printf("%s ", name);
    for (size_t at = 0; at < kernel.getSize(); ++at) {
        char *address = nullptr;
        if (at + 8 <= kernel.getSize()) memcpy(&address, code + at, 8);
        // A few kernels hold the address of a constant, so its value is shown.
        if (address < &__executable_start || address >= &_end) printf("%02x", code[at]);
        else printf("<%08x>", *(unsigned *)address), at += 7;
    }
    puts("");
}
"""
SURROUNDINGS = """
namespace dnnl { namespace impl {
void *malloc(size_t size, int) { return aligned_alloc(4096, size + 4096 - size % 4096); }
void free(void *memory) { ::free(memory); }
namespace cpu {
namespace jit_utils { void register_jit_code(const void *, size_t, const char *, const char *) {} }
namespace x64 {
namespace amx { bool is_available() { return false; } }
namespace ace { bool is_available() { return false; } }
dnnl_cpu_isa_hints_t get_cpu_isa_hints(bool) { return dnnl_cpu_isa_no_hints; }
cpu_isa_t get_max_cpu_isa() { return isa_all; }
cpu_isa_t get_max_cpu_isa_mask(bool) { return ::getenv("NO_VNNI") ? avx512_core : isa_all; }
}}}}
"""


def kernels(tree, plan, folder, files, is_rewritten):
    """Every kernel that the generators among `files` make, as a line of text."""
    units = [unit for unit in plan.units if any(re.search(files, path) for path in unit.sources)]
    (folder / "oneapi/dnnl").mkdir(parents=True)
    (folder / TREE).symlink_to(tree.root)
    for name, text in plan.headers.items():
        (folder / "oneapi/dnnl" / name).write_text(text)
    paths = [path for unit in units for path in unit.sources if re.search(files, path)]
    parts = [[path for path in unit.sources if path in paths] for unit in units]
    makers = r"(jit_\w+)::\s*\1\(\s*(bool)?"
    found = re.findall(makers, "".join((tree.root / path).read_text() for path in paths))
    calls = [
        f'show<{name}>("{name}"{flag});'
        for name, takes_flag in found
        for flag in ((", false", ", true") if takes_flag else ("",))
    ]
    headers = "f32/common_f32", "bf16/common_s16", "s8x8s32/common_u8"
    main = "".join(f'#include "cpu/x64/gemm/{name}.hpp"\n' for name in headers)
    if is_rewritten:
        main += plan.texts[HOST].removeprefix((tree.root / HOST).read_text())
    texts = [main + SURROUNDINGS + MAIN + f"int main() {{ {' '.join(calls)} }}"]
    for part in parts:
        own = (
            plan.texts[path] if is_rewritten else (tree.root / path).read_text() for path in part
        )
        texts.append("\n".join(own))
    flags = [*units[0].flags, "-O0", "-w", "-I.", "-fno-access-control", "-ffunction-sections"]

    def compile_one(number):
        (folder / f"{number}.cpp").write_text(texts[number])
        subprocess.run([*flags, "-c", f"{number}.cpp"], cwd=folder, check=True)
        return f"{number}.o"

    with ThreadPoolExecutor(2) as pool:
        objects = list(pool.map(compile_one, range(len(texts))))
    subprocess.run([flags[0], *objects, "-Wl,--gc-sections"], cwd=folder, check=True)
    runs = (subprocess.check_output([folder / "a.out"], env=env) for env in ({}, {"NO_VNNI": "1"}))
    return [line for output in runs for line in output.splitlines()]


@pytest.mark.compiles
@pytest.mark.parametrize(
    ("files", "count"),
    [
        (r"avx512_core_u8_copy_sum_bt|avx2_f32_copy_bn|sse41_u8_copy_bn", 4),
        pytest.param(gemm_tables.SUFFIX, 88, marks=pytest.mark.long),
    ],
)
def test_the_kernels_are_upstreams_byte_for_byte(any_tree, given_source, tmp_path, files, count):
    plan, _ = plan_for(api.select("inference-matmul"), given_source)
    ours, theirs = (
        kernels(any_tree, plan, tmp_path / str(each), files, each) for each in (True, False)
    )
    assert ours == theirs
    assert len(ours) == 2 * count or (given_source and ours)  # Other releases have other kernels.
    assert min(map(len, ours)) > 500


@pytest.mark.parametrize(
    ("statement", "numbers"),
    [
        ("vmovups(ymm3, yword[A + B * 4 - 0x80]);", (3, 6, 2, 9, 4, -128)),
        ("jle(labels[12], T_NEAR);", (12,)),
        ("mov(A, 0x80000000);", None),
        ("mov(A, ptr[OFFSET]);", None),
        ("mov(eax, 010);", None),
        ("helper(A);", None),
    ],
)
def test_only_calls_whose_meaning_is_plain_become_data(statement, numbers):
    call = gemm_tables._call(statement, {"A": 2, "B": 9}, {"vmovups", "jle", "mov"})
    assert (call and call.numbers) == numbers


@pytest.mark.parametrize("folder", ["third_party/xbyak", "third_party/xbyak/xbyak"])
def test_the_assembler_is_found_where_newer_releases_keep_it(tree, tmp_path, folder):
    shutil.copytree(tree.root / "src/cpu/x64/xbyak", tmp_path / folder)
    (tmp_path / HOST).with_name("f32").mkdir(parents=True)
    for name in ("common_f32.hpp", "jit_avx2_f32_copy_bn_kern_autogen.cpp"):
        shutil.copy((tree.root / HOST).with_name("f32") / name, (tmp_path / HOST).with_name("f32"))
    texts = gemm_tables.change(Original(tmp_path, HOST, "", api.resolve(api.select())))
    assert ["play_gemm_calls" in text for text in texts.values()] == [True, True]
