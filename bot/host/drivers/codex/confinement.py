"""Chooses Codex's own sandbox for a thread. It is never looser than its user's without a word."""

from dataclasses import dataclass

from bot.host.drivers.base import Json, Launch
from bot.host.drivers.jsonrpc import RpcConnection, RpcError

_FULL_ACCESS = "danger-full-access"


@dataclass(frozen=True, slots=True)
class Confinement:
    sandbox: str | None = "workspace-write"
    """None leaves it to the user's permission profile."""
    policy: str | Json = "on-request"
    """Under `untrusted`, a command that was allowed is tried again outside the sandbox, unasked."""
    is_missing: bool = False
    """Every command counts as leaving the sandbox, as there is none."""


async def choose(peer: RpcConnection, launch: Launch, theirs: Json) -> Confinement:
    """Choose the sandbox and the approval policy. `theirs` is the user's configuration."""
    if launch.is_aside:
        return Confinement("read-only", "untrusted")
    if launch.permissions == "read":
        # The host answers its commands. What it runs itself only prints those answers.
        return Confinement("read-only" if await _can_start_sandbox(peer) else _FULL_ACCESS, "never")
    profile, mode = theirs.get("default_permissions"), theirs.get("sandbox_mode")
    if (profile or mode) not in (_FULL_ACCESS, f":{_FULL_ACCESS}"):
        sandbox = None if profile else mode or "workspace-write"
        match theirs.get("approval_policy"):
            case "never" | {"granular": {"sandbox_approval": False}}:
                is_optional = launch.site.sandbox and sandbox == "workspace-write"
                if not is_optional or await _can_start_sandbox(peer):
                    return Confinement(sandbox, theirs["approval_policy"])
        if sandbox != "workspace-write":
            return Confinement(sandbox)
    if await _can_start_sandbox(peer):
        return Confinement()
    # Ours stands in for it, unless the user has asked for Codex's, which also has no network.
    return Confinement(
        _FULL_ACCESS, is_missing=not launch.site.sandbox or mode == "workspace-write"
    )


async def _can_start_sandbox(peer: RpcConnection) -> bool:
    """Whether Codex's sandbox starts. A container, or our sandbox, may deny it a namespace."""
    trial = {
        "command": ["/bin/sh", "-c", ":"],
        "sandboxPolicy": {"type": "readOnly"},
        "disableTimeout": True,
    }
    try:
        return bool((await peer.call("command/exec", trial))["exitCode"] == 0)
    except RpcError:
        return False
