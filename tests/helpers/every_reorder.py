"""Compile tests/programs/every_reorder.cpp once, and run it on any library of its release."""

import os
import subprocess

from onednn_config.verify.loader.loadable import stock
from places import ROOT


def compiled(tree, folder, work):
    """`folder` is a built library. The program gets no run path, so `lines` can give it another."""
    command = ["g++", "-O1", "-fopenmp", ROOT / "tests/programs/every_reorder.cpp"]
    command += [f"-I{folder / 'include'}", f"-I{tree.root / 'src'}", "-o", work / "reorders"]
    subprocess.run([*command, folder / "lib/libdnnl.so.3"], check=True)
    return work / "reorders"


def lines(program, library, *arguments):
    """By problem, the implementation and then a checksum or a time."""
    files = stock(library)
    (link := program.with_name("libdnnl.so.3")).unlink(missing_ok=True)
    link.symlink_to(files["library"])
    start = [files["loader"]] if "loader" in files else []
    search = os.pathsep.join(filter(None, [str(link.parent), files.get("runtime")]))
    variables = os.environ | {"LD_LIBRARY_PATH": search}
    said = subprocess.check_output([*start, program, *arguments], env=variables, text=True)
    return dict(line.split(": ") for line in said.splitlines())
