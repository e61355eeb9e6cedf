"""Opens a triage thread under each message that a `watch` of bot.yaml matches."""

from dataclasses import replace

from bot.config.triggers import Watch
from bot.core import posts
from bot.core.api_tokens import digest
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.triggers import launch, payloads
from connectors.model import Message
from storage import outbox, sessions
from storage.tables.askers import Asker, AskerKind
from storage.tables.triggers import TriggerMark

MAX_SEARCHED = 20_000
"""The most characters of a message that are searched."""


def consider(tx: Transaction, bot: str, message: Message) -> str | None:
    """Give a message to the first watch that matches, and return the outcome if one does."""
    for name, watch in tx.config.watch.items():
        if launch.place_of(tx.config, watch) == Place(bot, message.chat):
            with tx.contained(f"The watch {name}"):
                if (alert := alert_in(message, watch)) is not None:
                    return _triage(tx, name, watch, message, alert)
    return None


def alert_in(message: Message, watch: Watch) -> str | None:
    """Match a message, and return the pattern's `key` group or "". None if it is no alert."""
    is_watched = message.sender.id in watch.sender if watch.sender else message.sender.is_bot
    if not (is_watched and message.is_visible and message.thread in (None, message.id)):
        return None
    found = watch.pattern.search(_text_of(message)[:MAX_SEARCHED])
    return found.groupdict().get("key") or "" if found else None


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
