"""Build and run upstream's example programs against a built folder."""

import os
import shlex
import subprocess


def compile_example(tree, folder, name, out):
    """Compile examples/<name> with the flags that the folder's pkg-config file gives."""
    env = os.environ | {"PKG_CONFIG_PATH": str(folder / "lib/pkgconfig")}
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "dnnl"], env=env, text=True
    )
    examples = tree.root / "examples"
    program = out / (examples / name).stem
    command = ["c++", "-fopenmp", f"-I{examples}", examples / name, "-o", program]
    subprocess.run([*command, *shlex.split(flags)], check=True)
    return program


def run_example(program, folder, **variables):
    env = os.environ | {"LD_LIBRARY_PATH": str(folder / "lib"), "ONEDNN_VERBOSE": "1"} | variables
    return subprocess.run([program], env=env, capture_output=True, text=True)


def implementations(output, primitive):
    """The implementations that a verbose run executed for `primitive`."""
    marker = f",exec,cpu,{primitive},"
    return {line.split(marker)[1].split(",")[0] for line in output.splitlines() if marker in line}
