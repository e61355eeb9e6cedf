import json

import jsonschema
import pytest

from bot.config.schema import json_schema
from bot.config.source import ConfigError
from bot.gateway.configuration import load
from bot.sessions.session_config import agent_spec


@pytest.fixture
def read(tmp_path):
    def read(text, **environ):
        (tmp_path / "bot.yaml").write_text(text)
        return load(tmp_path / "bot.yaml", {"PATH": "", "HOME": "/home/someone", **environ})

    return read


@pytest.fixture(scope="module")
def schema():
    return jsonschema.Draft202012Validator(json_schema())


@pytest.fixture
def one(read, schema):
    def one(section, **environ):
        schema.validate(document := {"mcp_servers": {"it": section}})
        [spec] = read(json.dumps(document), **environ).mcp_specs["default"]
        return spec

    return one


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\nmcp:\n  a: {command: x}", ":2: mcp: unknown key; did you mean mcp_servers?"),
        ("mcpServers: {}", ":1: mcpServers: unknown key; did you mean mcp_servers?"),
        ("workspaces:\n  w:\n    path: .\n    mcp: {}", ":4: workspaces.w.mcp: unknown key; did"),
        ("mcp_servers:\n  mcpServers:\n    a: {command: x}", ":2: mcp_servers.mcpServers: remove"),
        ("mcp_servers: [a]", ":1: mcp_servers: write each server under its name"),
        ("mcp_servers:\n  a:", ":2: mcp_servers.a.command: missing"),
        ("mcp_servers:\n  a:\n    comand: x", ":3: mcp_servers.a.comand: unknown key; did you"),
        (
            "mcp_servers:\n  a:\n    command: x\n    url: http://a",
            ":4: mcp_servers.a.url: a server",
        ),
        ("mcp_servers:\n  a:\n    type: http\n    command: x", ":2: mcp_servers.a.url: missing"),
        ("mcp_servers:\n  a:\n    type: ws", ":3: mcp_servers.a.type: this must be"),
        ("mcp_servers:\n  a:\n    url: a.example", ":3: mcp_servers.a.url: write an address"),
        (
            "mcp_servers:\n  a:\n    url: http://a\n    env: {A: b}",
            ":4: mcp_servers.a.env: this is",
        ),
        ("mcp_servers:\n  a:\n    command: x\n    headers: {A: b}", ":4: mcp_servers.a.headers:"),
        ("mcp_servers:\n  a:\n    url: http://a\n    headers: {A B: c}", "headers.A B: write a"),
        ("mcp_servers:\n  a:\n    command: x\n    trust: true", ":4: mcp_servers.a.trust: this is"),
        ("mcp_servers:\n  a:\n    command: ${NONE}", ":3: mcp_servers.a.command: the variable"),
        ("mcp_servers:\n  a:\n    command: x 'y", ":3: mcp_servers.a.command: No closing"),
        ("mcp_servers:\n  crewline: {command: x}", ":2: mcp_servers.crewline: crewline is the"),
        ("mcp_servers:\n  a__b: {command: x}", ":2: mcp_servers.a__b: name it with"),
        ("mcp_servers:\n  a-b: {command: x}\n  a_b: {command: x}", ":3: mcp_servers.a_b: agents"),
    ],
)
def test_a_wrong_server_is_named_with_its_line(read, text, expected):
    with pytest.raises(ConfigError) as raised:
        read(text)
    assert expected in str(raised.value)


def test_a_block_from_an_agents_settings_works(one):
    for pasted in (
        {"type": "stdio", "command": "npx", "args": ["-y", "it"], "env": {"A": "b"}},
        {"type": "local", "command": ["npx", "-y", "it"], "environment": {"A": "b"}},
        {"command": "npx -y it", "env": {"A": "b"}, "disabled": False, "autoApprove": []},
    ):
        assert (one(pasted).command, one(pasted).env) == (("npx", "-y", "it"), {"A": "b"})
    far = one({"httpUrl": "https://a.example/mcp", "timeout": 30000, "trust": False})
    assert (far.url, far.is_sse, far.timeout) == ("https://a.example/mcp", False, 30)
    assert [one({"command": "x", "sandbox": it}).sandbox for it in ("auto", False)] == [None, False]
    assert one({"url": "https://a.example/sse"}).is_sse
    assert not one({"type": "streamable-http", "url": "https://a.example/sse"}).is_sse


def test_paths_lead_from_the_folder_of_bot_yaml(one, tmp_path):
    (tmp_path / "it.py").touch()
    (program := tmp_path / "my tools/run").parent.mkdir()
    program.touch()
    words = ["it.py", "./data", "~/notes", "@scope/it", "."]
    ours = [f"{tmp_path}/it.py", f"{tmp_path}/data", "/home/someone/notes", "@scope/it", "."]
    assert one({"command": "my tools/run", "args": words}).command == (str(program), *ours)
    inside = one({"command": "./run it.py", "cwd": "my tools"})
    assert (inside.command, inside.cwd) == (("./run", "it.py"), str(program.parent))


def test_a_workspace_adds_replaces_and_removes_servers(read, schema):
    shared = {name: {"command": "shared"} for name in "abc"}
    own = {"b": {"command": "own"}, "c": False, "d": {"command": "own"}}
    document = {"mcp_servers": shared, "workspaces": {"w": {"path": "w", "mcp_servers": own}}}
    schema.validate(document)
    specs = read(json.dumps(document)).mcp_specs
    assert {it.name: it.command[0] for it in specs["w"]} == {"a": "shared", "b": "own", "d": "own"}
    assert [it.name for it in specs[""]] == [*"abc"]


@pytest.mark.parametrize(
    ("section", "secret"),
    [
        ({"command": "x", "env": {"API_KEY": "swordfish"}}, "swordfish"),
        ({"command": "x", "args": ["--token", "swordfish"]}, "swordfish"),
        ({"command": "x", "args": ["postgres://me:sword%21fish@db/app"]}, "sword!fish"),
        ({"command": "x", "args": ["--as=${WORDS}"]}, "made up words"),
        (
            {"url": "https://a.example", "headers": {"Authorization": "Bearer swordfish"}},
            "swordfish",
        ),
        ({"url": "https://a.example/mcp?api_key=swordfish&v=2"}, "swordfish"),
        ({"url": "https://a.example/s/a1b2c3d4e5f6a7b8c9d0e1/mcp"}, "a1b2c3d4e5f6a7b8c9d0e1"),
        ({"url": "${SITE}"}, "https://a.example/team"),
        ({"command": "x -y it", "env": {"URL": "${SITE}", "DIR": "${HOME}", "MODE": "debug"}}, ""),
    ],
)
def test_secrets_are_told_from_plain_settings(one, section, secret):
    spec = one(section, WORDS="made up words", SITE="https://a.example/team")
    assert secret in spec.secrets if secret else not spec.secrets
    assert not secret or secret not in repr(spec)


def test_an_agent_does_not_inherit_a_servers_secret_unless_its_model_needs_it(read):
    keys = {"GOOGLE_MAPS_KEY": "made-up-maps", "GEMINI_API_KEY": "made-up-model"}
    server = {"command": "x", "env": {name: f"${{{name}}}" for name in keys}}
    config = read(json.dumps({"mcp_servers": {"maps": server}}), **keys)
    assert agent_spec(config, "gemini", "local").env == {"GEMINI_API_KEY": "made-up-model"}
