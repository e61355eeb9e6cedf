"""One repository on GitHub, through its REST API."""

import asyncio
import itertools
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from yarl import URL

from bot.config.forges import ForgeConfig
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound, Unavailable
from bot.features.pull_requests.forges.github import parsing
from bot.features.pull_requests.forges.github.checks import Checks
from bot.features.pull_requests.forges.github.credentials import HEADERS, Installation
from bot.features.pull_requests.forges.github.parsing import Json
from bot.features.pull_requests.forges.http import Api, Rejected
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

TRIAL_MERGE_WAITS = 0.2, 1, 2, 4
"""Seconds between looks at a pull request whose mergeability GitHub is still working out."""

_METHODS = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}


class GitHub:
    def __init__(
        self, repository: Repository, settings: ForgeConfig, token: str | None, network: Network
    ) -> None:
        self.repository = repository
        self._given_token = token
        self._app = Installation(repository, settings.app, network) if settings.app else None
        self._api, self._graphql = (
            Api(
                url,
                network,
                self._authorization,
                headers=HEADERS,
                forget_token=self._app.forget_token if self._app else None,
            )
            for url in (repository.api_url, repository.api_url.removesuffix("/v3"))
        )
        self._repo = f"/repos/{quote(repository.name)}"
        self._checks = Checks(self._api, self._repo)
        self._login = ""
        self._polls = itertools.count()

    async def close(self) -> None:
        await self._api.close()
        await self._graphql.close()
        if self._app:
            await self._app.close()

    async def login(self) -> str:
        if not self._login:
            app = self._app
            self._login = await app.login() if app else (await self._api.get("/user"))["login"]
        return self._login

    async def git_login(self) -> GitLogin:
        site = self._site()
        with suppress(NotFound):
            named = URL(await self.clone_url(self.repository.name))
            site = named.origin() if named.scheme in ("http", "https") else site
        return GitLogin(f"{site}/", "x-access-token", await self._token())

    async def clone_url(self, repository: str) -> str:
        data = await self._api.get(f"/repos/{quote(repository)}")
        return data.get("clone_url") or f"{self._site()}/{repository}.git"

    async def can_write(self, login: str) -> bool:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        try:
            return (await self._api.get(path))["permission"] in ("admin", "maintain", "write")
        except NotFound:
            return False
        except NoAccess as error:
            if "push access" not in str(error):
                raise
            # An account that works from a fork may not ask. Only the owner is certain then.
            return login.lower() == self.repository.name.partition("/")[0].lower()

    async def versions(self) -> dict[int, str]:
        # Oldest first, so that a new pull request changes only the last page.
        query = {"state": "open", "sort": "created", "direction": "asc"}
        pulls, poll = await self._api.pages(f"{self._repo}/pulls", query), next(self._polls)
        versions = {}
        for data in pulls:
            # GitHub counts whole seconds, so a change that is this new may hide another.
            is_new = abs(self._api.answered_at - parsing.time_of(data.get("updated_at"))) <= 1
            is_vague = is_new or not data.get("updated_at")
            parts = data.get("updated_at"), data["head"]["sha"], poll if is_vague else ""
            versions[data["number"]] = " ".join(map(str, parts))
        return versions

    async def find(self, head: Head) -> PullRequest | None:
        query = {"state": "all", "head": _label(head)}
        wanted = head.repository.lower(), head.branch
        matches = [
            (data["state"] == "open", data["number"])
            for data in await self._api.pages(f"{self._repo}/pulls", query)
            for source in [parsing.head(data, self.repository.name)]
            if (source.repository.lower(), source.branch) == wanted
        ]
        return await self.pull_request(max(matches)[1]) if matches else None

    async def pull_request(self, number: int) -> PullRequest:
        return self._parse(await self._api.get(f"{self._repo}/pulls/{number}"))

    async def checks(self, commit: str) -> list[Check]:
        return await self._checks.of(commit)

    async def log(self, check: Check) -> str:
        return await self._checks.log(check)

    async def reviews(self, number: int) -> list[Review]:
        submitted = await self._list(f"/pulls/{number}/reviews")
        on_lines = await self._list(f"/pulls/{number}/comments")
        known = {None, *(review["id"] for review in submitted)}
        if any(comment.get("pull_request_review_id") not in known for comment in on_lines):
            # A review came between the two requests, and must not be seen without its text.
            submitted = await self._list(f"/pulls/{number}/reviews")
            on_lines = await self._list(f"/pulls/{number}/comments")
        everything = [*parsing.reviews(submitted, on_lines), *await self._conversation(number)]
        return sorted(everything, key=lambda review: review.at)

    async def issue(self, number: int) -> tuple[Issue, list[Review]]:
        issue = parsing.issue(await self._api.get(f"{self._repo}/issues/{number}"))
        return issue, await self._conversation(number)

    async def create(self, proposal: Proposal) -> PullRequest:
        head = proposal.head
        body = {
            "title": proposal.title,
            "body": proposal.body,
            "head": head.branch,
            "base": proposal.target,
            "draft": proposal.is_draft,
        }
        if head.repository.lower() != self.repository.name.lower():
            body |= {"head": _label(head), "head_repo": head.repository}
        return self._parse(await self._api.send("POST", f"{self._repo}/pulls", body))

    async def edit(self, number: int, *, title: str | None, is_draft: bool | None) -> PullRequest:
        path = f"{self._repo}/pulls/{number}"
        if title is None:
            data = await self._api.get(path)
        else:
            data = await self._api.send("PATCH", path, {"title": title})
        if is_draft is not None and is_draft != bool(data.get("draft")):
            await self._set_draft(data["node_id"], is_draft)
            data["draft"] = is_draft
        return self._parse(data)

    async def reply(self, number: int, thread: str | None, text: str) -> None:
        path = f"issues/{number}/comments"
        if thread:
            path = f"pulls/{number}/comments/{quote(thread, safe='')}/replies"
        await self._api.send("POST", f"{self._repo}/{path}", {"body": text})

    async def review(self, number: int, commit: str, text: str, remarks: Sequence[Remark]) -> None:
        comments = [
            {"path": remark.file, "line": remark.line, "side": "RIGHT", "body": remark.text}
            for remark in remarks
        ]
        body = {"commit_id": commit, "event": "COMMENT", "body": text, "comments": comments}
        await self._api.send("POST", f"{self._repo}/pulls/{number}/reviews", body)

    async def merge(self, number: int, commit: str, method: str | None) -> None:
        # GitHub lets an administrator's token through the protection without being asked to.
        pull = await self._after_trial_merge(number)
        if pull.state == "merged" and pull.commit == commit:
            return
        if pull.mergeability == "blocked":
            raise ForgeError(f"The protection of {pull.target} does not allow this merge yet.")
        if not method:
            allowed = await self._api.get(self._repo)
            method = next((name for name, key in _METHODS.items() if allowed.get(key)), "merge")
        body = {"sha": commit, "merge_method": method}
        await self._api.send("PUT", f"{self._repo}/pulls/{number}/merge", body)

    async def delete_branch(self, head: Head) -> None:
        path = f"/repos/{quote(head.repository)}/git/refs/heads/{quote(head.branch)}"
        try:
            await self._api.send("DELETE", path)
        except Rejected as error:
            if "does not exist" not in str(error):
                raise

    async def _token(self) -> str:
        if token := await self._app.token() if self._app else self._given_token:
            return token
        raise NoAccess("The workspace's `forge` has neither a `token` nor an `app`.")

    async def _authorization(self) -> str:
        return f"Bearer {await self._token()}"

    def _site(self) -> URL:
        """The API of github.com and of NAME.ghe.com has a host of its own."""
        api = URL(self.repository.api_url)
        host = api.host or ""
        return api.origin().with_host(host if api.path != "/" else host.removeprefix("api."))

    def _parse(self, data: Json) -> PullRequest:
        return parsing.pull_request(data, self.repository.name)

    async def _list(self, path: str) -> list[Json]:
        try:
            return await self._api.pages(self._repo + path)
        except NotFound:
            return []

    async def _conversation(self, number: int) -> list[Review]:
        return list(map(parsing.lone_comment, await self._list(f"/issues/{number}/comments")))

    async def _after_trial_merge(self, number: int) -> PullRequest:
        for wait in (0, *TRIAL_MERGE_WAITS):
            await asyncio.sleep(wait)
            pull = await self.pull_request(number)
            if pull.state != "open" or pull.mergeability != "unknown":
                return pull
        raise Unavailable("GitHub is still working out whether this can be merged.")

    async def _set_draft(self, node: str, is_draft: bool) -> None:
        """REST has no way to do this."""
        name = "convertPullRequestToDraft" if is_draft else "markPullRequestReadyForReview"
        query = (
            f"mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        )
        body = {"query": query, "variables": {"id": node}}
        for error in (await self._graphql.send("POST", "/graphql", body)).get("errors") or ():
            kinds = {"RATE_LIMITED": Unavailable, "FORBIDDEN": NoAccess}
            raise kinds.get(error.get("type"), ForgeError)(error["message"])


def _label(head: Head) -> str:
    return f"{head.repository.partition('/')[0]}:{head.branch}"
