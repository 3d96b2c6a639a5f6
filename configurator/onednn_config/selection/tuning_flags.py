"""The compiler flags and oneDNN options that only tune the code, which any file may carry.

Presets and locks are passed around, and a flag such as `-wrapper PROGRAM` or `-fplugin=FILE` makes
the build run whatever it names. So this module lists what is known to be harmless, and all else
counts as able to name a program, a plug-in or a path.
"""

import re

_WORD = r"[A-Za-z0-9][\w.+-]*"
_WORDS = rf"{_WORD}(?:[,:]{_WORD})*"

# A macro's value is a number or a constant's name. Other values could be code, or a header's name.
_MACRO = r"-D[A-Za-z_]\w*(?:=(?:-?\d[\w.]*|[A-Z][A-Z0-9_]*|true|false)?)?|-U[A-Za-z_]\w*"

# These clang flags start with -m too. They pass the next word to LLVM, or take it as a path.
_NOT_FOR_THE_MACHINE = "llvm|mlir|odule|ain-file|link-|ulti[-_l]|igrate|t-migrate"
_MACHINE_SETTINGS = """
    abi arch branch-cost branch-protection cmodel cpu fpmath fpu function-return harden-sls
    indirect-branch prefer-vector-width preferred-stack-boundary recip sve-vector-bits
    tls-dialect tune
"""
_CODE_SWITCHES = r"""
    PIC PIE pic pie plt common exceptions rtti builtin wrapv trapv permissive lto fat-lto-objects
    openmp openmp-simd omit-frame-pointer (?:asynchronous-)?unwind-tables (?:function|data)-sections
    strict-(?:aliasing|overflow|enums) stack-protector(?:-strong|-all)? stack-clash-protection
    cf-protection hardened visibility-inlines-hidden semantic-interposition sized-deallocation
    (?:un)?signed-char merge-(?:all-)?constants threadsafe-statics fast-math finite-math-only
    (?:associative|reciprocal|rounding|trapping)-math unsafe-math-optimizations math-errno
    signed-zeros (?:slp-)?vectorize unroll(?:-all)?-loops (?:peel|split|unswitch)-loops
    prefetch-loop-arrays graphite-identity inline(?:-[a-z-]+)? devirtualize(?:-[a-z-]+)?
    (?:align|gcse|ipa|loop|reorder|schedule|tree)-[a-z0-9-]+
"""
_CODE_SETTINGS = """
    align-functions align-jumps align-labels align-loops cf-protection diagnostics-color
    excess-precision fp-contract fp-model inline-limit lto message-length no-sanitize
    no-sanitize-recover sanitize sanitize-recover strict-flex-arrays tls-model
    trivial-auto-var-init vect-cost-model visibility zero-call-used-regs
"""
_FOR_THE_LINKER = r"""
    -O\d -s -S --strip-(?:all|debug) --(?:no-)?as-needed --(?:no-)?gc-sections --sort-common
    --(?:no-)?relax --no-undefined --allow-shlib-undefined --(?:en|dis)able-new-dtags
    -Bsymbolic(?:-functions)? --(?:hash-style|icf|build-id|compress-debug-sections)=\w+ --build-id
    -z,[a-z][a-z-]*(?:=\w+)?
"""


def _any_of(patterns: str) -> str:
    return f"(?:{'|'.join(patterns.split())})"


_TUNING_FLAGS = (
    r"-O(?:[0-3gsz]|fast)?",
    r"-g(?:gdb|dwarf-|z|line-tables-only)?\d?",
    _MACRO,
    rf"-m(?!{_NOT_FOR_THE_MACHINE}){_WORD}",
    rf"-m{_any_of(_MACHINE_SETTINGS)}={_WORDS}",
    r"-a?x(?:Host|[A-Z][A-Z0-9_.,-]+)",  # Intel's compilers name an ISA this way.
    rf"-fno-{_WORD}",
    rf"-f{_any_of(_CODE_SWITCHES)}",
    rf"-f{_any_of(_CODE_SETTINGS)}={_WORDS}",
    r"-fopenmp=lib(?:gomp|omp|iomp5)|-fuse-ld=(?:bfd|gold|lld|mold)",
    rf"--param[= ]{_WORD}=\d+",
    rf"-W{_WORD}(?:={_WORD})?",  # A warning. With a comma, -W passes words to another program.
    rf"-Wp(?:,(?:{_MACRO}))+",
    r"-Wa(?:,(?:--noexecstack|-mbig-obj|-mbranches-within-32B-boundaries))+",
    rf"-Wl(?:,{_any_of(_FOR_THE_LINKER)})+",
    r"-std=(?:c|gnu)(?:\+\+)?\w\w|-stdlib=lib(?:std)?c\+\+",
    r"-(?:static|shared)-lib(?:gcc|stdc\+\+)|-pipe|-pthread|-pedantic|-s|-w",
)
"""No pattern lets through a quote, `/`, `\\`, `;`, `$`, `@` or a backtick, so CMake, a shell and
the compiler all split the text into the same words as this module does."""

_FLAG_OPTIONS = {"ONEDNN_ARCH_OPT_FLAGS": "HostOpts"}
_PROGRAM_AND_PATH_OPTIONS = {
    "ONEDNN_DOC_VERSIONS_JSON": "",
    "ONEDNN_DPCPP_HOST_COMPILER": "DEFAULT",
    "ONEDNN_EXPERIMENTAL_GRAPH_COMPILER_CPU_LLVM_CONFIG": "AUTO",
    "ONEDNN_OCL_INCLUDE_DIR": "",
    "ONEDNN_OPENCLROOT": "",
    "ONEDNN_TBBROOT": "",
    "ONEDNN_USE_CLANG_TIDY": "NONE",
    "ONEDNN_ZE_INCLUDE_DIR": "",
}
"""Each with its one harmless value. Even `yes` and `true` are the names of programs."""
_WORD_OPTIONS = """
    AMD_SYCL_KERNELS_TARGET_ARCH BLAS_VENDOR CODE_COVERAGE CPU_RUNTIME ENABLE_GEMM_KERNELS_ISA
    ENABLE_PRIMITIVE ENABLE_PRIMITIVE_CPU_ISA ENABLE_PRIMITIVE_GPU_ISA ENABLE_WORKLOAD
    EXPERIMENTAL_GRAPH_COMPILER_CPU_JIT GPU_RUNTIME GPU_VENDOR INSTALL_MODE LIBRARY_NAME
    LIBRARY_TYPE TARGET_ARCH TEST_SET USE_CLANG_SANITIZER
"""
"""Their values are names, or lists of names, that oneDNN's CMake gives a meaning to."""
_SWITCH = r"(?i:on|off|true|false|yes|no|y|n|\d*)"


def other_flags(flags: str) -> list[str]:
    """The words of `flags` that are not known to do nothing but tune the code."""
    words = re.findall(r"--param [^ \t]+|[^ \t]+", flags)
    return [w for w in words if not any(re.fullmatch(p, w, re.ASCII) for p in _TUNING_FLAGS)]


def only_tunes(option: str, value: str) -> bool:
    """Whether a file may give `value` to the oneDNN option, which is spelled with ONEDNN_."""
    if option in _FLAG_OPTIONS:
        return value == _FLAG_OPTIONS[option] or not other_flags(value)
    if option in _PROGRAM_AND_PATH_OPTIONS:
        return value == _PROGRAM_AND_PATH_OPTIONS[option]
    takes_words = option.removeprefix("ONEDNN_") in _WORD_OPTIONS.split()
    return bool(re.fullmatch(r"[\w;,-]*" if takes_words else _SWITCH, value, re.ASCII))
