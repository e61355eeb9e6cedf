"""A schedule starts a workflow, and all that holds for its turns holds for the runs."""

import signal

import pytest

from bot.testing.chat import Seen
from bot.testing.gateway import eventually

on_slack = pytest.mark.platforms("slack")
HOUR = 3600


@pytest.fixture
def declare(chat):
    def declare(**keys):
        section = {"when": "every 2h", "chat": chat.owner.chat, "workflow": "release", **keys}
        chat.settings["schedules"] = {"weekly": section}

    return declare


async def run_number(chat, number, until):
    def cards():
        return chat.having("From the schedule")[number - 1 :]

    return await Seen(chat.owner, (await chat.stage.until(cards))[0]).until(until)


@pytest.mark.every_platform
async def test_a_typed_schedule_runs_a_workflow_and_never_twice_at_once(chat, define, clock):
    define("{inputs: [day], steps: [approve: Ship?, run: 'echo {day} >> log']}")
    for task, problem in (
        ("run relaese day=1", "no workflow named"),
        ("run release", "needs `day`"),
        ("delete release", "Only a run can be scheduled"),
    ):
        refusal = await chat.owner.say(f"/schedule every 2h /workflow {task}")
        assert problem.replace("`", "") in refusal.text.replace("`", "")
    made = await chat.owner.say(
        "/schedule every monday at 9 /workflow run release day=until Friday"
    )
    assert "Every Mon at 09:00" in made
    assert "It starts the workflow release" in made
    await (await made.click("Undo")).until("deleted")
    turned = await chat.owner.say("/schedule /workflow run release day=1 tomorrow 9am")
    await (await turned.click("Schedule it")).until("It starts the workflow release")
    await (await turned.click("Undo")).until("deleted")

    made = await chat.owner.say("/schedule every 2h !workflow run release day=a; b")
    clock.ahead += 2 * HOUR
    first = await run_number(chat, 1, "waiting for approval")
    await chat.stage.until(lambda: len(chat.having("waiting for approval")) == 2)  # The mention.
    clock.ahead += 2 * HOUR
    await chat.sees("skipped while its last run waits")
    assert "has not ended" in await chat.owner.say(f"/schedule run {made.text.split()[-1]}")
    await (await first.click("Approve")).until(": finished")
    assert (chat.workspace / "log").read_text() == "a; b\n"
    assert "Last: Done" in await chat.owner.say("/schedule list")

    clock.ahead += 2 * HOUR
    second = await run_number(chat, 2, "waiting for approval")
    await (await made.click("Undo")).until("deleted")
    await second.until("stopped")


@on_slack
async def test_a_quiet_schedule_shows_only_failures_and_pauses_after_three(
    chat,
    define,
    declare,
    maker,
    clock,
    stored,
):
    define("{inputs: [file], steps: [agent: Look., run: 'test ! -e {file}']}")
    declare(quiet=True, inputs={"file": "broken"})
    maker.does(*[maker.calls("nothing_to_report")] * 4)
    await chat.start()
    clock.ahead += 2 * HOUR
    await eventually(lambda: stored("last_result FROM schedules") == [("done",)])
    assert stored("state FROM sessions") == [("closed",)]
    assert "You are" in await chat.owner.say("/whoami")
    assert len(chat.stage.shown) == 1

    (chat.workspace / "broken").touch()
    for number in (1, 2, 3):
        clock.ahead += 2 * HOUR
        card = await run_number(chat, number, "a step needs a person")
        assert stored("failures FROM schedules") == [(number,)]
    await chat.sees("failed three times in a row")
    await run_number(chat, 2, "a newer run has started")
    (chat.workspace / "broken").unlink()
    await (await card.click("Retry")).until(": finished")


@on_slack
async def test_a_step_has_the_schedules_mode_and_rules_and_is_parked(
    chat, define, declare, asking, stored
):
    define("steps: [agent: touch allowed, agent: touch asked]")
    declare(allow=["touch allowed"])
    await chat.owner.say("/schedule run weekly")
    request = await chat.sees("Parked until")
    assert (chat.workspace / "allowed").exists()
    assert not (chat.workspace / "asked").exists()
    await (await request.click("Always allow")).until("for this schedule")
    await run_number(chat, 1, ": finished")
    await chat.owner.say("/schedule run weekly")
    await run_number(chat, 2, ": finished")
    assert len(stored("* FROM approvals WHERE verdict != 'passed'")) == 1
    assert sorted(stored("state FROM sessions")) == [("open",), ("replaced",)]

    define("steps: [agent: mkdir free, {agent: mkdir held, permissions: ask}]")
    declare(mode="auto")
    chat.settings["approvals"]["park_for"] = 0.2
    await chat.restart()
    await chat.owner.say("/schedule run weekly")
    await run_number(chat, 3, "nobody answered in time")
    assert (chat.workspace / "free").exists()
    assert not (chat.workspace / "held").exists()
    assert stored("last_result, failures FROM schedules") == [("unanswered", 0)]


@on_slack
async def test_a_run_has_its_authors_rights_and_an_approval_has_a_deadline(chat, define, stored):
    define("{owners_only: true, steps: [run: 'true']}", "deploy")
    define("steps: [approve: Ship?]")
    chat.settings["approvals"]["park_for"] = 0.2
    assert "owner" in await chat.member.say("/schedule every 2h /workflow run deploy")
    name = (await chat.member.say("/schedule every 2h /workflow run release")).text.split()[-1]
    await chat.member.say(f"/schedule run {name}")
    await run_number(chat, 1, "nobody answered in time")
    assert stored("asker FROM flows") == [(chat.member.id,)]

    chat.settings["command_roles"] = {"workflow": "owner"}
    await chat.restart()
    assert "needs the owner role" in await chat.member.say(f"/schedule run {name}")
    assert len(stored("* FROM flows")) == 1


@on_slack
async def test_an_agent_can_only_propose_a_workflow(chat, define, maker, stored):
    define("steps: [run: 'true']")
    maker.does(maker.calls("schedule", when="in 1 hour", task="/workflow run release"))
    await chat.owner.send("release it later")
    proposal = await chat.sees("This would start a workflow")
    assert not stored("* FROM schedules")
    await (await proposal.click("Schedule it")).until("It starts the workflow release")


@on_slack
async def test_a_due_time_runs_once_in_the_sandbox_though_the_gateway_is_killed(
    chat, define, declare, stored, sql, confined
):
    confined["sandbox"] = None
    define("""
    steps:
      - run: grep -c bwrap /proc/1/comm >> log; until [ -e go ]; do sleep 0.02; done
    """)
    declare()
    await chat.start()
    await chat.gateway.stop()
    sql("UPDATE schedules SET next_at = strftime('%s') - 1")
    await chat.start(as_process=True)
    await eventually((chat.workspace / "log").exists)
    await chat.gateway.signal(signal.SIGKILL)
    await chat.start(as_process=True)
    (chat.workspace / "go").touch()
    await run_number(chat, 1, ": finished")
    assert (chat.workspace / "log").read_text() == "1\n"
    assert len(stored("* FROM flows")) == 1
