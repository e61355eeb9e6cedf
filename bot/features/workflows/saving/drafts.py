"""A draft that waits for an owner. It is stored as the job that will expire it."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.base.roles import Role
from bot.base.translations import code
from bot.config.source import ConfigError
from bot.core import access, posts
from bot.core.jobs import Job
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.features.workflows.saving import notation, pages, store
from bot.router.call import Call
from connectors.card import Button, Card, Note, Status
from connectors.model import Person
from storage import jobs

LIFETIME = 3 * 86400
SHORT_ID = 6


class Draft(Job, frozen=True, kw_only=True, tag="workflow_draft"):
    id: str
    name: str
    place: Place
    asker: str
    text: str = ""
    """The YAML. It no longer changes once it is shown."""
    is_shown: bool = False
    sent_to: tuple[str, ...] = ()
    """The owners who have a copy in their direct chat."""
    replaces: float | None = None
    """When the workflow was saved that its card says it replaces."""

    def end(self, tx: Transaction) -> None:
        if self.is_shown:
            _close(tx, self, "expired")

    @property
    def copies(self) -> dict[str, Place]:
        """Where it is shown, by the key of each copy."""
        key = f"draft-{self.id}"
        return {key: self.place} | {
            posts.key_for(key, owner): Place(self.place.bot, owner, to_person=True)
            for owner in self.sent_to
        }

    def key_for(self, call: Call) -> str | None:
        """The key of the copy that the caller can read, if there is one."""
        for key, place in self.copies.items():
            theirs = call.sender.id if place.to_person else call.place.chat
            if (place.bot, place.chat) == (call.place.bot, theirs):
                return key
        return None


def get(tx: Transaction, draft_id: str) -> Draft | None:
    row = jobs.get(tx.db, draft_id)
    return decode(row.body, Draft) if row and row.kind == tag_of(Draft) else None


def keep(tx: Transaction, draft: Draft) -> None:
    row = jobs.get(tx.db, draft.id)
    assert row
    row.body = encode(draft)


def readable_by(call: Call) -> Iterator[Draft]:
    drafts = (decode(row.body, Draft) for row in jobs.of_kind(call.tx.db, tag_of(Draft)))
    return (draft for draft in drafts if draft.is_shown and draft.key_for(call))


def show(tx: Transaction, draft: Draft) -> None:
    """Show a draft in all of its places, with what saving it would do now."""
    earlier = store.named(tx, draft.name)
    draft = replace(draft, is_shown=True, replaces=earlier.saved_at if earlier else None)
    keep(tx, draft)
    needs_owner = not draft.sent_to and draft.asker not in access.owners(tx, draft.place.bot)
    answers = ["confirm", *(["send"] if needs_owner else []), "discard"]
    for key, place in draft.copies.items():
        i18n, short_id = tx.i18n(place), draft.id[:SHORT_ID]
        notes = [i18n.note("draft.by", who=Person(id=draft.asker)), i18n.note("draft.public")]
        if earlier:
            who = tx.name_of(earlier.bot, earlier.saved_by)
            notes.append(i18n.note("draft.replaces", name=earlier.name, who=who))
        if "$${" in draft.text:
            notes.append(i18n.note("draft.dollars"))
        notes.append(i18n.note("draft.how", id=short_id))
        if needs_owner:
            notes.append(i18n.note("draft.how_to_send", id=short_id))
        elif draft.sent_to and not place.to_person:
            notes.append(i18n.note("draft.is_sent"))
        buttons = (
            Button(
                label=i18n.plain(f"button.draft_{answer}"),
                action=f"workflow_draft:{answer}:{draft.id}",
                style="primary" if answer == "confirm" else "default",
            )
            for answer in answers
        )
        status = Status(label=i18n.plain("draft.waiting", name=draft.name), tone="attention")
        last = Card(status=status, notes=tuple(notes), buttons=tuple(buttons))
        pages.show(tx, place, key, draft.text, last)


def confirm(call: Call, draft: Draft) -> Refusal | None:
    """Save a draft. A refusal that is returned, and not raised, has changed the card."""
    tx = call.tx
    call.require(Role.OWNER)
    store.check_name(tx, draft.name)
    if not pages.are_posted(tx, draft.key_for(call) or ""):
        raise Refusal("draft_not_whole")
    try:
        notation.checked(draft.name, draft.text, tx.config.surroundings)
    except ConfigError as error:
        raise Refusal("draft_outdated", problem=code(str(error))) from None
    earlier = store.named(tx, draft.name)
    if earlier and earlier.saved_at != draft.replaces:
        show(tx, draft)
        return Refusal("draft_would_replace", name=draft.name)
    store.put(call, draft.name, draft.text)
    _close(tx, draft, "replaced" if earlier else "saved", by=call.sender.id)
    return None


def discard(call: Call, draft: Draft) -> None:
    if call.sender.id != draft.asker:
        call.require(Role.OWNER)
    _close(call.tx, draft, "discarded", by=call.sender.id)


def send(call: Call, draft: Draft) -> None:
    """Give the owners a copy. It may hold the words of a private chat, so only its asker can."""
    if call.sender.id != draft.asker:
        raise Refusal("not_your_draft")
    show(call.tx, replace(draft, sent_to=tuple(access.owners(call.tx, draft.place.bot))))


def _close(tx: Transaction, draft: Draft, how: str, *, by: str = "") -> None:
    if by:
        jobs.remove(tx.db, draft.id)
    is_saved = how in ("saved", "replaced")
    for key, place in draft.copies.items():
        i18n = tx.i18n(place)
        label = i18n.plain("draft.is_saved" if is_saved else "draft.not_saved", name=draft.name)
        note: Note = i18n.note(f"draft.{how}", who=Person(id=by), name=draft.name)
        status = Status(label=label, tone="success" if is_saved else "neutral")
        pages.show(tx, place, key, draft.text, Card(status=status, notes=(note,)))
