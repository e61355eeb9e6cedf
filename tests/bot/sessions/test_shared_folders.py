"""Repositories in and around a folder that a confined agent works in directly."""

import pytest

from bot.host.system.exposure import Exposure
from bot.testing.gateway import eventually
from bot.testing.model import Say

pytestmark = pytest.mark.platforms("slack")

PLANT = "(echo x > {0}/hooks/pre-commit || echo x >> {0}/config || mv {0} moved) 2>/dev/null"
COMMIT = "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m Mine"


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


async def test_an_agent_in_a_subfolder_is_told_why_it_has_no_git(
    chat, claude, model, git, workspace
):
    claude["sandbox"] = None
    git(workspace.parent, "init", "-q")
    model.script("commit", Say("I cannot."))
    await chat.member.ask("commit")
    assert model.heard("below the top of a git repository")


async def test_settings_behind_a_link_are_read_only_and_a_new_target_is_not_trusted(
    chat, workspace
):
    (workspace / "shared").mkdir()
    (workspace / ".claude").symlink_to("shared")
    exposure = Exposure(chat.gateway.state_dir, workspace.resolve())
    assert "Failed" in await chat.member.ask("touch .claude/settings.json")
    assert exposure.untrusted() == []
    assert "Done" in await chat.member.ask("mkdir mine; rm .claude; ln -s mine .claude")
    assert exposure.untrusted() == [f".claude -> {workspace.resolve()}/mine"]
