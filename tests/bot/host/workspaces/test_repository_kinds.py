"""Repositories as people have them, from a message to the merge, with real git."""

import shutil

import pytest

pytestmark = pytest.mark.platforms("slack")

GH = """#!/bin/sh
[ "$2" = list ] || { echo "$@" > ~/asked; echo https://example.com/pull/1; }
"""


@pytest.fixture
def install(chat, tmp_path):
    def install(name, script):
        (tmp_path / "bin").mkdir(exist_ok=True)
        (tmp_path / "bin" / name).write_text(script)
        (tmp_path / "bin" / name).chmod(0o755)
        chat.gateway.environ["PATH"] = f"{tmp_path}/bin:{chat.gateway.environ['PATH']}"

    return install


@pytest.fixture
def clone_anew(git, origin, workspace):
    def clone(*options):
        git(origin, "config", "uploadpack.allowFilter", "true")
        shutil.rmtree(workspace)
        git(workspace, "clone", "-q", *options, origin.as_uri(), ".")

    return clone


@pytest.mark.parametrize("old", ["deleted", "kept"])
@pytest.mark.parametrize("options", [(), ("--depth=1",), ("--origin=upstream",)], ids=str)
async def test_a_session_starts_from_the_new_default_branch(
    chat, kind, git, origin, commit, clone_anew, old, options
):
    clone_anew(*options)
    git(origin, *{"deleted": ("branch", "-m"), "kept": ("switch", "-qc")}[old], "trunk")
    commit(origin, readme="renamed")
    card = await chat.member.ask("cat readme")
    assert "renamed" in card
    assert "/trunk." in card
    assert "fetched" not in card


async def test_an_open_sessions_pull_request_is_for_the_renamed_branch(
    chat, kind, git, origin, install
):
    install("gh", GH)
    await chat.member.ask("git commit -q --allow-empty -m Mine")
    git(origin, "branch", "-m", "trunk")
    assert "pull/1" in await chat.member.say("/pr")
    assert "--base=trunk" in (chat.gateway.home / "asked").read_text()


async def test_the_card_says_that_a_configured_base_is_gone(chat, git, origin, default_folders):
    default_folders["base"] = "main"
    git(origin, "branch", "-m", "trunk")
    assert "The remote no longer has that branch" in await chat.member.ask("true")


async def test_a_remote_that_no_branch_follows_is_left_alone(
    chat, git, origin, workspace, commit, default_folders
):
    git(workspace, "remote", "rename", "origin", "production")
    git(workspace, "branch", "--unset-upstream")
    commit(workspace, readme="not deployed")
    assert "not deployed" in await chat.member.ask("cat readme")


LAYOUTS = [
    *("--filter=blob:none", "--filter=tree:0", "--depth=1", "--sparse", "--bare", "--mirror"),
    *("--origin=upstream", "--origin=upstream --filter=blob:none", "--ref-format=reftable"),
    *("sha256", "linked"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_work_goes_from_a_message_to_the_merge(
    chat, kind, git, origin, workspace, commit, clone_anew, close, install, layout
):
    install("gh", GH)
    if "reftable" in layout and "ref-format" not in git(origin, "clone", "--git-completion-helper"):
        pytest.skip("git 2.45 brought reftable")
    if layout == "sha256":
        shutil.rmtree(origin / ".git")
        git(origin, "init", "-q", "--object-format=sha256")
    commit(origin, readme="second", **{"deep/file": "deep"})
    commit(origin, readme="third")
    clone_anew(*(option for option in layout.split() if option.startswith("--")))
    if layout == "linked":
        main = workspace.rename(workspace.with_name("main"))
        git(main, "switch", "-q", "--detach")
        git(main, "worktree", "add", "-q", workspace, "main")
    commit(origin, readme="latest")
    me, remote = chat.member, "upstream" if "upstream" in layout else "origin"

    card = await me.ask("cat readme; git show HEAD~:readme")
    assert "latest\nthird" in card
    assert f"starts from {remote}/main" in card
    assert "1 file changed" in await me.ask("echo mistake > readme; git add readme")
    assert "+mistake" in await me.say("/diff")
    assert "staged" in await me.say("/undo")
    assert "Done" in await me.ask("git reset -q; grep latest readme && echo mine > readme")
    assert "Done" in await me.ask(f"git commit -qam Mine && git fetch -q {remote}")
    assert "pull/1" in await me.say("/pr")
    assert "--base=main" in (chat.gateway.home / "asked").read_text()
    assert git(origin, "log", "-1", "--format=%s", "--branches=crewline") == "Mine"
    card = await (await me.say("/merge")).until("yours to confirm")
    await (await card.click("Merge")).until("Merge: merged")
    assert git(workspace, "show", "main:readme") == "mine"
    await close()


async def test_a_folder_of_a_monorepo_gets_a_checkout_of_the_whole(
    chat, kind, git, origin, workspace, commit, close, default_folders
):
    commit(origin, **{"services/api/own": "old"})
    git(workspace, "pull", "-q")
    (workspace / "services/api/local.env").write_text("copied\n")
    default_folders["path"] = str(workspace / "services/api")
    default_folders |= {"copy": ["local.env"], "setup": "cp local.env built"}
    card = await chat.member.ask("git rev-parse --show-prefix; cat built; echo new > own")
    assert "services/api/\ncopied" in card
    assert "starts from origin/main" in card
    assert (workspace / "services/api/own").read_text() == "old\n"
    assert "services/api/own" in await chat.member.say("/diff")
    await chat.member.say("/undo")
    await close()

    git(origin, "mv", "services", "apps")
    commit(origin)
    assert "services/api/\ncopied" in await chat.member.ask(
        "git rev-parse --show-prefix; cat built"
    )


async def test_a_worktree_of_a_repository_with_the_bots_settings_stays_out_of_the_sandbox(
    chat, bubblewrap, origin, workspace, commit, default_folders
):
    chat.gateway.config, chat.settings["state_dir"] = workspace / "bot.yaml", chat.gateway.state_dir
    commit(workspace, **{"api/own": "old", ".env": "MADE_UP=secret"})
    default_folders["path"] = str(workspace / "api")
    assert "starts from" in await chat.member.ask("true")
    chat.settings["agents"]["sh"]["sandbox"] = True
    await chat.restart()
    assert "cannot move into the sandbox" in await chat.member.ask("true")


@pytest.mark.parametrize("hooks", [".git/hooks", ".husky"])
async def test_a_hook_that_needs_the_setup_runs_after_it(
    chat, kind, git, origin, workspace, default_folders, hooks
):
    (workspace / hooks).mkdir(exist_ok=True)
    (hook := workspace / hooks / "post-checkout").write_text("#!/bin/sh\n. ./local.env\n")
    hook.chmod(0o755)
    if hooks == ".husky":
        git(workspace, "config", "core.hooksPath", hooks)
    default_folders["setup"] = "echo 'echo hooked > built' > local.env"
    card = await chat.member.ask("cat built || echo none")
    assert {"worktree": "hooked", "clone": "none"}[kind] in card
    assert "Done" in card
    assert "hook failed" not in card


async def test_the_hook_of_git_lfs_runs(
    chat, kind, git_lfs, git, origin, commit, clone_anew, close
):
    git(origin, "lfs", "track", "*.big")
    commit(origin, **{"file.big": "large"})
    clone_anew()
    git(chat.workspace, "lfs", "install", "--local")
    card = await chat.member.ask("cat file.big")
    assert "large" in card
    assert "hook" not in card
    await close()


async def test_a_hook_that_keeps_failing_is_named(chat, origin, workspace, default_folders):
    (hook := workspace / ".git/hooks/post-checkout").write_text("echo lefthook is missing; exit 2")
    hook.chmod(0o755)
    card = await chat.member.ask("cat readme")
    assert "Done" in card
    assert "went on without it: lefthook is missing" in card


async def test_a_repository_of_another_user_is_named_as_the_cause(
    chat, kind, origin, workspace, install
):
    real = shutil.which("git")
    install("git", f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {real} "$@"\n')
    card = await chat.member.ask("true")
    assert "dubious ownership" in card
    assert f"git config --global --add safe.directory {workspace}" in card


async def test_an_old_git_is_named_as_the_cause(chat, kind, origin, install):
    real = shutil.which("git")
    old = 'case "$*" in *" version") echo git version 2.30.2; exit;; esac'
    install("git", f'#!/bin/sh\n{old}\nexec {real} "$@"\n')
    assert "has git 2.30.2, and Crewline needs 2.31" in await chat.member.ask("true")
