"""Telegram's updates as events of the common model. None stands for one that we ignore."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from connectors.model import Attachment, Click, Edited, Event, Joined, Message, Person, Quoted
from connectors.telegram import content, ids, kinds, parts
from connectors.telegram.api import Json
from connectors.telegram.content import BotUser, Reader
from connectors.telegram.lost_posts import LostPosts
from connectors.telegram.memory import Memory
from connectors.telegram.people import People, name_of
from connectors.telegram.topics import TopicMaker

log = logging.getLogger(__name__)

UPDATES = ("message", "edited_message", "callback_query")
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
"""What reading raises if an update is not as we expect it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Inbound:
    us: BotUser
    people: People
    memory: Memory
    lost_posts: LostPosts
    topics: TopicMaker
    recent: parts.RecentActs = field(default_factory=parts.RecentActs)

    async def event(self, act: Sequence[Json]) -> Event | None:
        for message in filter(None, (update.get("message") for update in act)):
            self.lost_posts.note(message)
        match act[0]:
            case {"callback_query": {"data": _, "message": _} as query}:
                return await self._click(query)
            case {"edited_message": message, "update_id": update}:
                return await self._edit(message, update)
            case {"message": {"migrate_to_chat_id": new, "chat": {"id": old}}}:
                await self.memory.supergroups.add(old, new)
            case {"message": {"migrate_from_chat_id": old, "chat": {"id": new}}}:
                await self.memory.supergroups.add(old, new)
            case {"message": message} if kinds.is_service(message):
                return await self._joined(message)
            case {"message": _}:
                self.recent.add(messages := [part["message"] for part in act])
                return await self._message(messages)
        return None

    async def _message(self, messages: Sequence[Json]) -> Message | None:
        first = messages[0]
        lead = next((part for part in messages if "forward_origin" not in part), first)
        answered = _answered(lead)
        thread = await self.memory.threads.of(_id_of(answered)) if answered else None
        for part in messages if thread else messages[1:]:
            await self.memory.threads.put(_id_of(part), thread or _id_of(first))
        envelope = Message(
            id=_id_of(first),
            chat=await self._chat(first),
            thread=thread,
            sender=self._sender(first),
            text="",
            is_direct=first["chat"]["type"] == "private",
            mentions_bot=answered.get("from", {}).get("id") == self.us.id,
            sent_at=first["date"],
        )
        try:
            return self._filled(envelope, messages, lead)
        except MALFORMED:
            log.exception("The content of the message %s could not be read", envelope.id)
            return replace(envelope, unreadable=kinds.name_of(lead))

    def _filled(self, envelope: Message, messages: Sequence[Json], lead: Json) -> Message | None:
        reader = self._reader()
        text = _own_words(reader, [part for part in messages if "forward_origin" not in part])
        if reader.is_for_another_bot:
            return None
        source = _answered(lead) or lead.get("external_reply")
        quotes = [self._quoted(source, excerpt=lead.get("quote"))] if source else []
        quotes += [self._quoted(part) for part in messages if "forward_origin" in part]
        is_read = text or reader.mentions_bot or reader.files or "forward_origin" in lead
        return replace(
            envelope,
            text=content.without_start(text),
            mentions_bot=envelope.mentions_bot or reader.mentions_bot,
            mentions=tuple(reader.mentions),
            attachments=(*reader.files, *(file for _, files in quotes for file in files)),
            quoted=tuple(quote for quote, _ in quotes),
            unreadable="" if is_read else kinds.name_of(lead),
        )

    async def _edit(self, message: Json, update: int) -> Edited | None:
        # A live location is edited all the time, and has no words.
        has_words = not message.keys().isdisjoint(("text", "caption", "rich_message"))
        act = self.recent.revise(message) if has_words and "forward_origin" not in message else []
        edited = await self._message(act) if act else None
        return Edited(id=f"{edited.id}:{update}", message=edited) if edited else None

    async def _click(self, query: Json) -> Click:
        message = _id_of(query["message"])
        return Click(
            id=query["id"],
            chat=await self.memory.displaced.get(message) or await self._chat(query["message"]),
            message=message,
            sender=self.people.meet(query["from"]),
            action=await self.memory.actions.of(query["data"]),
        )

    async def _joined(self, message: Json) -> Joined | None:
        """See if the bot was added. `my_chat_member` would also say so for a new supergroup."""
        newcomers = [self.people.meet(user).id for user in message.get("new_chat_members", ())]
        if str(self.us.id) not in newcomers and "group_chat_created" not in message:
            return None
        chat, inviter = await self._chat(message), self._sender(message)
        return Joined(id=_id_of(message), chat=chat, inviter=inviter)

    async def _chat(self, message: Json) -> str:
        first = await self.memory.supergroups.first(message["chat"]["id"])
        self.topics.note(str(first), is_forum=bool(message["chat"].get("is_forum")))
        return ids.of_chat(first, ids.topic_of(message))

    def _sender(self, message: Json) -> Person:
        if chat := message.get("sender_chat"):
            # An anonymous admin or a channel. `from` is then one stand-in for all of them.
            return Person(id=str(chat["id"]), name=name_of(chat), is_bot=True)
        return self.people.meet(message["from"])

    def _quoted(
        self, message: Json, *, excerpt: Json | None = None
    ) -> tuple[Quoted, list[Attachment]]:
        origin = message.get("forward_origin") or message.get("origin") or message
        authors = filter(None, map(origin.get, ("sender_chat", "sender_user", "from", "chat")))
        author = origin.get("sender_user_name") or name_of(next(authors, {}))
        user = origin.get("sender_user") or origin.get("from")
        reader = self._reader()
        file, words = reader.attach(message), reader.read(message)
        quote = Quoted(
            author=author,
            text=reader.read(excerpt or {}) or words or file or f"[{kinds.name_of(message)}]",
            sender=Person(id=str(user["id"]), is_bot=bool(user.get("is_bot"))) if user else None,
            message=_id_of(message) if {"chat", "message_id"} <= message.keys() else "",
        )
        return quote, [replace(file, is_quoted=True) for file in reader.files]

    def _reader(self) -> Reader:
        return Reader(us=self.us, called=self.people.called)


def _own_words(reader: Reader, messages: Sequence[Json]) -> str:
    # One caption is the whole album's. Of several, each stands under its own file.
    are_captioned = sum("caption" in part for part in messages) > 1
    text = ""
    for part in messages:
        file = reader.attach(part)
        if words := reader.read(part, may_command=not text):
            words += parts.seam(part)
        is_marked = are_captioned and (text or not content.leading_command(words))
        text += f"{file}\n{words}" if is_marked else words
    return text.strip()


def _id_of(message: Json) -> str:
    return ids.of_message(message["chat"]["id"], message["message_id"])


def _answered(message: Json) -> Json:
    # In a topic, a message that answers nothing is given as a reply to the topic's creation.
    answered: Json = message.get("reply_to_message") or {}
    return {} if "forum_topic_created" in answered else answered
