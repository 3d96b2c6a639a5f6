"""Programs give the same output on the rewritten headers as on upstream's."""

import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from onednn_config import api
from onednn_config.plan.commands import TREE
from onednn_config.plan.plan import is_header
from onednn_config.plan.planner import plan_for
from onednn_config.upstream import catalog, releases

MESSAGES = r"""
#include "common/verbose.hpp"
namespace dnnl { namespace impl {
uint32_t get_verbose(verbose_t::flag_kind kind, component_t::flag_kind) noexcept {
    return kind != verbose_t::exec_check;
}
bool get_verbose_timestamp() { return ::getenv("STAMP"); }
void verbose_printf_impl(const char *line, verbose_t::flag_kind kind) {
    printf("%u %s", unsigned(kind), line);
}
int check(int n) {
    const std::string wide(5000, 'w');
    VCONDCHECK(primitive, create, check, sum, n != 0, 10, VERBOSE_NULL_ARG);
    VCONDCHECK(primitive, create, dispatch, matmul, n != 1, 11, "%s,%s", "a %s, 100%", "");
    VCONDCHECK(graph, create, dispatch, compile, n != 2, 12, "%d %g %s", -n, .5f, wide.c_str());
    VCONDCHECK(ukernel, create, check, brgemm, n != 3, 13, "");
    VCONDCHECK(primitive, exec, check, quiet, n != 4, 14, "%d", puts("must not be evaluated"));
    return 0;
}
}}
int main() { for (int n = 0; n < 6; ++n) printf("gives %d\n", dnnl::impl::check(n)); }
"""
ISAS = """
#include "cpu/x64/cpu_isa_traits.hpp"
namespace dnnl { namespace impl { namespace cpu { namespace x64 {
namespace amx { bool is_available() { return true; } }
dnnl_cpu_isa_hints_t get_cpu_isa_hints(bool) { return dnnl_cpu_isa_prefer_ymm; }
cpu_isa_t get_max_cpu_isa_mask(bool) { return isa_all; }
}}}}
using namespace dnnl::impl::cpu::x64;
void __attribute__((weak)) for_avx512();
int main() {
    volatile cpu_isa_t asked;
#define ASK(isa) asked = isa, printf(#isa " %d %d\\n", mayiuse(isa), mayiuse(asked));
    ASKS
    if (mayiuse(avx512_core_bf16)) for_avx512();
}
"""


@pytest.fixture
def both(any_tree, given_source, tmp_path):
    """Compile a program on our headers and on upstream's, and give the two executables."""

    def compile_both(code, *flags, **selection):
        plan, _ = plan_for(api.select("inference-matmul", **selection), given_source)
        compiler = next(u.flags for u in plan.units if "src/common/verbose.cpp" in u.sources)

        def one(name, texts):
            (folder := tmp_path / name / "oneapi/dnnl").mkdir(parents=True)
            for header, text in plan.headers.items():
                (folder / header).write_text(text)
            skipped = shutil.ignore_patterns(
                "*.cpp", "aarch64", "gpu", "graph", "tests", "doc", ".*"
            )
            shutil.copytree(any_tree.root, tmp_path / name / TREE, ignore=skipped)
            for path in filter(is_header, texts):
                (tmp_path / name / TREE / path).write_text(texts[path])
            command = [*compiler, "-Os", "-I.", "-Wall", "-Werror", *flags, "-x", "c++", "-"]
            subprocess.run(command, input=code, text=True, cwd=tmp_path / name, check=True)
            return tmp_path / name / "a.out"

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(one, ("ours", "theirs"), (plan.texts, {})))

    return compile_both


def output(program, **env):
    return subprocess.check_output([program], env=env, text=True)


def test_messages_are_upstreams(both, any_tree):
    # The oldest releases lack some of what the program uses, and print by themselves.
    header, code = (any_tree.root / "src/common/verbose.hpp").read_text(), MESSAGES
    code = code if "all) noexcept" in header else code.replace(" noexcept", "")
    messages = (any_tree.root / "src/common/verbose_msg.hpp").read_text()
    code = code if "VERBOSE_ukernel" in header + messages else code.replace("(ukernel", "(graph")
    # The printer is told a message's kind: 16 for dispatch, or always the default, 8, in 3.6.
    kind = 16 if "VFORMAT(stamp, flagkind," in header else 8
    prefix = f"{kind} " if "verbose_printf_impl" in header else "onednn_verbose,"
    ours, theirs = both(code, "-Wno-unused-function")
    assert output(ours) == output(theirs)
    assert f"{prefix}primitive,create:dispatch,matmul,a %s, 100%,,<stdin>:14\ngives 11" in output(
        ours
    )
    stamped = [re.subn(r"\d+\.\d{6},", "TIME,", output(each, STAMP="1")) for each in (ours, theirs)]
    assert stamped[0] == stamped[1]
    assert stamped[0][1] == 4
    assert b"print_shared_message" in ours.read_bytes()


@pytest.mark.parametrize("top", ["sse41", "avx2"])
def test_the_cpu_gets_upstreams_answers_and_higher_code_goes(both, any_tree, top):
    if top not in releases.named(any_tree.version).cpu_isas:
        pytest.skip(f"oneDNN {any_tree.version} has no {top}")
    header = (any_tree.root / "src/cpu/x64/cpu_isa_traits.hpp").read_text()
    isas = re.findall(r"\bcase (\w+):", header.partition(" mayiuse(")[2].partition("\n}")[0])
    ours, theirs = both(ISAS.replace("ASKS", " ".join(f"ASK({i})" for i in isas)), cpu_isa=top)
    wanted = output(theirs)
    if catalog.parse_version(any_tree.version) < (3, 6):  # There the ceiling is the rewrite's own.
        above = "avx|amx" if top == "sse41" else "avx512|amx"
        wanted = re.sub(rf"^((?:{above})\w*) .*", r"\1 0 0", wanted, flags=re.M)
    assert output(ours) == wanted
    assert f"{top} 1 1\n" in output(ours)
    assert [b"for_avx512" in each.read_bytes() for each in (ours, theirs)] == [False, True]


def test_addresses_are_encoded_as_upstream_encodes_them(both):
    chance, lines = random.Random(16), []
    for _ in range(300):
        base = chance.choice(["rax", "rsp", "rbp", "r12", "r13", "ecx", "ax", "xmm1"])
        kind = chance.choice(["int", "unsigned", "long", "size_t", "char", "bool"])
        number = f"({kind}){chance.choice([-1, 1]) * chance.getrandbits(chance.randint(0, 34))}L"
        more = chance.choice(["", " + rdx", " + rdx * 4", " - 8", " + named", " + rdx * 2 + 64"])
        lines.append(f"lea(rbx, ptr[{base} + {chance.choice([number] * 9 + ['named'])}{more}]);")
    calls = "".join(
        f'{line} printf("%d ", Xbyak::GetError()); Xbyak::ClearError();' for line in lines
    )
    code = f"""#include "cpu/x64/cpu_isa_traits.hpp"
    enum {{ named = 24 }};
    struct kernel : Xbyak::CodeGenerator {{ kernel() {{ {calls} }} }};
    int main() {{
        kernel made;
        for (size_t at = 0; at < made.getSize(); ++at) printf("%02x", made.getCode()[at]);
    }}"""
    ours, theirs = both(code)
    assert output(ours) == output(theirs)
    assert len(output(ours).split()[-1]) > 1000
    assert b"with_offset" in ours.read_bytes()
