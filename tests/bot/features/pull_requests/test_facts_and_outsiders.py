"""An agent that works on an outsider's code is given no remembered fact."""

import pytest

from bot.testing.forges.stage import BOT, FORK, READER
from tests.harness.agent_scripts import Agent


@pytest.mark.platforms("web")
@pytest.mark.parametrize("is_outsiders", [True, False])
async def test_a_checkout_and_a_review(chat, forge, forged, tmp_path, is_outsiders):
    agent = Agent(chat, "coder", tmp_path)
    if is_outsiders:
        await forge.fork()
        await forge.push("fix", {"login.py": "theirs\n"}, by=BOT, repository=FORK)
        pull = await forge.open("fix", "Fix the login", by=READER, repository=FORK)
    else:
        await forge.push("fix", {"login.py": "ours\n"})
        pull = await forge.open("fix", "Fix the login")
    agent.does(*["true"] * 9)
    await chat.owner.say("/remember swordfish")
    await chat.owner.say(f"/checkout {pull.url}")
    await chat.owner.ask("look")
    await chat.owner.send(f"/review {pull.url}")
    await chat.stage.until(lambda: len(chat.having("Done")) > 1)
    assert ["swordfish" in prompt for prompt in agent.prompts[:2]] == [not is_outsiders] * 2
