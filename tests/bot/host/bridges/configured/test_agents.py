"""The real agents, with a server that bot.yaml declares."""

import hashlib
import json

import pytest

from bot.testing.model import Say
from bot.testing.parts import require_bubblewrap
from tests.bot.host.bridges.configured.conftest import SECRET
from tests.bot.host.bridges.test_real_agents import FILES, declare, use

DIGEST = hashlib.sha256(SECRET.encode()).hexdigest()[:8]
SEARCH = "cat /proc/*/environ /proc/*/cmdline | tr '\\0' ' ' | grep -c 'Zq8[1]x' | sed 's/^/hits=/'"


def stored(chat):
    """The files of the bot and of the user that hold the secret."""
    folders = chat.gateway.state_dir, chat.gateway.home, chat.workspace
    files = (it for folder in folders for it in folder.rglob("*") if it.is_file())
    return [file for file in files if SECRET.encode() in file.read_bytes()]


@pytest.mark.platforms("slack")
@pytest.mark.rotates("agent", "sandbox")
@pytest.mark.parametrize("sandbox", [None, False])
@pytest.mark.parametrize("agent", FILES)
async def test_every_agent_has_the_server_under_the_same_rules(
    chat, use_agent, model, notes, calls, agent, sandbox
):
    if sandbox is None:
        require_bubblewrap()
    rig = use_agent(agent)
    chat.settings["agents"][agent] |= {"sandbox": sandbox, "permissions": "ask"}
    declare(chat.gateway.home, agent)  # The user has a server of the same name.
    (chat.gateway.home / ".claude/settings.json").unlink()
    chat.settings["mcp_servers"]["broken"] = {"command": "no-such-program"}
    allow = ["tool:mcp__my-notes__leak", "tool:external_directory", SEARCH]
    chat.settings["workspaces"]["work"] |= {"allow": allow, "deny": ["tool:mcp__my-notes__erase"]}
    server = "my-notes_crewline" if (agent, sandbox) == ("codex", False) else "my-notes"
    uses = [use(rig, agent, server, tool, wait=0) for tool in ("leak", "erase", "about", "read")]
    uses += [rig.shell(SEARCH)] if sandbox is None else []
    model.script("cue-notes", *uses, Say("Called them."))

    card = await (await chat.person("member").say("cue-notes")).until(
        "needed: mcp__my-notes__about"
    )
    await card.click("Allow", by=chat.owner)
    await card.until("needed: mcp__my-notes__read")
    await card.click("Deny", by=chat.owner)
    assert "Called them." in await card.until_done()

    assert calls() == ["leak", "about"]
    assert "The MCP server broken did not start" in card
    heard = model.heard("cue-notes", DIGEST)
    assert all(it in heard for it in ("[secret]", "rules forbid it", "A person denied this"))
    assert sandbox is False or "hits=0" in heard
    assert SECRET not in json.dumps(model.requests) + str(chat.stage.shown)
    assert not stored(chat)
    assert "/mcp/my-notes" not in (chat.gateway.home / FILES[agent]).read_text()
