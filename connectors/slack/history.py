"""What was said in a channel or a thread."""

from collections import deque
from contextlib import suppress

from connectors.backlog import MAX_MISSED, Missed
from connectors.errors import TryAgain
from connectors.model import Address, Message
from connectors.slack import content, inbound
from connectors.slack.api import Api
from connectors.slack.content import Json
from connectors.slack.inbound import BotUser, time_of
from connectors.slack.lookups import Lookups, deadline

MAX_READ = 2000
"""Slack lists a thread from its start, so the end of a longer one is out of reach."""
LOOK_BACK = 100
"""A chat's latest messages, whose threads are watched for replies however old they are."""
CHATS_IN_A_PAGE = 999

_TRIMMINGS = {"actions", "context", "plan"}


async def read(api: Api, lookups: Lookups, where: Address, *, limit: int) -> list[Message]:
    us, chat, client = await api.identity(), await api.channel(where), api.client
    if where.thread:
        events = api.paginate(
            "messages", client.conversations_replies, channel=chat, ts=where.thread
        )
    else:
        events = api.paginate("messages", client.conversations_history, channel=chat)
    found: deque[Json] = deque(maxlen=limit)
    seen: set[str] = set()
    async for event in events:
        # Every page of a thread begins with its first message.
        if event["ts"] not in seen and inbound.is_spoken(event):
            found.append(_in_chat(event, chat))
        seen.add(event["ts"])
        if len(seen) >= MAX_READ or (len(found) == limit and not where.thread):
            break
    until, in_order = deadline(), found if where.thread else reversed(found)
    messages = [await _message(event, lookups, us, until) for event in in_order]
    return list(filter(None, messages))


async def chats(api: Api, *, limit: int) -> list[str]:
    found: list[str] = []
    kinds, listing = "public_channel,private_channel,mpim,im", api.client.users_conversations
    which = {"types": kinds, "exclude_archived": True, "limit": CHATS_IN_A_PAGE}
    async for channel in api.paginate("channels", listing, **which):
        found.append(channel["id"])
        if len(found) == limit:
            break
    return found


async def missed(
    api: Api, lookups: Lookups, us: BotUser, where: Address, *, since: float
) -> Missed:
    client, chat = api.client, where.chat
    if where.thread:
        thread = {"ts": where.thread, "oldest": f"{since:.6f}"}
        events = api.paginate("messages", client.conversations_replies, channel=chat, **thread)
    else:
        events = api.paginate("messages", client.conversations_history, channel=chat)
    found: dict[str, Message] = {}
    threads: dict[str, bool] = {}
    count = 0
    async for event in events:
        is_new, count = time_of(event["ts"]) > since, count + 1
        if is_new and not us.wrote(event):
            # A history does not say if a channel is shared, so any may be.
            payload: Json = {"is_ext_shared_channel": True, "event": _in_chat(event, chat)}
            payload = await lookups.complete(payload, us, deadline=deadline())
            payload["is_ext_shared_channel"] = not payload["event"].get("bot_id")
            if message := inbound.spoken(payload, us):
                found[message.id] = message
        if not where.thread:
            threads[event["ts"]] = time_of(event.get("latest_reply", "")) > since
        if count >= MAX_MISSED or (not (is_new or where.thread) and count >= LOOK_BACK):
            break
    oldest_first = sorted(found.values(), key=lambda message: message.sent_at)
    return Missed(oldest_first, threads, is_cut=count >= MAX_MISSED)


def _in_chat(event: Json, chat: str) -> Json:
    return event | {"type": "message", "channel": chat}


async def _message(event: Json, lookups: Lookups, us: BotUser, until: float) -> Message | None:
    with suppress(TryAgain):  # A person who is taken for a bot here is still quoted.
        event = (await lookups.complete({"event": event}, us, deadline=until))["event"]
    if event.get("bot_id"):
        # A card's `text` is only its notification.
        card = content.of_blocks(event.get("blocks"), without=_TRIMMINGS)
        event = event | {"text": card or event.get("text"), "blocks": None}
    return inbound.spoken({"event": event}, us)
