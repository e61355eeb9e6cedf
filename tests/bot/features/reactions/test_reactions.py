import asyncio
import logging

import pytest

from bot.features.reactions import reactor, requests
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

with_an_api = pytest.mark.platforms("slack", "lark", "telegram")

NAMES = "taken", "done", "failed", "stopped"
EMOJI = {
    "slack": ("eyes", "white_check_mark", "x", "octagonal_sign"),
    "lark": ("OnIt", "DONE", "CrossMark", "GeneralDoNotDisturb"),
    "telegram": ("👀", "👍", "👎", "🫡"),
    "web": NAMES,
}


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(requests, "PAUSE", 0.01)


async def shows(chat, message, reaction):
    emoji = EMOJI[chat.stage.platform][NAMES.index(reaction)]
    await chat.stage.until(lambda: chat.stage.reactions.get(message) == [emoji])


@pytest.mark.parametrize(
    ("states", "reaction"),
    [
        ("done queued", "taken"),
        ("failed waiting", "taken"),
        ("done interrupted", "failed"),
        ("done stopped", "stopped"),
        ("done withdrawn", "done"),
        ("withdrawn", "stopped"),
    ],
)
def test_a_message_to_a_team_shows_the_worst_ending_once_all_have_ended(states, reaction):
    assert requests.reaction_for(states.split()) == reaction


@pytest.mark.every_platform
async def test_the_reaction_shows_how_each_request_ended(chat, latch):
    await chat.owner.say("/whoami")
    done = await chat.owner.send(latch.wait)
    failed, stopped, withdrawn = [await chat.owner.send(it) for it in ("exit 3", "sleep 600", ":")]
    for message in (done, failed, stopped, withdrawn):
        await shows(chat, message, "taken")
    latch.open()
    await shows(chat, done, "done")
    await shows(chat, failed, "failed")
    await chat.owner.send("/stop all")
    await shows(chat, stopped, "stopped")
    await shows(chat, withdrawn, "stopped")
    assert len(chat.stage.reactions) == 4
    await eventually(lambda: not chat.gateway.select("1 FROM reactions WHERE is_due"))


@pytest.mark.every_platform
@pytest.mark.platforms("lark", "web")  # Lark removes a reaction by an id, which a restart loses.
async def test_the_ending_is_shown_after_a_restart(chat, latch):
    message = await chat.owner.send(latch.wait)
    await shows(chat, message, "taken")
    await chat.sees("Working")
    await chat.gateway.stop("gateway")
    latch.open()
    await chat.start()
    await shows(chat, message, "done")


async def test_a_steering_message_ends_with_its_turn_and_with_that_turns_continuation(
    chat, claude, model, latch
):
    claude["permissions"], chat.settings["when_busy"] = "auto", "steer"
    chat.settings["shutdown_grace"] = 0
    model.script("carry on", Say("Finished."))
    model.script("begin", Use("Bash", {"command": latch.wait}))
    first = await chat.owner.send("begin")
    card = await chat.sees("Bash until")
    steering = await chat.owner.send("and tidy up")
    await chat.sees("Added to")
    await shows(chat, steering, "taken")
    await chat.gateway.stop()
    await chat.start()
    for message in (first, steering):
        await shows(chat, message, "failed")
    latch.open()
    await card.click("Continue")
    for message in (first, steering):
        await shows(chat, message, "done")


@with_an_api
async def test_a_request_that_is_refused_after_its_reaction_shows_that_it_failed(chat, monkeypatch):
    monkeypatch.setattr("bot.sessions.queue.MAX_WAITING", -1)
    await shows(chat, await chat.owner.send("true"), "failed")


@with_an_api
@pytest.mark.parametrize("fault", ["hang", "refuse", "server_error"])
async def test_a_reaction_that_fails_holds_up_neither_the_answer_nor_the_ending(
    chat, fault, caplog, monkeypatch
):
    monkeypatch.setattr(reactor, "DEADLINE", 1)
    chat.stage.fail("react", fault, "server_error")
    message = await chat.owner.send("echo $((6 * 7))th")
    await chat.sees("42th")
    await shows(chat, message, "done")
    assert len(chat.stage.shown) == 1
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@with_an_api
async def test_a_message_gets_no_reaction_while_too_many_wait_for_theirs(chat, monkeypatch):
    monkeypatch.setattr(reactor, "MAX_CHANGING", 1)
    monkeypatch.setattr(reactor, "DEADLINE", 60)
    chat.stage.fail("react", "hang")
    await chat.owner.ask("true")
    await chat.stage.until(lambda: chat.stage.faults_met["hang"])
    assert "42th" in await chat.member.ask("echo $((6 * 7))th")
    await eventually(lambda: len(chat.gateway.select("1 FROM reactions")) == 1)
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
    await eventually(lambda: not chat.gateway.select("1 FROM reactions"))
    assert chat.stage.reactions == {}
    await chat.restart()
    await shows(chat, await chat.owner.send("true"), "done")
    assert not chat.having("scope")


async def test_a_message_that_is_routed_during_shutdown_starts_no_reaction(chat, caplog):
    await chat.start()
    # A shutdown cancels this task while the router may still be in a transaction.
    [task] = (
        it for it in asyncio.all_tasks() if it.get_coro().cr_code is requests.keep_up.__code__
    )
    task.cancel()
    await asyncio.wait([task])
    assert "Done" in await chat.owner.ask("true")
    assert not chat.stage.reactions
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
