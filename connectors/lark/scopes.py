"""The scopes that the bot uses, and those that an app has been granted."""

from functools import partial

from connectors.guide import Scope
from connectors.lark.api import Api
from connectors.lark.payload import part, parts, string

OTHER_BOTS = "im:message.group_msg.include_bot:read"

_optional = partial(Scope, is_optional=True)
SCOPES = (
    Scope("im:message.p2p_msg:readonly", "hear direct messages"),
    Scope("im:message.group_at_msg:readonly", "hear mentions in groups"),
    Scope("im:message:send_as_bot", "answer"),
    Scope("im:message:update", "edit cards"),
    Scope("im:message:readonly", "fetch files, and read quoted and earlier messages"),
    Scope("im:resource", "send files"),
    _optional(
        "im:message.group_msg",
        "hear follow-ups that have no mention, and read a group's quoted and earlier messages",
    ),
    _optional("im:chat.members:bot_access", "notice being added to a group"),
    _optional("cardkit:card:write", "stream an answer"),
    _optional("contact:contact.base:readonly", "look people up"),
    _optional("contact:user.base:readonly", "know the names of people who have not written"),
    _optional("contact:user.email:readonly", "know the address of a commit's author"),
    _optional("im:chat:read", "list its groups to catch up on them, and tell which are public"),
    _optional("im:chat.members:read", "list a chat's members"),
    _optional("im:chat:create", "create a session's group"),
    _optional("im:chat:update", "rename a session's group"),
    _optional("im:message.reactions:write_only", "show that it took a request, and how that ended"),
    _optional(OTHER_BOTS, "hear other bots, so that a watched chat is not polled"),
    _optional("docs:document.content:read", "read a linked document"),
    _optional("docs:permission.member:retrieve", "see who a linked document is shared with"),
    _optional("docs:permission.setting:read", "see who may open a linked document by its link"),
    _optional("drive:drive.metadata:readonly", "see who owns a linked document"),
    _optional("wiki:node:read", "find the document behind a linked wiki page"),
    Scope("contact:user.id:readonly", "find a member by e-mail address", "email"),
)

_CHAT_READING = ("im:chat:read", "im:chat.members:read", "im:chat.members:bot_access")
_CONTACTS = ("contact:contact.base:readonly", "contact:user.base:readonly")
_INCLUDED = {
    "im:message": (
        "im:message:send_as_bot",
        "im:message:readonly",
        "im:message.reactions:write_only",
        "im:message:update",
    ),
    "im:message:send_as_bot": ("im:message:update",),
    "im:message.history:readonly": ("im:message:readonly",),
    "im:message.p2p_msg": ("im:message.p2p_msg:readonly",),
    "im:message.group_at_msg": ("im:message.group_at_msg:readonly",),
    "im:message.group_at_msg.include_bot:readonly": ("im:message.group_at_msg:readonly",),
    "im:message.group_msg": ("im:message.group_at_msg:readonly",),
    "im:message.group_msg:readonly": ("im:message.group_msg", "im:message.group_at_msg:readonly"),
    "im:resource:upload": ("im:resource",),
    "im:chat": (*_CHAT_READING, "im:chat:create", "im:chat:update"),
    "im:chat:readonly": _CHAT_READING,
    "contact:contact:readonly": _CONTACTS,
    "contact:contact:readonly_as_app": _CONTACTS,
    "contact:contact:access_as_app": _CONTACTS,
    "drive:drive": (
        "docs:permission.member:retrieve",
        "docs:permission.setting:read",
        "drive:drive.metadata:readonly",
    ),
    "wiki:wiki": ("wiki:node:read",),
    "wiki:wiki:readonly": ("wiki:node:read",),
}
"""Wider and older scopes, each with those of ours that it stands in for."""


async def granted(api: Api) -> frozenset[str]:
    """Return the scopes that the bot itself has. One that waits for approval is not among them."""
    answer = await api.get("/open-apis/application/v6/scopes")
    names = {
        string(scope, "scope_name")
        for scope in parts(part(answer, "data"), "scopes")
        if scope.get("grant_status") == 1 and scope.get("scope_type") != "user"
    }
    return frozenset(names.union(*(_INCLUDED.get(name, ()) for name in names)))
