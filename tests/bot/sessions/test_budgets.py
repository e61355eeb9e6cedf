"""Each of the scripted model's turns costs 1,200 tokens."""

import asyncio

import pytest

from bot.testing.model import Say

pytestmark = pytest.mark.usefixtures("claude")


@pytest.mark.parametrize("scope", ["everyone", "chat", "day"])
async def test_a_budget_warns_once_and_then_refuses(chat, scope):
    assert "2,900 tokens a day" in await chat.owner.say(f"/budget {scope} 2.9k tokens")
    await chat.owner.ask("one")
    assert "1,200 tokens of 2,900" in await chat.owner.say("/usage")
    await chat.owner.ask("two")
    await chat.sees("2,400 tokens of 2,900 tokens used. At the limit")
    await chat.owner.ask("three")
    assert "was not run" in await chat.owner.say("four")
    assert len(chat.having("At the limit")) == 1
    assert "| claude | 3 | 3,600 | $" in await chat.owner.say("/usage")
    await chat.owner.say(f"/budget {scope} off")
    assert "Done" in await chat.owner.ask("four")


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_persons_budget_in_money_is_theirs_alone(chat):
    await chat.owner.say(f"/budget @{chat.member.id} $0.001")
    await chat.member.ask("one")
    await chat.sees("At the limit")
    assert "of $0.001 used" in await chat.member.say("two")
    assert "Done" in await chat.owner.ask("one")


@pytest.mark.platforms("slack")
async def test_a_queued_turn_does_not_run_past_the_budget(chat, model):
    more = asyncio.Event()
    model.script("slowly", Say("Working on it", more, "."))
    await chat.owner.say("/budget day 1000 tokens")
    await chat.owner.say("slowly")
    queued = [await chat.owner.say("queued behind it") for _ in range(2)]
    more.set()
    for card in queued:
        assert "This did not run" in await card.until_done()
    assert not model.heard("queued behind it")


@pytest.mark.platforms("slack")
@pytest.mark.parametrize("text", ["day", "day 5", "day $1,5", "day $-1", "nobody $5", "day nan"])
async def test_a_bad_budget_changes_nothing(chat, text):
    await chat.owner.say("/budget day $1,000")
    assert chat.spelled("Usage: `/budget") in await chat.owner.say(f"/budget {text}")
    assert "$1,000.00 a day" in await chat.owner.say("/budget")


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_usage_says_where_no_cost_is_reported_and_a_guest_sees_their_own(chat):
    chat.settings["agents"]["cat"] = {"driver": "command", "command": "cat", "permissions": "auto"}
    await chat.owner.ask("hello")
    await chat.owner.say("/agent cat")
    await chat.owner.ask("hello")
    report = await chat.member.say("/usage")
    assert "| cat | 1 | 0 | not reported |" in report
    assert "; not reported for 1 |" in report
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    assert "No turn ran" in await chat.stranger.say("/usage")


@pytest.mark.platforms("slack")
async def test_a_session_group_spends_the_budget_of_the_chat_it_was_born_in(chat):
    await chat.owner.say("/budget chat 1000 tokens")
    await chat.owner.send("/group one")
    await chat.sees("At the limit")
    await chat.sees("group of its own")
    assert "was not run" in await chat.owner.say("/group two")
    assert "was not run" in await chat.owner.at(chat.stage.rooms[0].id).say("three")
