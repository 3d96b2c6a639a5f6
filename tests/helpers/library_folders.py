"""Built folders for the tests of library/: made up, or changed copies of a real one."""

import shutil
import subprocess
from types import SimpleNamespace

from onednn_config.selection import choices, manifest
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog

MATMUL = {"workload": "inference", "primitives": "matmul,reorder"}


def promise(folder, *, static=False, extra=None, **said):
    """Give `folder` the manifest of a selection."""
    resolution = resolve(choices.apply(Selection(), said))
    tree = SimpleNamespace(
        version=said.get("onednn", catalog.DEFAULT_RELEASE), sha256="0" * 64, origin="folder"
    )
    manifest.write(folder, resolution, tree, compiler="GNU 12", static=static, extra=extra or {})
    return folder


def copy_of(original, folder):
    """Its own headers and manifest, around a link to the real library."""
    shutil.copytree(original, folder, ignore=shutil.ignore_patterns("libdnnl.*", "lock.toml"))
    (folder / "lib/libdnnl.so.3").symlink_to(original / "lib/libdnnl.so.3")
    return folder


def altered(original, folder, c_code):
    """A copy whose library is the real one, but for the functions that `c_code` defines."""
    library = copy_of(original, folder) / "lib/libdnnl.so.3"
    library.unlink()
    real = original / "lib"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", "-o", library]
    linked = ["-Wl,--no-as-needed", real / "libdnnl.so.3", f"-Wl,-rpath,{real}"]
    subprocess.run([*command, *linked], input=c_code, text=True, check=True)
    return folder
