"""The argument parser, and the text of `--help`."""

import argparse
import importlib
from collections.abc import Iterable

from onednn_config.cli.command_table import COMMANDS, GROUPS, Command

_PROGRAM = "onednn-config"
_OPENING = f"""\
usage: {_PROGRAM} [COMMAND] [ARGUMENTS]

menuconfig for oneDNN: build a library of only what your program uses.

  {_PROGRAM}                              open the menu
  {_PROGRAM} --preset inference-matmul    build; the command may be left out
  {_PROGRAM} COMMAND --help               show a command's flags and examples
  {_PROGRAM} --version                    print this tool's version
"""


class _MainParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        """argparse can only list the commands under one heading."""
        lines = [_OPENING]
        for title, group in GROUPS.items():
            lines += [f"{title}:", *(f"  {each.name:<12}{each.summary}" for each in group), ""]
        return "\n".join(lines)


def _examples(command: Command) -> str:
    lines = ["examples:"]
    for purpose, arguments in command.examples.items():
        lines += [f"  # {purpose}", f"  {_PROGRAM} {command.name} {arguments}".rstrip()]
    return "\n".join(lines)


def make_parser(loaded: Iterable[str] = COMMANDS) -> argparse.ArgumentParser:
    """The parser. Only the `loaded` commands are imported, which keeps start-up quick."""
    parser = _MainParser(prog=_PROGRAM, allow_abbrev=False)
    parser.add_argument("--version", action="store_true", help="print this tool's version")
    commands = parser.add_subparsers(
        dest="command", metavar="COMMAND", parser_class=argparse.ArgumentParser
    )
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(
            name,
            help=command.summary,
            usage=f"%(prog)s {command.arguments}",
            description=f"{command.summary[0].upper()}{command.summary[1:]}.",
            epilog=_examples(command),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if name in loaded:
            module = importlib.import_module(f"{__package__}.commands.{name}_command")
            module.configure(subparser)
            subparser.set_defaults(run=module.run)
    return parser
