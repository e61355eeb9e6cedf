"""Tasks that run at set times. All but a few move the gateway's clock."""

import json
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

import psutil
import pytest

from bot.base.clock import LEAP
from bot.config.source import ConfigError
from bot.core import transaction
from bot.gateway.configuration import load
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

one_platform = pytest.mark.platforms("slack")
with_people = pytest.mark.platforms("slack", "lark", "telegram")
HOUR = 3600


def query(chat, sql):
    with closing(sqlite3.connect(chat.gateway.state_dir / "crewline.db")) as db, db:
        return [row[0] for row in db.execute(sql)]


async def ended(chat, count):
    """Wait until exactly this many scheduled runs have ended."""
    sql = "SELECT count(*) FROM turns WHERE origin = 'schedule' AND ended_at"
    await eventually(lambda: query(chat, sql) == [count])


def ours(tool, **arguments):
    return Use(f"mcp__crewline__{tool}", arguments)


@pytest.mark.elsewhere
async def test_a_schedule_fires_on_the_real_clock(chat):
    made = await chat.owner.say("/schedule in 1 second echo $((6 * 7)).0")
    assert "Once" in made
    run = await (await chat.sees("42.0")).until_done()
    assert "Scheduled: echo" in run
    assert run.shown.thread is None
    assert "Last: Done" in await chat.owner.say("/schedule list")


async def test_the_reply_says_how_it_was_read_and_can_be_undone(chat):
    chat.settings["timezone"] = "Asia/Tokyo"
    made = await chat.owner.say("/schedule 30 9 * * 1 3 *things* at https://example.com/a_b")
    assert made.text.count("09:30 Asia/Tokyo") == made.text.count("Mon 20") == 3
    assert "3 *things* at https://example.com/a_b" in made
    await (await made.click("Undo")).until("deleted the schedule")
    assert "ambiguous" in await chat.owner.say("/schedule 03/04/28 check")
    assert "no schedules here" in await chat.owner.say("/schedule list")
    await chat.owner.say("/language zh")
    assert "每周一、周三、周五 10:30" in await chat.owner.say("/schedule 每周一三五 10点半 检查")


@pytest.mark.every_platform
@with_people
async def test_the_zone_is_the_typed_one_else_the_persons_and_a_mention_is_kept(chat):
    chat.simulator.zones[chat.member.id] = "Europe/Berlin"
    made = await chat.member.say(f"/schedule tomorrow 9am @{chat.owner.id} needs the report")
    zone = "UTC" if chat.stage.platform == "telegram" else "Europe/Berlin"  # Telegram tells none.
    assert f"09:00 {zone}" in made
    assert "@owner needs the report" in made
    assert "09:00 UTC" in await chat.member.say("/schedule daily 9am UTC check")


async def test_the_list_pauses_resumes_runs_and_deletes(chat, clock):
    await chat.owner.say("/schedule every 2h echo ran >> log")
    listed = await chat.owner.say("/schedule list")
    assert listed.buttons == ["Pause", "Run now", "Delete"]
    await (await listed.click("Pause")).until("Paused: someone")
    clock.ahead = 2.5 * HOUR
    await (await listed.click("Resume")).until("Next:")
    await listed.click("Run now")
    await ended(chat, 1)
    await (await listed.click("Delete")).until("no schedules here")
    assert (chat.workspace / "log").read_text() == "ran\n"


@one_platform
async def test_a_long_list_has_pages_and_only_the_author_or_an_owner_deletes(chat):
    owner, member = chat.owner.at(chat.group()), chat.member.at(chat.group())
    for number in range(6):
        await owner.say(f"/schedule every 2h task{number}", mention=True)
    listed = await member.say("/schedule list", mention=True)
    await (await listed.click("More")).until("task5")
    await listed.click("Delete 6")
    await chat.sees("author or an owner")
    await (await listed.click("Pause 6")).until("Paused")
    [last] = query(chat, "SELECT substr(id, 1, 6) FROM schedules WHERE task = 'task5'")
    assert "no schedules" in await chat.member.say("/schedule list all")
    assert "no such schedule" in await chat.member.say(f"/schedule pause {last}")
    assert "Deleted: task5" in await chat.owner.say(f"/schedule delete {last}")


@pytest.mark.every_platform
async def test_each_fresh_run_has_a_thread_and_leaves_one_session_open(chat, clock):
    await chat.owner.say("/schedule fresh every 2h echo $((6 * 7)).0")
    for count in (1, 2, 3):
        clock.ahead += 2 * HOUR
        await ended(chat, count)
    await chat.stage.until(lambda: len(chat.having("42.0")) == 3)
    openings = [post.id for post in chat.having("Scheduled task")]
    threads = [None] * 3 if chat.stage.platform == "web" else openings
    assert Counter(post.thread for post in chat.having("42.0")) == Counter(threads)
    assert query(chat, "SELECT count(*) FROM sessions WHERE state = 'open'") == [1]


@one_platform
async def test_in_a_group_runs_get_threads_where_people_can_carry_on(chat, clock):
    member = chat.member.at(chat.group())
    assert "fresh session" in await member.say("/schedule every 2h echo $((6*7)).0", mention=True)
    clock.ahead += 2 * HOUR
    run = await (await chat.sees("42.0")).until_done()
    assert "more" in await member.at(member.chat, run.shown.thread).ask("echo more")
    clock.ahead += 2 * HOUR
    await ended(chat, 2)
    assert query(chat, "SELECT state FROM sessions") == ["open", "open"]


async def test_a_quiet_run_posts_only_news_or_a_failure(chat, clock, workspace):
    (workspace / "news").touch()
    await chat.owner.say("/schedule quiet fresh every 2h cat news")
    clock.ahead += 2 * HOUR
    await ended(chat, 1)
    assert "Nothing to report" in await chat.owner.say("/schedule list")
    assert len(chat.stage.shown) == 2
    assert query(chat, "SELECT state FROM sessions") == ["closed"]
    (workspace / "news").write_text("disk is full")
    clock.ahead += 2 * HOUR
    await (await chat.sees("disk is full")).until_done()
    (workspace / "news").unlink()
    clock.ahead += 2 * HOUR
    await chat.sees("exit status 1")


@one_platform
async def test_a_parked_run_outwaits_a_night_and_its_deadline_is_no_failure(chat, clock, asking):
    await chat.owner.say("/schedule every 24h touch made")
    clock.ahead += 24 * HOUR
    first = await chat.sees("Parked until")
    clock.ahead += 24 * HOUR
    await chat.sees("is skipped while its last run is parked")
    assert "A run is parked" in await chat.owner.say("/schedule list")
    assert "Allow" in first.buttons
    await chat.owner.say(
        f"/schedule pause {query(chat, 'SELECT substr(id, 1, 6) FROM schedules')[0]}"
    )
    clock.ahead += 49 * HOUR
    assert "ended at its deadline" in await first.until_done()
    assert "Last: Nobody answered in time" in await chat.owner.say("/schedule list")
    assert query(chat, "SELECT failures FROM schedules") == [0]
    assert not (chat.workspace / "made").exists()


@with_people
async def test_an_approval_mentions_the_author_at_once_in_the_runs_thread(chat, clock, asking):
    await chat.member.say("/schedule quiet fresh in 1h touch made")
    clock.ahead += HOUR
    mention, card = await chat.sees("waiting for your approval"), await chat.sees("Permission")
    assert mention.shown.mentions == {chat.member.id}
    assert mention.shown.thread == card.shown.thread == chat.having("Scheduled task")[0].id
    await (await card.click("Allow", by=chat.member)).until_done()
    assert (chat.workspace / "made").exists()


@one_platform
async def test_runs_missed_while_down_fold_into_one_or_are_reported(chat, clock):
    await chat.owner.say("/schedule every 30m echo often >> log")
    await chat.owner.say("/schedule in 1h echo once >> log")
    await chat.gateway.stop("gateway")
    clock.ahead = 5.2 * HOUR
    await chat.start()
    await chat.sees("was due 10 times")
    missed = await chat.sees("was missed on")
    await ended(chat, 1)
    await missed.click("Run now")
    await ended(chat, 2)
    assert (chat.workspace / "log").read_text() == "often\nonce\n"


@one_platform
async def test_schedules_that_are_due_together_fire_in_short_transactions(chat, clock, monkeypatch):
    monkeypatch.setattr(transaction, "TIME_SLICE", 0)
    for number in range(3):
        await chat.owner.say(f"/schedule in 1h echo {number}")
    clock.ahead = HOUR + 60
    await ended(chat, 3)
    assert len(query(chat, "SELECT DISTINCT created_at FROM turns")) == 3


@one_platform
async def test_a_clock_that_was_set_ahead_and_back_loses_nothing(chat, clock, monkeypatch):
    monkeypatch.setattr("bot.base.clock.LEAP", LEAP)  # Here the jumps are what they seem.
    await chat.owner.say("/schedule in 1h echo $((6 * 7)).0")
    clock.ahead = 100 * HOUR
    await chat.sees("was missed on")
    clock.ahead = HOUR
    await chat.sees("42.0")


@one_platform
async def test_a_run_never_overlaps_the_one_before(chat, clock, latch):
    await chat.owner.say(f"/schedule fresh every minute {latch.wait}")
    clock.ahead += 60
    await chat.sees("Working")
    clock.ahead += 60
    await chat.sees("is skipped until")
    await (await chat.owner.say("/schedule list")).click("Run now")
    await chat.sees("has not ended yet")
    latch.open()
    await ended(chat, 1)
    assert query(chat, "SELECT count(*) FROM turns") == [1]


@one_platform
async def test_a_quiet_run_that_hangs_is_shown_so_that_it_can_be_stopped(chat, clock):
    await chat.owner.say("/schedule quiet fresh every 2h sleep 600")
    clock.ahead += 2 * HOUR
    await eventually(lambda: query(chat, "SELECT state FROM turns") == ["running"])
    clock.ahead += 2 * HOUR
    await (await (await chat.sees("Working")).click("Stop")).until("Stopped")


@one_platform
async def test_three_failures_in_a_row_pause_it_and_tell_the_author_and_owners(chat, clock):
    chat.settings["alerts"] = {"mute": ["memory", "load", "disk"]}
    await chat.member.say("/schedule every 2h rm works")
    for count in range(1, 7):
        if count == 3:
            (chat.workspace / "works").touch()
        assert query(chat, "SELECT paused_for FROM schedules") == [None]
        clock.ahead += 2 * HOUR
        await ended(chat, count)
    told = await chat.sees("three times in a row", where=chat.member.chat)
    assert told.shown.mentions == {chat.member.id}
    await chat.sees("three times in a row", where=chat.owner.chat)
    await told.click("Resume", by=chat.member)
    await chat.sees("Resumed")
    assert not query(chat, "SELECT key FROM alerts WHERE kind = 'schedule_paused'")


@one_platform
async def test_a_run_has_its_authors_present_rights_and_budget(chat, clock):
    chat.settings["timezone"] = "UTC"
    await chat.owner.say(f"/member add @{chat.stranger.id}")
    await chat.stranger.say("/schedule every 2h true")
    clock.ahead += 2 * HOUR
    await ended(chat, 1)
    await chat.owner.say(f"/budget @{chat.stranger.id} 10 tokens")
    query(chat, f"UPDATE turns SET tokens = 10, day = date({time.time() + 2 * HOUR}, 'unixepoch')")
    clock.ahead += 2 * HOUR
    assert "raise it" in await chat.sees("could not start")
    await chat.owner.send(f"/member remove @{chat.stranger.id}")
    await eventually(lambda: not query(chat, "SELECT id FROM grants"))
    clock.ahead += 2 * HOUR
    await (await chat.sees("no longer a member", where=chat.stranger.chat)).click("Resume")
    await chat.sees("so it cannot run")
    assert query(chat, "SELECT count(*) FROM turns") == [1]


@one_platform
async def test_a_broken_schedule_is_paused_and_stops_no_other(chat, clock):
    await chat.owner.say("/schedule in 1h broken")
    await chat.owner.say("/schedule in 1h echo $((6 * 7)).0")
    query(chat, "UPDATE schedules SET timing = x'00' WHERE task = 'broken'")
    clock.ahead += HOUR
    await chat.sees("something broke")
    await chat.sees("42.0")


@one_platform
async def test_kill_9_around_a_firing_runs_each_once(chat, workspace):
    await chat.start(as_process=True)
    for number in range(1, 5):
        await chat.owner.say(f"/schedule fresh in {1 + number / 4} seconds echo {number} >> log")
    await eventually(lambda: query(chat, "SELECT id FROM turns"))
    await chat.gateway.signal(signal.SIGKILL)
    await chat.start()
    await ended(chat, 4)
    await chat.stage.until(lambda: len(chat.having("Done")) == 4)
    assert sorted((workspace / "log").read_text().split()) == ["1", "2", "3", "4"]
    assert len(chat.having("Scheduled task")) == 4


@one_platform
async def test_schedules_in_bot_yaml_follow_the_file(chat, clock):
    async def reload(**schedules):
        config = json.loads(chat.gateway.config.read_text())
        chat.gateway.configure(config | {"schedules": schedules})
        chat.gateway.lines.clear()
        await chat.owner.send("/reload")
        await chat.gateway.printed("is reloaded")
        await chat.until_connected()

    audit = {"chat": chat.owner.chat, "when": "every 2h", "task": "echo old >> log"}
    chat.settings["schedules"] = {"audit": audit}
    assert (await chat.owner.say("/schedule list")).buttons == ["Pause", "Run now"]
    assert "only be removed there" in await chat.owner.say("/schedule delete audit")
    clock.ahead += HOUR
    await reload(audit=audit | {"task": "echo new >> log"})
    clock.ahead += HOUR
    await ended(chat, 1)
    assert (chat.workspace / "log").read_text() == "new\n"
    await reload(audit=audit | {"when": "daily 9am", "timezone": "Asia/Tokyo"})
    await chat.owner.send("/schedule list")
    await chat.sees("09:00 Asia/Tokyo")
    await reload()
    await eventually(lambda: not query(chat, "SELECT id FROM schedules"))


@pytest.mark.parametrize(
    ("when", "problem"),
    [
        ("in 1h", "another time at each start"),
        ("0 9 31 2 *", "impossible"),
        ("every Friday EOD", "names no hour"),
    ],
)
def test_bot_yaml_refuses_a_wrong_time(tmp_path, when, problem):
    (path := tmp_path / "bot.yaml").write_text(
        f"schedules:\n  audit:\n    chat: c\n    task: t\n    when: {when}\n"
    )
    with pytest.raises(ConfigError, match=f"5.*{problem}"):
        load(path, {})


@one_platform
async def test_the_agent_schedules_with_the_askers_mode_up_to_a_cap(chat, claude, model, clock):
    calls = [ours("schedule", when=f"in {n} hours", task="look again") for n in range(1, 7)]
    model.script("check later", ours("schedule", when="03/04/28", task="x"), *calls)
    model.script("look again", Use("Bash", {"command": "touch made"}), Say("Looked."))
    claude["permissions"] = "read"
    await chat.member.ask("check later")
    assert "is ambiguous" in model.heard("check later")
    assert "already keep 5" in model.heard("check later")
    await chat.stage.until(lambda: len(chat.having("The agent made this")) == 5)
    assert chat.having("The agent made this")[0].buttons[:2] == ["Undo", "Mode: ask"]
    claude["permissions"] = "auto"
    await chat.restart()
    await chat.member.say("/new")
    clock.ahead += HOUR
    await (await chat.sees("Looked.")).until_done()
    assert not (chat.workspace / "made").exists()


@one_platform
async def test_a_guests_agent_cannot_schedule_and_a_run_only_once_more(chat, claude, model, clock):
    whens = "every 2h", "in 1h", "in 2h"
    model.script("go on", *(ours("schedule", when=when, task="go on") for when in whens))
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    await chat.stranger.ask("go on")
    assert "Only a turn that a member asked for" in model.heard("go on")
    await chat.owner.say("/schedule in 1h go on")
    query(chat, "UPDATE schedules SET depth = 23")
    for count in (1, 2):
        clock.ahead += HOUR
        await ended(chat, count)
        assert query(chat, "SELECT depth FROM schedules ORDER BY depth") == [23, 24]


@one_platform
async def test_a_quiet_run_lasts_until_its_job_has_woken_it(chat, claude, model, clock, latch):
    claude["permissions"] = "auto"
    start = ours("start_job", command=f"{latch.wait}; exit 5")
    model.script("run the suite", start, ours("nothing_to_report"), Say("Started."))
    model.script("exit status 5", ours("nothing_to_report"), Say("As expected."))
    await chat.owner.say("/schedule quiet fresh every 10m run the suite")
    clock.ahead += 600
    await ended(chat, 1)
    clock.ahead += 600
    await eventually(lambda: query(chat, "SELECT last_result FROM schedules") == ["skipped"])
    latch.open()
    await eventually(lambda: query(chat, "SELECT state FROM sessions") == ["closed"])
    assert query(chat, "SELECT origin FROM turns ORDER BY seq") == ["schedule", "waking"]
    assert len(chat.stage.shown) == 1


@one_platform
async def test_a_quiet_agent_stays_silent_by_a_tool_or_sends_a_file(chat, claude, model, clock):
    model.script("watch the disk", ours("nothing_to_report"), Say("All is well."))
    await chat.owner.say("/schedule quiet fresh every 2h watch the disk")
    clock.ahead += 2 * HOUR
    await ended(chat, 1)
    assert "This is a quiet run" in model.heard("watch the disk")
    assert "Nothing to report" in await chat.owner.say("/schedule list")
    assert len(chat.stage.shown) == 2

    (chat.workspace / "du.txt").write_text("99%")
    model.script("watch the disk", ours("send_file", path="du.txt"), Say("It is full."))
    clock.ahead += 2 * HOUR
    card = await (await chat.sees("It is full.")).until_done()
    assert await chat.file("du.txt") == b"99%"
    assert [post.thread for post in chat.stage.shown if post.files] == [card.shown.thread]
    await eventually(lambda: not psutil.Process(chat.gateway.host_pid).children())
