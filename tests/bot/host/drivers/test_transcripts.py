"""One turn with each agent, played from a recording: it needs neither the CLI nor Node.js.

With CREWLINE_RECORD=1 the same turn runs on the real CLI, and is recorded anew if it passes.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest

from bot.testing.model import Say

pytestmark = pytest.mark.platforms("web")

TRANSCRIPTS = Path(__file__).with_name("transcripts")
REPLAY = [sys.executable, "-m", "bot.testing.replay"]


async def take_the_turn(chat, name):
    card = await (await chat.owner.say("cue-make")).until("Waiting for approval")
    assert "mkdir made" in card
    await (await card.click("Allow")).until_done()
    assert "Done" in card
    assert card.text.count("It is made, enjoy.") == 1
    assert card.text.count("mkdir made") >= 2, "as a step, and as what was allowed"
    # The turn takes two requests of 1,200 tokens. Kimi has its count only in its own files.
    assert name == "kimi" or "2.4k tokens" in card


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
async def test_a_recorded_turn_asks_and_answers(name, chat, model, use_agent, tmp_path):
    transcript = TRANSCRIPTS / f"{name}.jsonl"
    if not os.environ.get("CREWLINE_RECORD"):
        chat.settings["agents"] = {
            name: {"command": [*REPLAY, "play", transcript], "retry_after": 0}
        }
        await take_the_turn(chat, name)
        return
    rig, fresh, at_once = use_agent(name), tmp_path / transcript.name, asyncio.Event()
    at_once.set()
    model.script("cue-make", rig.shell("mkdir made"), Say("It is made", at_once, ", enjoy."))
    chat.settings["agents"][name]["command"][:0] = [*REPLAY, "record", fresh]
    await take_the_turn(chat, name)
    assert (chat.workspace / "made").is_dir()
    shutil.copy(fresh, transcript)
