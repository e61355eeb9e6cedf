"""Messages that arrive while a turn is running."""

import asyncio
import os
import signal

import psutil
import pytest

from bot.testing.gateway import eventually
from bot.testing.model import Refuse, Say, Use

one_platform = pytest.mark.platforms("slack")


@pytest.fixture
async def working(chat, claude, model, latch):
    """The card of a Claude turn that is inside a command until the latch opens."""
    claude["permissions"] = "auto"
    model.script(
        "long job", Use("Bash", {"command": f"touch begun; {latch.wait}"}), Say("Job done.")
    )
    card = await chat.owner.say("long job")
    await eventually((chat.workspace / "begun").exists)
    return card


@pytest.mark.elsewhere
async def test_send_now_steers_where_the_agent_can(chat, working, model, latch):
    model.script("use tabs", Say("Tabs it is."))
    waiting = await chat.owner.say("use tabs")
    assert waiting.buttons == ["Send now", "Withdraw"]
    assert "use tabs" in await chat.owner.say("/queue")
    await (await waiting.click("Send now")).until("Added to the running turn")
    await chat.restart()
    latch.open()
    assert "Tabs it is." in await working.until_done()
    assert "No message is waiting" in await chat.owner.say("/queue")
    assert model.heard("use tabs").count("use tabs") == 1


@one_platform
async def test_a_steer_during_the_last_words_is_answered_in_the_same_card(chat, claude, model):
    chat.settings["when_busy"] = "steer"
    more = asyncio.Event()
    model.script("first ask", Say("First answer", more, "."))
    model.script("second ask", Say("Second answer."))
    card = await (await chat.owner.say("first ask")).until("First answer")
    await (await chat.owner.say("second ask")).until("Added to")
    await chat.owner.say("/status")
    more.set()
    assert "First answer.\n\nSecond answer." in await card.until_done()


@one_platform
@pytest.mark.usefixtures("claude")
async def test_a_steer_that_reaches_the_host_together_with_its_turn_is_taken(chat, model):
    chat.settings["when_busy"] = "steer"
    more = asyncio.Event()
    model.script("first ask", Say("First answer", more, "."))
    model.script("second ask", Say("Second answer."))
    await chat.member.ask("start the host")
    os.kill(chat.gateway.host_pid, signal.SIGSTOP)
    try:
        card = await chat.owner.say("first ask")
        await (await chat.owner.say("second ask")).until("Added to")
    finally:
        os.kill(chat.gateway.host_pid, signal.SIGCONT)
    await card.until("answer")
    more.set()
    assert "Second answer." in await card.until_done()


@one_platform
@pytest.mark.parametrize("end", ["failure", "killed host"])
async def test_a_steered_message_never_runs_again(chat, working, model, latch, end):
    await chat.owner.say("/when-busy steer")
    model.script("use tabs", Refuse(400, "something odd"))
    steered = await (await chat.owner.say("use tabs")).until("Added to")
    await chat.owner.say("/status")
    latch.open() if end == "failure" else os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await working.until_done()
    status = await chat.owner.say("/status")
    assert "Idle" in status
    assert "Turns so far: 1" in status
    assert "Added to" in steered


@one_platform
async def test_a_message_does_not_steer_a_turn_whose_mode_was_tightened(chat, working):
    await chat.owner.say("/when-busy steer")
    await chat.owner.say("/mode read")
    assert "number 1 in line" in await chat.owner.say("only look")
    await chat.owner.say("/status")
    assert "only look" in await chat.owner.say("/queue")


@one_platform
async def test_a_message_does_not_steer_past_an_earlier_one(chat, working, model, latch):
    model.script("read this", Say("Read it."))
    model.script("now sum it up", Say("Summed up."))
    await chat.owner.say("/when-busy steer")
    await chat.owner.say("read this", files=[("notes.txt", b"notes")])
    later = await chat.owner.say("now sum it up")
    await chat.owner.say("/status")
    assert "number 2 in line" in later
    latch.open()
    assert "Summed up." in await later.until_done()


@one_platform
async def test_interrupt_tells_the_agent_so(chat, working, model):
    await chat.owner.say("/when-busy interrupt")
    model.script("never mind", Say("Dropped it."))
    assert "Dropped it." in await chat.owner.ask("never mind")
    assert "Stopped" in await working.until_done()
    assert "was interrupted so that" in model.heard("never mind")


@one_platform
@pytest.mark.parametrize("policy", ["steer", "interrupt"])
async def test_a_guest_never_steers_or_interrupts(chat, claude, model, policy):
    chat.bot |= {"when_busy": policy, "group_mode": "chat", "mention": "never"}
    model.script("an essay", Say("Once upon", asyncio.Event()))
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card = await (await chat.owner.at(chat.group()).say("an essay")).until("Once upon")
    guest = chat.stranger.at(chat.group())
    own = await (await guest.say("an essay")).until("Once upon")
    waiting = await guest.say("my turn")
    await chat.owner.say("/status")
    assert "number 1 in line" in waiting
    assert "Working" in card
    assert "Working" in own


async def test_send_now_otherwise_interrupts_and_goes_first(chat, workspace):
    chat.settings["when_busy"] = "steer"
    running = await (await chat.owner.say("sleep 600")).until("Working")
    second = await chat.owner.say("echo 2 >> log")
    await (await chat.owner.say("echo 3 >> log")).click("Send now")
    assert "Stopped" in await running.until_done()
    await second.until_done()
    assert (workspace / "log").read_text() == "3\n2\n"


async def test_stop_all_empties_the_queue(chat):
    running = await (await chat.owner.say("sleep 600")).until("Working")
    waiting = await chat.owner.say("echo never")
    await chat.owner.send("/stop —all")
    assert "Stopped" in await running.until_done()
    assert "Withdrawn" in await waiting.until_done()


@one_platform
async def test_chats_take_turns_for_a_free_slot(chat, workspace, latch):
    chat.settings["max_running"] = 1
    crowd = chat.member.at(chat.group())
    await (await crowd.say(latch.wait, mention=True)).until("Working")
    cards = [await crowd.say("echo crowd >> log", mention=True) for _ in range(2)]
    await chat.owner.say("echo lone >> log")
    latch.open()
    await cards[-1].until_done()
    assert (workspace / "log").read_text().split() == ["lone", "crowd", "crowd"]


async def test_what_the_agent_says_by_itself_reaches_the_chat(chat, claude, model, latch):
    claude["permissions"] = "ask"
    job = Use("Bash", {"command": latch.wait, "run_in_background": True})
    model.script("start a job", job, Say("Started."))
    model.script(
        "task-notification", Use("Bash", {"command": "touch after"}), Say("The job ended.")
    )
    await (await (await chat.owner.say("start a job")).click("Allow")).until_done()
    latch.open()
    card = await (await chat.sees("touch after")).click("Allow")
    assert "The job ended." in await card.until_done()
    assert len(chat.stage.shown) == 2


@one_platform
async def test_a_steered_message_is_heard_even_if_the_agent_crashes(chat, claude, model, latch):
    claude |= {"permissions": "auto", "retry_after": 0}
    chat.settings["when_busy"] = "steer"
    model.script("long job", Use("Bash", {"command": latch.wait}))
    card = await (await chat.owner.say("long job")).until("Bash until")
    await (await chat.owner.say("use tabs")).until("Added to")
    await card.until("Working")
    await chat.restart()
    psutil.Process(chat.gateway.host_pid).children()[0].kill()
    await card.until_done()
    await eventually(lambda: model.heard("use tabs"))


@one_platform
async def test_two_things_said_between_turns_both_arrive(chat, claude, model, workspace):
    claude["permissions"] = "auto"
    jobs = [
        Use(
            "Bash",
            {"command": f"until [ -e {name} ]; do sleep 0.02; done", "run_in_background": True},
        )
        for name in ("one", "two")
    ]
    model.script("start two jobs", *jobs, Say("Started."))
    model.script("task-notification", Say("First ended."))
    await chat.owner.ask("start two jobs")
    await chat.gateway.stop("gateway")
    more = asyncio.Event()
    for name, requests in (("one", 4), ("two", 5)):
        (workspace / name).touch()
        await eventually(lambda requests=requests: len(model.requests) == requests)
        model.script("task-notification", Say("Second", more, " ended."))
    await chat.start()
    await chat.sees("Second")
    more.set()
    await chat.sees("Second ended.")
    await chat.sees("First ended.")
