"""One loopback server for every API."""

import json
from typing import Self

from aiohttp import web

from bot.testing.model.anthropic import routes as anthropic_routes
from bot.testing.model.chat import routes as chat_routes
from bot.testing.model.gemini import routes as gemini_routes
from bot.testing.model.responses import routes as responses_routes
from bot.testing.model.script import Reply, Script


class ScriptedModel:
    def __init__(self) -> None:
        self._script = Script()
        self.requests = self._script.requests

    def script(self, cue: str, *replies: Reply) -> None:
        """Answer a prompt that holds `cue` with these replies, one for each request."""
        self._script.cues[cue] = replies

    def heard(self, *cues: str) -> str:
        """The whole of the latest request that holds every cue, as JSON."""
        bodies = (json.dumps(body, ensure_ascii=False) for body in reversed(self.requests))
        return next((body for body in bodies if all(cue in body for cue in cues)), "")

    def environment(self) -> dict[str, str]:
        """The variables that point Claude Code here and keep it off the network."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=64 * 2**20)
        for routes in (anthropic_routes, chat_routes, gemini_routes, responses_routes):
            app.add_routes(routes(self._script))
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._runner.cleanup()
