"""Telegram's updates as events of the common model. None stands for one that we ignore."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from connectors.model import Click, Edited, Event, Joined, Message, Person, Quoted
from connectors.telegram import content, ids, parts
from connectors.telegram.api import Json
from connectors.telegram.content import BotUser, Reader
from connectors.telegram.memory import Actions, Supergroups, Threads
from connectors.telegram.people import People, name_of

UPDATES = ("message", "edited_message", "callback_query")


@dataclass(frozen=True, slots=True, kw_only=True)
class Inbound:
    us: BotUser
    people: People
    threads: Threads
    actions: Actions
    supergroups: Supergroups

    async def event(self, act: Sequence[Json]) -> Event | None:
        match act[0]:
            case {"callback_query": {"data": _, "message": _} as query}:
                return await self._click(query)
            case {"edited_message": message, "update_id": update}:
                return await self._edit(message, update)
            case {"message": {"migrate_to_chat_id": new, "chat": {"id": old}}}:
                await self.supergroups.add(old, new)
            case {"message": {"migrate_from_chat_id": old, "chat": {"id": new}}}:
                await self.supergroups.add(old, new)
            case {"message": message}:
                said = await self._message([part["message"] for part in act])
                return said or await self._joined(message)
        return None

    async def _message(self, messages: Sequence[Json]) -> Message | None:
        first = messages[0]
        own = [part for part in messages if "forward_origin" not in part]
        reader = self._reader()
        text = "".join(reader.read(m) + parts.seam(m) for m in own if content.text_of(m)).strip()
        files = [
            replace(file, is_quoted="forward_origin" in part)
            for part in messages
            if (file := content.file_of(part))
        ]
        quoted = [self._quoted(part) for part in messages if "forward_origin" in part]
        unreadable = content.unreadable_kind(first)
        is_empty = not (text or reader.mentions_bot or files or quoted or unreadable)
        if is_empty or reader.is_for_another_bot:
            return None
        thread = None
        if answered := _answered(first):
            thread = await self.threads.of(_id_of(answered))
            await self.threads.add(_id_of(first), thread)
        if source := answered or first.get("external_reply"):
            quoted.insert(0, self._quoted(source, excerpt=first.get("quote")))
            if file := content.file_of(source):
                files.append(replace(file, is_quoted=True))
        return Message(
            id=_id_of(first),
            chat=await self._chat(first),
            thread=thread,
            sender=self._sender(first),
            text="/help" if text == "/start" else text,  # It is what the Start button sends.
            is_direct=first["chat"]["type"] == "private",
            mentions_bot=reader.mentions_bot or answered.get("from", {}).get("id") == self.us.id,
            mentions=tuple(reader.mentions),
            attachments=tuple(files),
            quoted=tuple(quoted),
            unreadable=unreadable,
            sent_at=first["date"],
        )

    async def _edit(self, message: Json, update: int) -> Edited | None:
        # The first part of a long text is not all of it, and a live location has no text.
        if parts.is_cut(message) or "forward_origin" in message or not content.text_of(message):
            return None
        edited = await self._message([message])
        return Edited(id=f"{edited.id}:{update}", message=edited) if edited else None

    async def _click(self, query: Json) -> Click:
        return Click(
            id=query["id"],
            chat=await self._chat(query["message"]),
            message=_id_of(query["message"]),
            sender=self.people.meet(query["from"]),
            action=await self.actions.of(query["data"]),
        )

    async def _joined(self, message: Json) -> Joined | None:
        """See if the bot was added. `my_chat_member` would also say so for a new supergroup."""
        newcomers = [self.people.meet(user).id for user in message.get("new_chat_members", ())]
        if str(self.us.id) not in newcomers and "group_chat_created" not in message:
            return None
        chat, inviter = await self._chat(message), self._sender(message)
        return Joined(id=_id_of(message), chat=chat, inviter=inviter)

    async def _chat(self, message: Json) -> str:
        topic = message["message_thread_id"] if message.get("is_topic_message") else None
        return ids.of_chat(await self.supergroups.first(message["chat"]["id"]), topic)

    def _sender(self, message: Json) -> Person:
        if chat := message.get("sender_chat"):
            # An anonymous admin or a channel. `from` is then one stand-in for all of them.
            return Person(id=str(chat["id"]), name=name_of(chat), is_bot=True)
        return self.people.meet(message["from"])

    def _quoted(self, message: Json, *, excerpt: Json | None = None) -> Quoted:
        origin = message.get("forward_origin") or message.get("origin") or message
        authors = filter(None, map(origin.get, ("sender_chat", "sender_user", "from", "chat")))
        author = origin.get("sender_user_name") or name_of(next(authors, {}))
        file = content.file_of(message)
        what = (
            f"[file {file.name}]" if file else f"[{content.unreadable_kind(message) or 'no text'}]"
        )
        user = origin.get("sender_user") or origin.get("from")
        return Quoted(
            author=author,
            text=self._reader().read(excerpt or message) or what,
            sender=Person(id=str(user["id"]), is_bot=bool(user.get("is_bot"))) if user else None,
            message=_id_of(message) if {"chat", "message_id"} <= message.keys() else "",
        )

    def _reader(self) -> Reader:
        return Reader(us=self.us, called=self.people.called)


def _id_of(message: Json) -> str:
    return ids.of_message(message["chat"]["id"], message["message_id"])


def _answered(message: Json) -> Json:
    # In a topic, a message that answers nothing is given as a reply to the topic's creation.
    answered: Json = message.get("reply_to_message") or {}
    return {} if "forum_topic_created" in answered else answered
