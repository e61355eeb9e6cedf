"""Lark's monthly quota: how little an idle bot uses, and what happens once it is spent."""

import asyncio
from collections import Counter

import pytest

from bot.features.monitoring import connectivity
from bot.testing.gateway import eventually
from bot.testing.slack import SlackSimulator
from connectors.card import Card
from connectors.errors import TryAgain
from connectors.lark import quota
from connectors.lark.scopes import OTHER_BOTS

POLL_EVERY = 17

on_lark = pytest.mark.platforms("lark")


async def test_a_spent_quota_is_tried_ever_more_rarely(lark, connector, dm, pass_time):
    lark.tenant.is_quota_spent = True
    for _ in range(60):
        for _ in range(5):
            with pytest.raises(TryAgain, match="monthly quota") as failure:
                await connector.post(dm, Card(text="hello"), key="k")
            assert failure.value.after
        pass_time(60)
    assert 6 < len(lark.front.calls) < 15
    assert "99991403" in connector.quota_problem

    lark.tenant.is_quota_spent = False
    pass_time(quota.MAX_PAUSE)
    await connector.post(dm, Card(text="hello"), key="k")
    assert (len(lark.shown), connector.quota_problem) == (1, "")


async def test_a_call_that_is_not_counted_does_not_end_the_problem(lark, connector, ann, dm):
    lark.answer_with("send", 99991403)
    with pytest.raises(TryAgain):
        await connector.post(dm, Card(text="hello"), key="k")
    assert await connector.name_of(ann) == "ann"
    assert connector.quota_problem


@on_lark
async def test_the_owners_hear_of_a_spent_quota_by_every_other_way(
    chat, crewline, site, caplog, monkeypatch
):
    monkeypatch.setattr(quota, "FIRST_PAUSE", 0.1)
    monkeypatch.setattr(connectivity, "LOOK_EVERY", 0.05)
    monkeypatch.setattr(quota, "MAX_PAUSE", 0.1)
    chat.settings["alerts"] = {"mute": ["memory", "load", "disk"]}
    async with SlackSimulator() as slack:
        other = {**slack.settings(), "owners": [slack.person("boss")]}
        chat.settings["bots"] = {"team": chat.bot, "other": other}
        await chat.start()
        chat.stage.tenant.is_quota_spent = True
        await chat.member.send("echo $((6 * 7))th")
        (alert,) = await slack.until(lambda: [m for m in slack.shown if "quota" in m.text])
        assert "The bot team has used up" in alert.text
        assert "Alert: The bot team has used up" in caplog.text
        site.config = chat.gateway.config
        assert "monthly quota" in (await crewline("status")).output

        chat.stage.tenant.is_quota_spent = False
        await chat.sees("42th")
        await chat.sees("has used up", where=chat.owner.chat)
        await slack.until(lambda: [m for m in slack.shown if "has quota again" in m.text])
        await chat.gateway.stop()


@pytest.fixture
def idle(chat, monkeypatch):
    """Shortens the gateway's long pauses. Returns the calls and polls of an idle hour."""
    sleep, pauses, front = asyncio.sleep, Counter(), chat.stage.front

    async def hurried(seconds, result=None):
        pauses[seconds] += 1
        return await sleep(0.005 if seconds >= POLL_EVERY else seconds, result)

    async def hour():
        await eventually(lambda: "watch" not in chat.settings or "list_messages" in front.calls)
        for _ in range(2):  # The first hour also has the reads that follow a start.
            front.calls.clear()
            pauses.clear()
            await eventually(lambda: pauses[60] >= 60)
        return Counter(front.calls), pauses[POLL_EVERY]

    monkeypatch.setattr(asyncio, "sleep", hurried)
    return hour


def watch(chat, **more):
    section = {"chat": chat.group(), "instruction": "echo tri''aged", "permissions": "auto"}
    chat.settings["watch"] = {"alerts": section | {"poll_every": POLL_EVERY, **more}}
    return section["chat"]


@on_lark
@pytest.mark.parametrize("is_watching", [False, True])
async def test_an_idle_bot_makes_no_call(chat, idle, is_watching):
    if is_watching:
        watch(chat)
        chat.stage.tenant.scopes.add(OTHER_BOTS)
    await chat.start()
    assert await idle() == ({}, 0)


@on_lark
async def test_without_the_scope_a_watch_makes_one_call_a_poll(chat, idle):
    watch(chat)
    await chat.start()
    calls, polls = await idle()
    assert calls.keys() == {"list_messages"}
    assert polls > 1
    assert abs(calls["list_messages"] - polls) <= 1


@on_lark
@pytest.mark.parametrize("by_app", [False, True])
async def test_with_the_scope_a_watch_reads_after_an_event_or_a_reconnection(chat, idle, by_app):
    lark = chat.stage
    lark.tenant.scopes.add(OTHER_BOTS)
    lark.tenant.users[monitor := lark.other_bot("monitor")].app_id = "cli_monitor"
    group = watch(chat, cooldown=0, pattern="FIRING", sender=["cli_monitor"] * by_app)
    card = {"elements": [{"tag": "markdown", "content": "FIRING disk"}]}
    await chat.start()
    await idle()
    alerts = [await lark.send_content(monitor, group, "interactive", card)]
    await chat.sees("triaged")
    alerts.append(await lark.send(monitor, group, "FIRING load"))
    await lark.until(lambda: len(chat.having("triaged")) == 2)
    alerts.append(await lark.send_content(monitor, group, "interactive", card, is_heard=False))
    await lark.drop_sockets()
    await lark.until(lambda: len(chat.having("triaged")) >= 3)
    assert [post.thread for post in chat.having("triaged")] == alerts
