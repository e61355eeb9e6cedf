import asyncio
import io
import json
from contextlib import suppress

import aiohttp
import pytest
from playwright.async_api import expect

from bot.core.http.server import HttpServer
from bot.testing.listener import MemoryStore, Recorder
from bot.testing.platform import PATIENCE
from bot.testing.web import WebVisitor
from connectors.base import Context
from connectors.network import Network
from connectors.web import PLATFORM


class WatchedStore(MemoryStore):
    def __init__(self, changed):
        super().__init__()
        self.changed = changed
        self.writes = 0
        self.is_broken = False

    async def put(self, collection, key, value):
        if self.is_broken:
            raise OSError("the disk is full")
        self.writes += 1
        await super().put(collection, key, value)
        self.changed.set()


class WatchedRecorder(Recorder):
    def __init__(self, changed):
        super().__init__()
        self.changed = changed

    async def accept(self, event):
        await super().accept(event)
        self.changed.set()


class Site:
    """The real connector and server, over a store and a listener that outlive its restarts."""

    def __init__(self):
        self.changed = asyncio.Event()
        self.store = WatchedStore(self.changed)
        self.bot = WatchedRecorder(self.changed)
        self.connector = self.connect("127.0.0.1:0")

    def connect(self, listen):
        settings = PLATFORM.settings(listen=listen)
        self.server = HttpServer(settings.address, settings.public_url, self.store)
        context = Context(bot="web", network=Network({}), store=self.store, server=self.server)
        return PLATFORM.connect(settings, context)

    async def serve(self, connector, listener):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.server.run())
            tasks.create_task(connector.listen(listener))

    async def start(self):
        self.bot.is_connected.clear()
        self.listening = asyncio.create_task(self.serve(self.connector, self.bot))
        await asyncio.wait_for(self.bot.is_connected.wait(), PATIENCE)
        self.url, _, self.token = self.bot.link.partition("/#token=")

    async def stop(self, *, keep_port=False):
        """Leaves a new connector, which knows only what is in the store."""
        self.listening.cancel()
        with suppress(asyncio.CancelledError):
            await self.listening
        await self.connector.aclose()
        address = self.url.removeprefix("http://") if keep_port else "127.0.0.1:0"
        self.connector = self.connect(address)

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (value := condition()):
                self.changed.clear()
                await self.changed.wait()
        return value

    async def call(self, method, path, *, headers=None, **options):
        """The status and the body, which is parsed if it is JSON."""
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        async with aiohttp.request(method, self.url + path, headers=headers, **options) as answer:
            is_json = answer.content_type == "application/json"
            return answer.status, await (answer.json() if is_json else answer.read())

    async def say(self, chat, text, *, message="m1", **more):
        body = io.BytesIO(json.dumps({"id": message, "text": text, **more}).encode())
        return (await self.call("POST", f"/api/chats/{chat}/messages", data=body))[0]

    async def history(self, chat):
        return (await self.call("GET", f"/api/chats/{chat}/messages"))[1]["messages"]

    async def chats(self):
        return (await self.call("GET", "/api/chats"))[1]["chats"]


@pytest.fixture
async def site():
    site = Site()
    await site.start()
    yield site
    await site.stop()


@pytest.fixture
async def visitor(site):
    async with WebVisitor() as visitor:
        await visitor.open(site.bot.link)
        yield visitor


@pytest.fixture
async def page(site, open_page):
    """The page, connected and showing the empty conversation `c`."""
    page = await open_page(f"{site.bot.link}&chat=c")
    await expect(page.get_by_text("What shall we work on?")).to_be_visible()
    return page
