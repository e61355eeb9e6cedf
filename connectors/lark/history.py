"""What was said in a chat or a thread."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from connectors.backlog import MAX_MISSED, Missed
from connectors.errors import Refused, UnknownCode
from connectors.lark import card_text, inbound, sdk
from connectors.lark.api import Api
from connectors.lark.failures import ServerFault
from connectors.lark.payload import Json, parse, part, parts, required, string
from connectors.lark.threads import root_of
from connectors.model import Address, Message

PAGE_SIZE = 50
_AS_SENT = "user_card_content"
"""Or a card comes as a line that asks for a newer client."""
_AS_STORED = "raw_card_content"
"""Undocumented, but it works for the cards inside a forward."""
_IS_REDUCED = "is_reduced"
"""Our own mark on the items of a page that Lark would not give with its cards as sent."""


async def read(api: Api, where: Address, *, bot: str, limit: int) -> list[Message]:
    if where.to_person:
        return []  # Lark names a direct chat only once something is sent in it.
    found: dict[str, Message] = {}
    async for item in _thread(api, where.thread) if where.thread else _list(api, where.chat):
        if said := message(item, bot=bot, app=api.settings.app_id):
            found[said.id] = replace(said, text=f"[{said.unreadable}]") if said.unreadable else said
        if len(found) >= limit:
            break
    return list(found.values())[:limit][::-1]


async def from_other_bots(api: Api, chat: str, *, bot: str, since: float) -> list[Message]:
    found: list[Message] = []
    async for item in _list(api, chat, since=since):
        if inbound.time_of(item) < since:
            break
        said = message(item, bot=bot, app=api.settings.app_id)
        if not (said and said.sender.is_bot and said.sender.id != bot):
            continue
        if said.id in said.unfetched.split():
            for whole in (await get(api, said.id))[:1]:
                said = message(whole, bot=bot, app=api.settings.app_id) or said
        found.append(said)
    return found[::-1]


async def chats(api: Api, *, limit: int) -> list[str]:
    # Lark lists only groups.
    im = await sdk.load("api.im.v1")
    found: list[str] = []
    request = im.ListChatRequest.builder()
    while len(found) < limit:
        page = await api.call(request.sort_type("ByActiveTimeDesc").page_size(100).build())
        found += (required(chat, "chat_id") for chat in parts(page, "items"))
        if not (page.get("has_more") and parts(page, "items")):
            break
        request = im.ListChatRequest.builder().page_token(required(page, "page_token"))
    return found[:limit]


async def missed(api: Api, where: Address, *, bot: str, tenant: str, since: float) -> Missed:
    # Bots' messages are left out: a listing names a bot by its app, and an event by its id.
    found: list[Message] = []
    threads: dict[str, bool] = {}
    count = 0
    async for item in _thread(api, where.thread) if where.thread else _list(api, where.chat):
        is_new, count = inbound.time_of(item) > since, count + 1
        said = is_new and _as_event(item, bot=bot, app=api.settings.app_id, tenant=tenant)
        if said and not said.sender.is_bot:
            found.append(replace(said, sender=replace(said.sender, name="")))
        if not where.thread:  # A listing does not say when a thread was last written to.
            root = root_of(item) if item.get("thread_id") else ""
            threads[root or string(item, "message_id")] = bool(item.get("thread_id"))
        if count >= MAX_MISSED or (not is_new and (where.thread or count >= PAGE_SIZE)):
            break
    return Missed(found[::-1], threads, is_cut=count >= MAX_MISSED)


async def get(api: Api, message_id: str, *, is_optional: bool = False) -> list[Json]:
    """A message, and if it is a forward, all that it holds."""
    im = await sdk.load("api.im.v1")

    def begin() -> Any:
        return im.GetMessageRequest.builder().message_id(message_id)

    page = await _read_whole(api, begin, is_optional=is_optional)
    kinds = [item.get("msg_type") for item in parts(page, "items")]
    if page.get(_IS_REDUCED) and "interactive" in kinds:
        request = begin().with_sender_name("true").card_msg_content_type(_AS_STORED)
        with suppress(ServerFault, UnknownCode, Refused):
            page = await api.call(request.build(), is_optional=is_optional)
    return parts(page, "items")


async def _thread(api: Api, root: str) -> AsyncIterator[Json]:
    """Read a thread, newest first. A message that nobody has answered has no thread yet."""
    for first in (await get(api, root))[:1]:
        if thread := string(first, "thread_id"):
            async for item in _list(api, thread, kind="thread"):
                if item.get("message_id") != root:
                    yield item | {"root_id": root}  # Lark may leave it out.
        yield first


async def _list(
    api: Api, container: str, *, kind: str = "chat", since: float = 0
) -> AsyncIterator[Json]:
    im = await sdk.load("api.im.v1")
    token, count = "", 0

    def begin() -> Any:
        request = im.ListMessageRequest.builder().container_id_type(kind).container_id(container)
        if since:
            request.start_time(str(int(since)))
        if token:
            request.page_token(token)
        return request.sort_type("ByCreateTimeDesc").page_size(PAGE_SIZE)

    while count < MAX_MISSED:  # A page may be short, so pages are not counted.
        page = await _read_whole(api, begin)
        for item in parts(page, "items"):
            yield item | {_IS_REDUCED: page.get(_IS_REDUCED)}
        count += len(parts(page, "items")) or 1
        if not page.get("has_more"):
            return
        token = required(page, "page_token")


async def _read_whole(api: Api, begin: Callable[[], Any], *, is_optional: bool = False) -> Json:
    """Send the request that `begin` starts to build, asking for authors' names and whole cards."""
    request = begin().with_sender_name("true").card_msg_content_type(_AS_SENT)
    try:
        return await api.call(request.build(), is_optional=is_optional)
    except (ServerFault, UnknownCode):  # Lark often fails at that when it meets a forward.
        page = await api.call(begin().with_sender_name("true").build(), is_optional=is_optional)
        return page | {_IS_REDUCED: True}


def message(item: Json, *, bot: str, app: str) -> Message | None:
    """Convert an item, with the words of its card as its text if the item holds them."""
    said = _as_event(item, bot=bot, app=app)
    if said and item.get("msg_type") == "interactive" and not item.get(_IS_REDUCED):
        words = card_text.ours if said.sender.id == bot else card_text.theirs
        text = words(parse(string(part(item, "body"), "content")))
        return replace(said, text=text, unfetched="")
    return said


def _as_event(item: Json, *, bot: str, app: str, tenant: str = "") -> Message | None:
    # A listing spells a message differently from an event, and names a bot by its app.
    kind, content = string(item, "msg_type"), string(part(item, "body"), "content")
    if item.get("deleted") or kind == "system":
        return None

    def with_open_id(who: Json) -> Json:
        return who | {"id": bot} if who.get("id") == app else who

    sender = with_open_id(part(item, "sender"))
    mentions = [with_open_id(mention) for mention in parts(item, "mentions")]
    event = {
        "sender": sender | {"sender_id": {"open_id": sender.get("id")}},
        "message": item | {"message_type": kind, "content": content, "mentions": mentions},
    }
    return inbound.spoken({"tenant_key": tenant}, event, bot)
