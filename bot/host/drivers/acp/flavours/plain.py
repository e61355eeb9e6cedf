"""An agent of which only the protocol is known."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from bot.host.drivers.acp.protocol.answer import AcpAnswer
from bot.host.drivers.acp.protocol.calls import AcpCall, request_for
from bot.host.drivers.acp.protocol.session import AcpSession
from bot.host.drivers.acp.sandboxed.documents import Furnishings
from bot.host.drivers.acp.traits import PLAIN
from bot.host.drivers.base import (
    TOOL_SERVER,
    Decision,
    Json,
    Launch,
    Process,
    Request,
    Turn,
    verdict,
)
from bot.host.drivers.declaration import Traits
from bot.host.drivers.jsonrpc import METHOD_NOT_FOUND, RpcError
from bot.link.messages import Failed

OUR_TOOLS = f"mcp__{TOOL_SERVER}__"


class Flavour:
    traits: ClassVar[Traits] = PLAIN
    has_files_served: ClassVar[bool] = False
    """We read and write the agent's files, and so can ask before each write."""
    resumes_with_last_model: ClassVar[bool] = True

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.is_confined = launch.permissions == "read"
        self._furnishings = Furnishings()

    async def start(self, turn: Turn) -> Process:
        if self.launch.deny:
            # The protocol has no way to make an agent ask, so any call may go round a rule.
            raise Failed("rule_unenforceable", self.launch.deny[0])
        return await self.launch.start()

    async def start_in_terminal(self, arguments: Sequence[str]) -> Process:
        """Start the agent's own interface in the sandbox, without our hooks."""
        return await self._start_with([], defaults={}, env={}, arguments=arguments)

    def lists_skills(self, turn: Turn) -> bool:
        """Whether a process that starts for this turn tells its model of the session's skills."""
        return self.traits is not PLAIN

    async def prepare(self, session: AcpSession) -> None:
        """Set up the conversation before a process's first prompt."""

    def close(self) -> None:
        """Clean up after the agent's process has ended."""

    async def begin_turn(self, turn: Turn, session: AcpSession) -> None:
        """Set up the conversation before each turn's first prompt."""

    async def announce_model(self, turn: Turn, model: str) -> None:
        await turn.use_model(model)

    async def screen(self, answer: AcpAnswer | None, sent: Json) -> Json:
        """The verdict on what the agent's hook has sent. Between prompts there is no `answer`."""
        return verdict(Decision(allow=False, reason="No turn is running."))

    async def judge(self, answer: AcpAnswer, call: AcpCall, asked: Json) -> Request | bool:
        """What a request for permission is for, or its answer if that needs nobody."""
        call = call.updated(asked)
        # A title may be the model's own words. A name is not.
        name = str(call.fields.get("name"))
        if name.startswith(OUR_TOOLS) or answer.turn.is_configured_tool(name):
            return True
        return await request_for(answer.turn, call, call.name)

    async def serve(self, answer: AcpAnswer | None, method: str, params: Json) -> Json:
        """Answer a request that not every agent may make. Between turns there is no `answer`."""
        raise RpcError(METHOD_NOT_FOUND, f"no method {method}")

    def on_update(self, answer: AcpAnswer, update: Json, call: AcpCall | None) -> None:
        """Take from an update, which may be about a call, what the agent says in its own way."""

    async def count_usage(self, answer: AcpAnswer) -> None:
        """Count what the agent has used since the last time, if it has a record of that."""

    async def finish(self, answer: AcpAnswer, session: AcpSession) -> None:
        """Wait for whatever belongs to a prompt and comes after its reply."""

    async def end_turn(self) -> None:
        """Drop whatever was kept for the turn's calls."""

    def check(self, answer: AcpAnswer, stop_reason: str) -> None:
        """Raise `Failed` if a turn that ended without an error has failed nonetheless."""
        if stop_reason == "max_tokens" and not answer.last_words:
            raise Failed("context_full")
        if stop_reason != "end_turn" and not answer.was_denied:
            raise Failed("agent_error", output=f"The agent stopped early: {stop_reason}")

    async def _furnish(self, prepare: Callable[[Launch], Furnishings]) -> None:
        """Read what the agent's next process needs of its user's settings, if it is sandboxed."""
        if self.launch.site.sandbox:
            self._furnishings = await asyncio.to_thread(prepare, self.launch)

    async def _start_with(
        self,
        ours: Sequence[Path],
        *,
        defaults: Mapping[str, str],
        env: Mapping[str, str],
        arguments: Sequence[str] = (),
    ) -> Process:
        """Start the agent so that it can read these files of ours, in a sandbox too."""
        site = self._furnishings.added_to(self.launch.site)
        sandbox = site.sandbox and replace(site.sandbox, provided=tuple(ours))
        launch = replace(self.launch, site=replace(site, sandbox=sandbox))
        unset = {name: value for name, value in defaults.items() if name not in launch.agent.env}
        variables = {**unset, **self._furnishings.env, **env}
        return await launch.start(arguments, variables, self._furnishings.files)

    def _hook_variables(self) -> dict[str, str]:
        if not (tools := self.launch.tools):
            return {}
        return {"CREWLINE_HOOK_URL": tools.hook.url, "CREWLINE_HOOK_TOKEN": tools.token}

    def _cannot_start(self, cause: str) -> Failed:
        return Failed("cannot_start", self.launch.agent.command[0], cause)
