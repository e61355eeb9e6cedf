"""Gets one message onto the platform: once, and in a simpler form if its own is not taken.

A failure does not say whether the platform is down or cannot take this one message. So after
several failures, a short notice is tried in the message's place. In an outage that fails too, and
the message goes on waiting. If the notice arrives, it holds the message's place in the chat. The
message is then tried again at once, and each failure from then on is a strike against it.
"""

import contextlib
import hashlib
import logging
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bot.base.translations import Translator
from bot.core.delivery.paced_connector import PacedConnector
from bot.core.delivery.pending_message import File, PendingMessage
from connectors.base import Copies, Sent
from connectors.card import MAX_NOTES, Card, Note
from connectors.errors import ConnectorError, Gone, Refused, Sensitive, TryAgain, Uncertain
from connectors.markdown import fenced
from connectors.model import Address
from connectors.private_replies import PrivateReplies
from storage.outbox import Revision

log = logging.getLogger(__name__)

SUSPECT_FAILURES, SUSPECT_SECONDS = 5, 10.0
"""After this many failures, or after holding its lane for this long, the notice is tried."""
MAX_LOOKING = 90.0
"""Seconds after which a look that fails counts as one that cannot tell."""
MAX_PRIVATE = 5.0
"""Seconds of failing after which a private reply is posted as usual."""
MAX_STRIKES = 3
AT_ONCE = 0.01
TEXT_FILE = "message.md"
ANSWER_TIME = 0.5
"""Seconds for which a platform may have shown a message when its answer reaches us."""
FILE_PATIENCE = 60.0
"""Seconds for which a file is tried whatever its strikes, since it has no simpler form."""

_PRIVATE = re.compile(r"(?<=\w)@(?=[\w-]+\.\w)|(?<=\d{3})\d{4}(?=\d{4}(?!\d))")
"""The part of an e-mail address or a phone number that is masked."""

FileReader = Callable[[File], Awaitable[bytes]]
_Errors = tuple[type[ConnectorError], ...]


@dataclass(frozen=True, slots=True)
class Receipt:
    """How sending one revision of a row went. It is still being tried if `state` is pending."""

    row: Revision
    chat: str
    state: str
    sent: Sent | None
    text_apart: str | None
    error: str | None
    at: float
    """When the last attempt began."""
    may_have_copy: bool
    """Whether the card was posted although it may have been there already, unseen."""
    card: Card | None
    upload: Sent | None
    shown_at: float
    """Since when people could see it, if it was sent."""
    unknown_error: str | None
    """An error whose code the connector does not know, if it came more than in passing."""


Recorder = Callable[[Receipt], Awaitable[None]]


class Transmission:
    """The attempts to show a message, from the first until one works or it is given up."""

    def __init__(
        self, message: PendingMessage, platform: PacedConnector, read: FileReader, record: Recorder
    ) -> None:
        self.row, self.card = message.row, message.content.card
        """What the latest attempt sent. The message may have been revised since."""
        self._message = message
        self._platform = platform
        self._read = read
        self._record = record
        self._began_at = time.monotonic()
        self._strikes = 0
        self._has_notice = bool(message.content.file and message.sent)
        # A file that has its notice has already had its time, perhaps in an earlier run.
        self._patience = 0 if self._has_notice else FILE_PATIENCE
        self._has_reposted = False
        self._is_private = message.content.is_private
        self._uploaded: Sent | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began_at

    @property
    def is_live(self) -> bool:
        return bool(self.card and self.card.is_live)

    def receipt(self, state: str, error: str | None = None) -> Receipt:
        message = self._message
        chat, at = message.address.chat, message.sending_since or time.time()
        unknown = self._platform.unknown_errors
        return Receipt(
            row=self.row,
            chat=chat,
            state=state,
            sent=message.sent,
            text_apart=message.text_apart,
            error=error,
            at=at,
            may_have_copy=self._has_reposted,
            card=self.card,
            upload=self._uploaded,
            shown_at=max(at, time.time() - ANSWER_TIME),
            unknown_error=unknown[-1] if len(unknown) >= SUSPECT_FAILURES else None,
        )

    async def attempt(self) -> None:
        """Show the stored revision. After `Refused`, a notice says so if the chat takes one."""
        message = self._message
        self.row, self.card, message.sending_since = message.row, message.content.card, time.time()
        try:
            if not await self._send_privately():
                await self._send_or_explain()
        except TryAgain:
            message.sending_since = None
            raise
        except (Gone, Refused) as error:
            if not (target := self._next_target(error)):
                raise
            message.target = target
            await self.attempt()

    def _next_target(self, error: ConnectorError) -> Address | None:
        """Where else an answer that is still owed may go, if its place is lost or may be."""
        message = self._message
        if not (isinstance(error, Gone) or (self._platform.has_given_up and not message.sent)):
            return None
        if message.target.thread:
            return replace(message.target, thread=None)
        if message.content.is_private and not message.target.to_person:
            return Address(chat=message.content.asker, to_person=True)
        return None

    async def _send_privately(self) -> bool:
        """Returns False if the message has to be posted for everyone."""
        message = self._message
        if not (self._is_private and isinstance(self._platform.connector, PrivateReplies)):
            return False
        try:
            await self._platform.post_privately(
                message.target, message.draw(), person=message.content.asker
            )
        except (Refused, Gone) as error:
            log.debug("%s is not posted privately: %s", self.row.key, error)
            self._is_private = False
        except TryAgain as error:
            # It has no place in the chat that a notice could hold, so it blocks its lane.
            self._is_private = bool(error.after) or self.seconds < MAX_PRIVATE
            raise
        return self._is_private

    @property
    def _i18n(self) -> Translator:
        return Translator(self._message.content.language)

    async def _send_or_explain(self) -> None:
        file = self._message.content.file
        try:
            await (self._send_file(file) if file else self._send_card())
        except Refused as error:
            with contextlib.suppress(Refused, Gone):
                await self._show(self._notice("set_aside", reason=str(error)))
            raise

    async def _send_file(self, file: File) -> None:
        try:
            self._uploaded = await self._upload(file, self.row.key)
        except TryAgain as error:
            is_out = await self._strike(error) >= MAX_STRIKES and self.seconds >= self._patience
            if error.after or not is_out:
                raise
            raise Refused(str(error)) from error
        if self._message.sent:
            with contextlib.suppress(ConnectorError):  # Another attempt would repeat the file.
                await self._show(self._notice("arrived"))

    async def _send_card(self) -> None:
        card = self._message.draw()
        try:
            if not await self._show_whole(card):
                await self._show_apart(card, refusals=(Refused,))
        except TryAgain as error:
            if error.after or await self._strike(error) < MAX_STRIKES:
                raise
            try:
                await self._show_apart(card, refusals=(Refused, TryAgain))
            except TryAgain:
                raise Refused(str(error)) from error

    async def _strike(self, error: TryAgain) -> int:
        """Count a failure, and return how many failures are known to be this message's own."""
        message = self._message
        message.failures, message.failed_at = message.failures + 1, time.monotonic()
        if self._has_notice:
            self._strikes += 1
            return self._strikes
        has_held_lane = not message.sent and self.seconds >= SUSPECT_SECONDS
        if message.failures < SUSPECT_FAILURES and not has_held_lane:
            return 0
        # An earlier post may have arrived after all, and the notice must not replace it.
        show = self._show if message.sent else self._post
        try:
            await show(self._notice("delayed"))
        except (TryAgain, Refused):
            raise error from None
        self._has_notice = message.failures > 0  # Or the card was found, and no notice was tried.
        raise TryAgain(str(error), after=error.after or AT_ONCE) from error

    def _notice(self, key: str, **values: str) -> Card:
        if file := self._message.content.file:
            note = self._i18n.note(f"delivery.file_{key}", name=file.name, **values)
        else:
            note = self._i18n.note(f"delivery.{key}", **values)
        status = self.card.status if self.card else None
        return Card(status=status, notes=(note,), is_live=self.is_live)

    async def _show(self, card: Card, *, or_anew: _Errors = (Gone,)) -> None:
        """Post or edit the card. If an edit fails with one of `or_anew`, post it anew."""
        key = None
        if self._message.sent:
            try:
                await self._platform.edit(self._message.sent, card)
                return
            except or_anew:
                key = f"{self.row.key}-r{self.row.revision}"
        if earlier := await self._post(card, key):
            await self._platform.edit(earlier, card)

    async def _post(self, card: Card, key: str | None = None) -> Sent | None:
        """Post the card unless it is there. Returns the message if it may show something older."""
        message = self._message
        look = message.may_be_sent or key is not None
        key = key or (f"{self.row.key}-n" if message.content.file else self.row.key)
        if look and (found := await self._find(key)):
            message.sent = found
            if not message.content.file:
                message.failures = 0  # Only the answer to its post was lost.
            return found
        self._has_reposted |= message.may_land_late
        try:
            message.sent = await self._platform.post(message.target, card, key=key)
        except Uncertain:
            message.may_be_sent = message.may_land_late = True
            raise
        # A platform that keeps no copies may have answered with the earlier post.
        return message.sent if look and not isinstance(self._platform.connector, Copies) else None

    async def _find(self, key: str) -> Sent | None:
        message = self._message
        try:
            return await self._platform.find(message.target, key=key, since=self.row.created_at)
        except (Refused, Gone):
            return None  # Looking cannot tell, and a duplicate beats a loss.
        except TryAgain as error:
            if error.after or self.seconds < MAX_LOOKING:
                raise
            return None

    async def _show_whole(self, card: Card) -> bool:
        """Returns False if the card's text has to be sent apart."""
        if (mark := self._message.text_apart) and mark.startswith(_digest(_text_of(card))):
            return False
        try:
            await self._show_or_mask(card)
        except Refused as error:
            log.warning("The platform refused the card %s: %s", self.row.key, error)
            return False
        return True

    async def _show_or_mask(self, card: Card) -> None:
        try:
            await self._show(card)
        except Sensitive:
            await self._show(_masked(card, self._i18n.note("delivery.masked")))

    async def _show_apart(self, card: Card, *, refusals: _Errors) -> None:
        """Show the card without the agent's text, which is sent as plain text or as a file."""
        notes = card.notes
        if text := _text_of(card):
            is_file = await self._send_apart(text, refusals) == "file"
            note = self._i18n.note(
                f"delivery.{'refused' if is_file else 'as_text'}", name=TEXT_FILE
            )
            notes = (note, *notes)[:MAX_NOTES]
        bare = replace(card, text="", quote=None, steps=(), notes=notes)
        await self._show(bare, or_anew=(Gone,) if card.is_live else (Gone, Refused))

    async def _send_apart(self, text: str, refusals: _Errors) -> str:
        """Send a card's text by itself, unless it has arrived. Returns its form: text or file."""
        message, digest = self._message, _digest(text)
        marked, _, form = (message.text_apart or "").partition(" ")
        if marked == digest and form:
            return form
        await self._mark_apart(digest)
        key, form = f"{self.row.key}-f{digest}", "text"
        try:
            if not await self._find(key):
                await self._platform.post(message.target, Card(text=text, is_plain=True), key=key)
        except refusals:
            await self._upload(File(TEXT_FILE, text.encode()), f"{key}f")
            form = "file"
        await self._mark_apart(f"{digest} {form}")
        return form

    async def _mark_apart(self, mark: str) -> None:
        if self._message.text_apart != mark:
            self._message.text_apart = mark
            await self._record(self.receipt("pending"))

    async def _upload(self, file: File, key: str) -> Sent | None:
        to, content = self._message.target, await self._read(file)
        return await self._platform.upload(to, name=file.name, content=content, key=key)


def _text_of(card: Card) -> str:
    """The agent's text in a card. Live text is left out, since it comes again with the answer."""
    quote = fenced(card.quote.body, card.quote.language) if card.quote else ""
    return "" if card.is_live and not quote else f"{card.text}\n\n{quote}".strip()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _masked(card: Card, note: Note) -> Card:
    def mask(text: str) -> str:
        return _PRIVATE.sub(lambda found: "•" * len(found[0]), text)

    notes = [tuple(mask(p) if isinstance(p, str) else p for p in note) for note in card.notes]
    return replace(
        card,
        text=mask(card.text),
        quote=card.quote and replace(card.quote, body=mask(card.quote.body)),
        steps=tuple(replace(step, title=mask(step.title)) for step in card.steps),
        notes=(note, *notes)[:MAX_NOTES],
    )
