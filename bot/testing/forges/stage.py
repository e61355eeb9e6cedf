"""What people and CI do on a forge, whether it is a simulator or a real one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

REPOSITORY = "acme/app"
FORK = "crew-bot/app"
BOT, WRITER, READER = "crew-bot", "writer", "reader"
"""The accounts: the token's own, one that may push, and one that may only comment."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Said:
    """A comment, or the text of a review."""

    by: str
    text: str
    file: str = ""
    line: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Opened:
    """A pull request, as people see it."""

    number: int
    url: str
    title: str
    body: str
    state: Literal["open", "merged", "closed"]
    is_draft: bool
    repository: str
    branch: str
    commit: str
    target: str


class ForgeStage(Protocol):
    """A forge with one repository. Its branch `main` has one commit, with a README.md."""

    @property
    def config(self) -> dict[str, Any]:
        """A workspace's `forge`, which is polled often."""

    def clone_url(self, repository: str = REPOSITORY, *, by: str | None = None) -> str:
        """A loopback address that anyone can fetch from. With `by`, that account can push to it."""

    async def clone(self, folder: Path) -> Path:
        """Make a workspace: a clone without credentials, so that a push needs the token."""

    async def push(
        self, branch: str, files: dict[str, str], *, by: str = WRITER, repository: str = REPOSITORY
    ) -> str:
        """Commit these files on a branch, which starts from `main` if it is new."""

    async def branches(self, repository: str = REPOSITORY) -> dict[str, str]: ...

    async def fork(self) -> None:
        """Make `FORK`."""

    async def protect(self, *, approvals: int = 0, checks: Sequence[str] = ()) -> None:
        """Let a pull request into `main` only with these."""

    async def open_issue(self, title: str, body: str, *, by: str = READER) -> tuple[int, str]:
        """Returns its number and its address."""

    async def open(
        self,
        branch: str,
        title: str,
        body: str = "",
        *,
        by: str = WRITER,
        repository: str = REPOSITORY,
    ) -> Opened: ...

    async def pull_requests(self) -> list[Opened]:
        """Those of every state, oldest first."""

    async def comment(
        self, number: int, text: str, *, by: str = WRITER, on_issue: bool = False
    ) -> None: ...

    async def review(
        self,
        number: int,
        text: str = "",
        *,
        by: str = WRITER,
        verdict: Literal["approved", "changes_requested", "none"] = "none",
        comments: Sequence[tuple[str, int, str]] = (),
    ) -> None:
        """Each of `comments` is a file, a line and a text."""

    async def said(self, number: int) -> list[Said]:
        """All that anyone has written on a pull request."""

    async def check(
        self, commit: str, name: str, state: Literal["pending", "passed", "failed"], log: str = ""
    ) -> None: ...

    async def merge(
        self, number: int, method: str = "merge", message: str | None = None
    ) -> None: ...

    async def close(self, number: int) -> None: ...
