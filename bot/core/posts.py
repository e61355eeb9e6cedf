"""Puts the bot's messages into the outbox, inside the transaction that decided on them."""

import hashlib
from dataclasses import replace
from functools import partial

from bot.base.codec import encode
from bot.core import large_files
from bot.core.delivery.pending_message import Content, File
from bot.core.delivery.split import split
from bot.core.places import Place
from bot.core.transaction import Transaction
from connectors.base import Limits
from connectors.card import MAX_NOTES, Card, Note
from connectors.model import Person
from storage import outbox
from storage.outbox import Revision
from storage.tables import new_id
from storage.tables.askers import Asker, AskerKind

MAX_PARTS = 200
"""Cards for one text. A text that would take more, such as one of many tables, is attached."""
ANSWER_FILE = "answer.md"

_UNKNOWN = Limits(text_size=4000, measure=len, edit_interval=1)


def limits_of(tx: Transaction, bot: str) -> Limits:
    """A bot's limits, or defaults if it has left bot.yaml: its posts wait for its return."""
    return tx.bots[bot].connector.limits if bot in tx.bots else _UNKNOWN


def say(
    tx: Transaction,
    place: Place,
    what: Card | Note | str,
    *,
    once: str | None = None,
    asker: str = "",
    is_private: bool = False,
) -> None:
    """Post a card, a note or Markdown. Of the posts with one `once`, only the first is made."""
    key = new_id() if once is None else hashlib.sha256(once.encode()).hexdigest()[:32]
    if once is not None and outbox.get(tx.db, key):
        return
    if not isinstance(what, Card):
        what = Card(text=what) if isinstance(what, str) else Card(notes=(what,))
    show(tx, place, key, what, asker=asker, is_private=is_private)


def show(
    tx: Transaction,
    place: Place,
    key: str,
    card: Card,
    *,
    not_before: float = 0,
    asker: str = "",
    is_private: bool = False,
) -> Revision:
    """Post a card, or edit the one with this key. Text that does not fit follows in more cards.

    `asker` is who the card answers. When the platform's rate is short, askers take turns.
    A card that `is_private` is shown only to them where the platform can, and is never edited.
    """
    card = _with_names(tx, place.bot, card)
    card, limits = tx.config.mask.record(card), limits_of(tx, place.bot)
    reserve = limits.measure(card.quote.body) if card.quote else 0
    first, *rest = split(card.text, limits, reserve=reserve, most=MAX_PARTS + 1)
    i18n, file = tx.i18n(place), None
    if len(rest) == MAX_PARTS:
        rest, file = [], File(ANSWER_FILE, card.text.encode())
        notes = *card.notes[: MAX_NOTES - 1], i18n.note("turn.answer_in_file", name=file.name)
        card = replace(card, notes=notes)
    content = partial(Content, language=i18n.language, asker=asker, is_private=is_private)
    lead = _put(tx, place, key, content(replace(card, text=first)), not_before=not_before)
    for number, text in enumerate(rest, 2):
        _put(tx, place, f"{key}-{number}", content(Card(text=text)), follows=lead.seq)
    if file:
        attach(tx, place, file, after=lead, is_masked=True)
    return lead


def key_for(stem: str, person: str) -> str:
    """The key of one person's copy of a card."""
    return f"{stem}-{hashlib.sha256(person.encode()).hexdigest()[:8]}"


def attach(
    tx: Transaction,
    place: Place,
    file: File,
    *,
    after: Revision,
    is_masked: bool = False,
    once: str = "",
) -> str:
    """Post a file behind a card, once for each `once`, and return its key.

    Mask a large file ahead of the transaction, say so with `is_masked`, and store it
    with `large_files.write_ahead`.
    """
    digest = hashlib.sha256(f"{once}{file.name}".encode())
    digest.update(file.content)
    key = f"{after.key}-{digest.hexdigest()[:8]}"
    if outbox.get(tx.db, key):
        return key
    mask = tx.config.mask
    data = file.content if is_masked else mask.data(file.content)
    file = File(mask.text(file.name), data, file.pieces)
    content = Content(file=large_files.stored(tx.db, file), language=tx.i18n(place).language)
    return _put(tx, place, key, content, follows=after.seq).key


def _with_names(tx: Transaction, bot: str, card: Card) -> Card:
    """Name the people whom a card mentions, since not every platform does that by itself."""

    def named(part: str | Person) -> str | Person:
        if isinstance(part, str) or bot not in tx.bots:
            return part
        tx.notice(bot, part)
        return replace(part, name=part.name or tx.bots[bot].names.get(part.id, ""))

    return replace(card, notes=tuple(tuple(map(named, note)) for note in card.notes))


def _put(
    tx: Transaction,
    place: Place,
    key: str,
    content: Content,
    *,
    follows: int | None = None,
    not_before: float = 0,
) -> Revision:
    body = encode(content)
    if earlier := outbox.get(tx.db, key):
        if earlier.content == body:
            return earlier
        row = outbox.revise(tx.db, earlier, content=body, not_before=not_before)
    else:
        row = outbox.add(
            tx.db,
            key,
            bot=place.bot,
            address=encode(place.address),
            content=body,
            follows=follows,
            created_at=tx.now,
            not_before=not_before,
        )
    if sender := tx.services.senders.get(place.bot):
        tx.then(sender.offer, row, may_be_sent=bool(earlier))
    return row


def mention(stored_id: str) -> Person | str:
    """Mention an asker in a note. A token or a plugin cannot be mentioned, so it is named."""
    return Person(id=stored_id) if Asker.of_id(stored_id).kind is AskerKind.PERSON else stored_id
