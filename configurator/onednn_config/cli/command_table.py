"""The commands, in the groups and with the examples that `--help` shows.

Each is a module in `commands`, with `configure(parser)` and `run(args) -> int`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    """What follows its name in the usage line."""
    summary: str
    examples: dict[str, str]
    """What to type after the command's name, by what that does."""


# fmt: off
GROUPS = {
    "Choose what goes in": (
        Command("menu", "[selection] [--jobs N]", "choose in a menu, and build from there", {
            "Start from a shipped preset": "--preset inference-cnn",
        }),
        Command("presets", "[--files NAME|FILE]", "list the ready-made selections", {
            "List them": "",
            "Print the files that one is read from": "--files inference-cnn",
        }),
        Command("scan", "PATH... [--format json]",
                "find each oneDNN in a file, wheel, environment or root folder", {
            "See what an environment holds": ".venv",
        }),
        Command("record", "--out FILE -- COMMAND...",
                "run a program, and write down what it asks of oneDNN", {
            "Record a server until you stop it": "--out run.log -- gunicorn app:app",
        }),
        Command("import", "FILE... [--trim] [--out FILE] [selection]",
                "make a preset from logs, build files, ONNX models or binaries", {
            "Keep what ran under ONEDNN_VERBOSE=1": "--trim run.log --out mine.toml",
            "Take the flags of an existing build": "build/CMakeCache.txt",
        }),
    ),
    "Make a library": (
        Command("build", "[selection] [options]", "compile a trimmed oneDNN, and verify it", {
            "Build into dist/inference-matmul": "--preset inference-matmul",
            "Choose by flags": "--primitives conv,pool --workload inference",
        }),
        Command("fit", "[selection] [options] --out DIR [-- COMMAND...]",
                "run a program, and build a drop-in oneDNN of only what it used", {
            "Shrink the library of a script": "--out dist/mine -- python3 classify.py",
            "Serve what two hosts recorded": "--out dist/mine --recording a.log b.log",
        }),
        Command("install", "DIR --into PATH [--out WHEEL] [--undo]",
                "put a built library in its original's place", {
            "Replace the one in an environment": "dist/mine --into .venv",
            "Write a smaller wheel": "dist/mine --into paddle.whl --out wheels",
        }),
        Command("export", "[selection] [options]",
                "write a trimmed source tree, for your own CMake or Bazel build", {
            "Write one": "--preset inference-matmul --out third_party/onednn",
            "Fail if it is out of date": "--out third_party/onednn --check",
        }),
    ),
    "Look at a selection": (
        Command("resolve", "[selection] [--format FORMAT]",
                "show what is in, or print it as flags for stock oneDNN", {
            "See what deconvolution brings": "--primitives deconv",
            "Print flags for CMake": "--preset inference-cnn --format args",
        }),
        Command("why", "NAME [selection]", "say why a primitive, define or source file is in", {
            "Find what needs convolution": "convolution --primitives deconv",
        }),
        Command("diff", "A B", "compare two presets or built folders", {
            "Compare two shipped presets": "inference-matmul inference-cnn",
        }),
        Command("check", "[selection] [--header FILE]",
                "check that oneDNN's source agrees with the selection", {
            "Count the implementations that stay": "--preset inference-matmul",
        }),
    ),
    "Look at a library": (
        Command("verify", "[DIR] [options]", "run a built library, and check its numbers", {
            "Run the problems of a log on it": "dist/mine --replay run.log",
            "Compare it with a whole oneDNN": "dist/mine --against /usr/lib/libdnnl.so.3",
            "Check that a program can load it": "dist/mine --for ./program",
        }),
        Command("size", "[DIR | selection] [options]",
                "show where a library's bytes go, or estimate its size", {
            "Break down a built library": "dist/inference-matmul",
            "Estimate without building": "--preset inference-cnn",
        }),
    ),
    "Set up": (
        Command("cache", "ACTION [options]", "show or clean the cache of sources and objects", {
            "Show its size": "info",
            "Keep it small": "clean --max-size 2GB --max-age 30d",
        }),
        Command("completion", "bash|zsh", "print a shell completion script", {
            "Print the one for bash": "bash",
        }),
    ),
}
# fmt: on

COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
