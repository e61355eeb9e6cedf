"""What a simulated forge holds, and the rules that all forges share."""

import asyncio
import itertools
import re
import time
from dataclasses import dataclass, field
from typing import Literal

from bot.testing.forges.hosting import GitError, GitHosting
from bot.testing.forges.stage import BOT, FORK, REPOSITORY, WRITER

Verdict = Literal["approved", "changes_requested", "none"]
Obstacle = Literal["closed", "conflict", "draft", "approvals", "checks"]


@dataclass(kw_only=True)
class Note:
    """A comment in the conversation, or with a `file` on a line of the diff."""

    id: int
    by: str
    text: str
    at: float = field(default_factory=lambda: time.time())
    file: str = ""
    line: int = 0
    hunk: str = ""
    commit: str = ""
    review: int | None = None
    reply_to: int | None = None


@dataclass(kw_only=True)
class Submission:
    """A review. Its comments are the notes that name it."""

    id: int
    by: str
    text: str
    verdict: Verdict
    commit: str
    at: float = field(default_factory=lambda: time.time())
    state: Literal["submitted", "pending", "dismissed"] = "submitted"


@dataclass(kw_only=True)
class Ticket:
    """An issue."""

    number: int
    title: str
    body: str
    by: str
    created: float = field(default_factory=lambda: time.time())
    updated: float = field(default_factory=lambda: time.time())
    notes: list[Note] = field(default_factory=list)

    def touch(self) -> None:
        self.updated = time.time()


@dataclass(kw_only=True)
class Pull(Ticket):
    repository: str
    branch: str
    target: str
    commit: str = ""
    base: str = ""
    """The target's commit, as of the last time that the pull request was open."""
    is_draft: bool = False
    state: Literal["open", "merged", "closed"] = "open"
    merge_commit: str = ""
    merged_by: str = ""
    reviews: list[Submission] = field(default_factory=list)


@dataclass(kw_only=True)
class Run:
    """One run of a check."""

    id: int
    commit: str
    name: str
    state: str
    log: str = ""


@dataclass(frozen=True, kw_only=True)
class Push:
    """A branch has moved. `before` is empty for a new branch, and `after` for a deleted one."""

    by: str
    repository: str
    branch: str
    before: str
    after: str


class World:
    def __init__(self, hosting: GitHosting, pull_ref: str) -> None:
        """`pull_ref` has `{}` in place of a pull request's number."""
        self.hosting = hosting
        self.pull_ref = pull_ref
        self.lock = asyncio.Lock()
        """Held by whoever reads or changes anything here."""
        self.branches: dict[str, dict[str, str]] = {}
        self.writers = {REPOSITORY: {BOT, WRITER}, FORK: {BOT, WRITER}}
        self.issues: dict[int, Ticket] = {}
        self.pulls: dict[int, Pull] = {}
        self.runs: dict[str, list[Run]] = {}
        """By commit, oldest first."""
        self.pushes: list[Push] = []
        """All but the forge's own merges."""
        self.required_approvals = 0
        self.required_checks: tuple[str, ...] = ()
        self.merge_methods = {"merge", "squash", "rebase"}
        self.ids = itertools.count(1001)
        self.numbers = itertools.count(1)
        self._conflicts: dict[tuple[str, str], bool] = {}

    async def create(self, repository: str, *, fork_of: str | None = None) -> None:
        await self.hosting.create(repository, fork_of=fork_of)
        if not fork_of:
            await self.hosting.commit(repository, "main", None, {"README.md": "# App\n"}, WRITER)
        self.branches[repository] = await self.hosting.branches(repository)

    async def notice_push(self, repository: str, by: str | None) -> None:
        """Bring the pull requests up to date with the branches."""
        old = self.branches[repository]
        new = self.branches[repository] = await self.hosting.branches(repository)
        for branch in sorted(old | new):
            before, after = old.get(branch, ""), new.get(branch, "")
            if by and before != after:
                self.pushes.append(
                    Push(by=by, repository=repository, branch=branch, before=before, after=after)
                )
        for pull in self.pulls.values():
            if pull.state == "open":
                await self._follow(pull)

    async def open(
        self, repository: str, branch: str, target: str, title: str, body: str, by: str
    ) -> Pull:
        number = next(self.numbers)
        pull = Pull(
            number=number,
            title=title,
            body=body,
            by=by,
            repository=repository,
            branch=branch,
            target=target,
        )
        await self._follow(pull)
        self.pulls[number] = pull
        return pull

    def open_from(self, repository: str, branch: str, target: str) -> Pull | None:
        wanted = "open", repository, branch, target
        pulls = self.pulls.values()
        return next(
            (p for p in pulls if (p.state, p.repository, p.branch, p.target) == wanted), None
        )

    def comment(self, ticket: Ticket, text: str, by: str) -> Note:
        ticket.notes.append(note := Note(id=next(self.ids), by=by, text=text))
        ticket.touch()
        return note

    def submit(self, pull: Pull, text: str, by: str, verdict: Verdict = "none") -> Submission:
        review = Submission(
            id=next(self.ids), by=by, text=text, verdict=verdict, commit=pull.commit
        )
        pull.reviews.append(review)
        pull.touch()
        return review

    async def remark(self, pull: Pull, file: str, line: int, text: str, by: str) -> Note:
        note = self.comment(pull, text, by)
        note.file, note.line, note.commit = file, line, pull.commit
        note.hunk = await self.hunk(pull, file, line)
        return note

    def reply(self, pull: Pull, first: Note, text: str, by: str) -> Note:
        note = self.comment(pull, text, by)
        note.file, note.line, note.commit = first.file, first.line, first.commit
        note.hunk, note.reply_to = first.hunk, first.id
        return note

    async def hunk(self, pull: Pull, file: str, line: int, commit: str | None = None) -> str:
        """The diff's hunk down to this line of the new file. Empty if the diff lacks the line."""
        span = f"{pull.base}...{commit or pull.commit}"
        hunk: list[str] = []
        at = 0
        for text in (await self.hosting.git(REPOSITORY, "diff", span, "--", file)).splitlines():
            if start := re.match(r"@@ -\S+ \+(\d+)", text):
                hunk, at = [text], int(start[1]) - 1
            elif hunk:
                hunk.append(text)
                if text[:1] in " +" and (at := at + 1) == line:
                    return "\n".join(hunk)
        return ""

    def report(self, commit: str, name: str, state: str, log: str = "") -> Run:
        """End the check's pending run, or start another."""
        run = self.latest_runs(commit).get(name)
        if not run or run.state != "pending":
            run = Run(id=next(self.ids), commit=commit, name=name, state=state)
            self.runs.setdefault(commit, []).append(run)
        run.state, run.log = state, log
        return run

    def latest_runs(self, commit: str) -> dict[str, Run]:
        return {run.name: run for run in self.runs.get(commit, ())}

    async def obstacle(self, pull: Pull) -> Obstacle | None:
        """What keeps a pull request from being merged."""
        if pull.state != "open":
            return "closed"
        if (pair := (pull.base, pull.commit)) not in self._conflicts:
            merges = await self.hosting.succeeds(REPOSITORY, "merge-tree", "--write-tree", *pair)
            self._conflicts[pair] = not merges
        if self._conflicts[pair]:
            return "conflict"
        if pull.is_draft:
            return "draft"
        return self._protection(pull) if pull.target == "main" else None

    async def merge(self, pull: Pull, method: str, message: str | None, by: str) -> None:
        """Raises `GitError` for a conflict. It is the caller who heeds the protection."""
        if pull.state != "open":
            raise GitError(f"#{pull.number} is {pull.state}")
        if message is None and method == "squash":
            form, span = "--format=* %B", f"{pull.base}..{pull.commit}"
            commits = await self.hosting.git(REPOSITORY, "log", "--reverse", form, span)
            message = f"{pull.title} (#{pull.number})\n\n{commits}"
        message = message or f"Merge pull request #{pull.number} from {pull.branch}\n\n{pull.title}"
        await self.hosting.merge(REPOSITORY, pull.target, pull.commit, method, message, by)
        pull.state, pull.merged_by = "merged", by
        pull.touch()
        await self.notice_push(REPOSITORY, None)
        pull.merge_commit = self.branches[REPOSITORY][pull.target]

    def close(self, pull: Pull) -> None:
        pull.state = "closed"
        pull.touch()

    async def delete_branch(self, repository: str, branch: str, by: str) -> None:
        await self.hosting.git(repository, "update-ref", "-d", f"refs/heads/{branch}")
        await self.notice_push(repository, by)

    def _protection(self, pull: Pull) -> Obstacle | None:
        verdicts = {
            review.by: review.verdict
            for review in pull.reviews
            if review.state == "submitted" and review.verdict != "none"
        }
        counted = [verdicts[by] for by in verdicts if by in self.writers[REPOSITORY]]
        needed = self.required_approvals
        if needed and (len(counted) < needed or "changes_requested" in counted):
            return "approvals"
        passed = {
            run.name for run in self.latest_runs(pull.commit).values() if run.state == "passed"
        }
        return None if passed.issuperset(self.required_checks) else "checks"

    async def _follow(self, pull: Pull) -> None:
        tip = self.branches[pull.repository].get(pull.branch)
        pull.base = self.branches[REPOSITORY].get(pull.target, pull.base)
        if tip is None:
            self.close(pull)
        elif tip != pull.commit:
            source, ref = self.hosting.path(pull.repository), self.pull_ref.format(pull.number)
            await self.hosting.git(REPOSITORY, "fetch", source, f"+{tip}:{ref}")
            pull.commit = tip
            pull.touch()
