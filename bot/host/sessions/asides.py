"""Questions to an agent that belong to no session. Each starts the agent anew."""

import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from bot.host.credentials.custodian import Custodian
from bot.host.drivers.base import Advertising, Describing, Launch, Runner
from bot.host.network.egress import online
from bot.host.sessions.launching import new_runner, traits_of
from bot.host.turns.turn import Turn
from bot.host.workspaces.workspace import scratch
from bot.link import messages as link
from bot.link.paths import HostPaths


async def ask(paths: HostPaths, custodian: Custodian, call: link.Aside) -> link.Result:
    async with _apart(paths, custodian, call, call.prompt) as (runner, turn):
        await runner.run(turn)
    return turn.result(None)


async def describe(
    paths: HostPaths, custodian: Custodian, call: link.DescribeAgent
) -> link.Catalogue:
    async with _apart(paths, custodian, call, "") as (runner, turn):
        if isinstance(runner, Describing):
            return await runner.describe(turn)
    return link.Catalogue()


async def advertised(
    paths: HostPaths, custodian: Custodian, call: link.FindCommands, at: Path | None
) -> list[link.AgentCommand]:
    question = link.DescribeAgent(call.agent, call.workspace.sandbox)
    async with _apart(paths, custodian, question, "", at) as (runner, turn):
        return await runner.list_commands(turn) if isinstance(runner, Advertising) else []


@contextlib.asynccontextmanager
async def _apart(
    paths: HostPaths,
    custodian: Custodian,
    call: link.Aside | link.DescribeAgent,
    prompt: str,
    at: Path | None = None,
) -> AsyncIterator[tuple[Runner, Turn]]:
    """A runner and a turn that belong to no session, in an empty folder unless given one."""
    with tempfile.TemporaryDirectory() as empty:
        folder = str(at or empty)
        spec = link.WorkspaceSpec(folder, sandbox=call.sandbox)
        turn = Turn(link.Start("", "", "", prompt, call.agent, spec, "read"), unreported)
        turn.site = scratch(paths, Path(folder), call.sandbox)
        site = online(turn.site, "", spec, traits=traits_of(call.agent))
        launch = Launch(
            agent=call.agent, site=site, permissions="read", is_aside=True, custodian=custodian
        )
        runner = new_runner(launch)
        try:
            yield runner, turn
        finally:
            await runner.close()


async def unreported(_: link.EventBody) -> None:
    """Report nothing, for a turn that the gateway does not know."""
