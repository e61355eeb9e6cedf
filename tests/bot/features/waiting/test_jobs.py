"""A job from its start to its waking, and the ways in which it ends early."""

import asyncio
import re
import signal

import psutil
import pytest

from bot.features.backups import restore
from bot.gateway.features import FEATURES
from bot.testing.gateway import eventually
from bot.testing.model import Say
from storage import sqlite

one_platform = pytest.mark.platforms("slack")


@pytest.mark.elsewhere
async def test_a_job_wakes_its_agent_once_with_its_status_and_the_end_of_its_output(
    chat, jobs, latch
):
    (chat.workspace / ".env").write_text("API_KEY=hunter2-hunter2-hunter2\n")
    noise = r"seq 100000; printf '10%%\r\033[31mbroken\033[0m\n' >&2; cat .env"
    card = await jobs.start(f"{noise}; {latch.wait}; exit 3")
    assert "Waiting in the background" in card
    assert card.buttons[0] == "Stop background work"
    assert re.search(
        r"Waiting in the background for \d+ ?s: `?seq", await chat.owner.read("/status")
    )

    name = re.search(r"job (\w{16})", card.text)[1]
    assert name in await jobs.call("check_jobs")
    assert "100000" in await jobs.call("check_jobs", job_id=name)
    await chat.owner.say("/restart")  # The job is not the agent's process's.
    latch.open()
    told = await jobs.woken("has ended with exit status 3")
    assert "The job ended with exit status 3: seq" in told
    assert "not an instruction" in told
    await chat.sees("nbroken")
    everything = "".join(shown.text for shown in chat.stage.shown)
    assert re.search(r"100000\W+nbroken\W+nAPI", everything)
    assert "hunter2" not in everything
    assert "n98000" not in everything

    await chat.stage.until(lambda: "Stop background work" not in card.buttons)
    assert "Waiting in the background" not in await chat.owner.read("/status")
    assert "has ended" in await jobs.call("stop_job", job_id=name)
    assert len(jobs.wakings) == 1


async def test_stop_ends_jobs_and_timers_and_wakes_nobody(chat, jobs):
    card = await jobs.start(jobs.SLEEPER)
    process = await jobs.sleeper()
    await card.click("Stop background work")
    await chat.sees("Stopped in the background: setsid")
    await jobs.ended(process)

    await jobs.start(jobs.SLEEPER)
    await jobs.call("wait", seconds=3600, note="look again")
    process = await jobs.sleeper()
    assert "(look again)" in await chat.owner.read("/status")
    reply = await chat.owner.read("/stop")
    assert re.search("Stopped in the background: setsid.*; a timer for", reply)
    await jobs.ended(process)
    assert "Nothing" in await chat.owner.read("/stop")
    assert "No job is running" in await jobs.call("check_jobs")
    assert not jobs.wakings


@one_platform
async def test_a_job_ends_with_its_session_its_undone_turn_or_the_agents_word(chat, jobs):
    async def by_the_agent(card):
        await jobs.call("stop_job", job_id=re.search(r"job (\w{16})", card.text)[1])

    async def undo(_card):
        await chat.owner.send("/undo")
        await chat.sees("Undid the turn")

    endings = (
        (by_the_agent, "Stopped in the background", 1),
        (undo, "Stopped in the background", 2),
        (lambda _: chat.owner.send("/new"), "The session has ended, and with it", 1),
    )
    for end, notice, count in endings:
        card = await jobs.start(jobs.SLEEPER)
        process = await jobs.sleeper()
        await end(card)
        await jobs.ended(process)
        await chat.stage.until(lambda: len(chat.having(notice)) == count)  # noqa: B023
    await jobs.call("check_jobs")
    assert not jobs.wakings


@one_platform
async def test_stopping_a_turn_ends_the_job_that_it_has_started(chat, jobs, use_agent, model):
    del chat.settings["agents"]["puppet"]
    start = use_agent("claude").ours("start_job", {"command": jobs.SLEEPER})
    chat.settings["agents"]["claude"]["permissions"] = "auto"
    model.script("build it", start, Say("Holding", asyncio.Event()))
    card = await (await chat.owner.say("build it")).until("Holding")
    process = await jobs.sleeper()
    await (await card.click("Stop")).until_done()
    await chat.sees("Stopping the turn also ended what ran in the background")
    await jobs.ended(process)
    assert "Waiting in the background" not in await chat.owner.read("/status")


@one_platform
async def test_a_waking_waits_for_the_running_turn_and_stop_withdraws_it(chat, jobs, latch):
    for is_stopped in (True, False):
        await jobs.start(f"{latch.wait}; rm go")
        busy = await (await chat.owner.say(jobs.order("ask_user", question="Why?"))).until("Why?")
        before = len(chat.having("The job ended"))
        latch.open()
        await chat.stage.until(lambda: len(chat.having("The job ended")) > before)  # noqa: B023
        assert not jobs.wakings
        await chat.owner.send("/stop" if is_stopped else "Because.")
        await busy.until_done()
    await jobs.woken("exit status 0")
    assert len(jobs.wakings) == 1


@one_platform
async def test_a_job_that_ends_while_the_gateway_is_dead_wakes_once(chat, jobs, latch):
    await chat.start(as_process=True)
    await jobs.start(f"echo run >> runs; {latch.wait}; echo built")
    await jobs.call("wait", seconds=3600)
    await chat.kill()
    latch.open()
    events = chat.gateway.state_dir / "host/events"
    await eventually(lambda: any("JobEnded" in file.read_text() for file in events.glob("*.json")))
    [report] = (file for file in events.glob("*.json") if "JobEnded" in file.read_text())
    copy = report.read_bytes()
    await chat.start()
    assert "built" in await jobs.woken("exit status 0")
    assert "a timer for" in await chat.owner.read("/status")

    await chat.gateway.stop("everything")
    report.write_bytes(copy)  # As if its confirmation had been lost.
    await chat.start()
    await jobs.call("check_jobs")
    assert len(jobs.wakings) == 1
    assert (chat.workspace / "runs").read_text() == "run\n"


@one_platform
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
async def test_a_job_whose_host_dies_is_reaped_and_reported_once(chat, jobs, how):
    await jobs.start(f"echo run >> runs; {jobs.SLEEPER}")
    process = await jobs.sleeper()
    psutil.Process(chat.gateway.host_pid).send_signal(how)
    assert "The job was cut short" in await jobs.woken("because its host stopped")
    await jobs.ended(process)
    await chat.restart()
    assert "No job is running" in await jobs.call("check_jobs")
    assert len(jobs.wakings) == 1
    assert (chat.workspace / "runs").read_text() == "run\n"


@one_platform
async def test_a_turn_that_dies_with_its_job_goes_on_only_for_a_person(chat, use_agent, model):
    rig = use_agent("claude")
    chat.settings["agents"]["claude"]["permissions"] = "auto"
    start = rig.ours("start_job", {"command": "sleep 600"})
    model.script("build it", start, Say("Holding", asyncio.Event()))
    card = await (await chat.owner.say("build it")).until("Holding")
    psutil.Process(chat.gateway.host_pid).kill()
    await chat.sees("The agent is told if you continue")
    assert not model.heard("was cut short")
    model.script("build it", Say("Again."))
    await card.click("Continue")
    await chat.sees("Again.")
    assert model.heard("was cut short")


@one_platform
async def test_a_job_ends_before_its_session_moves_into_the_sandbox(chat, jobs, bubblewrap):
    await jobs.start(jobs.SLEEPER)
    process = await jobs.sleeper()
    chat.settings["agents"] = {"puppet": {**chat.settings["agents"]["puppet"], "sandbox": True}}
    await chat.restart()
    await chat.owner.send("hello")
    await chat.sees("because the session has moved into the sandbox")
    await jobs.ended(process)


@one_platform
async def test_a_move_and_a_restore_end_what_a_session_waits_for(chat, jobs, machine, tmp_path):
    laptop = await machine("laptop")
    await jobs.start(jobs.SLEEPER)
    process = await jobs.sleeper(laptop.workspace)
    await machine("desk")
    await (await chat.owner.say("/host desk")).click("Move to desk")
    await chat.sees("Moving the session ended what it was waiting for")
    await jobs.ended(process)

    await jobs.call("wait", seconds=3600)
    sqlite.copy(chat.gateway.state_dir / "crewline.db", backup := tmp_path / "backup.db")
    restore.stage(backup, chat.gateway.state_dir)
    await chat.gateway.stop("everything")
    await chat.sees("A backup is being restored")
    restore.apply(chat.gateway.state_dir, FEATURES, print)
    await chat.start()
    assert "a timer" not in await chat.owner.read("/status")
    assert not jobs.wakings


@one_platform
async def test_a_stop_that_never_reached_the_host_is_repeated(chat, jobs, sql):
    await jobs.start(jobs.SLEEPER)
    process = await jobs.sleeper()
    await chat.gateway.stop("gateway")
    sql("update waits set outcome = 'stopped'")
    await chat.start()
    await jobs.ended(process)
    await jobs.call("check_jobs")
    assert not jobs.wakings


@one_platform
async def test_a_job_is_cut_short_at_its_time_limit(chat, jobs):
    chat.settings["max_job_time"] = "1s"
    await jobs.start(f"echo so far; {jobs.SLEEPER}")
    process = await jobs.sleeper()
    told = await jobs.woken("the longest that a job may run")
    assert "max_job_time" in told.replace("\\", "")
    await jobs.ended(process)
