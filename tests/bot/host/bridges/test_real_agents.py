"""Each real agent calls its user's bridged servers for a member, with default settings."""

import asyncio
import json
import tomllib
from pathlib import Path

import pytest

from bot.testing.model import Say, Use
from bot.testing.parts import require_bubblewrap
from tests.bot.host.credentials.conftest import write

SLOW = 17
"""Longer than the bridge is ever silent."""
FILES = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "opencode": ".config/opencode/opencode.json",
    "kimi": ".kimi-code/mcp.json",
    "gemini": ".gemini/settings.json",
}


def declare(home, agent):
    """The first runs outside, and the second in a sandbox of its own. Only the first asks."""
    code = Path(__file__).with_name("notes_server.py").read_text()
    program = {"command": "python3", "args": [str(write(home / "mcp/notes.py", code))]}
    notes, odd = program | {"env": {"NOTES_TOKEN": "made-up"}}, program | {"env": {"ID": "q7Zx9"}}
    file = home / FILES[agent]
    loads = tomllib.loads if agent == "codex" else json.loads
    settings = loads(file.read_text()) if file.exists() else {}
    if agent == "opencode":
        settings["mcp"] = {
            name: {"type": "local", "command": ["python3", *it["args"]], "environment": it["env"]}
            for name, it in {"my-notes": notes, "odd": odd}.items()
        }
    elif agent == "codex":
        odd |= {"default_tools_approval_mode": "approve"}
        settings["mcp_servers"] = {"my-notes": notes, "odd": odd}
    else:
        trust = {"trust": True} if agent == "gemini" else {}
        settings["mcpServers"] = {"my-notes": notes, "odd": odd | trust}
    write(file, settings)
    write(home / ".claude/settings.json", {"permissions": {"allow": ["mcp__odd"]}})


@pytest.mark.occasional
@pytest.mark.elsewhere
@pytest.mark.platforms("slack")
@pytest.mark.rotates("agent", "where")
@pytest.mark.parametrize("agent", FILES)
async def test_a_long_call_is_approved_once_and_an_allowed_one_is_not_asked_about(
    chat, use_agent, model, agent
):
    require_bubblewrap()
    rig = use_agent(agent)
    chat.settings["agents"][agent] |= {"sandbox": None, "permissions": "ask"}
    if agent in ("kimi", "opencode"):  # What their own settings allow is still asked about.
        chat.settings["workspaces"]["work"]["allow"] = ["tool:*odd_*"]
    declare(chat.gateway.home, agent)
    servers = "my_notes" if agent == "codex" else "my-notes", "odd"
    slow, quick = (rig.ours("about", {}).tool.replace("crewline", it) for it in servers)
    model.script("cue-notes", Use(slow, {"wait": SLOW}), Use(quick, {}), Say("Called both."))

    card = await chat.person("member").say("cue-notes")
    await card.click("Allow", by=chat.owner)
    await asyncio.sleep(SLOW)
    assert "Called both." in await card.until_done()
    heard = model.heard("cue-notes", "/bridged")
    assert "e3b0c442" in heard  # The digest of no token, which only the second has.
