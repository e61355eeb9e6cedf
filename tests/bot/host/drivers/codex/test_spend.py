"""Which model answers, and the tokens that it spends."""

from bot.link.messages import Usage
from bot.testing.agents.codex import CATALOGUE_MODEL, shell
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use, responses
from bot.testing.model.script import INPUT_TOKENS, OUTPUT_TOKENS

ONE_REPLY = INPUT_TOKENS + OUTPUT_TOKENS


async def test_cached_tokens_a_compaction_and_a_stopped_turn_are_counted(codex, model, monkeypatch):
    details = {"cached_tokens": 600, "cache_write_tokens": 100}
    monkeypatch.setitem(responses.USAGE, "input_tokens_details", details)
    one = Usage("scripted", INPUT_TOKENS - 700, OUTPUT_TOKENS, cache_read=600, cache_write=100)
    assert (await codex.run("hello")).usage == (one,)
    assert (await codex.run("/compact", is_command=True)).usage == (one,)

    model.script("cue-slow", shell("touch begun; sleep 600"))
    model.script("cue-waiting", shell("touch never"))
    for cue in ("cue-slow", "cue-waiting"):
        codex.begin(cue)
        await eventually(lambda: codex.turn.is_waiting)
        if cue == "cue-slow":
            await codex.decide()
            await eventually((codex.workspace / "begun").exists)
        assert (await codex.stop()).usage == (one,)


async def test_a_resumed_conversation_goes_back_to_codexs_own_default(codex, model):
    codex.config.write_text(codex.config.read_text().replace('model = "scripted"\n', ""))
    default = (await codex.run("hello")).model
    await codex.launch(model="borrowed")
    assert (await codex.run("again", resume=codex.turn.resume)).model == "borrowed"
    await codex.launch()
    assert (await codex.run("cue-back", resume=codex.turn.resume)).model == default
    assert model.requests[-1]["model"] == default


async def test_a_money_budget_refuses_a_model_without_a_price(codex, model):
    failure = (await codex.run("cue-free", needs_price=True)).failure
    assert (failure.kind, failure.subject) == ("no_price", "scripted")
    assert not model.requests


async def test_a_subagents_tokens_are_those_of_its_own_model(codex, model):
    spawn = Use("multi_agent_v1.spawn_agent", {"message": "cue-child", "model": CATALOGUE_MODEL})
    model.script("cue-child", Say("Yes."))
    model.script("cue-parent", spawn)
    result = await codex.run("cue-parent")
    assert [usage.model for usage in result.usage].count(CATALOGUE_MODEL) == 1
    assert (result.model, result.tokens) == ("scripted", len(model.requests) * ONE_REPLY)
