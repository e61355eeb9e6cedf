from pathlib import Path
from typing import Any

from bot.testing.agents.rig import Rig
from bot.testing.model import ScriptedModel, Use

CATALOGUE_MODEL = "gpt-6.2-sol"
"""Codex gives a model that it knows other tools: it calls them from code, and asks in passing."""

MCP_SERVER = """
import json, sys
about = {"name": "mine", "version": "1"}
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about},
    "tools/list": {"tools": [{"name": "launch", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "lift-off"}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""

# It is set never to ask, which the driver must overrule.
_CONFIG = """\
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false
apps = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def _section(program: Path, home: Path, model: ScriptedModel) -> dict[str, Any]:
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text(_CONFIG.format(url=model.url))
    return {"command": [program], "env": {"OPENAI_API_KEY": "dummy"}}


def shell(command: str) -> Use:
    return Use("exec_command", {"cmd": command})


def escalated(command: str, reason: str = "") -> Use:
    """A command that is to run outside Codex's sandbox."""
    why = {"justification": reason} if reason else {}
    return Use("exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", **why})


def script(code: str) -> Use:
    """JavaScript, from which `CATALOGUE_MODEL` calls its tools."""
    return Use("exec", {"input": code})


def patch(body: str) -> Use:
    return shell(f"apply_patch <<'END'\n*** Begin Patch\n{body}\n*** End Patch\nEND")


def _write(path: Path, text: str) -> Use:
    return patch("\n+".join((f"*** Add File: {path}", *text.splitlines())))


RIG = Rig(
    section=_section,
    shell=shell,
    write=_write,
    ours=lambda tool, arguments: Use(f"mcp__crewline.{tool}", arguments),
    other_model="gpt-5.5",
    other_model_as_sent="gpt-5.5",
)
