"""An open session moves into the sandbox with its work. Real git and real bubblewrap."""

import asyncio
import re
import shutil
import subprocess

import pytest

from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.workspaces import conversion, retention
from bot.link.messages import UPLOADS, Sweep
from bot.link.paths import HostPaths
from bot.testing.gateway import eventually

pytestmark = pytest.mark.usefixtures("bubblewrap", "origin")

STATE = """git status --porcelain=v2 --ignored; git branch --show-current
git diff; git diff --cached; git log --oneline; git stash list | grep -v main:"""
WORK = """
echo one > kept; git add kept; git commit -qm 'Keep this'
echo staged > kept; git add kept; echo unstaged >> kept
echo new > untracked; echo ignored > built; git rm -q readme
"""


async def confine(chat):
    await chat.gateway.stop()
    chat.settings["agents"]["sh"]["sandbox"] = True
    await chat.start()


async def undo(chat, card):
    await card.click("Undo")
    await chat.sees("Put back as before the turn: `oops`")


def keep_settings_in(chat, workspace):
    chat.gateway.config = workspace / "bot.yaml"
    chat.settings["state_dir"] = chat.gateway.state_dir
    (workspace / ".env").write_text("MADE_UP=secret\n")


def checkouts(chat):
    return [mark.with_suffix("") for mark in chat.gateway.state_dir.glob("worktrees/*.ready")]


def shell(chat, folder, script):
    options = {"cwd": folder, "env": chat.gateway.environ, "text": True}
    return subprocess.run(script, shell=True, capture_output=True, check=False, **options).stdout


async def test_a_worktree_becomes_a_clone_with_all_of_its_work(chat, git, workspace):
    chat.settings["workspaces"]["work"] |= {"worktrees": True, "copy": ["*.env"]}
    keep_settings_in(chat, workspace)
    (workspace / "linked.env").symlink_to(".env")
    await chat.owner.ask(f"{WORK} mkdir part; touch part/new")
    [folder] = checkouts(chat)
    assert (folder / ".env").exists()
    before = shell(chat, folder, STATE).replace("? .env\n", "").replace("? linked.env\n", "")
    commit = git(folder, "rev-parse", "HEAD")
    mistake = await chat.owner.ask("echo by mistake > oops; rm .env")
    (workspace / "part").mkdir()
    chat.settings["workspaces"]["part"] = {"path": workspace / "part"}  # A sandbox hides it.
    await confine(chat)

    assert "is confined" in await chat.owner.ask(f"test -e {workspace}/.git || echo is con''fined")
    await undo(chat, mistake)
    await chat.owner.ask(f"({STATE}) > ~/state; git fsck > ~/fsck 2>&1 || echo broken > ~/state")
    assert (chat.gateway.state_dir / "homes" / folder.name / "state").read_text() == before
    assert (folder / ".git").is_dir()
    assert not [*folder.glob("*.env")]
    assert str(folder) not in git(workspace, "worktree", "list")
    assert "crewline/" in git(workspace, "branch", "--contains", commit)
    assert "untracked" in await chat.owner.say("/diff")
    await chat.owner.send("/close")
    await chat.sees(str(folder))
    assert (folder / "untracked").exists()


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has no members.
async def test_a_session_leaves_the_shared_folder_with_a_copy_of_its_changes(chat, git, workspace):
    keep_settings_in(chat, workspace)
    (workspace / "local.env").write_text("the user's own\n")
    git(workspace, "checkout", "-qb", "topic")
    for person, name in ((chat.member, "theirs.txt"), (chat.owner, "ours.txt")):
        await (await person.say("true", files=[(name, b"attached")])).until_done()
    await chat.owner.ask(WORK)
    mistake = await chat.owner.ask("echo by mistake > oops")
    await confine(chat)
    before = shell(chat, workspace, STATE)

    card = await chat.owner.ask("git log -1 --format=%s")
    assert "Keep this" in card
    assert "with a copy of the uncommitted changes in the workspace's folder" in card
    [folder] = checkouts(chat)
    names = {file.name for file in folder.iterdir()}
    assert names == {".git", ".gitignore", "kept", "untracked", "oops", UPLOADS}
    assert [file.name for file in folder.glob(f"{UPLOADS}/*/*.txt")] == ["ours.txt"]
    assert (folder / "kept").read_text() == "staged\nunstaged\n"
    await undo(chat, mistake)
    assert not (folder / "oops").exists()
    assert "copy of" not in await chat.owner.ask("echo more >> kept")
    assert "untracked" in await chat.owner.say("/diff")
    assert shell(chat, workspace, STATE) == before
    retention.sweep(HostPaths(chat.gateway.state_dir), Sweep(uploads_after=0, homes_after=3600))
    assert not [*folder.glob(f"{UPLOADS}/*"), *workspace.glob(f"{UPLOADS}/*")]


@pytest.mark.platforms("slack")
async def test_a_session_whose_worktree_was_deleted_goes_on_from_its_branch(chat):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    await chat.owner.ask(WORK)
    shutil.rmtree(*checkouts(chat))
    await confine(chat)
    assert "Keep this" in await chat.owner.ask("git log --format=%s")


@pytest.mark.platforms("slack")
async def test_requests_find_the_work_where_it_is_while_a_move_is_unfinished(chat, workspace):
    chat.settings["workspaces"]["work"]["setup"] = "test -e ready"
    await chat.owner.ask("echo work > notes")
    mistake = await chat.owner.ask("echo by mistake > oops")
    await confine(chat)
    assert "test -e ready" in await chat.owner.ask("true")
    assert "notes" in await chat.owner.say("/diff")
    await undo(chat, mistake)
    assert not (workspace / "oops").exists()

    (workspace / "ready").touch()
    assert "notes\nreadme\nready" in await chat.owner.ask("ls")
    assert "oops" not in await chat.owner.say("/diff")


@pytest.mark.platforms("slack")
async def test_closing_during_a_move_keeps_the_folder_and_drops_the_copy(chat, workspace):
    chat.settings["workspaces"]["work"]["setup"] = "touch begun; sleep 600"
    await chat.owner.ask("echo work > notes")
    await confine(chat)
    await chat.owner.say("true")
    await eventually(lambda: [*chat.gateway.state_dir.glob("worktrees/*/begun")])
    await chat.owner.say("/close")
    await eventually(lambda: not [*chat.gateway.state_dir.glob("worktrees/*")])
    assert (workspace / "notes").read_text() == "work\n"


REBASE = """
git checkout -qb other; echo theirs > readme; git commit -qam Theirs
git checkout -q session; echo ours > readme; git commit -qam Ours
echo two > two; git add two; git commit -qm Two
echo later > two; git stash -q
"""


class Crash(Exception):
    pass


@pytest.mark.platforms("slack")
@pytest.mark.parametrize(
    ("begin", "finish"),
    [("git rebase other", "git rebase --continue"), ("git merge other", "git commit")],
)
async def test_a_conflict_and_a_submodule_outlast_a_move_that_crashes_at_each_step(
    chat, git, workspace, origin, tmp_path, monkeypatch, begin, finish
):
    folder = tmp_path / "worktrees/one"
    shell(chat, workspace, "echo private > readme; git stash -q")
    git(workspace, "worktree", "add", "-qb", "session", folder)
    git(folder, "-c", "protocol.file.allow=always", "submodule", "-q", "add", origin, "inner")
    git(folder, "commit", "-qm", "Add a submodule")
    shell(chat, folder, f"{REBASE}\n{begin}; echo changed > inner/readme")
    before = shell(chat, folder, f"{STATE}; git status")
    source, to_thread = Git(Site(workspace, tmp_path / "process")), asyncio.to_thread

    async def crashing(*call, **options):
        nonlocal left
        if (left := left - 1) < 0:
            raise Crash
        return await to_thread(*call, **options)

    monkeypatch.setattr(asyncio, "to_thread", crashing)
    for steps in range(20):
        left = steps
        try:
            await conversion.convert(source, folder, branch="session", base="origin/main")
        except Crash:
            continue
        break
    assert 3 < steps < 19
    workspace.rename(tmp_path / "out of reach")
    assert shell(chat, folder, f"{STATE}; git status") == before
    assert len(git(folder, "stash", "list").splitlines()) == 1
    after = shell(chat, folder, f"git add readme; GIT_EDITOR=true {finish}; git log --format=%s")
    assert {"Ours", "Theirs", "Two"} <= {*after.splitlines()}
    assert not re.search("missing|broken|error", git(folder, "fsck", "--no-dangling"))


WANDERING = """
git checkout -q users; git checkout -q session
git -C inner remote set-url origin https://me:made-up-token@forge.test/inner
git -C inner config http.extraHeader 'Authorization: made-up-token'
git checkout -qb first; git commit -qm First --allow-empty
echo later > readme; git stash -q
git sparse-checkout set inner; git checkout -q --orphan pages
"""


@pytest.mark.platforms("slack")
async def test_a_clone_gets_the_worktrees_own_branches_and_settings_and_no_login(
    chat, git, workspace, origin, tmp_path
):
    folder = tmp_path / "worktrees/one"
    git(workspace, "branch", "users")
    git(workspace, "branch", "unvisited")
    git(workspace, "worktree", "add", "-qb", "session", folder)
    git(folder, "-c", "protocol.file.allow=always", "submodule", "-q", "add", origin, "in.ner")
    git(folder, "mv", "in.ner", "inner")
    git(folder, "commit", "-qm", "Add a submodule")
    shell(chat, folder, WANDERING)
    shell(chat, workspace, "git checkout users; git commit -m Private --allow-empty")
    shell(chat, workspace, "echo private > readme; git stash")
    state = "git status; git submodule status; git sparse-checkout list; git log first"
    before = shell(chat, folder, state)

    source = Git(Site(workspace, tmp_path / "process"))
    await conversion.convert(source, folder, branch="session", base="origin/main")
    assert shell(chat, folder, state) == before
    assert git(folder, "branch").split() == ["first", "session"]
    assert re.findall(r"WIP on (\w+)", git(folder, "stash", "list")) == ["first"]
    assert git(folder / "inner", "remote", "get-url", "origin") == "https://forge.test/inner"
    assert not shell(chat, folder, "grep -r made-up-token .")
