"""The `mcp_servers` sections. They also take a server as an agent's own settings write it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from msgspec.structs import replace
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bot.base.secrecy import secrets_of
from bot.config.fields import (
    ConfigPath,
    Duration,
    Names,
    Section,
    from_config_folder,
    problems_at,
    refuse_unknown,
)
from bot.config.source import KeyPath, Source
from bot.link.mcp import McpServerSpec

KEY = "mcp_servers"
MAX_SERVERS = 32
MAX_NAME = 32

_OTHER_KEYS = "mcp", "mcps", "mcpservers", "mcp-servers", "mcp_server"
_ALIASES = {
    "environment": "env",
    "httpUrl": "url",
    "serverUrl": "url",
    "http_headers": "headers",
    "transport": "type",
    "tool_timeout_sec": "timeout",
}
_TYPES = {"local": "stdio", "remote": "http", "streamablehttp": "http"}
_IGNORED = "description", "alwaysLoad", "startup_timeout_sec"
_RULES = {
    **dict.fromkeys(("trust", "autoApprove", "alwaysAllow"), "allow"),
    **dict.fromkeys(("includeTools", "enabledTools", "enabled_tools"), "allow"),
    **dict.fromkeys(("excludeTools", "disabledTools", "disabled_tools"), "deny"),
}
PASTED_KEYS = "type", *_ALIASES, *_IGNORED, *_RULES
"""The keys for which an agent's own spelling is taken, or explained."""
_NAME = re.compile(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class McpServer(Section):
    type: Literal["stdio", "http", "sse"] | None = None
    command: tuple[str, ...] = Field(default=(), repr=False)
    args: Names = Field(default=(), repr=False)
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: ConfigPath | None = None
    url: str = Field(default="", repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    timeout: Annotated[Duration, Field(gt=0)] = 5 * 60
    sandbox: bool | None = None
    enabled: bool = True
    disabled: bool = False

    _spec: McpServerSpec

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        for key in values.keys() & _RULES:
            if values.pop(key) not in ([], "false"):
                fix = f"write rules such as tool:mcp__SERVER__TOOL in a workspace's `{_RULES[key]}`"
                raise problems_at([((key,), f"this is not read here; {fix}")])
        refuse_unknown(values, [*cls.model_fields, *_ALIASES, *_IGNORED])
        values = {_ALIASES.get(key, key): values[key] for key in values if key not in _IGNORED}
        if isinstance(kind := values.get("type"), str):
            kind = re.sub(r"[_-]", "", kind.lower())
            values["type"] = _TYPES.get(kind, kind)
        if str(values.get("sandbox")).lower() == "auto":
            del values["sandbox"]
        if re.fullmatch(r"[1-9]\d{3,}", str(values.get("timeout"))):  # Agents count milliseconds.
            values["timeout"] = int(values["timeout"]) / 1000
        return values

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, command: Any, info: ValidationInfo) -> Any:
        """An agent's settings do not quote a program's path that has a space."""
        if not isinstance(command, str):
            return command
        is_path = "/" in command and _is_file(from_config_folder(Path(command), info))
        return [command] if is_path else shlex.split(command)

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if self.is_on and (problems := [*self._key_problems(), *self._name_problems()]):
            raise problems_at(problems)
        self._spec = McpServerSpec(
            name="",
            command=self._located(info) if self.command else (),
            env=self.env,
            cwd=str(self.cwd or ""),
            url=self.url,
            headers={name: value.strip() for name, value in self.headers.items()},
            is_sse=self.type == "sse" or (not self.type and bool(re.search(r"/sse\b", self.url))),
            timeout=self.timeout,
            sandbox=self.sandbox,
        )
        return self

    @property
    def is_on(self) -> bool:
        return self.enabled and not self.disabled

    def spec(self, key: KeyPath, source: Source) -> McpServerSpec:
        """What a host gets of the server at this key."""
        used = (names for at, names in source.variables.items() if at[: len(key)] == key)
        variables = {name: source.environ.get(name, "") for names in used for name in names}
        arguments = self._spec.command[1:] or (self.url,)
        secrets = secrets_of(arguments, self.env | self._spec.headers, variables)
        return replace(self._spec, name=str(key[-1]), secrets=secrets)

    def _key_problems(self) -> Iterator[tuple[KeyPath, str]]:
        if self.command and self.url:
            yield ("url",), "a server has a `command` or a `url`, not both; remove one"
        elif self.type in ("http", "sse") and not self.url:
            yield ("url",), f"missing; a server of the type {self.type} needs it"
        elif not (self.command or self.url) or (self.type == "stdio" and self.url):
            yield ("command",), "missing; add a `command` to start, or a `url` without type stdio"
        elif self.url:
            if not _is_web_address(self.url):
                yield ("url",), "write an address that starts with https:// or http://"
            for key in self.model_fields_set & {"args", "env", "cwd", "sandbox"}:
                if getattr(self, key):
                    yield (key,), "this is for a `command`; a server with a `url` takes `headers`"
        elif self.headers:
            yield ("headers",), "this is for a `url`; a server with a `command` takes `env`"

    def _name_problems(self) -> Iterator[tuple[KeyPath, str]]:
        for name, value in self.headers.items():
            if not (_HEADER.fullmatch(name) and value.strip().isprintable()):
                yield ("headers", name), "write a header's name, and its value on one line"
        for name in self.env:
            if not name or "=" in name:
                yield ("env", name), "write NAME: value"

    def _located(self, info: ValidationInfo) -> tuple[str, ...]:
        """The command line. Without a `cwd`, its paths lead from bot.yaml's folder."""
        program, *arguments = *self.command, *self.args

        def located(word: str, *, is_path: bool) -> str:
            found = from_config_folder(Path(word), info)
            is_relative = is_path or word.startswith(("./", "../"))
            is_relative |= bool(re.search(r"[./]", word)) and _is_file(found)
            is_meant = word.startswith("~/") or (is_relative and not self.cwd)
            return str(found) if is_meant and not word.startswith("/") else word

        program = located(program, is_path="/" in program)
        return program, *(located(word, is_path=False) for word in arguments)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # It is too long to be a name.
        return False


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.scheme in ("http", "https") and parts.hostname and parts.port != 0)
    except ValueError:
        return False


def refuse_other_keys(values: Mapping[str, Any]) -> None:
    """Name the right key for a section that has the one of an agent's settings."""
    if wrong := [key for key in values if key.lower() in _OTHER_KEYS]:
        raise problems_at(((key,), f"unknown key; did you mean {KEY}?") for key in wrong)


def _with_switches(servers: Any) -> Any:
    if isinstance(servers, list):
        raise ValueError("write each server under its name, as `NAME: {command: ...}`")
    if not isinstance(servers, dict):
        return servers
    for name, section in servers.items():
        is_nested = isinstance(section, dict) and not section.keys() & McpServer.model_fields
        if is_nested and name.lower() in (*_OTHER_KEYS, KEY, "servers"):
            fix = f"remove this line, so that the servers stand directly under {KEY}"
            raise problems_at([((name,), fix)])
    off = {name for name in servers if str(servers[name]).lower() in ("false", "off", "no")}
    return {name: {"enabled": False} if name in off else servers[name] for name in servers}


def _well_named(servers: dict[str, McpServer]) -> dict[str, McpServer]:
    if len(servers) > MAX_SERVERS:
        raise ValueError(f"there can be {MAX_SERVERS} servers at most")
    for name in servers:
        if "crewline" in re.split(r"[_-]", name.lower()):
            raise problems_at([((name,), "crewline is the bot's own server; choose another name")])
        if not (_NAME.fullmatch(name) and len(name) <= MAX_NAME):
            fix = (
                f"name it with up to {MAX_NAME} letters and digits, and single - or _ between them"
            )
            raise problems_at([((name,), fix)])
    return servers


McpServers = Annotated[
    dict[str, McpServer], BeforeValidator(_with_switches), AfterValidator(_well_named)
]
Sections = Mapping[KeyPath, Mapping[str, McpServer]]
"""The sections that hold for one workspace, by their keys. A later one outranks an earlier."""


def specs_of(sections: Sections, source: Source) -> tuple[McpServerSpec, ...]:
    found = {name: (key, it) for key, servers in sections.items() for name, it in servers.items()}
    return tuple(it.spec((*key, name), source) for name, (key, it) in found.items() if it.is_on)


def clashes(sections: Sections) -> Iterator[tuple[KeyPath, str]]:
    """The names that an agent would take for the same, as some write `-` as `_`."""
    first: dict[str, str] = {}
    for key, servers in sections.items():
        for name in servers:
            if (other := first.setdefault(name.replace("-", "_"), name)) != name:
                yield (*key, name), f"agents cannot tell this from {other}; choose another name"
