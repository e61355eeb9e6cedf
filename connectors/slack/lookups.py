"""Asks Slack for what a payload leaves in doubt, before `inbound` reads it."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from connectors.errors import ConnectorError, TryAgain
from connectors.slack import content, directory, inbound
from connectors.slack.api import Api
from connectors.slack.content import Json
from connectors.slack.inbound import BotUser

PATIENCE = 5.0
"""Seconds for the look-ups of one payload."""
KEPT_FOR = 600.0
MAX_KEPT = 2000
MAX_CHANNELS = 10
"""Mentioned channels that are looked up for one message."""

_REQUESTS = "message", "app_mention", "agent_session_stopped", "agent_session_title_changed"
_CHANNEL_MENTION = re.compile(r"<#(\w+)\|?>")


class Lookups:
    """Most payloads need nothing, and for those no method here suspends."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._kept: dict[tuple[object, str], tuple[float, Any]] = {}

    async def complete(self, payload: Json, us: BotUser, *, deadline: float) -> Json:
        """Return the payload, filled in. Raises `TryAgain` while Slack will not say who sent it."""
        if event := payload.get("event"):
            if event.get("type") not in _REQUESTS:
                return payload
            is_edit = event.get("subtype") == "message_changed"
            said = (event.get("message") or {}) if is_edit else event
            if inbound.is_notice(said) or not said.get("user"):
                return payload
            said = await self._sender(said, us, payload.get("is_ext_shared_channel"), deadline)
            said = await self._names(said, deadline)
            return payload | {"event": event | {"message": said} if is_edit else said}
        # Anything else names its sender as a click does, or as a slash command does.
        user = payload.get("user")
        if isinstance(user, dict):
            team = await self._team(user["id"], user.get("team_id"), us, deadline)
            return payload | {"user": user | {"team_id": team}}
        if user := payload.get("user_id"):
            team = await self._team(user, payload.get("team_id"), us, deadline)
            return payload | {"team_id": team}
        return payload

    async def _sender(self, said: Json, us: BotUser, is_shared: object, deadline: float) -> Json:
        # Slack stamps an app on whatever it posts, even in a person's name.
        if said.get("bot_id") and said.get("subtype") != "bot_message" and not us.wrote(said):
            user = await self._user(said["user"], deadline)
            if user and not (user.get("is_bot") or user.get("is_app_user")):
                said = said | {"bot_id": None}
        if said.get("bot_id"):
            return said
        if team := inbound.team_of(said):
            return said | {"user_team": await self._team(said["user"], team, us, deadline)}
        if is_shared and _is_colleague(await self._user(said["user"], deadline), us):
            return said | {"user_team": us.team}
        return said

    async def _team(self, user: str, team: str | None, us: BotUser, deadline: float) -> str | None:
        """Return our own team in place of another workspace of our Enterprise Grid."""
        # A payload's `enterprise` may be the app's, and so proves nothing about its sender.
        may_be_sibling = us.enterprise and us.is_foreign(team)
        if may_be_sibling and _is_colleague(await self._user(user, deadline), us):
            return us.team
        return team

    async def _user(self, user: str, deadline: float) -> Json:
        try:
            async with asyncio.timeout_at(deadline):
                found: Json = await self._cached(directory.user_info, user)
        except TimeoutError:
            raise TryAgain("Slack did not say in time who sent a message.") from None
        return found

    async def _names(self, said: Json, deadline: float) -> Json:
        """Add the names of files and channels. An id stands in for one that cannot be had."""
        words = (said.get("text") or "") + content.of_blocks(said.get("blocks"))
        channels = [*dict.fromkeys(_CHANNEL_MENTION.findall(words))][:MAX_CHANNELS]
        files, names = list(said.get("files") or ()), {}
        stubs = [n for n, file in enumerate(files) if file.get("file_access") == "check_file_info"]
        if not (channels or stubs):
            return said
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                for n in stubs:
                    with suppress(ConnectorError):
                        request = self._api.client.files_info(file=files[n]["id"])
                        files[n] = (await self._api.call(request))["file"]
                for channel in channels:
                    with suppress(ConnectorError):
                        names[channel] = await self._channel_name(channel, said["user"])
        return said | {"files": files, inbound.CHANNEL_NAMES: names}

    async def _channel_name(self, channel: str, asker: str) -> str:
        found = await self._cached(directory.channel_info, channel)
        # Anyone can type an id, and a private channel's name is for those who are in it.
        if found.get("is_private") and asker not in await self._cached(directory.in_chat, channel):
            return ""
        return str(found.get("name") or "")

    async def _cached(self, ask: Callable[[Api, str], Awaitable[Any]], what: str) -> Any:
        expires_at, answer = self._kept.get((ask, what), (0.0, None))
        if time.monotonic() >= expires_at:
            answer = await ask(self._api, what)
            if len(self._kept) >= MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[ask, what] = time.monotonic() + KEPT_FOR, answer
        return answer


def deadline() -> float:
    return asyncio.get_running_loop().time() + PATIENCE


def _is_colleague(user: Json, us: BotUser) -> bool:
    grid = (user.get("enterprise_user") or {}).get("enterprise_id") or user.get("enterprise_id")
    homes = {user.get("team_id"), grid} - {None, ""}
    return not user.get("is_stranger") and bool(homes & {us.team, us.enterprise})
