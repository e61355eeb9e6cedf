"""Finds out whether the model wants a command to run outside Codex's sandbox.

Neither the hook nor a request for approval says so, but Codex's record of the conversation does.
It only spares a person a second card: Codex itself asks before it grants that wish.
"""

import json
import re
from dataclasses import dataclass

from bot.host.drivers import lines
from bot.host.drivers.base import Json
from bot.host.drivers.jsonrpc import RpcConnection, RpcError

MAX_READ = 256_000

_ESCALATED = "require_escalated"
_JUSTIFICATION = re.compile(r"""justification["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1""")


@dataclass(frozen=True, slots=True)
class Intent:
    leaves_sandbox: bool | None = None
    """None if that is not known, as for a call whose arguments a script computes."""
    reason: str = ""


async def intent_of(peer: RpcConnection, call: Json) -> Intent:
    # Codex reads it, since in our sandbox the path means another file than it does here.
    tail = ["tail", "-c", str(MAX_READ), str(call["transcript_path"])]
    try:
        read = await peer.call(
            "command/exec", {"command": tail, "sandboxPolicy": {"type": "externalSandbox"}}
        )
    except RpcError:
        return Intent()
    for entry in lines.parse(reversed(read["stdout"].split("\n"))):
        match entry.get("payload"):
            case {"call_id": name, "arguments": str(given)} if name == call["tool_use_id"]:
                arguments = json.loads(given)
                is_plain = arguments.get("sandbox_permissions") in (None, "use_default")
                return Intent(not is_plain, arguments.get("justification") or "")
            case {"type": "custom_tool_call", "name": "exec", "input": str(script)}:
                return _in_script(script, call["tool_input"]["command"])
    return Intent()


def _in_script(script: str, command: str) -> Intent:
    calls = script.split("exec_command")[1:]
    spellings = (command, json.dumps(command, ensure_ascii=False)[1:-1])
    own = [call for call in calls if any(spelling in call for spelling in spellings)] or calls
    if not own or not all(_ESCALATED in call for call in own):
        return Intent()
    reason = _JUSTIFICATION.search(own[0])
    return Intent(leaves_sandbox=True, reason=reason[2] if reason else "")
