"""A workspace's folder moves, and bot.yaml is corrected. Real git and real agents."""

import os
import shutil

import pytest

from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack")


@pytest.fixture
def section(chat):
    return chat.settings["workspaces"]["work"]


@pytest.fixture
def point_to(chat, section):
    async def point_to(folder):
        section["path"] = str(folder)
        await chat.restart()
        return folder

    return point_to


@pytest.mark.rotates("name", "where_to")
@pytest.mark.parametrize("where_to", ["folder", "confined folder", "worktree", "clone"])
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "gemini", "kimi"])
async def test_an_agent_remembers_its_conversation(
    chat, use_agent, bubblewrap, model, origin, workspace, section, point_to, name, where_to
):
    rig, is_confined = use_agent(name), where_to in ("confined folder", "clone")
    chat.settings["agents"][name] |= {"permissions": "auto", "sandbox": is_confined}
    section["worktrees"] = where_to == "worktree"
    if where_to == "confined folder":
        shutil.rmtree(workspace / ".git")
    await chat.owner.ask("the word is swordfish")
    moved = await point_to(workspace.rename(workspace.with_name("moved")))
    [folder] = [*chat.gateway.state_dir.glob("worktrees/*/")] or [moved]
    for cue in ("cue-moved", "cue-later"):
        model.script(cue, rig.shell(f"pwd > {cue}"), Say("Here."))
        card = await chat.owner.ask(cue)
        assert "Here." in card
        assert "summary" not in card
        assert ("has followed it" in card) == (cue == "cue-moved")
        assert model.heard(cue, "swordfish")
        assert (folder / cue).read_text() == f"{folder}\n"
        await chat.gateway.stop()
        await chat.start()
    assert model.heard("cue-later", "cue-moved")
    assert not workspace.exists()


async def test_a_checkouts_work_is_shown_pushed_and_merged_afterwards(
    chat, kind, origin, workspace, point_to
):
    me = chat.member
    await me.ask("echo mine > readme; git commit -qam Mine")
    await me.ask("echo draft > notes")
    moved = await point_to(workspace.rename(workspace.with_name("moved")))
    assert "+draft" in await me.say("/diff")
    assert "notes" in await me.say("/undo")
    assert "is pushed" in await me.say("/pr")
    card = await (await me.say("/merge")).until("yours to confirm")
    await (await card.click("Merge")).until("Merge: merged")
    assert (moved / "readme").read_text() == "mine\n"


async def test_a_session_is_forked_afterwards(forking, model, origin, workspace, point_to):
    await forking("git commit -q --allow-empty -m Mine; echo draft > notes")
    await point_to(workspace.rename(workspace.with_name("moved")))
    await forking("git log -1 --format=at:%s; cat notes", fork=True)
    assert model.heard(r"at:Mine\ndraft")


async def test_a_checkout_is_removed_afterwards(
    chat, kind, git, origin, workspace, point_to, close
):
    await chat.member.ask("true")
    moved = await point_to(workspace.rename(workspace.with_name("moved")))
    await close()
    assert "crewline/" not in git(moved, "branch")


@pytest.mark.parametrize(
    "how", ["renamed", "copied", "cloned", "linked", "corrected first", "plain"]
)
async def test_a_session_in_the_folder_goes_on_and_can_undo(
    chat, git, origin, workspace, point_to, how
):
    moved = workspace.with_name("moved")
    if how == "plain":
        shutil.rmtree(workspace / ".git")
    await chat.owner.ask("rm readme")
    if how == "corrected first":
        await point_to(moved)
    if how == "copied":
        shutil.copytree(workspace, moved, copy_function=shutil.copy)
    elif how == "cloned":
        git(moved, "clone", "-q", origin, ".")
        (moved / "readme").unlink()
    else:
        workspace.rename(moved)
    shutil.rmtree(workspace, ignore_errors=True)
    if how == "linked":
        workspace.symlink_to(moved)
    await point_to(moved)
    await chat.owner.say("/undo")
    assert (moved / "readme").exists()
    assert f"at:{moved}" in await chat.owner.ask("echo at:$(pwd)")
    await point_to(moved.rename(workspace.with_name("again")))
    assert "again" in await chat.owner.ask("pwd")


@pytest.mark.parametrize("place", ["folder", "worktree", "clone"])
async def test_another_project_is_not_taken_for_a_move(
    chat, bubblewrap, git, origin, workspace, commit, section, point_to, place
):
    section["worktrees"] = place == "worktree"
    chat.settings["agents"]["sh"]["sandbox"] = place == "clone"
    await chat.owner.ask("git rm -q readme; git commit -qm Mine")
    git(other := workspace.with_name("other"), "init", "-q")
    commit(other, **{".gitignore": "other"})
    git(other, "remote", "add", "origin", origin)
    await point_to(other)
    assert "Mine" in await chat.owner.ask("git log -1"), "the folder is still there"

    away = workspace.rename(workspace.with_name("away"))
    assert "is not that folder moved" in await chat.owner.ask("touch here")
    assert "is pushed" not in await chat.owner.say("/pr")
    await chat.owner.say("/undo")
    assert {file.name for file in other.iterdir()} == {".git", ".gitignore"}
    assert "crewline" not in git(other, "for-each-ref") + git(origin, "for-each-ref")
    await point_to(away)
    assert "Mine" in await chat.owner.ask("git log -1")


async def test_another_folder_of_the_monorepo_is_not_taken_for_a_move(
    chat, git, origin, workspace, commit, section, point_to
):
    commit(workspace, **{"api/readme": "api", "api/main": "api", "web/readme": "web"})
    section["path"] = str(workspace / "api")
    await chat.owner.ask("true")
    shutil.rmtree(workspace / "api")
    await point_to(workspace / "web")
    assert "is not that folder moved" in await chat.owner.ask("true")


async def test_what_a_confined_agent_wrote_is_not_trusted_in_the_new_place(
    chat, claude, bubblewrap, model, workspace, point_to
):
    claude |= {"sandbox": None, "permissions": "auto"}
    model.script("cue-plant", Use("Bash", {"command": "echo {} > .mcp.json"}), Say("OK."))
    await chat.member.ask("cue-plant")
    os.utime(workspace / ".mcp.json", (1, 1))  # As a command left in the background could.
    await point_to(workspace.rename(workspace.with_name("moved")))
    assert ".mcp.json appeared or changed" in await chat.owner.ask("hello")


async def test_a_new_repository_inherits_no_distrust_from_a_deleted_folder(
    chat, confined, git, workspace, commit, point_to
):
    await chat.member.ask("touch readme")
    shutil.rmtree(workspace)
    git(new := workspace.with_name("new"), "init", "-q")  # It is likely to get the same inode.
    commit(new, readme="new")
    await point_to(new)
    assert "is not that folder moved" in await chat.member.ask("true")
    await chat.member.say("/new")
    assert "crewline/" in await chat.member.ask("git branch --show-current")


async def test_a_worktree_on_another_machine_follows(chat, machine, git, origin):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    other = await machine("other")
    git(other.workspace, "clone", "-q", origin, ".")
    await chat.owner.ask("echo draft > readme")
    await other.aclose()
    other.settings["workspaces"]["work"] = other.workspace.rename(
        other.workspace.with_name("moved")
    )
    await other.join()
    assert "M readme" in await chat.owner.ask("git status -s")
