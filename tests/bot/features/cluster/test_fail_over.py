"""Two gateways on one PostgreSQL database: one leads, and the other takes over."""

import asyncio
import json
import signal

import pytest

from bot.testing import parts
from bot.testing.cluster import LEADS, Cluster
from bot.testing.gateway import Gateway, eventually
from bot.testing.platform import NotAcknowledged
from bot.testing.servers import Postgres

one_platform = pytest.mark.platforms("slack")


@pytest.fixture
async def start(chat, tmp_path):
    """Starts the chat's gateway, a standby and a host. Returns the standby."""
    made = []

    async def start(postgres):
        first, second = chat.gateway, Gateway(tmp_path / "second")
        database, nats = postgres.new_database(), parts.nats_server()
        made.append(cluster := Cluster([first, second], database=database, nats_program=nats))
        chat.settings |= cluster.settings
        await chat.start(as_process=True)
        second.config.write_bytes(first.config.read_bytes())
        await second.spawn()
        await cluster.enrol(tmp_path, "desk")
        await cluster.join()
        await second.printed("This one stands by")
        return second

    yield start
    for opened in made:
        await opened.aclose()


async def say_until_heard(chat, person, text):
    """As a platform does, which may first try the socket of a gateway that is gone."""
    chat.simulator.ack_patience = 1
    try:
        await person.send(text)
    except NotAcknowledged as unheard:
        async with asyncio.timeout(30):
            while True:
                try:
                    return await chat.simulator.redeliver(unheard.message)
                except NotAcknowledged:
                    continue


@pytest.mark.platforms("slack", "lark")
async def test_a_standby_takes_over_a_turn_and_its_approval(chat, start, postgres, asking, latch):
    second = await start(postgres)
    card = await chat.owner.say(f"echo ran >> log; echo begun; {latch.wait}")
    await (await card.click("Allow")).until("begun\n")
    asked = await (await chat.member.say("echo $((6 * 7)).0")).until("Permission needed")
    await chat.gateway.signal(signal.SIGKILL)
    latch.open()
    await second.printed("team: connected")
    assert "Done" in await card.until_done()
    assert "42.0" in await (await asked.click("Allow")).until_done()
    assert (chat.workspace / "log").read_text() == "ran\n"
    assert len(chat.having("42.0")) == 1


@one_platform
async def test_a_standby_that_was_told_to_reload_never_leads_with_the_old_file(
    chat, start, postgres
):
    second = await start(postgres)
    settings = json.loads(second.config.read_text())
    settings["bots"]["crew"] = settings["bots"].pop("team")
    second.config.write_text(json.dumps(settings))
    second.process.send_signal(signal.SIGHUP)
    await chat.gateway.signal(signal.SIGKILL)
    await second.printed("crew: connected")
    assert not [line for line in second.lines if "team: connected" in line]


@one_platform
async def test_a_frozen_leader_wakes_up_and_does_nothing(chat, start, postgres, latch, crewline):
    first, second = chat.gateway, await start(postgres)
    assert "standing by" in (await crewline("status", beside=second))[1]
    card = await (await chat.owner.say(f"echo begun; {latch.wait}")).until("begun")
    await chat.member.say("/schedule in 4 seconds echo fired >> log; echo $((6 * 7)).0")
    first.process.send_signal(signal.SIGSTOP)
    await say_until_heard(chat, chat.owner, "echo once >> other; echo $((5 * 5)).0")
    assert LEADS in second.lines
    latch.open()
    for answer in ("42.0", "25.0"):
        await (await chat.sees(answer)).until_done()
    before = [(post.id, len(post.history)) for post in chat.stage.shown]

    first.process.send_signal(signal.SIGCONT)
    await first.printed("This one stands by")
    assert [(post.id, len(post.history)) for post in chat.stage.shown] == before
    assert "Done" in card
    await second.signal(signal.SIGTERM)
    await eventually(lambda: sum("team: connected" in line for line in first.lines) == 2)
    assert "fired\nonce" in await chat.owner.ask("cat log other")


@one_platform
async def test_a_turn_outlives_a_crash_of_postgres(chat, start, latch):
    with Postgres(parts.postgres()) as postgres:
        await start(postgres)
        card = await (await chat.owner.say(f"echo begun; {latch.wait}; echo end$?")).until("begun")
        postgres.crash()
        await chat.gateway.printed("no longer leads")
        latch.open()
        await asyncio.to_thread(postgres.start)
        assert "end0" in await card.until_done()
        await say_until_heard(chat, chat.owner, "echo $((6 * 7)).0")
        await (await chat.sees("42.0")).until_done()
