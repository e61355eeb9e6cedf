"""What was said while the bot was away, asleep or cut off."""

import asyncio
import os
import signal
import sqlite3
import time
from contextlib import closing, suppress

import pytest

from bot.base import clock
from bot.features.catch_up import chat_reading, follower, history_reader, survey
from bot.testing.gateway import eventually
from bot.testing.platform import NotAcknowledged
from connectors.slack import history

pytestmark = [pytest.mark.platforms("slack", "lark"), pytest.mark.every_platform]


def unheard(actor, text, **how):
    return actor.scene.simulator.send_unheard(
        actor.id, actor.chat, text, thread=actor.thread, **how
    )


def note(word):
    return f"echo {word} >> log; echo noted {word}"


def noted(chat):
    return (chat.workspace / "log").read_text().split()


async def go_away(chat):
    await chat.owner.ask("true")
    await chat.gateway.stop("gateway")


async def test_missed_messages_run_once_and_before_a_live_one(chat):
    await unheard(chat.owner, note("before-the-first-start"))
    await go_away(chat)
    first, second = [await unheard(chat.owner, note(word)) for word in ("one", "two")]
    chat.simulator.fail("history", "rate_limit")
    await chat.start()
    await chat.simulator.redeliver(second)
    await chat.owner.send(note("live"))
    await chat.sees("noted live")
    await chat.simulator.redeliver(first)
    await chat.restart()
    await chat.owner.ask(note("last"))
    assert noted(chat) == ["one", "two", "live", "last"]


async def test_threads_and_groups_that_were_never_heard_from_are_read(chat, monkeypatch):
    monkeypatch.setattr(history, "LOOK_BACK", 50)
    here, elsewhere = chat.member.at(chat.group()), chat.member.at(chat.group("elsewhere"))
    ours = (await here.ask("true", mention=True)).shown.thread
    for _ in range(50):
        theirs = await unheard(here, "chatter")
    await chat.gateway.stop("gateway")
    await unheard(here.at(here.chat, ours), note("ours"))
    await unheard(here.at(here.chat, theirs), note("not-for-us"))
    await unheard(here.at(here.chat, theirs), note("theirs"), mention=True)
    new = await unheard(elsewhere, note("new"), mention=True)
    await unheard(elsewhere.at(elsewhere.chat, new), note("reply"))
    await chat.start()
    for word, thread in (("ours", ours), ("theirs", theirs), ("new", new), ("reply", new)):
        assert (await chat.sees(f"noted {word}")).shown.thread == thread
    assert sorted(noted(chat)) == ["new", "ours", "reply", "theirs"]


async def test_a_dropped_socket_is_caught_up_on_and_an_outsider_stays_one(chat):
    outsider = chat.simulator.outsider("visitor")
    group = chat.simulator.group("team", [chat.owner.id, chat.stranger.id, outsider])
    chat.bot["members"] = [f"chat:{group}"]
    await chat.owner.ask("true")
    await chat.simulator.send_unheard(outsider, group, note("outsider"), mention=True)
    await unheard(chat.stranger.at(group), note("colleague"), mention=True)
    await chat.simulator.drop_sockets()
    await chat.sees("noted colleague")
    await chat.sees(outsider, where=chat.owner.chat)
    assert noted(chat) == ["colleague"]


async def test_the_old_is_left_and_a_stale_command_is_reported(chat, pass_time):
    chat.settings["catch_up"] = {"max_age": "2h"}
    await chat.member.say("/whoami")
    await go_away(chat)
    await unheard(chat.owner, note("too-old"))
    retried = await unheard(chat.owner, "/new")
    pass_time(7200)
    await unheard(chat.owner, "/close")
    await unheard(chat.member, note("recent"))
    pass_time(600)
    await unheard(chat.owner, "/whoami")
    await chat.start()
    await chat.sees("You are", where=chat.owner.chat)
    await chat.simulator.redeliver(retried)
    assert "not run" in await chat.sees(chat.spelled("/close"))
    assert "not run" in await chat.sees(chat.spelled("/new"))
    await chat.sees("noted recent")
    assert noted(chat) == ["recent"]
    assert "closed" not in await chat.owner.say("/sessions")


async def test_a_crash_in_the_middle_loses_nothing_and_keeps_the_order(chat):
    await go_away(chat)
    await unheard(chat.owner, note("missed"))
    chat.simulator.fail("history", "hang")
    await chat.start(as_process=True)
    await chat.owner.send(note("live"))
    await eventually(lambda: chat.simulator.faults_met["hang"])
    await chat.gateway.signal(signal.SIGKILL)
    await chat.start()
    await chat.sees("noted live")
    assert noted(chat) == ["missed", "live"]


@pytest.mark.platforms("slack")
@pytest.mark.parametrize("write", ["DELETE", "UPDATE"])
async def test_a_release_that_cannot_be_committed_lets_nothing_overtake(chat, caplog, write):
    await go_away(chat)
    chat.simulator.fail("history", "hang")
    await chat.start()
    await chat.owner.send(note("held"))
    await eventually(lambda: chat.simulator.faults_met["hang"])
    await chat.gateway.stop("gateway")
    with closing(sqlite3.connect(chat.gateway.state_dir / "crewline.db")) as other:
        other.execute(
            f"CREATE TRIGGER full BEFORE {write} ON inbox WHEN old.outcome IS NOT NULL "
            "BEGIN SELECT abs(-1 << 63); END"
        )
        await chat.start()
        await eventually(lambda: "Writing to the database failed" in caplog.text)
        later, chat.simulator.ack_patience = await unheard(chat.owner, note("later")), 1
        while True:  # It may share a commit with the write that fails.
            with suppress(NotAcknowledged):
                await chat.simulator.redeliver(later)
                break
        other.execute("DROP TRIGGER full")
    await chat.sees("noted held")
    await chat.sees("noted later")
    assert noted(chat) == ["held", "later"]


@pytest.mark.parametrize("fault", ["hang", "refuse"])
async def test_a_history_that_cannot_be_read_holds_nobody_up(chat, monkeypatch, fault):
    monkeypatch.setattr(chat_reading, "MAX_HOLD", 0.05 if fault == "hang" else 600)
    await go_away(chat)
    chat.simulator.fail("history", fault)
    await chat.start()
    assert "answered" in await chat.owner.ask("echo answered")


@pytest.mark.platforms("slack")
async def test_a_missed_message_comes_first_in_a_chat_too_busy_to_read_at_once(chat):
    chat.bot["rate_limits"] = True
    here = chat.member.at(chat.group())
    await go_away(chat)
    threads = [here.at(here.chat, await unheard(here, "chatter")) for _ in range(45)]
    for thread in threads:
        await unheard(thread, "more chatter")
    for number in range(2):
        await unheard(threads[number], note(f"missed-{number}"), mention=True)
    await chat.start()
    for number in range(2):
        await threads[number].send(note(f"live-{number}"), mention=True)
        await chat.sees(f"noted live-{number}")
    assert noted(chat) == ["missed-0", "live-0", "missed-1", "live-1"]


async def test_every_thread_of_ours_is_read_however_old(chat, monkeypatch, pass_time):
    monkeypatch.setattr(chat_reading, "FIRST_THREADS", 1)
    monkeypatch.setattr(history, "LOOK_BACK", 50)
    here = chat.member.at(chat.group())
    threads = [(await here.ask("true", mention=True)).shown.thread for _ in range(2)]
    for _ in range(50):
        await unheard(here, "chatter")
    threads += [(await here.ask("true", mention=True)).shown.thread for _ in range(2)]
    await chat.gateway.stop("gateway")
    pass_time(20 * 86400)
    for number, thread in enumerate(threads):
        await unheard(here.at(here.chat, thread), note(number))
    await chat.start()
    for number in range(4):
        await chat.sees(f"noted {number}")


async def test_hundreds_of_chats_are_all_read(chat):
    groups = [chat.group(f"group-{number}") for number in range(510)]
    await go_away(chat)
    for number in (0, 509):
        await unheard(chat.member.at(groups[number]), note(number), mention=True)
    await chat.start()
    await chat.sees("noted 0")
    await chat.sees("noted 509")


@pytest.mark.platforms("slack")
async def test_at_the_real_rate_the_active_and_the_live_go_before_the_quiet(chat):
    chat.bot["rate_limits"] = chat.simulator.enforce_rates = True
    *_, live, active = (chat.member.at(chat.group(f"group-{number}")) for number in range(200))
    await active.send("chatter")
    await chat.gateway.stop("gateway")
    await unheard(active, note("active"), mention=True)
    await unheard(live, note("missed"), mention=True)
    await chat.start()
    await chat.sees("noted active")
    await live.send("echo live", mention=True)
    missed, answer = await chat.sees("noted missed"), await chat.sees("live")
    assert chat.stage.shown.index(missed.shown) < chat.stage.shown.index(answer.shown)
    assert not chat.simulator.refusals


@pytest.fixture
def alerted(chat):
    chat.settings["alerts"] = {"mute": ["memory", "load", "disk", "host_silent", "connector_down"]}
    return lambda: chat.sees("not caught up on", where=chat.owner.chat)


@pytest.mark.platforms("slack")
async def test_chats_that_hang_hold_up_no_other(chat):
    for number in range(6):
        await chat.member.at(chat.group(f"group-{number}")).send("chatter")
    last = chat.member.at(chat.group("last"))
    await chat.gateway.stop("gateway")
    await unheard(last, note("missed"), mention=True)
    chat.simulator.fail("history", *["hang"] * 6)
    await chat.start()
    await chat.sees("noted missed")


@pytest.mark.platforms("slack")
@pytest.mark.parametrize(
    "fault", [pytest.param("hang", marks=pytest.mark.occasional), "server_error"]
)
async def test_a_chat_that_fails_is_reported_and_read_later(chat, monkeypatch, alerted, fault):
    monkeypatch.setattr(history_reader, "ATTEMPTS", 1)
    monkeypatch.setattr(history_reader, "PATIENCE", 2)
    await go_away(chat)
    await unheard(chat.owner, note("missed"))
    chat.simulator.fail("history", fault)
    await chat.start()
    assert f"{chat.owner.chat}, or a thread in it, could not be read" in await alerted()
    await chat.gateway.stop("gateway")
    monkeypatch.setattr(follower, "OVERLAP", 0)  # So only the chat's own time is early enough.
    monkeypatch.setattr(follower, "PAUSES", (0, 0))
    chat.simulator.fail("history", fault)
    await chat.start()
    await chat.sees("noted missed")
    await chat.sees("has now read the chats")
    assert len(chat.having("could not be read")) == 1


@pytest.mark.platforms("slack")
async def test_the_owners_hear_once_of_all_that_is_left_out(chat, monkeypatch, pass_time, alerted):
    group = chat.member.at(chat.group())
    await group.ask("true", mention=True)
    await go_away(chat)
    pass_time(2 * 86400)
    monkeypatch.setattr(history_reader, "MAX_CHATS", 1)
    monkeypatch.setattr(survey, "MAX_THREADS", 0)
    monkeypatch.setattr(history, "MAX_MISSED", 1)
    await chat.start()
    alert = await alerted()
    for what in ("All chats, from", "after the first 1", "old threads", f"{group.chat}: all but"):
        await alert.until(what)
    assert "send again" in alert
    assert len(chat.having("not caught up on")) == 1


@pytest.mark.platforms("slack")
async def test_without_the_scope_to_list_chats_the_known_ones_are_read(chat):
    chat.settings["alerts"] = {"mute": ["memory", "load", "disk"], "host_silent_after": "1h"}
    chat.settings["alerts"]["connector_down_after"] = 1
    await go_away(chat)
    chat.simulator.withhold("users.conversations", "im:read")
    await unheard(chat.owner, note("missed"))
    await chat.start()
    await chat.sees("noted missed")
    await chat.sees("im:read")


@pytest.mark.platforms("slack")
async def test_an_alert_posted_meanwhile_is_triaged(chat):
    group = chat.group("alerts")
    watch = {"chat": group, "pattern": "FIRING", "instruction": "echo triaged"}
    chat.settings["watch"] = {"alerts": watch | {"permissions": "auto"}}
    await go_away(chat)
    alert = await chat.simulator.send_unheard(chat.simulator.other_bot("monitor"), group, "FIRING")
    await chat.start()
    assert (await chat.sees("triaged")).shown.thread == alert


@pytest.mark.usefixtures("asking")
async def test_after_a_sleep_the_bot_catches_up_and_a_request_still_stands(chat, pass_time):
    card = await (await chat.owner.say("echo allowed")).until("Waiting for approval")
    chat.simulator.go_silent()
    pass_time(8 * 3600)
    await unheard(chat.owner, "/whoami")
    await chat.sees("You are")
    await chat.restart()
    await chat.owner.say("/status")
    await card.click("Allow")
    assert "Done" in await card.until_done()


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("asking")
async def test_a_clock_that_is_set_back_puts_off_no_deadline(chat, pass_time):
    chat.settings["approvals"]["deny_after"] = 1
    card = await chat.owner.say("true")
    await eventually(lambda: chat.gateway.select("1 FROM approvals"))  # Its card may never show it.
    pass_time(-3600)
    await card.until("nobody answered")


@pytest.mark.platforms("slack")
async def test_a_host_that_did_not_run_takes_that_for_no_stall(chat, workspace):
    away = clock.LEAP + 1.5 * clock.TICK
    silent = ["sh", "-c", "touch begun; sleep 600"]
    chat.settings["agents"]["claude"] = {"command": silent, "stall_after": away}
    chat.settings["default_agent"] = "sh"
    await chat.member.say("/agent claude")
    card = await chat.member.say("hello")
    await eventually((workspace / "begun").exists)
    os.kill(chat.gateway.host_pid, signal.SIGSTOP)
    try:
        await asyncio.sleep(away)
    finally:
        os.kill(chat.gateway.host_pid, signal.SIGCONT)
    await chat.owner.ask("true")
    await card.click("Stop")
    assert "Stopped" in await card.until_done()


@pytest.mark.platforms("slack")
async def test_a_machine_whose_clock_is_fast_still_takes_commands(chat, monkeypatch):
    real = time.time  # The simulator goes by `time_ns`.
    monkeypatch.setattr(time, "time", lambda: real() + 3600)
    assert "You are" in await chat.owner.say("/whoami")
