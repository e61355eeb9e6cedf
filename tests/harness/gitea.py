"""A real Gitea as a `ForgeStage`. A test worker has one server, and a test its own repository."""

import asyncio
import base64
import contextlib
import os

import aiohttp
import pytest

from bot.testing.forges.stage import BOT, FORK, READER, REPOSITORY, WRITER, Opened, Said
from tests.harness.gitea_server import ADMIN, GiteaServer

ORGANISATION, NAME = REPOSITORY.split("/")
REPO = f"/repos/{REPOSITORY}"
BOT_SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]
"""Those that the manual asks for."""
EVENTS = {"approved": "APPROVED", "changes_requested": "REQUEST_CHANGES", "none": "COMMENT"}
STATES = {"pending": "pending", "passed": "success", "failed": "failure"}


@pytest.fixture(scope="session")
def gitea_server():
    with GiteaServer() as server:
        yield server


@pytest.fixture
async def gitea(gitea_server):
    async with aiohttp.ClientSession() as session:
        stage = GiteaStage(gitea_server, session)
        await stage.reset()
        yield stage


class GiteaStage:
    """The bot's account is a plain collaborator, on a repository of an organisation."""

    def __init__(self, server, session):
        self.server, self.session = server, session

    @property
    def config(self):
        return {
            "kind": "gitea",
            "repository": REPOSITORY,
            "api_url": f"{self.server.url}/api/v1",
            "token": self.server.tokens[BOT],
            "poll_every": 0.3,
        }

    async def call(self, method, path, body=None, *, by=ADMIN, may_fail_with=()):
        url = f"{self.server.url}/api/v1{path}"
        login = base64.b64encode(f"{by}:{self.server.password}".encode()).decode()
        headers = {"Authorization": f"Basic {login}"}
        async with self.session.request(method, url, json=body, headers=headers) as response:
            if response.status in may_fail_with:
                return None
            assert response.ok, f"{method} {path}: {response.status} {await response.text()}"
            return await response.json(content_type=None) or {}

    async def reset(self):
        await self.call("DELETE", f"/repos/{FORK}", may_fail_with=[404])
        await self.call("DELETE", REPO, may_fail_with=[404])
        await self.call("DELETE", f"/orgs/{ORGANISATION}", may_fail_with=[404])
        await self.call("POST", "/orgs", {"username": ORGANISATION})
        repository = {"name": NAME, "auto_init": True, "readme": "Default"}
        await self.call("POST", f"/orgs/{ORGANISATION}/repos", repository)
        for login, permission in {BOT: "write", WRITER: "write", READER: "read"}.items():
            await self.sign_up(login)
            await self.call("PUT", f"{REPO}/collaborators/{login}", {"permission": permission})

    async def sign_up(self, login):
        if login not in self.server.tokens:
            account = {"username": login, "email": f"{login}@example.com"}
            account |= {"password": self.server.password, "must_change_password": False}
            await self.call("POST", "/admin/users", account)
            wish = {"name": "tests", "scopes": BOT_SCOPES}
            token = await self.call("POST", f"/users/{login}/tokens", wish, by=login)
            self.server.tokens[login] = token["sha1"]

    def clone_url(self, repository=REPOSITORY, *, by=None):
        login = f"{by}:{self.server.tokens[by]}@" if by else ""
        return f"{self.server.url}/{repository}.git".replace("://", f"://{login}")

    async def clone(self, folder):
        arguments = "clone", "--quiet", self.clone_url(), folder
        git = await asyncio.create_subprocess_exec("git", *arguments, env={"PATH": os.defpath})
        assert not await git.wait()
        return folder

    async def push(self, branch, files, *, by=WRITER, repository=REPOSITORY):
        path = f"/repos/{repository}/contents"
        start = branch if branch in await self.branches(repository) else "main"
        changes = []
        for name, text in files.items():
            old = await self.call("GET", f"{path}/{name}?ref={start}", may_fail_with=[404])
            change = {"operation": "update", "sha": old["sha"]} if old else {"operation": "create"}
            changes.append(
                {"path": name, "content": base64.b64encode(text.encode()).decode(), **change}
            )
        commit = {"branch": start, "new_branch": branch, "files": changes}
        return (await self.call("POST", path, commit, by=by))["commit"]["sha"]

    async def branches(self, repository=REPOSITORY):
        refs = await self.call("GET", f"/repos/{repository}/git/refs/heads")
        return {ref["ref"].removeprefix("refs/heads/"): ref["object"]["sha"] for ref in refs}

    async def fork(self):
        await self.call("POST", f"{REPO}/forks", {}, by=BOT)
        await self.call("PUT", f"/repos/{FORK}/collaborators/{WRITER}", {"permission": "write"})

    async def protect(self, *, approvals=0, checks=()):
        rule = {"rule_name": "main", "enable_push": True, "required_approvals": approvals}
        rule |= {"enable_status_check": bool(checks), "status_check_contexts": list(checks)}
        await self.call("POST", f"{REPO}/branch_protections", rule)

    async def open_issue(self, title, body, *, by=READER):
        issue = await self.call("POST", f"{REPO}/issues", {"title": title, "body": body}, by=by)
        return issue["number"], issue["html_url"]

    async def open(self, branch, title, body="", *, by=WRITER, repository=REPOSITORY):
        head = branch if repository == REPOSITORY else f"{repository.split('/')[0]}:{branch}"
        proposal = {"head": head, "base": "main", "title": title, "body": body}
        return _opened(await self.call("POST", f"{REPO}/pulls", proposal, by=by))

    async def pull_requests(self):
        pulls = await self._pages(f"{REPO}/pulls?state=all")
        return sorted(map(_opened, pulls), key=lambda pull: pull.number)

    async def comment(self, number, text, *, by=WRITER, on_issue=False):
        await self.call("POST", f"{REPO}/issues/{number}/comments", {"body": text}, by=by)

    async def review(self, number, text="", *, by=WRITER, verdict="none", comments=()):
        lines = [
            {"path": file, "new_position": line, "body": said} for file, line, said in comments
        ]
        pull = await self.call("GET", f"{REPO}/pulls/{number}")
        review = {"event": EVENTS[verdict], "body": text, "comments": lines}
        review["commit_id"] = pull["head"]["sha"]
        await self.call("POST", f"{REPO}/pulls/{number}/reviews", review, by=by)

    async def said(self, number):
        timeline = await self._pages(f"{REPO}/issues/{number}/timeline?")
        items = [event for event in timeline if event["type"] in ("comment", "review")]
        for review in {event["review_id"] for event in items} - {0}:
            items += await self.call("GET", f"{REPO}/pulls/{number}/reviews/{review}/comments")
        return [
            Said(
                by=item["user"]["login"],
                text=item["body"],
                file=item.get("path", ""),
                line=item.get("position", 0),
            )
            for item in sorted(items, key=lambda item: item["id"])
            if item["body"]
        ]

    async def check(self, commit, name, state, log=""):
        """A status, as an outside CI sets it. Its description is all that Gitea has of the log."""
        status = {"context": name, "state": STATES[state], "description": log}
        await self.call("POST", f"{REPO}/statuses/{commit}", status, by=WRITER)

    async def merge(self, number, method="merge", message=None):
        title, _, rest = (message or "").partition("\n")
        body = {"Do": method, "MergeTitleField": title, "MergeMessageField": rest.strip()}
        path = f"{REPO}/pulls/{number}/merge"
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(20):  # It refuses while it still tests the merge.
                while await self.call("POST", path, body, by=WRITER, may_fail_with=[405]) is None:
                    await asyncio.sleep(0.1)
                return
        await self.call("POST", path, body, by=WRITER)

    async def close(self, number):
        await self.call("PATCH", f"{REPO}/pulls/{number}", {"state": "closed"}, by=WRITER)

    async def _pages(self, path):
        items, page = [], 1
        while found := await self.call("GET", f"{path}&page={page}"):
            items, page = items + found, page + 1
        return items


def _opened(pull):
    return Opened(
        number=pull["number"],
        url=pull["html_url"],
        title=pull["title"].removeprefix("WIP: "),
        body=pull["body"],
        state="merged" if pull["merged"] else pull["state"],
        is_draft=pull["draft"],
        repository=(pull["head"]["repo"] or {}).get("full_name", ""),
        branch=pull["head"]["label"],
        commit=pull["head"]["sha"],
        target=pull["base"]["ref"],
    )
