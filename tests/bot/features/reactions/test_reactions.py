import logging

import pytest

from bot.features.reactions import reactor
from bot.testing.gateway import eventually

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has no reactions.

TAKEN = {"slack": "eyes", "lark": "OnIt", "telegram": "👀"}


@pytest.mark.every_platform
async def test_only_a_request_that_opens_a_session_gets_a_reaction(chat, latch):
    stage = chat.stage
    await chat.owner.at(chat.group()).send("lunch, anyone?")
    await chat.stranger.send("echo hi")
    await chat.owner.say("/whoami")
    first = await chat.owner.send(latch.wait)
    await stage.until(lambda: stage.reactions)
    latch.open()
    await chat.owner.send("echo $((6 * 7))th")
    await chat.sees("42th")
    assert stage.reactions == {first: [TAKEN[stage.platform]]}


@pytest.mark.parametrize("fault", ["hang", "refuse", "rate_limit"])
async def test_a_reaction_that_fails_does_not_hold_up_the_answer(chat, fault, caplog):
    chat.stage.fail("react", fault)
    card = await chat.owner.ask("echo $((6 * 7))th")
    await chat.stage.until(lambda: chat.stage.faults_met[fault])
    assert "42th" in card
    assert len(chat.stage.shown) == 1
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_a_message_gets_no_reaction_while_too_many_are_on_their_way(chat, monkeypatch):
    monkeypatch.setattr(reactor, "MAX_IN_FLIGHT", 1)
    monkeypatch.setattr(reactor, "DEADLINE", 60)
    chat.stage.fail("react", "hang")
    await chat.owner.ask("true")
    await chat.stage.until(lambda: chat.stage.faults_met["hang"])
    assert "42th" in await chat.member.ask("echo $((6 * 7))th")
    assert len(chat.stage.reactions) == 1, "the first was added, although its call hangs"


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark")  # Telegram has no scopes.
async def test_an_app_without_the_scope_is_asked_once_and_nobody_is_alerted(chat, caplog):
    def allow(may):
        if chat.stage.platform == "slack":
            chat.stage.withhold("reactions.add", None if may else "reactions:write")
        else:
            chat.stage.tenant.may_react = may

    caplog.set_level(logging.INFO)
    del chat.settings["alerts"]
    allow(False)
    await chat.owner.ask("true")
    await eventually(lambda: "adds no reactions" in caplog.text)
    allow(True)
    await chat.owner.say("/new")
    await chat.owner.ask("true")
    assert chat.stage.reactions == {}
    await chat.restart()
    await chat.owner.say("/new")
    await chat.owner.ask("true")
    await chat.stage.until(lambda: chat.stage.reactions)
    assert not chat.having("scope")
