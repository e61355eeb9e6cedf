"""What a plugin asks of the gateway: to post, and to use its store."""

import hashlib
from dataclasses import replace

from bot.core import posts
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.plugins import wire
from connectors.card import Card
from storage import plugins

MAX_KEYS = 10_000


class ServiceError(Exception):
    """A plugin's request cannot be served. The text becomes a `ValueError` in the plugin."""


def serve(tx: Transaction, plugin: str, need: wire.Need) -> object:
    match need:
        case wire.Say(place=place):
            if (bot := place.bot or tx.config.usual_bot) not in tx.bots:
                raise ServiceError(f"give this Place one of the bots: {', '.join(tx.bots)}")
            if not place.chat:
                raise ServiceError("this Place has no chat")
            post(tx, plugin, Place(bot, place.chat, place.thread, place.to_person), need.post)
            return None
        case wire.ListKeys():
            return sorted(key for key in plugins.keys(tx.db, plugin) if key.startswith(need.prefix))
    found = plugins.value(tx.db, plugin, need.key)
    if isinstance(need, wire.Write) and (found == need.expected or not need.is_conditional):
        is_new = found is None and need.value is not None
        if is_new and plugins.count_keys(tx.db, plugin) >= MAX_KEYS:
            raise ServiceError(f"a plugin's store holds {MAX_KEYS:,} keys at most")
        plugins.put(tx.db, plugin, need.key, need.value)
    return found


def post(tx: Transaction, plugin: str, place: Place, what: wire.Post | None) -> None:
    if not (what and (what.text.strip() or what.note or what.buttons)):
        return
    card = Card(
        text=what.text,
        notes=(what.note,) if what.note else (),
        buttons=tuple(
            replace(button, action=f"{plugin}.{button.action}") for button in what.buttons
        ),
    )
    if what.key is None:
        posts.say(tx, place, card)
    else:
        digest = hashlib.sha256(f"{plugin} {place.bot} {place.chat} {what.key}".encode())
        posts.show(tx, place, f"plugin-{digest.hexdigest()[:32]}", card)
