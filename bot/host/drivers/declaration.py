"""What a driver declares. The gateway reads this too, so it imports none of the host's work."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from bot.link.command_folders import CommandFolder
from bot.link.messages import AgentSpec, Conversation, Permissions
from bot.link.user_folders import UserFolder

if TYPE_CHECKING:
    from bot.host.credentials.keyring import Keyring
    from bot.host.drivers.base import Launch, Runner, Site
    from bot.host.drivers.transfers import Transfer

OptionsT = TypeVar("OptionsT")


@dataclass(frozen=True, slots=True)
class LoginCheck:
    """How to ask an agent about its login, which it answers with its exit status."""

    ask: tuple[str, ...]
    log_in: str
    unless: tuple[str, str] | None = None
    """A file in the home, and a word in it, with which it may work without any login."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedLogin:
    """What an agent's settings say of its login. No field holds a secret."""

    log_in: str
    found: str = ""
    """Completes "it has a login or a key". It is empty if there is none."""
    doubt: str = ""
    """Completes "it is not logged in", if the agent may work all the same."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Traits:
    """What an agent can do. The rest of the bot asks this, never its name."""

    modes: tuple[Permissions, ...]
    """The modes that the agent can be held to."""
    holds_guests: bool = False
    """Under `ask` it can be made to ignore its user's saved rules."""
    converses: bool = True
    """A model is behind it: it keeps context, takes a model and instructions, and gets tools."""
    steers: bool = False
    plans: bool = False
    """The turn sees its every call, so it can plan in any mode. Others need `read` to plan."""
    shows_calls: bool = False
    """It changes no file before `Turn.screen` or `Turn.ask` has passed the call that does."""
    has_own_sandbox: bool = False
    """It confines its commands by itself, so a job, which the host runs, leaves that sandbox."""
    rewinds: bool = False
    """It sets `Turn.mark`, and goes back to `Turn.resume_at`."""
    forks: bool = False
    forks_elsewhere: bool = True
    """A fork's conversation can go on in another folder than its original's, in the same home."""
    commands: tuple[str, ...] = ()
    """The agent's own slash commands that are passed on, unless its section lists others."""
    command_folders: tuple[CommandFolder, ...] = ()
    """Where a repository adds to those. Without any, a runner that is `Advertising` is asked."""
    variables: tuple[str, ...] = ()
    """Patterns of the vendor's environment variables, which are passed on."""
    providers: tuple[str, ...] = ()
    """The hosts of its vendor's models, which are on a sandbox's default list."""
    needless_hosts: tuple[str, ...] = ()
    """Hosts that it calls by itself and works without. No card says that they were refused."""
    startup_hosts: tuple[str, ...] = ()
    """As `needless_hosts`, but its commands may need them: they show once it has used a tool."""
    folders: tuple[UserFolder, ...] = ()
    """Where it keeps its user's files, and which of those it can read in a sandbox."""
    credentials: Callable[[Keyring], None] | None = None
    """Swaps its credentials for placeholders, each time that it starts in a sandbox."""
    login: tuple[str, ...] = ()
    """Files that it needs in a sandbox as they are, secrets and all. They are written as mounts."""
    login_check: LoginCheck | None = None
    find_login: Callable[[Keyring], SavedLogin] | None = None
    """Reads its settings, if it has no command for a `login_check`. It may block."""
    terminal: tuple[str, ...] = ()
    """The arguments that continue the conversation `{id}` in a terminal."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Preset:
    settings: Mapping[str, Any]
    """The keys of an agent's section that its name stands for."""
    install: str = ""
    """The command that installs it. A preset without one is not a coding agent."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Driver(Generic[OptionsT]):
    """What a `crewline.drivers` entry point names."""

    options: type[OptionsT]
    """A dataclass of the driver's own keys in an agent's section of bot.yaml."""
    runner: Callable[[Launch, OptionsT], Runner]
    traits: Callable[[OptionsT], Traits]
    program: str | None = None
    """The program that runs when an agent names no `command`."""
    presets: Mapping[str, Preset] = field(default_factory=dict)
    conversations: Callable[[Path, Mapping[str, str]], list[Conversation]] | None = None
    """Given the home and the agent's variables, its latest conversations on disk. It may block."""
    transfer: Callable[[Transfer, OptionsT], Awaitable[None]] | None = None
    """Copies one conversation into a sandbox's home. Without it, the agent gets a recap there."""
    hand_over: Callable[[str, Site, AgentSpec, OptionsT], None] | None = None
    """Makes the conversation with this id fit to go on in a terminal. It may block."""


@cache
def drivers() -> dict[str, Driver[Any]]:
    found = entry_points(group="crewline.drivers")
    return {name: found[name].load() for name in sorted(found.names)}
