"""Slack limits each method of its API separately, by tier."""

from typing import Any

from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from connectors.throttle import Throttle

# A request is counted when it leaves, and may reach Slack a moment later.
_TIER_2, _TIER_3, _TIER_4 = [(19, 61.0)], [(49, 61.0)], [(98, 61.0)]

_WINDOWS = {
    # The limits of these two are not tiers. The bot keeps to them by `render.LIMITS`.
    "assistant.threads.setStatus": [],
    "chat.postMessage": [],
    "conversations.archive": _TIER_2,
    "conversations.create": _TIER_2,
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


class ThrottledClient(AsyncWebClient):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._throttle = Throttle(lambda method: _WINDOWS.get(method, _TIER_3))

    async def api_call(self, api_method: str, **arguments: Any) -> AsyncSlackResponse:
        await self._throttle.admit(api_method)
        return await super().api_call(api_method, **arguments)
