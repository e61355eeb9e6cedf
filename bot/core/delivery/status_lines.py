"""Shows a turn's state in its thread's status line while the rates hold its card back."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field

from bot.base.deadlines import wait_up_to
from bot.base.translations import one_line
from bot.core.delivery.pending_message import PendingMessage
from bot.core.delivery.rates import ApiCall, Rates
from connectors.base import StatusLine
from connectors.errors import Refused, TryAgain, UnknownCode
from connectors.model import Address

log = logging.getLogger(__name__)

GRACE = 1.0
"""Seconds that a card may be late before the line is used."""
REFRESH = 10.0
DEADLINE = 10.0
SPARE = 100
"""Calls that refreshing leaves free for changes of state."""
REFUSAL_PAUSE = 600.0
MAX_LENGTH = 100


@dataclass(slots=True)
class _Line:
    late: PendingMessage | None = None
    revision: int = 0
    has_news: asyncio.Event = field(default_factory=asyncio.Event)


class StatusLines:
    def __init__(
        self,
        connector: StatusLine,
        rates: Rates,
        spawn: Callable[[Coroutine[None, None, None]], object],
    ) -> None:
        self._connector = connector
        self._rates = rates
        self._spawn = spawn
        self._lines: dict[Address, _Line] = {}

    def follow(self, thread: Address, late: PendingMessage | None) -> None:
        """Have a thread's line stand in for this card, or clear the line."""
        if late and thread not in self._lines:
            self._lines[thread] = _Line()
            self._spawn(self._keep_up(thread))
        line, revision = self._lines.get(thread), late.row.revision if late else 0
        if line and (line.late, line.revision) != (late, revision):
            line.late, line.revision = late, revision
            line.has_news.set()

    async def _keep_up(self, thread: Address) -> None:
        line, is_shown = self._lines[thread], False
        await asyncio.sleep(GRACE)
        while line.late or is_shown:
            spare = 0 if line.has_news.is_set() else SPARE
            line.has_news.clear()
            text = _summary(line.late) if line.late else ""
            has_worked = await self._show(thread, text, spare=spare)
            is_shown = bool(text) and (is_shown or has_worked)  # One left behind soon lapses.
            await wait_up_to(REFRESH, line.has_news)
        del self._lines[thread]

    async def _show(self, thread: Address, text: str, *, spare: int) -> bool:
        call = ApiCall("status", thread.chat, "")
        if self._rates.wait(call, spare=spare) > 0:
            return False
        self._rates.spend(call)
        try:
            async with asyncio.timeout(DEADLINE):
                await self._connector.set_status(thread, text)
        except Exception as error:
            log.info("The status line in %s was not set: %s", thread.chat, error)
            if isinstance(error, Refused | UnknownCode):
                self._rates.pause(call, REFUSAL_PAUSE)
            elif isinstance(error, TryAgain):
                self._rates.pause(call, error.after or 0)
            return False
        return True


def _summary(message: PendingMessage) -> str:
    card = message.current_card()
    label = card.status.label if card.status else ""
    step = card.steps[-1].title if card.steps and card.is_live else ""
    return one_line(" · ".join(filter(None, (label, step, card.footer))), MAX_LENGTH)
