"""Documents and wiki pages, and who they are shared with."""

import secrets
from dataclasses import dataclass, field

from aiohttp import web

from bot.testing.lark.front import Ask, Front
from bot.testing.lark.tenant import Json, Refusal

MAX_BYTES = 10 * 2**20

_MEMBER_TYPES = {"ou": "openid", "oc": "openchat", "od": "opendepartmentid"}


def _token() -> str:
    return f"Tk{secrets.token_hex(12)}"


@dataclass(kw_only=True)
class Document:
    title: str
    text: str
    owner: str
    kind: str = "docx"
    collaborators: list[str] = field(default_factory=list)
    """The ids of people, chats and departments."""
    link_share: str = "closed"
    external_access: str = "open"
    has_app: bool = True
    """Whether someone has added the app to it. A scope alone opens no document."""
    app_may_share: bool = True
    """Without that right, the app cannot list the collaborators."""
    token: str = field(default_factory=_token)
    wiki_token: str = field(default_factory=_token)

    @property
    def link(self) -> str:
        return f"https://example.feishu.cn/{self.kind}/{self.token}"

    @property
    def wiki_link(self) -> str:
        return f"https://example.feishu.cn/wiki/{self.wiki_token}"


class Documents:
    def __init__(self) -> None:
        self._all: dict[str, Document] = {}

    def add(self, document: Document) -> Document:
        self._all[document.token] = document
        return document

    def routes(self, front: Front) -> list[web.RouteDef]:
        return [
            front.route("GET", "/wiki/v2/spaces/get_node", self._wiki_node),
            front.route("GET", "/docs/v1/content", self._document_content),
            front.route("POST", "/drive/v1/metas/batch_query", self._document_metas),
            front.route("GET", "/drive/v1/permissions/{token}/members", self._collaborators),
            front.route("GET", "/drive/v2/permissions/{token}/public", self._link_settings),
        ]

    def _wiki_node(self, ask: Ask) -> Json:
        for page in self._all.values():
            if page.wiki_token == ask.query["token"]:
                self._open(page.token, denied=131006)
                node = {"obj_token": page.token, "obj_type": page.kind, "title": page.title}
                return {"node": node | {"node_token": page.wiki_token}}
        raise Refusal(131005, "not found", listed=False)

    def _document_content(self, ask: Ask) -> Json:
        document = self._open(ask.query["doc_token"], denied=2889902)
        if (ask.query["doc_type"], ask.query["content_type"]) != (document.kind, "markdown"):
            raise Refusal(2889904, "invalid param")
        if len(document.text.encode()) > MAX_BYTES:
            raise Refusal(2889925, "content size exceed limit", status=500, listed=False)
        return {"content": document.text}

    def _document_metas(self, ask: Ask) -> Json:
        metas, failed = [], []
        for token in (wanted["doc_token"] for wanted in ask.body["request_docs"]):
            if (found := self._all.get(token)) and found.has_app:
                metas.append({"doc_token": token, "title": found.title, "owner_id": found.owner})
            else:
                failed.append({"token": token, "code": 970003})
        return {"metas": metas, "failed_list": failed}

    def _collaborators(self, ask: Ask) -> Json:
        document = self._open(ask.path["token"], denied=1063002)
        if not document.app_may_share:
            raise Refusal(1063004, "User has no share permission", status=403, listed=False)
        items = [
            {"member_type": _MEMBER_TYPES[member[:2]], "member_id": member, "perm": "view"}
            for member in document.collaborators
        ]
        return {"items": items}

    def _link_settings(self, ask: Ask) -> Json:
        document = self._open(ask.path["token"], denied=1063002)
        return {
            "permission_public": {
                "link_share_entity": document.link_share,
                "external_access_entity": document.external_access,
            }
        }

    def _open(self, token: str, *, denied: int) -> Document:
        if not ((document := self._all.get(token)) and document.has_app):
            raise Refusal(denied, "Permission denied", status=403, listed=False)
        return document
