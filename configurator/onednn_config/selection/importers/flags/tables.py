"""Read JSON and TOML: CMake presets, editors' settings and pyproject.toml."""

import json
import tomllib

from onednn_config.selection.importers.flags import names, pieces, shell
from onednn_config.selection.importers.flags.found import Found, unknown
from onednn_config.util.toml_text import is_too_deep


def read_json(text: str, found: Found) -> None:
    """Read `text` if it parses. Raises RecursionError if it nests too deeply to be followed."""
    try:
        data = json.loads(text)
    except ValueError:
        return
    _walk(data, found)


def read_toml(text: str, found: Found) -> None:
    """Raises OtherFormatError unless `text` parses, and has a table."""
    has_table = False
    for piece in pieces.of_toml(text):
        if is_too_deep(piece):
            raise pieces.OtherFormatError
        try:
            data = tomllib.loads(piece)
        except ValueError:
            raise pieces.OtherFormatError from None
        has_table = has_table or any(isinstance(value, dict) for value in data.values())
        # With no table it is as likely a script's variables.
        if has_table or len(piece) < len(text):
            _walk(data, found)
    if not has_table:
        raise pieces.OtherFormatError


def _walk(data: object, found: Found) -> None:
    if isinstance(data, str):
        shell.argument(data, found)
    elif isinstance(data, list):
        for before, item in zip([None, *data], data, strict=False):
            _walk(f"-D{item}" if before == "-D" else item, found)
    elif isinstance(data, dict):
        for key, item in data.items():
            if names.PREFIXED.fullmatch(key):
                found.set_by_key(key, _value(item))
            _walk(item, found)


def _value(item: object) -> str:
    match item:
        case bool():
            return "ON" if item else "OFF"
        case str() if "${" in item or "env{" in item:
            return unknown()
        case str() | int():
            return str(item)
        case list():
            return ";".join(map(_value, item))
        case {"value": value}:
            return _value(value)
    return unknown()
