"""Decide which entries of the GPU's implementation lists stay.

Unlike the CPU's, a recorded name keeps only the classes that print exactly that name. There are no
families, because one GPU class serves many ISAs and data types.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from onednn_config.check import Entry, ImplList
from onednn_config.plan.trim.classes import Facts, base_name
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog

GEMM = "gemm"
"""The owner of an internal list, which is no primitive's own.

When a matmul or an inner product runs on one of its entries, the log shows that entry's name.
"""
GEMM_USERS = ("matmul", "inner_product", "rnn")
_NO_SYSTOLIC_ARRAY = {"gen9", "gen11", "xelp"}
_NOT_SYSTOLIC = {"f32", "f64", "s32", "e8m0"}


def owner(impl_list: ImplList) -> str:
    """The primitive that the list implements, or `GEMM`, or "" for another internal list."""
    is_gemm = PurePosixPath(impl_list.path).name == "gpu_gemm_list.cpp"
    return impl_list.primitive or (GEMM if is_gemm else "")


def is_usable(impl_list: ImplList, entry: Entry, resolution: Resolution) -> bool:
    """Whether the selected primitives, ISAs and data types leave `entry` anything to do.

    Few entries fail this. Most classes take every ISA and type, and compile their kernels at run
    time. The exceptions need a systolic array, which some GPUs lack and some types cannot use.
    """
    # Upstream builds GEMM, and with it the largest generator, whatever is selected.
    if owner(impl_list) == GEMM and {*resolution.primitives_on("gpu")}.isdisjoint(GEMM_USERS):
        return False
    return "systolic" not in entry.cls or not (
        _NO_SYSTOLIC_ARRAY.issuperset(resolution.gpu_isa)
        or (resolution.dtypes is not None and _NOT_SYSTOLIC.issuperset(resolution.dtypes))
    )


class Keeper:
    """Works out which GPU entries stay, starting from the recorded names.

    `_names` holds the recorded names of each list that is trimmed, and any other list stays whole.
    A list that a kept entry nests stays whole too, unless a recorded name shows which of its
    entries ran.
    """

    def __init__(
        self, resolution: Resolution, lists: Sequence[ImplList], classes: Mapping[str, Facts]
    ) -> None:
        """`classes` is keyed by "owner class", since newer releases use one name in many lists."""
        self._resolution, self._classes = resolution, classes
        self._entries = {owner(each): each.entries for each in lists}
        self.notes: list[str] = []
        recorded = resolution.selection.recorded("gpu")
        # Reorders are never trimmed: any primitive can nest one, and a plain log does not show that
        # it did.
        self._names = {
            name: set(names)
            for name, names in recorded.items()
            if name in resolution.primitives and name != "reorder"
        }
        # A convolution that the user did not choose is trimmed to what the deconvolutions ran on,
        # which their names show after a "+".
        convolution = resolution.primitives.get("convolution")
        if convolution and convolution.state != "chosen":
            self._names.setdefault("convolution", set())
        for name in recorded.get("deconvolution", ()) if "deconvolution" in self._names else ():
            self._names.get("convolution", set()).update(name.split("+")[1:])
        self._names[GEMM] = {n for user in GEMM_USERS for n in self._names.get(user, ())}
        for primitive, names in list(self._names.items()):
            for name in sorted(names) if primitive != GEMM else ():
                self._require_known(primitive, name)
        # A list that becomes whole gains entries, which may nest further lists.
        while whole := set(self._run_on()) & self._names.keys():
            for name in whole:
                del self._names[name]

    def _facts(self, primitive: str, entry: Entry) -> Facts:
        return self._classes.get(f"{primitive} {base_name(entry.cls)}", Facts())

    def _named(self, primitive: str, name: str) -> list[Entry]:
        """The entries that print `name`. A name from the `GEMM` list means those that call GEMM."""
        entries = self._entries.get(primitive, ())
        found = [e for e in entries if name.partition("+")[0] in self._facts(primitive, e).names]
        if primitive in GEMM_USERS and self._named(GEMM, name):
            found += (entry for entry in entries if GEMM in entry.cls)
        return found

    def _require_known(self, primitive: str, name: str) -> None:
        """Stop trimming `primitive` if no entry prints `name`, since any entry might be the one."""
        if not self._named(primitive, name):
            self.notes.append(
                f"No GPU {primitive} implementation of oneDNN {self._resolution.onednn} for the "
                f"selected data types and ISAs is named {name[:80]!r}, so all of them are kept."
            )
            self._names.pop(primitive, None)

    def _run_on(self) -> Iterator[str]:
        """The lists that must stay whole: a kept entry nests them, and no name shows which part."""
        for primitive in self._resolution.primitives_on("gpu"):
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
        # The last entry under each key is the most general, and takes what was not recorded.
        stays.update({entry.key: entry for entry in entries}.values())
        is_fast = self._resolution.selection.fallback == "fast"
        if primitive == GEMM and (is_fast or any(self._facts(GEMM, e).nests for e in stays)):
            stays.update(entry for entry in entries if "systolic" not in entry.cls)
        return [
            entry
            for entry in entries
            if entry in stays
            or base_name(entry.cls).startswith("ref_")
            # A class whose name is not known could be the one that was recorded.
            or not self._facts(primitive, entry).names
        ]
