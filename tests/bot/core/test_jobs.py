"""Stored jobs, and the messages that wait for them."""

import asyncio
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from bot.base import state
from bot.core import job_failures, job_runner, zones
from bot.features.chat_commands import configuration, terminal
from bot.features.schedules import requests, timer
from bot.link.paths import HostPaths
from bot.router import new_places, workspace_picker
from bot.sessions import attachments, diffs, preparation, queue
from bot.testing.gateway import eventually
from storage.jobs import DueJob

on_slack = pytest.mark.platforms("slack")
FILE = [("a.txt", b"content")]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(job_failures, "MIN_PAUSE", 0.01)


def broken(*_):
    raise ZeroDivisionError


@pytest.fixture
def platform_answers(monkeypatch):
    """Until it is set, the job of `/schedule` waits to hear its author's time zone."""
    event = asyncio.Event()

    async def zone(*_):
        await event.wait()
        return "UTC"

    monkeypatch.setattr(zones, "of_person", zone)
    return event


@pytest.mark.platforms("slack", "lark")  # The others do not tell of a deletion.
async def test_a_message_that_is_deleted_while_it_waits_for_a_job_does_not_run(
    chat, workspace, platform_answers
):
    await chat.owner.send("/schedule in 1h true")
    await chat.stage.delete(await chat.owner.send("touch deleted"))
    await eventually(
        lambda: chat.gateway.select("1 FROM inbox WHERE kind = 'Deleted' AND outcome > ''")
    )
    platform_answers.set()
    await chat.sees("Once")
    await chat.owner.ask("touch kept")
    assert [file.name for file in workspace.iterdir()] == ["kept"]


def test_each_person_and_each_bot_has_a_share_of_each_lane():
    def starting(*jobs):
        due = [DueJob(str(number), *job) for number, job in enumerate(jobs)]
        first = {job.id for job in job_runner.within_shares(due[:-1], ())}
        return len(first), [*job_runner.within_shares(due, first)] == due[-1:]

    flood = [("download", "bot", "ann")] * 100
    assert starting(*flood, flood[0]) == (8, False)
    assert starting(*flood, ("diff", "bot", "ann")) == (8, True)
    crowd = [("download", "bot", f"person {number // 8}") for number in range(64)]
    assert starting(*crowd, ("download", "bot", "ann")) == (64, True)
    assert starting(*crowd, *flood[:2]) == (65, False)
    assert starting(*crowd, *[("download", "other", "ann")] * 2) == (65, True)


@on_slack
async def test_one_persons_downloads_delay_nobody_and_end_when_withdrawn(chat, stored, monkeypatch):
    monkeypatch.setattr(job_runner, "PERSON_SHARE", 2)
    monkeypatch.setattr(job_runner, "BOT_SHARE", 2)
    chat.stage.fail("download", "hang", "hang")
    first, second = [await chat.member.say("true", files=FILE) for _ in range(2)]
    await eventually(lambda: chat.stage.faults_met["hang"] == 2)
    await chat.owner.send("cat .crewline-uploads/*/a.txt #", files=FILE)
    await chat.sees("content")
    assert "Once" in await chat.member.say("/schedule in 1h true")

    await second.click("Withdraw")
    await first.click("Stop")
    await eventually(lambda: stored("kind FROM jobs") == [("fire_schedules",)])
    await chat.member.send("cat .crewline-uploads/*/b.txt #", files=[("b.txt", b"has room")])
    await chat.sees("has room")


@on_slack
@pytest.mark.parametrize("how", ["delete", "/stop", "/new"])
async def test_a_withdrawn_message_leaves_no_file_behind(chat, stored, how):
    chat.stage.fail("download", None, "hang")
    message = await chat.owner.send("true", files=[*FILE, ("b.txt", b"never")])
    await eventually(lambda: chat.stage.faults_met["hang"])
    incoming = HostPaths(chat.gateway.state_dir).incoming
    assert [*incoming.rglob("*a.txt")]
    await (chat.stage.delete(message) if how == "delete" else chat.owner.send(how))
    await eventually(lambda: not [*incoming.iterdir()] and not stored("id FROM jobs"))
    assert stored("state FROM turns") == [("withdrawn",)]


@on_slack
async def test_a_turn_that_cannot_be_prepared_fails_and_the_next_runs(chat, monkeypatch):
    chat.settings["alerts"]["mute"] = ["load", "memory", "disk"]
    monkeypatch.setattr(preparation.Prepare, "_release", broken)
    card = await chat.member.say("true", files=FILE)
    await chat.member.send("echo next")
    assert "kept failing (ZeroDivisionError)" in await card.until("Failed")
    await chat.sees("next")
    assert "prepare" in await chat.sees("Some work failed", where=chat.owner.chat)


@on_slack
async def test_a_job_that_cannot_be_loaded_fails_its_turn(chat):
    chat.stage.fail("download", "hang")
    card = await chat.owner.say("true", files=FILE)
    await chat.gateway.stop("gateway")
    with closing(sqlite3.connect(state.database(chat.gateway.state_dir))) as db, db:
        db.execute("UPDATE jobs SET kind = 'unheard_of'")
    await chat.start()
    assert "kept failing" in await card.until("Failed")


@on_slack
async def test_a_job_that_hangs_ends_and_releases_its_person(chat, platform_answers, monkeypatch):
    monkeypatch.setattr(requests.CreateFromCommand, "deadline", 0.05)
    await chat.owner.send("/schedule in 1h true")
    await chat.owner.send("echo released")
    await chat.sees("never finished")
    await chat.sees("released")


@on_slack
async def test_what_relied_on_a_job_that_failed_does_not_run(chat, stored, monkeypatch):
    monkeypatch.setattr(job_failures, "MIN_PAUSE", 0.3)
    monkeypatch.setattr(workspace_picker.FindWorkspaces, "_end", broken)
    await chat.owner.send("/repo work")
    await chat.owner.send("touch wrong")
    await chat.sees("kept failing")
    await chat.sees(chat.spelled("/repo"))
    assert not stored("id FROM turns")


@on_slack
@pytest.mark.parametrize(
    ("job", "command"),
    [
        (configuration.Reload, "/reload"),
        (terminal.Adopt, "/adopt"),
        (terminal.Adopt, "/adopt 1234abcd"),
        (diffs.Diff, "/diff"),
        (new_places.CreateGroup, "/group true"),
    ],
)
async def test_a_command_whose_job_keeps_failing_says_so(chat, stored, monkeypatch, job, command):
    await chat.owner.ask("true")
    monkeypatch.setattr(job, "run", broken)
    await chat.owner.send(command)
    await chat.sees("kept failing (ZeroDivisionError)")
    assert not stored("id FROM jobs")


@on_slack
async def test_a_turn_whose_folder_cannot_be_inspected_fails(chat, monkeypatch):
    monkeypatch.setattr(queue.Inspection, "run", broken)
    chat.settings["workspaces"]["work"].pop("worktrees", None)
    card = await chat.member.say("true")
    assert "kept failing" in await card.until("Failed")


@on_slack
async def test_a_recurring_job_comes_again_after_it_was_given_up(chat, stored, monkeypatch):
    monkeypatch.setattr(timer, "RECUR_AFTER", 0.05)
    with monkeypatch.context() as bug:
        bug.setattr(timer.schedules, "to_look_at", lambda *_, **__: broken())
        await chat.owner.send("/schedule in 1h true")
        await eventually(lambda: stored("1 FROM alerts WHERE subject = 'fire_schedules'"))
    await eventually(lambda: stored("1 FROM jobs WHERE due_at > unixepoch() + 3000"))


@on_slack
async def test_files_wait_for_a_host_that_is_away(chat, monkeypatch):
    monkeypatch.setattr(attachments, "PIECE_DEADLINE", 0.5)
    monkeypatch.setattr(job_failures, "TELL_AFTER", 0)
    chat.settings["alerts"]["host_silent_after"] = 0.2
    await chat.owner.ask("true")
    os.kill(host := chat.gateway.host_pid, signal.SIGSTOP)
    try:
        await eventually(lambda: chat.gateway.select("1 FROM alerts WHERE kind = 'host_silent'"))
        await chat.owner.send("cat .crewline-uploads/*/a.txt #", files=FILE)
        await chat.sees("host does not answer. Nothing is lost")
        monkeypatch.setattr(attachments, "PIECE_DEADLINE", 60)
    finally:
        os.kill(host, signal.SIGCONT)
    await chat.sees("content")
    assert len(chat.having("Nothing is lost")) == 1


@on_slack
async def test_files_wait_while_the_platform_is_down(chat, stored):
    chat.stage.fail("download", "hang")
    await chat.owner.send("cat .crewline-uploads/*/a.txt #", files=FILE)
    await eventually(lambda: chat.stage.faults_met["hang"])
    await chat.gateway.stop("gateway")
    chat.stage.fail("identify", *["server_error"] * 99)
    chat.stage.fail("download", *["server_error"] * 99)
    await chat.gateway.start()
    await eventually(lambda: stored("1 FROM jobs WHERE outage_since > 0"))
    chat.stage.mend()
    await chat.sees("content")
    assert not chat.having("could not be fetched")
