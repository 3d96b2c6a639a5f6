"""The selection flags that most commands share."""

import argparse
from pathlib import Path

from onednn_config import choices, presets
from onednn_config.errors import InputError
from onednn_config.model import Selection

_VALUES = {
    "--workload": ("inference|training", "forward passes only, or backward too"),
    "--cpu-isa": ("ISA", "sse41, avx2, avx512, amx, all, or none for no CPU engine"),
    "--gemm": ("ISA", "the GEMM kernels to keep: sse41, avx2, avx512, all or none"),
    "--threading": ("RUNTIME", "openmp, sequential, threadpool or tbb"),
    "--exports": ("public|all", "all also keeps the internal symbols that upstream exports"),
    "--onednn": ("VERSION", "the oneDNN release"),
}
_LISTS = {
    "--primitives": "replace the primitives",
    "--with": "add primitives, graph or blas",
    "--without": "leave out primitives, graph or blas",
    "--gpu-isa": "xelp, xehp, xehpg, xehpc, xe2, xe3, xe3p, all, or none for no GPU engine",
    "--dtypes": "the data types to keep, such as f32,bf16",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("selection", "a preset, then flags that override it")
    group.add_argument("--preset", metavar="NAME|FILE", help="see `onednn-config presets`")
    for flag, summary in _LISTS.items():
        group.add_argument(flag, action="append", metavar="A,B", help=summary)
    for flag, (metavar, summary) in _VALUES.items():
        group.add_argument(flag, metavar=metavar, help=summary)
    group.add_argument(
        "--option", action="append", metavar="NAME=VALUE", help="pass another oneDNN CMake option"
    )
    group.add_argument(
        "--source", type=Path, metavar="DIR|ARCHIVE", help="use this oneDNN source instead"
    )


def _options(pairs: list[str]) -> dict[str, str]:
    options = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--option {pair} has no value", "Write it as in ONEDNN_VERBOSE=OFF.")
        options[name] = value
    return options


def overridden(base: Selection, args: argparse.Namespace) -> Selection:
    """`base` with the flags laid over it."""
    keys = (flag[2:].replace("-", "_") for flag in (*_LISTS, *_VALUES))
    said = {key: getattr(args, key) for key in keys}
    return choices.apply(base, said | {"options": _options(args.option or [])})


def selection_of(args: argparse.Namespace) -> Selection:
    """The preset and flags, with the release of the source if one is given or vendored."""
    from onednn_config import source

    selection = overridden(Selection() if args.preset is None else presets.load(args.preset), args)
    return source.with_release(selection, args.source, insist=args.onednn is not None)


def preset_name(args: argparse.Namespace) -> str:
    """What the default output folder is called."""
    return "custom" if args.preset is None else presets.locate(args.preset).stem
