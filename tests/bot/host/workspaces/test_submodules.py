"""Submodules in worktrees and in the sandbox's clones, with real git."""

import shutil
import socket

import pytest

from bot.host.workspaces import spares
from bot.testing.gateway import eventually

pytestmark = pytest.mark.platforms("slack")

LOCAL = "-c", "protocol.file.allow=always"
BOTH = "cat lib/file lib/inner/file"


@pytest.fixture(autouse=True)
def library(git, origin, workspace, commit, tmp_path):
    """A submodule with one of its own. Both have relative addresses, and are checked out."""
    for name in ("inner", "library"):
        git(tmp_path / name, "init", "-q")
        commit(tmp_path / name, file=f"from {name}", other="other")
    for parent, name, path in (
        (tmp_path / "library", "inner", "inner"),
        (origin, "library", "lib"),
    ):
        git(parent, *LOCAL, "submodule", "-q", "add", f"../{name}", path)
        commit(parent)
    git(workspace, "pull", "-q")
    git(workspace, *LOCAL, "submodule", "-q", "update", "--init", "--recursive")
    return tmp_path / "library"


@pytest.fixture
def bump(git, origin, library, commit):
    def bump(text):
        commit(library, file=text)
        git(origin / "lib", *LOCAL, "pull", "-q")
        commit(origin)

    return bump


async def test_they_are_filled_shown_undone_and_removed(chat, kind, bump, close, default_folders):
    default_folders["setup"] = "cp lib/file built; touch lib/made"
    bump("newer than the workspace")
    card = await chat.member.ask(f"cat built; {BOTH}; git submodule status | cut -c1")
    assert "newer than the workspace\nnewer than the workspace\nfrom inner" in card
    assert "submodules" not in card
    await chat.member.ask("echo changed > lib/inner/file; echo added > lib/new")
    diff = await chat.member.say("/diff")
    for line in ("b/lib/inner/file", "+changed", "b/lib/new", "+added"):
        assert line in diff
    await chat.member.say("/undo")
    await close()


@pytest.mark.parametrize(
    "work",
    [
        "echo x > lib/inner/file",
        "echo x > lib/new",
        "echo x > lib/file; git -C lib stash -q",
        "cd lib; git switch -qc mine; git commit -q --allow-empty -m Mine; git checkout -q -",
    ],
)
async def test_a_checkout_with_work_in_one_is_kept(chat, kind, git, origin, commit, work):
    git(origin, "config", "--file=.gitmodules", "submodule.lib.ignore", "all")
    commit(origin)
    assert "Done" in await chat.member.ask(work)
    await chat.member.send("/close")
    [mark] = chat.gateway.state_dir.glob("worktrees/*.ready")
    await chat.sees(str(mark.with_suffix("")))
    assert (mark.with_suffix("") / "lib/file").exists()


async def test_a_fork_has_their_work_and_a_pull_request_waits_for_it(
    chat, forking, model, git, origin
):
    work = "echo ours > lib/file; git -C lib commit -qam Ours; git commit -qam Bump"
    await forking(f"{work}; rm lib/other; echo draft > lib/inner/file")
    assert "only this session's submodules have: lib" in await chat.member.say("/pr")
    assert not git(origin, "branch", "--list", "crewline/*")
    await forking(f"git -C lib log -1 --format=%s; {BOTH}; git -C lib status -s", fork=True)
    assert model.heard(r"Ours\nours\ndraft", "D other")


async def test_those_of_the_workspace_need_no_remote(chat, kind, library):
    shutil.rmtree(library)
    assert "from library\nfrom inner" in await chat.member.ask(BOTH)


async def test_one_that_cannot_be_fetched_is_named(chat, kind, library, bump, close):
    bump("out of reach")
    shutil.rmtree(library)
    card = await chat.member.ask('git add --all; echo "[$(git status -s; ls -A lib)]"')
    assert "could not be fetched, and are empty: lib." in card
    assert "[]" in card
    assert "last known state" not in card
    await close()


async def test_git_fetches_one_that_the_workspace_lacks(chat, git, workspace, default_folders):
    git(workspace, "submodule", "-q", "deinit", "lib")
    git(workspace, "config", "--global", "protocol.file.allow", "always")
    assert "from library\nfrom inner" in await chat.member.ask(BOTH)


async def test_a_spare_gets_them(chat, kind, git, origin, workspace, bump, commit):
    commit(origin, **{f"many/{number}": "" for number in range(spares.MIN_FILES)})
    git(workspace, "pull", "-q")
    git(workspace, "config", "submodule.recurse", "true")
    await chat.member.ask("true")
    [spare] = await eventually(lambda: [*chat.gateway.state_dir.glob("worktrees/*.spare")])
    await eventually((spare.with_suffix("") / "readme").exists)
    await chat.member.say("/new")
    bump("bumped")
    assert f"{spare.with_suffix('')}\nbumped\nfrom inner" in await chat.member.ask(f"pwd; {BOTH}")


async def test_one_can_be_left_out(chat, kind, git, workspace):
    git(workspace / "lib", "config", "submodule.inner.update", "none")
    card = await chat.member.ask("cat lib/file; test ! -e lib/inner/file")
    assert "Done" in card
    assert "submodules" not in card


async def test_a_merge_keeps_the_commit_that_a_branch_gave_one(
    chat, kind, git, origin, workspace, bump, commit, default_folders
):
    default_folders["check"] = "grep bumped lib/file"
    git(origin, "switch", "-qc", "topic")
    bump("bumped")
    git(origin, "switch", "-q", "main")
    git(workspace, "fetch", "-q", "--no-recurse-submodules")
    commit(workspace, readme="ours")
    card = await (await chat.owner.say("/merge topic")).until("The check ")
    assert "check passed" in card
    await (await card.click("Merge")).until("Merge: merged")
    assert git(workspace, "rev-parse", "main:lib") == git(origin, "rev-parse", "topic:lib")


async def test_a_merge_waits_for_a_commit_that_only_the_session_has(chat, kind, git, workspace):
    before = git(workspace, "rev-parse", "main")
    await chat.member.ask("echo ours > lib/file; git -C lib commit -qam Ours; git commit -qam Bump")
    card = await (await chat.member.say("/merge")).until("Push those first")
    assert not card.buttons
    assert git(workspace, "rev-parse", "main") == before


@pytest.fixture
def deaf_port():
    """A port of the test's own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


async def test_a_sandbox_gets_no_login_and_nothing_unpushed(
    chat, confined, git, workspace, commit, default_folders, deaf_port
):
    default_folders["check"] = "! grep private lib/file"
    git(
        workspace / "lib",
        "remote",
        "set-url",
        "origin",
        f"http://me:made-up@127.0.0.1:{deaf_port}/lib",
    )
    git(workspace / "lib", "switch", "-qc", "mine")
    commit(workspace / "lib", file="private")
    private = git(workspace / "lib", "rev-parse", "HEAD")
    look = f"! grep -r made-up . && ! git -C lib cat-file -e {private} && cat lib/file"
    assert "from library" in await chat.member.ask(look)
    await chat.member.ask(f"git update-index --cacheinfo 160000,{private},lib; git commit -qm X")
    assert "check passed" in await (await chat.member.say("/merge")).until("The check ")


@pytest.mark.parametrize("sandbox", [False, True])
async def test_a_question_follows_a_renamed_base_and_its_submodules(
    chat, claude, bubblewrap, git, origin, bump, default_folders, sandbox
):
    claude |= {"permissions": "read", "sandbox": sandbox}
    await chat.owner.ask("first")
    git(origin, "branch", "-m", "trunk")
    [mark] = chat.gateway.state_dir.glob("worktrees/*.ready")
    for text in ("one", "two"):
        bump(text)
        assert "brought up to date with origin/trunk" in await chat.owner.ask("again")
        assert (mark.with_suffix("") / "lib/file").read_text() == f"{text}\n"


async def test_their_work_outlasts_a_move_of_the_workspace_and_into_the_sandbox(
    chat, bubblewrap, workspace, default_folders
):
    await chat.member.ask("echo draft > lib/inner/file")
    (deeper := workspace.with_name("new") / "place").parent.mkdir()
    default_folders["path"] = str(workspace.rename(deeper))
    for sandbox in (False, True):
        chat.settings["agents"]["sh"]["sandbox"] = sandbox
        await chat.restart()
        card = await chat.member.ask("git status -s && git -C lib/inner diff")
        assert "Done" in card
        assert "+draft" in card
