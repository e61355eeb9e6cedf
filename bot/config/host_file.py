"""A host's configuration file: how to reach the gateway, and what this machine offers."""

import shlex
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator

from bot.config import mcp, source
from bot.config.cluster import LinkUrl
from bot.config.fields import ConfigPath, Section
from bot.config.load import validated
from bot.link import bus
from bot.relay.membership import Membership, Program


def _argv(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


class AgentSection(Section):
    command: Annotated[tuple[str, ...], BeforeValidator(_argv), Field(min_length=1)]
    env: dict[str, str] = Field(default={}, repr=False)


class HostFile(Section):
    name: str
    link: LinkUrl
    credential: Annotated[str, AfterValidator(lambda it: bus.public_key(it) and it)] = Field(
        repr=False
    )
    ca: str = ""
    state_dir: ConfigPath
    max_running: PositiveInt = 4
    agents: dict[str, AgentSection] = Field(min_length=1)
    workspaces: dict[str, ConfigPath] = Field(min_length=1)
    mcp_servers: mcp.McpServers = Field(default={})

    @field_validator("ca")
    @classmethod
    def _is_pem(cls, text: str) -> str:
        try:
            ssl.create_default_context(cadata=text or None)
        except (ssl.SSLError, TypeError):
            raise ValueError("this is not a certificate in PEM form") from None
        return text


def read_membership(file: Path, environ: Mapping[str, str]) -> Membership:
    """Read and check a host's file. Raises `ConfigError`."""
    found = source.read(file, environ)
    given = validated(found, HostFile)
    return Membership(
        name=given.name,
        address=bus.Address(given.link, given.credential, given.ca),
        file=found.path,
        environ=found.environ,
        state_dir=given.state_dir,
        max_running=given.max_running,
        agents={name: Program(agent.command, agent.env) for name, agent in given.agents.items()},
        workspaces=given.workspaces,
        mcp_servers={
            name: server.spec((mcp.KEY, name), found) if server.is_on else None
            for name, server in given.mcp_servers.items()
        },
    )
