"""Has Codex show every tool call to a hook, which our own MCP server answers."""

from bot.host.drivers.base import TOOL_SERVER, Json, Launch
from bot.host.drivers.jsonrpc import RpcConnection
from bot.host.tools.hook import HOOK_TOOL
from bot.link.messages import Failed

TOOL_TIMEOUT = 7 * 24 * 3600

_FIELDS = ("tool_name", "tool_input", "tool_use_id", "turn_id", "cwd", "transcript_path")
_INPUT = ",".join(f'{field}="${{{field}}}"' for field in _FIELDS)
_HOOK = (
    f'type="mcp_tool",server="{TOOL_SERVER}",tool="{HOOK_TOOL}",input={{{_INPUT}}},'
    # Without `onFailure`, a call runs when its hook has failed.
    f'timeout={TOOL_TIMEOUT},onFailure="block"'
)
ARGUMENTS = ("-c", "features.hooks=true", "-c", f"hooks.PreToolUse=[{{hooks=[{{{_HOOK}}}]}}]")

_INACTIVE = (
    "Codex does not load the hook through which Crewline checks its tool calls. "
    "See whether its requirements.toml turns hooks off or allows only managed ones."
)


async def activate(peer: RpcConnection, launch: Launch, layers: list[Json]) -> Json:
    """The thread's setting that trusts our hook, which Codex would otherwise skip in silence.

    `layers` are those of the configuration, the strongest first.
    """
    listed = await peer.call("hooks/list", {"cwds": [str(launch.site.folder)]})
    hooks = [hook for entry in listed["data"] for hook in entry["hooks"]]
    if not (ours := next(filter(_is_ours, hooks), None)):
        if launch.deny:
            raise Failed("rule_unenforceable", launch.deny[0], _INACTIVE)
        raise Failed("mode_refused", launch.permissions, _INACTIVE)
    keeps_theirs = _wants_hooks(layers) and not launch.is_confined
    state: Json = {} if keeps_theirs else {h["key"]: {"enabled": False} for h in hooks}
    state[ours["key"]] = {"enabled": True, "trusted_hash": ours["currentHash"]}
    return {"hooks.state": state}


def _is_ours(hook: Json) -> bool:
    return hook["source"] == "sessionFlags" and hook.get("tool") == HOOK_TOOL


def _wants_hooks(layers: list[Json]) -> bool:
    """Whether the user has hooks on. Turning them on for ours must not start the user's."""
    for layer in layers:
        match layer:
            case {"name": {"type": "sessionFlags"}} | {"disabledReason": str()}:
                continue
            case {"config": {"features": {"hooks": bool(is_on)}}}:
                return is_on
    return True
