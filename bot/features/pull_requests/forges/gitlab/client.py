"""One project on a GitLab."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from bot.config.forge_addresses import web_url_of
from bot.config.forges import ForgeConfig
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound, Unavailable
from bot.features.pull_requests.forges.gitlab import discussions, parsing
from bot.features.pull_requests.forges.gitlab.parsing import project_path
from bot.features.pull_requests.forges.gitlab.pipelines import Pipelines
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

DEVELOPER = 30
"""The lowest access level that may push."""

_VERSION_KEYS = "sha", "updated_at", "user_notes_count", "detailed_merge_status"
"""GitLab moves `updated_at` at most once a minute for notes, so the others are needed too."""
_OBSTACLES = {
    "not_approved": "it lacks an approval",
    "requested_changes": "a reviewer has asked for changes",
    "ci_must_pass": "its pipeline must pass",
    "ci_still_running": "its pipeline is still running",
    "discussions_not_resolved": "it has unresolved threads",
    "draft_status": "it is a draft",
    "conflict": "it has a conflict with its target",
    "need_rebase": "it must be rebased",
    "not_open": "it is not open",
}


class GitLab:
    def __init__(
        self, repository: Repository, settings: ForgeConfig, token: str, network: Network
    ) -> None:
        self.repository = repository
        self._token = token
        self._site = web_url_of(repository.api_url)
        self._api = Api(repository.api_url, network, f"Bearer {token}")
        self._project = project_path(repository.name)
        self._requests = f"{self._project}/merge_requests"
        self._pipelines = Pipelines(self._api, repository.name, f"{self._site}/{repository.name}")
        self._login = ""

    async def close(self) -> None:
        await self._api.close()

    async def login(self) -> str:
        self._login = self._login or (await self._api.get("/user"))["username"]
        return self._login

    async def git_login(self) -> GitLogin:
        return GitLogin(f"{self._site}/", "oauth2", self._token)

    async def clone_url(self, repository: str) -> str:
        return f"{self._site}/{quote(repository)}.git"

    async def can_write(self, login: str) -> bool:
        for user in await self._api.get("/users", {"username": login}):
            with suppress(NotFound):  # `all` includes those who are members through a group.
                member = await self._api.get(f"{self._project}/members/all/{user['id']}")
                is_blocked = member.get("state") == "blocked"
                return int(member["access_level"]) >= DEVELOPER and not is_blocked
        return False

    async def versions(self) -> dict[int, str]:
        requests = await self._api.pages(self._requests, {"state": "opened", "sort": "asc"})
        return {it["iid"]: " ".join(str(it.get(key)) for key in _VERSION_KEYS) for it in requests}

    async def find(self, head: Head) -> PullRequest | None:
        if not (requests := await self._api.pages(self._requests, {"source_branch": head.branch})):
            return None
        source = await self._id_of(head.repository)
        ranks = [
            (request["state"] in ("opened", "locked"), request["iid"])
            for request in requests
            if request["source_project_id"] == source
        ]
        return await self.pull_request(max(ranks)[1]) if ranks else None

    async def pull_request(self, number: int) -> PullRequest:
        return await self._parsed(await self._api.get(f"{self._requests}/{number}"))

    async def checks(self, commit: str) -> list[Check]:
        return await self._pipelines.checks(commit)

    async def log(self, check: Check) -> str:
        return await self._pipelines.log(check)

    async def reviews(self, number: int) -> list[Review]:
        path = f"{self._requests}/{number}"
        return await discussions.of_merge_request(self._api, self._project, path)

    async def issue(self, number: int) -> tuple[Issue, list[Review]]:
        issue = await self._api.get(path := f"{self._project}/issues/{number}")
        return parsing.issue(issue), await discussions.of_issue(self._api, path)

    async def create(self, proposal: Proposal) -> PullRequest:
        body = {
            "source_branch": proposal.head.branch,
            "target_branch": proposal.target,
            "target_project_id": await self._id_of(self.repository.name),
            "title": parsing.title(proposal.title, is_draft=proposal.is_draft),
            "description": proposal.body,
        }
        path = f"{project_path(proposal.head.repository)}/merge_requests"
        return await self._parsed(await self._api.send("POST", path, body))

    async def edit(self, number: int, *, title: str | None, is_draft: bool | None) -> PullRequest:
        request = await self._api.get(path := f"{self._requests}/{number}")
        is_draft = parsing.is_draft(request) if is_draft is None else is_draft
        body = {"title": parsing.title(title or request["title"], is_draft=is_draft)}
        return await self._parsed(await self._api.send("PUT", path, body))

    async def reply(self, number: int, thread: str | None, text: str) -> None:
        below = f"/discussions/{quote(thread, safe='')}" if thread else ""
        await self._api.send("POST", f"{self._requests}/{number}{below}/notes", {"body": text})

    async def review(self, number: int, commit: str, text: str, remarks: Sequence[Remark]) -> None:
        """The text goes last, since it is the sign that the whole review has been posted."""
        if remarks:
            path, us = f"{self._requests}/{number}", await self.login()
            await discussions.post_remarks(self._api, self._project, path, commit, remarks, by=us)
        if text:
            await self.reply(number, None, text)

    async def merge(self, number: int, commit: str, method: str | None) -> None:
        """Only the project's settings decide between a merge commit and a fast-forward."""
        if (await self._api.get(self._project)).get("merge_trains_enabled"):
            raise ForgeError("This project has a merge train, so merge it on GitLab.")
        path = f"{self._requests}/{number}"
        body = {"sha": commit} | ({"squash": method == "squash"} if method else {})
        try:
            await self._api.send("PUT", f"{path}/merge", body)
        except NoAccess:
            raise NoAccess("The token's account may not merge into this branch.") from None
        except Rejected as refusal:  # It says no more than "Method Not Allowed".
            if refusal.status not in (405, 406, 422):
                raise
            raise _why_not(await self._api.get(path)) or refusal from None

    async def delete_branch(self, head: Head) -> None:
        path = f"{project_path(head.repository)}/repository/branches/{quote(head.branch, safe='')}"
        with suppress(NotFound):
            await self._api.send("DELETE", path)

    async def _id_of(self, project: str) -> int:
        return int((await self._api.get(project_path(project)))["id"])

    async def _parsed(self, request: Any) -> PullRequest:
        self._pipelines.remember(request)
        source, name = request.get("source_project_id"), ""
        if source == request["target_project_id"]:
            name = self.repository.name
        elif source:
            with suppress(NotFound):
                name = (await self._api.get(project_path(source)))["path_with_namespace"]
        return parsing.pull_request(request, name)


def _why_not(request: Any) -> Exception | None:
    status, mergeability = parsing.merge_status(request), parsing.mergeability(request)
    if mergeability == "unknown" and request["state"] in ("opened", "locked"):
        return Unavailable("GitLab is still checking whether this can be merged.", after=2)
    if mergeability == "clean":
        return None
    return ForgeError(f"GitLab will not merge this: {_OBSTACLES.get(status, status)}.")
