"""Which scope opens which endpoint, and the scopes that a simulated app starts with."""

_SENDING = ("im:message:send_as_bot", "im:message")
_READING = ("im:message:readonly", "im:message")
_REACTING = ("im:message.reactions:write_only", "im:message")
_CARDS = ("cardkit:card:write",)

NEEDED: dict[str, tuple[str, ...]] = {
    "send": _SENDING,
    "reply": _SENDING,
    "recall": _SENDING,
    "patch": ("im:message:update", *_SENDING),
    "store_file": ("im:resource",),
    "download": _READING,
    "get_message": _READING,
    "list_messages": _READING,
    "react": _REACTING,
    "unreact": _REACTING,
    "create_card": _CARDS,
    "replace_card": _CARDS,
    "stream_text": _CARDS,
    "configure_card": _CARDS,
    "list_chats": ("im:chat:read", "im:chat"),
    "get_chat": ("im:chat:read", "im:chat"),
    "members": ("im:chat.members:read", "im:chat"),
    "create_chat": ("im:chat:create", "im:chat"),
    "rename_chat": ("im:chat:update", "im:chat"),
    "get_user": ("contact:contact.base:readonly",),
    "find_users": ("contact:user.id:readonly",),
    "wiki_node": ("wiki:node:read",),
    "document_content": ("docs:document.content:read",),
    "document_metas": ("drive:drive.metadata:readonly",),
    "collaborators": ("docs:permission.member:retrieve",),
    "link_settings": ("docs:permission.setting:read",),
}
"""By an endpoint's name. Any one of the scopes will do."""

GROUP_MESSAGES = "im:message.group_msg"
"""Reading even one message of a group takes this as well."""

USUAL = frozenset(
    {
        *(choices[0] for choices in NEEDED.values()),
        GROUP_MESSAGES,
        "im:message.p2p_msg:readonly",
        "im:message.group_at_msg:readonly",
        "im:chat.members:bot_access",
        "contact:user.base:readonly",
        "contact:user.email:readonly",
    }
)
