"""One person's flood of messages costs few posts, and each message still gets its outcome."""

import asyncio

import pytest

from bot.sessions import digests, queue
from bot.testing.gateway import eventually

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")

FLOOD = 30


@pytest.fixture(autouse=True)
def real_rates(chat, monkeypatch):
    chat.bot["rate_limits"] = chat.simulator.enforce_rates = True
    chat.settings["cards"]["quiet_for"] = 0.5
    monkeypatch.setattr(digests, "QUIET", 1)


async def flood(person, text, **how):
    if not person.scene.is_started:
        await person.scene.start()
    await asyncio.gather(*(person.send(text.format(n), **how) for n in range(FLOOD)))


def quoted(chat):
    """How many messages the digests list."""
    shown = chat.having("answered together")
    return sum(post.text.count("job-") for post in shown if "more messages are" not in post.text)


async def test_refusals_are_folded_also_across_a_restart(chat, monkeypatch):
    monkeypatch.setattr(digests, "QUIET", 3)
    await flood(chat.member, "/stauts job-{}")
    await eventually(lambda: not chat.gateway.select("1 FROM inbox WHERE outcome IS NULL"))
    await chat.restart()
    await chat.stage.until(lambda: quoted(chat) + len(chat.stage.shown) - 1 >= FLOOD)
    *single, digest = chat.stage.shown
    assert {post.text for post in single} == {
        chat.spelled("There is no command /stauts. Did you mean /status?")
    }
    assert f"reply to these {FLOOD - len(single)} messages" in digest.text
    assert len(single) < 10


async def test_a_long_queue_and_its_withdrawal_take_few_posts(chat, latch, monkeypatch):
    monkeypatch.setattr(queue, "MAX_WAITING", 20)
    await (await chat.member.say(latch.wait)).until("Working")
    await flood(chat.member, "echo job-{}")
    assert "20 messages are already waiting" in await chat.sees("more messages are queued")
    cards = await chat.stage.until(lambda: chat.having("Queued"))
    await chat.member.send("/stop all")
    assert f"these {20 - len(cards)} messages" in await chat.sees("Withdrawn, and not run")
    assert len(chat.stage.shown) < 15


@pytest.mark.platforms("slack", "lark")
async def test_in_many_threads_each_folded_turn_gets_its_card_when_it_starts(chat, latch):
    chat.bot["rate_limits"] = chat.simulator.enforce_rates = False
    chat.settings["max_running"] = 1
    group = chat.group()
    await (await chat.owner.say(latch.wait)).until("Working")
    await flood(chat.member.at(group), "echo job-{}", mention=True)
    await chat.sees("more messages are queued")
    assert len(chat.stage.shown) < 15
    latch.open()
    await chat.stage.until(lambda: len(chat.having("Done")) == FLOOD + 1)
    assert len({card.thread for card in chat.having("Done") if card.chat == group}) == FLOOD


@pytest.mark.platforms("slack")
async def test_a_failed_change_in_a_digest_still_holds_back_what_follows(chat):
    await flood(chat.member, "/whoami")
    await chat.member.send("/agent nobody")
    await chat.member.send("touch ran")
    digest = await chat.sees("touch ran")
    assert "no agent named nobody" in digest
    assert "/whoami` ×" in digest
    await chat.member.ask("true")
    assert not (chat.workspace / "ran").exists()
