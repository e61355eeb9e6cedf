"""A budget in money holds for the real agent CLIs that report no cost."""

import json

import pytest

pytestmark = [pytest.mark.platforms("web"), pytest.mark.timeout(300)]


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["codex", "opencode", "kimi"])
async def test_a_budget_in_money_needs_a_price_and_then_stops_the_agent(
    chat, use_agent, model, name
):
    use_agent(name)
    if name == "opencode":
        env = chat.settings["agents"][name]["env"]
        config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
        del config["provider"]["mock"]["models"]["first-model"]["cost"]
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    await chat.owner.say("/budget day $0.01")
    assert "has no known price" in await chat.owner.ask("cue-unpriced")
    assert not model.heard("cue-unpriced")
    price = {"input": 10, "output": "$10"}
    chat.settings["prices"] = {"scripted": price, "first-model": price}
    await chat.restart()
    assert "$0.012 (estimate)" in await chat.owner.ask("cue-priced")
    assert "$0.012 (estimate) of $0.010" in await chat.owner.say("cue-over")
    assert f"| {name} | 2 | 1,200 | $0.012 (estimate)" in await chat.owner.say("/usage")


async def test_a_listed_model_is_priced_with_no_setting(chat, use_agent):
    use_agent("gemini")
    await chat.owner.say("/budget day $0.001")
    assert "(estimate)" in await chat.owner.ask("cue-priced")
    assert "was not run" in await chat.owner.say("cue-over")


async def test_a_price_that_only_the_agent_knows_is_enough(chat, use_agent):
    use_agent("opencode")
    await chat.owner.say("/budget day $0.01")
    card = await chat.owner.ask("cue-priced")
    assert "$0.020" in card
    assert "estimate" not in card
    assert "was not run" in await chat.owner.say("cue-over")


async def test_a_command_agent_runs_under_a_budget_in_money(chat):
    await chat.owner.say("/budget day $0.001")
    assert "Done" in await chat.owner.ask("true")
