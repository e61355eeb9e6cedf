"""A plugin's store, as the plugin sees it."""

import copy
import json
from collections.abc import Callable
from typing import Any, TypeVar

from bot.features.plugins import wire
from bot.features.plugins.channel import Channel

T = TypeVar("T")

MAX_KEY = 200
MAX_VALUE = 256 * 1024


class Store:
    """JSON values by key, in the bot's database. Each method is atomic, and durable on return."""

    def get(self, key: str, default: Any = None) -> Any:
        return _value(Channel.ask(wire.Read(checked_key(key))), default)

    def set(self, key: str, value: Any) -> None:
        Channel.ask(wire.Write(checked_key(key), _json(value)))

    def pop(self, key: str, default: Any = None) -> Any:
        """Remove a value and return it. Of several callers at once, only one gets it."""
        return _value(Channel.ask(wire.Write(checked_key(key), None)), default)

    def update(self, key: str, change: Callable[[Any], T], default: Any = None) -> T:
        """Store `change(value)` and return it.

        If someone else wrote meanwhile, `change` is called again, so it should only compute.
        """
        seen = Channel.ask(wire.Read(checked_key(key)))
        while True:
            new = change(_value(seen, copy.deepcopy(default)))
            found = Channel.ask(wire.Write(key, _json(new), is_conditional=True, expected=seen))
            if found == seen:
                return new
            seen = found

    def keys(self, prefix: str = "") -> list[str]:
        """The keys that start with `prefix`, sorted."""
        return list(Channel.ask(wire.ListKeys(prefix and checked_key(prefix))))


def checked_key(key: object) -> str:
    if not (isinstance(key, str) and 0 < len(key) <= MAX_KEY and key.isprintable()):
        raise ValueError(f"a key is a string of 1 to {MAX_KEY} printable characters")
    return key


def _json(value: Any) -> str:
    if len(text := json.dumps(value, allow_nan=False, separators=(",", ":"))) > MAX_VALUE:
        raise ValueError(f"a value may have {MAX_VALUE // 1024} KB as JSON")
    return text


def _value(text: str | None, default: Any) -> Any:
    return default if text is None else json.loads(text)
