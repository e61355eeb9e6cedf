"""A sandbox's calls to its model are served only in a turn, and all of them count."""

import asyncio
import json

import pytest

from bot.host.credentials.model_access import beyond
from bot.host.credentials.receipts import HEAD, TAIL, Receipt
from bot.link.messages import Result, Usage
from bot.testing.model import Say, Use
from tests.bot.host.credentials.conftest import aws_event, write


def events(*documents):
    return b"".join(b"data: %s\n\n" % json.dumps(it).encode() for it in documents)


USED = {"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 1}
START = {"type": "message_start", "message": {"model": "m", "usage": USED}}
END = {"type": "message_delta", "usage": {"input_tokens": 0, "output_tokens": 5}}
TEXT = {"delta": '"usage": {"output_tokens": 999}'}
LONG = [TEXT] * 3000
RESPONSES = {"input_tokens": 10, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 5}
CHAT = {"prompt_tokens": 10, "prompt_tokens_details": {"cached_tokens": 4}, "completion_tokens": 5}
GEMINI = {"promptTokenCount": 10, "cachedContentTokenCount": 4}
GEMINI |= {"candidatesTokenCount": 3, "thoughtsTokenCount": 2}
WHOLE = Usage("m", 6, 5, 4)
ANSWERS = {
    "anthropic": (events(START, *LONG, END), WHOLE),
    "bedrock": (b"".join(aws_event(json.dumps(it).encode()) for it in (START, TEXT, END)), WHOLE),
    "responses": (events({"model": "m", "usage": None}, *LONG, {"usage": RESPONSES}), WHOLE),
    "chat": (json.dumps({"model": "m", "usage": CHAT}, indent=2).encode(), WHOLE),
    "gemini": (events({"usageMetadata": GEMINI, "modelVersion": "m"}), WHOLE),
    "cut before its output is known": (events(START, *LONG), Usage("m", 6, 3001, 4)),
    "silent about its usage": (events(TEXT, TEXT), Usage("usual", 100, 2)),
    "failed": (events({"type": "response.failed"}), Usage("usual")),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_usage_is_read_from_the_ends_of_an_answer(kind):
    (answer, expected), receipt = ANSWERS[kind], Receipt(b"ask " * 100)
    for line in answer.splitlines(keepends=True):
        receipt.feed(line)
    assert receipt.usage("usual") == expected
    assert len(receipt._head + receipt._tail) <= HEAD + TAIL


def test_nothing_that_the_agent_reports_counts_again():
    seen = WHOLE, Usage("other", 1, 2)
    assert beyond(Result(tokens=15, usage=(WHOLE,)), *seen) == seen[1:]
    assert beyond(Result(tokens=15, usage=(Usage("alias", 6, 5, 4),)), *seen) == seen[1:]
    assert beyond(Result(tokens=18, usage=(Usage("alias", 11, 7),)), *seen) == ()
    assert beyond(Result(tokens=99), *seen) == ()


CALLER = """
import json, os, sys, urllib.error, urllib.request
messages = [{"role": "user", "content": "x"}]
asked = json.dumps({"model": "claude-haiku-4-5", "stream": True, "messages": messages}).encode()
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
for _ in range(int(sys.argv[1])):
    try:
        urllib.request.urlopen(urllib.request.Request(url, asked, headers)).read()
    except urllib.error.HTTPError as error:
        sys.exit(error.read().decode())
"""


@pytest.mark.platforms("slack")
async def test_a_commands_calls_count_and_stop_with_the_turn_and_the_budget(
    chat, model, confine, latch
):
    rig, _ = confine("claude")
    write(chat.workspace / "call.py", CALLER)
    later = f"{latch.wait}; python3 call.py 1 2> refusal"
    background = Use("Bash", {"command": later, "run_in_background": True})
    model.script("cue-call", rig.shell("python3 call.py 2"), background, Say("Called."))
    model.script("task-notification", Say("The job is over."))
    model.script("cue-loop", rig.shell("python3 call.py 1000"), Say("Looped."))
    await chat.owner.say("/budget day 12k tokens")
    card = await chat.owner.ask("cue-call")
    assert "6.0k tokens" in card
    assert "(estimate)" in card

    latch.open()
    assert "1.2k tokens" in await (await chat.sees("The job is over.")).until_done()
    assert "No turn is running" in (chat.workspace / "refusal").read_text()

    assert "have used up a daily budget" in await chat.owner.ask("cue-loop")
    assert len(model.requests) == 11
    assert "13,200 tokens of 12,000" in await chat.owner.say("more")


@pytest.mark.platforms("slack")
@pytest.mark.occasional
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
async def test_each_call_of_an_agent_counts_once(chat, model, confine, name):
    rig, _ = confine(name)
    model.script("cue-work", rig.shell("true"), Say("Worked."))
    for _ in range(2):
        before, card = len(model.requests), await chat.owner.ask("cue-work")
        assert f"{(len(model.requests) - before) * 1.2:.1f}k tokens" in card
    model.script("cue-hold", rig.shell("true"), Say("Half", hold=asyncio.Event()))
    card = await (await chat.owner.say("cue-hold")).until("Half")
    counted = "2.2k tokens" if name == "claude" else "1.2k tokens"  # Its provider says the input.
    assert counted in await (await card.click("Stop")).until_done()
