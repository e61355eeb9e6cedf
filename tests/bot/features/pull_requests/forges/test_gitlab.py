"""What is particular to GitLab. The contract test has all that the forges share."""

import pytest

from bot.features.pull_requests import posting
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, Unavailable
from bot.features.pull_requests.forges.gitlab import diffs, parsing
from bot.features.pull_requests.forges.model import Remark
from bot.testing.forges.stage import BOT, FORK, READER, REPOSITORY, WRITER
from tests.harness.forge_clients import client_of

README = {"README.md": "Hello\n# App\nBye\n"}


@pytest.fixture
async def client(gitlab):
    async with client_of(gitlab) as client:
        yield client


async def open_one(gitlab, repository=REPOSITORY):
    await gitlab.push("fix", README, by=BOT, repository=repository)
    return await gitlab.open("fix", "Fix", by=BOT, repository=repository)


def let_time_pass(gitlab, number):
    pull = gitlab.world.pulls[number]
    for said in (*pull.notes, *pull.reviews):
        said.at -= 60


@pytest.mark.parametrize("where", ["project", "fork", "trial merge"])
async def test_jobs_are_read_wherever_the_pipeline_runs(gitlab, client, where):
    await gitlab.fork()
    settings, pull = (
        gitlab.settings,
        await open_one(gitlab, FORK if where == "fork" else REPOSITORY),
    )
    settings.tests_merged_results = where == "trial merge"
    settings.allowed_to_fail, settings.external, settings.triggers = {"lint"}, {"scan"}, {"deploy"}
    for name in ("test", "lint", "scan", "deploy"):
        await gitlab.check(pull.commit, name, "failed", f"{name} broke")

    await client.pull_request(pull.number)
    checks = {check.name: check for check in await client.checks(pull.commit)}
    assert [name for name in checks if checks[name].state != "failed"] == ["lint"]
    assert await client.log(checks["test"]) == "$ make test\ntest broke\n"
    assert "deploy broke" in await client.log(checks["deploy"])
    assert (await client.log(checks["scan"]), checks["scan"].summary) == ("", "scan broke")

    broken = await gitlab.push("fix", {".gitlab-ci.yml": "?"}, repository=pull.repository)
    settings.yaml_errors[broken] = "Invalid configuration format"
    await client.pull_request(pull.number)
    [check] = await client.checks(broken)
    assert (check.state, check.summary) == ("failed", "Invalid configuration format")


async def test_notes_are_batched_and_keep_their_identity(gitlab, client):
    number, world = (await open_one(gitlab)).number, gitlab.world
    remarks = [("README.md", 1, "Why?"), ("README.md", 3, "And why?")]
    await gitlab.review(number, "Not yet", verdict="changes_requested", comments=remarks)
    [review] = await client.reviews(number)
    assert (review.text, review.verdict) == ("Not yet", "changes_requested")
    assert review.comments[1].hunk == "@@ -1 +1,3 @@\n+Hello\n # App\n+Bye"

    let_time_pass(gitlab, number)
    question = world.comment(world.pulls[number], "A question", WRITER)
    await gitlab.comment(number, "Another")
    gitlab.settings.internal_notes.add(world.comment(world.pulls[number], "Psst", WRITER).id)
    before = await client.reviews(number)
    assert [review.text for review in before] == ["Not yet", "A question", "Another"]

    # An answer turns a lone note into a thread, which must not make that note news again.
    world.reply(world.pulls[number], question, "I wonder too", READER)
    *same, answer = await client.reviews(number)
    assert same == before
    await client.reply(number, answer.comments[0].thread, "Because")
    assert world.pulls[number].notes[-1].reply_to == question.id

    let_time_pass(gitlab, number)
    await gitlab.review(number, verdict="approved")
    assert {review.verdict for review in await client.reviews(number)} == {"none", "approved"}
    world.pulls[number].reviews[-1].state = "dismissed"
    assert {review.verdict for review in await client.reviews(number)} == {"none"}


async def test_review_that_broke_off_is_finished_without_repeats(gitlab, client):
    pull = await open_one(gitlab)
    await gitlab.push("fix", {"later": "later\n"})
    remarks = [Remark("README.md", 1, "On a new line"), Remark("README.md", 2, "On an old line")]
    gitlab.fail("POST", "/discussions", "lose_answer")
    with pytest.raises(Unavailable):
        await posting.review(client, pull.number, pull.commit, "Two", remarks, key="one")
    for _ in range(2):
        await posting.review(client, pull.number, pull.commit, "Two", remarks, key="one")
    assert [said.line for said in await gitlab.said(pull.number)] == [1, 2, 0]


async def test_refused_merge_says_why(gitlab, client):
    pull, settings = await open_one(gitlab), gitlab.settings
    await gitlab.protect(approvals=1)
    with pytest.raises(ForgeError, match="lacks an approval"):
        await client.merge(pull.number, pull.commit, None)
    await gitlab.review(pull.number, verdict="approved")
    settings.has_merge_train = True
    with pytest.raises(ForgeError, match="merge train"):
        await client.merge(pull.number, pull.commit, None)
    settings.has_merge_train = settings.may_merge = False
    with pytest.raises(NoAccess, match="may not merge"):
        await client.merge(pull.number, pull.commit, None)

    settings.may_merge = settings.squashes_by_default = True
    await client.merge(pull.number, pull.commit, None)
    assert not await gitlab.hosting.contains(REPOSITORY, "main", pull.commit)


async def test_pages_are_followed_and_asked_for_conditionally(gitlab, client):
    number = (await open_one(gitlab)).number
    for count in range(130):
        await gitlab.comment(number, str(count))
    for _ in range(2):
        assert [it.text for it in await client.reviews(number)] == [*map(str, range(130))]
    assert [it.status for it in gitlab.served("GET", "/discussions")] == [200, 200, 304, 304]


@pytest.mark.parametrize(
    ("status", "has_conflicts", "expected"),
    [
        ("mergeable", False, "clean"),
        ("checking", True, "unknown"),
        ("draft_status", True, "conflict"),
        ("commits_status", True, "blocked"),
        ("need_rebase", False, "blocked"),
        ("a_status_of_tomorrow", False, "blocked"),
    ],
)
def test_merge_status_is_mapped(status, has_conflicts, expected):
    request = {"state": "opened", "detailed_merge_status": status, "has_conflicts": has_conflicts}
    assert parsing.mergeability(request) == expected


def test_draft_has_one_prefix_and_a_title_fits():
    assert parsing.title("[Draft] draft: Fix", is_draft=True) == "Draft: Fix"
    assert parsing.title("(Draft) Drafting", is_draft=False) == "Drafting"
    assert len(parsing.title("x" * 256, is_draft=True)) == 255


def test_line_is_found_on_either_side():
    diff = "@@ -1 +1 @@\n-a\n+b\n@@ -8,3 +8,2 @@ def f():\n c\n-d\n e\n"
    file = {"old_path": "was.py", "diff": diff}
    assert diffs.find_line(file, new=None, old=9).hunk == "@@ -8,3 +8,2 @@ def f():\n c\n-d"
    assert (diffs.find_line(file, new=1).old, diffs.find_line(file, new=9).old) == (None, 10)
    assert diffs.find_line(file, new=5) is None
