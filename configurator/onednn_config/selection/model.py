"""The values that every front end passes down the pipeline."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from onednn_config.machine.target import LINUX_X86_64, Target
from onednn_config.upstream import catalog, releases
from onednn_config.upstream.catalog import Choice, Engine, parse_version
from onednn_config.upstream.optional_apis import SPARSE, SPARSE_UNTIL
from onednn_config.upstream.releases import Release

State = Literal["chosen", "forced", "implied"]
TRIM_OF: dict[Engine, str] = {"cpu": "implementations", "gpu": "gpu_implementations"}
TABLES = ("options", *TRIM_OF.values(), "picks")
"""The fields of a Selection that hold named entries."""
UNKNOWN = "unknown"
UNSEEN = "unseen"
"""The cause of what is in only because of `--unseen`."""


def is_true(cmake_value: str) -> bool:
    return cmake_value.upper() in ("ON", "1", "TRUE", "YES", "Y")


def is_false(cmake_value: str) -> bool:
    """A list or a path is neither true nor false."""
    return cmake_value.upper() in ("", "OFF", "0", "FALSE", "NO", "N")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What was asked for, in canonical names. The defaults are upstream's.

    `choices.apply` makes one from what people type, and keeps the tuples sorted.
    """

    description: str = ""
    onednn: str | None = None
    """None is the given source's, or the default release unless that lacks something chosen."""
    target: str | None = None
    """None is the machine's own."""
    workload: str = "training"
    primitives: tuple[str, ...] | None = None
    """None is every primitive of the release."""
    without: tuple[str, ...] = ()
    cpu_isa: str = "all"
    """The top of the ladder, 'all', or 'none' for no CPU engine."""
    min_cpu_isa: str = "sse41"
    """On another ladder, the default stands for its lowest step."""
    compute_library: str = "none"
    gemm: str = "all"
    gpu_isa: tuple[str, ...] = ()
    """Empty for no GPU engine; ('all',) for every ISA of the release."""
    gpu_runtime: str = "opencl"
    threading: str = "openmp"
    openmp_runtime: str = "auto"
    """The OpenMP library to link to, by its SONAME. 'auto' is the compiler's own."""
    dtypes: tuple[str, ...] | None = None
    """None is every data type."""
    graph: bool | None = None
    """None leaves it to the primitives: on with all of them, sdpa or gated_mlp."""
    blas: bool | None = None
    """True keeps the BLAS functions at full speed, and False leaves stubs that compute nothing.
    With None they compute on whatever GEMM the primitives bring."""
    exports: str = "public"
    soname: str = LINUX_X86_64.shared_name
    """The default stands for the target's usual name."""
    stubs: tuple[str, ...] = ()
    """Optional APIs whose functions are exported even if they are left out, and then refuse."""
    grouping: str = "unity"
    """'none' compiles each source alone, for a tree on which a unity group fails."""
    compile: str = "needed"
    """'all' compiles every source, for a tree in which the planner misses one."""
    options: tuple[tuple[str, str], ...] = ()
    """Other oneDNN CMake options, named with the ONEDNN_ prefix."""
    implementations: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """For each CPU primitive to trim, the implementations to keep, as verbose logs name them."""
    recorded_with: str = UNKNOWN
    """The release of the oneDNN that `implementations` and `picks` come from."""
    recorded_on: str = UNKNOWN
    """The highest ISA step of the CPU on which `implementations` were recorded."""
    picks: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """For each step, what a whole oneDNN picks there. See `picks.py`."""
    fallback: str = "fast"
    """What stands behind those: 'fast' general implementations, or only the 'reference' loops."""
    post_ops: tuple[str, ...] | None = None
    """The post-ops and eltwise algorithms that the CPU engine serves. None is all of them."""
    gpu_implementations: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """As `implementations`, for the GPU engine."""
    unseen: str = "refuse"
    """What becomes of work that is not selected: 'refuse', 'slow' or 'fast'."""
    callable: tuple[str, ...] | None = None
    """The work that `unseen` is about: primitives, 'training' and APIs. None is all of it."""
    source_facts: Release | None = field(default=None, compare=False, repr=False)
    """What the user's own source offers. It is no setting, and lets the settings name more."""

    @property
    def named_choices(self) -> list[Choice]:
        """What it asks for by name that some release may lack."""
        on_gpu = [catalog.lookup("GPU runtime", self.gpu_runtime, catalog.GPU_RUNTIMES)]
        no_steps = ("all", "none", *(isa.name for isa in catalog.ARM_ISAS))
        steps = ((catalog.CPU_ISA, self.cpu_isa), (catalog.GEMM_ISA, self.gemm))
        # An option that is off needs no release. Nor does the sparse one: later releases have that
        # API without it.
        options = (
            catalog.option(name)
            for name, value in self.options
            if name != SPARSE and not is_false(value)
        )
        return [
            *(catalog.PRIMITIVE[name] for name in self.primitives or ()),
            *(catalog.GPU_ISA[name] for name in self.gpu_isa if name != "all"),
            *(isas[name] for isas, name in steps if name not in no_steps),
            *(on_gpu if self.gpu_isa else ()),
            *(catalog.DTYPE[name] for name in self.dtypes or ()),
            *filter(releases.having, options),
        ]

    @property
    def release(self) -> Release:
        version = self.onednn or releases.best_for(self.named_choices) or catalog.DEFAULT_RELEASE
        return self.facts_of(version)

    def facts_of(self, version: str) -> Release:
        own = self.source_facts
        return own if own and own.version == version else releases.named(version)

    def is_on(self, option: str) -> bool:
        return is_true(dict(self.options).get(option, ""))

    def recorded(self, engine: Engine) -> dict[str, tuple[str, ...]]:
        return dict(getattr(self, TRIM_OF[engine]))


@dataclass(frozen=True)
class Cause:
    """One reason why something is in."""

    by: str
    """A primitive, 'graph', 'gpu' or UNSEEN."""
    forced: bool
    reason: str


@dataclass(frozen=True)
class Member:
    """Something that is in, and why. What was chosen may be forced as well."""

    state: State
    causes: tuple[Cause, ...] = ()
    only_on: Engine | None = None
    """Set if only one of a library's two engines needs the primitive, and so gets its code."""

    @property
    def because(self) -> list[str]:
        """What gives it its state: nothing if chosen, and only what forces it if forced."""
        if self.state == "chosen":
            return []
        return self.forced_by or list(dict.fromkeys(cause.by for cause in self.causes))

    @property
    def forced_by(self) -> list[str]:
        return list(dict.fromkeys(cause.by for cause in self.causes if cause.forced))


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """What follows from a selection, and why."""

    selection: Selection
    onednn: str
    primitives: dict[str, Member]
    """Only those that are in."""
    all_primitives: bool
    gpu_isa: tuple[str, ...]
    dtypes: tuple[str, ...] | None
    graph: Member | None
    blas: bool
    """Every GEMM kernel is kept for the BLAS functions, so they run at upstream's speed."""
    blas_stubs: bool = False
    """The BLAS functions compute nothing: the user asked for that, or there is no CPU engine."""
    defines: dict[str, int]
    macros: dict[str, bool]
    cmake: dict[str, str]
    """Options that make stock oneDNN generate `defines`. With a subset they turn Graph off,
    since upstream refuses the pair."""
    notes: tuple[str, ...]
    target: Target = LINUX_X86_64

    @property
    def release(self) -> Release:
        return self.selection.facts_of(self.onednn)

    @property
    def ladder(self) -> list[str]:
        """The steps that `--cpu-isa` takes in this release, for this target."""
        architecture = self.target.architecture
        return [*self.release.cpu_isas] if architecture.has_isa_options else architecture.ladder

    @property
    def workload(self) -> str:
        return "training" if self.defines["BUILD_TRAINING"] else "inference"

    @property
    def has_cpu(self) -> bool:
        return self.selection.cpu_isa != "none"

    @property
    def cpu_floor(self) -> str:
        """The minimum ISA, or '' if the library serves every CPU."""
        minimum = self.selection.min_cpu_isa
        return minimum if self.has_cpu and minimum in self.target.architecture.ladder[1:] else ""

    @property
    def cpu_steps(self) -> list[str]:
        """The steps of the ladder from `--min-cpu-isa` to `--cpu-isa`."""
        ladder, top = self.target.architecture.ladder, self.selection.cpu_isa
        steps = ladder[: ladder.index(top) + 1] if top in ladder else ladder
        return steps[ladder.index(self.cpu_floor or ladder[0]) :]

    @property
    def cpu_floor_mask(self) -> int:
        """The bits that dnnl_get_effective_cpu_isa has from the minimum on."""
        architecture = self.target.architecture
        return dict(zip(architecture.ladder, architecture.isa_masks, strict=True)).get(
            self.cpu_floor, 0
        )

    @property
    def needs_every_post_op(self) -> str:
        """Why `--post-ops` cuts nothing from this library, or ''."""
        reasons = {
            "there is no x86-64 CPU engine": not (
                self.has_cpu and self.target.architecture.has_isa_options
            ),
            "unseen work is served": self.selection.unseen != "refuse",
            "the Graph API makes its own": self.graph is not None,
            "the microkernel API takes any": "ukernel" in self.optional_apis,
            "the injectors are exported": self.selection.exports == "all",
        }
        return next((reason for reason in reasons if reasons[reason]), "")

    @property
    def post_ops(self) -> tuple[str, ...] | None:
        """Those that the CPU engine serves. None is all of them."""
        return None if self.needs_every_post_op else self.selection.post_ops

    @property
    def openmp_runtime(self) -> str:
        """The SONAME of the OpenMP library that was asked for, or '' if any will do."""
        selection = self.selection
        is_used = self.has_cpu and selection.threading == "openmp"
        return selection.openmp_runtime if is_used and selection.openmp_runtime != "auto" else ""

    @property
    def soname(self) -> str:
        return self.selection.soname if self.target.is_elf else self.target.shared_name

    @property
    def undefined_macros(self) -> frozenset[str]:
        """Code under them is for other targets."""
        acl = () if self.selection.compute_library == "acl" else ("DNNL_AARCH64_USE_ACL",)
        return frozenset((*self.target.foreign_macros, *acl))

    @property
    def has_gpu(self) -> bool:
        return bool(self.gpu_isa)

    def primitives_on(self, *engines: str) -> list[str]:
        """Those of `primitives` that have code for each of the `engines`."""
        members = self.primitives.items()
        return [name for name, m in members if all(m.only_on in (None, e) for e in engines)]

    @property
    def optional_apis(self) -> set[str]:
        """Those that are really built."""
        is_built = {
            "graph": self.graph is not None,
            "ukernel": self.has_cpu and self.is_on(catalog.UKERNEL.spelled),
            self.selection.gpu_runtime.replace("-", "_"): self.has_gpu,
        }
        return {name for name in is_built if is_built[name]}

    def is_on(self, option: str) -> bool:
        return is_true(self.cmake.get(option, ""))

    @property
    def has_sparse_memory(self) -> bool:
        return parse_version(self.onednn) >= SPARSE_UNTIL or self.selection.is_on(SPARSE)

    def has_pass(self, primitive: str, direction: str) -> bool:
        """Whether the workload keeps a pass, named as in a log, such as 'backward_data'."""
        # Shuffle has one class for both directions, so no workload removes its backward pass.
        if not direction.startswith("backward") or primitive == "shuffle":
            return True
        if (primitive, direction) == ("convolution", "backward_data"):
            return self.macros.get("REG_BWD_D_PK", False)  # Deconvolution keeps it in inference.
        return self.workload == "training"

    def can_create(self, primitive: str, direction: str) -> bool:
        return primitive in self.primitives and self.has_pass(primitive, direction)

    def library_path(self, static: bool) -> str:
        """In a built folder."""
        target = self.target
        return f"lib/{target.static_name}" if static else f"{target.shared_folder}/{self.soname}"


@dataclass(frozen=True)
class Problem:
    """One problem of a log. Its text fields are as the log prints them, but for the first two."""

    engine: str
    """'cpu', 'gpu', 'cpu2gpu' or 'gpu2cpu', without a device's index."""
    primitive: str
    """The catalog's name, or a kind that has none, such as 'gemm_api' or 'zero_pad'."""
    implementation: str
    prop_kind: str
    memory: str
    attributes: str
    auxiliary: str
    problem: str
    nested: bool
    """Another primitive created it for its own use."""
    count: int
    """How often it ran; 0 if it was only created."""
    milliseconds: float | None
    """The least time that a run took."""


@dataclass(frozen=True)
class BuildOptions:
    source: Path | None = None
    out: Path | None = None
    """The default is dist/<name>."""
    name: str = "custom"
    wheel: bool = False
    static: bool = False
    jobs: int | None = None
    use_cache: bool = True
    launcher: str | None = None
    debug_symbols: bool = False
    lock: Path | None = None
    runtime_folders: tuple[Path, ...] = ()
    """Where the library that this one replaces finds its OpenMP runtime."""
