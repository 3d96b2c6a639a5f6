"""In how much memory `onednn-config import` reads each kind of build file at the size limit.

    python benchmarks/import_build_file.py [KIND...]

Each file repeats what costs its parser the most, and sets one option after that. The target is
under 300 MB of peak resident memory. Exits 1 if it is missed or the option is not taken.
"""

import argparse
import itertools
import sys
import tempfile
import tomllib
from pathlib import Path
from subprocess import DEVNULL

from import_log import measure

from onednn_config.selection.importers.streams import MAX_TEXT_BYTES

TARGET_MEMORY = 300
FLAG = "-DDNNL_CPU_RUNTIME=TBB"
SET = "set(DNNL_CPU_RUNTIME TBB)\n"
TABLE = '[define]\nDNNL_CPU_RUNTIME = "TBB"\n'
NOT_PYTHON = "[build-system]\nbuild-backend = 'a'\n"
"""Much of TOML is also Python, whose reader comes first."""
KINDS = {
    "python": ("", "x% = f(a, [b, 1])\n", f"args = ['{FLAG}']\n"),
    "python-dense": ("", "a;" * 45_000 + "a\n", f"args = ['{FLAG}']\n"),
    "python-one-list": ("args = [\n", "a, ", f"'{FLAG}']\n"),
    "python-one-class": ("class Recipe:\n", "  a\n", f"  args = ['{FLAG}']\n"),
    "python-blank-lines": ("", "\n", f"args = ['{FLAG}']\n"),
    "starlark": ("", 'cc_library(name = "n%", srcs = ["a.cc"])\n', f'cmake(args = ["{FLAG}"])\n'),
    "cmake": ("", "set(v% a b)\n", SET),
    "cmake-dense": ("", "f(a)\n", SET),
    "cmake-one-command": ("add(x ", "a ", f"{FLAG})\n"),
    "cmake-one-string": ('add(x "', "a ", f'" {FLAG})\n'),
    "cmake-one-word": ("add(x ", "a", f" {FLAG})\n"),
    "cmake-in-a-script": ("$ cat list\nset(x ", "a ", f")\ncmake {FLAG}\n"),
    "cmake-cache": ("", "DNNL_V%:BOOL=ON\n", "DNNL_CPU_RUNTIME:STRING=TBB\n"),
    "cmake-output": ("", "-- Enabled workload: TRAINING\n", f"cmake {FLAG}\n"),
    "json": ('{"a": [', '{"":{}},', f'"{FLAG}"]}}'),
    "json-nested": ('{"a": [', "[[[[[[[[]]]]]]]],", f'"{FLAG}"]}}'),
    "json-wide": ('{"\U0001f600": [', "[" * 99 + "]" * 99 + ",", f'"{FLAG}"]}}'),
    "toml-tables": (NOT_PYTHON, "[t%.a.a.a.a.a.a.a]\n", TABLE),
    "toml-keys": (NOT_PYTHON, "k%.a.a.a.a.a = {}\n", TABLE),
    "toml-one-list": ("[t]\nargs = [", "{a={}}, ", f'"{FLAG}"]\n'),
    "shell": ("cd x && ls\n", "v%=1 ", f"\ncmake {FLAG}\n"),
    "shell-options": ("cmake ", "-DDNNL_A%=1 ", f"{FLAG}\n"),
    "shell-one-word": ("cd x && echo ", "a,", f"\ncmake {FLAG}\n"),
    "shell-one-string": ('cd x && echo "', "\\a", f'"\ncmake {FLAG}\n'),
    "yaml": ("env:\n", "  DNNL_A%: b\n", "  DNNL_CPU_RUNTIME: TBB\n"),
    "header": ("", "#define BUILD_SUM 1\n", "#define DNNL_CPU_RUNTIME DNNL_RUNTIME_TBB\n"),
    "header-computed": ("", "#define BUILD_SUM @A@\n", "#define DNNL_CPU_RUNTIME TBB\n"),
    "bitbake": ("inherit cmake\n", 'PACKAGECONFIG[f%] = "a,b"\n', f'EXTRA_OECMAKE = "{FLAG}"\n'),
    "nix": ("[\n", '(cmakeBool "DNNL_A%" true)\n', '(cmakeFeature "DNNL_CPU_RUNTIME" "TBB") ]'),
}
"""The start of a file, the part that is repeated with a count in place of %, and the end."""


def write(file, kind):
    start, repeated, end = KINDS[kind]
    room = MAX_TEXT_BYTES - len((start + end).encode())
    with file.open("w", encoding="utf-8") as stream:
        stream.write(start)
        for count in itertools.count():
            part = repeated.replace("%", str(count))
            if (room := room - len(part)) < 0:
                break
            stream.write(part)
        stream.write(end)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    missed = False
    print(f"{'kind':22}{'peak MB':>8}{'seconds':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for kind in parser.parse_args().kinds or KINDS:
            write(file := Path(folder) / kind, kind)
            output, seconds, memory = measure("-m", "onednn_config", "import", file, stderr=DEVNULL)
            is_right = tomllib.loads(output).get("cpu") == {"threading": "tbb"}
            missed |= memory >= TARGET_MEMORY or not is_right
            verdict = "" if is_right else "  the option was not taken"
            print(f"{kind:22}{memory:8.0f}{seconds:9.1f}{verdict}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
