"""One person's flood makes nobody else wait behind it."""

import asyncio

import pytest

from bot.core import transaction
from bot.gateway import runner
from bot.router.inbound import run_router
from bot.testing.gateway import eventually

pytestmark = pytest.mark.platforms("slack")


@pytest.fixture
def may_go(monkeypatch):
    """Until it is set, the inbox is not handled."""

    async def run_later(gateway):
        await event.wait()
        await run_router(gateway)

    event = asyncio.Event()
    monkeypatch.setattr(runner, "run_router", run_later)
    return event


async def test_chats_take_turns_in_the_inbox_and_each_keeps_its_order(chat, stored, may_go):
    for number in range(20):
        await chat.member.send(f"true {number}")
    await chat.owner.send("true other")
    await eventually(lambda: len(stored("1 FROM inbox WHERE outcome IS NULL")) == 21)
    may_go.set()
    await eventually(lambda: len(stored("1 FROM turns")) == 21)
    order = [prompt.split()[1] for (prompt,) in stored("prompt FROM turns ORDER BY seq")]
    assert order == ["0", "other", *map(str, range(1, 20))]


@pytest.mark.parametrize(("time_slice", "transactions"), [(0, 3), (600, 1)])
async def test_a_batch_ends_when_its_time_is_up_and_the_next_takes_the_rest(
    chat, stored, may_go, monkeypatch, time_slice, transactions
):
    monkeypatch.setattr(transaction, "TIME_SLICE", time_slice)
    for _ in range(3):
        await chat.owner.send("true")
    await eventually(lambda: len(stored("1 FROM inbox WHERE outcome IS NULL")) == 3)
    may_go.set()
    await chat.stage.until(lambda: len(chat.having("Done")) == 3)
    assert len(stored("DISTINCT created_at FROM turns")) == transactions


async def test_a_hosts_reports_that_did_not_fit_a_transaction_go_in_the_next(
    chat, latch, monkeypatch
):
    monkeypatch.setattr(transaction, "TIME_SLICE", 0)
    chat.settings["workspaces"]["work"]["exclusive"] = False
    for person in (chat.owner, chat.member):
        await (await person.say(f"echo $((1 + 1))gun; {latch.wait}")).until("2gun")
    await chat.gateway.stop("gateway")
    latch.open()
    await eventually(lambda: len([*chat.gateway.state_dir.glob("host/events/*.json")]) >= 2)
    await chat.start()
    await chat.stage.until(lambda: len(chat.having("Done")) == 2)


async def test_people_in_one_chat_take_turns_for_a_slot(chat, workspace, latch):
    chat.settings["max_running"] = 1
    flooder, other = chat.member.at(chat.group()), chat.owner.at(chat.group())
    await flooder.say(latch.wait, mention=True)
    for _ in range(3):
        await flooder.say("echo flooder >> log", mention=True)
    assert "number 1 in line" in await other.say("echo other >> log", mention=True)
    latch.open()
    await chat.stage.until(lambda: len(chat.having("Done")) == 5)
    assert (workspace / "log").read_text().split() == ["other", *["flooder"] * 3]
