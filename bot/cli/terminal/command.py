"""`crewline terminal`: a sandboxed session's conversation, in the agent's own interface."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from bot.cli import configuration
from bot.cli.options import ConfigOption
from bot.config.source import ConfigError
from bot.link import messages as link
from bot.link.paths import HostPaths


def terminal(
    session: Annotated[str, typer.Argument(help="The session, as /terminal names it.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(help="Further arguments for the agent.")
    ] = None,
    config: ConfigOption = None,
    join: Annotated[
        Path | None, typer.Option(help="On a host on another machine: its file.")
    ] = None,
) -> None:
    """Continue a conversation inside its sandbox, after /terminal in the chat."""
    from bot.cli.terminal import attendance
    from bot.host.sessions import tickets

    machine = _Joined(join) if join else _Local(config)
    paths = HostPaths(machine.state_dir)
    try:
        with tickets.holding(paths, session) as ticket:
            assert ticket.call.agent
            variables = machine.variables(replace(ticket.call.agent, env=ticket.call.env))
            status = asyncio.run(attendance.attend(paths, ticket, variables, arguments or []))
    except tickets.Unavailable as error:
        configuration.fail(str(error), status=1)
    raise typer.Exit(status)


class _Local:
    def __init__(self, path: Path | None) -> None:
        self._config = configuration.read(path, warn=False)
        self.state_dir = self._config.state_dir

    def variables(self, agent: link.AgentSpec) -> Mapping[str, str]:
        if not (section := self._config.agents.get(agent.name)):
            configuration.fail(f"bot.yaml no longer has the agent {agent.name}.", status=2)
        return section.environment(self._config.environ)


class _Joined:
    def __init__(self, path: Path) -> None:
        from bot.config.host_file import read_membership

        try:
            self._machine = read_membership(path.absolute(), os.environ)
        except ConfigError as error:
            configuration.fail(str(error), status=2)
        self.state_dir = self._machine.state_dir

    def variables(self, agent: link.AgentSpec) -> Mapping[str, str]:
        translated: link.AgentSpec = self._machine.translate(agent)
        return translated.env
