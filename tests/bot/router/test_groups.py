"""A request that gets a private group of its own."""

import signal
import time

import pytest

from bot.router import session_groups
from bot.testing.gateway import eventually
from bot.testing.model import Refuse, Say

pytestmark = pytest.mark.platforms("slack", "lark", "web")  # A Telegram bot cannot make a group.
with_simulator = pytest.mark.platforms("slack", "lark")
TITLE = "Write a title"


@pytest.fixture(autouse=True)
def group_mode(chat):
    chat.bot["dm_mode"] = "group"


async def born(chat, text="echo $((6 * 7))x", by=None):
    """The sender, in the group that their message made, once its turn is done."""
    sender = by or chat.owner
    await sender.send(text)
    room = (await chat.stage.until(lambda: chat.stage.rooms))[0]
    await chat.sees("Done", where=room.id)
    await chat.sees("group of its own", where=sender.chat)
    return sender.at(room.id)


def is_named(room, words):
    return words.lower() in room.name.lower().replace("-", " ")


@pytest.mark.every_platform
async def test_a_direct_message_gives_birth_to_a_group(chat):
    owner = await born(chat, "echo fix the build")
    [room] = chat.stage.rooms
    assert is_named(room, "echo fix the build")
    assert chat.owner.id in room.people
    introduction, answer = (post for post in chat.stage.shown if post.chat == room.id)
    assert "echo fix the build" in introduction.text
    assert "fix the build" in answer.text
    assert room.id in (await chat.sees("group of its own")).text
    assert "no mention" in await owner.ask("echo no mention")
    assert "Turns so far: 2" in await owner.say("/status")
    assert "No session here" in await chat.owner.say("/status")
    assert len(chat.stage.rooms) == 1


@pytest.mark.every_platform
async def test_attachments_come_from_the_original_message(chat):
    await chat.owner.send("cat .crewline-uploads/*/*", files=[("a.png", b"pixels")])
    assert (await chat.sees("pixels")).shown.chat == chat.stage.rooms[0].id


@with_simulator
async def test_the_group_command_works_anywhere_and_keeps_the_chats_choices(chat):
    member = chat.member.at(chat.group())
    await member.say("/language zh", mention=True)
    assert "专属群" in await member.say("/group echo hi", mention=True)
    await chat.sees("已完成", where=chat.stage.rooms[0].id)


@pytest.mark.platforms("web")
async def test_a_topic_on_the_web_is_a_conversation(chat):
    chat.bot["dm_mode"] = "chat"
    await born(chat, "/topic echo hi")


@with_simulator
async def test_a_reply_in_an_old_thread_gives_birth_to_nothing(chat):
    root = await chat.owner.send("/status")
    await chat.sees("No session here")
    assert "reply" in await chat.owner.at(chat.owner.chat, root).ask("echo reply")
    assert chat.stage.rooms == []


async def test_a_kill_and_a_redelivery_make_one_group(chat, workspace):
    await chat.start(as_process=True)
    message = await chat.owner.send("echo ran >> log")
    await chat.gateway.signal(signal.SIGKILL)
    await chat.start()
    await chat.stage.redeliver(message)
    await chat.sees("Done")
    await chat.owner.send("/status")
    await chat.sees("No session here")
    assert len(chat.stage.rooms) == 1
    assert (workspace / "log").read_text() == "ran\n"


@pytest.mark.every_platform
@with_simulator
@pytest.mark.parametrize(
    ("call", "times", "has_happened"),
    [
        ("create_group", 1, lambda chat: chat.stage.rooms),
        ("invite", 1, lambda chat: chat.stage.rooms and chat.stage.rooms[0].people),
        ("post", 2, lambda chat: len(chat.stage.shown) == 2),
    ],
)
async def test_a_kill_at_each_step_makes_one_group(chat, workspace, call, times, has_happened):
    await chat.start(as_process=True)
    chat.simulator.fail(call, *["hang"] * times)
    await chat.owner.send("echo ran >> log")
    await chat.stage.until(lambda: has_happened(chat))
    await chat.gateway.signal(signal.SIGKILL)
    await chat.start()
    await chat.sees("Done")
    await chat.owner.send("/status")
    await chat.sees("No session here")
    assert len(chat.stage.rooms) == 1
    assert len(chat.stage.shown) == 4, "the introduction, the link, the card and the status"
    assert (workspace / "log").read_text() == "ran\n"


@with_simulator
async def test_what_is_written_in_a_group_still_being_born_is_not_missed(chat, workspace):
    chat.simulator.fail("invite", "hang")
    await chat.owner.send("echo 1 >> log")
    await chat.stage.until(lambda: chat.stage.rooms and chat.stage.rooms[0].people)
    await chat.owner.at(chat.stage.rooms[0].id).send("echo 2 >> log; echo eager")
    await chat.restart()
    await (await chat.sees("eager")).until_done()
    assert (workspace / "log").read_text() == "1\n2\n"


@with_simulator
@pytest.mark.parametrize("is_direct", [True, False])
async def test_without_a_group_the_turn_runs_in_a_direct_thread(chat, is_direct):
    chat.simulator.fail("create_group", "refuse")
    sender = chat.owner if is_direct else chat.owner.at(chat.group())
    await sender.send("/group echo $((6 * 7))x", mention=not is_direct)
    await chat.sees("could not make a group", where=sender.chat)
    assert (await chat.sees("42x", where=chat.owner.chat)).shown.thread


@pytest.mark.usefixtures("claude")
async def test_the_agent_writes_a_title_without_tools(chat, model):
    model.script(TITLE, Say('"Login page repair"\n'))
    owner = await born(chat, "please mend the login page")
    await chat.stage.until(lambda: is_named(chat.stage.rooms[0], "Login page repair"))
    assert not any(
        request.get("tools") for request in model.requests if TITLE in str(request["messages"])
    )
    await owner.ask("go on")
    assert TITLE not in model.heard("go on")
    assert "| claude | 2 | 3,600 |" in await owner.say("/usage"), "the title's tokens count too"
    await owner.say("/rename Our own name")
    await chat.stage.until(lambda: is_named(chat.stage.rooms[0], "Our own name"))


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("claude")
async def test_a_failed_title_is_tried_three_times_at_most(chat, model, caplog):
    model.script(TITLE, Refuse(401, "no"))
    owner = await born(chat, "first")
    for attempt in (1, 2, 3):
        await eventually(lambda attempt=attempt: caplog.text.count("No title") == attempt)
        await owner.say("/status")
        await owner.ask("more")
    await owner.ask("and more")
    assert sum(TITLE in str(request["messages"]) for request in model.requests) == 3


async def test_a_message_after_close_resumes_or_starts_afresh_and_says_so(chat):
    owner = await born(chat)
    await owner.say("/close")
    await owner.ask("true")
    assert "Turns so far: 2" in await owner.say("/status")
    await owner.say("/close")
    chat.settings["agents"] = {"other": chat.settings["agents"]["sh"] | {"command": ["bash"]}}
    await chat.restart()
    assert "starts afresh" in await owner.say("echo $((1 + 1))nd")
    await chat.sees("2nd")


@with_simulator
@pytest.mark.usefixtures("claude")
async def test_a_guest_spends_the_grant_that_let_them_in(chat):
    await chat.owner.say(f"/grant @{chat.stranger.id} 2 turns")
    guest = await born(chat, "one", by=chat.stranger)
    await guest.ask("two")
    assert "used the turns" in await guest.say("three")
    assert "used the turns" in await chat.stranger.say("another group")
    assert len(chat.stage.rooms) == 1


@pytest.mark.every_platform
async def test_an_idle_group_is_archived_but_never_a_busy_one_or_one_that_is_owed_an_answer(
    chat, latch, stored, pass_time, monkeypatch
):
    monkeypatch.setattr(session_groups, "MAX_SWEEP_INTERVAL", 0.05)
    chat.bot["archive_groups_after"] = "1h"
    await chat.owner.send(f"{latch.wait}; echo $((6 * 7))x")
    card = await chat.sees("Working")
    pass_time(7200)
    await eventually(lambda: stored("active_at FROM rooms")[0][0] > time.time() - 3600)
    assert not chat.stage.rooms[0].is_archived

    if chat.stage.platform != "web":
        chat.simulator.fail("edit", "rate_limit")
    latch.open()
    await eventually(lambda: stored("state FROM turns") == [("done",)])
    pass_time(7200)
    await chat.stage.until(lambda: chat.stage.rooms[0].is_archived)
    assert "Done" in card
    assert "42x" in card
