"""One repository on a Gitea."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from bot.config.forges import ForgeConfig
from bot.features.pull_requests.forges.errors import ForgeError, NotFound, Unavailable
from bot.features.pull_requests.forges.gitea import checks, parsing, permissions, reviews
from bot.features.pull_requests.forges.gitea.api import PREFIX, GiteaApi, repo_path
from bot.features.pull_requests.forges.gitea.mergeability import CHECK_SECONDS, Conflicts
from bot.features.pull_requests.forges.http import Rejected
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
from connectors.network import Network

CLOSED_PAGES = 4
"""Gitea cannot search by branch, so `find` reads only so many of the latest closed ones."""
_OPEN = {"state": "open", "sort": "oldest"}
_CLOSED = {"state": "closed", "sort": "recentupdate"}
_NOT_MERGEABLE = "Please try again later"
"""Gitea's answer both to a conflict, and while it still tests the merge."""
_ALLOWED_BY = {
    "merge": "allow_merge_commits",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}


class Gitea:
    def __init__(
        self, repository: Repository, settings: ForgeConfig, token: str, network: Network
    ) -> None:
        self.repository = repository
        self._token = token
        self._api = GiteaApi(repository, token, network)
        self._pulls = f"{self._api.repo}/pulls"
        self._conflicts = Conflicts(self._api)
        self._login = ""

    async def close(self) -> None:
        await self._api.close()

    async def login(self) -> str:
        self._login = self._login or (await self._api.get(f"{PREFIX}/user"))["login"]
        return self._login

    async def git_login(self) -> GitLogin:
        """Gitea knows the account from its token, and ignores the name."""
        return GitLogin(f"{self._api.site}/", "crewline", self._token)

    async def clone_url(self, repository: str) -> str:
        return f"{self._api.site}/{quote(repository)}.git"

    async def can_write(self, login: str) -> bool:
        return await permissions.can_write(self._api, login)

    async def versions(self) -> dict[int, str]:
        pulls = await self._api.pages(self._pulls, _OPEN)
        return {pull["number"]: _version(pull, self._api.answered_at) for pull in pulls}

    async def find(self, head: Head) -> PullRequest | None:
        for query, most in ((_OPEN, None), (_CLOSED, CLOSED_PAGES)):
            pulls = await self._api.pages(self._pulls, query, most=most)
            if numbers := [pull["number"] for pull in pulls if _is_from(pull, head)]:
                return await self.pull_request(max(numbers))
        return None

    async def pull_request(self, number: int) -> PullRequest:
        pull = await self._api.get(f"{self._pulls}/{number}")
        found = parsing.pull_request(pull)
        if found.state != "open":
            return found
        return replace(found, mergeability=await self._conflicts.mergeability(pull))

    async def checks(self, commit: str) -> list[Check]:
        return await checks.latest(self._api, commit)

    async def log(self, check: Check) -> str:
        return await checks.log(self._api, check)

    async def reviews(self, number: int) -> list[Review]:
        return await reviews.submitted(self._api, number)

    async def issue(self, number: int) -> tuple[Issue, list[Review]]:
        issue = parsing.issue(await self._api.get(f"{self._api.repo}/issues/{number}"))
        return issue, await reviews.conversation(self._api, number)

    async def create(self, proposal: Proposal) -> PullRequest:
        head = proposal.head
        is_fork = head.repository.lower() != self.repository.name.lower()
        body = {
            "head": f"{head.repository.partition('/')[0]}:" * is_fork + head.branch,
            "base": proposal.target,
            "title": parsing.title(proposal.title, is_draft=proposal.is_draft),
            "body": proposal.body,
        }
        return parsing.pull_request(await self._api.send("POST", self._pulls, body))

    async def edit(self, number: int, *, title: str | None, is_draft: bool | None) -> PullRequest:
        pull = await self._api.get(path := f"{self._pulls}/{number}")
        is_draft = parsing.is_draft(pull) if is_draft is None else is_draft
        title = parsing.title(title or pull["title"], is_draft=is_draft)
        await self._api.send("PATCH", path, {"title": title})
        return await self.pull_request(number)

    async def reply(self, number: int, thread: str | None, text: str) -> None:
        if thread is None:
            path, body = f"{self._api.repo}/issues/{number}/comments", {"body": text}
        else:
            path, body = f"{self._pulls}/{number}/reviews", reviews.reply_below(thread, text)
        await self._api.send("POST", path, body)

    async def review(self, number: int, commit: str, text: str, remarks: Sequence[Remark]) -> None:
        comments = [
            {"path": remark.file, "new_position": remark.line, "body": remark.text}
            for remark in remarks
        ]
        body = {"event": "COMMENT", "commit_id": commit, "body": text, "comments": comments}
        await self._api.send("POST", f"{self._pulls}/{number}/reviews", body)

    async def merge(self, number: int, commit: str, method: str | None) -> None:
        body = {"Do": method or await self._usual_method(), "head_commit_id": commit}
        if body["Do"] == "squash":
            body["MergeMessageField"] = await self._co_authors(number)
        try:
            await self._api.send("POST", f"{self._pulls}/{number}/merge", body)
        except Rejected as refusal:
            if str(refusal) != _NOT_MERGEABLE:
                raise
            if (await self.pull_request(number)).mergeability == "conflict":
                raise ForgeError("The pull request has a conflict with its target.") from None
            raise Unavailable("Gitea is still testing the merge.", after=CHECK_SECONDS) from None

    async def delete_branch(self, head: Head) -> None:
        path = f"{repo_path(head.repository)}/branches/{quote(head.branch)}"
        with suppress(NotFound):
            await self._api.send("DELETE", path)

    async def _co_authors(self, number: int) -> str:
        """Gitea makes our account the author of a squashed commit, so trailers name the people."""
        query = {"verification": "false", "files": "false"}
        commits = await self._api.pages(f"{self._pulls}/{number}/commits", query)
        authors = (commit["commit"]["author"] for commit in reversed(commits))
        trailers = (f"Co-authored-by: {author['name']} <{author['email']}>" for author in authors)
        return "\n".join(dict.fromkeys(trailers))

    async def _usual_method(self) -> str:
        settings = await self._api.get(self._api.repo)
        usual = str(settings.get("default_merge_style") or "merge")
        allowed = [method for method, key in _ALLOWED_BY.items() if settings.get(key)]
        return usual if usual in allowed or not allowed else allowed[0]


def _is_from(pull: Any, head: Head) -> bool:
    source = parsing.head(pull)
    return (source.repository.lower(), source.branch) == (head.repository.lower(), head.branch)


def _version(pull: Any, now: float) -> str:
    """One change can hide another in the same second, so it changes again once that has passed."""
    is_new = now - parsing.time_of(pull["updated_at"]) <= 1
    keys = "updated_at", "comments", "review_comments", "mergeable"
    return " ".join(map(str, (pull["head"]["sha"], *map(pull.get, keys), is_new)))
