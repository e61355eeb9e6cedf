import shutil
import sys
from pathlib import Path

import pytest

SECRET = "made-up-Zq81x-token"
SCRIPT = Path(__file__).parents[1] / "notes_server.py"


@pytest.fixture
def calls(tmp_path):
    """Returns the names of the tools that the notes server has run."""
    (log := tmp_path / "calls").touch()
    return lambda: log.read_text().split()


@pytest.fixture
def notes(chat, calls, tmp_path):
    """Declares a server whose script is beside bot.yaml, and whose secret is in .env."""
    shutil.copy(SCRIPT, chat.gateway.config.with_name("notes.py"))
    chat.gateway.config.with_name(".env").write_text(f"NOTES={SECRET}\n")
    env = {"NOTES_TOKEN": "${NOTES}", "NOTES_LOG": str(tmp_path / "calls")}
    section = {"command": sys.executable, "args": ["notes.py", "--as", "${NOTES}"], "env": env}
    chat.settings["mcp_servers"] = {"my-notes": section}
    return section
