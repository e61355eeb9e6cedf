"""What doctor says of the MCP servers in bot.yaml."""

import sys

from bot.testing.servers import free_port
from tests.bot.host.bridges.configured.conftest import SCRIPT, SECRET


async def test_each_server_is_tried(site, crewline):
    servers = {
        "notes": {"command": [sys.executable, str(SCRIPT)]},
        "missing": {"command": "no-such-program"},
        "dying": {"command": "sh -c 'echo Bad $TOKEN >&2; exit 3'", "env": {"TOKEN": SECRET}},
    }
    far = {"far": {"url": f"http://127.0.0.1:{free_port()}/{SECRET}"}}
    workspaces = {"app": {"path": "app", "create": True, "mcp_servers": far}}
    agents = {"sh": {"driver": "command", "command": ["sh"], "sandbox": False}}
    site.configure({"agents": agents, "mcp_servers": servers, "workspaces": workspaces})
    result = await crewline("doctor")
    assert result.exit_code == 1
    assert "ok    notes: it starts, and has 8 tools." in result.output
    assert "fail  missing: it was not started, because no-such-program was not" in result.output
    assert "fail  dying: it ended with status 3: Bad [secret]" in result.output
    assert "fail  far (in app): it cannot be reached" in result.output
    assert SECRET not in result.output
