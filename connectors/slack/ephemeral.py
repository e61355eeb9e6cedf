"""Answers that only the asker sees."""

import asyncio
import logging
import time

from connectors.errors import ConnectorError, Refused
from connectors.model import Address, Message
from connectors.slack.api import Api
from connectors.slack.content import Json
from connectors.slack.failures import from_status, network_failures
from connectors.slack.inbound import is_direct

log = logging.getLogger(__name__)

URL_LASTS = 60.0
"""Slack allows 30 minutes, but by then the person's answers are to other requests."""
DEADLINE = 10.0


class Ephemeral:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._urls: dict[tuple[Address, str], tuple[str, float]] = {}
        """Each `response_url` with its expiry. It is a credential, so it is never stored."""

    def note(self, request: Message, response_url: str) -> None:
        """Keep the way to answer a request, which works even where the bot is no member."""
        now = time.monotonic()
        self._urls = {asked: its for asked, its in self._urls.items() if now < its[1]}
        where = Address(chat=request.chat, thread=request.thread)
        self._urls[where, request.sender.id] = response_url, now + URL_LASTS

    async def post(self, to: Address, person: str, content: Json) -> None:
        url, expires_at = self._urls.get((to, person), ("", 0))
        if time.monotonic() < expires_at:
            try:
                await self._respond(url, content)
                return
            except ConnectorError as error:  # Each takes only five answers.
                log.debug("A response_url was given up: %s", error)
                self._urls.pop((to, person), None)
        if is_direct(to.chat):
            raise Refused("An ordinary message is private enough in a direct chat, and it lasts.")
        await self._api.call(
            self._api.client.chat_postEphemeral(
                channel=to.chat, thread_ts=to.thread, user=person, **content
            )
        )

    async def _respond(self, url: str, content: Json) -> None:
        body = content | {"response_type": "ephemeral", "replace_original": False}
        with network_failures():
            async with (
                asyncio.timeout(DEADLINE),
                self._api.session.post(url, json=body, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    raise from_status("a response_url", response.status, response.headers)
