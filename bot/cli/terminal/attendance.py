"""Runs a session's agent for a terminal, with the sandbox, proxies and tools that a host gives it.

This is a process of its own, so the terminal outlasts a restart of the gateway and of the host.
"""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bot.base.translations import Translator
from bot.cli.terminal import screen
from bot.core.failure_details import details_of
from bot.host.credentials.custodian import Custodian
from bot.host.drivers.base import Interactive, Launch
from bot.host.network import egress
from bot.host.sessions import arrivals, tickets
from bot.host.sessions.asides import unreported
from bot.host.sessions.launching import equipped, hand_over, new_runner, traits_of
from bot.host.sessions.preparation import Preparation
from bot.host.skills.supply import SkillSupply
from bot.host.system.quotas import Quota, metered
from bot.host.tools.access import ToolAccess
from bot.host.turns.turn import Turn
from bot.host.workspaces.checkouts import Checkouts
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.environment import FOR_GITHUB, pick
from bot.link.paths import HostPaths

_TAKEN_BACK = "The chat has taken this session back."


class _Paths(HostPaths):
    @property
    def remotes(self) -> Path:
        """A host clears its own when it starts, and a session's whenever it lets go of that."""
        return self.root / "terminal-remotes"


async def attend(
    paths: HostPaths, ticket: tickets.Ticket, variables: Mapping[str, str], more: Sequence[str]
) -> int:
    """Return the agent's exit status. Raises `Unavailable`."""
    paths = _Paths(paths.state_dir)
    start, egress.CURRENT.rules = _start_for(ticket.call, variables), ticket.network
    workspace, turn = Workspace(paths, start.session, start.workspace), Turn(start, unreported)
    tools, work = ToolAccess(), asyncio.current_task()
    assert work
    for ending in (signal.SIGHUP, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(ending, work.cancel)
    arguments = [
        word.replace("{id}", ticket.call.resume) for word in traits_of(start.agent).terminal
    ]
    status, problem = 1, ""
    custodian = Custodian(tickets.logins_of(paths, start.session), tools.listen)
    async with asyncio.TaskGroup() as tasks:
        preparation = Preparation(
            paths, Checkouts(), tools, custodian, SkillSupply(paths.skills), tasks
        )
        try:
            records = tickets.path_of(paths, start.session)
            site = workspace.open_for_agent().under(Quota.of(start.session, start.workspace))
            skills = await preparation.skills.of_latest_turn(start.session)
            turn.site = replace(site, records=records, skills=skills)
            await custodian.recover()
            async with preparation.standing_in(turn, workspace) as launch:
                await arrivals.welcome(turn, workspace, launch)
                await hand_over(ticket.call.resume, launch.site, launch.agent)
                with _naming_limits(site.quota):
                    status = await _run(turn, launch, (*arguments, *more))
        except link.Failed as error:
            why = details_of(error.failure, Translator("en")) or error
            problem = f"The agent could not be started: {why}"
        except asyncio.CancelledError:
            work.uncancel()
        finally:
            preparation.forget(start.session)
            await custodian.close()
            await tools.close()
    if problem or tickets.is_revoked(paths, start.session):
        raise tickets.Unavailable(problem or _TAKEN_BACK)
    return status


def _start_for(call: link.HandOver, variables: Mapping[str, str]) -> link.Start:
    """What stands in for a turn. The ticket knows best where the conversation is kept."""
    assert call.agent
    placing = tickets.placing_variables(call.agent)
    env = {name: value for name, value in variables.items() if name not in placing}
    agent = structs.replace(call.agent, env=env | call.agent.env)
    start = link.Start("", "", call.session, "", agent, call.workspace, "ask", call.resume)
    return structs.replace(start, forge_env=pick(os.environ, FOR_GITHUB))


@contextlib.contextmanager
def _naming_limits(quota: Quota | None) -> Iterator[None]:
    """Say afterwards which of the session's limits were hit, as a turn's card does."""
    with metered(quota) as meter:
        try:
            yield
        finally:
            for hit in meter.hits():
                words = Translator("en").plain(f"limit_hit.{hit.kind}", limit=hit.subject)
                sys.stderr.write(f"{words}\n")


async def _run(turn: Turn, launch: Launch, arguments: Sequence[str]) -> int:
    is_interactive = screen.is_interactive()
    launch = launch.running(
        launch.agent.command[:1], under=screen.wrapper() if is_interactive else ()
    )
    if isinstance(runner := new_runner(launch), Interactive):
        process = await runner.start_in_terminal(turn, arguments)
    else:
        process = await equipped(launch).start(arguments)
    try:
        # From here on its record is there, by which the host ends it.
        if tickets.is_revoked(turn.paths, turn.start.session):
            return 1
        return await (screen.show if is_interactive else screen.pipe)(process)
    finally:
        await process.end()
        sys.stderr.write(process.errors)
