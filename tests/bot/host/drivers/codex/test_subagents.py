"""A subagent that outlives its parent's answer is still part of the turn."""

import asyncio

from bot.testing.agents.codex import CATALOGUE_MODEL, shell
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use


def states(result):
    return {step.title: step.state for step in result.steps}


async def test_a_subagent_asks_after_its_parents_answer_and_its_end_is_reported(codex, model):
    spawn = Use("multi_agent_v1.spawn_agent", {"message": "cue-child"})
    ours = Use("mcp__crewline.ask_user", {"question": "More?"})
    model.script("cue-child", shell("touch first"), shell("touch second"), ours, Say("Made two."))
    model.script("cue-parent", spawn, Say("It is under way."))
    model.script("Made two.", Say("Both are there."))
    codex.begin("cue-parent")
    await eventually(lambda: codex.completed_turns() == 1)
    assert states(codex.turn.preview())["Subagent cue-child"] == "running"
    await codex.decide()
    assert (await codex.decide()).body == "touch second"
    assert (await codex.decide(answers=("No",))).body == "More?"
    result = await codex.result()
    assert result.text == "It is under way.\n\nBoth are there."
    assert states(result)["Subagent cue-child"] == "done"
    assert (codex.workspace / "second").exists()


async def test_a_stop_reaches_a_subagent(codex, model):
    await codex.launch(model=CATALOGUE_MODEL)
    task = {"message": "cue-child", "task_name": "helper", "fork_turns": "none"}
    model.script("cue-child", Say("Thinking", asyncio.Event()))
    model.script("cue-parent", Use("collaboration.spawn_agent", task), Say("It is under way."))
    codex.begin("cue-parent")
    await eventually(lambda: codex.completed_turns() == 1 and len(model.requests) == 3)
    assert states(codex.turn.preview()) == {"Subagent helper": "running"}
    result = await codex.stop()
    assert (result.text, states(result)) == ("It is under way.", {"Subagent helper": "failed"})
    assert len(model.requests) == 3
