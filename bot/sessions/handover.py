"""Hands the files of some messages to a turn, and names each one that does not arrive."""

import asyncio
import hashlib
import itertools
import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Self

from bot.base.codec import decode, encode
from bot.base.translations import Translator, one_line
from bot.core import posts
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import UPLOADS
from bot.link.peer import HostAway, Peer
from bot.sessions import attachments, chat_history, context
from bot.sessions.attachments import MAX_FILES, MAX_MEGABYTES, TooBig
from connectors.errors import TryAgain
from connectors.model import Attachment, Message
from storage import turns
from storage.tables import Turn

log = logging.getLogger(__name__)

OTHERS_DEADLINE = 120.0
"""Seconds for all the files that the asker did not attach."""
MAX_NAMED, MAX_NAME = 30, 100

_INSTRUCTION_FILES = {
    "agents.md",
    "agents.override.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
}
"""Agents obey a file of such a name that lies beside one which they read."""


class TooMany(Exception):
    pass


class TooOld(Exception):
    pass


@dataclass(slots=True)
class _File:
    attachment: Attachment
    """Under the name that it gets."""
    message: Message
    is_own: bool
    """The asker attached it to the request."""
    given_to: str | None = None
    """An earlier turn, in whose folder it is already."""
    error: Exception | None = None


class Handover:
    """The files that are added first go first, and the rest go while the limits allow."""

    def __init__(self, turn: str, host: str, given: dict[str, dict[str, str]]) -> None:
        """`given` has the files of the session's turns: by turn, each one's name by its key."""
        self._turn = turn
        self._host = host
        self._given = given
        self._files: dict[str, _File] = {}
        self._names = {*given.get(turn, {}).values()}
        self._first_number = len(self._names)

    @classmethod
    async def to(cls, gateway: Gateway, turn: str, host: str, *messages: Message) -> Self:
        has_files = any(message.attachments for message in messages)
        return cls(turn, host, await gateway.transact(partial(_given, turn)) if has_files else {})

    def add(self, message: Message, *, is_request: bool = False) -> Message:
        """Add a message's files. Returns it with the names that they get, which are distinct."""
        for attachment in sorted(message.attachments, key=lambda one: one.is_quoted):
            if (key := self._key(attachment, message)) in self._files:
                continue
            is_own = is_request and not attachment.is_quoted
            # What a request points to is given again: the asker wants it looked at now.
            turn = (
                None
                if is_request
                else next((t for t in self._given if key in self._given[t]), None)
            )
            name = self._given[turn][key] if turn else self._free_name(attachment.name, is_own)
            self._files[key] = _File(replace(attachment, name=name), message, is_own, turn)
        named = (self._files[self._key(one, message)].attachment for one in message.attachments)
        return replace(message, attachments=tuple(named))

    def add_all(self, messages: list[Message]) -> list[Message]:
        """Add the files of earlier messages: a thread's first, and then from the latest back."""
        first = [message for message in messages[:1] if message.id == messages[-1].thread]
        added = {message.id: self.add(message) for message in (*first, *reversed(messages))}
        return [added[message.id] for message in messages]

    def forget_given(self) -> None:
        """Fetch also the files that the session has had, in case they are gone."""
        self._given = {}

    def leave_out(self, message: Message) -> None:
        """Only name the files of a message that the agent is not told."""
        for attachment in message.attachments:
            file = _File(attachment, message, is_own=False, error=TooOld())
            self._files.setdefault(self._key(attachment, message), file)

    async def carry(self, host: Peer, bot: Connection, batch: str) -> None:
        """Raises `HostAway`: the turn could not go on either, so it loses nothing by waiting."""
        count, before, ends_at = 0, self._first_number, None
        for file in (file for file in self._files.values() if not (file.given_to or file.error)):
            if count == MAX_FILES:
                file.error = TooMany()
                continue
            if not (file.is_own or ends_at):
                ends_at = asyncio.get_running_loop().time() + OTHERS_DEADLINE
            try:
                async with asyncio.timeout_at(ends_at):
                    await attachments.carry(
                        host, bot.connector, batch, before + count, file.attachment
                    )
                count += 1
            except HostAway:
                raise
            except Exception as error:
                log.warning("Could not fetch a file for turn %s: %r", self._turn, error)
                file.error = error

    @property
    def errors(self) -> list[Exception]:
        return [file.error for file in self._files.values() if file.error]

    def record(self, turn: Turn) -> None:
        files = self._files.items()
        new = {key: it.attachment.name for key, it in files if not (it.error or it.given_to)}
        if new:
            turn.files = encode(_files_of(turn) | new)
            turn.has_files = True

    def for_agent(self, tx: Transaction, place: Place) -> str:
        """Whose each file is that the asker did not attach, and why any is missing."""
        told, entries = "", []
        for file in self._files.values():
            name = file.attachment.name
            why = file.error and _reason(Translator("en"), file.error)
            if file.is_own:
                told += f"\nThe attached file {name!r} is missing: {why}" if why else ""
                continue
            entry = {"file": name, **chat_history.source_of(tx, place, file.message)}
            if file.attachment.is_quoted:
                entry["in"] = "a quote or a forward"
            if file.given_to:
                entry["given earlier, in"] = f"{UPLOADS}/{file.given_to}/"
            entries.append(entry | ({"missing": why} if why else {}))
        return told + context.files(entries)

    def tell_missing(self, tx: Transaction, place: Place) -> None:
        """Tell people in one message, with a line for each reason."""
        i18n, missing = tx.i18n(place), dict[str, list[str]]()
        for file in self._files.values():
            if file.error:
                name = one_line(file.attachment.name, MAX_NAME)
                missing.setdefault(_reason(i18n, file.error), []).append(name)
        lines = []
        for reason, names in missing.items():
            key = "turn.files_missing" if len(names) > 1 else "turn.file_missing"
            listed = ", ".join(names[:MAX_NAMED]) + ", …" * (len(names) > MAX_NAMED)
            lines.append(i18n.markdown(key, name=listed, count=len(names), reason=reason))
        if lines:
            posts.say(tx, place, "\n\n".join(lines))

    def _key(self, attachment: Attachment, message: Message) -> str:
        """With the host, since a session that moves leaves its files behind."""
        source = attachment.ref or message.id
        return hashlib.sha256(f"{self._host} {source} {attachment.name}".encode()).hexdigest()[:20]

    def _free_name(self, wanted: str, is_own: bool) -> str:
        if not is_own:  # The prompt lists it, and an agent may take `@name` for a file to read in.
            wanted = wanted.replace("@", "_")
            last = wanted.replace("\\", "/").rpartition("/")[2].strip(". ")
            wanted = f"{last}.txt" if last.casefold() in _INSTRUCTION_FILES else wanted
        path = PurePath(wanted)
        numbered = (f"{path.stem} ({number}){path.suffix}" for number in itertools.count(2))
        name = next(name for name in itertools.chain([wanted], numbered) if name not in self._names)
        self._names.add(name)
        return name


def wait_out_outage(bot: Connection, errors: list[Exception]) -> None:
    """Have a job run again if what it missed may only be down to a lost connection."""
    is_cut_off = not (bot.is_connected or bot.is_refused)
    if is_cut_off and any(isinstance(error, TryAgain | TimeoutError) for error in errors):
        raise TryAgain("the bot is not connected")


def _given(turn_id: str, tx: Transaction) -> dict[str, dict[str, str]]:
    """The files that the session's agent has been given, and that retention has not taken."""
    if not (turn := turns.get(tx.db, turn_id)):
        return {}
    since = tx.now - tx.config.retention.uploads
    earlier = turns.given_files(tx.db, turn.session_id, since=since)
    return {one.id: _files_of(one) for one in (*earlier, turn)}


def _files_of(turn: Turn) -> dict[str, str]:
    return decode(turn.files, dict[str, str]) if turn.files else {}


def _reason(i18n: Translator, error: Exception) -> str:
    match error:
        case TooBig():
            return i18n.plain("turn.file_too_big", limit=MAX_MEGABYTES)
        case TooMany():
            return i18n.plain("turn.too_many_files", limit=MAX_FILES)
        case TooOld():
            return i18n.plain("turn.file_too_old")
    return reason_for(i18n, error)


def reason_for(i18n: Translator, error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return i18n.plain("turn.fetch_timed_out")
    return one_line(str(error) or type(error).__name__).removesuffix(".")
