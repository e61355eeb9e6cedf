"""What the command menu adds to the gateway."""

from collections.abc import Iterator

from bot.core.feature import Feature
from bot.core.transaction import Transaction
from connectors.menu import CommandMenu


def _parts(tx: Transaction) -> Iterator[Feature]:
    if any(isinstance(bot.connector, CommandMenu) for bot in tx.bots.values()):
        from bot.features.command_menu.menus import keep_up

        yield Feature(tasks=(keep_up,))


FEATURE = Feature(parts=_parts)
