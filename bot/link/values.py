"""The values that commands, events and requests share."""

import os
from typing import Any, Literal

from msgspec.structs import replace

from bot.link.record import Record

LOCAL = "local"
"""The name of the host that the gateway starts on its own machine."""
UPLOADS = ".crewline-uploads"
"""In a checkout, holds a folder for each turn that came with files."""
Permissions = Literal["read", "ask", "edits", "auto"]
Planning = Literal["never", "allowed", "required"]
"""Whether a turn is to end in a plan for people to approve, and change nothing until then."""
Cause = Literal["asked", "turn_stopped", "settings_changed", "memory", "host_ended", "agent_ended"]
"""Why a background command was ended."""


class AgentSpec(Record, frozen=True, tag="AgentSpec"):
    driver: str
    command: tuple[str, ...]
    env: dict[str, str]
    """Added to the host's allow-listed environment."""
    options: dict[str, Any]
    model: str | None = None
    instructions: str = ""
    name: str = ""
    """Another machine runs its own program for this name, and none for a name that it lacks."""
    inherits: tuple[str, ...] = ()
    """Patterns of the variables that another machine adds from its own environment."""
    effort: str | None = None
    """The level of reasoning that was chosen in the chat. It outranks `options`."""


class Limits(Record, frozen=True, tag="Limits"):
    """What a confined session's programs may take together. Zero lifts a limit."""

    memory: int | None = None
    """Bytes. None leaves it to the host, which knows how much it has."""
    processes: int = 4096
    """Each thread counts."""


class Sandbox(Record, frozen=True, tag="Sandbox"):
    mounts: tuple[str, ...]
    """Paths that it may read, or with `:rw` also write. `~` is the host's home."""
    hidden: tuple[str, ...]
    """Paths that it must not see, even under a mount: our files and the workspaces."""
    network: tuple[str, ...] = ()
    """What it may connect to besides the default list: each a `Destination`, or `all`."""
    limits: Limits = Limits()


class Upstream(Record, frozen=True, tag="Upstream"):
    """The branch on a forge that a session's own branch is pushed as."""

    branch: str
    target: str | None
    """The branch that its pull request is for. Nothing is ever pushed to that."""
    url: str | None = None
    """The address of a fork, if the branch is not on the workspace's remote."""
    start: str | None = None
    """If the branch is someone else's: the fetched commit that the session's checkout begins at."""


class WorkspaceSpec(Record, frozen=True, tag="WorkspaceSpec"):
    path: str
    create: bool = False
    root: str | None = None
    """For a repository that was found under a root: the path must still lead inside it."""
    worktrees: bool | None = False
    """None where bot.yaml does not say. That is decided before a session's first turn."""
    base: str | None = None
    copy: tuple[str, ...] = ()
    setup: str | None = None
    exclusive: bool = False
    sandbox: Sandbox | None = None
    name: str = ""
    """Another machine has its own path for this name. Empty for what only ours can have."""
    start: str | None = None
    """The commit that a flow's checkouts begin at. `base` is then the branch that it is for."""
    has_clone: bool | None = None
    """Whether there is a repository for a sandbox to clone. None until the host has been asked."""
    fork_of: str | None = None
    """The session whose changes a fork's worktree starts with."""
    moves_from: Literal["worktree", "folder"] | None = None
    """Where the session worked before it was confined. The host moves its work from there, once."""
    repository: str | None = None
    """If `path` is a folder inside a repository: its top, which a sandbox clones instead."""
    moved_to: str | None = None
    """Where bot.yaml has the folder now. The host decides whether the session follows."""
    upstream: Upstream | None = None

    @property
    def has_own_checkout(self) -> bool | None:
        """Whether the session has a checkout of its own, or None until that is decided."""
        return self.has_clone if self.sandbox else self.worktrees

    @property
    def is_foreign(self) -> bool:
        """Whether the session's checkout begins on someone else's branch."""
        return bool(self.upstream and self.upstream.start)

    def after_move(self) -> "WorkspaceSpec":
        """The workspace in the folder that it has `moved_to`."""
        path = self.moved_to or self.path
        above = self.repository and os.path.relpath(self.repository, self.path)
        repository = above and os.path.normpath(f"{path}/{above}")
        return replace(self, path=path, repository=repository, moved_to=None)

    @property
    def is_private(self) -> bool:
        """The session may have a checkout and a branch of its own."""
        return bool(self.worktrees or self.sandbox)


class Patience(Record, frozen=True, tag="Patience"):
    """The limits on waiting and on live agents. All but `max_live` are in seconds."""

    stall_after: float = 900
    retry_after: float = 10
    idle_after: float = 1800
    max_live: int = 16
    max_job_time: float = 3 * 86400


class Rules(Record, frozen=True, tag="Rules"):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class ToolSpec(Record, frozen=True, tag="ToolSpec"):
    name: str
    description: str
    schema: dict[str, Any]
    is_harmless: bool = False
    """It changes nothing and starts no work, so a turn that plans may call it."""
    starts_job: bool = False
    """If the gateway accepts a call, the host asks for its `command`, and runs that as a job."""


class Price(Record, frozen=True, tag="Price"):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
