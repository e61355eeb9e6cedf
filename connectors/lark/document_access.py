"""Whether everyone in a chat may read a document.

An app can ask Lark only about its own rights. So people's rights are worked out from the owner, the
collaborators and the setting for the link. A right that comes from a department, a user group or a
wiki space cannot be seen that way, and does not count.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from connectors.errors import Gone, Refused
from connectors.lark import directory, sdk
from connectors.lark.api import Api
from connectors.lark.payload import Json, part, parts, string
from connectors.model import Message

MAX_GROUPS = 5
"""How many of the groups that a document is shared with are searched for a person."""
MAX_MEMBERS = 500
"""In a larger chat, the members are not compared with the collaborators one by one."""

Verdict = Literal["everyone", "sender", "nobody"]

_RIGHTS = ("view", "edit", "full_access")


@dataclass(frozen=True, slots=True, kw_only=True)
class Sharing:
    title: str
    people: frozenset[str]
    chats: tuple[str, ...]
    is_public: bool
    is_open_to_organisation: bool


async def sharing_of(api: Api, token: str) -> Sharing:
    v1, v2 = await sdk.load("api.drive.v1"), await sdk.load("api.drive.v2")
    wanted = v1.RequestDoc.builder().doc_token(token).doc_type("docx").build()
    body = v1.MetaRequest.builder().request_docs([wanted]).build()
    requests = (
        v1.BatchQueryMetaRequest.builder().user_id_type("open_id").request_body(body),
        v1.ListPermissionMemberRequest.builder().token(token).type("docx"),
        v2.GetPermissionPublicRequest.builder().token(token).type("docx"),
    )
    metas, members, settings = await asyncio.gather(
        *(_or_nothing(api.call_if_entitled(request.build())) for request in requests)
    )
    meta, settings = next(iter(parts(metas, "metas")), {}), part(settings, "permission_public")
    readers = [member for member in parts(members, "items") if member.get("perm") in _RIGHTS]

    def ids(kind: str) -> list[str]:
        return [string(one, "member_id") for one in readers if one.get("member_type") == kind]

    owner, link = string(meta, "owner_id"), string(settings, "link_share_entity")
    outsiders = string(settings, "external_access_entity")
    is_for_anyone = link in ("anyone_readable", "anyone_editable")
    is_for_tenant = link in ("tenant_readable", "tenant_editable")
    # The setting speaks of the document's organisation, which need not be ours.
    is_ours = is_for_tenant and (
        outsiders == "closed" or bool(owner and await directory.is_colleague(api, owner))
    )
    return Sharing(
        title=string(meta, "title"),
        people=frozenset({owner, *ids("openid")} - {""}),
        chats=tuple(ids("openchat")),
        is_public=is_for_anyone and outsiders == "open",
        is_open_to_organisation=is_ours,
    )


async def who_may_read(api: Api, sharing: Sharing, message: Message) -> Verdict:
    """Judge the chat of a message whose sender is a person of our organisation."""
    readers = set(sharing.people)

    async def have_access(people: frozenset[str]) -> bool:
        for group in sharing.chats[:MAX_GROUPS]:
            if not people <= readers:
                readers.update(await _members(api, group))
        return people <= readers

    if sharing.is_public:
        return "everyone"
    is_open = sharing.is_open_to_organisation or message.chat in sharing.chats
    if not (is_open or await have_access(frozenset({message.sender.id}))):
        return "nobody"
    if message.is_direct:
        return "everyone"
    im = await sdk.load("api.im.v1")
    request = im.GetChatRequest.builder().chat_id(message.chat).build()
    chat = await _or_nothing(api.call_if_entitled(request))
    if chat.get("external") is not False:
        return "sender"  # The organisation's rules may keep out even an outsider who is named.
    if is_open:
        return "everyone"
    size = string(chat, "user_count")
    if chat.get("chat_type") != "private" or not size.isdecimal() or int(size) > MAX_MEMBERS:
        return "sender"  # Anyone can join a public group, and read what was said before.
    members = await _members(api, message.chat)
    is_whole = len(members) >= max(int(size), 1)
    return "everyone" if is_whole and await have_access(members) else "sender"


async def _members(api: Api, chat: str) -> frozenset[str]:
    with suppress(Refused, Gone):
        return await directory.in_chat(api, chat, is_optional=True)
    return frozenset()


async def _or_nothing(call: Awaitable[Json]) -> Json:
    with suppress(Refused, Gone):
        return await call
    return {}
