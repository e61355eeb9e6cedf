"""An agent of which only the protocol is known, in the sandbox."""

import pytest


@pytest.mark.platforms("slack")
async def test_a_plain_agent_starts_and_reaches_our_tools(chat, bubblewrap):
    chat.use_puppet()
    chat.settings["agents"]["puppet"]["sandbox"] = True
    assert "hello" in await chat.owner.ask("hello")
    assert "send_file" in (await chat.owner.ask("tools")).text.replace("\\", "")
