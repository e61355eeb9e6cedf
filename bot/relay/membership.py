"""A host's file: how to reach the gateway, and what this machine puts at its disposal."""

import os
import shlex
import shutil
import ssl
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import asdict, replace
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator

from bot.base.masking import Mask
from bot.base.secret_forms import secrets_among
from bot.config.cluster import LinkUrl
from bot.config.fields import ConfigPath, Section
from bot.config.source import Source
from bot.link import bus
from bot.link import messages as link
from bot.link.environment import FOR_GITHUB, pick
from bot.link.redaction import redact


def _argv(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


class Program(Section):
    command: Annotated[tuple[str, ...], BeforeValidator(_argv), Field(min_length=1)]
    env: dict[str, str] = Field(default={}, repr=False)


class Membership(Section):
    name: str
    link: LinkUrl
    credential: Annotated[str, AfterValidator(lambda it: bus.public_key(it) and it)] = Field(
        repr=False
    )
    ca: str = ""
    state_dir: ConfigPath
    max_running: PositiveInt = 4
    agents: dict[str, Program] = Field(min_length=1)
    workspaces: dict[str, ConfigPath] = Field(min_length=1)

    @field_validator("ca")
    @classmethod
    def _is_pem(cls, text: str) -> str:
        try:
            ssl.create_default_context(cadata=text or None)
        except (ssl.SSLError, TypeError):
            raise ValueError("this is not a certificate in PEM form") from None
        return text


class Machine:
    """The gateway names an agent or a workspace, and this machine says what that means here."""

    def __init__(self, membership: Membership, source: Source) -> None:
        self.membership = membership
        self.environ: Mapping[str, str] = source.environ
        self._file = source.path
        self._mask = Mask([membership.credential, *secrets_among(self.environ)], knows_forms=False)
        for program in membership.agents.values():
            self._mask.add(secrets_among(program.env))

    @property
    def address(self) -> bus.Address:
        return bus.Address(self.membership.link, self.membership.credential, self.membership.ca)

    @property
    def offer(self) -> link.Offer:
        agents = filter(self._is_installed, self.membership.agents)
        workspaces = (name for name, path in self.membership.workspaces.items() if path.is_dir())
        return link.Offer(tuple(agents), tuple(workspaces), self.membership.max_running)

    def lacks(self) -> Iterator[str]:
        offer = self.offer
        for name in self.membership.agents.keys() - offer.agents:
            yield f"The agent {name} is not offered: {self._command(name)[0]} was not found."
        for name in self.membership.workspaces.keys() - offer.workspaces:
            path = self.membership.workspaces[name]
            yield f"The workspace {name} is not offered: {path} is no folder."

    def translate(self, value: Any) -> Any:
        """A command, with this machine's programs, paths and variables in it."""
        if isinstance(value, tuple):
            return tuple(map(self.translate, value))
        if not isinstance(value, Struct):
            return value
        fields = {name: self.translate(each) for name, each in asdict(value).items()}
        return replace(value, **fields | self._own(value))

    def masked(self, record: link.ToGateway) -> link.ToGateway:
        """The gateway does not know this machine's secrets, and is not to learn them."""
        return redact(self._mask, record)

    def _own(self, record: Struct) -> dict[str, Any]:
        ours = self._file, self._file.with_name(".env"), self.membership.state_dir
        match record:
            case link.AgentSpec():
                program = self.membership.agents.get(record.name)
                inherited, own = pick(self.environ, record.inherits), program.env if program else {}
                return {"command": self._command(record.name), "env": inherited | record.env | own}
            case link.WorkspaceSpec():
                path = self.membership.workspaces.get(record.name, _nowhere(record.name))
                return {"path": str(path), "root": None, "create": False}
            case link.Sandbox():
                return {"hidden": tuple(map(str, (*ours, *self.membership.workspaces.values())))}
            case link.Start():
                return {"private": tuple(map(str, ours))}
            case link.OpenPullRequest():
                return {"env": pick(self.environ, FOR_GITHUB)}
        return {}

    def _command(self, agent: str) -> tuple[str, ...]:
        if not (program := self.membership.agents.get(agent)):
            return (_nowhere(agent),)
        first, *rest = program.command
        return str(self._file.parent / Path(first).expanduser()) if "/" in first else first, *rest

    def _is_installed(self, agent: str) -> bool:
        path = self.membership.agents[agent].env.get("PATH") or self.environ.get("PATH")
        return shutil.which(self._command(agent)[0], path=path) is not None


def _nowhere(name: str) -> str:
    """For what this machine does not offer, so that the host reports it as missing."""
    return f"{os.devnull}/{name.replace('/', '_')}"
