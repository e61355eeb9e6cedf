"""How full the context is, and the button that compacts it."""

import re

import pytest

from bot.testing.model import anthropic, gemini, responses
from bot.testing.model import chat as chat_api

pytestmark = pytest.mark.timeout(300)

SIZES = {"claude": 400_000, "codex": 258_400, "kimi": 128_000, "opencode": 128_000}


@pytest.fixture
def claim_tokens(monkeypatch):
    """Has the model say that its next requests took so many tokens."""

    def claim(count):
        for api in (anthropic, chat_api, gemini):
            monkeypatch.setattr(api, "INPUT_TOKENS", count)
        monkeypatch.setitem(responses.USAGE, "input_tokens", count)
        monkeypatch.setitem(responses.USAGE, "total_tokens", count + 200)

    return claim


@pytest.mark.parametrize("name", SIZES)
@pytest.mark.rotates("name")
async def test_near_the_end_a_button_compacts(chat, use_agent, model, claim_tokens, name):
    use_agent(name)
    claim_tokens(SIZES[name] // 4)
    card = await chat.owner.ask("first")
    assert "context 25%" in card
    assert "Compact" not in card.buttons
    claim_tokens(SIZES[name] * 82 // 100)
    card = await chat.owner.ask("second")
    assert "82% full" in card
    await chat.restart()
    status = await chat.owner.say("/status")
    assert "82% full" in status
    assert "Compact" in status.buttons

    asked = len(model.requests)
    await card.click("Compact")
    await chat.stage.until(lambda: len(chat.having("Done")) == 3)
    assert len(model.requests) > asked
    assert "Compact" not in card.buttons
    await status.click("Compact")
    await chat.sees("compacted since")
    status = await chat.owner.say("/status")
    if name == "opencode":
        assert "just compacted" in status
    else:
        assert 0 < int(re.search(r"(\d+)% full", status.text)[1]) < 25


@pytest.mark.occasional
@pytest.mark.platforms("web")
async def test_an_agent_that_cannot_compact_says_so(chat, use_agent, claim_tokens):
    use_agent("gemini")
    claim_tokens(900_000)
    card = await chat.owner.ask("first")
    assert "86% full, and cannot be compacted" in card
    assert "Compact" not in card.buttons
