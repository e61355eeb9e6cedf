"""What each flavour is given in a sandbox, for further ways to log in."""

import hashlib
import json
from functools import partial

import pytest

from bot.host.credentials.keyring import Keyring
from bot.host.drivers.acp.sandboxed import gemini, kimi, opencode
from bot.host.drivers.base import HttpServer, Launch, Tools
from bot.host.sessions.launching import traits_of
from bot.host.system.sandbox import Bubblewrap
from bot.host.system.site import Site
from bot.link.messages import AgentSpec, Failed
from tests.bot.host.credentials.conftest import write

AUTH, CONFIG = ".local/share/opencode/auth.json", ".config/opencode/opencode.json"
GOOGLE_LOGIN = {"security": {"auth": {"selectedType": "oauth-personal"}}}
SUBSCRIPTION = {"type": "oauth", "access": "lent", "refresh": "lent", "expires": 1}


def key(text):
    return {"type": "api", "key": text}


@pytest.fixture
def keyring_of(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))

    def fill(flavour, files, env):
        for name, content in files.items():
            write(home / name, content)
        site = Site(tmp_path / "work", tmp_path, Bubblewrap(mounts=(), hidden=(), ours=()))
        keyring = Keyring(site=site, command=[flavour], outside={**env}, env={**env}, files={})
        traits = traits_of(AgentSpec("acp", (flavour,), env, {"flavour": flavour}))
        traits.credentials(keyring)
        keyring.env = keyring.without_secrets(keyring.env, traits.variables)
        return keyring

    return fill


CASES = {
    "a key for each of its usual providers": (
        *("opencode", {AUTH: {"anthropic": key("HIDDEN-a"), "unknown": key("HIDDEN-b")}}),
        {"OPENAI_API_KEY": "HIDDEN-c", "OPENAI_BASE_URL": "https://gateway.test/v1"},
        {"https://api.anthropic.com/v1": ["HIDDEN-a"], "https://gateway.test/v1": ["HIDDEN-c"]},
        [],
    ),
    "a subscription beside a key": (
        *("opencode", {AUTH: {"openai": SUBSCRIPTION, "groq": key("HIDDEN-a")}}, {}),
        *({"https://api.groq.com/openai/v1": ["HIDDEN-a"]}, [AUTH]),
    ),
    "a provider that is off": (
        "opencode",
        {AUTH: {"openai": SUBSCRIPTION | {"access": "HIDDEN"}}},
        {"OPENCODE_CONFIG_CONTENT": '{"enabled_providers": []}', "XAI_API_KEY": "HIDDEN"},
        *({}, []),
    ),
    "an address with an option in it, and secrets in other settings": (
        "opencode",
        {
            CONFIG: {
                "provider": {"azure": {"options": {"resourceName": "own", "apiKey": "{env:K}"}}},
                "lsp": {"own": {"env": {"LICENCE_KEY": "HIDDEN-b"}}},
                "plugin": [["own", {"token": "{env:T}"}]],
            }
        },
        *({"K": "HIDDEN-a", "T": "HIDDEN-c"}, {"https://own.openai.azure.com": ["HIDDEN-a"]}, []),
    ),
    "a cloud that signs its requests": (
        *("opencode", {}, {"AWS_SECRET_ACCESS_KEY": "lent"}, {}, ["AWS"]),
    ),
    "a model in variables": (
        *("kimi", {}, {"KIMI_MODEL_NAME": "own", "KIMI_MODEL_API_KEY": "HIDDEN-a"}),
        *({"https://api.moonshot.ai/v1": ["HIDDEN-a"]}, []),
    ),
    "a model with a key of its own": (
        "kimi",
        {
            ".kimi-code/config.toml": {
                "providers": {"own": {"type": "anthropic", "api_key": "HIDDEN-a"}},
                "models": {"one": {"provider": "own", "base_url": "https://one.test"}},
            }
        },
        *({}, {"https://api.anthropic.com": ["HIDDEN-a"], "https://one.test": ["HIDDEN-a"]}, []),
    ),
    "a login with Google": (
        "gemini",
        {".gemini/settings.json": GOOGLE_LOGIN, ".gemini/oauth_creds.json": {"access_token": "a"}},
        *({"GEMINI_API_KEY": "HIDDEN"}, {}, ["oauth_creds.json"]),
    ),
    "a key for Vertex in the home's .env": (
        "gemini",
        {".env": "GOOGLE_GENAI_USE_VERTEXAI=true\nGOOGLE_API_KEY=HIDDEN-a\nOTHER=HIDDEN"},
        *({}, {"https://aiplatform.googleapis.com": ["HIDDEN-a"]}, []),
    ),
}


@pytest.mark.parametrize(("flavour", "files", "env", "routed", "named"), CASES.values(), ids=CASES)
def test_a_key_goes_only_to_its_provider_and_a_lent_login_is_named(
    keyring_of, flavour, files, env, routed, named
):
    keyring = keyring_of(flavour, files, env)
    assert "HIDDEN" not in repr((keyring.env, keyring.files))
    assert {it.provider: it.fixed_keys for it in keyring.routes if it.keys} == routed
    assert len(keyring.exposed) == len(named)
    assert all(name in exposed for name, exposed in zip(named, keyring.exposed, strict=True))


@pytest.mark.parametrize(
    ("request_line", "is_allowed"),
    [
        ("POST /chat/completions", True),
        ("POST /v1beta/models/gemini-2.5-pro:streamGenerateContent", True),
        ("POST /model/arn:aws:bedrock:profile%2Fone/converse-stream", True),
        ("GET /v1/models", True),
        ("GET /chat/completions", False),  # The stored ones.
        ("GET /responses/one", False),
        ("GET /v1beta/files", False),
        ("POST /v1beta/models/gemini-2.5-pro:batchGenerateContent", False),
        ("POST /fine_tuning/jobs", False),
        ("POST /keys", False),
        ("POST /keys%3F/messages", False),
        ("DELETE /models/tuned", False),
    ],
)
@pytest.mark.parametrize("flavour", ["opencode", "kimi", "gemini"])
def test_a_placeholder_opens_only_answers_and_models(keyring_of, flavour, request_line, is_allowed):
    env = {"KIMI_MODEL_NAME": "own", "GEMINI_API_KEY": "made-up"}
    (route,) = keyring_of(flavour, {}, env).routes
    assert route.allows(*request_line.split()) == is_allowed


def test_opencodes_denials_stay_whatever_they_name(keyring_of):
    rules = {"read": {"*secret": "deny", "*.token": "deny"}}
    keyring = keyring_of("opencode", {CONFIG: {"permission": rules}}, {})
    given = next(text for path, text in keyring.files.items() if path.match(CONFIG))
    assert json.loads(given)["permission"] == rules


@pytest.mark.parametrize("text", ["{broken", "[1]", '{"model": "{file:missing}"}'])
def test_a_file_that_cannot_be_used_is_named(keyring_of, text):
    with pytest.raises(Failed) as refusal:
        keyring_of("opencode", {CONFIG: text}, {})
    assert CONFIG in refusal.value.failure.output


URL = "https://notes.test/mcp"
KIMIS_NAME = hashlib.sha256(f"notes\0{URL}".encode()).hexdigest()[:24]
WITH_A_LOGIN = {
    opencode.furnishings: {
        CONFIG: {"mcp": {"notes": {"type": "remote", "url": URL}}},
        ".local/share/opencode/mcp-auth.json": {
            "notes": {"serverUrl": URL, "tokens": {"accessToken": "HIDDEN"}}
        },
    },
    partial(kimi.furnishings, config={}): {
        ".kimi-code/mcp.json": {"mcpServers": {"notes": {"url": URL}}},
        f".kimi-code/credentials/mcp/notes-{KIMIS_NAME}-tokens.json": {"access_token": "HIDDEN"},
    },
    gemini.furnishings: {
        ".gemini/settings.json": {"mcpServers": {"notes": {"httpUrl": URL}}},
        ".gemini/mcp-oauth-tokens.json": [
            {"serverName": "notes", "token": {"accessToken": "HIDDEN"}}
        ],
    },
}


@pytest.mark.parametrize("is_writable", [False, True])
@pytest.mark.parametrize("prepare", WITH_A_LOGIN, ids=["opencode", "kimi", "gemini"])
def test_a_server_is_bridged_with_its_login_unless_the_agent_could_have_declared_it(
    tmp_path, monkeypatch, prepare, is_writable
):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    declaration, _ = (write(home / name, it) for name, it in WITH_A_LOGIN[prepare].items())
    mounts = (f"{declaration}:rw",) if is_writable else ()
    site = Site(tmp_path / "work", tmp_path, Bubblewrap(mounts=mounts, hidden=(), ours=()))
    agent, tools = AgentSpec("acp", ("agent",), {}, {}), Tools("", "")
    made = prepare(Launch(agent=agent, site=site, permissions="ask", tools=tools))
    assert "HIDDEN" not in repr((made.files, made.env))
    bridged = {"notes": HttpServer(URL, {"Authorization": "Bearer HIDDEN"})}
    assert tools.bridge.servers == ({} if is_writable else bridged)
