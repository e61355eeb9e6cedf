"""bot.yaml as a whole."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    model_validator,
)

from bot.base import state
from bot.base.masking import Mask
from bot.base.secret_forms import secrets_among
from bot.config import mcp
from bot.config.agents import Agent, with_presets
from bot.config.alerts import Alerts
from bot.config.bots import BotConfig, CommandRoles, WhenBusy
from bot.config.cluster import DatabaseUrl, LinkUrl, Nats
from bot.config.destinations import Destination
from bot.config.fields import (
    AnyCase,
    ConfigPath,
    Duration,
    Section,
    problems_at,
    refuse_unknown,
    suggest,
)
from bot.config.flows import Flows
from bot.config.forges import ForgeConfig
from bot.config.plugins import Plugins
from bot.config.prices import Price
from bot.config.retention import CatchUp, Retention
from bot.config.schedules import DeclaredSchedule
from bot.config.skills import GitSource, SkillSource, SkillSources
from bot.config.source import KeyPath, Source
from bot.config.triggers import Subscriber, Watch, Webhook
from bot.config.workflows.definition import Surroundings, Workflow, WorkflowName
from bot.config.workflows.invocations import Invoker
from bot.config.workspaces import Repos, Workspace
from bot.link.mcp import McpServerSpec
from bot.link.messages import Limits, Sandbox
from bot.link.messages import Price as PriceSpec

WEB = "web"
"""The name of the built-in web chat's bot."""
SHUTDOWN_GRACE = 20.0


class Cards(Section):
    quiet_for: Duration = 0.5
    mention_after: Duration = 60
    feedback: bool = False


class Approvals(Section):
    remind_after: Duration = 5
    deny_after: Duration = 15 * 60
    park_for: Duration = 3 * 86400


class Teams(Section):
    max_depth: NonNegativeInt = 6
    max_per_hour: NonNegativeInt = 30
    wrap_up: Annotated[Duration, Field(gt=0)] = 30


class Config(Section):
    state_dir: ConfigPath = Path("state")
    database: DatabaseUrl | None = Field(default=None, repr=False)
    link: LinkUrl | None = None
    nats: Nats = Nats()
    local_host: bool | None = None
    timezone: ZoneInfo | None = None
    max_running: PositiveInt = 8
    max_live: PositiveInt = 16
    idle_after: Duration = 30 * 60
    max_job_time: Duration = 3 * 86400
    shutdown_grace: Duration = SHUTDOWN_GRACE
    when_busy: Annotated[WhenBusy, AnyCase] = "queue"
    agents: Annotated[dict[str, Agent], BeforeValidator(with_presets)] = Field(default={})
    default_agent: str | None = None
    prices: dict[str, Price] = Field(default={})
    workspaces: dict[str, Workspace]
    default_workspace: str | None = None
    repos: Repos = Repos()
    skills: SkillSources = ()
    command_roles: CommandRoles = Field(default={})
    web: BotConfig | None
    bots: dict[str, BotConfig] = Field(default={})
    cards: Cards = Cards()
    approvals: Approvals = Approvals()
    flows: Flows = Flows()
    alerts: Alerts = Alerts()
    catch_up: CatchUp = CatchUp()
    teams: Teams = Teams()
    retention: Retention = Retention()
    schedules: dict[str, DeclaredSchedule] = Field(default={})
    workflows: dict[WorkflowName, Workflow] = Field(default={})
    webhooks: dict[str, Webhook] = Field(default={})
    watch: dict[str, Watch] = Field(default={})
    events: dict[str, Subscriber] = Field(default={})
    plugins: Plugins = Field(default={})
    mcp_servers: mcp.McpServers = Field(default={})

    _source: Source
    _mask: Mask

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        mcp.refuse_other_keys(values)
        refuse_unknown(values, cls.model_fields)
        web = values.get("web", {})
        if isinstance(web, dict):
            web = {**web, "platform": WEB}
        elif str(web).lower() in ("false", "off", "no"):
            web = None
        workspaces = values.get("workspaces") or {"default": {"path": "workspace", "create": True}}
        return {**values, "web": web, "workspaces": workspaces}

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        assert info.context
        self._source = info.context
        self._mask = Mask(secrets_among(self.environ))
        for agent in self.agents.values():
            self._mask.add(secrets_among(agent.env))
        for plugin in self.plugins.values():
            texts = {
                key: setting for key, setting in plugin.settings.items() if isinstance(setting, str)
            }
            self._mask.add(secrets_among(texts))
        self._mask.add(self._credentials() | self._forge_credentials())
        for source in self.skill_sources:
            self._mask.add(source.credentials() if isinstance(source, GitSource) else ())
        self._mask.add(self.mcp_secrets)
        if problems := list(self._problems()):
            raise problems_at(problems)
        return self

    def _problems(self) -> Iterator[tuple[KeyPath, str]]:
        defaults = (
            ("agent", self.default_agent, self.agents.keys()),
            ("workspace", self.default_workspace, self.workspaces.keys()),
        )
        for kind, name, known in defaults:
            if name is not None and name not in known:
                yield (f"default_{kind}",), f"no {kind} is named {name}; {suggest(name, known)}"
        yield from self._bot_problems()
        if self.catch_up.max_age > self.retention.events:
            yield ("catch_up", "max_age"), "this must not be longer than retention.events"
        yield from self._cluster_problems()
        if not self.plugins:  # Theirs are known only once they are loaded.
            yield from self.unknown_commands(())
        yield from self._fallback_problems()
        yield from self._destination_problems()
        yield from {it for name in self.workspaces for it in mcp.clashes(self._mcp_sections(name))}
        for name, workflow in self.workflows.items():
            for key, problem in workflow.problems_in(self.surroundings):
                yield ("workflows", name, *key), problem
        for name, agent in self.agents.items():
            for variable, what in self._credentials_in(agent.environment(self.environ)).items():
                key = "agents", name, "env" if variable in agent.env else "pass_env"
                yield key, f"{variable} is {what}, which no agent gets; remove it"

    def _bot_problems(self) -> Iterator[tuple[KeyPath, str]]:
        for name, bot in self.bots.items():
            if name == WEB:
                yield ("bots", WEB), "this name is the web chat's; choose another"
            elif bot.platform == WEB:
                yield ("bots", name, "platform"), "there is one web chat; set it up under `web:`"
        if not self.all_bots:
            yield ("web",), "there is no bot left to run; turn the web chat on, or add a bot"

    def _cluster_problems(self) -> Iterator[tuple[KeyPath, str]]:
        if not (self.link or self.has_local_host):
            yield ("local_host",), "there is no other host to run agents; add a `link`"
        if self.link and self.link.startswith("tls:") and self.nats.managed and not self.nats.cert:
            yield ("nats", "cert"), "missing; a tls:// link needs a certificate and its key"

    def _credentials(self) -> set[str]:
        holders: list[BotConfig | Webhook | Subscriber] = [*self.bots.values()]
        holders += *self.webhooks.values(), *self.events.values()
        password = urlsplit(self.database or "").password
        ours = {self.database or "", password, unquote(password)} if password else set()
        return ours | {secret for holder in holders for secret in holder.credentials()}

    def _forge_credentials(self) -> set[str]:
        return {secret for forge in self.forges for secret in forge.credentials(self.environ)}

    def _credentials_in(self, environ: Mapping[str, str]) -> dict[str, str]:
        """The variables that hold one of our credentials, each with words for what it is."""
        ours, of_forges = self._credentials(), self._forge_credentials()
        return {
            name: "a chat credential" if value in ours else "a credential of a workspace's forge"
            for name, value in environ.items()
            if value in ours or any(secret in value for secret in of_forges)
        }

    def _destination_problems(self) -> Iterator[tuple[KeyPath, str]]:
        for section in ("schedules", "webhooks", "watch"):
            for name, destination in getattr(self, section).items():
                for key, problem in self._problems_of(destination):
                    yield (section, name, key), problem
                if isinstance(destination, Invoker):
                    for path, problem in destination.problems_with(self.workflows):
                        yield (section, name, *path), problem

    def _problems_of(self, destination: Destination) -> Iterator[tuple[str, str]]:
        if not (destination.bot or self.usual_bot):
            yield "bot", f"missing; {suggest('', self.all_bots)}"
        named = (
            ("bot", destination.bot, self.all_bots.keys()),
            ("agent", destination.agent, self.agents.keys()),
            ("workspace", destination.workspace, self.workspaces.keys()),
        )
        for kind, name, known in named:
            if name is not None and name not in known:
                yield kind, f"no {kind} is named {name}; {suggest(name, known)}"
        agent = self.agents.get(destination.agent or "")
        if agent and destination.permissions not in (None, "auto", *agent.traits.modes):
            yield "permissions", f"this agent can only be held to: {', '.join(agent.traits.modes)}"

    def _fallback_problems(self) -> Iterator[tuple[KeyPath, str]]:
        for name, agent in self.agents.items():
            fit = [
                candidate
                for candidate, other in self.agents.items()
                if candidate != name
                and other.traits.converses
                and other.owners_only <= agent.owners_only
            ]
            if agent.fallback and agent.fallback not in fit:
                problem = "name another coding agent that is open to the same people"
                yield ("agents", name, "fallback"), f"{problem}; {suggest(agent.fallback, fit)}"

    def unknown_commands(self, of_plugins: Collection[str]) -> Iterator[tuple[KeyPath, str]]:
        sections: dict[KeyPath, CommandRoles] = {(): self.command_roles}
        for name, bot in self.all_bots.items():
            sections[(name,) if name == WEB else ("bots", name)] = bot.command_roles
        listed = {name for agent in self.agents.values() for name in agent.command_names}
        for key, roles in sections.items():
            for name in roles:
                known = [*self._source.command_names(), *of_plugins, *listed]
                # Only a host can see a repository's commands, so their names are not checked here.
                if name not in known and not re.fullmatch(r"repo:[^\sA-Z/!]+", name):
                    problem = f"no such command; {suggest(name, known)}"
                    hint = "a repository's command is written repo:NAME, in lower case"
                    yield (*key, "command_roles", name), f"{problem} ({hint})"

    @property
    def plugin_environ(self) -> dict[str, str]:
        """The environment without our credentials, which a plugin's programs would inherit."""
        withheld = self._credentials_in(self.environ)
        return {name: value for name, value in self.environ.items() if name not in withheld}

    @property
    def surroundings(self) -> Surroundings:
        withheld = self._credentials_in(self.environ)
        return Surroundings(self.agents, self.workspaces, self._mask, withheld)

    @property
    def forges(self) -> list[ForgeConfig]:
        return [workspace.forge for workspace in self.workspaces.values() if workspace.forge]

    @property
    def skill_sources(self) -> list[SkillSource]:
        """Every source of skills, once, wherever it is listed."""
        holders: list[Config | BotConfig | Workspace] = [self, *self.all_bots.values()]
        holders += self.workspaces.values()
        return [*dict.fromkeys(source for holder in holders for source in holder.skills)]

    @property
    def _secret_files(self) -> list[Path]:
        keys = (forge.app.key_file for forge in self.forges if forge.app)
        return [self.path.with_name(".env").resolve(), *filter(None, keys)]

    @cached_property
    def mcp_specs(self) -> dict[str, tuple[McpServerSpec, ...]]:
        """The MCP servers of each workspace. Those under the empty name are for any other."""
        names = "", *self.workspaces
        return {name: mcp.specs_of(self._mcp_sections(name), self._source) for name in names}

    @cached_property
    def mcp_secrets(self) -> set[str]:
        return {it for specs in self.mcp_specs.values() for spec in specs for it in spec.secrets}

    def _mcp_sections(self, workspace: str) -> mcp.Sections:
        own = self.workspaces[workspace].mcp_servers if workspace else {}
        return {(mcp.KEY,): self.mcp_servers, ("workspaces", workspace, mcp.KEY): own}

    @property
    def price_list(self) -> dict[str, PriceSpec]:
        return {model: price.spec for model, price in self.prices.items()}

    @property
    def mask(self) -> Mask:
        return self._mask

    def keep_masking(self, earlier: "Config") -> None:
        """Share the earlier mask, since the log keeps it and a replaced secret stays secret."""
        earlier.mask.add(self._mask)
        self._mask = earlier.mask

    @property
    def location(self) -> Path | str:
        """The database's URL or path."""
        return self.database or state.database(self.state_dir)

    @property
    def has_local_host(self) -> bool:
        """Whether agents run here. With failover the default is no: only one gateway could."""
        may_fail_over = self.link and self.database and not self.nats.managed
        return not may_fail_over if self.local_host is None else self.local_host

    @property
    def private_paths(self) -> list[Path]:
        """The paths that no workspace should contain."""
        return [self.state_dir, *filter(Path.exists, self._secret_files)]

    @cached_property
    def own_paths(self) -> tuple[Path, ...]:
        """The bot's state and configuration."""
        return self.state_dir, self.path.resolve(), *self._secret_files

    @property
    def path(self) -> Path:
        return self._source.path

    @property
    def source(self) -> Source:
        return self._source

    @property
    def environ(self) -> dict[str, str]:
        return self._source.environ

    @property
    def all_bots(self) -> dict[str, BotConfig]:
        return {WEB: self.web, **self.bots} if self.web else self.bots

    @property
    def usual_bot(self) -> str | None:
        """The bot that is meant when none is named. The web chat counts only if it is alone."""
        usual = list(self.bots or self.all_bots)
        return usual[0] if len(usual) == 1 else None

    def sandbox_for(self, agent: Agent) -> Sandbox:
        """The sandbox of those of an agent's sessions that are confined."""
        workspaces = (workspace.path for workspace in self.workspaces.values())
        hidden = *self.own_paths, *workspaces, *self.repos.roots
        return Sandbox(
            mounts=(*agent.traits.login, *agent.mounts),
            hidden=tuple(map(str, hidden)),
            limits=Limits(agent.max_memory, agent.max_processes),
            network=agent.network,
        )

    def local(self, when: float) -> datetime:
        return datetime.fromtimestamp(when, self.timezone)

    def choose_agent(self) -> str:
        """The agent of a new session: the default, else the first that is installed."""
        installed = (
            name for name, agent in self.agents.items() if agent.is_installed(self.environ)
        )
        return self.default_agent or next(installed, next(iter(self.agents)))
