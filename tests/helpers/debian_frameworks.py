"""Debian 13's PyTorch and ONNX Runtime, unpacked into a folder and not installed."""

import tempfile
from pathlib import Path

from onednn_config.upstream.source import debian

LIBRARIES = "usr/lib/x86_64-linux-gnu"


def unpacked():
    """The root folder, which later runs use again."""
    root = Path(tempfile.gettempdir(), "onednn-config-tests/debian13")
    if not root.exists():
        root.parent.mkdir(exist_ok=True)
        frameworks = "python3-torch", "python3-torchvision", "python3-onnxruntime", "python3-onnx"
        debian.unpack("trixie", root, *frameworks)
    return root


def python(root):
    """Debian 13's Python, started through its own loader."""
    libraries = root / LIBRARIES
    search = f"{libraries}:{libraries}/blas:{libraries}/lapack:{root}/usr/lib"
    return [
        *("env", f"PYTHONHOME={root}/usr", f"PYTHONPATH={root}/usr/lib/python3/dist-packages"),
        *(libraries / "ld-linux-x86-64.so.2", "--library-path", search, root / "usr/bin/python3"),
    ]
