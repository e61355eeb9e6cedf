"""What this machine puts at the gateway's disposal, and how commands are fitted to it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from bot.base.masking import Mask
from bot.base.secret_forms import secrets_among
from bot.link import bus
from bot.link import messages as link
from bot.link.environment import FOR_GITHUB, pick
from bot.link.mcp import McpServerSpec
from bot.link.redaction import redact
from bot.link.repository import Run


@dataclass(frozen=True, slots=True)
class Program:
    command: tuple[str, ...]
    env: dict[str, str] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Membership:
    """The gateway names an agent or a workspace, and this says what that means on this machine."""

    name: str
    address: bus.Address
    file: Path
    environ: Mapping[str, str] = field(repr=False)
    state_dir: Path
    max_running: int
    agents: Mapping[str, Program]
    workspaces: Mapping[str, Path]
    mcp_servers: Mapping[str, McpServerSpec | None]
    """These take the place of bot.yaml's of the same name. None turns one off."""

    @cached_property
    def _mask(self) -> Mask:
        mask = Mask([self.address.credential, *secrets_among(self.environ)], knows_forms=False)
        for program in self.agents.values():
            mask.add(secrets_among(program.env))
        for server in filter(None, self.mcp_servers.values()):
            mask.add(server.secrets)
        return mask

    @property
    def offer(self) -> link.Offer:
        agents = filter(self._is_installed, self.agents)
        workspaces = (name for name, path in self.workspaces.items() if path.is_dir())
        return link.Offer(tuple(agents), tuple(workspaces), self.max_running)

    def lacks(self) -> Iterator[str]:
        offer = self.offer
        for name in self.agents.keys() - offer.agents:
            yield f"The agent {name} is not offered: {self._command(name)[0]} was not found."
        for name in self.workspaces.keys() - offer.workspaces:
            path = self.workspaces[name]
            yield f"The workspace {name} is not offered: {path} is no folder."

    def translate(self, value: Any) -> Any:
        """Return a command with this machine's programs, paths and variables in it."""
        if isinstance(value, tuple):
            return tuple(map(self.translate, value))
        if not isinstance(value, Struct):
            return value
        fields = {name: self.translate(part) for name, part in asdict(value).items()}
        return replace(value, **fields | self._own(value))

    def masked(self, record: link.ToGateway) -> link.ToGateway:
        """Mask this machine's secrets, which the gateway does not know and is not to learn."""
        return redact(self._mask, record)

    def _own(self, record: Struct) -> dict[str, Any]:
        ours = self.file, self.file.with_name(".env"), self.state_dir
        match record:
            case link.AgentSpec():
                program = self.agents.get(record.name)
                inherited, own = pick(self.environ, record.inherits), program.env if program else {}
                return {"command": self._command(record.name), "env": inherited | record.env | own}
            case link.WorkspaceSpec():
                path = self.workspaces.get(record.name, _nowhere(record.name))
                return {"path": str(path), "root": None, "create": False}
            case link.Sandbox():
                return {"hidden": tuple(map(str, (*ours, *self.workspaces.values())))}
            case link.HandOver():
                given = record.agent.env if record.agent else {}
                return {"options": ("--join", str(self.file)), "env": given}
            case link.Start():
                servers = (self.mcp_servers.get(it.name, it) for it in record.mcp_servers)
                return {
                    "private": tuple(map(str, ours)),
                    "forge_env": pick(self.environ, FOR_GITHUB),
                    "mcp_servers": tuple(filter(None, servers)),
                }
            case Run():
                return {"secrets": pick(self.environ, record.pass_env)}
            case link.OpenPullRequest() | link.OnRepository():
                return {"env": pick(self.environ, FOR_GITHUB)}
        return {}

    def _command(self, agent: str) -> tuple[str, ...]:
        if not (program := self.agents.get(agent)):
            return (_nowhere(agent),)
        first, *rest = program.command
        return str(self.file.parent / Path(first).expanduser()) if "/" in first else first, *rest

    def _is_installed(self, agent: str) -> bool:
        path = self.agents[agent].env.get("PATH") or self.environ.get("PATH")
        return shutil.which(self._command(agent)[0], path=path) is not None


def _nowhere(name: str) -> str:
    """A path for what this machine does not offer, so that the host reports it as missing."""
    return f"{os.devnull}/{name.replace('/', '_')}"
