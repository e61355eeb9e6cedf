"""Where an MCP server runs, by what its declaration holds."""

import shlex

import pytest

from bot.host.bridges.bridge import Bridge
from bot.host.bridges.declarations import HttpServer, StdioServer

VARIABLES = {"GITHUB_TOKEN": "made-up", "THING": "q7Zx9", "STAGE": "testing"}
OUTSIDE = [
    *("API_KEY=abc server", "NOTION_TOKEN=abc server", "apiKey=abc server", "DB_PASS=a server"),
    *("X=${GITHUB_TOKEN} server", f"MAPS_KEY={'a1' * 16} server", "API_TOKEN_2=abc server"),
    "DATABASE_URL=postgres://me:pw@db/app server",
    "GOOGLE_APPLICATION_CREDENTIALS=/keys/account.json server",
    """'HEADERS={"Authorization": "Bearer abc"}' server""",
    *("server --api-key abc", "server --access-token=abc", "sh -c 'server --token abc'"),
    *("server postgresql://me:pw@db/app", "npx mcp-remote https://mcp.test/sse?api_key=abc"),
    "npx mcp-remote https://mcp.test/s/a81bc7f09e3d4a5b8c7d6e5f/mcp",
    "npx mcp-remote https://mcp.test --header 'Authorization: Bearer abc'",
    "docker run --env-file /keys/notes.env notes",
]
OWN_SANDBOX = [
    *("ANYTHING=hunter2 server", "server ${THING}", "PHRASE=correct-horse-battery server"),
    *("PROJECT_KEY=APP server", "AUTH_MODE=basic server", "TOKEN_LIMIT=4000 server"),
    *("GCP_PROJECT=app-42x7 server", """ROOTS='["src","i18n"]' server""", "NODE_ID=q7Zx9 server"),
    *(f"server --workspace {'a1' * 16}", f"SIGNER=/{'aB1' * 13} server", "server --key enter"),
    "API_KEY=abc npx @modelcontextprotocol/server-filesystem /home/me",
    *("GITHUB_TOKEN=abc uvx mcp-server-git", "uvx mcp-shell-server --token abc"),
]
INSIDE = [
    "ALLOWED_DIRS=/srv/a1:/srv/b2,/srv/c3 BROWSER=chromium server",
    "npx -y @modelcontextprotocol/server-filesystem@2025.8.21 /home/me/notes ${HOME}",
    "LOG_LEVEL=debug NODE_ENV=production PYTHONIOENCODING=utf8 PORT=8080 server",
    "ALLOW_COMMANDS=ls,cat,grep MEMORY_FILE=/home/me/memory2.json STAGE=${STAGE} server",
    "MAX_TOKENS=4000 USE_AUTH=false API_KEY= BASE_URL=https://docs.test/v2 server",
    "server --no-auth serve --max-tokens 4000 --keyboard us ${UNSET:-plain}",
    f"uvx --from git+https://git@forge.test/a/b@{'a1' * 20} server",
]


@pytest.mark.parametrize("line", OUTSIDE + OWN_SANDBOX + INSIDE)
def test_only_a_sure_secret_moves_a_server_outside_and_no_doubtful_one_is_inside(line):
    words, env = shlex.split(line), {}
    while "=" in words[0]:
        env.update([words.pop(0).split("=", 1)])
    declared = {"it": StdioServer(words[0], tuple(words[1:]), env)}
    told = (bridge := Bridge()).offer(declared, VARIABLES)["it"]
    assert isinstance(told, StdioServer) == (line in INSIDE)
    assert (bridge.placements["it"] == "outside") == (line in OUTSIDE)


def test_the_variables_that_hold_a_servers_secrets_are_withheld():
    bridge = Bridge("http://127.0.0.1:1", "ours")
    remote = HttpServer("https://mcp.test/${STAGE}", {"X-Key": "${GITHUB_TOKEN}"}, is_sse=True)
    told = bridge.offer({"a b": remote, "plain": StdioServer("server", ("${STAGE}",))}, VARIABLES)
    assert told == {
        "a b": HttpServer(f"{bridge.url}/bridge/a%20b", {"Authorization": "Bearer ours"}, True),
        "plain": StdioServer("server", ("testing",)),
    }
    assert bridge.withheld == {"GITHUB_TOKEN"}
