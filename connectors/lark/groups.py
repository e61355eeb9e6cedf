"""Private groups for sessions."""

from urllib.parse import urlencode, urlsplit

from connectors.base import Group
from connectors.lark import sdk
from connectors.lark.api import Api
from connectors.lark.payload import required

_MAX_NAME = 60


async def create(api: Api, *, name: str, person: str, key: str) -> Group:
    """Create a group that the bot owns, and so may rename. Lark remembers `key` for ten hours."""
    im = await sdk.load("api.im.v1")
    body = im.CreateChatRequestBody.builder().name(name[:_MAX_NAME]).user_id_list([person])
    request = im.CreateChatRequest.builder().user_id_type("open_id").uuid(key)
    request.request_body(body.chat_mode("group").chat_type("private").build())
    chat = required(await api.call(request.build()), "chat_id")
    is_lark = (urlsplit(api.settings.api_url).hostname or "").endswith("larksuite.com")
    host = "applink.larksuite.com" if is_lark else "applink.feishu.cn"
    query = urlencode({"openChatId": chat})
    return Group(chat=chat, link=f"https://{host}/client/chat/open?{query}")


async def rename(api: Api, chat: str, name: str) -> None:
    im = await sdk.load("api.im.v1")
    body = im.UpdateChatRequestBody.builder().name(name[:_MAX_NAME]).build()
    await api.call(im.UpdateChatRequest.builder().chat_id(chat).request_body(body).build())


async def archive(api: Api, chat: str, name: str) -> None:
    # Lark can only disband a group, which takes its history along. So we mark the name.
    await rename(api, chat, f"[Archived] {name}")
