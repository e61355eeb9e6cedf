"""A command's parameters, read off its handler, in the gateway and in a plugin's process alike."""

import inspect
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from connectors.model import Person

Kind = Literal["word", "whole", "number", "person"]

_KINDS: dict[object, Kind] = {
    inspect.Parameter.empty: "word",
    str: "word",
    int: "whole",
    float: "number",
    Person: "person",
}


@dataclass(frozen=True, slots=True)
class Rest:
    """Marks the parameter that takes all the remaining text, as it was typed."""

    usage: str = ""


Text = Annotated[str, Rest()]


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    kind: Kind
    choices: tuple[str, ...]
    is_optional: bool
    rest: Rest | None

    @property
    def usage(self) -> str:
        if self.rest and self.rest.usage:
            return self.rest.usage
        name = "@PERSON" if self.kind == "person" else "|".join(self.choices) or self.name.upper()
        return f"[{name}]" if self.is_optional else name


def parameters_of(handler: Callable[..., Any]) -> tuple[Parameter, ...]:
    """Read a handler's parameters after the first. An unsupported one is a `TypeError`."""
    _call, *declared = inspect.signature(handler, eval_str=True).parameters.values()
    found = tuple(map(_read, declared))
    if any(parameter.rest for parameter in found[:-1]):
        raise TypeError("Text takes all that is left, so it must be the last parameter")
    return found


def _read(declared: inspect.Parameter) -> Parameter:
    kind, rest = declared.annotation, None
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        [kind, *others] = (option for option in typing.get_args(kind) if option is not type(None))
        kind = None if others else kind
    if typing.get_origin(kind) is Annotated:
        kind, *marks = typing.get_args(kind)
        rest = next((mark for mark in marks if isinstance(mark, Rest)), None)
    choices = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
    if choices and all(isinstance(choice, str) for choice in choices):
        kind = str
    if kind not in _KINDS or declared.kind not in (
        declared.POSITIONAL_OR_KEYWORD,
        declared.KEYWORD_ONLY,
    ):
        raise TypeError(
            f"the parameter {declared.name} must be one str, int, float, Literal of strings, "
            "Person or Text"
        )
    is_optional = declared.default is not declared.empty
    return Parameter(declared.name, _KINDS[kind], choices, is_optional, rest)
