"""Crewline: coding agents at work from Slack, Lark, Telegram and the browser.

The names here are for plugins. With those of `bot.connector`, `bot.driver` and `bot.testing` they
are the whole public API, and all else is private. docs/api.md is the reference.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Button",
    "Call",
    "Person",
    "Place",
    "Plugin",
    "Refusal",
    "Reply",
    "Request",
    "Role",
    "Store",
    "Text",
    "Turn",
    "Verdict",
    "escape",
]

if TYPE_CHECKING:
    from bot.base.parameters import Text
    from bot.base.roles import Role
    from bot.features.plugins.plugin import Plugin
    from bot.features.plugins.store import Store
    from bot.features.plugins.values import (
        Button,
        Call,
        Place,
        Refusal,
        Reply,
        Request,
        Turn,
        Verdict,
        escape,
    )
    from connectors.model import Person
else:
    _HOMES = {
        "Plugin": "bot.features.plugins.plugin",
        "Role": "bot.base.roles",
        "Store": "bot.features.plugins.store",
        "Text": "bot.base.parameters",
    }

    def __getattr__(name: str) -> object:
        """Every process of ours imports this package, and most need none of these."""
        if name not in __all__:
            raise AttributeError(f"module 'bot' has no attribute {name!r}")
        return getattr(import_module(_HOMES.get(name, "bot.features.plugins.values")), name)
