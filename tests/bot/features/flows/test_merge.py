"""/merge, on real repositories."""

import pytest

pytestmark = pytest.mark.usefixtures("repository")
one_platform = pytest.mark.platforms("slack")


@pytest.mark.elsewhere
async def test_an_agent_resolves_conflicts_and_a_person_confirms(chat, repository, maker):
    repository.section["check"] = "grep -q both readme"
    tips = repository.branch("one", readme="one"), repository.branch("功能/two", readme="two")
    maker.does("echo I leave the markers", "echo both > readme")
    before = repository.head
    card = await (await chat.owner.say("/merge one 功能/two")).until("yours to confirm")
    for shown in ("check passed", "to resolve: `readme`", "files: 1"):
        assert shown in card
    assert card.buttons == ["Diff", "Merge", "Stop"]
    assert (repository.head, repository.read("readme")) == (before, "old")
    await (await card.click("Merge")).until("Merge: merged")
    assert repository.read("readme") == "both"
    assert repository.git("rev-parse", "main^1", "main^2").split() == [*tips]
    assert not repository.git("status", "--porcelain")
    await repository.until_tidy()


@one_platform
async def test_one_merge_at_a_time_and_a_moved_target_is_confirmed_again(chat, repository, maker):
    for name in ("one", "two", "three"):
        repository.branch(name, **{name: name})
    first = await (await chat.owner.say("/merge one")).until("yours to confirm")
    second = await (await chat.owner.say("/merge two")).until("waiting for an earlier")
    third = await (await chat.owner.say("/merge three")).until("waiting for an earlier")
    await first.click("Merge")
    await second.until("yours to confirm")
    await third.click("Stop the earlier one")
    await second.until("Merge: stopped")
    await third.until("yours to confirm")
    moved = repository.commit(theirs="theirs")
    await (await third.click("Merge")).until("moved meanwhile")
    await third.until("yours to confirm")
    assert repository.head == moved
    await (await third.click("Merge")).until("Merge: merged")
    assert repository.git("ls-files").split() == ["one", "readme", "theirs", "three"]
    await (await chat.owner.say("/merge one")).until("nothing to merge")
    await repository.until_tidy()


@one_platform
async def test_a_failing_check_cannot_be_merged_until_it_is_mended(chat, repository, maker):
    repository.section["check"] = "ls mended"
    repository.branch("one", one="one")
    repository.git("branch", "release")
    maker.does("touch mended")
    card = await (await chat.owner.say("/merge one --into release")).until("the check fails")
    assert card.buttons == ["Diff", "Have it fixed", "Try again", "Stop"]
    await card.click("Have it fixed")
    await (await card.click("Merge")).until("Merge: merged")
    assert "cannot access 'mended'" in maker.prompts[0]
    assert repository.git("ls-tree", "--name-only", "release").split() == [
        "mended",
        "one",
        "readme",
    ]
    assert repository.git("ls-files") == "readme"


@one_platform
async def test_conflicts_that_stay_move_nothing(chat, repository, maker):
    chat.settings["flows"] = {"max_rounds": 1}
    chat.settings["agents"]["sh"] = {"driver": "command", "command": ["sh"], "permissions": "auto"}
    repository.branch("one", readme="one")
    before = repository.commit(readme="two")
    maker.does("true", "git merge --abort")
    await (await chat.owner.say("/merge --agent sh one")).until("no coding agent")
    card = await (await chat.owner.say("/merge one")).until("conflicts are left")
    await (await card.click("Try again")).until("undid the merge")
    assert repository.head == before
    await repository.until_tidy()


@one_platform
async def test_a_sessions_own_branch_waits_for_uncommitted_work(chat, repository):
    repository.section["worktrees"] = True
    await chat.owner.ask("echo new > readme; git commit -qam New; touch more")
    card = await (await chat.owner.say("/merge")).until("yours to confirm")
    assert "uncommitted changes, which are left out" in card
    (repository.folder / "readme").write_text("mine\n")
    await (await card.click("Merge")).until("would overwrite uncommitted work")
    assert repository.read("readme") == "mine"
    repository.git("stash", "-q")
    await (await card.click("Merge")).until("Merge: merged")
    assert repository.read("readme") == "new"


@one_platform
async def test_a_repository_that_a_sandboxed_agent_made_is_not_trusted(chat, repository, maker):
    maker.sandbox()
    maker.does("cp -r made .git")
    (repository.folder / ".git").rename(repository.folder / "made")
    await chat.owner.ask("begin")
    await (await chat.owner.say("/merge main")).until("is not trusted")


@pytest.fixture
def origin(repository, tmp_path):
    repository.git("clone", "-q", "--bare", ".", tmp_path / "origin")
    repository.git("remote", "add", "origin", tmp_path / "origin")
    repository.git("fetch", "-q", "origin")
    repository.git("remote", "set-head", "origin", "main")


async def test_a_sandboxed_agents_pushed_branch_is_checked_in_a_sandbox(
    chat, repository, origin, maker, critic
):
    maker.sandbox()
    repository.section["check"] = f"test ! -e {repository.folder}/readme"
    maker.does("echo new > new")
    critic.does(critic.approves)
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    await (await card.click("Open pull request")).until("Review: pushed")
    pushed = repository.git("branch", "-r", "--list", "origin/crewline/*")
    repository.git("branch", "crewline/00000000", pushed)
    repository.git("branch", "renamed", pushed)
    for person, name in (
        (chat.owner, pushed),
        (chat.member, pushed.removeprefix("origin/")),
        (chat.owner, "crewline/00000000"),
        (chat.owner, "renamed"),
    ):
        card = await (await person.say(f"/merge --agent critic {name}")).until("The check ")
        assert "The check passed" in card, name
        await (await card.click("Stop")).until("Merge: stopped")


@one_platform
async def test_only_work_that_is_known_to_be_an_owners_is_checked_outside(
    chat, repository, maker, bubblewrap, sql
):
    async def is_confined(*branches):
        card = await (await chat.owner.say(f"/merge {' '.join(branches)}")).until("The check ")
        await (await card.click("Stop")).until("Merge: stopped")
        return "The check passed" in card

    maker.section["sandbox"], chat.bot["members"] = None, []
    repository.section |= {"check": f"test ! -e {repository.folder}/readme", "worktrees": True}
    repository.branch("by-hand", one="one")
    assert not await is_confined("by-hand")

    chat.bot["members"] = [chat.member.id]
    await chat.restart()
    maker.does("echo new > new; git add new; git commit -qm New")
    await chat.owner.ask("write")
    assert not await is_confined()
    assert await is_confined("by-hand")
    assert await is_confined("--into by-hand")

    chat.bot["members"] = []
    await chat.member.ask("look")
    await chat.gateway.stop()
    sql("UPDATE sessions SET sandbox = NULL, state = 'closed'")
    await chat.start()
    assert await is_confined("by-hand")


@one_platform
@pytest.mark.parametrize("is_sandboxed", [False, True])
async def test_a_conflict_without_markers_needs_a_decision(chat, repository, maker, is_sandboxed):
    if is_sandboxed:
        maker.sandbox()
    chat.settings["flows"] = {"max_rounds": 1}
    repository.commit(image="\0old")
    repository.branch("one", image="\0theirs", readme="theirs")
    repository.git("rm", "-q", "readme")
    repository.commit(image="\0ours")
    maker.does("true", "git rm readme; git checkout --theirs image; git add image")
    card = await (await chat.owner.say("/merge one")).until("conflicts are left")
    await card.click("Try again")
    await (await card.click("Merge")).until("Merge: merged")
    assert (repository.git("ls-files"), repository.read("image")) == ("image", "\0theirs")


@one_platform
async def test_head_is_no_target(chat, repository, origin, maker):
    repository.branch("one", one="one")
    for name in ("HEAD", "origin/HEAD"):
        await (await chat.owner.say(f"/merge one --into {name}")).until(f"no branch named {name}")


async def test_the_diff_of_what_would_land_is_masked_and_decides_nothing(chat, repository, maker):
    (repository.folder / ".env").write_text("API_TOKEN=made-up-secret-of-the-workspace\n")
    repository.branch("small", leak="made-up-secret-of-the-workspace")
    repository.branch("large", long="\n".join(f"line {n}" for n in range(1000)))
    repository.commit(later="only on main")
    card = await (await chat.owner.say("/merge small large")).until("yours to confirm")
    await card.click("Diff")
    patch = (await chat.file("changes.patch")).decode()
    assert "+line 999" in patch
    assert "b/leak" in patch
    assert "made-up-secret" not in patch
    assert "only on main" not in patch
    await (await card.click("Merge")).until("Merge: merged")
