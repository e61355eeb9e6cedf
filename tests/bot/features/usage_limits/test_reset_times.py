"""Each real agent meets its provider's limit, and the card says when that resets."""

import math
import time
from datetime import UTC, datetime

import pytest

from bot.testing.model import Refuse

pytestmark = pytest.mark.platforms("slack")


def refusal(form, at):
    wait = math.ceil(at - time.time())
    match form:
        case "retry-after":
            return Refuse(429, "slow down", {"retry-after": str(wait)})
        case "words":
            clock = datetime.fromtimestamp(at, UTC)
            return Refuse(429, f"You've hit your limit · resets {clock:%I:%M%p} (UTC)")
        case "chatgpt":
            window = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": str(at)}
            fields = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": at}
            return Refuse(429, "The usage limit has been reached", window, fields)
        case "google":
            advice = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait}s"}
            said = f"You have exhausted your capacity. Your quota will reset after {wait}s."
            return Refuse(429, said, fields={"status": "RESOURCE_EXHAUSTED", "details": [advice]})


@pytest.mark.parametrize(
    ("name", "is_confined", "forms"),
    [
        ("claude", True, "retry-after words"),
        ("codex", True, "retry-after"),
        ("codex", False, "chatgpt"),
        ("gemini", False, "google words"),
        ("kimi", False, "retry-after"),
        ("opencode", False, "retry-after words"),
    ],
)
async def test_the_card_says_when_the_limit_resets(
    chat, use_agent, model, request, name, is_confined, forms
):
    use_agent(name)
    chat.settings["timezone"] = "UTC"
    if is_confined:
        request.getfixturevalue("confined")
    if name == "claude":
        chat.settings["agents"][name]["env"]["CLAUDE_CODE_MAX_RETRIES"] = "10"
    for number, form in enumerate(forms.split(), 1):
        at = (int(time.time()) // 3600 + 2 * number) * 3600
        model.script(f"cue-{form}", refusal(form, at))
        card = await chat.owner.say(f"cue-{form}")
        if number > 1:
            await card.click("Try now")
        await card.until_done()
        # A wait counts from the agent's call, which may take a minute to come under load.
        assert f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H}:0" in card
        assert {"Continue then", "Try now"} <= {*card.buttons}
