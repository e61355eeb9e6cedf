"""A sandbox's calls to its model are served only in a turn, and all of them count."""

import json

import pytest

from bot.host.credentials.model_access import beyond
from bot.host.credentials.receipts import HEAD, TAIL, Receipt
from bot.link.messages import Result, Usage
from tests.bot.host.credentials.conftest import aws_event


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
