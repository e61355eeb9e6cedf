"""Private groups for sessions."""

from connectors.base import Group
from connectors.lark import links, sdk
from connectors.lark.api import Api
from connectors.lark.payload import required
from connectors.model import Address

_MAX_NAME = 60


async def create(api: Api, *, name: str, person: str, key: str) -> Group:
    """Create a group that the bot owns, and so may rename. Lark remembers `key` for ten hours."""
    im = await sdk.load("api.im.v1")
    body = im.CreateChatRequestBody.builder().name(name[:_MAX_NAME]).user_id_list([person])
    request = im.CreateChatRequest.builder().user_id_type("open_id").uuid(key)
    request.request_body(body.chat_mode("group").chat_type("private").build())
    chat = required(await api.call(request.build()), "chat_id")
    return Group(chat=chat, link=await links.to(api, Address(chat=chat)))


async def rename(api: Api, chat: str, name: str) -> None:
    im = await sdk.load("api.im.v1")
    body = im.UpdateChatRequestBody.builder().name(name[:_MAX_NAME]).build()
    await api.call(im.UpdateChatRequest.builder().chat_id(chat).request_body(body).build())


async def archive(api: Api, chat: str, name: str) -> None:
    # Lark can only disband a group, which takes its history along. So we mark the name.
    await rename(api, chat, f"[Archived] {name}")
