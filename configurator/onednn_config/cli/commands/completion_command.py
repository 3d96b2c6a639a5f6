"""`completion`: print a completion script for bash or zsh."""

import argparse
from pathlib import Path

from onednn_config.cli import selection_flags
from onednn_config.cli.commands.resolve_command import FORMATS
from onednn_config.cli.parser import make_parser
from onednn_config.selection import presets, settings
from onednn_config.selection.formats import explanations

_FUNCTION = "_onednn_config_"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh"), help="the shell that will read it")


def _lists() -> dict[str, list[str]]:
    """The arguments that take names with commas between."""
    return {row.key: row.words for row in settings.SELECTING if row.words and row.many}


def _single() -> dict[str, list[str]]:
    named = {row.key: row.words for row in settings.SELECTING if row.words and not row.many}
    return named | {"format": list(FORMATS)}


def _functions(shell: str) -> str:
    """The shell functions that complete comma lists, and presets beside files."""
    if shell == "bash":
        in_list = 'compgen -P "${{1%"${{1##*,}}"}}" -W "{}" -- "${{1##*,}}"'
        or_file = 'compgen -f -W "{}" -- "$1"'
    else:
        in_list = "_values -s , name {}"
        or_file = "compadd {}; _files"
    bodies = {dest: in_list.format(" ".join(names)) for dest, names in _lists().items()}
    bodies["preset"] = or_file.format(" ".join(presets.shipped()))
    return "".join(f"{_FUNCTION}{dest}() {{ {body}; }}\n" for dest, body in bodies.items())


def _teach(parser: argparse.ArgumentParser, command: str = "") -> None:
    """Give each argument its names. This parser only describes the script, and never parses."""
    import shtab

    preset_arguments = {"diff": ("old", "new"), "presets": ("files",)}.get(
        command, ("preset", "presets")
    )
    single = _single() | ({"name": explanations.names()} if command == "why" else {})
    for action in parser._actions:
        function = "preset" if action.dest in preset_arguments else action.dest
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                _teach(child, name)
        elif function == "preset" or function in _lists():
            vars(action)["complete"] = dict.fromkeys(("bash", "zsh"), _FUNCTION + function)
        elif action.dest in single:
            action.choices = single[action.dest]
        elif action.type is Path or not (action.option_strings or action.choices):
            vars(action)["complete"] = shtab.FILE


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = make_parser()
    selection_flags.add_arguments(parser)  # With no command, the selection flags mean `build`.
    _teach(parser)
    print(shtab.complete(parser, args.shell, preamble=_functions(args.shell)))
    return 0
