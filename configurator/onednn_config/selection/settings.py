"""The one table of settings.

A row gives a setting its flag, preset key, -C key, menu rows, API argument, completion and help.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from onednn_config.machine import target
from onednn_config.selection import typed
from onednn_config.selection.model import UNKNOWN
from onednn_config.upstream import catalog, optional_apis, post_ops, releases
from onednn_config.upstream.catalog import Choice

CONFIG_PREFIX = "onednn."


@dataclass(frozen=True, kw_only=True)
class Setting:
    key: str
    """The API's argument, and the field of a Selection or of BuildOptions."""
    help: str = ""
    parse: Callable[..., object] | None = None
    """None for the lists of primitives, which are read together."""
    preset: tuple[str, ...] = ()
    flag: str = ""
    short_flags: tuple[str, ...] = ()
    config_name: str = ""
    """Its -C key after CONFIG_PREFIX, if that is not the flag's name."""
    metavar: str | None = None
    many: bool = False
    choices: tuple[Choice, ...] = ()
    fact: str = ""
    """The fact of a release in which a source may offer more values. `parse` is given those."""
    other_words: tuple[str, ...] = ()
    """Values that have no row in the menu."""
    section: str = ""
    """Its heading in the menu. A submenu shows its sections in the order of this table."""
    submenu: str = "advanced"
    """The name of one of `editing.submenus.SUBMENUS`."""

    @property
    def config_key(self) -> str:
        return self.flag and CONFIG_PREFIX + (self.config_name or self.flag.removeprefix("--"))

    @property
    def words(self) -> list[str]:
        return [*(choice.name for choice in self.choices), *self.other_words]


def _word(name: str, summary: str) -> Choice:
    return Choice(name=name, summary=summary)


_MEMBERS = (*catalog.PRIMITIVES, *catalog.FEATURES, *catalog.SWITCHES)
_STEPS = (*catalog.CPU_ISAS, *catalog.ARM_ISAS)
_MINIMA = tuple(replace(isa, summary=f"needs a CPU with {isa.title}", fact="") for isa in _STEPS)
_NOT_KNOWN = _word(UNKNOWN, "so no implementation can be cut by name")
_RECORDERS = tuple(_word(isa.name, f"it had {isa.title}") for isa in _STEPS)
_FALLBACKS = (
    _word("fast", "quick f32 kernels, for problems that were not recorded"),
    _word("reference", "only the reference loops: smaller, and far slower"),
)
_UNSEEN = (
    _word("refuse", "it is unimplemented: the smallest library"),
    _word("slow", "it gets right answers from general code, and says so once"),
    _word("fast", "nothing that the program can call is cut"),
)
_GROUPINGS = (
    _word("unity", "many sources to one run of the compiler"),
    _word("none", "each alone: slower, for a tree whose groups fail"),
)
_COMPILED = (
    _word("needed", "only those that the selection reaches"),
    _word("all", "every one: slower, for a tree whose link fails"),
)

# fmt: off
SELECTING = (
    Setting(key="description", parse=typed.text, preset=("description",)),
    Setting(key="onednn", parse=typed.release, preset=("onednn",), flag="--onednn",
            config_name="version", metavar="VERSION",
            help=f"the oneDNN release, or latest (default: {catalog.DEFAULT_RELEASE}, "
                 "unless it lacks something that is chosen)",
            other_words=(*releases.PINNED, typed.LATEST), section="oneDNN release",
            submenu="release"),
    Setting(key="target", parse=typed.one_of("target", target.CHOICES), preset=("target",),
            flag="--target", metavar="TARGET",
            help="linux-x86_64, linux-aarch64 or windows-x86_64 (default: this machine's own)",
            choices=target.CHOICES, section="Target system", submenu="packaging"),
    Setting(key="workload", parse=typed.one_of("workload", catalog.WORKLOADS),
            preset=("workload",), flag="--workload", metavar="inference|training",
            help="forward passes only, or backward too",
            choices=catalog.WORKLOADS, section="Workload", submenu="workload"),
    Setting(key="primitives", preset=("primitives",), flag="--primitives", metavar="A,B",
            many=True, help="build only these primitives, and what they need",
            choices=_MEMBERS, fact="primitives", other_words=("all",), section="Primitives",
            submenu="primitives"),
    Setting(key="with", preset=("with",), flag="--with", metavar="A,B", many=True,
            help="add primitives, graph (the Graph API), blas (dnnl_sgemm at full speed), "
                 "ukernel (the microkernel API) or grouped (grouped memory)",
            choices=_MEMBERS),
    Setting(key="without", preset=("without",), flag="--without", metavar="A,B", many=True,
            help="leave out primitives, graph, blas, ukernel or grouped", choices=_MEMBERS),
    Setting(key="dtypes", parse=typed.dtypes, preset=("dtypes",), flag="--dtypes", metavar="A,B",
            many=True, help="the data types to keep, such as f32,bf16 or mxfp4",
            choices=(_word("all", "every data type"), *catalog.DTYPES), fact="dtypes",
            other_words=tuple(catalog.DTYPE_SETS), section="Data types", submenu="dtypes"),
    Setting(key="graph", parse=typed.switch, preset=("graph",), section="Graph API",
            submenu="apis"),
    Setting(key="blas", parse=typed.switch, preset=("blas",),
            section="BLAS functions, such as dnnl_sgemm", submenu="apis"),
    Setting(key="exports", parse=typed.one_of("exports value", catalog.EXPORTS),
            preset=("exports",), flag="--exports", metavar="public|all",
            help="export the public API, or all, with oneDNN's internal symbols too",
            choices=catalog.EXPORTS, section="Exported symbols"),
    Setting(key="soname", parse=typed.file_name, preset=("soname",), flag="--soname",
            metavar="NAME", help="the shared library's name, which programs load it by",
            choices=(_word(target.LINUX_X86_64.shared_name, "as upstream names it"),
                     _word("libdnnl.so.3.6", "as Debian 13 names it")),
            section="Library name", submenu="packaging"),
    Setting(key="stubs", parse=typed.stubs, preset=("stubs",), flag="--stubs", metavar="A,B",
            many=True,
            help="APIs to keep as functions that return unimplemented, so that a program loads",
            choices=optional_apis.STUBBABLE, other_words=("none",),
            section="Stubs for APIs left out", submenu="apis"),
    Setting(key="unseen", parse=typed.one_of("value of unseen", _UNSEEN), preset=("unseen",),
            flag="--unseen", metavar="refuse|slow|fast",
            help="what becomes of work that was not selected or recorded (default: slow in fit, "
                 "and refuse elsewhere)",
            choices=_UNSEEN, section="Work that was not selected"),
    Setting(key="callable", parse=typed.callable_work, preset=("callable",), flag="--callable",
            metavar="A,B", many=True,
            help="the work that --unseen serves: primitives, training, graph, blas and ukernel "
                 "(default: all; fit reads it from the program's imports)",
            choices=(_word("all", "whatever the library has functions for"), *catalog.CALLABLE),
            fact="primitives", other_words=("none",), section="Work that the program can call"),
    Setting(key="cpu_isa", parse=typed.one_of("CPU ISA", _STEPS, "all", "none"),
            preset=("cpu", "isa"), flag="--cpu-isa", metavar="ISA",
            help="the newest CPU to build kernels for: sse41, avx2, avx512 (which holds AVX10.2) "
                 "or amx (which holds its ACE); on AArch64 asimd, sve128, sve256 or sve512; all; "
                 "or none for no CPU engine",
            choices=(_word("all", "kernels for every CPU"), *_STEPS), fact="cpu_isas",
            other_words=("none",), section="Newest CPU to build kernels for", submenu="cpu"),
    Setting(key="min_cpu_isa", parse=typed.one_of("CPU ISA", _STEPS),
            preset=("cpu", "min_isa"), flag="--min-cpu-isa", metavar="ISA",
            help="the oldest CPU to support, such as avx2; kernels for older ones are left out",
            choices=_MINIMA, section="Oldest CPU to support", submenu="cpu"),
    Setting(key="gemm", parse=typed.one_of("GEMM ISA", catalog.GEMM_ISAS, "all", "none"),
            preset=("cpu", "gemm"), flag="--gemm", metavar="ISA",
            help="the GEMM kernels to keep: sse41, avx2, avx512, all or none",
            choices=(_word("all", "matrix-multiply kernels for every CPU"), *catalog.GEMM_ISAS,
                     _word("none", "only the slow reference loop")),
            fact="gemm_isas", section="GEMM kernels"),
    Setting(key="compute_library", parse=typed.one_of("compute library", catalog.COMPUTE_LIBRARIES),
            preset=("cpu", "compute_library"), flag="--compute-library", metavar="none|acl",
            help="on AArch64, acl adds the Arm Compute Library's kernels",
            choices=catalog.COMPUTE_LIBRARIES, section="Compute library", submenu="cpu"),
    Setting(key="threading", parse=typed.one_of("threading runtime", catalog.THREADING),
            preset=("cpu", "threading"), flag="--threading", metavar="RUNTIME",
            help="how the CPU engine runs in parallel: openmp, sequential, threadpool or tbb",
            choices=catalog.THREADING, section="Threading", submenu="cpu"),
    Setting(key="openmp_runtime", parse=typed.openmp_runtime, preset=("cpu", "openmp_runtime"),
            flag="--openmp-runtime", metavar="NAME",
            help="the OpenMP library that your program uses, such as libomp.so.5 (default: auto)",
            choices=(_word("auto", "the compiler's own"), _word("libgomp.so.1", "GNU's"),
                     _word("libomp.so.5", "LLVM's, as Debian names it"),
                     _word("libomp.so", "LLVM's, as conda-forge and Fedora name it"),
                     _word("libiomp5.so", "Intel's")),
            section="OpenMP runtime"),
    Setting(key="fallback", parse=typed.one_of("fallback", _FALLBACKS),
            preset=("cpu", "fallback"), flag="--fallback", metavar="fast|reference",
            help="what a trimmed primitive keeps for the problems that were not recorded",
            choices=_FALLBACKS, section="Fallback of a trimmed primitive"),
    Setting(key="post_ops", parse=typed.kept_post_ops, preset=("cpu", "post_ops"),
            flag="--post-ops", metavar="A,B", many=True,
            help="the eltwise algorithms to keep, such as relu,gelu_erf, and binary for the binary "
                 "post-ops; others are refused (default: all; a trim reads them from the log)",
            choices=(_word("all", "every post-op; off leaves relu"), *post_ops.CUTTABLE),
            other_words=(post_ops.RELU,), section="Post-ops and eltwise algorithms"),
    Setting(key="recorded_with", parse=typed.recorded_release, preset=("cpu", "recorded_with"),
            flag="--recorded-with", metavar="VERSION",
            help="the oneDNN release that wrote a trim's log, if the log has no header",
            choices=(_NOT_KNOWN,), other_words=releases.PINNED,
            section="Release that a trim was recorded with"),
    Setting(key="recorded_on", parse=typed.one_of("CPU ISA", _STEPS, UNKNOWN),
            preset=("cpu", "recorded_on"), flag="--recorded-on", metavar="ISA",
            help="the CPU that wrote a trim's log, such as avx2, if the log has no header",
            choices=(_NOT_KNOWN, *_RECORDERS), section="CPU that a trim was recorded on"),
    Setting(key="gpu_isa", parse=typed.gpu_isa, preset=("gpu", "isa"), flag="--gpu-isa",
            metavar="A,B", many=True,
            help="the Intel GPUs to build for: xelp, xehp, xehpg, xehpc, xe2, xe3, xe3p; all; "
                 "or none for no GPU engine",
            choices=(_word("all", "every GPU ISA of the release"), *catalog.GPU_ISAS),
            fact="gpu_isas", other_words=("none",), section="GPU ISAs", submenu="gpu"),
    Setting(key="gpu_runtime", parse=typed.one_of("GPU runtime", catalog.GPU_RUNTIMES),
            preset=("gpu", "runtime"), flag="--gpu-runtime", metavar="RUNTIME",
            help="what the GPU engine runs on: opencl, sycl or level-zero",
            choices=catalog.GPU_RUNTIMES, section="GPU runtime", submenu="gpu"),
    Setting(key="grouping", parse=typed.one_of("grouping", _GROUPINGS), preset=("grouping",),
            flag="--grouping", metavar="unity|none",
            help="none compiles each source alone, for a tree on which a group fails",
            choices=_GROUPINGS, section="Grouping of sources"),
    Setting(key="compile", parse=typed.one_of("value of compile", _COMPILED), preset=("compile",),
            flag="--compile", metavar="needed|all",
            help="all compiles every source, for a tree whose link lacks symbols",
            choices=_COMPILED, section="Sources to compile"),
    Setting(key="options", parse=typed.options, preset=("options",), flag="--option",
            metavar="NAME=VALUE", many=True, help="pass another oneDNN CMake option",
            section="CMake options"),
    Setting(key="implementations", parse=typed.implementations, preset=("implementations",),
            many=True, section="Trimmed CPU implementations"),
    Setting(key="picks", parse=typed.picks, preset=("picks",), many=True,
            section="What a whole oneDNN picks on each CPU"),
    Setting(key="gpu_implementations", parse=typed.implementations,
            preset=("gpu", "implementations"), many=True,
            section="Trimmed GPU implementations"),
    Setting(key="untrim", flag="--untrim", metavar="A,B", many=True, choices=catalog.PRIMITIVES,
            help="keep every implementation of these primitives, whatever the preset names"),
)
"""What a Selection is made of, in the order of a preset."""

PRESET = Setting(key="preset", parse=typed.text, flag="--preset", metavar="NAME|FILE",
                 help="start from a preset file, or one that `onednn-config presets` lists")
LIKE = Setting(key="like", parse=typed.path, flag="--like", metavar="LIBRARY",
               help="take the release, name, threading and optional APIs from this oneDNN")
SOURCE = Setting(key="source", parse=typed.path, flag="--source", metavar="DIR|ARCHIVE",
                 help="use this oneDNN source, and download none")

JOBS = Setting(key="jobs", parse=typed.count, flag="--jobs", short_flags=("-j",), metavar="N",
               help="how many compilers run at once (default: by cores and memory)")
DEBUG_SYMBOLS = Setting(key="debug_symbols", parse=typed.switch, flag="--debug-symbols",
                        help="also write the debug symbols, as a file of their own")
BUILDING = (
    Setting(key="static", parse=typed.switch, flag="--static", help="make libdnnl.a"),
    JOBS,
    Setting(key="use_cache", parse=typed.switch, flag="--no-cache", config_name="cache",
            help="compile everything afresh"),
    Setting(key="launcher", parse=typed.text, flag="--launcher", metavar="COMMAND",
            help="sccache, distcc, icecc or none (default: CMAKE_CXX_COMPILER_LAUNCHER)"),
    DEBUG_SYMBOLS,
    Setting(key="lock", parse=typed.path, flag="--lock", metavar="FILE",
            help="build a lock.toml again, and fail unless the bytes are the same"),
)
"""How a selection is built. They are not part of a preset."""
# fmt: on

OF_SELECTION = (PRESET, LIKE, *SELECTING, SOURCE)
BY_CONFIG_KEY = {row.config_key: row for row in (*OF_SELECTION, *BUILDING) if row.flag}
