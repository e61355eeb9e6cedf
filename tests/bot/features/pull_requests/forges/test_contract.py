"""What every forge's client does alike, on the simulators and on a real Gitea."""

import asyncio
import base64
import os

import pytest
from msgspec.structs import replace

from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound, Unavailable
from bot.features.pull_requests.forges.model import Head, Proposal, Remark
from bot.testing.forges.stage import BOT, FORK, READER, REPOSITORY, WRITER
from bot.testing.platform import PATIENCE
from tests.harness.forge_clients import client_of, merge

HEAD = Head(REPOSITORY, "crewline/retry-7c1d")
CODE = {"src/app.py": "one\ntwo\nthree\n"}


@pytest.fixture
async def client(any_forge, monkeypatch):
    monkeypatch.setattr("bot.features.pull_requests.forges.gitea.mergeability.CHECK_SECONDS", 0.5)
    async with client_of(any_forge) as client:
        yield client


async def until(client, number, **expected):
    """A forge works some things out in the background."""
    async with asyncio.timeout(PATIENCE):
        while True:
            pull = await client.pull_request(number)
            if pull == replace(pull, **expected):
                return pull
            await asyncio.sleep(0.1)


async def git(folder, *arguments):
    process = await asyncio.create_subprocess_exec(
        "git", *arguments, cwd=folder, env={"PATH": os.defpath}, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await process.communicate()
    assert not process.returncode
    return output.decode()


async def test_a_draft_is_opened_found_edited_and_merged(any_forge, client):
    commit = await any_forge.push(HEAD.branch, CODE, by=BOT)
    assert await client.find(HEAD) is None

    proposal = Proposal(HEAD, "main", "Retry 上传", "Why\n\nand how", is_draft=True)
    pull = await client.create(proposal)
    [shown] = await any_forge.pull_requests()
    assert (shown.number, shown.url, shown.is_draft) == (pull.number, pull.url, True)
    assert (pull.title, pull.body, pull.author.login) == (proposal.title, proposal.body, BOT)
    assert (pull.state, pull.head, pull.commit, pull.target) == ("open", HEAD, commit, "main")
    assert (await client.find(HEAD)).number == pull.number
    assert await client.find(Head(REPOSITORY, "crewline/retry")) is None
    with pytest.raises(ForgeError):
        await client.create(proposal)

    renamed = await client.edit(pull.number, title="Retry uploads", is_draft=None)
    assert (renamed.title, renamed.is_draft, renamed.body) == ("Retry uploads", True, pull.body)
    ready = await client.edit(pull.number, title=None, is_draft=False)
    assert (ready.title, ready.is_draft) == ("Retry uploads", False)

    later = await any_forge.push(HEAD.branch, {"more": "more\n"})
    await until(client, pull.number, commit=later, mergeability="clean")
    with pytest.raises((ForgeError, Unavailable)):
        await client.merge(pull.number, commit, "squash")
    assert (await client.pull_request(pull.number)).state == "open"

    await merge(client, pull.number, later, "squash")
    await client.delete_branch(HEAD)
    merged = await client.find(HEAD)
    assert (merged.state, merged.merged_by, merged.head) == ("merged", BOT, HEAD)
    assert await any_forge.branches() == {"main": merged.merge_commit}
    assert await client.versions() == {}


async def test_the_token_pushes_to_a_fork_whose_pull_request_is_served(any_forge, client, tmp_path):
    await any_forge.fork()
    clone, head = await any_forge.clone(tmp_path / "clone"), Head(FORK, HEAD.branch)
    login, url = await client.git_login(), await client.clone_url(FORK)
    assert url.startswith(login.url)
    basic = base64.b64encode(f"{login.user}:{login.password}".encode()).decode()
    commit = await any_forge.push("elsewhere", CODE)
    await git(clone, "fetch", "-q")
    header = f"http.extraHeader=Authorization: Basic {basic}"
    await git(clone, "-c", header, "push", "-q", url, f"{commit}:refs/heads/{head.branch}")

    first = await client.create(Proposal(head, "main", "From a fork", ""))
    assert (first.head, first.commit, first.is_draft) == (head, commit, False)
    assert commit in await git(clone, "ls-remote", "origin", first.ref)
    assert await client.find(HEAD) is None

    await any_forge.close(first.number)
    assert (await client.find(head)).state == "closed"
    second = await client.create(Proposal(head, "main", "Once more", ""))
    assert (await client.find(head)).number == second.number != first.number


async def test_what_people_say_is_read_and_answered(any_forge, client):
    commit = await any_forge.push(HEAD.branch, CODE, by=BOT)
    number = (await any_forge.open(HEAD.branch, "Retry", by=BOT)).number
    assert await client.login() == BOT
    allowed = [login for login in (BOT, WRITER, READER, "nobody") if await client.can_write(login)]
    assert allowed == [BOT, WRITER]

    before = await client.versions()
    await any_forge.comment(number, "Nice", by=READER)
    commented = await client.versions()
    remarks = [("src/app.py", 1, "Rename this"), ("src/app.py", 3, "And this")]
    await any_forge.review(number, "Not yet", verdict="changes_requested", comments=remarks)
    assert before[number] != commented[number] != (await client.versions())[number]

    lone, *reviews = sorted(await client.reviews(number), key=lambda review: review.author.login)
    assert (lone.author.login, lone.text, lone.comments) == (READER, "Nice", ())
    assert {review.author.login for review in reviews} == {WRITER}
    assert "Not yet" in [review.text for review in reviews]
    assert "changes_requested" in [review.verdict for review in reviews]
    [comments] = [review.comments for review in reviews if review.comments]
    assert [(comment.file, comment.line, comment.text) for comment in comments] == remarks
    assert "+three" in comments[1].hunk

    await client.reply(number, comments[1].thread, "Renamed")
    await client.reply(number, None, "All done")
    await client.review(number, commit, "One finding", [Remark("src/app.py", 2, "Off by one")])
    ours = {(it.text, it.file, it.line) for it in await any_forge.said(number) if it.by == BOT}
    assert ours == {
        ("Renamed", "src/app.py", 3),
        ("All done", "", 0),
        ("One finding", "", 0),
        ("Off by one", "src/app.py", 2),
    }
    everything = await client.reviews(number)
    assert len({review.id for review in everything}) == len(everything)
    read_back = [review for review in everything if review.author.login == BOT]
    texts = {it.text for review in read_back for it in (review, *review.comments)}
    assert texts - {""} == {text for text, _, _ in ours}
    assert {review.verdict for review in read_back} == {"none"}

    issue_number, url = await any_forge.open_issue("Uploads fail", "Often")
    await any_forge.comment(issue_number, "Me too", on_issue=True)
    issue, [comment] = await client.issue(issue_number)
    assert (issue.url, issue.title, issue.body) == (url, "Uploads fail", "Often")
    assert (issue.author.login, comment.author.login, comment.text) == (READER, WRITER, "Me too")


async def test_checks_and_protections_decide_a_merge(any_forge, client):
    await any_forge.protect(approvals=1, checks=["test"])
    commit = await any_forge.push(HEAD.branch, CODE, by=BOT)
    number = (await any_forge.open(HEAD.branch, "Retry", by=BOT)).number
    assert await client.checks(commit) == []

    runs = []
    for state in ("pending", "failed", "failed", "passed"):
        await any_forge.check(commit, "test", state, "AssertionError: 1 != 2" * (state == "failed"))
        [check] = await client.checks(commit)
        assert (check.name, check.state) == ("test", state)
        runs.append(check)
    assert runs[1].id != runs[2].id
    assert "1 != 2" in runs[2].summary + await client.log(runs[2])

    await until(client, number, mergeability="blocked")
    with pytest.raises(ForgeError):
        await merge(client, number, commit, None)
    await any_forge.review(number, verdict="approved")
    assert [review.verdict for review in await client.reviews(number)] == ["approved"]
    await until(client, number, mergeability="clean")
    await merge(client, number, commit, None)
    assert (await client.pull_request(number)).state == "merged"


async def test_a_conflict_shows_and_stops_a_merge(any_forge, client):
    commit = await any_forge.push(HEAD.branch, {"README.md": "ours\n"}, by=BOT)
    number = (await any_forge.open(HEAD.branch, "Retry", by=BOT)).number
    await any_forge.push("main", {"README.md": "theirs\n"})

    await until(client, number, mergeability="conflict")
    with pytest.raises(ForgeError):
        await client.merge(number, commit, "merge")


async def test_a_wrong_token_and_a_wrong_number_are_told_apart(any_forge, client):
    with pytest.raises(NotFound):
        await client.pull_request(404)
    with pytest.raises(NotFound):
        await client.issue(404)
    async with client_of(any_forge, token="wrong-" * 7) as stranger:
        with pytest.raises(NoAccess) as refusal:
            await stranger.login()
    assert "wrong-" not in str(refusal.value)
