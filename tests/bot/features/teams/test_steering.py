"""A member who steers an owner's turn gains nothing by it."""

import pytest

from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack")

PLUGIN = """
from bot import Plugin, Role

plugin = Plugin()

@plugin.tool(role=Role.OWNER)
def wipe(turn):
    return "wiped"

@plugin.after_turn()
def after(turn):
    return f"{turn.agent} ran as {turn.role}"
"""


@pytest.fixture
def steer(chat, claude, model, latch, tmp_path):
    (tmp_path / "demo.py").write_text(PLUGIN)
    chat.add_plugin(tmp_path / "demo.py")
    chat.bot |= {"when_busy": "steer", "group_mode": "chat", "mention": "never"}
    chat.settings["agents"]["sh"] = {"driver": "command", "command": ["sh"], "permissions": "ask"}
    chat.settings["default_agent"], claude["permissions"] = "claude", "auto"
    chat.settings["workspaces"]["work"]["self_approval"] = False

    async def steer(tool, **arguments):
        model.script("long job", Use("Bash", {"command": f"touch {tmp_path}/begun; {latch.wait}"}))
        model.script("do this too", Use(f"mcp__crewline__{tool}", arguments), Say("Did it."))
        await chat.owner.at(chat.group()).say("/team add sh")
        card = await chat.owner.at(chat.group()).say("long job")
        await eventually((tmp_path / "begun").exists)
        await (await chat.member.at(chat.group()).say("do this too")).until("Added to")
        await chat.owner.say("/status")
        latch.open()
        return card

    return steer


async def test_an_owners_tool_is_refused(steer, model):
    await (await steer("wipe")).until("Did it.")
    assert "needs the owner role" in model.heard("do this too")


async def test_nothing_is_scheduled_in_the_first_askers_name(steer, model):
    await (await steer("schedule", when="in 1 hour", task="true")).until("Did it.")
    assert "Several people have written" in model.heard("do this too")


@pytest.mark.parametrize("tool", ["hand_off", "dispatch"])
async def test_what_is_passed_on_has_their_role_and_is_not_theirs_to_approve(
    chat, steer, git, workspace, tool
):
    git(workspace, "init", "-q")
    git(workspace, "commit", "-q", "--allow-empty", "-m", "first")
    await steer(tool, agent="sh", **{"text" if tool == "hand_off" else "task": "true"})
    card = await chat.sees("Waiting for approval")
    await card.click("Allow", by=chat.member)
    await chat.sees("nobody approves their own")
    await card.click("Deny", by=chat.member)
    await chat.sees("sh ran as member")
