"""One conversation with one process: opening it, and prompting it."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from bot.base.release import version
from bot.host.drivers.acp.protocol import options
from bot.host.drivers.base import Image, Json, Launch, Process, Turn
from bot.host.drivers.diagnosis import diagnose
from bot.host.drivers.jsonrpc import RpcConnection, RpcError
from bot.link.messages import Failed, Usage

PROTOCOL = 1
AUTH_REQUIRED = -32000

_FORK_ELSEWHERE = (
    "This agent cannot copy a conversation into another folder. "
    "The next message here begins a new one."
)


class AcpSession:
    def __init__(
        self, launch: Launch, process: Process, on_request: Callable[[str, Json], Awaitable[Any]]
    ) -> None:
        self.peer = RpcConnection(process, on_notification=self._notice, on_request=on_request)
        self.id = ""
        self.model = ""
        self.models, self.efforts = options.model({}), options.effort({})
        self.cost: float | None = None
        """The cost of the whole conversation in dollars, if that is known."""
        self.listener: Callable[[Json], None] | None = None
        """Takes the updates. With none they are dropped, as a replayed history must be."""
        self.commands: list[Json] = []
        self.has_advertised = asyncio.Event()
        self.discarded: list[str] = []
        """Empty conversations of ours, which the agent has no method to delete."""
        self._launch = launch
        self._able: Json = {}

    async def open(self, turn: Turn, *, serves_files: bool, resets_model: bool) -> None:
        """Begin or resume the conversation. `resets_model` puts it back on the default model."""
        files = {"readTextFile": serves_files, "writeTextFile": serves_files}
        greeting = await self._call(
            "initialize",
            protocolVersion=PROTOCOL,
            clientCapabilities={"fs": files, "elicitation": {"form": {}}},
            clientInfo={"name": "crewline", "version": version()},
        )
        if (theirs := greeting.get("protocolVersion", PROTOCOL)) != PROTOCOL:
            raise Failed("agent_error", output=f"It speaks ACP version {theirs}, not {PROTOCOL}.")
        self._able = greeting.get("agentCapabilities") or {}
        if turn.is_fork and not await self._is_from_here(turn.resume):
            await turn.remember(None)
            raise Failed("agent_error", output=_FORK_ELSEWHERE)
        if turn.resume and self._resuming:
            default = await self._default_model() if resets_model else ""
            await self._continue(turn, "session/fork" if turn.is_fork else self._resuming)
            if default and default != self.model:
                await self.set_model(default)
        else:
            await self._enter("session/new")
            self.cost = 0
        if self._resuming and self.id != turn.resume:
            await turn.remember(self.id)

    async def set_mode(self, mode: str) -> None:
        await self._call("session/set_mode", sessionId=self.id, modeId=mode)

    async def set_model(self, model: str) -> None:
        try:
            if option := self.models.id:
                method, params = "session/set_config_option", {"configId": option, "value": model}
            else:
                method, params = "session/set_model", {"modelId": model}
            state = await self._call(method, sessionId=self.id, **params)
        except RpcError as error:
            raise Failed("unknown_model", model, _words(error)) from error
        self.model = model
        if "configOptions" in state:
            self.efforts = options.effort(state)

    async def set_effort(self, level: str) -> None:
        """Set the level, unless the model does not have it."""
        if level in self.efforts.values:
            chosen = {"configId": self.efforts.id, "value": level}
            await self._call("session/set_config_option", sessionId=self.id, **chosen)

    async def prompt(self, text: str, images: Sequence[Image] = ()) -> Json:
        blocks = [{"type": "text", "text": text}]
        if self._can("promptCapabilities", "image"):
            blocks += (
                {"type": "image", "mimeType": i.media_type, "data": i.base64} for i in images
            )
        return await self._call("session/prompt", sessionId=self.id, prompt=blocks)

    def cancel(self) -> None:
        if self.id:
            self.peer.notify("session/cancel", {"sessionId": self.id})

    async def delete(self) -> None:
        if self._can("sessionCapabilities", "delete"):
            with contextlib.suppress(RpcError):
                await self._call("session/delete", sessionId=self.id)
        else:
            self.discarded.append(self.id)

    @property
    def _resuming(self) -> str | None:
        if self._can("sessionCapabilities", "resume"):
            return "session/resume"
        return "session/load" if self._able.get("loadSession") else None

    def _can(self, group: str, name: str) -> bool:
        return (self._able.get(group) or {}).get(name) not in (None, False)

    async def _is_from_here(self, conversation: str | None) -> bool:
        """Whether a conversation is of this folder. A copy would work on in its original's."""
        site = self._launch.site
        listed = await self.peer.call_paged("session/list", {"cwd": str(site.folder)}, "sessions")
        folders = (entry["cwd"] for entry in listed if entry["sessionId"] == conversation)
        return any(site.relative(folder) == Path() for folder in folders)

    async def _default_model(self) -> str:
        """Find the agent's default model, which ACP tells only as that of a new conversation."""
        await self._enter("session/new")
        await self.delete()
        self.cost = None
        return self.model

    async def _continue(self, turn: Turn, method: str) -> None:
        try:
            await self._enter(method, sessionId=turn.resume)
        except RpcError as error:
            if error.code == AUTH_REQUIRED:
                raise
            # No error code means "lost". It is that only if the agent can begin a new one.
            await self._enter("session/new")
            await self.delete()
            await turn.remember(None)
            raise Failed("conversation_lost", output=_words(error)) from error

    async def _enter(self, method: str, **params: Any) -> None:
        servers = []
        if (tools := self._launch.tools) and self._can("mcpCapabilities", "http"):
            headers = [{"name": "Authorization", "value": f"Bearer {tools.token}"}]
            entry = {"type": "http", "headers": headers}
            servers = [entry | {"name": name, "url": url} for name, url in tools.servers.items()]
        folder = str(self._launch.site.folder)
        state = await self._call(method, cwd=folder, mcpServers=servers, **params)
        self.id = state.get("sessionId") or params.get("sessionId", "")
        self.models, self.efforts = options.model(state), options.effort(state)
        self.model = self.models.current

    async def _call(self, method: str, **params: Any) -> Json:
        result = await self.peer.call(method, params)
        return result if isinstance(result, dict) else {}

    def _notice(self, method: str, params: Json) -> None:
        if method != "session/update":
            return
        match update := params["update"]:
            case {"cost": {"amount": int() | float() as amount, "currency": "USD"}}:
                self.cost = amount
            case {"availableCommands": list(commands)}:
                self.commands = commands
                self.has_advertised.set()
        if self.listener:
            self.listener(update)


def usage_of(reported: Json, model: str) -> Usage:
    """Read reported usage. Only the total shows whether the input includes what was cached."""
    keys = ("outputTokens", "thoughtTokens", "cachedReadTokens", "cachedWriteTokens", "totalTokens")
    output, thoughts, cache_read, cache_write, total = (reported.get(key) or 0 for key in keys)
    fresh = max(total - output - thoughts - cache_read - cache_write, 0)
    return Usage(model, fresh, output + thoughts, cache_read, cache_write)


def failure_of(error: RpcError) -> Failed:
    """Turn an agent's error into a failure. Some use the provider's HTTP status as the code."""
    status = 401 if error.code == AUTH_REQUIRED else error.code
    return Failed(diagnose(_words(error), status), output=_words(error))


def _words(error: RpcError) -> str:
    return f"{error}\n{json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
