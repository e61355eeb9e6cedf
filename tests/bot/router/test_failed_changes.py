"""No message runs in a setting that its sender had tried to change."""

import asyncio

import pytest

from bot.router import inbound
from bot.testing.gateway import eventually
from bot.testing.platform import NotAcknowledged

HELD_BACK = "which did not take effect"
may_be_late = pytest.mark.platforms("slack", "lark", "telegram")  # The web chat is down with us.


@pytest.fixture(autouse=True)
def choices(chat, tmp_path):
    chat.settings["workspaces"]["other"] = {"path": tmp_path / "other", "create": True}
    chat.settings["agents"]["second"] = dict(chat.settings["agents"]["sh"])
    chat.settings |= {"default_workspace": "work", "default_agent": "sh"}


@pytest.fixture
def router_may_go(monkeypatch):
    """While it is cleared, messages wait in the inbox as they do in a burst."""
    event = asyncio.Event()
    event.set()
    monkeypatch.setattr(inbound, "_yield_to_acks", lambda gateway: event.wait())
    return event


async def during_downtime(chat, pass_time, *said):
    await chat.gateway.stop("gateway")
    patience, chat.simulator.ack_patience = chat.simulator.ack_patience, 0
    for actor, text in said:
        # Telegram keeps the event for the bot. The others keep only their history.
        chat.simulator.loses_next_event = chat.stage.platform != "telegram"
        with pytest.raises(NotAcknowledged):
            await actor.send(text)
    chat.simulator.ack_patience = patience
    pass_time(600)
    await chat.start()


async def until_count(chat, text, count):
    await chat.stage.until(lambda: len(chat.having(text)) == count)


@may_be_late
async def test_a_request_after_a_stale_change_does_not_run(chat, workspace, pass_time):
    commands = "/repo other", "/mode read", "/new", "/agent second", "/stop", "/model x", "/close"
    people = [chat.person(f"person{number}") for number in range(len(commands))]
    chat.bot["members"] += [person.id for person in people]
    for sender in (*people, chat.member):
        await sender.ask("true")
    said = [
        (person, text)
        for person, command in zip(people, commands, strict=True)
        for text in (command, "touch wrong")
    ]
    said += (chat.member, "/status"), (chat.member, "/mode"), (chat.member, "echo unaffected")
    await during_downtime(chat, pass_time, *said)
    for person, command in zip(people, commands, strict=True):
        assert chat.spelled(command.split()[0]) in await chat.sees(HELD_BACK, where=person.chat)
    await chat.sees("unaffected")
    assert "again" in await people[0].ask("echo again"), "once they know, it is their choice"
    assert list(workspace.iterdir()) == []


@may_be_late
async def test_a_request_before_a_stale_stop_does_not_run(chat, workspace, pass_time):
    for person in (chat.owner, chat.member):
        await person.ask("true")
    stopped = (chat.owner, "touch wrong"), (chat.owner, "/stop")
    switched = (chat.member, "echo as meant"), (chat.member, "/repo other")
    await during_downtime(chat, pass_time, *stopped, *switched)
    await chat.sees("was not run, because you sent")
    await chat.sees("as meant")
    assert list(workspace.iterdir()) == []


async def test_a_request_behind_a_refused_change_does_not_run(chat, workspace, router_may_go):
    async def burst(*texts):
        await chat.owner.say("/whoami")
        router_may_go.clear()
        for text in texts:
            await chat.owner.send(text)
        router_may_go.set()

    failing = "/mode read", "/repo nowhere", "/rpeo other", "/agent nobody", "/resume f00"
    for count, command in enumerate(failing, 1):
        await burst(command, "touch wrong", "/new touch wrong")
        await until_count(chat, HELD_BACK, 2 * count)
    await burst("/repo nowhere", "/repo other", "/stop", "echo in $(basename $PWD)")
    await chat.sees("in other")
    assert list(workspace.iterdir()) == []


@may_be_late
async def test_a_refusal_counts_as_known_only_once_it_is_shown(chat, workspace):
    await chat.owner.ask("true")
    chat.simulator.fail("post", *["rate_limit"] * 100)
    await chat.owner.send("/agent nobody")
    await eventually(lambda: chat.simulator.faults_met["rate_limit"])
    await chat.owner.send("touch wrong")
    chat.simulator.mend()
    await chat.sees(HELD_BACK)
    assert list(workspace.iterdir()) == []


async def test_a_request_behind_a_press_on_a_stale_picker_does_not_run(
    chat, workspace, router_may_go
):
    picker = await chat.owner.say("/repo")
    await chat.owner.ask("true")
    router_may_go.clear()
    await picker.click("other")
    await chat.owner.send("touch wrong")
    router_may_go.set()
    await chat.sees("out of date")
    await chat.sees(HELD_BACK)
    assert list(workspace.iterdir()) == []


@may_be_late
async def test_a_failed_change_in_one_thread_holds_back_no_other(chat, router_may_go):
    owner = chat.owner.at(chat.group())
    cards = [await owner.ask("true", mention=True) for _ in range(2)]
    first, second = (owner.at(owner.chat, card.shown.thread) for card in cards)
    router_may_go.clear()
    await first.send("/agent nobody")
    await second.send("echo elsewhere")
    await chat.member.at(owner.chat, first.thread).send("echo someone else")
    router_may_go.set()
    await chat.sees("elsewhere")
    await chat.sees("someone else")
