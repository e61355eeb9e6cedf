"""Opens a triage thread under each message that a `watch` of bot.yaml matches."""

import asyncio
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

from sqlmodel import update

from bot.base import patterns
from bot.config.model import Config
from bot.config.triggers import Watch
from bot.core import alerts, posts
from bot.core.api_tokens import digest
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.triggers import launch, payloads
from connectors.model import Message
from connectors.withheld import Withheld
from storage import outbox, sessions
from storage.tables import Inbound
from storage.tables.askers import Asker, AskerKind
from storage.tables.triggers import TriggerMark

MAX_SEARCHED = 20_000
"""The most characters of a message that are searched."""
QUICK_SECONDS = 0.003
"""What all watches together may spend on a message inside the transaction."""
SUSPECT_SECONDS = 0.1
"""What a watch gets once it has run out of time, so that the other watches do not queue up."""


def consider(tx: Transaction, bot: str, message: Message, key: str = "") -> str | None:
    """Give a message to the first watch that matches, and return the outcome if one does.

    `key` is that of the message's row in the inbox, if it is not the message's own.
    """
    is_partial = message.sender.is_bot and message.unfetched and not key
    if is_partial and isinstance(tx.bots[bot].connector, Withheld):
        return None  # The whole message comes from the chat's history.
    deadline, text = time.thread_time() + QUICK_SECONDS, _text_of(message)[:MAX_SEARCHED]
    for name, watch in _watching(tx.config, bot, message):
        try:
            found = patterns.search(watch.pattern, text, deadline - time.thread_time())
        except TimeoutError:
            schedule(tx, SlowSearch(bot, message, key or message.key))
            return None
        if found:
            with tx.contained(f"The watch {name}"):
                return _triage(tx, name, watch, message, _alert_in(found))
    return None


class SlowSearch(Job, frozen=True, tag="slow_watch_search"):
    """Offers a message to the watches in a thread, where a slow pattern holds up nobody."""

    bot: str
    message: Message
    inbox_key: str

    deadline: ClassVar[None] = None
    """Each search has a limit of its own, and may wait for the others."""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        text, slow = _text_of(self.message)[:MAX_SEARCHED], list[str]()
        searches = gateway.state(_Searches)
        async with searches.one_at_a_time:
            for name, watch in _watching(gateway.config, self.bot, self.message):
                seconds = SUSPECT_SECONDS if name in searches.too_slow else patterns.SEARCH_SECONDS
                try:
                    found = await asyncio.to_thread(patterns.search, watch.pattern, text, seconds)
                except TimeoutError:
                    searches.too_slow.add(name)
                    slow.append(name)
                    continue
                if found:
                    return partial(self._finish, slow, (name, _alert_in(found)))
        return partial(self._finish, slow, None)

    def _finish(self, slow: list[str], matched: tuple[str, str] | None, tx: Transaction) -> None:
        outcome = None
        for name in slow:
            pattern = tx.config.watch[name].pattern.pattern
            alerts.raise_alert(tx, "slow_pattern", name, bot=self.bot, lasts=86400, details=pattern)
            outcome = f"ignored: the pattern of the watch {name} took too long"
        if matched:
            name, alert = matched
            outcome = _triage(tx, name, tx.config.watch[name], self.message, alert)
        if outcome:
            row = update(Inbound).filter_by(bot=self.bot, key=self.inbox_key)
            tx.db.exec(row.values(outcome=outcome))


class _Searches:
    def __init__(self) -> None:
        self.one_at_a_time = asyncio.Lock()
        """A search's time is that of the whole process, so another search would use it up."""
        self.too_slow: set[str] = set()


def _watching(config: Config, bot: str, message: Message) -> Iterator[tuple[str, Watch]]:
    """The watches whose patterns decide about a message, in order."""
    if not (message.is_visible and message.thread in (None, message.id)):
        return
    for name, watch in config.watch.items():
        is_watched = message.sender.id in watch.sender if watch.sender else message.sender.is_bot
        if is_watched and launch.place_of(config, watch) == Place(bot, message.chat):
            yield name, watch


def _alert_in(found: re.Match[str]) -> str:
    return found.groupdict().get("key") or ""


def _text_of(message: Message) -> str:
    """A message's text with its quotations, since a monitor often says it all in a card."""
    return "\n".join(filter(None, (message.text, *(quote.text for quote in message.quoted))))


def _triage(tx: Transaction, name: str, watch: Watch, message: Message, alert: str) -> str:
    asker = Asker.named(AskerKind.WATCH, name)
    place = replace(launch.place_of(tx.config, watch), thread=message.id)
    if any(outbox.by_message(tx.db, bot, message.id) for bot in tx.bots):
        return "ignored: another of our bots said it"
    if sessions.latest_at(tx.db, place.bot, place.chat, place.thread):
        return "ignored: the alert has a thread already"
    last = tx.db.get(TriggerMark, (asker.id, digest(alert)))
    if last and 0 <= tx.now - last.at < watch.cooldown:
        return f"ignored: the watch {name} is cooling down"
    tx.db.merge(TriggerMark(asker=asker.id, key=digest(alert), at=tx.now))
    said = {"from": message.sender.id, "text": _text_of(message)}
    data = payloads.as_untrusted("the message that raised the alert", said)
    try:
        return f"turn {launch.start_declared(tx, place, watch, asker=asker, data=data).id}"
    except Refusal as refusal:
        why = tx.i18n(place).markdown(f"refusal.{refusal.reason}", **refusal.values)
        posts.say(tx, place, why)
        return f"refused: {refusal.reason.replace('_', ' ')}"
