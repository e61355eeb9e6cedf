"""People's side of a simulated forge. A subclass adds one forge's API."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from bot.testing.forges.server import ForgeServer
from bot.testing.forges.stage import FORK, READER, REPOSITORY, WRITER, Opened, Said
from bot.testing.forges.world import Pull, Ticket, Verdict


class ForgeSimulator(ForgeServer):
    """A `ForgeStage`. Whatever that cannot set up can be changed in `world`."""

    kind: ClassVar[str]
    api_path: ClassVar[str]

    @abstractmethod
    def link(self, ticket: Ticket) -> str:
        """The address of an issue's or a pull request's page."""

    @property
    def api_url(self) -> str:
        return self.url + self.api_path

    @property
    def config(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "repository": REPOSITORY,
            "api_url": self.api_url,
            "token": self.token,
            "poll_every": 0.2,
        }

    def clone_url(self, repository: str = REPOSITORY, *, by: str | None = None) -> str:
        login = f"{by}:{self.tokens[by]}@" if by else ""
        return f"{self.url}/{repository}.git".replace("//", f"//{login}")

    async def clone(self, folder: Path) -> Path:
        await self.hosting.git(REPOSITORY, "clone", "--no-hardlinks", ".", folder)
        await self.hosting.git(folder, "remote", "set-url", "origin", self.clone_url())
        return folder

    async def push(
        self, branch: str, files: dict[str, str], *, by: str = WRITER, repository: str = REPOSITORY
    ) -> str:
        async with self.world.lock:
            tips = self.world.branches[repository]
            await self.hosting.commit(repository, branch, tips.get(branch, tips["main"]), files, by)
            await self.world.notice_push(repository, by)
            return self.world.branches[repository][branch]

    async def branches(self, repository: str = REPOSITORY) -> dict[str, str]:
        async with self.world.lock:
            return dict(self.world.branches[repository])

    async def fork(self) -> None:
        async with self.world.lock:
            await self.world.create(FORK, fork_of=REPOSITORY)

    async def protect(self, *, approvals: int = 0, checks: Sequence[str] = ()) -> None:
        self.world.required_approvals, self.world.required_checks = approvals, tuple(checks)
        self.hosting.protect_main(REPOSITORY)

    async def open_issue(self, title: str, body: str, *, by: str = READER) -> tuple[int, str]:
        issue = Ticket(number=next(self.world.numbers), title=title, body=body, by=by)
        self.world.issues[issue.number] = issue
        return issue.number, self.link(issue)

    async def open(
        self,
        branch: str,
        title: str,
        body: str = "",
        *,
        by: str = WRITER,
        repository: str = REPOSITORY,
    ) -> Opened:
        async with self.world.lock:
            return self._seen(await self.world.open(repository, branch, "main", title, body, by))

    async def pull_requests(self) -> list[Opened]:
        async with self.world.lock:
            return [self._seen(pull) for pull in self.world.pulls.values()]

    async def comment(
        self, number: int, text: str, *, by: str = WRITER, on_issue: bool = False
    ) -> None:
        self.world.comment((self.world.issues if on_issue else self.world.pulls)[number], text, by)

    async def review(
        self,
        number: int,
        text: str = "",
        *,
        by: str = WRITER,
        verdict: Verdict = "none",
        comments: Sequence[tuple[str, int, str]] = (),
    ) -> None:
        async with self.world.lock:
            pull = self.world.pulls[number]
            review = self.world.submit(pull, text, by, verdict)
            for file, line, words in comments:
                (await self.world.remark(pull, file, line, words, by)).review = review.id

    async def said(self, number: int) -> list[Said]:
        async with self.world.lock:
            pull = self.world.pulls[number]
            said = {r.id: Said(by=r.by, text=r.text) for r in pull.reviews if r.text}
            for note in pull.notes:
                said[note.id] = Said(by=note.by, text=note.text, file=note.file, line=note.line)
            return [said[key] for key in sorted(said)]

    async def check(
        self, commit: str, name: str, state: Literal["pending", "passed", "failed"], log: str = ""
    ) -> None:
        self.world.report(commit, name, state, log)

    async def merge(self, number: int, method: str = "merge", message: str | None = None) -> None:
        async with self.world.lock:
            await self.world.merge(self.world.pulls[number], method, message, WRITER)

    async def close(self, number: int) -> None:
        async with self.world.lock:
            self.world.close(self.world.pulls[number])

    def _seen(self, pull: Pull) -> Opened:
        return Opened(
            number=pull.number,
            url=self.link(pull),
            title=pull.title,
            body=pull.body,
            state=pull.state,
            is_draft=pull.is_draft,
            repository=pull.repository,
            branch=pull.branch,
            commit=pull.commit,
            target=pull.target,
        )
