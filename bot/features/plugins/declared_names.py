"""Turns a plugin's handlers into commands, buttons and tools of the gateway."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot.core.commands import ButtonHandler, Command, Needs, Reach
from bot.core.tools import Tool
from bot.features.plugins import requests, turn_hooks, validation, wire
from bot.link import messages as link


@dataclass(frozen=True, slots=True)
class _Described:
    """A plugin tool's signature. The plugin's process has the types, and checks the arguments."""

    spec: link.ToolSpec

    def bind(self, given: Any) -> dict[str, Any]:
        return dict(given)


def _tool(plugin: str, handler: wire.Handler) -> Tool:
    assert handler.tool
    return Tool(
        _Described(handler.tool),
        partial(turn_hooks.use_tool, plugin, handler),
        posts=False,
        is_offered=lambda _tx, _session, turn: turn_hooks.is_offered(handler, turn),
    )


def _command(plugin: str, handler: wire.Handler) -> Command:
    return Command(
        name=handler.name,
        role=handler.role,
        needs=Needs.NOTHING,
        reach=Reach.PLACE,
        handler=partial(requests.command, plugin, handler.name),
        parameters=handler.parameters,
        about=handler.help,
    )


def _button(plugin: str, handler: wire.Handler) -> ButtonHandler:
    name, press = (
        validation.public_name(plugin, handler),
        partial(requests.press, plugin, handler.name),
    )
    return ButtonHandler(name=name, role=handler.role, handler=press)


BY_KIND: dict[wire.Kind, Callable[[str, wire.Handler], Command | ButtonHandler | Tool]] = {
    "command": _command,
    "button": _button,
    "tool": _tool,
}
