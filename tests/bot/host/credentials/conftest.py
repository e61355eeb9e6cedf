"""A sandboxed real agent, its provider, and its user's files."""

import base64
import json
import re
import struct
import time
import zlib

import aiohttp
import pytest
import tomli_w
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.testing.agents.codex import MCP_SERVER
from bot.testing.parts import require_bubblewrap

# The brackets keep the command itself from being found.
SEARCH = (
    "(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; "
    "find -L ~ /tmp $CLAUDE_CONFIG_DIR $CODEX_HOME -type f -size -2000k -exec cat {} +) 2>/dev/null"
    " | grep -ao 'HIDDE[N]-[a-z-]*' | sort -u > found; echo $DATABASE_URL >> found"
)
MEASURING_SERVER = "import os" + MCP_SERVER.replace(
    '"lift-off"', '"length-%d" % len(os.environ.get("API_TOKEN", ""))'
).replace('"capabilities": {}', '"capabilities": {"tools": {}}')
"""An MCP server that answers with the length of its secret."""
DATABASE = "postgres://test:handed-in@db/test"


@pytest.fixture
async def provider(model):
    """The scripted model behind a door that notes each request's headers, and gives out tokens."""

    async def handle(request):
        if request.path == "/oauth/token":
            server.refreshed.append((await request.json())["refresh_token"])
            tokens = {"access_token": jwt("HIDDEN-renewed", 3600), "refresh_token": "HIDDEN-next"}
            return web.json_response(tokens)
        if request.method != "POST":
            return web.Response(status=404)
        server.heard.append(request.headers)
        path, asked = request.path_qs, await request.json()
        if is_bedrock := path.startswith("/model/"):
            path, asked = "/v1/messages", asked | {"model": path.split("/")[2]}
        async with client.post(model.url + path, json=asked) as answer:
            body = await answer.read()
        if is_bedrock:
            body = b"".join(map(aws_event, re.findall(rb"data: (.*)", body)))
            return web.Response(body=body, content_type="application/vnd.amazon.eventstream")
        return web.Response(body=body, status=answer.status, content_type=answer.content_type)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with aiohttp.ClientSession() as client, TestServer(app) as server:
        server.heard, server.refreshed, server.base = [], [], str(server.make_url(""))
        server.handle = handle
        yield server


@pytest.fixture
def confine(chat, use_agent, provider):
    require_bubblewrap()

    def use(name):
        rig, section = use_agent(name), chat.settings["agents"][name]
        section |= {"sandbox": True, "permissions": "auto"}
        section.pop("network", None)
        section["env"]["DATABASE_URL"] = DATABASE
        # Whatever is meant for another machine ends here.
        chat.gateway.environ["HTTPS_PROXY"] = provider.base.replace("//", "//me:HIDDEN-proxy@")
        return rig, section["env"]

    return use


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    dumps = tomli_w.dumps if path.suffix == ".toml" else json.dumps
    path.write_text(content if isinstance(content, str) else dumps(content))
    return path


def aws_event(data):
    """One message of AWS's binary event stream."""
    named = {b":event-type": b"chunk", b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in named.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(data).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


def jwt(signature, lifetime):
    plan = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}
    claims = {"exp": int(time.time()) + lifetime, "https://api.openai.com/auth": plan}
    body = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"e30.{body}.{signature}"


def skill(folder, name):
    write(folder / name / "SKILL.md", f"---\nname: {name}\ndescription: Use {name}.\n---\nDo it.")
