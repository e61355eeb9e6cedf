"""Keeps each bot's menu like the registry of commands, which plugins change as they load."""

import asyncio
import logging
import re
from collections.abc import Iterable
from functools import partial
from typing import get_args

from bot.base.roles import Role
from bot.base.translations import Language, Translator, one_line
from bot.core.commands import Command
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.hooks import UNTIL_READY
from bot.core.supervision import supervise
from connectors.errors import ConnectorError, TryAgain, UnknownCode
from connectors.menu import CommandMenu, Menu

log = logging.getLogger(__name__)

LOOK_EVERY = 30.0
MAX_UNKNOWN_ERRORS = 3
_FIRST = ("help", "status", "stop", "new")


def menu_of(commands: Iterable[Command], language: Language) -> Menu:
    def rank(command: Command) -> tuple[int, int]:
        first = _FIRST.index(command.name) if command.name in _FIRST else len(_FIRST)
        return first, command.category.value

    i18n = Translator(language)
    listed = sorted((command for command in commands if command.role > Role.STRANGER), key=rank)
    return {command.name: _summary(command.help(i18n)) for command in listed}


async def keep_up(gateway: Gateway) -> None:
    for until_ready in gateway.registry.listeners(UNTIL_READY):
        await until_ready(gateway)
    loops = (
        partial(_keep_up, gateway, bot, bot.connector)
        for bot in gateway.bots.values()
        if isinstance(bot.connector, CommandMenu)
    )
    await asyncio.gather(*(supervise(gateway, "Setting a menu", loop) for loop in loops))


async def _keep_up(gateway: Gateway, bot: Connection, connector: CommandMenu) -> None:
    await bot.has_tried.wait()
    shown, unknown_errors = None, 0
    while True:
        commands = gateway.registry.named(Command).values()
        menus = {language: menu_of(commands, language) for language in get_args(Language)}
        try:
            if bot.is_connected and menus != shown:
                await connector.set_menu(menus[bot.config.language], menus)
                shown = menus
        except ConnectorError as error:
            unknown_errors += isinstance(error, UnknownCode)
            if not isinstance(error, TryAgain) or unknown_errors >= MAX_UNKNOWN_ERRORS:
                log.info("The bot %s has no menu of commands: %s", bot.name, error)
                return
        await asyncio.sleep(LOOK_EVERY)


def _summary(about: str) -> str:
    """The first paragraph, as plain text with its code in quotation marks."""
    first = about.strip().partition("\n\n")[0].replace("**", "")
    return one_line(re.sub(r"`([^`]*)`", r"“\1”", first))
