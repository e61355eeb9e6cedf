import pytest

from tests.harness.agent_scripts import Agent


@pytest.fixture
def agent(chat, tmp_path):
    """A coding agent. It takes a script for each turn, and one for each description."""
    return Agent(chat, "maker", tmp_path)


@pytest.fixture
def use_forge(use_forge, default_folders):
    default_folders["worktrees"] = True
    return use_forge
