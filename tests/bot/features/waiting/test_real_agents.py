"""Jobs and timers with the real agents, in the sandbox that is the default."""

import pytest

from bot.features.waiting import tools
from bot.testing.model import Say

pytestmark = [pytest.mark.timeout(300), pytest.mark.platforms("slack")]
OCCASIONAL = [
    pytest.param(name, marks=pytest.mark.occasional) for name in ("opencode", "gemini", "kimi")
]


@pytest.mark.usefixtures("bubblewrap", "origin")
@pytest.mark.parametrize("agent", ["claude", "codex", *OCCASIONAL])
async def test_a_job_is_asked_for_once_and_runs_in_the_sandbox(chat, use_agent, model, agent):
    rig = use_agent(agent)
    section = chat.settings["agents"][agent]
    section |= {"sandbox": None, "permissions": "ask"}
    section["env"] = {**section.get("env", {}), "OF_THE_AGENT": "agents-own"}
    look = f'cat {chat.gateway.config} || echo "un"seen; env; ls -A ~; git branch --show-current'
    model.script("build it", rig.ours("start_job", {"command": f"{look}; exit 7"}), Say("Started."))
    model.script("exit status 7", Say("It failed."))
    card = await (await chat.member.say("build it")).until("git branch --show-current")
    await card.click("Allow")
    assert "Started." in await card.until_done()
    await chat.sees("It failed.")
    told = model.heard("exit status 7").rpartition("exit status 7")[2]
    assert "build it" in model.heard("exit status 7")
    assert all(seen in told for seen in ("unseen", "crewline/", "HTTPS_PROXY=http://127.0.0.1:"))
    assert not any(own in told[:6000] for own in ("OF_THE_AGENT", "API_KEY=", f"n.{agent}"))


async def test_no_job_starts_in_a_turn_that_reads_plans_or_is_a_guests(chat, use_agent, model):
    rig = use_agent("claude")
    chat.settings["agents"]["claude"]["permissions"] = "auto"
    model.script("build it", rig.ours("start_job", {"command": "touch ran"}), Say("Refused."))
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    await chat.stranger.ask("build it, guest")
    assert "No such tool" in model.heard("build it, guest")
    await chat.owner.ask("/plan build it later")
    assert "You are planning" in model.heard("build it later")
    await chat.owner.say("/new")
    await chat.owner.ask("hello")
    await chat.owner.say("/mode read")
    await chat.owner.ask("build it now")
    assert "may only read the workspace" in model.heard("build it now")
    assert not (chat.workspace / "ran").exists()


async def test_deny_rules_forbid_a_job_in_any_mode(chat, use_agent, model, workspace):
    rig = use_agent("claude")
    chat.settings["agents"]["claude"]["permissions"] = "auto"
    chat.settings["workspaces"]["work"]["deny"] = ["rm *", "read:secret"]
    commands = "touch ran && rm -rf x", "cat secret > ran"
    model.script("by command", *(rig.ours("start_job", {"command": it}) for it in commands))
    assert "cat secret" in await chat.owner.ask("by command")
    assert all(f"forbid it: {it}" in model.heard("by command") for it in ("rm *", "read:secret"))
    model.script("by tool", rig.ours("start_job", {"command": "touch ran"}))
    for rule in ("tool:start_job", "tool:Bash"):
        await chat.owner.say(f"/permissions deny {rule}")
        await chat.owner.ask("by tool")
        assert f"forbid it: {rule}" in model.heard("by tool")
        await chat.owner.say(f"/permissions remove {rule}")
    assert not (workspace / "ran").exists()


async def test_a_job_leaves_codexs_own_sandbox_so_no_plain_rule_allows_it(chat, use_agent, model):
    rig = use_agent("codex")
    chat.settings["workspaces"]["work"]["allow"] = ["touch *"]
    model.script("build it", rig.ours("start_job", {"command": "touch ran"}))
    card = await (await chat.owner.say("build it")).until("touch ran")
    await card.until("sandbox")
    await (await card.click("Deny")).until_done()
    assert not (chat.workspace / "ran").exists()


async def test_a_waking_is_held_to_the_budget_as_it_is_then(chat, use_agent, model, latch):
    rig = use_agent("claude")
    chat.settings["agents"]["claude"]["permissions"] = "auto"
    model.script("build it", rig.ours("start_job", {"command": latch.wait}), Say("Started."))
    await chat.owner.ask("build it")
    await chat.owner.say("/budget day 1 tokens")
    latch.open()
    assert "budget" in await (await chat.sees("The job ended with exit status 0")).until("Failed")
    assert not model.heard("exit status 0")


async def test_a_chain_of_wakings_ends_until_a_person_speaks(chat, use_agent, model, monkeypatch):
    monkeypatch.setattr(tools, "MAX_WAKINGS", 2)
    again = use_agent("claude").ours("wait", {"seconds": 0.01}), Say("Once more.")
    model.script("keep watch", *again)
    model.script("has come", *again)
    for count in (1, 2):
        await chat.owner.say("keep watch")
        await chat.stage.until(lambda: len(chat.having("Once more.")) == 3 * count)  # noqa: B023
        assert len(chat.having("woken 2 times in a row")) == count
