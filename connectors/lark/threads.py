"""Finds a thread's first message, which Lark does not always name in an event.

A message that has a `thread_id` and no `root_id` may open its topic, or may answer in it.
"""

import asyncio
import logging

from connectors.errors import ConnectorError, TryAgain
from connectors.lark import sdk
from connectors.lark.api import Api
from connectors.lark.payload import Json, parts, string
from connectors.lark.recent import Recent

log = logging.getLogger(__name__)

DEADLINE = 1.5
"""Seconds for asking Lark, which meanwhile waits for the event's acknowledgement."""


def root_of(message: Json) -> str:
    """The first message, if this one names it. Some have the thread's own id in its place."""
    root = string(message, "root_id")
    return "" if root == string(message, "thread_id") else root


class Threads:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._roots = Recent[str]()

    def note(self, message: Json) -> None:
        if (thread := string(message, "thread_id")) and (root := root_of(message)):
            self._roots.put(thread, root)

    async def complete(self, message: Json) -> None:
        """Give a message in a thread its `root_id`."""
        if not (thread := string(message, "thread_id")):
            return
        if not (root := root_of(message) or self._roots.get(thread)):
            root = string(message, "parent_id") or string(message, "message_id")
            try:
                root = await self._ask(thread) or root
            except (TryAgain, TimeoutError) as error:
                log.warning("Could not find the first message of %s: %r", thread, error)
                message["root_id"] = root  # A guess, so it is not remembered.
                return
            except ConnectorError:
                pass  # The app may not read this chat, so it knows only the topics it saw begin.
        message["root_id"] = root
        self.note(message)

    async def _ask(self, thread: str) -> str:
        im = await sdk.load("api.im.v1")
        request = im.ListMessageRequest.builder().container_id_type("thread").container_id(thread)
        async with asyncio.timeout(DEADLINE):
            request.sort_type("ByCreateTimeAsc").page_size(1)
            items = parts(await self._api.call(request.build(), is_optional=True), "items")
        return root_of(items[0]) or string(items[0], "message_id") if items else ""
