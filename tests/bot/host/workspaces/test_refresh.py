"""A question sees the latest base, with real git and a real agent."""

import pytest

from bot.testing.model import Say, Use

LOG = Use("Bash", {"command": "git log -1 --format=at:%H main"})


@pytest.fixture
def push(git, origin):
    def push(text, *options):
        (origin / "readme").write_text(text)
        git(origin, "commit", "-qam", "Change the readme", *options)

    return push


@pytest.fixture
def ask(chat, model):
    async def ask(cue):
        model.script(cue, Use("Read", {"file_path": "readme"}), LOG, Say("Read it."))
        return await chat.owner.ask(cue)

    return ask


@pytest.mark.elsewhere
@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=pytest.mark.occasional)])
async def test_each_question_sees_what_was_just_pushed_and_leaves_the_folder_alone(
    chat, claude, default_folders, model, git, origin, workspace, push, ask, sandbox, tmp_path
):
    claude |= {"permissions": "read", "sandbox": sandbox}
    before = git(workspace, "rev-parse", "HEAD")
    (workspace / "readme").write_text("the operator's draft")
    push("first news")
    assert "starts from origin/main" in await ask("cue-1")
    assert model.heard("first news")
    assert "origin/main" not in await ask("cue-2")

    push("second news", "--amend")
    assert "brought up to date with origin/main" in await ask("cue-3")
    assert model.heard("second news")
    assert sandbox or model.heard(f"at:{git(origin, 'rev-parse', 'HEAD')}")

    origin.rename(away := origin.with_name("away"))
    card = await ask("cue-4")
    assert "may be out of date" in card
    assert "Read it." in card

    away.rename(origin)
    [checkout] = tmp_path.glob("**/worktrees/*/readme")
    checkout.with_name("work").write_text("of its own")
    push("third news")
    assert "has work of its own" in await ask("cue-5")
    assert checkout.read_text() == "second news"
    assert not model.heard("the operator's draft")
    assert (workspace / "readme").read_text() == "the operator's draft"
    assert git(workspace, "rev-parse", "HEAD") == before


@pytest.mark.occasional
async def test_without_worktrees_a_question_sees_the_folder_itself(
    claude, model, workspace, push, ask
):
    claude["permissions"] = "read"
    (workspace / "readme").write_text("the operator's draft")
    push("news")
    assert "origin/main" not in await ask("cue")
    assert model.heard("the operator's draft")
