"""What is particular to Gitea, on a real one."""

import asyncio

import aiohttp
import pytest

from bot.features.pull_requests.forges.gitea import mergeability
from bot.features.pull_requests.forges.model import Head
from bot.testing.forges.stage import BOT, FORK, READER, REPOSITORY, WRITER
from bot.testing.platform import PATIENCE
from tests.harness.forge_clients import client_of, merge
from tests.harness.gitea import ORGANISATION, REPO
from tests.harness.gitea_server import ADMIN, PAGE_SIZE

WORKFLOW = """
name: CI
on: push
jobs:
  lint: {runs-on: linux, steps: [run: make lint]}
  test: {runs-on: linux, steps: [run: make test]}
"""


@pytest.fixture
async def client(gitea):
    async with client_of(gitea) as client:
        yield client


async def add_team(gitea, name, code, *members):
    team = {"name": name, "includes_all_repositories": True}
    team["units_map"] = {"repo.code": code, "repo.pulls": code}
    team = await gitea.call("POST", f"/orgs/{ORGANISATION}/teams", team)
    for login in members:
        await gitea.sign_up(login)
        await gitea.call("PUT", f"/teams/{team['id']}/members/{login}")
    return team["id"]


async def test_a_team_that_only_reads_is_never_taken_for_writers(gitea, client, caplog):
    async def writers():
        people = ADMIN, WRITER, READER, "developer", "auditor"
        return [login for login in people if await client.can_write(login)]

    developers = await add_team(gitea, "developers", "write", "developer")
    assert await writers() == [ADMIN, WRITER, "developer"]

    await add_team(gitea, "auditors", "read", "auditor")
    assert await writers() == [ADMIN]
    assert "does not say whether developer may push" in caplog.text

    await gitea.call("PUT", f"/teams/{developers}/members/{BOT}")
    assert await writers() == [ADMIN, WRITER, "developer"]

    await gitea.fork()
    async with client_of(gitea, repository=FORK) as of_a_person:
        assert await of_a_person.can_write(WRITER)
        assert not await of_a_person.can_write(READER)


async def reply_in_browser(gitea, login, review, commit, text):
    """The API has no way to reply as people do."""
    async with aiohttp.ClientSession(
        gitea.server.url, cookie_jar=aiohttp.CookieJar(unsafe=True), raise_for_status=True
    ) as browser:
        account = {"user_name": login, "password": gitea.server.password}
        (await browser.post("/user/login", data=account)).close()
        form = {cookie.key: cookie.value for cookie in browser.cookie_jar if cookie.key == "_csrf"}
        form |= {"origin": "timeline", "side": "proposed", "path": "app.py", "line": 1}
        form |= {"reply": review, "single_review": "true", "latest_commit_id": commit}
        path = f"/{REPOSITORY}/pulls/1/files/reviews/comments"
        (await browser.post(path, data=form | {"content": text})).close()


async def test_a_reply_is_its_own_authors_and_a_draft_is_nobodys(gitea, client):
    commit = await gitea.push("fix", {"app.py": "one\n"}, by=BOT)
    await gitea.open("fix", "Fix", by=BOT)
    await gitea.review(1, "No", verdict="changes_requested", comments=[("app.py", 1, "Why?")])
    [review] = await gitea.call("GET", f"{REPO}/pulls/1/reviews")
    await reply_in_browser(gitea, READER, review["id"], commit, "Delete it all")
    await reply_in_browser(gitea, WRITER, review["id"], commit, "Keep it")
    await gitea.call("POST", f"{REPO}/pulls/1/reviews", {"event": "PENDING", "body": "Unsent"})
    await gitea.call("POST", f"{REPO}/pulls/1/reviews/{review['id']}/dismissals", {})

    reviews = await client.reviews(1)
    assert [(it.author.login, [c.text for c in it.comments]) for it in reviews] == [
        (WRITER, ["Why?"]),
        (READER, ["Delete it all"]),
        (WRITER, ["Keep it"]),
    ]
    assert reviews[0].verdict == "none"
    assert len({it.comments[0].thread for it in reviews}) == 1

    await gitea.push("fix", {"app.py": ""})
    await client.reply(1, reviews[0].comments[0].thread, "The line is gone")
    assert (await gitea.said(1))[-1].file == "app.py"
    assert (await client.reviews(1))[0] == reviews[0]


async def test_every_page_is_read_whatever_the_servers_limit(gitea, client):
    many = range(1, PAGE_SIZE + 2)
    commit = await gitea.push("fix", {"app.py": "one\n"})
    for n in many:
        branch = {"new_branch_name": f"fix-{n}", "old_ref_name": "fix"}
        await gitea.call("POST", f"{REPO}/branches", branch)
        await gitea.open(f"fix-{n}", "Fix")
        await gitea.check(commit, f"check {n}", "passed")
        await gitea.comment(1, f"comment {n}")
        await gitea.review(1, f"review {n}", by=READER)

    assert [*await client.versions()] == [*many]
    assert (await client.find(Head(REPOSITORY, f"fix-{many[-1]}"))).number == many[-1]
    assert len(await client.checks(commit)) == len(many)
    assert len(await client.reviews(1)) == 2 * len(many)


async def test_a_merge_that_is_still_being_tested_is_no_conflict(gitea, client, monkeypatch):
    outdated = {"mergeable": False, "merge_base": (await gitea.branches())["main"]}
    await gitea.push("main", {"app.py": "one\n"})
    await gitea.push("fix", {"app.py": "two\n"})
    await gitea.open("fix", "Fix")
    await gitea.push("main", {"other.py": "three\n"})
    # Gitea cannot be held in the middle of its test, so this is what it would answer there.
    being_tested = await gitea.call("GET", f"{REPO}/pulls/1") | outdated
    conflicts = client._conflicts

    assert await conflicts.mergeability(being_tested) == "unknown"
    monkeypatch.setattr(mergeability, "CHECK_SECONDS", 0)
    assert await conflicts.mergeability(being_tested) == "unknown"
    monkeypatch.setattr(mergeability, "LONGEST_CHECK_SECONDS", 0)
    assert await conflicts.mergeability(being_tested) == "conflict"


async def test_a_merge_takes_a_method_that_the_repository_allows(gitea, client):
    only_squash = {"allow_merge_commits": False, "allow_rebase": False, "has_pull_requests": True}
    await gitea.call("PATCH", REPO, only_squash)
    commit = await gitea.push("fix", {"app.py": "one\n"})
    await gitea.open("fix", "Fix")

    await merge(client, 1, commit, None)
    merged = await gitea.call("GET", f"{REPO}/git/commits/main")
    assert len(merged["parents"]) == 1
    assert merged["commit"]["message"].startswith("Fix (#1)")
    assert merged["commit"]["message"].count("Co-authored-by: writer") == 1


async def run_jobs(gitea, *endings):
    """Be a runner of Actions, which gives each next job a result and a log."""

    async def call(method, body, headers=None):
        url = f"{gitea.server.url}/api/actions/runner.v1.RunnerService/{method}"
        async with gitea.session.post(url, json=body, headers=headers) as response:
            assert response.ok
            return await response.json()

    token = (await gitea.call("POST", f"{REPO}/actions/runners/registration-token"))["token"]
    runner = (await call("Register", {"name": "ci", "token": token, "labels": ["linux"]}))["runner"]
    headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
    for result, lines in endings:
        async with asyncio.timeout(PATIENCE):
            while not (task := (await call("FetchTask", {}, headers)).get("task")):
                await asyncio.sleep(0.1)
        rows = [{"time": "2026-01-01T00:00:00Z", "content": line} for line in lines]
        await call("UpdateLog", {"taskId": task["id"], "rows": rows, "noMore": True}, headers)
        await call("UpdateTask", {"state": {"id": task["id"], "result": result}}, headers)


async def test_a_job_of_actions_has_its_log(gitea, client):
    # With an earlier run in another repository, the id of ours is not its number.
    await gitea.fork()
    await gitea.call("PATCH", f"/repos/{FORK}", {"has_actions": True})
    await gitea.push("ci", {".gitea/workflows/ci.yml": WORKFLOW}, repository=FORK)
    commit = await gitea.push("fix", {".gitea/workflows/ci.yml": WORKFLOW})
    output = [*(f"line {n}" for n in range(1000)), "AssertionError"]
    await run_jobs(gitea, ("RESULT_CANCELLED", ["linting"]), ("RESULT_FAILURE", output))

    lint, test = sorted(await client.checks(commit), key=lambda check: check.name)
    assert (lint.state, test.state, test.name) == ("skipped", "failed", "CI / test (push)")
    assert test.url == f"{gitea.server.url}/{REPOSITORY}/actions/runs/1/jobs/1"
    log = await client.log(test)
    assert log.endswith("\nline 999\nAssertionError\n")
    assert "line 1\n" not in log

    await gitea.call("PATCH", REPO, {"private": True})
    assert await client.log(test) == ""
    owners = (await gitea.call("GET", f"/orgs/{ORGANISATION}/teams"))[0]["id"]
    await gitea.call("PUT", f"/teams/{owners}/members/{BOT}")
    assert await client.log(test) == log
