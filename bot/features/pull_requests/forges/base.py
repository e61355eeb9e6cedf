"""The one interface of all forges."""

from collections.abc import Sequence
from typing import Protocol

from bot.features.pull_requests.forges.model import (
    Check,
    Head,
    Issue,
    Proposal,
    PullRequest,
    Remark,
    Repository,
    Review,
)
from bot.link.publishing import GitLogin

MAX_LOG = 6000
"""Bytes that are kept from the end of a check's log."""


class Forge(Protocol):
    """One repository on a forge. Every call may raise `Unavailable` or a `ForgeError`."""

    @property
    def repository(self) -> Repository: ...

    async def login(self) -> str:
        """The account that our own comments appear under."""

    async def git_login(self) -> GitLogin:
        """What git needs, to fetch and push over HTTPS with our token."""

    async def clone_url(self, repository: str) -> str:
        """The HTTPS address of the repository of this name, such as a fork."""

    async def can_write(self, login: str) -> bool: ...

    async def versions(self) -> dict[int, str]:
        """A text for each open pull request, which changes with a push, a comment or a review.

        It may stay the same when a check ends, or when the target moves.
        """

    async def find(self, head: Head) -> PullRequest | None:
        """The latest pull request from this branch. An open one comes before any other."""

    async def pull_request(self, number: int) -> PullRequest: ...

    async def checks(self, commit: str) -> list[Check]:
        """The latest run of each check on a commit."""

    async def log(self, check: Check) -> str:
        """The end of a check's log. Empty if the forge has none."""

    async def reviews(self, number: int) -> list[Review]:
        """All that was submitted on a pull request, oldest first. Unsent drafts are left out."""

    async def issue(self, number: int) -> tuple[Issue, list[Review]]:
        """An issue with its comments, oldest first."""

    async def create(self, proposal: Proposal) -> PullRequest: ...

    async def edit(self, number: int, *, title: str | None, is_draft: bool | None) -> PullRequest:
        """Change what is not None."""

    async def reply(self, number: int, thread: str | None, text: str) -> None:
        """Answer below a `Comment.thread`, or with None in the pull request's conversation."""

    async def review(self, number: int, commit: str, text: str, remarks: Sequence[Remark]) -> None:
        """Post one review, which neither approves nor blocks. Each remark's line is in the diff."""

    async def merge(self, number: int, commit: str, method: str | None) -> None:
        """Merge only while the head is at `commit`, and never with an administrator's override.

        Without a `method`, it takes one that the repository allows.
        """

    async def delete_branch(self, head: Head) -> None: ...
