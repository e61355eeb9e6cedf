"""Links that open a chat or a thread in Lark's own app."""

from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from connectors.errors import Gone, Refused
from connectors.lark import history
from connectors.lark.api import Api
from connectors.lark.payload import string
from connectors.model import Address


async def to(api: Api, where: Address) -> str:
    with suppress(Gone, Refused):  # The thread's first message may have been recalled.
        for root in (await history.get(api, where.thread))[:1] if where.thread else ():
            if link := string(root, "message_app_link"):
                return link
    is_lark = (urlsplit(api.settings.api_url).hostname or "").endswith("larksuite.com")
    host = "applink.larksuite.com" if is_lark else "applink.feishu.cn"
    return f"https://{host}/client/chat/open?{urlencode({'openChatId': where.chat})}"
