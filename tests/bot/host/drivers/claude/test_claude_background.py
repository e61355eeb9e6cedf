"""What the real Claude Code goes on doing after it has answered."""

import os
import signal

import pytest

from bot.testing.gateway import eventually, is_running
from bot.testing.model import Say, Use

pytestmark = pytest.mark.usefixtures("claude")
one_platform = pytest.mark.platforms("slack")

RUNNING = "Still running in the background: dev server"


@pytest.fixture
def serve(chat, claude, model):
    """Has a server started in the background, and gives its card and its process."""
    claude["permissions"] = "auto"
    command = {"command": "echo $$ > pid; sleep 600", "description": "dev server"}
    model.script("cue-serve", Use("Bash", {**command, "run_in_background": True}), Say("It is up."))

    async def start():
        (file := chat.workspace / "pid").unlink(missing_ok=True)
        card = await chat.owner.ask("cue-serve")
        assert RUNNING in card
        return card, int(await eventually(lambda: file.exists() and file.read_text()))

    return start


async def is_gone(chat, card, pid, words):
    assert "dev server" in await chat.sees(words)
    await eventually(lambda: not is_running(pid))
    await chat.stage.until(lambda: RUNNING not in card)
    return "Stop background work" not in card.buttons


@one_platform
async def test_a_subagent_works_inside_its_turn_until_it_ends_or_is_stopped(
    chat, model, workspace, latch
):
    chat.settings["workspaces"]["work"]["allow"] = [latch.wait]
    helper = Use("Agent", {"description": "research", "prompt": "cue-helper"})
    model.script("cue-main", helper, Say("It is on its way."))
    model.script(
        "cue-helper",
        Use("Bash", {"command": latch.wait}),
        Use("Bash", {"command": "echo found > notes"}),
        Use("mcp__crewline__send_file", {"path": "notes"}),
    )
    model.script("task-notification", Say("The research is in."))
    card = await (await chat.owner.say("cue-main")).until("It is on its way.")
    await card.until("Subagent research")
    assert card.buttons == ["Stop"]
    latch.open()
    await (await (await card.until("Waiting for approval")).click("Allow")).until_done()
    assert await chat.file("notes") == b"found\n"
    assert "The research is in." in card
    assert f"{len(model.requests) * 1.2:.1f}k tokens" in card

    (workspace / "go").unlink()
    card = await (await chat.owner.say("cue-main again")).until("It is on its way.")
    assert "Stopped" in await (await card.click("Stop")).until_done()


async def test_a_server_outlives_its_turn_and_the_idle_time_until_it_is_stopped(chat, serve):
    chat.settings["idle_after"] = 0
    card, pid = await serve()
    assert "Done" in await chat.owner.ask("the next message")
    await chat.restart()
    assert "Done" in await chat.owner.ask("and another")
    assert is_running(pid)
    await card.click("Stop background work")
    assert await is_gone(chat, card, pid, "Stopped in the background")


@one_platform
async def test_news_from_the_background_starts_no_turn_after_a_stop(chat, claude, model, latch):
    claude["permissions"] = "auto"
    build = {"command": latch.wait, "description": "build", "run_in_background": True}
    model.script("cue-build", Use("Bash", build), Say("It has begun."))
    model.script("cue-wait", Use("Bash", {"command": "touch began; sleep 600"}))
    first = await chat.owner.ask("cue-build")
    later = await chat.owner.say("cue-wait")
    await eventually((chat.workspace / "began").exists)
    latch.open()
    await chat.stage.until(lambda: "Still running" not in first)
    await (await later.click("Stop")).until_done()
    await chat.owner.ask("the next message")
    await chat.owner.ask("and another")
    assert [origin for (origin,) in chat.gateway.select("origin FROM turns")] == ["message"] * 4


@one_platform
async def test_nothing_ends_a_server_without_a_word(chat, serve, model):
    chat.settings["max_live"] = 1
    card, pid = await serve()
    await chat.owner.say("/stop")
    assert await is_gone(chat, card, pid, "Stopped in the background")

    card, pid = await serve()
    await chat.owner.say("/model claude-haiku-4-5")
    await chat.owner.ask("with another model")
    assert await is_gone(chat, card, pid, "restarted with other settings")

    card, pid = await serve()
    model.script("cue-wait", Use("Bash", {"command": "touch began; sleep 600"}))
    later = await chat.owner.say("cue-wait")
    await eventually((chat.workspace / "began").exists)
    await (await later.click("Stop")).until_done()
    assert await is_gone(chat, card, pid, "Stopping the turn also ended")

    card, pid = await serve()
    await chat.member.ask("another session")
    assert await is_gone(chat, card, pid, "to free memory")

    card, pid = await serve()
    await chat.owner.say("/restart")
    assert await is_gone(chat, card, pid, "process ended")
    assert len(chat.having("in the background: dev server")) == 5, "one notice for each"


@one_platform
@pytest.mark.parametrize("is_killed", [True, False])
async def test_the_end_of_the_host_is_said(chat, serve, is_killed):
    card, pid = await serve()
    if is_killed:
        os.kill(chat.gateway.host_pid, signal.SIGKILL)
    else:
        await chat.gateway.stop()
        await chat.start()
    assert await is_gone(chat, card, pid, "host stopped")


@one_platform
async def test_a_commands_end_is_reported_though_the_model_has_changed(chat, claude, model, latch):
    claude["permissions"] = "auto"
    model.script("cue-job", Use("Bash", {"command": latch.wait, "run_in_background": True}))
    model.script("background task had news", Say("The job is over."))
    card = await chat.owner.ask("cue-job")
    assert "Still running" in card
    await chat.owner.say("/model claude-haiku-4-5")
    latch.open()
    await (await chat.sees("The job is over.")).until_done()
    assert "Still running" not in card


@one_platform
async def test_a_subagents_server_does_not_hold_the_turn(chat, serve, model):
    model.script("cue-main", Use("Agent", {"description": "start", "prompt": "cue-serve"}))
    assert "Done" in await chat.owner.ask("cue-main")


@one_platform
async def test_a_commands_end_is_reported_for_the_person_who_began_it(chat, claude, model, latch):
    claude["permissions"] = "auto"
    model.script("cue-job", Use("Bash", {"command": latch.wait, "run_in_background": True}))
    model.script("task-notification", Say("The job is over."))
    card = await chat.member.at(team := chat.group()).ask("cue-job", mention=True)
    await chat.owner.at(team, card.shown.thread).ask("meanwhile", mention=True)
    latch.open()
    await (await chat.sees("The job is over.")).until_done()
    turns = chat.gateway.select("asker, role, session_id FROM turns ORDER BY seq")
    assert [role for _, role, _ in turns] == ["member", "owner", "member"]
    assert turns[0] == turns[2]
    assert turns[0][2] == turns[1][2]
