"""Read Python and Starlark: setup scripts, Conan and Spack recipes, and Bazel rules."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterable
from itertools import pairwise

from onednn_config.selection.importers.flags import names, pieces, shell
from onednn_config.selection.importers.flags.found import Found, unknown

_PLACEHOLDER = {
    "%": re.compile(r"%(?:\((\w+)\))?[sd]"),
    "format": re.compile(r"\{(\w*)\}"),
}
_SETTER = re.compile("define|set|option|add|cmake", re.IGNORECASE)


def read(text: str, found: Found) -> None:
    """Raises OtherFormatError unless `text` parses, or RecursionError if it nests too deeply."""
    for piece in pieces.of_python(textwrap.dedent(text)):
        _Reader(found).children(_parsed(piece))


def _parsed(code: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
    except (SyntaxError, ValueError, MemoryError):
        raise pieces.OtherFormatError from None
    if any(map(_is_shell_like, module.body)):
        raise pieces.OtherFormatError
    return module


def _is_shell_like(statement: ast.stmt) -> bool:
    """A=B and A:STRING=B parse as Python too, but there B would be a variable."""
    match statement:
        case ast.Assign([left], ast.Name() as right) | ast.AnnAssign(_, left, ast.Name() as right):
            return right.col_offset - 1 == left.end_col_offset
    return False


class _Reader:
    def __init__(self, found: Found) -> None:
        self.found = found

    def children(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.read(child)
            else:
                self.statement(child)

    def statement(self, node: ast.AST) -> None:
        match node:
            case ast.Expr(ast.Constant()):
                pass  # A docstring.
            case ast.Assign(targets, value):
                self.assign(targets, self.read(value))
            case ast.AnnAssign(target, _, value) if value:
                self.assign([target], self.read(value))
            case ast.AugAssign(ast.Name(name), ast.Add(), value):
                joint = ";" if isinstance(value, ast.List | ast.Tuple) else ""
                self.found.assign(name, self.found.value_of(name) + joint + self.read(value))
            case ast.If():
                with self.found.under_a_condition():
                    self.children(node)
            case ast.arg(name):
                self.found.assign(name, unknown(name))
            case _:
                self.children(node)

    def assign(self, targets: Iterable[ast.expr], value: str) -> None:
        for target in targets:
            match target:
                case ast.Name(name):
                    self.found.set_variable(name, value)
                case ast.Subscript(_, ast.Constant(str(name))) | ast.Attribute(_, name):
                    self.found.set_by_key(name, value)
                case _:
                    self.read(target)

    def read(self, node: ast.expr) -> str:
        """The value of a whole expression, after taking the flags that it spells."""
        value = self.value(node)
        if not isinstance(node, ast.Name | ast.List | ast.Tuple):
            shell.argument(value, self.found)
        return value

    def value(self, node: ast.expr) -> str:
        """What `node` gives, as CMake would spell it."""
        match node:
            case ast.Constant(bool(switch)):
                return "ON" if switch else "OFF"
            case ast.Constant(str(text)):
                return text
            case ast.Constant(int(number)) if abs(number) < 10**9:
                return str(number)
            case ast.Name(name, ast.Store()):
                self.found.assign(name, unknown(name))
            case ast.Name(name):
                return self.found.value_of(name)
            case ast.JoinedStr(parts):
                return "".join(map(self.value, parts))
            case ast.FormattedValue(inner):
                return self.value(inner)
            case ast.BinOp(left, ast.Add(), right):
                is_list = isinstance(left, ast.List) or isinstance(right, ast.List)
                return self.value(left) + ";" * is_list + self.value(right)
            case ast.BinOp(ast.Constant(str(form)), ast.Mod(), given):
                values = given.elts if isinstance(given, ast.Tuple) else [given]
                return self.filled(form, "%", values, [])
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return self.sequence(items)
            case ast.Dict(keys, values):
                return self.table(keys, values)
            case ast.Call():
                return self.call(node)
            case ast.IfExp():
                with self.found.under_a_condition():
                    self.children(node)
            case _:
                self.children(node)
        return unknown()

    def table(self, keys: list[ast.expr | None], items: list[ast.expr]) -> str:
        entries = {}
        for key, item in zip(keys, items, strict=True):
            name = self.read(key) if key else ""
            entries[name] = self.read(item)
            self.found.set_by_key(name, entries[name])
        # A CMake preset's typed variable: JSON with a stray comma parses as Python.
        return entries.get("value", unknown())

    def sequence(self, items: list[ast.expr]) -> str:
        values = [self.read(item) for item in items]
        for before, value in pairwise(values):
            if before == "-D":
                shell.argument(f"-D{value}", self.found)
        if len(values) == 2 and names.is_option(values[0]) and not names.is_option(values[1]):
            self.found.set_by_key(*values)
        # A command's words have been read, and must not come back as one value.
        return unknown() if any(value.startswith("-") for value in values) else ";".join(values)

    def filled(self, form: str, style: str, given: list[ast.expr], named: list[ast.keyword]) -> str:
        values = [self.value(each) for each in given]
        by_name = {str(index): value for index, value in enumerate(values)}
        by_name |= {each.arg or "": self.value(each.value) for each in named}
        in_order = iter(values)

        def fill(match: re.Match[str]) -> str:
            value = by_name.get(match[1], unknown()) if match[1] else next(in_order, unknown())
            return self.found.counted(value)

        return _PLACEHOLDER[style].sub(fill, form)

    def call(self, node: ast.Call) -> str:
        match node:
            case ast.Call(ast.Attribute(ast.Constant(str(form)), "format"), given, named):
                return self.filled(form, "format", given, named)
            case ast.Call(ast.Attribute(ast.Constant(str(joint)), "join"), [items]) if not joint[
                9:
            ]:
                return self.value(items).replace(";", joint)
            case ast.Call(ast.Attribute(inner, "upper"), []):
                return self.value(inner).upper()
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"), [item]):
                value = self.read(item)
                grown = f"{self.found.value_of(name)};{value}"
                self.found.assign(name, unknown(name) if value.startswith("-") else grown)
                return unknown()
            case ast.Call(ast.Attribute(ast.Name(name), "remove" | "pop" | "insert" | "clear")):
                self.found.assign(name, unknown(name))
        self.value(node.func)
        values = [self.read(each) for each in node.args]
        for keyword in node.keywords:
            self.found.set_by_key(keyword.arg or "", self.read(keyword.value))
        function = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if values[1:] and _SETTER.search(str(function)):
            # Spack's define_from_variant names a variant, not a value.
            self.found.set_by_key(values[0], unknown() if "from" in str(function) else values[1])
        return unknown()
