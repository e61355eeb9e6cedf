"""Slack's rate limits."""

from bot.testing.rates import Limit

_TIER_2, _TIER_3, _TIER_4 = (20, 60.0), (50, 60.0), (100, 60.0)

_WINDOWS = {
    "assistant.threads.setStatus": (600, 60.0),
    "chat.postMessage": (5, 5.0),  # one a second in each channel, with short bursts
    "conversations.archive": _TIER_2,
    "conversations.create": _TIER_2,
    "conversations.list": _TIER_2,
    "conversations.rename": _TIER_2,
    "reactions.remove": _TIER_2,
    "usergroups.users.list": _TIER_2,
    "auth.test": _TIER_4,
    "chat.getPermalink": _TIER_4,
    "chat.postEphemeral": _TIER_4,
    "views.publish": _TIER_4,
    "conversations.members": _TIER_4,
    "files.completeUploadExternal": _TIER_4,
    "files.getUploadURLExternal": _TIER_4,
    "files.info": _TIER_4,
    "users.info": _TIER_4,
}
"""Calls and seconds. Every other method, chat.update among them, is in tier 3."""


def limit_of(method: str, channel: str) -> Limit:
    pool = f"{method} in {channel}" if method == "chat.postMessage" else method
    return Limit(pool, *_WINDOWS.get(method, _TIER_3))
