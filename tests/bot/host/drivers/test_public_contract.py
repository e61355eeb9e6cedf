"""Each of our drivers passes the suite that we give to the writers of others."""

import itertools

import pytest

from bot.testing import Agent, DriverContract
from bot.testing.model import Say


class TestCommand(DriverContract):
    @pytest.fixture
    def agent(self):
        section = {"driver": "command", "command": ["sh"]}
        return Agent(section=section, prompt_to_run=str, prompt_to_say="echo {}".format)


@pytest.mark.timeout(300)
class TestRealAgents(DriverContract):
    @pytest.fixture(params=["claude", "codex", "kimi"])
    def agent(self, request, chat, model, use_agent):
        rig, numbers = use_agent(request.param), itertools.count()

        def prompt(*replies):
            model.script(cue := f"cue-{next(numbers)}", *replies)
            return cue

        drivers = {"kimi": {"driver": "acp", "flavour": "kimi"}}
        section = chat.settings["agents"][request.param]
        return Agent(
            section=drivers.get(request.param, {"driver": request.param}) | section,
            prompt_to_run=lambda command: prompt(rig.shell(command), Say("Over.")),
            prompt_to_say=lambda word: prompt(Say(word)),
        )
