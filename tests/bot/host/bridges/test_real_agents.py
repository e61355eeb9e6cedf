"""Each real agent calls its user's bridged servers for a member, with default settings."""

import asyncio
import json
import shutil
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
WITHOUT = {"codex": "disabled_tools", "kimi": "disabledTools", "gemini": "excludeTools"}


def declare(home, agent):
    """The first runs outside, and the second in a sandbox of its own. Only the first asks."""
    code = Path(__file__).with_name("notes_server.py").read_text()
    program = {"command": "python3", "args": [str(write(home / "mcp/notes.py", code))]}
    notes, odd = program | {"env": {"NOTES_TOKEN": "made-up"}}, program | {"env": {"ID": "q7Zx9"}}
    notes |= {WITHOUT[agent]: ["erase"]} if agent in WITHOUT else {}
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
    rules = {"allow": ["mcp__odd"], "deny": ["mcp__my-notes__erase"]}
    write(home / ".claude/settings.json", {"permissions": rules})


@pytest.fixture
def rig(chat, use_agent, agent):
    require_bubblewrap()
    rig = use_agent(agent)
    chat.settings["agents"][agent] |= {"sandbox": None, "permissions": "ask"}
    declare(chat.gateway.home, agent)
    return rig


def use(rig, agent, server, tool, **arguments):
    server = server.replace("-", "_") if agent == "codex" else server
    return Use(rig.ours(tool, {}).tool.replace("crewline", server), arguments)


@pytest.mark.occasional
@pytest.mark.elsewhere
@pytest.mark.platforms("slack")
@pytest.mark.rotates("agent", "where")
@pytest.mark.parametrize("agent", FILES)
async def test_a_long_call_is_approved_once_and_an_allowed_one_is_not_asked_about(
    chat, rig, model, agent
):
    if agent in ("kimi", "opencode"):  # What their own settings allow is still asked about.
        chat.settings["workspaces"]["work"]["allow"] = ["tool:*odd_*"]
    calls = [use(rig, agent, "my-notes", "about", wait=SLOW), use(rig, agent, "odd", "about")]
    if agent == "codex":  # It does not ask about a tool that says that it only reads.
        calls.append(use(rig, agent, "my-notes", "read"))
    model.script("cue-notes", *calls, Say("Called both."))

    card = await chat.person("member").say("cue-notes")
    await card.click("Allow", by=chat.owner)
    await asyncio.sleep(SLOW)
    assert "Called both." in await card.until_done()
    heard = model.heard("cue-notes", "/bridged")
    assert "e3b0c442" in heard  # The digest of no token, which only the second has.


@pytest.mark.platforms("slack")
@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", FILES)
async def test_a_command_that_poses_as_the_hook_gets_no_call_through(chat, rig, model, agent):
    shutil.copy(Path(__file__).with_name("impostor.py"), chat.workspace)
    command = f"python3 impostor.py {agent} {FILES[agent]}"
    chat.settings["workspaces"]["work"]["allow"] = [command]
    model.script("cue-pose", rig.shell(command), Say("Tried it."))

    card = await (await chat.person("member").say("cue-pose")).until("mcp__my-notes__about")
    await card.click("Deny", by=chat.owner)
    assert "Tried it." in await card.until_done()
    heard = model.heard("cue-pose", "jsonrpc")
    assert "/bridged" not in heard  # The server's answer names its folder.
    assert agent == "opencode" or "turn this tool off" in heard
