import asyncio
import re

import aiohttp
import pytest

from bot.testing.platform import PATIENCE
from bot.testing.web import WebVisitor


class Client:
    """A caller of the console's API. It has the web chat's token until it signs in."""

    def __init__(self, chat, http):
        self._chat, self.http = chat, http
        self.url = self.token = self.key = None

    async def start(self):
        if not self._chat.is_started:
            await self._chat.start()
        link = (await self._chat.gateway.printed("web: open")).split()[-1]
        self.url, _, self.token = link.partition("/#token=")
        return self

    async def call(self, method, path, *, key=None, headers=None, **options):
        """The status, and the body, which is parsed if it is JSON."""
        await self.start()
        key = (self.key or self.token) if key is None else key
        headers = {**({"Authorization": f"Bearer {key}"} if key else {}), **(headers or {})}
        async with self.http.request(method, self.url + path, headers=headers, **options) as answer:
            self.headers = answer.headers
            is_json = answer.content_type == "application/json"
            return answer.status, await (answer.json() if is_json else answer.read())

    async def get(self, path, **params):
        status, body = await self.call("GET", f"/api/{path}", params=params)
        assert status == 200, body
        return body

    async def until(self, path, condition):
        async with asyncio.timeout(PATIENCE):
            while not (value := condition(await self.get(path))):
                await asyncio.sleep(0.05)
        return value

    async def press(self, action, **more):
        return await self.call("POST", "/api/actions", json={"action": action, **more})

    async def link(self, person=None):
        await self.start()
        reply = await (person or self._chat.owner).say("/console")
        await reply.until("works once")
        return re.search(r"http[^\s|>)]+#signin=[\w-]+", reply.text)[0]

    async def sign_in(self, person=None):
        code = (await self.link(person)).partition("#signin=")[2]
        self.key = (await self.call("POST", "/api/sign-in", key=code))[1]["key"]


@pytest.fixture
async def console(chat):
    if not isinstance(chat.stage, WebVisitor):
        chat.settings["web"] = {"listen": "127.0.0.1:0"}
    jar, connector = aiohttp.CookieJar(unsafe=True), aiohttp.TCPConnector(force_close=True)
    async with aiohttp.ClientSession(cookie_jar=jar, connector=connector) as http:
        yield Client(chat, http)
