"""What a host does to bring a session's work to a forge, and other people's work back.

Each action is safe to repeat.
"""

from typing import Literal

from bot.link.record import Record
from bot.link.values import Upstream


class GitLogin(Record, frozen=True, tag="GitLogin"):
    """A forge's token, for the host's own git. It is never stored, and no agent or hook sees it."""

    url: str
    """It is sent only to addresses that start with this."""
    user: str
    password: str


class Locate(Record, frozen=True, tag="Locate"):
    """Find the workspace's remote. It makes no checkout, and uses no network."""


class Located(Record, frozen=True, tag="Located"):
    url: str | None
    """The remote's address as it is configured, without credentials. None if there is none."""


class Outline(Record, frozen=True, tag="Outline"):
    """Describe what a pull request of the session's work would hold. It changes nothing."""

    commit: str | None = None
    """Describe this commit of the workspace's repository, instead of the session's checkout."""


class Outlined(Record, frozen=True, tag="Outlined"):
    target: str | None
    messages: tuple[str, ...]
    """Those of the commits that the target lacks, oldest first, and without our trailers."""
    files: tuple[str, ...]
    """The first few that are changed. These, `stat` and `patch` include uncommitted work."""
    stat: str
    patch: str
    """Only its start, if it is long."""
    template: str
    """The repository's template for pull requests, as the target has it."""
    has_uncommitted: bool


class Publish(Record, frozen=True, tag="Publish"):
    """Commit what is left, and push. Commits that others have pushed are merged, never replaced."""

    upstream: Upstream
    message: str
    """For the commit of what is left."""
    commit: str | None = None
    """Push this commit of the workspace's repository, instead of the session's checkout."""


class Published(Record, frozen=True, tag="Published"):
    outcome: Literal["pushed", "up_to_date", "conflict"]
    """After a conflict with what others have pushed, the remote is as it was."""
    commit: str
    """Where the remote's branch is now."""


class Fetch(Record, frozen=True, tag="Fetch"):
    """Bring refs of the remote's into the workspace's repository. No checkout is touched."""

    refs: tuple[str, ...]
    url: str | None = None
    """Another repository to fetch from, such as a fork."""


class Fetched(Record, frozen=True, tag="Fetched"):
    commits: tuple[str | None, ...]
    """The commit of each ref, or None where the remote lacks the ref."""
    default: str | None = None
    """The default branch of the repository that was fetched from."""
    base: str | None = None
    """The branch that the workspace's `base` names, or else `default`."""


class Incoming(Record, frozen=True, tag="Incoming"):
    """Fetched commits that a session's checkout gets before a turn."""

    head: str
    """The upstream's. It is merged, and a merge with conflicts is left for the agent to finish."""
    target: str
    """The target's. The checkout sees it as the remote's version of that branch."""


Action = Locate | Outline | Publish | Fetch
Answer = Located | Outlined | Published | Fetched
