"""`/model` and `/effort`, with the real agents, since only they know what they offer."""

import json

import pytest

from bot.link import prices

pytestmark = pytest.mark.timeout(300)


def effort_of(request):
    return request.get("output_config", request.get("reasoning", {})).get("effort")


@pytest.mark.elsewhere
@pytest.mark.rotates("name")
@pytest.mark.parametrize(
    ("name", "listed", "typo", "sent"),
    [("claude", "sonnet", "sonet", "sonnet"), ("codex", "gpt-6-luna", "gpt-6-lnua", "gpt-6-luna")],
)
async def test_models_and_efforts_are_listed_checked_and_used(
    chat, use_agent, model, name, listed, typo, sent
):
    use_agent(name)
    assert listed in await chat.owner.say("/model")
    assert "xhigh" in await chat.owner.say("/effort")
    assert not model.requests
    await chat.owner.ask("first")
    before = model.requests[-1]

    refusal = await chat.owner.say(f"/model {typo}")
    assert f"nearest is {listed}" in refusal.text.replace("`", "")
    assert "Its levels are" in await chat.owner.say("/effort hihg")
    assert listed in await chat.owner.say(f"/model {listed.upper()}")
    await chat.owner.say("/effort xhigh")
    await chat.restart()
    await chat.owner.ask("second")
    assert sent in model.requests[-1]["model"]
    assert effort_of(model.requests[-1]) == "xhigh"
    assert "xhigh" in await chat.owner.say("/status")

    await (await refusal.click("Use it anyway")).until("From its next turn on")
    await chat.owner.ask("third")
    assert (model.requests[-1]["model"], effort_of(model.requests[-1])) == (typo, "xhigh")
    await chat.owner.say("/model default")
    await chat.owner.say("/effort default")
    await chat.owner.ask("fourth")
    assert model.requests[-1]["model"] == before["model"]
    assert effort_of(model.requests[-1]) == effort_of(before)


@pytest.mark.platforms("web")
@pytest.mark.occasional
async def test_a_real_model_that_is_not_listed_is_taken(chat, claude):
    claude["model"] = "gateway/ours"
    chat.settings["prices"] = {"priced": {"input": 1, "output": 1}}
    await chat.owner.say("/model default next")
    for name in ("gateway/ours", "priced", "claude-haiku-4-5", "sonnet[1m]", "opusplan"):
        assert "will start with" in await chat.owner.say(f"/model {name} next")
    assert "no levels of effort" not in await chat.owner.say("/effort")
    await chat.owner.say("/model claude-haiku-4-5 next")
    assert "no levels of effort" in await chat.owner.say("/effort high")
    for typo in ("claude-haiku-4-5x", "claude-opus-5-66", "gpt-5.1"):
        assert "lists no model" in await chat.owner.say(f"/model {typo}")
    assert "nearest" not in await chat.owner.say("/model gemini")


@pytest.mark.parametrize(
    ("name", "is_exact"),
    [("claude-sonnet-4-5-20250929", True), ("claude-sonnet-4-5x", False), ("sonet", False)],
)
def test_the_price_list_vouches_only_for_whole_names(name, is_exact):
    assert prices.is_exact_name(name) is is_exact


@pytest.mark.platforms("slack", "lark")
async def test_outside_a_session_it_asks_whom_a_choice_is_for(chat, stored):
    chat.use_puppet()
    team = chat.group()
    owner, member = chat.owner.at(team), chat.member.at(team)

    async def next_model(person):
        await person.ask("hello", mention=True)
        return stored("model FROM sessions ORDER BY created_at")[-1][0]

    question = await owner.say("/model mine", mention=True)
    assert "nothing has changed yet" in question
    assert await next_model(member) is None
    await question.click("This chat's default", by=member)
    await chat.sees("Only the person who asked")
    await chat.restart()
    await (await question.click("My next session")).until("Your next session")
    assert not question.buttons
    assert [await next_model(person) for person in (member, owner, owner)] == [None, "mine", None]

    question = await owner.say("/model ours", mention=True)
    await (await question.click("This chat's default")).until("new sessions")
    assert await next_model(member) == "ours"


@pytest.mark.platforms("web")
@pytest.mark.occasional
async def test_what_was_written_behind_a_refused_choice_does_not_run(chat, claude, model):
    await chat.owner.send("/model sonet")
    await chat.owner.send("fix it")
    await chat.sees("This message was not run")
    assert not model.requests


@pytest.mark.occasional
@pytest.mark.platforms("web")
async def test_an_acp_agents_levels_are_those_of_its_model(chat, use_agent, model):
    use_agent("opencode")
    env = chat.settings["agents"]["opencode"]["env"]
    config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
    config["provider"]["mock"]["models"]["second-model"]["reasoning"] = True
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    assert "no levels of effort" in await chat.owner.say("/effort")
    assert "mock/second-model" in await chat.owner.say("/model second-model")
    await chat.owner.say("/model mock/second-model")
    await chat.owner.say("/effort high")
    await chat.owner.ask("think")
    assert model.requests[-1]["reasoning_effort"] == "high"
