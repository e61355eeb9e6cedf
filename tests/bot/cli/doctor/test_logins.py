"""What doctor says of an ACP agent's login, held to whether the real agent opens a session."""

import asyncio
import json
import re

import pytest

from bot.testing.agents import rig_for
from tests.conftest import TOOLS, installed

KEY = "made-up-key-0123456789"
AUTH_REQUIRED = -32000

KIMI = ".kimi-code/config.toml"
MODEL = """
[models.first]
provider = "mock"
model = "first"
max_context_size = 128000
[providers.mock]
base_url = "MODEL_URL/v1"
"""
DEFAULT = f'default_model = "first"{MODEL}'
OPENAI = f'{DEFAULT}type = "openai"\n'
OAUTH = f'{DEFAULT}type = "kimi"\noauth = {{storage = "file", key = "oauth/kimi-code"}}'
TOKENS = {"access_token": KEY, "refresh_token": KEY, "expires_at": 4e9, "expires_in": 3600}
LOGIN = ".kimi-code/credentials/kimi-code.json"


def gemini_with(method):
    security = {"security": {"auth": {"selectedType": method}}} if method else {}
    quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    return {".gemini/settings.json": json.dumps(security | quiet)}


@pytest.fixture
def examine(site, crewline, model, tmp_path):
    """Returns doctor's result, its line on the agent, and how to start the agent as it saw it."""

    async def run(name, files, env):
        site.environ["PATH"] = f"{TOOLS}/node/bin:/usr/bin:/bin"
        section = rig_for(name).section(installed(name), tmp_path, model)
        switches = {key: value for key, value in section["env"].items() if value in ("0", "1")}
        env = {"KIMI_MODEL_BASE_URL": model.url, **env} if "KIMI_MODEL_NAME" in env else env
        section |= {"env": switches | env, "sandbox": False}
        for path, text in files.items():
            (site.home / path).parent.mkdir(parents=True, exist_ok=True)
            (site.home / path).write_text(text.replace("MODEL_URL", model.url))
        site.configure({"agents": {name: section}})
        result = await crewline("doctor")
        assert KEY not in result.output
        assert not model.requests
        line = re.search(rf"^  \w+ +{name} \d.*\n( +Fix: .*)?", result.output, re.MULTILINE)
        assert result.exit_code == line[0].startswith("  fail"), result.output
        return line[0].strip(), section

    return run


async def opens_a_session(site, section, model):
    # Whatever it would send out ends at the scripted model, which is no proxy.
    env = {"HTTPS_PROXY": model.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    env |= {"GEMINI_CLI_NO_RELAUNCH": "true", **site.environ, **section["env"]}
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    agent = await asyncio.create_subprocess_exec(
        *section["command"], env=env, cwd=site.home, **pipes
    )

    async def ask(number, method, **params):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        agent.stdin.write(json.dumps(request).encode() + b"\n")
        while (answer := json.loads(await agent.stdout.readline())).get("id") != number:
            pass
        return answer

    try:
        async with asyncio.timeout(90):
            await ask(1, "initialize", protocolVersion=1, clientCapabilities={})
            answer = await ask(2, "session/new", cwd=str(site.home), mcpServers=[])
    finally:
        agent.kill()
        await agent.communicate()
    assert "result" in answer or answer["error"]["code"] == AUTH_REQUIRED
    return "result" in answer


SITUATIONS = {
    "kimi, new": ({}, {}, False),
    "kimi, a key that no provider names": ({KIMI: OPENAI}, {"OPENAI_API_KEY": KEY}, False),
    "kimi, a key": ({KIMI: f'{OPENAI}api_key = "{KEY}"'}, {}, True),
    "kimi, a key in a table": ({KIMI: f'{OPENAI}env.OPENAI_API_KEY = "{KEY}"'}, {}, True),
    "kimi, a named variable": ({KIMI: f'{OPENAI}api_key_env = "MINE"'}, {"MINE": KEY}, True),
    "kimi, no default model": ({KIMI: f'{MODEL}type = "openai"\napi_key = "{KEY}"'}, {}, False),
    "kimi, only variables": ({}, {"KIMI_MODEL_NAME": "any", "KIMI_MODEL_API_KEY": KEY}, True),
    "kimi, logged in": ({KIMI: OAUTH, LOGIN: json.dumps(TOKENS)}, {}, True),
    "kimi, logged out": ({KIMI: OAUTH}, {}, False),
    "gemini, new": (gemini_with(None), {}, False),
    "gemini, a key": (gemini_with(None), {"GEMINI_API_KEY": KEY}, True),
    "gemini, a saved key": (
        gemini_with(None) | {".gemini/.env": f"GEMINI_API_KEY={KEY}"},
        {},
        True,
    ),
    "gemini, another key": (gemini_with(None), {"GOOGLE_API_KEY": KEY}, False),
}


@pytest.mark.rotates("situation")
@pytest.mark.parametrize("situation", SITUATIONS)
async def test_it_agrees_with_the_agent(site, examine, model, situation):
    name, (files, env, is_logged_in) = situation.partition(",")[0], SITUATIONS[situation]
    said, section = await examine(name, files, env)
    assert await opens_a_session(site, section, model) == is_logged_in
    if is_logged_in:
        assert re.match("ok .* it has a login or a key", said)
    else:
        assert re.match(rf"fail .* it is not logged in\.\s+Fix: .* run: {name}", said)


GOOGLE = gemini_with("oauth-personal")
AUTH = {".local/share/opencode/auth.json": json.dumps({"groq": {"type": "api", "key": KEY}})}
CONFIG = ".config/opencode/opencode.json"
LOCAL = {"provider": {"mine": {"options": {"baseURL": "MODEL_URL"}}}}
FREE = (
    "warn .* not logged in, so it has only OpenCode's free models.\\s+Fix: .* opencode auth login"
)


@pytest.mark.parametrize(
    ("name", "files", "env", "expected"),
    [
        ("gemini", GOOGLE | {".gemini/oauth_creds.json": json.dumps(TOKENS)}, {}, "ok .* Google"),
        ("gemini", GOOGLE, {"GEMINI_API_KEY": KEY}, "fail .* not logged in"),
        ("gemini", gemini_with("gemini-api-key"), {}, "warn .* unless .* keyring"),
        ("gemini", gemini_with("vertex-ai"), {"GOOGLE_API_KEY": KEY}, "ok .* Google Cloud"),
        ("kimi", {KIMI: f"api_key = {KEY}"}, {}, "fail .*config.toml cannot be read"),
        ("opencode", {}, {}, FREE),
        ("opencode", AUTH, {"OPENAI_API_KEY": KEY}, "ok .* for groq, openai\\."),
        ("opencode", AUTH | {CONFIG: '{"disabled_providers": ["groq"]} // mine'}, {}, FREE),
        ("opencode", {CONFIG: json.dumps(LOCAL)}, {}, "ok .* for mine\\."),
    ],
)
async def test_what_a_session_would_not_tell(examine, name, files, env, expected):
    said, _ = await examine(name, files, env)
    assert re.match(expected, said), said
