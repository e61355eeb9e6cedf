"""Reads an agent's tool off a Python function, on the host and in the gateway alike."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec

from bot.link.messages import ToolSpec


class Signature:
    """A tool's schema: a function's parameters after the first, described by its docstring."""

    def __init__(self, name: str, handler: Callable[..., object]) -> None:
        self._name = name
        self._handler = handler

    @cached_property
    def spec(self) -> ToolSpec:
        schema = msgspec.json.schema(self._shape)
        shapes = schema["$defs"]
        own = shapes.pop(self._name) | ({"$defs": shapes} if shapes else {})
        return ToolSpec(self._name, inspect.getdoc(self._handler) or "", own)

    def bind(self, given: Any) -> dict[str, Any]:
        """Check a call's arguments. Raises `msgspec.ValidationError`, with text for the model."""
        return msgspec.structs.asdict(msgspec.convert(given, self._shape, strict=False))

    @cached_property
    def _shape(self) -> type[msgspec.Struct]:
        _, *parameters = inspect.signature(self._handler, eval_str=True).parameters.values()
        fields = [
            (
                parameter.name,
                Any if parameter.annotation is parameter.empty else parameter.annotation,
                msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default,
            )
            for parameter in parameters
        ]
        return msgspec.defstruct(self._name, fields, kw_only=True, forbid_unknown_fields=True)
