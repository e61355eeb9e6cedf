"""The commands that pass through to an agent: those in bot.yaml, and its repository's own.

Only a host can see a repository, so a name that is not ours is looked up there, in a stored job.
"""

import asyncio
import logging
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.base.roles import Role
from bot.core.commands import Command
from bot.core.gateway import Gateway
from bot.core.refusals import Refusal
from bot.link import messages as link
from bot.router.admission import check_agent
from bot.router.arguments import split_command
from bot.router.call import Call, role_for
from bot.sessions import choices, lifecycle, placement, session_config

log = logging.getLogger(__name__)

DEADLINE = 15.0
QUALIFIER = "repo:"
"""Before a name, it means the repository's command, and not ours of the same name."""

Found = dict[str, list[link.AgentCommand] | None]
"""By agent. None where the host did not say."""


class Search(Struct, frozen=True):
    agent: str
    host: str
    session: str
    workspace: link.WorkspaceSpec


def searches(call: Call) -> tuple[Search, ...]:
    """Where to look for the commands of each agent that the call is for."""
    return tuple(search for member in call.to_each() if (search := _search(member)))


def unknown_name(call: Call) -> str | None:
    """The name that a message begins with as a command would, if only a host can know it."""
    name, _ = split_command(call.addressed.text) or ("", "")
    is_listed = all(name in _listed(member) for member in call.to_each())
    is_known = is_listed or name in call.tx.registry.named(Command)
    return None if not name or is_known else name.removeprefix(QUALIFIER)


async def find(gateway: Gateway, key: str, where: Sequence[Search], *, wanted: str = "") -> Found:
    async def ask(search: Search) -> list[link.AgentCommand] | None:
        if search.agent not in gateway.config.agents:
            return []
        agent = session_config.agent_spec(gateway.config, search.agent, search.host)
        request = link.FindCommands(search.session, search.workspace, agent, wanted)
        try:
            found: list[link.AgentCommand] = await gateway.hosts[search.host].request(
                f"{key}-{search.agent}", request, list[link.AgentCommand], DEADLINE
            )
        except link.Failed as error:
            log.warning("The commands of %s were not found: %r", search.agent, error.failure)
            return None if error.failure.kind in ("host_away", "host_unavailable") else []
        return found

    answers = await asyncio.gather(*map(ask, where))
    return {search.agent: answer for search, answer in zip(where, answers, strict=True)}


def available(call: Call) -> dict[str, link.AgentCommand]:
    """The commands of the call's agent, by the names under which people type them."""
    ours = call.tx.registry.named(Command)
    found = (call.found_commands or {}).get(call.agent) or ()
    every = (*found, *map(link.AgentCommand, _listed(call)))
    by_name = {command.name.lower(): command for command in reversed(every)}
    from_host = {command.name.lower() for command in found}
    return {
        f"{QUALIFIER}{name}" if name in ours else name: by_name[name]
        for name in sorted(by_name)
        if name in from_host or name not in ours
    }


def named(call: Call, name: str) -> link.AgentCommand | None:
    """Find a command. The qualifier may be written where it is not needed."""
    commands = available(call)
    return commands.get(name) or commands.get(name.removeprefix(QUALIFIER))


def role_of(call: Call, command: link.AgentCommand) -> Role:
    """`command_roles` names it with the qualifier, or without if none of ours has its name."""
    name = command.name.lower()
    is_ours = name in call.tx.registry.named(Command)
    role = Role.MEMBER if is_ours else role_for(call, name, Role.MEMBER)
    return role_for(call, QUALIFIER + name, role)


def _listed(call: Call) -> list[str]:
    return call.open_session.commands.split() if call.open_session else []


def _search(call: Call) -> Search | None:
    tx, agent = call.tx, call.tx.config.agents.get(call.agent)
    if not (agent and agent.finds_commands):
        return None
    try:
        check_agent(call, call.agent)
        if session := call.open_session:
            spec = lifecycle.checkout_of(session)
            return Search(call.agent, session.host, session.id, spec) if spec else None
        name = call.guest and (call.rights.only_workspace or choices.for_guest(tx, call.home))
        if not (chosen := choices.workspace(tx, call.home, name)):
            return None
        there, wanted = placement.name_of(*chosen), choices.host(tx, call.home)
        host = placement.choose(tx, call.agent, there, person=call.sender.id, wanted=wanted)
    except Refusal:
        return None
    spec = replace(chosen[1], name=there, sandbox=tx.config.sandbox_for(agent))
    return Search(call.agent, host, "none", spec)
