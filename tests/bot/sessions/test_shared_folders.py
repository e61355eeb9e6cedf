"""Repositories in and around a folder that a confined agent works in directly."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from bot.host.system import nested_repositories
from bot.host.system.exposure import Exposure
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack")

PLANT = "(echo x > {0}/hooks/pre-commit || echo x >> {0}/config || mv {0} moved) 2>/dev/null"
COMMIT = "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m Mine"
RENAME = """
import ctypes, os, sys
NEW_USER, NEW_MOUNTS, DETACH = 0x10000000, 0x20000, 2
libc = ctypes.CDLL(None)
libc.unshare(NEW_USER | NEW_MOUNTS)
here = os.open(".", os.O_RDONLY)
libc.mount(b"tmpfs", b"/tmp", b"tmpfs", 0, None), os.chdir("/tmp")
libc.pivot_root(b".", b"."), libc.umount2(b".", DETACH)
os.rename(sys.argv[1], "moved", src_dir_fd=here, dst_dir_fd=here)
"""
OLD_BUBBLEWRAP = """#!/bin/sh
case "$*" in *--disable-userns*) exec {0} --unheard-of;; esac
exec {0} "$@"
"""


@pytest.fixture(autouse=True)
def agent(chat, bubblewrap):
    chat.settings["agents"]["sh"]["sandbox"] = None


async def test_a_repository_is_shared_until_its_first_commit(chat, git, workspace):
    git(workspace, "init", "-q")
    assert "Done" in await chat.member.ask("echo one > first")
    assert "Failed" in await chat.member.ask(PLANT.format(".git"))
    assert "1 file changed" in await chat.member.say("/diff")
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "First")
    await chat.member.ask("echo two > second")
    await chat.restart()
    assert "one\ntwo" in await chat.member.ask("cat first second; rm second")
    await chat.member.say("/undo")
    await eventually((workspace / "second").exists)
    await chat.member.say("/new")
    assert "one\ncrewline/" in await chat.member.ask(
        f"cat first; {COMMIT} && git branch --show-current"
    )
    assert git(workspace, "rev-list", "--count", "HEAD").strip() == "1"


async def test_a_repository_made_in_the_place_of_the_owners_is_not_trusted(chat, git, workspace):
    git(workspace, "init", "-q")
    await chat.member.ask("true")
    (workspace / ".git").rename(workspace.parent / "removed")
    assert "Done" in await chat.member.ask(f"git init -q; {COMMIT}")
    await chat.member.say("/new")
    await chat.member.ask("touch here")
    assert (workspace / "here").exists()


async def test_only_its_own_nested_repositories_are_writable(chat, git, workspace):
    git(workspace, "init", "-q", "other")
    chat.settings["workspaces"]["other"] = {"path": str(workspace / "other")}
    chat.settings["default_workspace"] = "work"
    assert "Done" in await chat.member.ask("git init -q mine && test ! -e other/.git")
    git(workspace, "init", "-q", "src/app")
    assert "Failed" in await chat.member.ask(PLANT.format("src/app/.git") + " || mv src moved")
    assert "Done" in await chat.member.ask(f"touch src/app/file && cd mine && {COMMIT}")


async def test_a_repository_behind_a_link_or_a_file_is_shared_until_its_first_commit(
    chat, git, workspace, tmp_path
):
    git(workspace, "init", "-q", "--separate-git-dir=.store")
    assert "Failed" in await chat.member.ask(PLANT.format(".store") + " || echo x > .git")
    git(workspace, "commit", "-q", "--allow-empty", "-m", "First")
    await chat.member.say("/new")
    assert "crewline/" in await chat.member.ask("git branch --show-current")
    git(tmp_path, "init", "-q", "elsewhere")
    (linked := tmp_path / "linked").mkdir()
    (linked / ".git").symlink_to(tmp_path / "elsewhere/.git")
    chat.settings["workspaces"]["work"]["path"] = str(linked)
    await chat.restart()
    await chat.member.say("/new")
    assert "Done" in await chat.member.ask(f"touch here && test ! -e {tmp_path}/elsewhere")
    assert (linked / "here").exists()


@pytest.mark.occasional
async def test_a_warm_agent_gets_no_program_into_a_nested_repository_unnoticed(
    chat, claude, model, git, latch, workspace
):
    def run(command):
        model.script(
            word := f"order {next(numbers)}", Use("Bash", {"command": command}), Say("OK.")
        )
        return word

    numbers = itertools.count()
    claude |= {"sandbox": None, "permissions": "auto"}
    for name in ("again", "linked", "lost"):
        git(workspace, "init", "-q", name)
    (workspace / "linked/.git").rename(workspace / "linked/.store")
    (workspace / "linked/.git").symlink_to(".store")
    await chat.member.ask(run(PLANT.format("linked/.git/") + "; git init -q plain"))
    shutil.rmtree(workspace / "again")
    git(workspace, "init", "-q", "again")
    await chat.member.ask(run(PLANT.format("again/.git")))
    assert not [*workspace.rglob("pre-commit")]
    assert "Done" in await chat.owner.ask(run("true"))

    plants = "; ".join(f"touch {name}/.git/hooks/pre-commit" for name in ("added", "lost", "plain"))
    relink = "rm linked/.git; ln -s ../plain/.git linked/.git"
    card = await chat.member.say(run(f"touch began; {latch.wait}; {plants}; {relink}"))
    await eventually((workspace / "began").exists)
    shutil.rmtree(workspace / "lost")
    for name in ("added", "lost"):
        git(workspace, "init", "-q", name)
    latch.open()
    await card.until_done()
    await chat.member.ask(run("true"))
    card = await chat.owner.ask(run("true"))
    assert (
        "added/.git, linked/.git, lost/.git, plain/.git appeared or changed in the workspace"
        in card
    )
    Path(re.search(r"rm (\S+)", card.text)[1]).unlink()
    await chat.member.ask(run("rm plain/.git/hooks/pre-commit"))
    assert (workspace / "plain/.git/hooks/pre-commit").exists()
    assert "Done" in await chat.owner.ask(run("true"))


async def test_a_repository_with_an_agents_settings_is_not_used_as_a_workspace(
    chat, workspace, tmp_path
):
    plant = f"git config core.sshCommand 'touch {tmp_path}/ran'; git remote add origin localhost:x"
    await chat.member.ask(f"git init -q mine; cd mine; {COMMIT}; {plant}")
    chat.settings["workspaces"]["work"]["path"] = str(workspace / "mine")
    await chat.restart()
    await chat.member.say("/new")
    card = await chat.member.ask("true")
    assert "is not trusted" in card
    assert "rm " in card
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "text", "can_run"),
    [
        ("config", '[remote "origin"]\n\turl = git@example.com:a/b\n[user]\n\tname = A\n', False),
        ("hooks/pre-push.sample", "", False),
        ("hooks/pre-push", "", True),
        ("commondir", "../other", True),
        ("config", "[core]\n\tfsmonitor = x\n", True),
        ("config", "[core] pager = x\n", True),
        ("config", "[pager]\n\tfetch = x\n", True),
        ("config", '[remote "origin"]\n\turl = ../bare\n', True),
        ("config", "\n" * nested_repositories.MAX_FILE + "[core] pager = x", True),
        ("config", None, True),
    ],
    ids=range(10),
)
def test_which_repositories_can_run_programs(tmp_path, name, text, can_run):
    (tmp_path / "hooks").mkdir()
    if name != "config":
        (tmp_path / "config").touch()
    os.mkfifo(tmp_path / name) if text is None else (tmp_path / name).write_text(text)
    assert nested_repositories.can_run_programs(tmp_path) is can_run


async def test_an_agent_in_a_subfolder_is_told_why_it_has_no_git(
    chat, claude, model, git, workspace
):
    claude["sandbox"] = None
    git(workspace.parent, "init", "-q")
    model.script("commit", Say("I cannot."))
    await chat.member.ask("commit")
    assert model.heard("a git repository that your sandbox does not show")


async def test_settings_behind_a_link_are_read_only_and_a_new_target_is_not_trusted(
    chat, workspace
):
    (workspace / "shared").mkdir()
    (workspace / ".claude").symlink_to("shared")
    exposure = Exposure(chat.gateway.state_dir, workspace.resolve())
    assert "Failed" in await chat.member.ask("touch .claude/settings.json")
    assert exposure.untrusted_settings() == []
    assert "Done" in await chat.member.ask("mkdir mine; rm .claude; ln -s mine .claude")
    assert exposure.untrusted_settings() == [f".claude -> {workspace.resolve()}/mine"]


async def test_no_namespace_gets_a_mount_out_of_the_way(chat, workspace):
    (workspace / ".claude").mkdir()
    (workspace / "rename.py").write_text(RENAME)
    assert "resource busy" in await chat.member.ask("python3 rename.py .claude")
    assert (workspace / ".claude").exists()


async def test_a_bubblewrap_that_cannot_forbid_namespaces_runs_nothing(chat, workspace, tmp_path):
    (workspace / ".claude").mkdir()
    (old := tmp_path / "bin/bwrap").parent.mkdir()
    old.write_text(OLD_BUBBLEWRAP.format(shutil.which("bwrap")))
    old.chmod(0o755)
    chat.gateway.environ["PATH"] = f"{old.parent}:{os.defpath}"
    assert "needs bubblewrap 0.8 or later" in await chat.member.ask(": > ran")
    assert not (workspace / "ran").exists()


async def test_a_clone_needs_no_such_mount_so_its_programs_can_have_namespaces(chat, origin):
    assert "Done" in await chat.member.ask("unshare --user true")


async def test_settings_that_the_owner_has_replaced_are_not_trusted(chat, workspace):
    (workspace / ".claude").mkdir()
    for name in (".mcp.json", "draft"):
        (workspace / name).write_text("{}")
    exposure = Exposure(chat.gateway.state_dir, workspace.resolve())
    await chat.member.ask("true")
    (workspace / ".claude/settings.local.json").write_text("{}")
    assert exposure.untrusted_settings() == []
    (workspace / "draft").replace(workspace / ".mcp.json")  # As an editor saves.
    assert exposure.untrusted_settings() == [".mcp.json"]


@pytest.mark.occasional
async def test_codex_works_where_its_own_sandbox_cannot_start(chat, use_agent, model, workspace):
    use_agent("codex")
    chat.settings["agents"]["codex"] |= {"sandbox": None, "permissions": "auto"}
    config = chat.gateway.home / ".codex/config.toml"
    config.write_text(re.sub("sandbox_mode = .*", "", config.read_text()))
    assert 'approval_policy = "never"' in config.read_text()
    (workspace / ".claude").mkdir()
    model.script("make it", Use("exec_command", {"cmd": "touch made"}), Say("Made."))
    assert "Made." in await chat.member.ask("make it")
    assert (workspace / "made").exists()
