"""Shows facts in a chat, and keeps those messages out of what agents are told of its history."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from bot.base.translations import Markdown, Translator, bullets
from bot.core import posts
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.router.arguments import recognise
from bot.router.call import Call
from connectors.card import Card
from connectors.model import Message
from storage import outbox
from storage.tables import new_id
from storage.tables.facts import Fact

KEY = "facts-"
"""Starts the outbox key of every message that shows a fact's text."""

_ORDER = "chat", "workspace", "own"


def show(call: Call, *paragraphs: str) -> None:
    card = Card(text="\n\n".join(paragraphs))
    posts.show(call.tx, call.place, KEY + new_id(), card, asker=call.sender.id)


def sections(call: Call, facts: Iterable[Fact]) -> list[str]:
    """A heading and a list for each kind of fact."""

    def kind_of(fact: Fact) -> int:
        return _ORDER.index("own" if fact.is_personal else fact.scope)

    paragraphs: list[str] = []
    for kind, found in groupby(sorted(facts, key=kind_of), kind_of):
        some = list(found)
        heading = call.i18n.markdown(f"memory.of_{_ORDER[kind]}", workspace=some[0].workspace)
        paragraphs += heading, lines(call, some)
    return paragraphs


def lines(call: Call, facts: Sequence[Fact]) -> Markdown:
    tx, i18n = call.tx, call.i18n
    return bullets(_line(tx, fact, i18n) for fact in facts)


def _line(tx: Transaction, fact: Fact, i18n: Translator) -> Markdown:
    key = "proposed" if fact.agent else "everywhere" if fact.scope == "everywhere" else "added"
    return i18n.markdown(
        f"memory.line_{key}",
        number=fact.number,
        text=fact.text,
        name=tx.name_of(fact.bot, fact.author),
        agent=fact.agent,
        day=f"{tx.config.local(fact.created_at):%Y-%m-%d}",
    )


def holds_facts(tx: Transaction, place: Place, message: Message) -> bool:
    """Whether a message in a chat's history could give an agent a fact that has been forgotten."""
    if command := recognise(message.text):
        return command[0] in ("remember", "forget")
    ours = outbox.by_message(tx.db, place.bot, message.id) if message.sender.is_bot else None
    return bool(ours and ours.key.startswith(KEY))
