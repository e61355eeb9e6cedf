"""Who gets a worktree when bot.yaml does not say, and who waits for whom in a shared folder."""

import asyncio
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.base import state
from bot.testing.model import Use
from bot.testing.parts import require_bubblewrap

pytestmark = pytest.mark.usefixtures("default_folders")
one_platform = pytest.mark.platforms("slack")
with_people = pytest.mark.platforms("slack", "lark", "telegram")


async def folder_of(actor, **how):
    return Path(re.search(r"at:(\S+)", (await actor.ask("echo at:$(pwd)", **how)).text)[1])


@with_people
@pytest.mark.elsewhere
async def test_two_people_edit_one_file_side_by_side(chat, git, origin, workspace, tmp_path):
    hold = f"echo begun; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    first = await (await chat.member.say(f"echo one > readme; {hold}; cat readme")).until("begun")
    assert re.search(r"branch crewline/\w{8}, which starts from origin/main", first.text)
    second = await chat.owner.ask("echo two > readme; cat readme")
    (tmp_path / "go").touch()
    assert "begun\none" in await first.until_done()
    for card in (first, second):
        assert re.search(r"branch crewline/\w{8}, which starts from origin/main", card.text)
        assert "unpushed" not in card
        assert "fetched" not in card
    assert (workspace / "readme").read_text() == "old\n"
    assert "starts from" not in await chat.owner.ask("true")
    assert "+two" in await chat.owner.say("/diff")
    await chat.owner.ask("git commit -qam Two")
    assert "is pushed" in await chat.owner.say("/pr")


@one_platform
@pytest.mark.usefixtures("origin")
@pytest.mark.parametrize("sharing", ["owners", "grant", "open chat", "chat's members"])
async def test_a_bot_is_shared_once_a_second_person_can_use_it(chat, workspace, sharing):
    group, chat.bot["members"] = chat.group(), [chat.owner.id]
    assert await folder_of(chat.owner) == workspace
    if sharing == "grant":
        await chat.owner.say(f"/grant @{chat.member.id}")
    elif sharing == "open chat":
        await chat.owner.at(group).say("/open", mention=True)
    elif sharing == "owners":
        chat.bot["owners"].append(chat.member.id)
    else:
        chat.bot["members"] = [f"chat:{group}"]
    await chat.restart()
    assert await folder_of(chat.owner) == workspace, "an open session keeps its folder"
    await chat.owner.say("/new")
    assert (await folder_of(chat.owner)).parent.name == "worktrees"


@pytest.mark.platforms("web")
@pytest.mark.usefixtures("origin")
async def test_one_person_alone_works_in_place(chat, workspace):
    assert await folder_of(chat.owner) == workspace


@one_platform
async def test_a_folder_with_no_commit_is_worked_in_place_for_good(chat, git, workspace):
    assert await folder_of(chat.owner) == workspace
    await chat.owner.ask("git init -q")
    assert await folder_of(chat.member) == workspace
    await chat.owner.ask("git commit -q --allow-empty -m First")
    assert await folder_of(chat.owner) == workspace
    assert "no branch of its own" in await chat.owner.say("/pr")


@one_platform
async def test_a_missing_folder_is_said_and_looked_for_again(chat, git, origin, workspace):
    moved = workspace.rename(workspace.with_name("moved"))
    assert "does not exist" in await chat.owner.ask("true")
    moved.rename(workspace)
    assert (await folder_of(chat.owner)).parent.name == "worktrees"


@one_platform
@pytest.mark.parametrize("written", [{}, {"worktrees": False}])
async def test_a_repository_under_a_root(chat, git, origin, tmp_path, written):
    git(app := tmp_path / "src/app", "clone", "-q", origin, ".")
    chat.settings["repos"] = {"roots": app.parent, **written}
    await chat.owner.say("/repo app")
    assert (await folder_of(chat.owner) == app) is bool(written)


@one_platform
async def test_the_first_card_says_what_the_branch_lacks(chat, git, origin, default_folders):
    async def first_card():
        await chat.owner.say("/new")
        return await chat.owner.ask("git log -1 --format=%s")

    folder, default_folders["copy"] = chat.workspace, ["settings"]
    (folder / "settings").touch()
    git(folder, "switch", "-qc", "pushed")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Pushed")
    git(folder, "push", "-q", "origin", "pushed")
    assert "unpushed" not in await first_card()
    (folder / "readme").write_text("changed\n")
    assert "unpushed or uncommitted work" in await first_card()
    git(folder, "switch", "-q", "main")
    git(folder, "commit", "-qam", "Not pushed")
    git(folder, "switch", "-q", "pushed")
    assert "unpushed or uncommitted work" in await first_card()
    origin.rename(origin.with_name("away"))
    git(folder, "switch", "-q", "main")
    git(folder, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/renamed")
    card = await first_card()
    for expected in ("Done", "First", "could not be fetched", "last known state"):
        assert expected in card


@with_people
@pytest.mark.elsewhere
async def test_writers_take_turns_and_the_card_says_for_whom(chat, latch, workspace):
    third = chat.stranger
    chat.bot["members"].append(third.id)
    edit = "old=$(cat log); echo begun; {}; echo $old'{}' > log"
    (workspace / "log").touch()
    await (await chat.member.say(edit.format(latch.wait, 1))).until("begun")
    second = await chat.owner.say(edit.format(latch.wait.replace("go", "on"), 2))
    await second.until("another agent is writing")
    last = await (await third.say(edit.format("true", 3))).until("another agent is writing")
    assert chat.member.id in second
    assert chat.member.id in last
    await chat.restart()
    latch.open()
    await last.until(chat.owner.id)
    (workspace / "on").touch()
    await last.until_done()
    assert (workspace / "log").read_text() == "123\n"
    assert not any("collide" in text for post in chat.stage.shown for text in post.history)


@one_platform
async def test_a_folder_inside_another_is_the_same_folder(chat, latch, workspace):
    chat.settings["workspaces"]["inner"] = {"path": workspace / "inner", "create": True}
    chat.settings["default_workspace"] = "work"
    await (await chat.member.say(f"echo begun; {latch.wait}")).until("begun")
    await chat.owner.say("/repo inner")
    card = await (await chat.owner.say("true")).until("another agent is writing")
    latch.open()
    assert "Done" in await card.until_done()


@one_platform
@pytest.mark.parametrize("written", [{}, {"exclusive": True}])
async def test_a_reader_waits_only_for_an_exclusive_folder(
    chat, claude, latch, default_folders, written
):
    default_folders |= written
    claude["permissions"] = "read"
    chat.settings["agents"]["sh"] = {"driver": "command", "command": "sh", "permissions": "auto"}
    await chat.member.say("/agent sh")
    await (await chat.member.say(f"echo begun; {latch.wait}")).until("begun")
    await (await chat.owner.say("hello")).until("to itself" if written else "Done")


@one_platform
async def test_a_session_from_the_last_release_keeps_its_folder(chat, origin, latch, workspace):
    section = chat.settings["workspaces"]["work"]
    section["worktrees"] = False
    await chat.owner.ask("true")
    await chat.member.ask("true")
    await chat.gateway.stop()
    released = {
        "type": "WorkspaceSpec",
        "path": str(workspace),
        "create": False,
        "root": None,
        "worktrees": False,
        "base": None,
        "copy": [],
        "setup": None,
        "exclusive": False,
        "sandbox": None,
        "name": "work",
        "start": None,
    }
    with closing(sqlite3.connect(state.database(chat.gateway.state_dir))) as db, db:
        db.execute("UPDATE sessions SET checkout = ?", [json.dumps(released).encode()])
    del section["worktrees"]
    await chat.start()
    await (await chat.member.say(f"echo begun; {latch.wait}")).until("begun")
    card = await (await chat.owner.say("echo at:$(pwd)")).until("another agent is writing")
    beside = await folder_of(chat.owner.at(chat.group()), mention=True)
    assert beside.parent.name == "worktrees", "a new session waits for neither"
    latch.open()
    assert f"at:{workspace}" in await card.until_done()


@one_platform
@pytest.mark.usefixtures("origin")
async def test_a_terminal_and_the_chat_agree_on_the_folder(chat, claude, model, workspace):
    await chat.owner.ask("said in the chat")
    [worktree] = (chat.gateway.state_dir / "worktrees").glob("*/")
    assert f"cd {worktree} && " in await chat.owner.say("/terminal")
    environ, nothing = chat.gateway.environ | claude["env"], asyncio.subprocess.DEVNULL
    desk = await asyncio.create_subprocess_exec(
        *claude["command"], "-p", "at my desk", cwd=workspace, env=environ, stdin=nothing
    )
    assert await desk.wait() == 0
    await chat.owner.say(re.search(r"[/!]adopt [\w-]+", (await chat.owner.say("/adopt")).text)[0])
    assert "starts from" not in await chat.owner.ask("and now here")
    assert model.heard("and now here", "at my desk")
    assert f"cd {workspace} && " in await chat.owner.say("/terminal")


@one_platform
@pytest.mark.usefixtures("origin", "claude")
async def test_a_guest_reads_in_a_worktree_of_their_own(chat, model):
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    await chat.stranger.ask("hello")
    [worktree] = (chat.gateway.state_dir / "worktrees").glob("*/")
    (worktree / "readme").write_text("a tracked line")
    model.script("look", Use("Read", {"file_path": str(worktree / "readme")}))
    await chat.stranger.ask("look")
    assert model.heard("look", "a tracked line")


@one_platform
async def test_sandboxes_take_turns_in_a_plain_folder_but_not_in_clones(chat, git, latch):
    require_bubblewrap()
    git(app := chat.workspace.with_name("app"), "init", "-q")
    git(app, "commit", "-q", "--allow-empty", "-m", "First")
    chat.settings["workspaces"]["app"], chat.settings["default_workspace"] = {"path": app}, "work"
    chat.settings["agents"]["sh"]["sandbox"] = True
    await (await chat.member.say(f"echo begun; {latch.wait}")).until("begun")
    await (await chat.owner.say("true")).until("another agent is writing")
    for person in (chat.owner, chat.member):
        await person.say("/repo app")
    await (await chat.member.say(f"echo begun; {latch.wait}")).until("begun")
    assert "which starts from main" in await chat.owner.ask("true")
