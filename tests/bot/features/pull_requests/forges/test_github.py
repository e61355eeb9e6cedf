"""What is particular to GitHub. What all forges share is in the contract."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from bot.config.forges import ForgeConfig
from bot.features.pull_requests.forges.base import MAX_LOG
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, Unavailable
from bot.features.pull_requests.forges.github import GitHub, parsing
from bot.features.pull_requests.forges.model import Head, Proposal, Remark, Repository
from bot.testing.forges.hosting import GitError
from bot.testing.forges.stage import BOT, FORK, READER, REPOSITORY, WRITER
from connectors.network import Network


@pytest.fixture
async def connect(forge):
    async with AsyncExitStack() as stack:

        def connect(config=None, name=REPOSITORY):
            config = config or forge.config
            repository = Repository("github", forge.api_url, name)
            client = GitHub(repository, ForgeConfig(**config), config.get("token"), Network({}))
            stack.push_async_callback(client.close)
            return client

        yield connect


@pytest.fixture
def github(connect):
    return connect()


@pytest.fixture
async def pull(forge):
    await forge.push("fix", {"app.py": "one\ntwo\nthree\n"})
    return await forge.open("fix", "Fix it", by=BOT)


async def test_an_app_renews_its_token_before_it_expires_and_after_it_is_revoked(
    forge, connect, pull, pass_time, tmp_path
):
    config = forge.app_config
    github = connect(config)
    await asyncio.gather(github.reply(pull.number, None, "Hello"), github.versions())
    [review] = await github.reviews(pull.number)
    assert (review.author.login, review.author.is_bot) == (await github.login(), True)
    assert not await github.can_write(review.author.login)
    [first] = forge.installation_tokens

    pass_time(3100)
    login = await github.git_login()
    assert [*forge.installation_tokens] == [first, login.password]
    work = await forge.clone(tmp_path / "clone")
    assert forge.clone_url().startswith(login.url)
    with pytest.raises(GitError, match="could not read Username"):
        await forge.hosting.git(work, "push", "origin", "main:new")
    address = forge.clone_url().replace("//", f"//{login.user}:{login.password}@")
    await forge.hosting.git(work, "push", address, "main:new")
    assert forge.world.pushes[-1].by == review.author.login

    forge.installation_tokens.clear()
    with pytest.raises(Unavailable):
        await github.versions()
    assert [*await github.versions()] == [pull.number]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (
            {"private_key": "-----BEGIN PRIVATE KEY-----\ncut\n-----END PRIVATE KEY-----"},
            "private_key",
        ),
        ({"id": "1"}, "not valid"),
        ({"installation": 1}, "not installed on acme/app"),
    ],
)
async def test_an_app_that_is_set_up_wrongly_says_how(forge, connect, change, why):
    config = forge.app_config
    config["app"] |= change
    with pytest.raises(NoAccess, match=why):
        await connect(config).versions()


async def test_each_kind_of_check_gives_the_end_of_its_log(forge, github, pull):
    forge.reporters |= {"lint": "app", "deploy": "status"}
    long = "".join(f"test {number} 通过\n" for number in range(40_000))
    await forge.check(pull.commit, "test", "failed", "an earlier run")
    await forge.check(pull.commit, "test", "failed", long + "AssertionError: 1 != 2")
    await forge.check(pull.commit, "lint", "failed", "app.py:1: unused import")
    await forge.check(pull.commit, "deploy", "failed", "No room left")
    await forge.check(pull.commit, "slow", "pending")
    forge.world.report(pull.commit, "dropped", "cancelled")
    forge.world.report(pull.commit, "hung", "timed_out")

    checks = {check.name: check for check in await github.checks(pull.commit)}
    assert {name: check.state for name, check in checks.items()} == {
        **dict.fromkeys(("test", "lint", "deploy", "hung"), "failed"),
        "slow": "pending",
        "dropped": "skipped",
    }
    log = await github.log(checks["test"])
    assert log.startswith("test 39")
    assert log.endswith("AssertionError: 1 != 2\n##[error]Process completed with exit code 1.")
    assert MAX_LOG - 100 < len(log.encode()) <= MAX_LOG
    assert [request.by for request in forge.served("GET", r"/logs/\d+")] == [None]
    assert await github.log(checks["lint"]) == "lint failed\n\napp.py:1: unused import"
    assert await github.log(checks["deploy"]) == "No room left"


async def test_a_fine_grained_token_sees_the_jobs_of_actions(forge, github, pull):
    forge.forbidden.add("/check-runs")
    await forge.check(pull.commit, "test", "failed", "Boom")
    [check] = await github.checks(pull.commit)
    assert (check.name, check.state) == ("test", "failed")
    assert "Boom" in await github.log(check)
    charged = forge.charged
    assert await github.checks(pull.commit) == [check]
    assert forge.charged == charged


async def test_a_log_is_waited_for_only_while_github_itself_is_down(forge, github, pull):
    await forge.check(pull.commit, "test", "failed", "Boom")
    [check] = await github.checks(pull.commit)
    forge.is_down = True
    for _ in range(4):
        with pytest.raises(Unavailable):
            await github.log(check)
    forge.is_down = False
    assert "Boom" in await github.log(check)

    forge.fail("GET", r"/logs/\d+", "server_error", times=9)
    for _ in range(2):
        with pytest.raises(Unavailable):
            await github.log(check)
    assert await github.log(check) == ""


async def test_reviews_come_whole_and_only_once_they_are_sent(forge, github, pull):
    await forge.review(pull.number, "Draft", by=BOT, comments=[("app.py", 1, "Unsent")])
    await forge.review(pull.number, "No", verdict="changes_requested")
    unsent, dismissed = forge.world.pulls[pull.number].reviews
    unsent.state, dismissed.state = "pending", "dismissed"

    forge.fail("GET", "/reviews", "hang")
    reading = asyncio.create_task(github.reviews(pull.number))
    await forge.until(lambda: forge.served("GET", "/reviews"))
    await forge.review(pull.number, "Close", verdict="approved", comments=[("app.py", 2, "Why?")])
    await forge.push("fix", {"app.py": "other\n"})
    forge.release()
    reviews = await reading
    assert [(r.text, r.verdict) for r in reviews] == [("No", "none"), ("Close", "approved")]
    [comment] = reviews[1].comments
    assert (comment.file, comment.line, comment.hunk) == (
        "app.py",
        2,
        "@@ -0,0 +1,3 @@\n+one\n+two",
    )

    await github.reply(pull.number, comment.thread, "Because.")
    [answer] = (await github.reviews(pull.number))[-1].comments
    assert (answer.text, answer.thread) == ("Because.", comment.thread)


async def test_two_comments_within_a_second_give_two_versions(forge, github, pull, pass_time):
    await forge.comment(pull.number, "One")
    before = await github.versions()
    ticket = forge.world.pulls[pull.number]
    second = ticket.updated
    await forge.comment(pull.number, "Two")
    ticket.updated = second
    pass_time(5)
    assert (after := await github.versions()) != before
    assert await github.versions() == after


async def test_an_administrators_token_does_not_pass_over_the_protection(forge, github, pull):
    forge.admins.add(BOT)
    forge.world.merge_methods = {"squash"}
    await forge.protect(approvals=1)
    with pytest.raises(ForgeError, match="protection of main"):
        await github.merge(pull.number, pull.commit, None)
    assert not forge.served("PUT", "/merge")

    await forge.review(pull.number, verdict="approved")
    forge.fail("PUT", "/merge", "lose_answer")
    with pytest.raises(Unavailable):
        await github.merge(pull.number, pull.commit, None)
    await github.merge(pull.number, pull.commit, None)
    merged = await github.pull_request(pull.number)
    assert (merged.state, merged.merged_by) == ("merged", BOT)
    assert merged.merge_commit == (await forge.branches())["main"]


async def test_an_account_that_may_not_push_works_from_its_fork(forge, github):
    await forge.fork()
    forge.world.writers[REPOSITORY].remove(BOT)
    await forge.push("fix", {"other.py": "\n"})
    await forge.open("fix", "Another's branch of the same name")
    commit = await forge.push("fix", {"app.py": "one\n"}, by=BOT, repository=FORK)
    head = Head(FORK, "fix")
    assert await github.find(head) is None

    pull = await github.create(Proposal(head, "main", "Fix it", "", is_draft=True))
    assert (pull.head, pull.commit, pull.is_draft, pull.merge_commit) == (head, commit, True, "")
    assert not (await github.edit(pull.number, title="Ready", is_draft=False)).is_draft
    found = await github.find(head)
    assert (found.number, found.title, found.is_draft) == (pull.number, "Ready", False)
    await github.review(pull.number, commit, "Fine", [Remark("app.py", 1, "Here")])
    assert [said.text for said in await forge.said(pull.number)] == ["Fine", "Here"]
    assert [await github.can_write(login) for login in (READER, WRITER, "acme")] == [0, 0, 1]
    for _ in range(2):
        await github.delete_branch(head)
    assert "fix" in await forge.branches()
    assert "fix" not in await forge.branches(FORK)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"repo": {"full_name": "Acme/Renamed"}}, REPOSITORY),
        ({"repo": {"full_name": FORK}}, FORK),
        ({"repo": None}, ""),
    ],
)
def test_the_head_of_a_renamed_repository_a_fork_and_a_deleted_fork(source, expected):
    data = {"head": {"ref": "fix", **source}, "base": {"repo": {"full_name": "Acme/Renamed"}}}
    assert parsing.head(data, REPOSITORY) == Head(expected, "fix")
