"""Real agents call the team's tools, against the scripted model."""

import pytest

from bot.config.agents import presets
from bot.testing.model import Say

pytestmark = pytest.mark.platforms("slack")


@pytest.fixture
def rigs(chat, use_agent, worktrees):
    found = use_agent("claude"), use_agent("codex")
    for agent in chat.settings["agents"].values():
        agent["permissions"] = "auto"
    return found


async def test_they_hand_off_and_dispatch(chat, model, rigs):
    claude, codex = rigs
    hand_off = claude.ours("hand_off", {"agent": "codex", "text": "cue-review it"})
    dispatch = codex.ours("dispatch", {"agent": "claude", "task": "cue-notes please"})
    # A later prompt quotes the earlier ones, and the cue that is scripted last wins.
    model.script("cue-build", hand_off, Say("It is built."))
    model.script("cue-review", dispatch, Say("Notes are coming."))
    model.script("cue-notes", claude.shell("echo hello > notes"), Say("Notes are written."))
    model.script("that you dispatched", Say("All is well."))
    await chat.owner.say("/team add codex")
    await chat.owner.say("/team brief Mind the zebra.")
    await chat.owner.send("cue-build it")
    assert "codex · Done" in await (await chat.sees("All is well.")).until_done()
    assert chat.having("claude handed to codex")
    assert "files: 1" in await chat.sees("Subtask: finished")
    heard = model.heard("that you dispatched")
    for text in ("Mind the zebra.", "It is built.", "Notes are written."):
        assert text in heard


@pytest.mark.occasional
@pytest.mark.timeout(400)
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
async def test_a_confined_agent_dispatches_and_merges_the_result(
    chat, model, use_agent, worktrees, bubblewrap, name
):
    rig, agents = use_agent(name), chat.settings["agents"]
    agents[name] |= {"sandbox": None, "permissions": "auto"}
    agents["twin"] = {**presets()[name].settings, **agents[name]}
    dispatch = rig.ours("dispatch", {"agent": "twin", "task": "cue-notes please"})
    merge = "git branch --list 'crewline/*' --format='%(refname)' | xargs git merge -q; cat notes"
    model.script("cue-begin", dispatch, Say("Notes are coming."))
    model.script("cue-notes", rig.shell("sed s/^/in-/ /proc/1/comm > notes"), Say("Written."))
    model.script("that you dispatched", rig.shell(merge), Say("All is well."))
    await chat.member.say("/team add twin")
    await chat.member.send("cue-begin")
    await chat.sees("Notes are coming.")
    await chat.sees("Subtask: finished")
    await chat.sees("All is well.")
    assert model.heard("in-bwrap")


async def test_a_goal_goes_on_until_finish_goal_or_the_cap_on_spend(chat, model, rigs):
    claude, _ = rigs
    chat.settings["flows"] = {"max_tokens": 1}
    model.script("this is round 1", claude.shell("touch made"), Say("Begun."))
    model.script("this is round 2", claude.ours("finish_goal", {"summary": "Made."}), Say("Over."))
    await chat.owner.send("/goal make it")
    card = await chat.sees("reached its cap")
    assert "Made." in await (await card.click("Continue")).until("Goal: reached")


async def test_a_guests_chain_stays_a_guests(chat, model, rigs, workspace):
    claude, _ = rigs
    chat.settings["agents"]["twin"] = {**chat.settings["agents"]["claude"], "driver": "claude"}
    chat.settings["agents"]["plain"] = {"driver": "acp", "command": ["false"]}
    chat.settings["workspaces"]["work"]["worktrees"] = False
    chat.bot |= {"group_mode": "chat", "mention": "never", "guest_turns_per_day": 2}

    def hand_off(agent):
        return claude.ours("hand_off", {"agent": agent, "text": "cue-write it"})

    dispatch = claude.ours("dispatch", {"agent": "twin", "task": "anything"})
    model.script("cue-begin", dispatch, hand_off("plain"), hand_off("twin"), Say("Over to you."))
    model.script("cue-write", claude.shell("touch made"), hand_off("claude"), Say("I could not."))
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    await chat.owner.at(chat.group()).say("/team add plain twin")
    await chat.stranger.at(chat.group()).send("cue-begin")
    await (await chat.sees("I could not.")).until_done()
    assert not (workspace / "made").exists()
    assert model.heard("needs the member role")
    assert model.heard("plain cannot be held to a guest")
    assert model.heard("You have used today"), "each link counts against the quota"


async def test_a_fork_copies_the_member_that_has_a_conversation(chat, model, rigs):
    await chat.owner.say("/team add codex")
    await chat.owner.ask("@codex the password is swordfish")
    model.script("cue-fork", Say("Forked."))
    await chat.owner.send("/fork cue-fork")
    card = await (await chat.sees("Forked.")).until_done()
    assert "codex · Done" in card
    assert card.shown.thread
    assert "swordfish" in model.heard("cue-fork")
