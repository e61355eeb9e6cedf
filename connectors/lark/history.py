"""What was said in a chat or a thread."""

from collections.abc import AsyncIterator
from dataclasses import replace

from connectors.backlog import MAX_MISSED, Missed
from connectors.errors import Uncertain
from connectors.lark import card_text, inbound, sdk
from connectors.lark.api import Api
from connectors.lark.payload import Json, parse, part, parts, required, string
from connectors.model import Address, Message

PAGE_SIZE = 50
_AS_SENT = "user_card_content"
"""Or a card comes as a line that asks for a newer client."""


async def read(api: Api, where: Address, *, bot: str, limit: int) -> list[Message]:
    if where.to_person:
        return []  # Lark names a direct chat only once something is sent in it.
    found: dict[str, Message] = {}
    async for item in _thread(api, where.thread) if where.thread else _list(api, where.chat):
        if said := message(item, bot=bot, app=api.settings.app_id):
            found[said.id] = said
        if len(found) >= limit:
            break
    return list(found.values())[:limit][::-1]


async def from_other_bots(api: Api, chat: str, *, bot: str, since: float) -> list[Message]:
    found: list[Message] = []
    async for item in _list(api, chat):
        if inbound.time_of(item) < since:
            break
        said = message(item, bot=bot, app=api.settings.app_id)
        if said and said.sender.is_bot and said.sender.id != bot:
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
        said = is_new and message(item, bot=bot, app=api.settings.app_id, tenant=tenant)
        if said and not said.sender.is_bot:
            found.append(said)
        if not where.thread:  # A listing does not say when a thread was last written to.
            root = string(item, "root_id") if item.get("thread_id") else ""
            threads[root or string(item, "message_id")] = bool(item.get("thread_id"))
        if count >= MAX_MISSED or (not is_new and (where.thread or count >= PAGE_SIZE)):
            break
    return Missed(found[::-1], threads, is_cut=count >= MAX_MISSED)


async def get(api: Api, message_id: str) -> list[Json]:
    """A message, and if it is a forward, all that it holds."""
    im = await sdk.load("api.im.v1")
    request = im.GetMessageRequest.builder().message_id(message_id).card_msg_content_type(_AS_SENT)
    try:
        return parts(await api.call(request.build()), "items")
    except Uncertain:  # Lark often fails to give a forward's cards whole.
        request = im.GetMessageRequest.builder().message_id(message_id)
        return parts(await api.call(request.build()), "items")


async def _thread(api: Api, root: str) -> AsyncIterator[Json]:
    """Read a thread, newest first. A message that nobody has answered has no thread yet."""
    for first in (await get(api, root))[:1]:
        if thread := string(first, "thread_id"):
            async for item in _list(api, thread, kind="thread"):
                yield item
        yield first


async def _list(api: Api, container: str, *, kind: str = "chat") -> AsyncIterator[Json]:
    im = await sdk.load("api.im.v1")
    token, count = "", 0
    while count < MAX_MISSED:  # A page may be short, so pages are not counted.
        request = im.ListMessageRequest.builder().container_id_type(kind).container_id(container)
        request.sort_type("ByCreateTimeDesc").card_msg_content_type(_AS_SENT)
        if token:
            request.page_token(token)
        page = await api.call(request.page_size(PAGE_SIZE).build())
        for item in parts(page, "items"):
            yield item
        count += len(parts(page, "items")) or 1
        if not page.get("has_more"):
            return
        token = required(page, "page_token")


def message(item: Json, *, bot: str, app: str, tenant: str = "") -> Message | None:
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
    said = inbound.spoken({"tenant_key": tenant}, event, bot)
    if said and kind == "interactive":
        words = card_text.ours if said.sender.id == bot else card_text.theirs
        return replace(said, text=words(parse(content)), unfetched="")
    return said
