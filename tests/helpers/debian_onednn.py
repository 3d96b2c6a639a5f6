"""Debian 13's whole oneDNN, which is of the default release. It is unpacked and not installed."""

import tempfile
from pathlib import Path

from library_folders import wrap
from onednn_config.selection.importers import import_files
from onednn_config.selection.presets import writer
from onednn_config.upstream.source import debian
from onednn_config.verify.loader.loadable import stock
from onednn_config.verify.picks.asker import Asker


def library():
    """Later runs use the same copy."""
    root = Path(tempfile.gettempdir(), "onednn-config-tests/debian13-onednn")
    if not root.exists():
        root.parent.mkdir(exist_ok=True)
        debian.unpack("trixie", root, "libdnnl-dev")
    return root / "usr/lib/x86_64-linux-gnu/libdnnl.so"


def altered(folder, c_code):
    """The files that load that library, but for the functions that `c_code` defines."""
    files = stock(library())
    wrap(Path(files["library"]), files["include"], c_code, wrapper := folder / "libaltered.so")
    return files | {"library": str(wrapper)}


def trim(log, preset):
    """Write the trim of `log` that asking this library gives, without taking its name or APIs."""
    writer.save(import_files([log], trim=True, ask=Asker(library())).selection, preset)
    return preset
