import asyncio

import aiohttp
import pytest

from bot.cli import tokens
from bot.core.api_tokens import Scope
from bot.gateway.configuration import load
from bot.testing.web import WebVisitor


class Outside:
    """A script, or another service, that calls the bot's web server."""

    def __init__(self, chat, http, capsys):
        self._chat, self._http, self._capsys = chat, http, capsys
        is_web = isinstance(chat.stage, WebVisitor)
        self.chat = chat.owner.chat if is_web else chat.group()
        if not is_web:
            chat.settings["web"] = {"listen": "127.0.0.1:0"}

    async def url(self):
        if not self._chat.is_started:
            await self._chat.start()
        return (await self._chat.gateway.printed("web: open")).split()[-1].partition("/#")[0]

    async def token(self, name="ci", expires=None, **scope):
        await self.url()
        config = load(self._chat.gateway.config, self._chat.gateway.environ)
        scope = Scope(**{"chats": (self.chat,), **scope})
        await asyncio.to_thread(tokens.create, config, name, scope, expires)
        return self._capsys.readouterr().out.strip()

    async def call(self, method, path, token=None, *, headers=None, **options):
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        url = await self.url() + path
        async with self._http.request(method, url, headers=headers, **options) as response:
            self.headers = response.headers
            return response.status, await response.json()

    async def ask(self, token, text, *, key=None, wait=30, **fields):
        headers = {"Idempotency-Key": key} if key else {}
        path = f"/api/turns?wait={wait}"
        return await self.call("POST", path, token, headers=headers, json={"text": text, **fields})


@pytest.fixture
async def outside(chat, capsys):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as http:
        yield Outside(chat, http, capsys)
