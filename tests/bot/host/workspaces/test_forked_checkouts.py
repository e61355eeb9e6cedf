"""A fork of a session that has a worktree."""

import re

import pytest

from bot.testing.model import Say

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.usefixtures("origin")]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".git")
    return {str(file.relative_to(folder)): file.read_text() for file in files}


@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
async def test_a_fork_has_the_originals_changes_and_knows_its_past(
    chat, use_agent, model, git, default_folders, tmp_path, agent
):
    use_agent(agent)
    default_folders["setup"] = "ls > built; echo generated > local.env"
    model.script("in the copy", Say("A copy speaks."))
    first = await chat.owner.ask("the password is swordfish")
    worktrees = chat.gateway.state_dir / "worktrees"
    [original] = worktrees.glob("*/")
    for name in ("committed", "deleted", "becomes a folder"):
        (original / name).write_text(name)
    git(original, "add", ".")
    git(original, "commit", "-qm", "Work")
    for name in ("deleted", "becomes a folder"):
        (original / name).unlink()
    (original / "becomes a folder").mkdir()
    for name in ("readme", "staged", "新", "local.env", "becomes a folder/file"):
        (original / name).write_text("changed")
    git(original, "add", "staged")
    (original / "link").symlink_to(tmp_path / "origin")
    before, status = contents(original), git(original, "status", "--porcelain")

    await chat.owner.send("/fork in the copy")
    card = await (await chat.sees("A copy speaks.")).until_done()
    [fork] = {*worktrees.glob("*/")} - {original}
    assert re.search(r"crewline/\w+", first.text)[0] + " and has its uncommitted changes" in card
    assert model.heard("in the copy", "swordfish")
    assert bool(chat.having("summary")) is (agent == "opencode")
    assert git(fork, "log", "-1", "--format=%s") == "Work"
    assert "staged" in (built := (fork / "built").read_text()), "setup sees the changes"
    assert contents(fork) == before | {"built": built}
    assert (fork / "link").readlink() == tmp_path / "origin"
    assert (contents(original), git(original, "status", "--porcelain")) == (before, status)

    inside = chat.owner.at(card.shown.chat, card.shown.thread)
    assert "committed" in await inside.say("/diff")
    await inside.send("/close")
    assert str(fork) in await chat.sees("so its checkout stays")
