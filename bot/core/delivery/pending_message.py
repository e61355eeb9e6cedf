"""One message of ours on its way: what it should say, and how soon."""

import asyncio
from dataclasses import dataclass, replace
from typing import Protocol

from msgspec import Struct

from bot.base.codec import decode
from bot.base.translations import Language
from bot.core.delivery.rates import ApiCall, Kind
from connectors.base import Sent
from connectors.card import Card, Status, Step
from connectors.model import Address
from storage.outbox import Revision


class Pieces(Struct, frozen=True):
    file: str
    count: int


class File(Struct, frozen=True, omit_defaults=True):
    name: str
    content: bytes
    pieces: Pieces | None = None
    """In the outbox, where the content is if it is too large for one row."""


class Content(Struct, frozen=True):
    """What an outbox row holds: a card or a file."""

    card: Card | None = None
    file: File | None = None
    language: Language = "en"
    asker: str = ""
    is_private: bool = False
    """Only the asker needs to see it."""


@dataclass(frozen=True, slots=True)
class Preview:
    """The part of a live card that changes too often to be stored."""

    text: str
    steps: tuple[Step, ...]
    footer: str
    status: Status | None = None
    """Shown in place of the stored status."""


class Source(Protocol):
    def preview(self) -> Preview: ...


class PendingMessage:
    def __init__(self, row: Revision, *, may_be_sent: bool) -> None:
        self.address = self.target = decode(row.address, Address)
        self.sent = decode(row.sent, Sent) if row.sent else None
        """The card on the platform. For a file, it is the notice that the file is missing."""
        self.text_apart = row.text_apart
        """The digest of a text that may be in the chat on its own, so no card may repeat it."""
        self.may_be_sent = may_be_sent
        self.may_land_late = False
        """Whether a post of it may have been under way when its answer, or a run, was lost."""
        self.source: Source | None = None
        self.is_preview_new = False
        self.next_edit: float | None = None
        """When its turn for a live edit comes, once it has asked for one."""
        self.edited_at = 0.0
        self.is_in_flight = False
        """Whether a task is sending it. Calls for one message never overlap."""
        self.failures, self.failed_at = 0, 0.0
        self.hold: asyncio.TimerHandle | None = None
        """While its lane waits for it: the timer after which the lane may go on."""
        self.sending_since: float | None = None
        """The Unix time at which the latest attempt began, unless that failed."""
        self.revise(row)
        self.shown = None if self.is_due else self.content.card
        """The stored card that the platform is known to show."""

    def revise(self, row: Revision) -> None:
        self.row = row
        self.content = decode(row.content, Content)
        self.is_due = row.state == "pending"

    def release_lane(self) -> None:
        if self.hold:
            self.hold.cancel()
        self.hold = None

    @property
    def is_live(self) -> bool:
        return bool(self.content.card and self.content.card.is_live)

    @property
    def awaits_outcome(self) -> bool:
        """Whether its next revision tells how a request, or a press of Stop, has ended."""
        card = self.content.card
        return bool(card and card.is_live and (card.quote or not card.buttons))

    @property
    def is_urgent(self) -> bool:
        """Whether it has a change of state to show, and not only progress or a place in line."""
        if not (self.sent and self.is_live):
            return self.is_due
        return self.is_due and _state(self.content.card) != _state(self.shown)

    @property
    def call(self) -> ApiCall:
        """The call with which sending it begins."""
        kind: Kind = "edit" if self.sent else "read" if self.may_be_sent else "post"
        chat, thread = self.address.chat, self.address.thread
        account = f"{chat} {self.content.asker}" if self.is_urgent else ""
        return ApiCall("upload" if self.content.file else kind, chat, self.row.key, account, thread)

    def draw(self) -> Card:
        """The card to send now, after which its preview is no longer new."""
        self.is_preview_new = False
        return self.current_card()

    def current_card(self) -> Card:
        card = self.content.card
        assert card
        if not (card.is_live and self.source):
            return card
        preview = self.source.preview()
        # A request for permission may fill the card, and it matters more.
        text = "" if card.quote else preview.text
        status = preview.status or card.status
        return replace(card, status=status, text=text, steps=preview.steps, footer=preview.footer)


def _state(card: Card | None) -> object:
    return card and (card.status and card.status.tone, card.quote, card.buttons)
