"""What goes wrong with agents, and what is done about it."""

import asyncio

import psutil
import pytest

from bot.testing.gateway import eventually, is_running
from bot.testing.model import Refuse, Say, Use

pytestmark = pytest.mark.platforms("slack")
everywhere = pytest.mark.platforms("slack", "lark", "telegram", "web")


def agents(chat):
    return psutil.Process(chat.gateway.host_pid).children()


async def test_each_failure_gets_its_diagnosis_and_frees_the_session(chat, claude, model):
    claude["retry_after"] = 0
    cases = [
        (Refuse(401, "invalid x-api-key"), "not logged in"),
        (Refuse(400, "Your credit balance is too low"), "usage limit"),
        (Refuse(429, "slow down"), "limiting our rate"),
        (Refuse(529, "Overloaded"), "provider is down"),
        (Refuse(404, "model: nothing"), "does not know this model"),
        (Refuse(400, "prompt is too long: 9 tokens > 8 maximum"), "no longer fits"),
    ]
    for number, (refusal, diagnosis) in enumerate(cases):
        model.script(f"case-{number}", refusal)
        assert diagnosis in await chat.owner.ask(f"/new case-{number}")


async def test_a_refused_key_is_said_without_the_agents_own_retries(chat, claude, model):
    claude["env"]["CLAUDE_CODE_MAX_RETRIES"] = "10"
    model.script("doomed", Refuse(401, "invalid x-api-key"))
    assert "not logged in" in await chat.owner.ask("doomed")
    assert len(model.requests) < 5


async def test_the_agents_own_retries_show_in_the_card(chat, claude, model):
    claude["env"]["CLAUDE_CODE_MAX_RETRIES"] = "10"
    model.script("busy hour", Refuse(429, "slow down"))
    card = await (await chat.owner.say("busy hour")).until("Rate limited; attempt")
    model.script("busy hour", Say("At last."))
    assert "At last." in await card.until_done()


@everywhere
async def test_a_retry_counts_down_and_resumes_without_replaying(chat, claude, model, workspace):
    claude |= {"permissions": "auto", "retry_after": "1h"}
    model.script("do it once", Use("Bash", {"command": "echo ran >> log"}), Refuse(500, "oops"))
    card = await (await chat.owner.say("do it once")).until("attempt 2 in 59 min")
    model.script("A passing failure", Say("Carried on."))
    following = await chat.owner.say("any news?")
    assert "Carried on." in await card.until_done()
    assert model.heard("A passing failure").count("do it once") == 1
    assert (workspace / "log").read_text() == "ran\n"
    assert "Done" in await following.until_done()


async def test_stop_ends_the_wait_for_a_retry(chat, claude, model):
    claude["retry_after"] = "1h"
    model.script("doomed", Refuse(500, "oops"))
    card = await (await chat.owner.say("doomed")).until("attempt 2 in")
    requests = len(model.requests)
    assert "Stopped" in await (await card.click("Stop")).until_done()
    assert len(model.requests) == requests


async def test_a_crashed_agent_is_resumed(chat, claude, model):
    claude["retry_after"] = 0
    await chat.owner.ask("the password is swordfish")
    model.script("an essay", Say("Once upon", asyncio.Event()))
    card = await (await chat.owner.say("an essay")).until("Once upon")
    model.script("an essay", Say("A whole essay."))
    agents(chat)[0].kill()
    assert "A whole essay." in await card.until_done()
    assert "swordfish" in model.heard("an essay")


async def test_three_crashes_in_a_row_stop_the_retries(chat, workspace):
    crashing = ["sh", "-c", "echo >> starts; echo out of memory >&2; exit 9"]
    chat.settings["agents"] = {"claude": {"command": crashing, "retry_after": 0}}
    card = await chat.owner.ask("hello")
    assert "crashed (exit status 9)" in card
    assert "out of memory" in card
    await chat.owner.ask("hello again")
    assert (workspace / "starts").read_text() == "\n" * 4


async def test_a_silent_agent_is_ended_but_not_while_it_waits_for_a_person(chat):
    ready = '{"type":"control_response","response":{"request_id":"request-1"}}'
    request = '{"subtype":"can_use_tool","tool_name":"X","input":{}}'
    asking = f'{{"type":"control_request","request_id":"r","request":{request}}}'
    silent = ["sh", "-c", f"read hooks; echo '{ready}'; read prompt; echo '{asking}'; sleep 600"]
    chat.settings["agents"] = {"claude": {"command": silent, "stall_after": 1}}
    chat.settings["approvals"]["deny_after"] = 2
    card = await chat.owner.ask("hello")
    assert "nobody answered in time" in card
    assert "no sign of life" in card
    assert agents(chat) == []


async def test_garbage_on_an_agents_output_is_skipped(chat, claude):
    noise = r"head -c 5000000 /dev/zero | tr '\0' x; printf '\nnot json\n\377\n[1]\n'"
    claude["command"] = ["sh", "-c", f'{noise}; exec "$0" "$@"', *claude["command"]]
    assert "Done" in await chat.owner.ask("hello")


@everywhere
async def test_a_fallback_takes_over_with_a_summary_and_says_so(chat, claude, model):
    chat.settings["agents"]["spare"] = {**claude, "driver": "claude", "model": "claude-haiku-4-5"}
    claude["fallback"] = "spare"
    await chat.owner.ask("the password is swordfish")
    model.script("the next thing", Refuse(400, "Your credit balance is too low"))
    model.script("You are taking over", Say("Spare here."))
    card = await chat.owner.say("the next thing", files=[("a.png", b"x")])
    assert "usage limit" in await card.until_done()
    await chat.sees("**spare** takes over")
    assert "spare · " in await (await chat.sees("Spare here.")).until_done()
    assert "the password is swordfish" in model.heard("You are taking over")
    [folder] = chat.workspace.glob(".crewline-uploads/*/")
    assert folder.name in model.heard("You are taking over")
    usage = await chat.owner.say("/usage")
    assert "| claude | 2 | 1,200 |" in usage
    assert "| spare | 1 | 1,200 |" in usage


@pytest.mark.parametrize("setting", [{"idle_after": 0}, {"max_live": 1}])
async def test_an_idle_agent_is_ended_and_resumes_unnoticed(chat, claude, model, setting):
    chat.settings |= setting
    await chat.owner.ask("the password is swordfish")
    first = agents(chat)
    await chat.member.ask("another session")
    await eventually(lambda: not set(first) & set(agents(chat)))
    assert "Done" in await chat.owner.ask("what was it?")
    assert "swordfish" in model.heard("what was it?")


async def test_no_orphan_outlives_the_next_start(chat, claude, model, workspace):
    claude["permissions"] = "auto"
    model.script("serve", Use("Bash", {"command": "sleep 600", "run_in_background": True}))
    await chat.owner.ask("serve")
    host = psutil.Process(chat.gateway.host_pid)
    left = host.children(recursive=True)
    assert any(process.name() == "sleep" for process in left)
    await chat.gateway.stop("gateway")
    host.kill()
    await chat.start()
    await eventually(lambda: not any(is_running(process.pid) for process in left))


@everywhere
async def test_a_secret_is_masked_even_between_two_chunks(chat, workspace, latch):
    chat.settings["agents"]["sh"]["env"] = {"API_KEY": "made-up-0123456789"}
    (workspace / "leak").write_text(f"printf 'key: made-up-01'; {latch.wait}; echo 23456789")
    card = await (await chat.owner.say("sh leak; echo $API_KEY >&2; false")).until("key:")
    latch.open()
    assert (await card.until_done()).text.count("[secret]") == 2
    assert not any("made-up" in text for text in card.shown.history)
