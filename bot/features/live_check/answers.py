"""Keeps a check's click and reply from the router, so that they start no turn.

The checks are stored, since a reply may be handled long after its check: at the next start, or
when a catch-up finds one whose event never came.
"""

import re
import unicodedata

import msgspec
from msgspec import Struct

from bot.base import retries
from bot.base.codec import decode
from bot.core import access
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.posts import say
from bot.core.transaction import Transaction
from connectors.model import Click, Edited, Message
from storage import backlog, inbox
from storage.errors import StorageError
from storage.tables import Inbound

MAX_KEPT = 100
"""The latest checks of each bot."""
OUTCOME = "answer to crewline doctor --live"

_COLLECTION = "live-checks"


class Check(Struct, frozen=True, kw_only=True):
    code: str
    chat: str
    thread: str
    ends_at: float

    @property
    def action(self) -> str:
        return f"live_check:{self.code}"

    def has_code(self, message: Message) -> bool:
        """Whether the text is the code alone, in any formatting, spacing or width of digits."""
        text = unicodedata.normalize("NFKC", message.text[:100])
        return re.sub(r"[\W_]", "", text) == self.code

    def is_answered_by(self, message: Message) -> bool:
        """Anything in the check's thread counts, since a code is easily mistyped."""
        is_here = message.chat == self.chat
        return is_here and (message.thread == self.thread or self.has_code(message))


class _Checks(dict[str, list[Check]]):
    """By bot, newest first."""


async def load(gateway: Gateway) -> None:
    for bot in gateway.bots.values():
        await retries.for_ever(StorageError, "Reading the live checks")(_load, gateway, bot)


async def remember(gateway: Gateway, bot: Connection, check: Check) -> None:
    await bot.store.put(_COLLECTION, check.code, check)
    for old in (await _load(gateway, bot))[MAX_KEPT:]:
        await bot.store.delete(_COLLECTION, old.code)


async def _load(gateway: Gateway, bot: Connection) -> list[Check]:
    checks = msgspec.convert(await bot.store.page(_COLLECTION, limit=2 * MAX_KEPT), list[Check])
    gateway.state(_Checks)[bot.name] = checks
    return checks


def take(tx: Transaction, row: Inbound) -> str | None:
    if not (checks := tx.services.state(_Checks).get(row.bot)):
        return None
    match row.kind:
        case "Click":
            action = decode(row.body, Click).action
            return OUTCOME if any(check.action == action for check in checks) else None
        case "Edited":
            message = decode(row.body, Edited).message
            return OUTCOME if _answered(tx, row.bot, checks, message) else None
        case "Message":
            message = decode(row.body, Message)
            check = _answered(tx, row.bot, checks, message)
            if check and min(message.sent_at or row.received_at, row.received_at) > check.ends_at:
                place = Place(row.bot, message.chat, message.thread)
                say(tx, place, tx.i18n(place).markdown("live_check.too_late"))
            return OUTCOME if check else None
    return None


def take_held(tx: Transaction, bot: str, chat: str) -> None:
    """Take the replies that wait for a catch-up, which would look for their deleted thread."""
    for row in backlog.held(tx.db, bot, chat):
        if outcome := take(tx, row):
            inbox.mark_handled(tx.db, row.seq, outcome)


def _answered(tx: Transaction, bot: str, checks: list[Check], message: Message) -> Check | None:
    """The check that a message answers. What others say in its thread may be a real request."""
    for check in checks:
        if check.has_code(message) or (
            check.is_answered_by(message) and message.sender.id in access.owners(tx, bot)
        ):
            return check
    return None
