"""What a forge holds, in the same shape for every forge. Some of these values are stored."""

from typing import Literal

from msgspec import Struct

from bot.config.forges import ForgeKind


class Repository(Struct, frozen=True):
    kind: ForgeKind
    api_url: str
    name: str
    """Such as `acme/app`."""


class Head(Struct, frozen=True):
    """The branch that a pull request comes from."""

    repository: str
    """A fork's name, or that of the repository itself. Empty if the fork was deleted."""
    branch: str


class Proposal(Struct, frozen=True):
    head: Head
    target: str
    title: str
    body: str
    is_draft: bool = False


class Author(Struct, frozen=True):
    login: str
    is_bot: bool = False


Mergeability = Literal["unknown", "clean", "conflict", "blocked"]
"""It is `unknown` while the forge works it out, and `blocked` by the branch's protection."""


class PullRequest(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    title: str
    body: str
    author: Author
    state: Literal["open", "merged", "closed"]
    is_draft: bool
    head: Head
    commit: str
    """The head's latest commit."""
    ref: str
    """The ref under which the target's repository serves `commit`, also for a fork."""
    target: str
    mergeability: Mergeability = "unknown"
    merge_commit: str = ""
    """Once it is merged: the last commit that this added to the target."""
    merged_by: str = ""


class Issue(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    title: str
    body: str
    author: Author


class Check(Struct, frozen=True, kw_only=True):
    id: str
    """It differs for each run of a check, and is safe to store."""
    name: str
    state: Literal["pending", "passed", "failed", "skipped"]
    """A check that someone cancelled is `skipped`."""
    url: str = ""
    summary: str = ""


class Comment(Struct, frozen=True, kw_only=True):
    """A comment on a line of the diff."""

    id: str
    thread: str
    """What `Forge.reply` needs, to answer below it."""
    text: str
    file: str = ""
    line: int = 0
    hunk: str = ""


class Review(Struct, frozen=True, kw_only=True):
    """What one person has submitted at once: a review with its comments, or a lone comment."""

    id: str
    """No other review or comment of the repository has it."""
    author: Author
    at: float
    text: str = ""
    verdict: Literal["approved", "changes_requested", "none"] = "none"
    """A dismissed review has none."""
    comments: tuple[Comment, ...] = ()


class Remark(Struct, frozen=True):
    """A comment to post on a line of the new version of a file."""

    file: str
    line: int
    text: str
