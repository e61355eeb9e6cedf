"""Workflows in bot.yaml, on the repository and with the agents that flows are tested with."""

import pytest
from ruamel.yaml import YAML

from tests.bot.features.flows.conftest import critic, gates, maker, repository  # noqa: F401
from tests.bot.features.schedules.conftest import clock  # noqa: F401
from tests.bot.features.triggers.conftest import outside  # noqa: F401


@pytest.fixture
def define(chat):
    def define(text, name="release"):
        chat.settings.setdefault("workflows", {})[name] = YAML(typ="safe").load(text)

    return define
