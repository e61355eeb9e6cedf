"""What the bot relies on in a driver, tried through a real gateway and host."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import psutil
import pytest

from bot.testing.chat import Chat
from bot.testing.gateway import eventually, is_running
from bot.testing.platform import Stage
from bot.testing.web import WebVisitor


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    """An agent of the driver under test."""

    section: Mapping[str, Any]
    """Its section of bot.yaml."""
    prompt_to_run: Callable[[str], str]
    """Given a shell command, a message that has the agent run it and then end its turn."""
    prompt_to_say: Callable[[str], str]
    """Given a word, a message that has the agent answer with it."""


@pytest.mark.asyncio
class DriverContract:
    """The subclass's fixture `agent` gives an `Agent`."""

    @pytest.fixture
    def chat_stage(self) -> Stage:
        return WebVisitor()

    async def test_it_changes_nothing_until_it_is_allowed(self, chat: Chat, agent: Agent) -> None:
        chat.settings["agents"] = {"tested": {**agent.section, "permissions": "ask"}}
        for label in ("Deny", "Allow"):
            card = await chat.owner.say(agent.prompt_to_run(f"mkdir {label}"))
            assert f"mkdir {label}" in await card.until("Waiting for approval")
            assert not (chat.workspace / label).exists()
            await (await card.click(label)).until_done()
        assert "Done" in card
        assert not (chat.workspace / "Deny").exists()
        assert (chat.workspace / "Allow").is_dir()

    async def test_under_auto_it_keeps_to_the_rules_stops_and_goes_on(
        self, chat: Chat, agent: Agent
    ) -> None:
        chat.settings["agents"] = {"tested": {**agent.section, "permissions": "auto"}}
        chat.settings["workspaces"]["work"]["deny"] = ["mkdir forbidden"]
        assert "rules forbid it" in await chat.owner.ask(agent.prompt_to_run("mkdir forbidden"))
        assert not (chat.workspace / "forbidden").exists()

        card = await chat.owner.say(agent.prompt_to_run("touch began; sleep 600"))
        await eventually((chat.workspace / "began").exists)
        started = psutil.Process(chat.gateway.host_pid).children(recursive=True)
        assert started, "start programs with Launch.start"
        assert "Stopped" in await (await card.click("Stop")).until_done()
        assert not any(is_running(process.pid) for process in started)

        card = await chat.owner.ask(agent.prompt_to_say("lighthouse"))
        assert "Done" in card
        assert "lighthouse" in card
