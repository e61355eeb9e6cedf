"""The menu behind `/`. One that we did not set is the operator's, and is left alone."""

import re
from collections.abc import Mapping

from connectors.base import Store
from connectors.menu import Menu
from connectors.telegram.api import Api

MAX_COMMANDS = 100
MAX_DESCRIPTION = 256

_NAME = re.compile(r"[a-z0-9_]{1,32}")
_DEFAULT = ""
"""The language of the menu for everyone who has none in their own."""


async def update(api: Api, store: Store, default: Menu, by_language: Mapping[str, Menu]) -> None:
    is_ours = await _set(api, store, _DEFAULT, default)
    for language, menu in by_language.items():
        # Ours would hide the operator's menu from those who speak this language.
        await _set(api, store, language, menu if is_ours and menu != default else {})


async def _set(api: Api, store: Store, language: str, menu: Menu) -> bool:
    """Returns False if the menu that is there is someone else's."""
    wanted = [
        [name, about[:MAX_DESCRIPTION].strip() or name]
        for name, about in menu.items()
        if _NAME.fullmatch(name)
    ][:MAX_COMMANDS]
    commands = await api.call("getMyCommands", language_code=language)
    shown = [[command["command"], command["description"]] for command in commands]
    ours = await store.get("menus", key := language or "default") or []
    if shown and shown != wanted and shown not in ours:
        return False
    if wanted not in ours or shown != wanted:
        await store.put("menus", key, [shown, wanted])  # After a crash, either may be there.
    if shown != wanted:
        commands = [{"command": name, "description": about} for name, about in wanted]
        await api.call("setMyCommands", commands=commands, language_code=language)
    return True
