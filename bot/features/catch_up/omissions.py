"""Tells the owners what a catch-up has left out, in one alert that lists it all."""

import logging
import time
from collections.abc import Iterable
from typing import Any

from bot.base.codec import decode
from bot.base.translations import Translator, one_line
from bot.core import alert_cards, alerts
from bot.core.connection import Connection
from bot.core.transaction import Transaction
from storage.tables.alerts import Alert

log = logging.getLogger(__name__)

DAY = 86400
MAX_LINE = 200


def failure_of(chat: str | None) -> str:
    """The reason to report when a chat, or else the list of chats, cannot be read."""
    return "unreadable" if chat else "unlisted"


class Omissions:
    """One connection's omissions. What an open alert has told already is not told again."""

    def __init__(self, bot: Connection) -> None:
        self._bot = bot.name
        self.i18n = Translator(bot.config.language, bot.connector.limits.command_prefix)
        self._began = time.time()

    def report(self, tx: Transaction, reason: str, **values: Any) -> None:
        bot, key, more = self._bot, f"omission.{reason}", self.i18n.plain("omission.more")
        tx.then(log.warning, "%s has left out: %s", bot, Translator("en").plain(key, **values))
        line = one_line(tx.config.mask.text(self.i18n.plain(key, **values)), MAX_LINE)
        alert, told = self._told(tx)
        if more in told:
            return
        if alert and line not in told:
            if alert.raised_at >= self._began:
                fits = len("\n".join((*told, line, more))) <= alert_cards.MAX_DETAILS
                alerts.revise(tx, alert, details="\n".join((*told, line if fits else more)))
                return
            alerts.end(tx, alert, has_recovered=False)  # An edit of an old card would go unseen.
            tx.db.flush()
        alerts.raise_alert(tx, "missed_messages", bot, bot=bot, lasts=DAY, details=line)

    def retract(self, tx: Transaction, chats: Iterable[str | None]) -> None:
        """Take back that these chats could not be read."""
        alert, told = self._told(tx)
        if not alert:
            return
        starts = tuple(
            self.i18n.plain(f"omission.{failure_of(chat)}", chat=chat, why="") for chat in chats
        )
        if (left := [line for line in told if not line.startswith(starts)]) == told:
            return
        if left:
            alerts.revise(tx, alert, details="\n".join(left))
        else:
            alerts.end(tx, alert)

    def _told(self, tx: Transaction) -> tuple[Alert | None, list[str]]:
        alert = alerts.find(tx, "missed_messages", self._bot)
        values = decode(alert.values, dict[str, str]) if alert else {}
        return alert, values.get("details", "").splitlines()
