"""Picking a workspace, and working in real git repositories."""

import os
import re
import shutil
from pathlib import Path

import pytest

from bot.testing.gateway import eventually

one_platform = pytest.mark.platforms("slack")
COMMIT = "echo new > new.txt; git add .; git commit -qm 'Add a file'"


@pytest.fixture
def worktrees(chat, origin):
    section = chat.settings["workspaces"]["work"]
    section["worktrees"] = True
    return section


async def folder_of(actor):
    return Path(re.search(r"at:(\S+)", (await actor.ask("echo at:$(pwd)")).text)[1])


async def test_the_first_message_waits_stored_behind_the_picker(chat, tmp_path):
    chat.settings["workspaces"]["docs"] = {"path": tmp_path / "docs", "create": True}
    card = await chat.owner.say("pwd")
    picker = await chat.sees("Pick a workspace")
    assert "until someone picks" in card
    assert picker.buttons == ["work", "docs"]
    await chat.restart()
    await picker.click("docs")
    assert f"{tmp_path}/docs" in await card.until_done()
    await chat.stage.click(chat.owner.id, picker.shown, "work")
    await chat.sees("has already chosen: docs")
    assert "**docs**" in await chat.owner.say("/status")


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_threads_pick_is_its_own(chat, tmp_path):
    chat.settings["workspaces"]["docs"] = {"path": tmp_path / "docs", "create": True}
    member = chat.member.at(chat.group())
    card = await member.say("pwd", mention=True)
    picker = await chat.sees("Pick a workspace")
    assert picker.shown.thread == card.shown.thread
    await member.at(member.chat, card.shown.thread).say("/repo docs")
    assert "Done" in await card.until_done()
    assert "until someone picks" in await member.say("pwd", mention=True)


async def test_repositories_under_the_roots_and_no_others(chat, git, tmp_path):
    root = tmp_path / "src"
    for folder in (root / "app", root / "团队/lib", tmp_path / "private"):
        git(folder, "init", "-q")
    (root / "link").symlink_to(tmp_path / "private")
    chat.settings["repos"] = {"roots": root}
    assert (await chat.owner.say("/repo")).buttons == ["work", "app", "团队/lib"]
    for name in ("link", "../private", str(tmp_path / "private")):
        assert "no workspace named" in await chat.owner.say(f"/repo {name}")

    await chat.owner.send("/repo 团队/lib")
    await chat.owner.send("echo at:$(pwd)")
    await (await chat.sees(f"at:{root}/团队/lib")).until_done()
    (root / "团队").rename(tmp_path / "moved")
    (root / "团队").symlink_to(tmp_path / "moved")
    assert "leads outside" in await chat.owner.ask("pwd")


@one_platform
async def test_a_repository_that_holds_our_state_is_not_offered(chat, git, tmp_path):
    git(tmp_path, "init", "-q")
    chat.settings["repos"] = {"roots": tmp_path}
    assert (await chat.owner.say("/repo")).buttons == ["work"]


@one_platform
async def test_an_old_picker_cannot_end_a_newer_session(chat):
    picker = await chat.owner.say("/repo")
    await chat.owner.ask("true")
    await picker.click("work")
    await chat.sees("out of date")


@pytest.mark.elsewhere
async def test_a_session_gets_a_fresh_worktree_that_builds(chat, git, origin, worktrees):
    worktrees |= {"base": "main", "copy": ["*.env"], "setup": "cat local.env >> built"}
    (chat.workspace / "local.env").write_text("copied\n")
    git(origin, "commit", "-q", "--allow-empty", "-m", "Pushed since")
    card = await chat.owner.ask("git log -1 --format=%s; git branch --show-current; touch mine")
    assert "Pushed since\ncrewline/" in card
    folder = await folder_of(chat.owner)
    assert (folder / "built").read_text() == "copied\n"
    assert not (chat.workspace / "mine").exists()


@one_platform
async def test_a_failed_setup_is_said_and_tried_again(chat, worktrees, tmp_path):
    worktrees["setup"] = f"test -e {tmp_path}/mended || {{ echo no compiler >&2; exit 1; }}"
    assert "no compiler" in await chat.owner.ask("echo ran")
    (tmp_path / "mended").touch()
    assert "Done" in await chat.owner.ask("echo ran")


@one_platform
async def test_worktrees_need_a_repository(chat):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    assert "not a git repository" in await chat.owner.ask("true")


@pytest.mark.usefixtures("worktrees")
@pytest.mark.parametrize("work", ["echo new > new.txt", COMMIT])
async def test_closing_keeps_uncommitted_and_unmerged_work(chat, work):
    await chat.owner.ask(work)
    folder = await folder_of(chat.owner)
    await chat.owner.send("/close")
    assert str(folder) in await chat.sees("so its checkout stays")
    assert (folder / "new.txt").exists()


@one_platform
@pytest.mark.usefixtures("worktrees")
async def test_closing_removes_merged_work_and_resuming_makes_it_again(chat, git, workspace):
    await chat.owner.ask(COMMIT)
    folder = await folder_of(chat.owner)
    git(workspace, "merge", "-q", git(folder, "branch", "--show-current"))
    await chat.owner.say("/close")
    await eventually(lambda: git(workspace, "branch") == "* main")
    assert not folder.exists()
    await chat.owner.say("/resume")
    assert await folder_of(chat.owner) == folder


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_shared_checkout_gets_a_warning(chat, latch):
    await chat.owner.ask("true")
    await (await chat.member.say(latch.wait)).until("Working")
    assert "same checkout" in await chat.owner.say("/status")
    await (await chat.owner.say(latch.wait)).until("same checkout")


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_an_exclusive_checkout_makes_turns_queue(chat, latch, workspace):
    chat.settings["workspaces"]["work"]["exclusive"] = True
    await chat.member.say(f"{latch.wait}; echo 1 >> log")
    card = await chat.owner.say("echo 2 >> log")
    assert "has the workspace to itself" in card
    latch.open()
    await card.until_done()
    assert (workspace / "log").read_text() == "1\n2\n"


@pytest.mark.usefixtures("origin")
@pytest.mark.elsewhere
async def test_diff_shows_changes_and_new_files_and_touches_no_staging(chat, git, workspace):
    await chat.owner.ask("true")
    assert "no changes" in await chat.owner.say("/diff")
    await chat.owner.ask("echo changed > readme; echo fresh > 新.txt")
    reply = await chat.owner.say("/diff")
    for expected in ("2 files changed", "-old\n+changed", "新.txt", "+fresh"):
        assert expected in reply
    assert git(workspace, "status", "--porcelain").count("??") == 1


@pytest.mark.usefixtures("worktrees")
async def test_a_long_diff_is_a_patch_that_applies(chat, git, workspace, tmp_path):
    await chat.owner.ask(f"{COMMIT}; seq 5000 > numbers")
    assert "2 files changed" in await chat.owner.say("/diff")
    (tmp_path / "patch").write_bytes(await chat.file("changes.patch"))
    git(workspace, "apply", tmp_path / "patch")
    assert (workspace / "new.txt").read_text() == "new\n"


@one_platform
async def test_diff_and_pr_say_what_they_lack(chat):
    await chat.owner.ask("true")
    assert "not a git repository" in await chat.owner.say("/diff")
    assert "worktrees: true" in await chat.owner.say("/pr")


# GitHub is the far end here, and gh is its only door, so gh is what is played.
GH = """#!/bin/sh
[ "$GH_TOKEN" = made-up ] || exit 4
if [ "$2" = create ]; then printf '%s\\n' "$@" >> ~/asked; fi
if [ -e ~/asked ]; then echo https://example.com/pull/1; fi
"""


@pytest.mark.usefixtures("worktrees")
@pytest.mark.elsewhere
async def test_pr_pushes_and_opens_one_pull_request(chat, git, origin, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in ("git", "sh"):
        (tools / name).symlink_to(shutil.which(name, path=os.defpath))
    chat.gateway.environ |= {"PATH": str(tools), "GH_TOKEN": "made-up"}
    await chat.owner.ask("true")
    assert "no commits of its own" in await chat.owner.say("/pr")
    await chat.owner.ask(f"{COMMIT}; echo more > readme")
    reply = await chat.owner.say("/pr")
    assert "Install `gh`" in reply
    branch = re.search(r"crewline/\w+", reply.text)[0]
    subjects = git(origin, "log", "-2", "--format=%s", branch).splitlines()
    assert subjects == ["Commit the remaining changes", "Add a file"]

    (tools / "gh").write_text(GH)
    (tools / "gh").chmod(0o755)
    for _ in range(2):
        reply = await chat.owner.say("/pr --draft --web $(title)")
        assert "https://example.com/pull/1" in reply
        assert "To have me follow" in reply
    asked = (chat.gateway.home / "asked").read_text().splitlines()
    options = [f"--head={branch}", "--base=main", "--title=--web $(title)", "--body=- Add a file"]
    options += ["- Commit the remaining changes", "--draft"]
    assert asked == ["pr", "create", *options]


@one_platform
async def test_a_pick_for_the_whole_group_releases_its_waiting_threads(chat, tmp_path):
    chat.settings["workspaces"]["docs"] = {"path": tmp_path / "docs", "create": True}
    member = chat.member.at(chat.group())
    card = await member.say("pwd", mention=True)
    await member.send("/repo “Docs”", mention=True)
    assert f"{tmp_path}/docs" in await card.until_done()
