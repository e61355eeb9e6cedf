"""A session's group is a private channel.

Creating one has no idempotency key, so its name ends in a digest of ours: a second attempt
finds the name taken, and the channel by that ending.
"""

import contextlib
import hashlib
import re
import unicodedata
from collections.abc import Awaitable, Callable
from functools import partial

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from connectors.base import Group
from connectors.errors import ConnectorError, Gone, Refused
from connectors.model import Address
from connectors.slack import links
from connectors.slack.api import Api
from connectors.slack.content import Json

TITLE_BYTES = 70
"""With the ending, within Slack's 80 however it counts."""

_BAD_NAME = {"invalid_name", "invalid_name_punctuation", "invalid_name_specials"}


async def create(api: Api, *, name: str, person: str, key: str) -> Group:
    made = await _name(api, partial(api.client.conversations_create, is_private=True), name, key)
    chat = made["channel"]["id"] if made["ok"] else await _made_earlier(api, key)
    try:
        invitation = api.client.conversations_invite(channel=chat, users=person)
        await api.call(invitation, expect={"already_in_channel"})
    except (Refused, Gone):
        with contextlib.suppress(ConnectorError):  # nobody could ever see it to clear it away
            await archive(api, chat)
        raise
    return Group(chat=chat, link=await links.to(api, Address(chat=chat)))


async def rename(api: Api, chat: str, *, name: str, key: str) -> None:
    await _name(api, partial(api.client.conversations_rename, channel=chat), name, key)


async def archive(api: Api, chat: str) -> None:
    await api.call(api.client.conversations_archive(channel=chat), expect={"already_archived"})


def channel_name(name: str, key: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower())
    title = "-".join(words).encode()[:TITLE_BYTES].decode(errors="ignore").rstrip("-")
    return (title or "session") + _ending(key)


async def _name(
    api: Api, method: Callable[..., Awaitable[AsyncSlackResponse]], name: str, key: str
) -> Json:
    # Slack takes most scripts in a name but does not say which, so a refusal leaves it plain.
    answer = await api.call(method(name=channel_name(name, key)), expect={"name_taken", *_BAD_NAME})
    if answer.get("error") in _BAD_NAME:
        return await api.call(method(name=channel_name("", key)), expect={"name_taken"})
    return answer


async def _made_earlier(api: Api, key: str) -> str:
    async for channel in api.paginate(
        "channels", api.client.conversations_list, types="private_channel"
    ):
        if channel["name"].endswith(_ending(key)):
            return str(channel["id"])
    raise Refused("The group's name is taken by a channel that the bot is not in (name_taken).")


def _ending(key: str) -> str:
    return f"-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
