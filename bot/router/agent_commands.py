"""The commands that pass through to an agent: those in bot.yaml, and its repository's own.

Only a host can see a repository, so a name that is not ours is looked up there, in a stored job.
"""

import asyncio
import difflib
import logging
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.base.roles import Role
from bot.core.commands import Command
from bot.core.gateway import Gateway
from bot.core.refusals import Refusal
from bot.link import messages as link
from bot.link.peer import Peer
from bot.router.admission import check_agent, others_can_speak
from bot.router.arguments import split_command
from bot.router.call import Call, role_for
from bot.sessions import choices, lifecycle, placement, session_config, skills

log = logging.getLogger(__name__)

DEADLINE = 15.0
SILENCE = 2.0
"""Seconds after which a host that has not even answered a ping is no longer waited for."""
NEED_A_CONVERSATION = {"compact", "compress", "context"}
"""Agents' commands that are about the conversation so far, and so cannot begin a session."""
QUALIFIER = "repo:"
"""Before a name, it means the repository's command, and not ours of the same name."""

Found = dict[str, list[link.AgentCommand] | None]
"""By agent. None where the host did not say."""


class Search(Struct, frozen=True):
    agent: str
    host: str
    session: str
    workspace: link.WorkspaceSpec
    bot: str = ""
    workspace_name: str = ""


def searches(call: Call) -> tuple[Search, ...]:
    """Where to look for the commands of the agents that are named, or else of all here."""
    return tuple(search for member in call.to_each(or_all=True) if (search := _search(member)))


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
        given = await skills.as_commands(gateway, search.bot, search.workspace_name)
        request = link.FindCommands(search.session, search.workspace, agent, wanted, given)
        try:
            return await _unless_silent(
                gateway.hosts[search.host], f"{key}-{search.agent}", request
            )
        except link.Failed as error:
            log.warning("The commands of %s were not found: %r", search.agent, error.failure)
            return None if error.failure.kind in ("host_away", "host_unavailable") else []

    answers = await asyncio.gather(*map(ask, where))
    return {search.agent: answer for search, answer in zip(where, answers, strict=True)}


async def _unless_silent(
    host: Peer, key: str, request: link.FindCommands
) -> list[link.AgentCommand] | None:
    """Wait for a host that is starting or at work, but not for one that gives no sign of life."""
    if host.is_silent:
        return None
    host.ping()
    asking = asyncio.create_task(host.request(key, request, list[link.AgentCommand], DEADLINE))
    try:
        is_answered, _ = await asyncio.wait([asking], timeout=SILENCE)
        return await asking if is_answered or not host.is_unheard else None
    finally:
        asking.cancel()


def available(call: Call) -> dict[str, link.AgentCommand]:
    """The commands of the call's agent, by the names under which people type them."""
    ours = call.tx.registry.named(Command)
    found, commands = (call.found_commands or {}).get(call.agent) or (), {}
    for command in (*map(link.AgentCommand, _listed(call)), *found):
        name = command.name.lower()
        commands[QUALIFIER + name if name in ours else name] = command
    return dict(sorted(commands.items()))


def named(call: Call, name: str) -> link.AgentCommand | None:
    """Find a command. The qualifier may be written where it is not needed."""
    commands = available(call)
    return commands.get(name) or commands.get(name.removeprefix(QUALIFIER))


def permitted(call: Call, name: str) -> link.AgentCommand:
    """Find a command that the caller may send here. Raises `Refusal`."""
    if not (command := named(call, name)):
        raise Refusal("other_members_command", name=name, agent=call.agent)
    call.require(role_of(call, command))
    if name in NEED_A_CONVERSATION and not call.open_session:
        raise Refusal("no_session")
    return command


def role_of(call: Call, command: link.AgentCommand) -> Role:
    """The role that a command needs. A misspelt entry in `command_roles` can only raise it."""
    name = command.name.lower()
    if QUALIFIER + name in _moved(call):
        return role_for(call, QUALIFIER + name, Role.MEMBER)
    is_ours = name in call.tx.registry.named(Command)
    role = role_for(call, name, Role.MEMBER)
    if is_ours:  # The entry may be from before we had a command of a listed one's name.
        role = max(role, Role.MEMBER) if name in _listed(call) else Role.MEMBER
    unmatched = [] if name in _listed(call) else unmatched_roles(call)
    typos = difflib.get_close_matches(name, unmatched, cutoff=0.75)
    return max([role, *(role_for(call, QUALIFIER + typo, role) for typo in typos)])


def unmatched_roles(call: Call) -> list[str]:
    """The names that `command_roles` gives as a repository's, and that no command here has."""
    names = {name.removeprefix(QUALIFIER) for name in _moved(call) if name.startswith(QUALIFIER)}
    found = (it for commands in (call.found_commands or {}).values() for it in commands or ())
    return sorted(names - {it.name.lower() for it in found} - {*_listed(call)})


def may_use_any(call: Call) -> bool:
    """Whether the caller's role could be enough for one of a repository's commands."""
    moved = (name for name in _moved(call) if name.startswith(QUALIFIER))
    return call.role >= min([Role.MEMBER, *(role_for(call, name, Role.MEMBER) for name in moved)])


def _moved(call: Call) -> set[str]:
    return {*call.tx.config.command_roles, *call.bot.command_roles}


def _listed(call: Call) -> list[str]:
    """The commands under the agent's key `commands`. A session keeps those that it began with."""
    if session := call.open_session:
        return session.commands.split()
    agent = call.tx.config.agents.get(call.agent)
    return agent.command_names if agent else []


def _search(call: Call) -> Search | None:
    tx, agent = call.tx, call.tx.config.agents.get(call.agent)
    if not (agent and agent.finds_commands):
        return None
    is_confined = agent.is_confined(for_others=others_can_speak(call, call.agent))
    sandbox = tx.config.sandbox_for(agent) if is_confined else None
    try:
        check_agent(call, call.agent)
        if session := call.open_session:
            spec = lifecycle.checkout_of(session)
            where = session.bot, session_config.workspace_name(tx.config, session)
            return Search(call.agent, session.host, session.id, spec, *where) if spec else None
        name = call.guest and (call.rights.only_workspace or choices.for_guest(tx, call.home))
        if not (chosen := choices.workspace(tx, call.home, name)):
            return None
        there, wanted = placement.name_of(*chosen), choices.host(tx, call.home)
        host = placement.choose(tx, call.agent, there, person=call.sender.id, wanted=wanted)
    except Refusal:
        return None
    spec = replace(chosen[1], name=there, sandbox=sandbox)
    return Search(call.agent, host, "none", spec, call.home.bot, chosen[0])
