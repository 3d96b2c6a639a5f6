"""Which entries of the GPU's lists stay."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from onednn_config import catalog
from onednn_config.check import Entry, ImplList
from onednn_config.model import Resolution
from onednn_config.plan.trim.classes import Facts, base_name

GEMM = "gemm"
"""An internal list. Matmul and inner product print the name of the entry that they run on."""
GEMM_USERS = ("matmul", "inner_product", "rnn")
_NO_SYSTOLIC_ARRAY = {"gen9", "gen11", "xelp"}
_NOT_SYSTOLIC = {"f32", "f64", "s32", "e8m0"}


def owner(impl_list: ImplList) -> str:
    """The primitive, or GEMM, or ''."""
    is_gemm = PurePosixPath(impl_list.path).name == "gpu_gemm_list.cpp"
    return impl_list.primitive or (GEMM if is_gemm else "")


def is_usable(impl_list: ImplList, entry: Entry, resolution: Resolution) -> bool:
    """Most classes take every ISA and type, and compile their kernels for it at run time."""
    # Upstream builds GEMM, and with it the largest generator, whatever is selected.
    if owner(impl_list) == GEMM and resolution.primitives.keys().isdisjoint(GEMM_USERS):
        return False
    return "systolic" not in entry.cls or not (
        _NO_SYSTOLIC_ARRAY.issuperset(resolution.gpu_isa)
        or (resolution.dtypes is not None and _NOT_SYSTOLIC.issuperset(resolution.dtypes))
    )


class Keeper:
    """Starts from the recorded names. What an entry runs on stays whole, unless a name says it."""

    def __init__(
        self, resolution: Resolution, lists: Sequence[ImplList], classes: Mapping[str, Facts]
    ) -> None:
        """`classes` are by 'owner class', since newer releases use one name in many lists."""
        self._resolution, self._classes = resolution, classes
        self._entries = {owner(each): each.entries for each in lists}
        self.notes: list[str] = []
        recorded = resolution.selection.recorded("gpu")
        # Any primitive can nest a reorder, and a plain log does not show it.
        self._names = {
            name: set(names)
            for name, names in recorded.items()
            if name in resolution.primitives and name != "reorder"
        }
        convolution = resolution.primitives.get("convolution")
        if convolution and convolution.state != "chosen":
            self._names.setdefault("convolution", set())
        for name in recorded.get("deconvolution", ()) if "deconvolution" in self._names else ():
            self._names.get("convolution", set()).update(name.split("+")[1:])
        self._names[GEMM] = {n for user in GEMM_USERS for n in self._names.get(user, ())}
        for primitive, names in list(self._names.items()):
            for name in sorted(names) if primitive != GEMM else ():
                self._require_known(primitive, name)
        while whole := set(self._run_on()) & self._names.keys():
            for name in whole:
                del self._names[name]

    def _facts(self, primitive: str, entry: Entry) -> Facts:
        return self._classes.get(f"{primitive} {base_name(entry.cls)}", Facts())

    def _named(self, primitive: str, name: str) -> list[Entry]:
        entries = self._entries.get(primitive, ())
        found = [e for e in entries if name.partition("+")[0] in self._facts(primitive, e).names]
        if primitive in GEMM_USERS and self._named(GEMM, name):
            found += (entry for entry in entries if GEMM in entry.cls)
        return found

    def _require_known(self, primitive: str, name: str) -> None:
        if not self._named(primitive, name):
            self.notes.append(
                f"No GPU {primitive} implementation of oneDNN {self._resolution.onednn} for the "
                f"selected data types and ISAs is named {name[:80]!r}, so all of them are kept."
            )
            self._names.pop(primitive, None)

    def _run_on(self) -> Iterator[str]:
        """The lists that kept entries run on, and whose part no name shows."""
        for primitive in self._resolution.primitives:
            names = self._names.get(primitive)
            if primitive in GEMM_USERS and (names is None or primitive == "rnn"):
                yield GEMM
            if primitive == "deconvolution" and names and all("+" in name for name in names):
                continue
            needs = [
                name
                for need in catalog.NEEDS
                if need.primitive == primitive and need.engine != "cpu" and not need.with_graph
                for name in need.needs
            ]
            for entry in self.kept(primitive):
                if self._facts(primitive, entry).nests:
                    yield from (n for n in needs if n != "convolution" or GEMM not in entry.cls)

    def kept(self, primitive: str) -> list[Entry]:
        entries, names = self._entries.get(primitive, ()), self._names.get(primitive)
        if names is None:
            return list(entries)
        stays = {entry for name in names for entry in self._named(primitive, name)}
        stays.update(
            {entry.key: entry for entry in entries}.values()
        )  # The last is the general one.
        is_fast = self._resolution.selection.fallback == "fast"
        if primitive == GEMM and (is_fast or any(self._facts(GEMM, e).nests for e in stays)):
            stays.update(entry for entry in entries if "systolic" not in entry.cls)
        return [
            entry
            for entry in entries
            if entry in stays
            or base_name(entry.cls).startswith("ref_")
            or not self._facts(primitive, entry).names  # It could be the one that was recorded.
        ]
