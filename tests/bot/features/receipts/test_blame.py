"""/blame and `crewline blame`, on real repositories."""

import time

import pytest

from bot.testing.model import Say, Use

pytestmark = pytest.mark.usefixtures("origin")
one_platform = pytest.mark.platforms("slack")

FIRST, SECOND = "the_first_line = 1", "the_second_line = 2"


async def blame(person, location, **how):
    answer = (await person.say(f"/blame {location}", **how)).text
    return answer.replace("\\", "").replace("`", "")


def commit_later(git, chat, folder, *options):
    """Commit as a person would: not in the same second as an agent's turn."""
    git(folder, "commit", "-q", f"--date=@{int(time.time()) + 60} +0000", *options)


@pytest.mark.timeout(300)
async def test_a_receipt_has_the_words_the_agent_the_approvals_the_cost_and_the_link(
    chat, use_agent, model, git, workspace, blame_in_terminal
):
    rig = use_agent("claude")
    (folder := workspace / "src").mkdir()
    model.script(
        "cue-write",
        rig.write(folder / "app.py", f"{FIRST}\n{SECOND}\n"),
        rig.shell("touch forbidden"),
        Say("Written."),
    )
    model.script("cue-commit", rig.shell("git add . && git commit -m Retry"), Say("Committed."))
    card = await chat.owner.say("cue-write: retry *failed* uploads\n# twice")
    await card.click("Allow")
    await card.until("touch forbidden")
    await (await card.click("Deny")).until_done()
    assert "retry *failed* uploads" in await blame(chat.owner, "src/app.py:2")
    await (await (await chat.owner.say("cue-commit")).click("Allow")).until_done()

    in_chat = await blame(chat.owner, "app.py:2")
    running = await blame_in_terminal(folder, "app.py:2")
    await chat.gateway.stop()
    (folder / "app.py").write_text(f"by hand\r\n{FIRST}\r\n{SECOND}\r\n")
    stopped = await blame_in_terminal(workspace, "./src/app.py#L3")
    commit = git(workspace, "rev-parse", "--short=7", "HEAD")
    for answer in (in_chat, running.output, stopped.output):
        for fact in (commit, "retry *failed* uploads", "# twice", "claude, with the model claude-"):
            assert fact in answer
        for fact in (" allowed ", "denied touch forbidden", "tokens · $", "its whole session"):
            assert fact in answer
        assert "cue-commit" not in answer, "that turn only committed the line"
        assert "could not confirm" not in answer
    if chat.stage.platform != "telegram":  # A direct chat has no link there.
        assert "Thread: http" in running.output
        assert "Thread:" in in_chat
    assert ("Thread: http" in stopped.output) == (chat.stage.platform in ("slack", "lark"))
    assert "not committed yet" in (await blame_in_terminal(folder, "app.py:1")).output
    assert "A person probably wrote it" in (await blame_in_terminal(folder, "../readme:1")).output
    for location, status, said in (
        ("app.py:4", 1, "ends at line 3"),
        ("gone.py:1", 1, "no file gone.py"),
        ("app.py", 2, "Name a file and a line"),
        ("/:1", 1, "not a git repository"),
    ):
        result = await blame_in_terminal(folder, location)
        assert (result.exit_code, said in result.output) == (status, True), result.output


@one_platform
@pytest.mark.timeout(300)
async def test_it_names_who_approved_the_plan_and_who_merged(chat, claude, model, git, workspace):
    claude["permissions"] = "auto"
    chat.settings["workspaces"]["work"]["worktrees"] = True
    model.script("cue-task", Use("ExitPlanMode", {"plan": "Use glue."}), Say("That is all."))
    model.script("cue-nails", Say("Use nails."))
    model.script("Carry it out", Use("Bash", {"command": f"echo {FIRST} > app.py"}), Say("Built."))
    root = await chat.owner.at(group := chat.group()).send("/plan cue-task", mention=True)
    await (await chat.sees("Use glue.")).until_done()
    owner, member = chat.owner.at(group, root), chat.member.at(group, root)
    await (await owner.ask("cue-nails")).click("Go ahead", by=member)
    await (await chat.sees("Built.")).until_done()
    model.script("cue-commit", Use("Bash", {"command": "git add .; git commit -m X"}), Say("Ok."))
    await owner.ask("cue-commit")
    card = await (await owner.say("/merge")).until("yours to confirm")
    await (await card.click("Merge")).until("Merge: merged")
    answer = await blame(chat.member, "app.py:1")
    for fact in ("owner asked", "cue-task", "member approved the plan", "owner merged the work"):
        assert fact in answer


@one_platform
@pytest.mark.elsewhere
@pytest.mark.parametrize("how", ["squash", "squash without trailers", "rebase"])
async def test_a_merge_by_hand_leaves_each_line_with_its_own_turn(chat, git, origin, how):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    await chat.owner.ask(f"echo {FIRST} > app.py; git add .; git commit -m One # alpha")
    await chat.owner.ask(
        f"echo {SECOND} >> app.py; git commit -am Two; git push origin HEAD:work # beta"
    )
    await chat.owner.say("/close")
    git(origin, "commit", "-qm", "Meanwhile", "--allow-empty")
    if how == "rebase":
        git(origin, "cherry-pick", "main..work")
    else:
        git(origin, "merge", "--squash", "work")
    with (origin / "app.py").open("a") as file:
        file.write("a_line_of_the_maintainers = 3\n")
    commit_later(git, chat, origin, "-a", "--no-edit" if how == "squash" else "-mAll of it")
    git(origin, "branch", "-D", "work")
    await chat.gateway.until_posted(chat.owner.chat)
    elsewhere = chat.owner.at(chat.owner.chat, await chat.owner.send("/whoami"))
    await chat.sees("You are")

    first, second, third = [await blame(elsewhere, f"app.py:{line}") for line in (1, 2, 3)]
    assert "app.py:1 on main" in first
    assert ("alpha" in first, "beta" in first) == (True, False)
    assert second.index("beta") < second.index("The session began") < second.index("alpha")
    assert ("No commit names the turn" in first) == ("without" in how)
    assert ("does not have this line" if how == "squash" else "no receipt") in third
    assert "asked" not in third


@pytest.mark.platforms("slack", "lark")
async def test_nobody_is_shown_a_chat_that_they_cannot_see(chat):
    simulator, group = chat.simulator, chat.group()
    secret = simulator.group("secret", [chat.owner.id])
    simulator.set_public(secret, False)
    write = "echo {0}_line_of_code > {0}; git add .; git commit -m Add # {0}-words"
    await chat.owner.ask(write.format("direct"))
    await chat.owner.at(secret).ask(write.format("secret"), mention=True)
    await chat.owner.at(group).ask(write.format("team"), mention=True)

    for file in ("direct", "secret"):
        for person in (chat.member, chat.member.at(group)):
            assert "you cannot see" in await blame(person, f"{file}:1", mention=True)
        before = len(chat.having(f"{file}-words"))
        assert "direct message" in await blame(chat.owner.at(group), f"{file}:1", mention=True)
        await chat.stage.until(lambda: chat.having(f"{file}-words")[before:])  # noqa: B023
        assert {it.chat for it in chat.having(f"{file}-words")[before:]} == {chat.owner.chat}
    assert "team-words" in await blame(chat.member, "team:1")
    assert "team-words" in await blame(chat.member.at(group), "team:1", mention=True)
    await chat.owner.say(f"/grant {chat.stranger.id}")
    assert "team-words" not in await blame(chat.stranger.at(group), "team:1", mention=True)


@one_platform
async def test_a_trailer_alone_proves_nothing_and_deleted_words_stay_deleted(
    chat, git, workspace, sql, sweep_after
):
    await chat.owner.ask(f"echo {FIRST} > app.py; git add .; git commit -m One # alpha")
    await chat.owner.ask(
        f"git switch -c side; echo {SECOND} > side.py; git add .; git commit -m Two\n"
        "git switch main # beta"
    )
    git(workspace, "merge", "-q", "side")
    for file, message in (("copied", "--reuse-message=HEAD~"), ("made", "-mX\n\nCrewline-Turn: 1")):
        (workspace / file).write_text("something_else = 3\n")
        git(workspace, "add", ".")
        commit_later(git, chat, workspace, message)
    assert "copied the trailer" in (copied := await blame(chat.owner, "copied:1"))
    assert "alpha" not in copied
    assert "has no record" in await blame(chat.owner, "made:1")
    assert "could not confirm" in (unsure := await blame(chat.owner, "side.py:1"))
    assert "beta" in unsure

    sql("UPDATE sessions SET bot = 'x' || bot")
    assert "another bot" in (other := await blame(chat.owner, "app.py:1"))
    assert "alpha" not in other
    sql("UPDATE sessions SET bot = substr(bot, 2)")
    sql("UPDATE turns SET origin = 'webhook'")
    assert "never saw its words" in (outside := await blame(chat.owner, "app.py:1"))
    assert "alpha" not in outside

    await sweep_after(366)
    assert "retention has deleted" in (late := await blame(chat.owner, "app.py:1"))
    assert "alpha" not in late


@one_platform
async def test_what_cannot_be_traced_gets_a_plain_answer(chat, git, origin):
    for name in ("a/同名 file.py", "b/同名 file.py"):
        (origin / name).parent.mkdir()
        (origin / name).write_text("one\n")
    (origin / "image").write_bytes(b"\0\n")
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "More")
    for location, said in {
        "a/同名 file.py：1": "A person probably wrote it",
        "同名 file.py:1": "a/同名 file.py, b/同名 file.py",
        "readme:2": "ends at line 1",
        "image:1": "is not text",
        "a:1": "no file a ",
        "../origin/readme:1": "no file",
        "--help:1": "no file",
        "readme": "Name a file and a line",
    }.items():
        assert said in await blame(chat.owner, location)
    origin.rename(origin.with_name("gone"))
    assert "could not be fetched" in await blame(chat.owner, "readme:1")
