"""The conditions of `if` and `until`, such as `tests.failed and channel == "stable"`.

Python's parser reads them. Nothing is ever run: only the forms below have a meaning.
"""

import ast
from collections.abc import Callable

from bot.config.workflows import blanks

MAX_LENGTH = 300

_FALSE = "", "false", "no", "off", "0"
_FORMS = (
    'write a condition such as `tests.failed`, `channel == "stable"` or `"fix" in notes.output`; '
    "`and`, `or` and `not` combine them"
)


def holds(condition: str, value_of: Callable[[str], str]) -> bool:
    """Raises `ValueError` for a condition that cannot be read."""
    return _truth(_parse(condition), value_of)


def names_in(condition: str) -> list[str]:
    """Raises `ValueError` for a condition that cannot be read."""
    names: list[str] = []

    def note(name: str) -> str:
        names.append(name)
        return ""

    holds(condition, note)
    return names


def _parse(condition: str) -> ast.expr:
    if len(condition) > MAX_LENGTH:
        raise ValueError(f"a condition has at most {MAX_LENGTH} characters")
    try:
        return ast.parse(
            blanks.fill(" ".join(condition.splitlines()), str).strip(), "", "eval"
        ).body
    except (SyntaxError, ValueError, MemoryError):
        raise ValueError(_FORMS) from None


def _truth(node: ast.expr, value_of: Callable[[str], str]) -> bool:
    match node:
        case ast.BoolOp(op=operator, values=parts):
            each = [_truth(part, value_of) for part in parts]
            return all(each) if isinstance(operator, ast.And) else any(each)
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return not _truth(inner, value_of)
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            one, other = _text(left, value_of), _text(right, value_of)
            if isinstance(operator, ast.Eq | ast.NotEq):
                return (one == other) == isinstance(operator, ast.Eq)
            if isinstance(operator, ast.In | ast.NotIn):
                return (one in other) == isinstance(operator, ast.In)
    return _text(node, value_of).lower() not in _FALSE


def _text(node: ast.expr, value_of: Callable[[str], str]) -> str:
    match node:
        case ast.Constant(value=bool(value)):
            return str(value).lower()
        case ast.Constant(value=str() | int() as value):
            return str(value)
        case ast.Name(id="true" | "false" as word):
            return word
        case ast.Name(id=name):
            return value_of(name).strip()
        case ast.Attribute(value=ast.Name(id=step), attr=field):
            return value_of(f"{step}.{field}").strip()
    raise ValueError(_FORMS)
