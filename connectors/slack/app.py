"""The Bolt app, which routes each payload to its reader and commits the result."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.authorization.async_authorize import AsyncAuthorize
from slack_bolt.request.async_request import AsyncBoltRequest

from connectors.base import Listener
from connectors.model import Event, Message
from connectors.slack import agent_sessions, home, inbound, lookups, shortcuts
from connectors.slack.api import SDK_LOG, Api
from connectors.slack.content import Json
from connectors.slack.ephemeral import Ephemeral
from connectors.slack.inbound import BotUser

log = logging.getLogger(__name__)

_ANY = re.compile("")
_HANDLED, _UNROUTED = 200, 404


class App:
    """Hands payloads to the listener. Those of one chat keep their order."""

    def __init__(self, api: Api, us: BotUser, listener: Listener, ephemeral: Ephemeral) -> None:
        self._us = us
        self._ephemeral = ephemeral
        self._listener = listener
        self._lookups = lookups.Lookups(api)
        self._queues = WeakValueDictionary[object, asyncio.Lock]()
        self._bolt = bolt = AsyncApp(
            name="crewline",
            client=api.client,
            logger=SDK_LOG,
            process_before_response=True,
            authorize=_KnownBot(us),
        )
        bolt.event("message")(self._committing(inbound.message))
        bolt.event("app_mention")(self._committing(inbound.message))
        bolt.event("member_joined_channel")(self._committing(inbound.joined))
        bolt.event("agent_session_stopped")(self._committing(agent_sessions.stopped))
        bolt.event("agent_session_title_changed")(self._committing(agent_sessions.renamed))
        bolt.event("app_home_opened")(self._committing(home.opened))
        bolt.message_shortcut(_ANY)(self._committing(shortcuts.handed_over))
        bolt.block_action(_ANY)(self._committing(inbound.click))
        bolt.command(_ANY)(self._committing(inbound.command))
        bolt.error(_report)

    async def handle(self, payload: Json) -> bool:
        """Whether the payload may now be acknowledged."""
        try:
            if self._is_echo(payload.get("event") or {}):
                return True
            request = AsyncBoltRequest(mode="socket_mode", body=await self._complete(payload))
        except Exception as error:
            await _report(error)
            return False
        response = await self._bolt.async_dispatch(request)
        return response.status in (_HANDLED, _UNROUTED)

    async def _complete(self, payload: Json) -> Json:
        """Only this suspends before the listener has a payload, so it alone must keep order."""
        chat = (payload.get("event") or {}).get("channel") or payload.get("channel_id")
        deadline = lookups.deadline()
        if not isinstance(chat, str):  # A click names what it acts on, and waits for nothing.
            return await self._lookups.complete(payload, self._us, deadline=deadline)
        async with self._queues.setdefault(chat, asyncio.Lock()):
            return await self._lookups.complete(payload, self._us, deadline=deadline)

    def _is_echo(self, event: Json) -> bool:
        # Slack tells us of each post and edit of our own, which is most of what it sends.
        said = event.get("message") if event.get("subtype") == "message_changed" else event
        return event.get("type") == "message" and self._us.wrote(said or {})

    def _committing(
        self, read: Callable[[Json, BotUser], Event | None]
    ) -> Callable[..., Awaitable[None]]:
        async def commit(body: Json, ack: AsyncAck) -> None:
            if event := read(body, self._us):
                if isinstance(event, Message) and (url := body.get("response_url")):
                    self._ephemeral.note(event, url)
                await self._listener.accept(event)
            await ack()

        return commit


class _KnownBot(AsyncAuthorize):
    """Tells Bolt who we are, so that it neither asks Slack mid-event nor turns to OAuth."""

    def __init__(self, us: BotUser) -> None:
        self._result = AuthorizeResult(
            enterprise_id=us.enterprise, team_id=us.team, bot_user_id=us.user, bot_id=us.bot
        )

    async def __call__(self, **_: object) -> AuthorizeResult:
        return self._result


async def _report(error: Exception) -> None:
    log.error("A Slack event was not stored, so it is not acknowledged.", exc_info=error)
