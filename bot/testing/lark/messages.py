"""The messaging API: sending, replying, patching and files."""

import json
import time

from aiohttp import web

from bot.testing.lark import view
from bot.testing.lark.cardkit import CardKit
from bot.testing.lark.front import Ask, Front
from bot.testing.lark.tenant import Json, Posted, Refusal, Tenant, new_id, thread_id
from bot.testing.platform import Shown

UUID_SECONDS = 3600
RECALL_SECONDS = 86400
MAX_FILE_BYTES = 30 * 2**20


class Messages:
    def __init__(self, tenant: Tenant, cardkit: CardKit) -> None:
        self._tenant = tenant
        self._cardkit = cardkit
        self._files: dict[str, dict[str, bytes]] = {}
        self._uuids: dict[str, tuple[float, Json]] = {}

    def routes(self, front: Front) -> list[web.RouteDef]:
        message = "/im/v1/messages/{message}"
        return [
            front.route("POST", "/im/v1/messages", self._send, "post"),
            front.route("POST", message + "/reply", self._reply, "post"),
            front.route("PATCH", message, self._patch, "edit"),
            front.route("DELETE", message, self._recall),
            front.route("POST", "/im/v1/files", self._store_file),
            front.route("GET", message + "/resources/{key}", self._download, "download"),
        ]

    def _send(self, ask: Ask) -> Json:
        receiver = ask.body["receive_id"]
        match ask.query["receive_id_type"]:
            case "chat_id":
                return self._post(receiver, None, ask.body)
            case "open_id" if receiver in self._tenant.users:
                return self._post(self._tenant.direct_chat(receiver), None, ask.body)
        raise Refusal(230001, "invalid receive_id")

    def _reply(self, ask: Ask) -> Json:
        parent = self._tenant.message(ask.path["message"])
        if code := parent.refuses_replies_with:
            raise Refusal(code, "This message takes no reply", listed=False)
        starts_thread = ask.body.get("reply_in_thread") or self._tenant.chat(parent.chat).has_topics
        root = parent.root or (ask.path["message"] if starts_thread else None)
        return self._post(parent.chat, root, ask.body)

    def _post(self, chat: str, root: str | None, body: Json) -> Json:
        tenant, uuid = self._tenant, body.get("uuid", "")
        tenant.chat(chat)
        if len(uuid) > 50:
            raise Refusal(99992402, "uuid is longer than 50 characters")
        if uuid in self._uuids and tenant.now() < self._uuids[uuid][0]:
            return self._uuids[uuid][1]
        tenant.count_call(chat, per_second=5)
        shown = Shown(id=new_id("om"), chat=chat, thread=root)
        message = Posted(chat=chat, root=root, shown=shown, kind=body["msg_type"])
        content = json.loads(body["content"])
        if body["msg_type"] == "file":
            shown.files = self._files[content["file_key"]]
            [(name, data)] = shown.files.items()
            message.resources["file", content["file_key"]] = data
            view.View(content=content | {"file_name": name}).show(message)
        elif body["msg_type"] == "interactive":
            self._fill_with_card(message, content)
        elif body["msg_type"] == "post":
            view.audit(view.read_post(content), tenant).show(message)
        else:
            raise Refusal(230001, "only cards, posts and files are simulated")
        tenant.messages[shown.id] = message
        tenant.stage.shown.append(shown)
        answer = {"message_id": shown.id, "chat_id": chat, "msg_type": body["msg_type"]}
        if root:
            answer |= {"root_id": root, "parent_id": root, "thread_id": thread_id(root)}
        if uuid:
            self._uuids[uuid] = (tenant.now() + UUID_SECONDS, answer)
        return answer

    def _fill_with_card(self, message: Posted, content: Json) -> None:
        if content.get("type") == "card":
            entity = self._cardkit.to_send(content["data"]["card_id"])
            entity.message, content = message, entity.card
        else:
            message.is_patchable = _is_shared(content)
        view.audit(view.read(content, self._tenant.users), self._tenant).show(message)

    def _patch(self, ask: Ask) -> Json:
        message, card = self._tenant.message(ask.path["message"]), json.loads(ask.body["content"])
        if not (message.is_patchable and _is_shared(card)):
            raise Refusal(230001, "only the app's ordinary cards with update_multi can be patched")
        self._tenant.count_call(ask.path["message"], per_second=5)
        view.audit(view.read(card, self._tenant.users), self._tenant).show(message)
        return {}

    def _recall(self, ask: Ask) -> Json:
        if not (message := self._tenant.message(ask.path["message"])).shown:
            raise Refusal(230026, "No permission to recall this message")
        if time.time() + self._tenant.skew - message.created_at > RECALL_SECONDS:
            raise Refusal(230009, "The message is too old to be recalled", listed=False)
        message.is_recalled = True
        message.shown.delete()
        return {}

    def _store_file(self, ask: Ask) -> Json:
        content = ask.body["file"]
        if not content:
            raise Refusal(234010, "the file is empty")
        if len(content) > MAX_FILE_BYTES:
            raise Refusal(234006, "the file is larger than 30 MB")
        if ask.body["file_type"] not in ("opus", "mp4", "pdf", "doc", "xls", "ppt", "stream"):
            raise Refusal(234001, "invalid file_type")
        key = new_id("file_v3")
        self._files[key] = {ask.body["file_name"]: content}
        return {"file_key": key}

    def _download(self, ask: Ask) -> web.Response:
        resources = self._tenant.message(ask.path["message"]).resources
        content = resources.get((ask.query["type"], ask.path["key"]))
        if content is None:
            raise Refusal(234003, "the message holds no such file")
        return web.Response(body=content, headers={"Content-Disposition": "attachment"})


def _is_shared(card: Json) -> bool:
    return bool(card.get("config", {}).get("update_multi", True))
