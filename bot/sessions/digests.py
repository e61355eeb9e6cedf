"""Folds the replies to one person's flood of messages into one post: a digest.

Someone floods a chat when their messages come faster than our replies can be posted. Whoever waits
for a reply before they write again never gets a digest. Until the flood ends, the digest is a
stored job, so it survives a restart.
"""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass

from msgspec import field
from msgspec.structs import replace

from bot.base.codec import decode
from bot.base.translations import Translator, bullets, code, one_line
from bot.core import posts
from bot.core.jobs import Job, Requester, schedule
from bot.core.places import Place
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.link.messages import Result
from bot.sessions.excerpts import as_typed
from connectors.card import Card
from connectors.model import Person
from storage import chats, floods, jobs, outbox, turns
from storage.tables import Turn, new_id
from storage.tables.askers import Origin

MAX_UNSENT_REFUSALS, MAX_UNSENT_CARDS, MAX_UNSENT_REPLIES = 3, 5, 8
"""Those that one person may have waiting in one chat, before further ones are folded."""
QUIET, MAX_WAIT = 3.0, 30.0
"""A digest is posted when its flood has paused for so many seconds, or has lasted so many."""
MAX_MESSAGES, MAX_TEXT = 200, 20_000
"""A digest is posted at once when it covers so many messages, or characters of replies."""
MAX_EXCERPT = 60

_WRITTEN = Origin.MESSAGE, Origin.COMMAND, Origin.BOT


class Digest(Job, frozen=True, tag="digest"):
    place: Place
    """Where the first folded reply would have gone."""
    person: Person
    key: str
    began: float
    replies: dict[str, list[str]] = field(default_factory=dict)
    """For each reply, the beginnings of the messages that got it."""
    turns: tuple[str, ...] = ()

    def end(self, tx: Transaction) -> None:
        i18n = tx.i18n(self.place)
        replies = defaultdict[str, list[str]](list, {k: [*v] for k, v in self.replies.items()})
        waiting: list[str] = []
        for turn in (turns.get(tx.db, turn_id) for turn_id in self.turns):
            if turn and not turn.started_at:  # One that has started has a card.
                is_waiting = turn.state in turns.UNSTARTED
                group = waiting if is_waiting else replies[_ending(turn, i18n)]
                group.append(_excerpt(tx, as_typed(turn.prompt, turn.origin, i18n)))
        parts = [_queued(waiting, i18n)] if waiting else []
        parts += (_group(text, messages, i18n) for text, messages in replies.items())
        if parts:
            who = self.person.name or self.person.id if self.person.is_bot else self.person
            card = Card(text="\n\n".join(parts), notes=(i18n.note("digest.why", who=who),))
            posts.show(tx, self.place, self.key, card, asker=self.person.id)

    @property
    def is_full(self) -> bool:
        count = len(self.turns) + sum(map(len, self.replies.values()))
        return count >= MAX_MESSAGES or sum(map(len, self.replies)) >= MAX_TEXT


@dataclass(frozen=True, slots=True)
class _Flood:
    """One person's replies in one chat, and their digest if one is being gathered."""

    tx: Transaction
    place: Place
    person: Person

    @property
    def tag(self) -> str:
        """What the keys of these replies hold, so that the unsent ones can be counted."""
        return hashlib.sha256(f"{self.place.chat} {self.person.id}".encode()).hexdigest()[:8]

    def gathered(self) -> tuple[str, Digest] | None:
        """The digest, with the id of its job."""
        for row in floods.jobs_for(self.tx.db, tag_of(Digest), self.place.bot, self.person.id):
            if (digest := decode(row.body, Digest)).place.chat == self.place.chat:
                return row.id, digest
        return None

    def take_out(self, *, or_begin: bool) -> Digest | None:
        if found := self.gathered():
            jobs.remove(self.tx.db, found[0])
            return found[1]
        # It may come to tell of a failed change.
        key = f"{chats.NOTICE}{self.tag}-{new_id()}"
        now = self.tx.services.clock.now()
        return Digest(self.place, self.person, key, now) if or_begin else None


def reply(
    tx: Transaction,
    place: Place,
    person: Person,
    card: Card,
    *,
    to: str | None,
    is_refusal: bool,
    is_private: bool = False,
    prefix: str = "",
) -> str:
    """Post a reply, and return the key of its post. Text in reply `to` a message can be folded."""
    flood = _Flood(tx, place, person)
    if to is not None and card == Card(text=card.text):
        unsent = floods.unsent_replies(tx.db, place.bot, flood.tag)
        limit = MAX_UNSENT_REFUSALS if is_refusal else MAX_UNSENT_REPLIES
        if digest := flood.take_out(or_begin=unsent >= limit):
            messages = [*digest.replies.get(card.text, ()), _excerpt(tx, to)]
            _store(tx, replace(digest, replies=digest.replies | {str(card.text): messages}))
            return digest.key
    key = f"{prefix}{flood.tag}-{new_id()}"
    posts.show(tx, place, key, card, asker=person.id, is_private=is_private)
    return key


def folds(tx: Transaction, place: Place, turn: Turn, card_key: str) -> bool:
    """Whether a digest stands in for a turn's card, which it does only until the turn starts."""
    if turn.started_at or not turn.message or turn.origin not in _WRITTEN:
        return False
    if turn.is_folded and turn.state in turns.UNSTARTED:
        return True
    if outbox.get(tx.db, card_key):
        return False
    unsent = floods.unsent_cards(tx.db, place.bot, place.chat, turn.asker, besides=turn.message)
    flood = _Flood(tx, place, Person(id=turn.asker, is_bot=turn.origin is Origin.BOT))
    if not (digest := flood.take_out(or_begin=turn.is_folded or unsent >= MAX_UNSENT_CARDS)):
        return False
    turn.is_folded = True
    _store(tx, replace(digest, turns=tuple(dict.fromkeys((*digest.turns, turn.id)))))
    return True


def is_gathering(tx: Transaction, place: Place, person: str, key: str) -> bool:
    """Whether this key is that of a digest which is not in the outbox yet."""
    found = _Flood(tx, place, Person(id=person)).gathered()
    return bool(found and found[1].key == key)


def post_all(tx: Transaction) -> None:
    """Move every digest into the outbox now."""
    for body in floods.take_jobs(tx.db, tag_of(Digest)):
        decode(body, Digest).end(tx)


def _store(tx: Transaction, digest: Digest) -> None:
    delay = min(QUIET, digest.began + MAX_WAIT - tx.services.clock.now())
    if digest.is_full:
        digest.end(tx)
    else:
        schedule(tx, digest, Requester(digest.place, digest.person.id), delay=delay)


def _excerpt(tx: Transaction, text: str) -> str:
    return one_line(tx.config.mask.text(text[: 20 * MAX_EXCERPT]), MAX_EXCERPT) or "…"


def _ending(turn: Turn, i18n: Translator) -> str:
    if failure := decode(turn.result, Result).failure if turn.result else None:
        return i18n.markdown(f"failure.{failure.kind}", subject=failure.subject)
    return i18n.markdown("state.merged" if turn.state == "merged" else "digest.withdrawn")


def _queued(messages: list[str], i18n: Translator) -> str:
    first, last = code(messages[0]), code(messages[-1])
    key = "digest.queued" if messages[1:] else "digest.queued_one"
    return i18n.markdown(key, count=len(messages), first=first, last=last)


def _group(text: str, messages: list[str], i18n: Translator) -> str:
    heading = i18n.markdown("digest.many" if messages[1:] else "digest.one", count=len(messages))
    counted = Counter(map(code, messages)).items()
    listed = bullets(message if n == 1 else f"{message} × {n}" for message, n in counted)
    return f"{text}\n\n{heading}\n\n{listed}"
