"""A run that nobody watches gives up its slot and its folder while it waits for a person."""

import os
import signal

import pytest

from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

one_platform = pytest.mark.platforms("slack")
APPEND = "echo ran >> log"


async def run_now(chat, task):
    await chat.owner.say(f"/schedule {task}")
    await (await chat.owner.say("/schedule list")).click("Run now")
    await chat.sees("waiting for your approval")
    return await chat.sees("Parked until")


async def test_a_parked_run_holds_no_slot_and_waits_for_one_again(chat, asking, latch, workspace):
    chat.settings["max_running"] = 1
    await lets_another_by_and_then_waits_for_it(chat, latch, workspace)


@pytest.mark.elsewhere
@one_platform
async def test_a_parked_run_holds_no_folder_and_waits_for_it_again(chat, asking, latch, workspace):
    del chat.settings["workspaces"]["work"]["exclusive"]
    await lets_another_by_and_then_waits_for_it(chat, latch, workspace)


async def lets_another_by_and_then_waits_for_it(chat, latch, workspace):
    run = await run_now(chat, f"fresh every 2h {APPEND}")
    other = await (await chat.owner.say(latch.wait)).click("Allow")
    await other.until("Working")
    await (await run.click("Allow")).until("Queued")
    assert run.buttons == ["Stop"]
    assert not (workspace / "log").exists()
    latch.open()
    assert "Done" in await run.until_done()
    assert (workspace / "log").read_text() == "ran\n"


async def test_a_parked_run_lets_its_sessions_messages_by_and_can_be_stopped(chat, asking):
    run = await run_now(chat, f"same every 2h {APPEND}")
    assert (
        "42.0"
        in await (await (await chat.owner.say("echo $((6*7)).0")).click("Allow")).until_done()
    )
    assert "Parked until" in await chat.owner.say("/status")
    assert "Parked until" in await chat.owner.say("/queue")
    await chat.owner.send("/stop")
    assert "Stopped by" in await run.until_done()
    assert not (chat.workspace / "log").exists()


@one_platform
@pytest.mark.parametrize("how", ["gateway", "shutdown", "kill"])
async def test_a_parked_run_outlives_the_gateway_and_the_host(chat, asking, workspace, how):
    chat.settings["shutdown_grace"] = "1h"
    run = await run_now(chat, f"every 2h {APPEND}")
    host = chat.gateway.host_pid
    if how == "kill":
        os.kill(host, signal.SIGKILL)
        await eventually(lambda: chat.gateway.host_pid != host)
    else:
        await chat.gateway.stop("gateway" if how == "gateway" else "everything", now=False)
        await chat.start()
    assert "Done" in await (await run.click("Allow")).until_done()
    assert (workspace / "log").read_text() == "ran\n"


@one_platform
async def test_what_a_run_changed_before_it_was_parked_can_be_undone(
    chat, claude, model, workspace
):
    claude["permissions"] = "edits"
    write = Use("Write", {"file_path": str(workspace / "notes"), "content": "draft"})
    model.script("nightly", write, Use("Bash", {"command": "./publish"}))
    run = await run_now(chat, "every 2h nightly")
    await (await run.click("Stop")).click("Undo")
    await eventually(lambda: not (workspace / "notes").exists())
    assert "2.4k tokens" in run


@one_platform
async def test_a_watchs_turn_is_parked_too_and_a_denial_reaches_its_agent(chat):
    chat.use_puppet()
    chat.settings["watch"] = {
        "alerts": {
            "chat": (group := chat.group()),
            "sender": chat.stranger.id,
            "instruction": "run reboot",
            "permissions": "ask",
        }
    }
    await chat.stranger.at(group).send("The disk is full.")
    run = await chat.sees("Parked until")
    await chat.gateway.stop()
    await chat.start()
    assert "Permission refused." in await (await run.click("Deny")).until_done()


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex"])
@pytest.mark.parametrize("is_ended", [False, True])
@one_platform
async def test_the_allowed_call_runs_once_whether_or_not_the_agent_was_kept(
    chat, use_agent, model, name, is_ended
):
    model.script("nightly", use_agent(name).shell(APPEND), Say("All audited."))
    run = await run_now(chat, "every 2h nightly")
    if is_ended:
        await chat.owner.say("/restart")
        await eventually(lambda: chat.gateway.select("tokens FROM turns WHERE agent_ended_at"))
    assert "All audited." in await (await run.click("Allow")).until_done()
    assert (chat.workspace / "log").read_text() == "ran\n"
    assert ("Make it again" in str(model.requests[-1])) == is_ended
    assert chat.gateway.select("tokens FROM turns") == [(1200 * len(model.requests),)]


@one_platform
async def test_a_new_agent_is_told_what_is_done_and_the_card_what_it_left_out(chat, claude, model):
    model.script("nightly", Use("Bash", {"command": "ls -a"}), Use("Bash", {"command": APPEND}))
    run = await run_now(chat, "every 2h nightly")
    await chat.owner.say("/restart")
    await eventually(lambda: chat.gateway.select("tokens FROM turns WHERE agent_ended_at"))
    model.script("nightly", Say("All is well."))
    assert f"so it has not run: {APPEND}" in await (await run.click("Allow")).until_done()
    assert model.heard("Do not repeat them:\\n- Bash ls -a\\n\\n")
    assert not (chat.workspace / "log").exists()


@pytest.mark.platforms("slack", "web")
@pytest.mark.parametrize("case", ["same", "fresh, late", "fresh, at once"])
@pytest.mark.rotates("case")
async def test_a_parked_question_swallows_no_request(chat, claude, model, sql, case):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which?", "header": "Q", "options": options, "multiSelect": False}
    model.script("nightly", Use("AskUserQuestion", {"questions": [question]}), Say("Painted."))
    model.script("cue-other", Say("Something else."))
    await chat.owner.say(f"/schedule {case.partition(',')[0]} in 1 second nightly")
    run = await chat.sees("Parked until")
    there = chat.owner.at(run.shown.chat, run.shown.thread)
    if "late" in case:
        sql("UPDATE turns SET parked_at = parked_at - 7200")
    if "at once" in case and run.shown.thread:
        await there.send("ask around")
    else:
        await there.send("cue-other")
        await chat.sees("Something else.")
        await there.send(f"Answer: ask @{chat.member.id}")
    assert "answered: ask" in await run.until_done()


@one_platform
async def test_a_policy_judges_a_parked_run_and_allow_this_turn_outlasts_its_agent(
    chat, claude, model, workspace, tmp_path
):
    (plugin := tmp_path / "careful.py").write_text(
        "from bot import Plugin\nplugin = Plugin()\n@plugin.policy()\n"
        "def judge(it): return {'touch vetoed': 'deny', 'touch checked': 'ask'}.get(it.body)"
    )
    chat.add_plugin(plugin)
    commands = APPEND, "touch vetoed", "touch covered", "touch checked"
    model.script("nightly", *(Use("Bash", {"command": one}) for one in commands), Say("Over."))
    run = await run_now(chat, "every 2h nightly")
    await chat.owner.say("/restart")
    await eventually(lambda: chat.gateway.select("tokens FROM turns WHERE agent_ended_at"))
    await chat.owner.send("allow this turn")
    assert "Parked until" in await run.until("does not cover this request")
    await chat.owner.send("deny: not tonight")
    assert "has not run" not in await run.until_done()
    assert {file.name for file in workspace.iterdir()} == {"log", "covered"}
    assert (workspace / "log").read_text() == "ran\n"
    assert len(chat.gateway.select("1 FROM approvals WHERE has_reminder")) == 1


async def test_a_word_beside_a_fresh_runs_card_decides_it_with_or_without_threads(chat, asking):
    run = await run_now(chat, f"fresh every 2h {APPEND}")
    await chat.owner.at(run.shown.chat, run.shown.thread).send("allow")
    assert "Done" in await run.until_done()


@one_platform
async def test_a_word_for_a_live_turn_does_not_decide_the_parked_run_beside_it(chat, asking):
    card = await chat.owner.at(chat.group()).say("true", mention=True)
    await (await card.click("Allow")).until_done()
    owner, member = (
        who.at(card.shown.chat, card.shown.thread) for who in (chat.owner, chat.member)
    )
    await owner.say(f"/schedule in 1 second {APPEND}")
    run = await chat.sees("Parked until")
    await chat.sees("waiting for your approval")
    live = await (await owner.say("echo live")).until("Waiting for approval")
    assert "several requests" in await member.say("allow")
    await (await live.click("Allow")).until_done()
    assert "several requests" in await member.say("allow")
    await owner.send("allow")
    assert "Done" in await run.until_done()
