"""The real Claude Code, against the scripted model."""

import asyncio
import json
import os
import signal
import sys

import pytest

from bot.testing.gateway import eventually, is_running
from bot.testing.model import Refuse, Say, Use

pytestmark = pytest.mark.usefixtures("claude")
one_platform = pytest.mark.platforms("slack")


def bash(command):
    return Use("Bash", {"command": command})


@pytest.mark.elsewhere
async def test_the_main_job(chat, model, workspace):
    more = asyncio.Event()
    model.script("make a folder", bash("mkdir build"), Say("It is **made**", more, ", enjoy."))
    card = await chat.owner.say("make a folder")
    await card.until("Waiting for approval")
    assert "mkdir build" in card
    assert not (workspace / "build").exists()
    await card.click("Allow")
    await card.until("It is **made**")
    assert "Bash mkdir build" in card
    assert card.buttons == ["Stop"]
    more.set()
    await card.until_done()
    assert "It is **made**, enjoy." in card
    footer = card.text.splitlines()[-1]
    assert f"claude · {model.requests[-1]['model']} · " in footer
    assert "2.4k tokens · $" in footer
    assert (workspace / "build").is_dir()


@one_platform
async def test_a_turn_that_is_stopped_while_claude_starts_is_never_asked(chat, claude, workspace):
    ready = {"type": "control_response", "response": {"request_id": "request-1"}}
    slow_start = f"read init; touch heard; read stop; echo '{json.dumps(ready)}'; cat > heard"
    claude["command"] = ["sh", "-c", slow_start]
    card = await chat.owner.say("delete the build folder")
    await eventually((workspace / "heard").exists)
    await card.click("Stop")
    assert "Stopped" in await card.until_done()
    assert not (workspace / "heard").read_text()


@one_platform
async def test_a_denied_command_does_not_run(chat, model, workspace):
    (workspace / "build").mkdir()
    model.script("delete the build folder", bash("rm -r build"), Say("I left it."))
    card = await chat.owner.say("delete the build folder")
    await card.click("Deny")
    assert "I left it." in await card.until_done()
    assert (workspace / "build").exists()
    assert model.heard("A person denied this")


@one_platform
async def test_an_edit_is_shown_as_a_diff(chat, model, workspace):
    file = workspace / "a.py"
    file.write_text("keep\nold = 1\n")
    edit = {"file_path": str(file), "old_string": "old", "new_string": "new"}
    model.script("rename", Use("Read", {"file_path": str(file)}), Use("Edit", edit))
    card = await (await chat.owner.say("rename it")).until("Waiting for approval")
    assert " keep\n-old = 1\n+new = 1" in card
    await card.click("Allow")
    await card.until_done()
    assert file.read_text() == "keep\nnew = 1\n"


@one_platform
async def test_context_is_kept_across_turns_and_restarts_until_new(chat, model):
    first = await chat.owner.ask("the password is swordfish")
    await chat.owner.ask("second question")
    assert "swordfish" in model.heard("second question")
    await chat.gateway.stop()
    await chat.start()
    third = await chat.owner.ask("third question")
    assert "swordfish" in model.heard("third question")
    assert first.text.rpartition("$")[2] == third.text.rpartition("$")[2], "each its own cost"
    await chat.owner.say("/new")
    await chat.owner.ask("fourth question")
    assert "swordfish" not in model.heard("fourth question")


@one_platform
async def test_stop_ends_claudes_command_and_the_conversation_goes_on(chat, claude, model):
    claude["permissions"] = "auto"
    model.script("take ages", bash("echo $$ > pid; sleep 600"))
    card = await chat.owner.say("take ages")
    file = chat.workspace / "pid"
    shell = int(await eventually(lambda: file.exists() and file.read_text()))
    await card.click("Stop")
    assert "Stopped" in await card.until_done()
    assert "tokens" in card
    assert not is_running(shell)
    model.script("what now", Say("Whatever you like."))
    assert "Whatever you like." in await chat.owner.ask("what now")
    assert "take ages" in model.heard("what now")


@one_platform
async def test_continue_resumes_the_conversation_of_a_killed_host(chat, model):
    await chat.owner.ask("the password is swordfish")
    model.script("write an essay", Say("Once upon", asyncio.Event()))
    card = await (await chat.owner.say("write an essay")).until("Once upon")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until("Interrupted")
    model.script("was interrupted", Say("…a time."))
    assert "…a time." in await chat.owner.ask("/continue")
    assert "swordfish" in model.heard("was interrupted")


@one_platform
async def test_a_refused_key_fails_the_turn_and_not_the_session(chat, model):
    model.script("a doomed prompt", Refuse(401, "invalid x-api-key"))
    model.script("another try", Say("Better."))
    card = await chat.owner.ask("a doomed prompt")
    assert "Failed" in card
    assert card.text.count("Invalid API key") == 1
    assert "Better." in await chat.owner.ask("another try")


@one_platform
async def test_a_lost_conversation_is_said_and_the_next_message_starts_anew(chat):
    await chat.owner.ask("hello")
    await chat.gateway.stop()
    for transcript in chat.gateway.home.glob(".claude/projects/*/*.jsonl"):
        transcript.unlink()
    await chat.start()
    assert "no longer has this conversation" in await chat.owner.ask("again")
    assert "Done" in await chat.owner.ask("and again")


@one_platform
async def test_a_background_commands_end_is_not_taken_for_an_answer(chat, claude, model, latch):
    claude["permissions"] = "auto"
    job = Use("Bash", {"command": latch.wait, "run_in_background": True})
    more = asyncio.Event()
    model.script("start a job", job, Say("Started."))
    model.script("task-notification", Say("The job ended", more, "."))
    model.script("next question", Say("Next answer."))
    await chat.owner.ask("start a job")
    latch.open()
    own = await chat.sees("The job ended")
    card = await chat.owner.say("next question")
    more.set()
    assert "The job ended." in await own.until_done()
    assert "Next answer." in await card.until_done()
    assert "The job ended" not in card


MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "mine", "version": "1"}},
        "tools/list": {"tools": [{"name": "weather", "inputSchema": {"type": "object"}}]},
    }
    if "id" in request:
        result = results.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@one_platform
async def test_claude_has_its_users_settings_skills_and_servers(chat, claude, model, workspace):
    own = chat.gateway.home / ".claude"
    (own / "skills/haiku").mkdir(parents=True)
    (own / "skills/haiku/SKILL.md").write_text("---\ndescription: Writes ode-to-a-build\n---\nGo.")
    (own / "settings.json").write_text('{"permissions": {"allow": ["Bash(touch *)"]}}')
    server = {"command": sys.executable, "args": ["-c", MCP_SERVER], "alwaysLoad": True}
    (chat.gateway.home / ".claude.json").write_text(json.dumps({"mcpServers": {"mine": server}}))
    chat.gateway.environ |= claude.pop("env")
    claude |= {"model": "claude-sonnet-4-5", "instructions": "Answer like a pirate."}
    model.script("touch it", bash("touch made"))
    await chat.owner.ask("touch it")
    assert (workspace / "made").exists()
    heard = model.heard("touch it")
    for expected in ("ode-to-a-build", "mcp__mine__weather", "like a pirate", "claude-sonnet-4-5"):
        assert expected in heard


@one_platform
async def test_read_mode_reads_the_workspace_and_nothing_else(chat, claude, model, workspace):
    claude["permissions"] = "read"
    (chat.gateway.home / ".claude").mkdir()
    rules = {"permissions": {"allow": ["Bash", "Write", "Read(//**)"]}}
    (chat.gateway.home / ".claude/settings.json").write_text(json.dumps(rules))
    secret = chat.gateway.home / "secret"
    secret.write_text("outside-content")
    (workspace / "notes").write_text("inside-content")
    model.script(
        "look around",
        Use("Grep", {"pattern": "inside", "output_mode": "content"}),
        Use("Read", {"file_path": str(secret)}),
        bash("touch made"),
    )
    card = await chat.owner.ask(f"look around @{secret}")
    assert "inside-content" in model.heard("look around")
    assert not model.heard("outside-content")
    assert not (workspace / "made").exists()
    assert not any("approval" in text for text in card.shown.history)


@one_platform
async def test_the_default_model_comes_back_and_commands_say_what_they_did(chat, claude, model):
    claude["commands"] = ["compact", "broken"]
    (skill := chat.gateway.home / ".claude/skills/broken").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nuser-invocable: false\n---\nGo.")

    async def model_after(command):
        await chat.owner.say(command)
        card = await chat.owner.ask("hello")
        assert model.requests[-1]["model"] in card
        return model.requests[-1]["model"]

    await chat.owner.ask("hello")
    first = model.requests[-1]["model"]
    assert await model_after("/model claude-haiku-4-5") == "claude-haiku-4-5"
    assert await model_after("/model default") == first
    settings = chat.gateway.home / ".claude/settings.json"
    settings.write_text(saved := '{"model": "claude-sonnet-4-5"}')
    assert await model_after("/model claude-haiku-4-5") == "claude-haiku-4-5"
    assert await model_after("/model default") == "claude-sonnet-4-5"
    assert settings.read_text() == saved

    before = len(model.requests)
    card = await chat.owner.ask("/compact")
    assert "The conversation was compacted" in card
    assert f"{(len(model.requests) - before) * 1.2:.1f}k tokens · $" in card
    assert "only the agent may use it" in await chat.owner.ask("/broken")


@one_platform
async def test_a_usage_limit_is_known_by_its_event_whatever_its_words(chat, claude, model):
    def rejected(**more):
        told = {"status": "rejected", **more}
        headers = {f"anthropic-ratelimit-unified-{k.replace('_', '-')}": told[k] for k in told}
        return Refuse(429, "no", {**headers, "anthropic-ratelimit-unified-reset": "4000000000"})

    claude["retry_after"] = 0
    claude["env"] |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "made-up"}
    limits = (
        rejected(representative_claim="five_hour"),
        rejected(representative_claim="five_hour"),  # No event tells of what has not changed.
        rejected(representative_claim="seven_day_opus"),
        rejected(overage_status="rejected", overage_disabled_reason="out_of_credits"),
        rejected(overage_status="rejected", overage_disabled_reason="org_level_disabled"),
    )
    for number, limit in enumerate(limits):
        model.script(f"cue-{number}", limit)
        card = await chat.owner.say(f"cue-{number}")
        if number:
            await card.click("Try now")
        await card.until("The agent's account has reached its usage limit")
    model.script("cue-busy", Refuse(429, "slow down"))
    await (await (await chat.owner.say("cue-busy")).click("Try now")).until("limiting our rate")


@one_platform
async def test_a_turn_whose_host_is_killed_counts_its_tokens(chat, model):
    model.script("cue-essay", bash("echo hi"), Say("Once upon", asyncio.Event()))
    card = await (await chat.owner.say("cue-essay")).until("Once upon")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    assert "2.2k tokens" in await card.until("Interrupted")
