"""The doors through which plugins take part. This class is a gateway that has none.

`bot.plugins.service` has the one that does, and is imported only when bot.yaml lists a plugin.
"""

from typing import TYPE_CHECKING

from storage import plugins

if TYPE_CHECKING:
    from bot.core.commands import Action, Command
    from bot.core.tools import Tool
    from bot.core.transaction import Gateway, Transaction
    from bot.link.messages import Asked
    from bot.router.call import Call
    from connectors.model import Message
    from storage.tables import Turn


class Extensions:
    def __init__(self) -> None:
        self.commands: dict[str, Command] = {}
        self.actions: dict[str, Action] = {}
        self.tools: dict[str, Tool] = {}

    def pick_up(self, tx: "Transaction") -> None:
        """Settle what the last run's plugins left."""
        is_alerted = any(key.startswith("plugin_down:") for key in tx.gateway.troubles.keys)
        if is_alerted or plugins.calls(tx.db):
            from bot.features.plugins.manager import Plugins

            Plugins(tx.config).pick_up(tx)

    async def run(self, gateway: "Gateway") -> None:
        pass

    async def until_loaded(self) -> None:
        """Or known not to load."""

    def close(self) -> bool:
        """Start only the calls that a turn waits for. Returns whether none is running."""
        return True

    async def stop(self) -> None:
        """Cut short the calls that still run."""

    def overhear(self, tx: "Transaction", bot: str, message: "Message") -> None:
        pass

    def holds(self, tx: "Transaction", turn: "Turn") -> bool:
        """Whether a turn that would start now is `preparing` again, for the hooks before it."""
        return False

    @property
    def has_policy(self) -> bool:
        return False

    def vets(self, tx: "Transaction", turn: "Turn", asked: "Asked") -> bool:
        """Whether the request goes to the policies first."""
        return False

    def answer(self, call: "Call", job: str | None) -> str | None:
        """The reply to `/plugins`, which may name a job to run."""
        return call.i18n.markdown("plugin.none")
