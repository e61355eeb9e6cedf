"""What a host does with a session's repository for a flow. Each action is safe to repeat.

Commits are named by their full ids. They pass between checkouts through the workspace's own
repository, and only as objects, so nothing reads a sandboxed clone's configuration.
"""

import re
from typing import Literal

from msgspec import field

from bot.link.failures import Failure
from bot.link.record import Record

MAX_CHECK_OUTPUT = 6000
"""Bytes that are kept from the end of a check's output."""
MAX_PATCH = 18_000
MAX_FILES = 20
"""The most files that one answer names."""


class Survey(Record, frozen=True, tag="Survey"):
    """Find where work starts and where it lands. It makes no checkout."""

    into: str | None = None
    """The target, if it is not the workspace's base."""
    fetches: bool = True
    """Start from the remote's fresh version of the target, unless ours already holds that."""
    branches: tuple[str, ...] = ()
    clones: tuple[str, ...] = ()
    """Sessions that have their branch in a clone of their own."""


class Ground(Record, frozen=True, tag="Ground"):
    start: str
    target: str | None
    """A branch. None where the base is a tag or a commit."""
    tip: str
    """Where the target is now; empty if only a remote has it."""
    commits: tuple[str, ...] = ()
    """The commits of the survey's `branches`, and then of its `clones`."""
    head: str = ""
    """What the workspace's own folder has checked out."""
    is_fetch_failed: bool = False


class Collect(Record, frozen=True, tag="Collect"):
    """Bring a checkout's commit to the workspace's repository, once its running turn has ended."""

    since: str
    message: str | None = None
    """With one, whatever is uncommitted is committed first."""
    parents: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    unmarked: tuple[str, ...] = ()
    """These three describe a merge that it should have finished."""


class Collected(Record, frozen=True, tag="Collected"):
    commit: str
    files: int
    added: int
    removed: int
    stat: str
    has_uncommitted: bool = False
    unresolved: tuple[str, ...] = ()
    """Files that hold markers, or are `unmarked` and unmerged. With any, nothing is committed."""
    has_parents: bool = True
    unpushed: tuple[str, ...] = ()
    """The submodules for which it names a commit that only this checkout has."""


class Snapshot(Record, frozen=True, tag="Snapshot"):
    """Make a commit of what a session has done, committed or not, without touching the session."""

    turns: tuple[str, ...]
    """Those that may have changed files, oldest first. They matter only in a shared folder."""


class Snapshotted(Record, frozen=True, tag="Snapshotted"):
    since: str
    """The commit that the work began at."""
    commit: str


class Measure(Record, frozen=True, tag="Measure"):
    """Count what `Compare` would show. Gives `Collected`."""

    since: str
    commit: str


class Check(Record, frozen=True, tag="Check"):
    command: str
    seconds: float
    commit: str | None = None
    """Run it in a fresh checkout of this. Without one, it runs in the session's folder as it is."""


class Checked(Record, frozen=True, tag="Checked"):
    status: int | None
    """None if its time ran out."""
    output: str
    seconds: float
    refused: tuple[str, ...] = ()
    """The hosts that the sandbox kept it from."""
    limit_hit: Failure | None = None

    @property
    def passed(self) -> bool:
        return self.status == 0


class Run(Record, frozen=True, tag="RunCommand"):
    """Run a command in the session's folder, between its turns. Gives `Checked`.

    It runs at most once: a repeat gives the first answer, or fails if the command was cut off.
    """

    script: str
    env: dict[str, str]
    spelled_out: str
    """The command with its variables' values in it. Only the rules read it."""
    seconds: float
    pass_env: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    secrets: dict[str, str] = field(default_factory=dict)
    """The values of `pass_env`. This and `deny` are added when it is sent, and never stored."""


class Capture(Record, frozen=True, tag="Capture"):
    """Make a commit of all files in the session's folder, whose parent is its HEAD."""


class Captured(Record, frozen=True, tag="Captured"):
    commit: str | None
    """None if the folder has no repository that a checkout can be made of."""


class Reopen(Record, frozen=True, tag="Reopen"):
    """Make a checkout that starts at a capture, with what was uncommitted there uncommitted.

    Gives `Captured`, with that same commit.
    """


class TakeIn(Record, frozen=True, tag="TakeIn"):
    """Bring what happened between two captures into the session's folder. Gives `Combined`."""

    since: str
    commit: str


class Show(Record, frozen=True, tag="Show"):
    """Make the session's checkout exactly this commit, dropping whatever was changed in it."""

    commit: str
    since: str


class Shown(Record, frozen=True, tag="Shown"):
    patch: str
    """Empty if it is over `MAX_PATCH`."""


class Compare(Record, frozen=True, tag="Compare"):
    """Give the `Changes` that `commit` has made since it parted from `since`, in no checkout."""

    since: str
    commit: str


class Combine(Record, frozen=True, tag="Combine"):
    """`Show` the commit `onto`, and merge `commit` into it."""

    onto: str
    commit: str
    message: str


class Combined(Record, frozen=True, tag="Combined"):
    conflicts: tuple[str, ...]
    unmarked: tuple[str, ...] = ()
    """Files in which git could put no markers, such as a binary one or one that was deleted."""


class Land(Record, frozen=True, tag="Land"):
    """Move `target` forward from `tip` to `commit`, together with the tree that has it out."""

    target: str
    tip: str
    commit: str


class Landed(Record, frozen=True, tag="Landed"):
    outcome: Literal["landed", "moved", "in_the_way", "busy"]
    """After any but the first, nothing has changed."""
    tree: str = ""
    files: tuple[str, ...] = ()


class Propose(Record, frozen=True, tag="Propose"):
    """Push exactly this commit as the session's branch, and open a pull request."""

    commit: str
    target: str | None
    title: str
    body: str


class Proposed(Record, frozen=True, tag="Proposed"):
    url: str | None
    """None where `gh` is not installed."""
    branch: str
    """Its name on the remote."""


InFolder = Run | Capture | Reopen | TakeIn
"""The actions that work where the session's turns do, and make its checkout if it has none yet."""
Action = (
    Survey
    | Collect
    | Snapshot
    | Measure
    | Check
    | Show
    | Compare
    | Combine
    | Land
    | Propose
    | InFolder
)
Answer = (
    Ground | Collected | Snapshotted | Checked | Shown | Combined | Landed | Proposed | Captured
)


def branch_of(session: str) -> str:
    return f"crewline/{session[:8]}"


def session_named_by(branch: str) -> str | None:
    """The start of the id of the session whose branch this is."""
    found = re.fullmatch(r"crewline/([0-9a-f]{8})", branch)
    return found[1] if found else None
