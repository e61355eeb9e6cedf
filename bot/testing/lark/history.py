"""Reading messages back: one by its id, or those of a chat or a thread."""

import json

from aiohttp import web

from bot.testing.lark.front import Ask, Front
from bot.testing.lark.scopes import GROUP_MESSAGES
from bot.testing.lark.tenant import Json, Refusal, Tenant, thread_id

MAX_PAGE = 50
_REDUCED_CARD = {"elements": [[{"tag": "text", "text": "Upgrade your client to see this."}]]}


class History:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    def routes(self, front: Front) -> list[web.RouteDef]:
        return [
            front.route("GET", "/im/v1/messages", self._list_messages, "history"),
            front.route("GET", "/im/v1/chats", self._list_chats),
            front.route("GET", "/im/v1/messages/{message}", self._get_message),
        ]

    def _list_chats(self, ask: Ask) -> Json:
        groups = [name for name, chat in self._tenant.chats.items() if not chat.is_direct]
        start = int(ask.query.get("page_token", 0))
        end = start + int(ask.query.get("page_size", 20))
        items = [{"chat_id": group} for group in groups[start:end]]
        return {"items": items, "has_more": end < len(groups), "page_token": str(end)}

    def _get_message(self, ask: Ask) -> Json:
        items = [self._item(ask.path["message"], ask)]
        for upper in items:  # It grows: what a forward holds follows, level by level.
            held = self._tenant.messages[upper["message_id"]].forwarded
            link = {"upper_message_id": upper["message_id"]}
            items.extend(self._item(name, ask) | link for name in held)
        return {"items": items}

    def _list_messages(self, ask: Ask) -> Json:
        container, messages = ask.query["container_id"], self._tenant.messages.items()
        if ask.query["container_id_type"] == "thread":
            ids = [name for name, posted in messages if thread_id(posted.root or name) == container]
        else:
            self._tenant.chat(container)
            ids = [
                name for name, posted in messages if posted.chat == container and not posted.root
            ]
            start_time = int(ask.query.get("start_time", 0))
            ids = [name for name in ids if self._tenant.messages[name].created_at >= start_time]
        if ask.query.get("sort_type") == "ByCreateTimeDesc":
            ids.reverse()
        start, size = int(ask.query.get("page_token", 0)), int(ask.query.get("page_size", 20))
        if not 1 <= size <= MAX_PAGE:
            raise Refusal(99992402, f"page_size must be 1 to {MAX_PAGE}")
        items = [self._item(name, ask) for name in ids[start : start + size]]
        return {
            "items": items,
            "has_more": start + size < len(ids),
            "page_token": f"{start + size}",
        }

    def _item(self, name: str, ask: Ask) -> Json:
        tenant, posted = self._tenant, self._tenant.messages[name]
        if GROUP_MESSAGES not in tenant.scopes and not tenant.chat(posted.chat).is_direct:
            reason = f"Lack of necessary permissions, ext=need scope: {GROUP_MESSAGES}"
            raise Refusal(230027, reason, listed=False)
        item: Json = {"message_id": name, "chat_id": posted.chat, "deleted": posted.is_recalled}
        item["create_time"] = str(int(posted.created_at * 1000))
        if posted.root and not tenant.omits_roots:
            item["root_id"] = posted.root
        if posted.event and (parent := posted.event["message"].get("parent_id")):
            item["parent_id"] = parent
        if posted.root or any(posted.root == name for posted in tenant.messages.values()):
            item["thread_id"] = thread_id(posted.root or name)
        item["message_app_link"] = _link(posted.chat, item.get("thread_id"))
        if posted.event:
            author, message = posted.event["sender"], posted.event["message"]
            who, kind = author["sender_id"]["open_id"], message["message_type"]
            content = message["content"]
            item["mentions"] = list(map(_listed_mention, message.get("mentions", ())))
        else:
            who, kind, content = tenant.bot, posted.kind, json.dumps(posted.content)
        form = ask.query.get("card_msg_content_type")
        if kind == "merge_forward" and form == "user_card_content":
            raise Refusal(2200, "Internal Error", status=500, listed=False)
        content = _card(content, form) if kind == "interactive" else content
        sender = self._sender(who, is_named=ask.query.get("with_sender_name") == "true")
        return item | {"sender": sender, "msg_type": kind, "body": {"content": content}}

    def _sender(self, open_id: str, *, is_named: bool) -> Json:
        user = self._tenant.users[open_id]
        return {
            "id": self._tenant.app_id if open_id == self._tenant.bot else user.app_id or open_id,
            "sender_type": "app" if user.is_bot else "user",
            "tenant_key": user.tenant,
            **({"sender_name": user.name} if is_named else {}),
        }


def _listed_mention(mention: Json) -> Json:
    """A listing spells a mention differently from an event."""
    common = {name: mention[name] for name in ("key", "name", "tenant_key")}
    return common | {"id": mention["id"]["open_id"], "id_type": "open_id"}


def _card(content: str, form: str | None) -> str:
    if form == "raw_card_content":
        return json.dumps({"json_card": content})
    return content if form == "user_card_content" else json.dumps(_REDUCED_CARD)


def _link(chat: str, thread: str | None) -> str:
    if thread:
        query = f"open_chat_id={chat}&open_thread_id={thread}"
        return f"https://applink.feishu.cn/client/thread/open?{query}"
    return f"https://applink.feishu.cn/client/chat/open?openChatId={chat}"
