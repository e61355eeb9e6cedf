"""What real agents are told of the facts, as their conversations go on, branch and shrink."""

import asyncio

import psutil
import pytest

from bot.testing.model import Refuse, Say

pytestmark = [pytest.mark.timeout(300), pytest.mark.platforms("web")]

AGAIN, GONE = "This list replaces any earlier one", "do not use or repeat them: "


@pytest.fixture
def news(chat, model):
    """Runs a turn, and returns what the model was told from that turn's request on."""

    async def ask(cue, *, command=""):
        model.script(cue, Say(f"Answered {cue[::-1]}."))
        await chat.owner.send(f"{command} {cue}".strip())
        await (await chat.sees(f"Answered {cue[::-1]}.")).until_done()
        bodies = (model.heard(cue, "Remembered facts"), model.heard(cue))
        return next(filter(None, bodies)).rpartition(cue)[2]

    return ask


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "gemini", "kimi"])
@pytest.mark.rotates("name")
async def test_an_agent_gets_the_facts_and_hears_of_changes(chat, use_agent, model, news, name):
    def agents():
        return psutil.Process(chat.gateway.host_pid).children()

    rig = use_agent(name)
    await chat.owner.say("/remember the swordfish rule")
    assert "the swordfish rule" in await news("cue-one")
    running = agents()
    model.script("propose it", rig.ours("remember", {"text": "the marlin rule"}))
    await chat.owner.ask("propose it")
    assert "swordfish" not in model.heard("propose it").rpartition("propose it")[2]
    await (await (await chat.sees("Remember this?")).click("Remember")).until("confirmed this")
    await chat.owner.say("/forget swordfish")
    await chat.restart()
    told = await news("cue-two")
    assert ("the marlin rule" in told, f"{GONE}#1" in told) == (True, True)
    assert model.heard("cue-one", "cue-two").count("the swordfish rule") == 1
    assert agents() == running

    await chat.owner.say("/new")
    assert "the marlin rule" in await news("cue-three")
    assert not model.heard("cue-three", "swordfish")


async def test_no_change_is_lost_to_a_failure_an_undo_or_a_compaction(chat, claude, model, news):
    say = chat.owner.say
    await say("/remember swordfish")
    await news("cue-one")
    await say("/remember marlin")
    model.script("it fails", Refuse(400, "Something is wrong"))
    assert "Failed" in await chat.owner.ask("it fails")
    assert "marlin" in await news("cue-two")

    await say("/forget swordfish")
    assert f"{GONE}#1" in await news("cue-three")
    await say("/undo")
    told = await news("cue-four")
    assert not model.heard("cue-three", "cue-four")
    assert (AGAIN in told, "marlin" in told, "swordfish" in told) == (True, True, False)

    assert "Done" in await chat.owner.ask("/compact")
    assert "marlin" in await news("cue-five")
    await say("/close")
    await say("/forget marlin")
    await say("/resume")
    assert f"{GONE}#2" in await news("cue-six")
    assert "remembered facts" not in (await news("cue-seven")).lower()


async def test_a_withdrawn_turn_and_a_restart_in_a_turn_lose_no_change(chat, claude, model, news):
    model.script("it waits", Say("Begun", hold := asyncio.Event(), rest="."))
    await chat.owner.say("/when-busy queue")
    await chat.owner.say("/remember swordfish")
    await (await chat.owner.say("it waits")).until("Begun")
    await chat.owner.say("/forget swordfish")
    await chat.owner.say("/remember marlin")
    await (await (await chat.owner.say("never mind")).click("Withdraw")).until("Withdrawn")
    await chat.restart()
    assert "Turns so far" in await chat.owner.say("/status")
    hold.set()
    await chat.sees("Begun.")
    told = await news("cue-one")
    assert ("marlin" in told, f"{GONE}#1" in told) == (True, True)


async def test_a_fork_a_fallback_and_a_repositorys_command_get_them(chat, claude, model, news):
    chat.settings["agents"]["spare"] = {**claude, "driver": "claude"}
    claude["fallback"] = "spare"
    (commands := chat.workspace / ".claude/commands").mkdir(parents=True)
    (commands / "memory.md").write_text("Check $ARGUMENTS")
    await chat.owner.say("/remember swordfish")
    assert "swordfish" in await news("cue-one", command="/repo:memory")
    await chat.owner.say("/forget swordfish")
    assert f"{GONE}#1" in await news("cue-two", command="/fork")

    await chat.owner.say("/remember marlin")
    model.script("it fails", Refuse(400, "Your credit balance is too low"))
    model.script("You are taking over", Say("Spare here."))
    await chat.owner.send("it fails")
    await chat.sees("Spare here.")
    assert "marlin" in model.heard("You are taking over")
    assert not model.heard("You are taking over", "swordfish")


async def test_an_agent_that_cannot_resume_gets_the_whole_list_each_time(chat, given):
    await chat.owner.say("/remember swordfish")
    assert await given(chat.owner) == await given(chat.owner, is_new=False) == ["swordfish"]
    await chat.owner.say("/forget 1")
    assert "No remembered facts apply now" in await chat.owner.ask("hello")
