"""A subtask in its own thread and worktree, whose result wakes the caller once."""

import os
import re
import signal
from pathlib import Path

import pytest

from bot.testing.gateway import eventually

one_platform = pytest.mark.platforms("slack")


def dispatch(agent, task="write notes"):
    return ["use", "dispatch", {"agent": agent, "task": task}]


def wakes(puppets):
    return [prompt for prompt in puppets.heard("ann") if "that you dispatched" in prompt]


@pytest.mark.every_platform
@pytest.mark.parametrize("has_worktrees", [True, False])
@pytest.mark.elsewhere
async def test_the_result_and_its_commit_wake_the_caller(
    chat, puppets, worktrees, git, workspace, has_worktrees
):
    chat.settings["workspaces"]["work"]["worktrees"] = has_worktrees
    git(workspace, "checkout", "-qb", "feature")
    commit = "echo plan > plan; git add plan; git commit -qm plan"
    puppets.script("ann", "begin", ["run", commit], dispatch("bob"))
    puppets.script("bob", "notes", ["run", "cp plan notes"], ["say", "notes written"])
    await chat.owner.say("/team add bob")
    await chat.owner.send("begin")
    card = await chat.sees("Subtask: finished")
    await (await chat.sees("The result of a subtask")).until_done()
    [woken] = wakes(puppets)
    assert "notes written" in woken
    assert git(workspace, "show", f"{re.search('[0-9a-f]{40}', woken)[0]}:notes") == "plan"
    assert not (workspace / "notes").exists()
    assert "files: 1" in card
    theirs = await chat.sees("notes written")
    assert (theirs.shown.thread is None) == (chat.stage.platform == "web")


@pytest.mark.parametrize("is_repository", [False, True])
async def test_without_a_commit_it_is_refused_and_leaves_nothing(
    chat, puppets, git, workspace, is_repository
):
    if is_repository:
        git(workspace, "init", "-q")
    puppets.script("ann", "begin", dispatch("cat"), dispatch("bob", ""), dispatch("bob"))
    await chat.owner.say("/team add bob")
    card = await chat.owner.ask("begin")
    for answer in ("cat is not on the team", "$.task", "not a git repository with a commit"):
        assert answer in card
    await chat.sees("Subtask: failed")
    assert "bob" not in await chat.owner.say("/sessions")
    assert not wakes(puppets)


@one_platform
async def test_a_failure_wakes_the_caller_and_the_chain_is_capped(chat, puppets, worktrees):
    chat.settings["teams"] = {"max_depth": 2}
    puppets.script("ann", "begin", dispatch("ann"))
    puppets.script("ann", "dispatched", dispatch("bob"))
    puppets.script("ann", "write notes", ["fail"])
    await chat.owner.say("/team add bob")
    await chat.owner.send("begin")
    await (await chat.sees("passed on 2 times")).until_done()
    assert ["has failed" in wake for wake in wakes(puppets)] == [True, False]


@one_platform
async def test_subtasks_keep_the_callers_mode_and_are_few(chat, puppets, worktrees):
    chat.settings["agents"]["ann"]["permissions"] = "ask"
    puppets.script("ann", "begin", *[dispatch("sh", "touch made")] * 5)
    await chat.owner.say("/team add sh")
    assert "4 subtasks are open" in await chat.owner.ask("begin")
    await chat.stage.until(lambda: len(chat.having("Waiting for approval")) == 4)


@one_platform
async def test_a_card_that_is_posted_late_shows_what_was_written_before(chat, puppets, worktrees):
    puppets.script("ann", "begin", ["say", "ready"], ["wait", "go"], dispatch("bob"))
    puppets.script("bob", "notes", ["say", "writing"], ["wait", "never"])
    await chat.owner.say("/team add bob")
    await (await chat.owner.say("begin")).until("ready")
    chat.simulator.fail("post", "rate_limit")
    puppets.open("go")
    assert (await chat.sees("writing")).shown.thread


@one_platform
@pytest.mark.parametrize("how", ["Stop", "/stop", "/team remove bob", "/new"])
async def test_a_stopped_subtask_wakes_nobody(chat, puppets, worktrees, how):
    puppets.script("ann", "begin", dispatch("bob"))
    puppets.script("bob", "notes", ["say", "writing"], ["wait", "never"])
    await chat.owner.say("/team add bob")
    await chat.owner.ask("begin")
    card, theirs = await chat.sees("Subtask:"), await chat.sees("writing")
    await (card.click(how) if how == "Stop" else chat.owner.send(how))
    await card.until("Subtask: stopped")
    if how == "/stop":
        await chat.sees("with the subtasks that it dispatched (1)")
    assert "Stopped" in await theirs.until_done()
    await chat.owner.ask("anything else")
    assert not wakes(puppets)


@one_platform
async def test_stop_on_a_card_ends_only_the_subtasks_of_that_turn(chat, puppets, worktrees):
    puppets.script("ann", "begin", dispatch("bob", "early notes"))
    puppets.script("ann", "more", dispatch("bob", "late notes"), ["say", "sent"], ["wait", "never"])
    puppets.script("bob", "notes", ["wait", "go"])
    await chat.owner.say("/team add bob")
    await chat.owner.ask("begin")
    await eventually(lambda: puppets.heard("bob"))
    await chat.owner.send("more")
    await (await chat.sees("sent")).click("Stop")
    assert "late notes" in await chat.sees("Subtask: stopped")
    puppets.open("go")
    await (await chat.sees("The result of a subtask")).until_done()
    assert ["early notes" in wake for wake in wakes(puppets)] == [True]


async def test_a_gateway_that_is_killed_at_every_state_wakes_the_caller_once(
    chat, puppets, worktrees, tmp_path
):
    async def kill_and_open(latch):
        await chat.kill()
        puppets.open(latch)
        await eventually((tmp_path / latch).exists)
        await chat.start(as_process=True)

    def passing(latch):
        return ["say", f"at {latch}"], ["wait", latch], ["run", f"touch {tmp_path / latch}"]

    puppets.script("ann", "begin", *passing("call"), dispatch("bob"), *passing("end"))
    puppets.script("bob", "notes", ["run", "touch notes"], *passing("report"))
    puppets.script("ann", "dispatched", *passing("wake"))
    await chat.start(as_process=True)
    await chat.owner.say("/team add bob")
    await chat.owner.send("begin")
    for latch in ("call", "report", "end", "wake"):
        if latch == "end":
            await chat.sees("The result of a subtask")
        card = await chat.sees(f"at {latch}")
        await kill_and_open(latch)
    await card.until_done()
    assert len(wakes(puppets)) == len(puppets.heard("bob")) == 1
    assert len(chat.having("Subtask: finished")) == 1


@one_platform
async def test_an_interrupted_subtask_wakes_the_caller_once_it_is_continued(
    chat, puppets, worktrees
):
    puppets.script("ann", "begin", dispatch("bob"))
    puppets.script("bob", "notes", ["say", "writing"], ["wait", "go"])
    await chat.owner.say("/team add bob")
    await chat.owner.ask("begin")
    await chat.sees("writing")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    card = await (await chat.sees("Subtask:")).until("was interrupted")
    puppets.open("go")
    await card.click("Continue")
    await (await chat.sees("The result of a subtask")).until_done()
    assert len(wakes(puppets)) == 1


@pytest.fixture
def clones(chat, puppets, worktrees, tmp_path, bubblewrap):
    for name in ("ann", "bob"):
        mounts = [str(Path(__file__).parent), f"{tmp_path}/puppets:rw"]
        chat.settings["agents"][name] |= {"sandbox": "auto", "mounts": mounts}


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has no members.
async def test_confined_members_share_their_commits_as_worktrees_do(chat, puppets, clones):
    commit = "echo plan > plan; git add plan; git commit -qm plan"
    everyone = "$(git branch --list 'crewline/*' --format='%(refname)')"
    puppets.script("ann", "begin", ["run", commit], dispatch("bob"))
    puppets.script("bob", "write notes", ["run", "cp plan notes; echo in $(cat /proc/1/comm)"])
    puppets.script(
        "ann",
        "that you dispatched",
        ["run", f"git merge -q {everyone}; echo merged $(cat notes)"],
        ["use", "hand_off", {"agent": "bob", "text": "look"}],
    )
    puppets.script("bob", "look", ["run", f"git merge -q {everyone}; echo handed $(cat notes)"])
    await chat.owner.at(chat.group()).say("/team add bob", mention=True)
    await chat.member.at(chat.group()).send("begin", mention=True)
    for said in ("in bwrap", "merged plan", "handed plan"):
        await chat.sees(said)


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_commit_on_a_teammates_branch_outlasts_its_update(chat, puppets, clones):
    other = "$(git branch --list 'crewline/*' | grep -v '[*]')"
    stray = f"git switch -q {other}; git commit -q --allow-empty -m Stray; git switch -q -"
    count = "echo $(git log --branches --format=%s | grep -c Stray) kept"
    puppets.script("ann", "begin", ["use", "hand_off", {"agent": "bob", "text": "look"}])
    puppets.script("bob", "look", ["run", f"{stray}; echo strayed"])
    puppets.script("bob", "again", ["run", count])
    await chat.member.say("/team add bob")
    await chat.member.send("begin")
    await (await chat.sees("strayed")).until_done()
    assert "1 kept" in await chat.member.ask("@bob again")
