"""What hosts on other machines add to the gateway."""

from collections.abc import Iterator

from bot.core.feature import Feature
from bot.core.transaction import Transaction
from bot.features.cluster import commands


def _parts(tx: Transaction) -> Iterator[Feature]:
    if tx.config.link:
        from bot.features.cluster.remotes import Remotes  # It needs the `cluster` extra.

        hosts = Remotes()
        yield Feature(on_start=hosts.recover, tasks=(hosts.run,))


FEATURE = Feature(
    commands=(commands.list_hosts, commands.pick_host),
    buttons=(commands.offer_move, commands.move),
    parts=_parts,
)
