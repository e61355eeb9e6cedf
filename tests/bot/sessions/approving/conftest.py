import sys
from pathlib import Path

import pytest


@pytest.fixture
def asker(chat):
    """Makes the chat's agent `asking_agent.py`."""
    command = [sys.executable, "-I", Path(__file__).with_name("asking_agent.py")]
    chat.settings["agents"] = {"asker": {"driver": "acp", "command": command}}
