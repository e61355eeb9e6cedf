"""Keeps the workspace's settings and the user's extensions from a confined Codex.

A saved rule lets no command run unasked, since our hook judges each command first.
"""

import json
import os

from bot.host.drivers.base import Json, Launch
from bot.host.drivers.codex import guest_home
from bot.host.drivers.jsonrpc import RpcConnection
from bot.host.system.symlinks import real

_FEATURES = "apps", "image_generation", "memories", "multi_agent", "multi_agent_v2", "plugins"
_SETTINGS = {
    "web_search": "disabled",
    "agents.enabled": False,
    # It would follow a link out of the workspace. The host gives it AGENTS.md instead.
    "project_doc_max_bytes": 0,
    **{f"features.{name}": False for name in _FEATURES},
}


def arguments(launch: Launch) -> tuple[str, ...]:
    """Distrust the workspace and all around it, so that no `.codex` folder there is loaded."""
    if not launch.is_confined:
        return ()
    top = real(launch.site.folder)
    names = (json.dumps(str(folder), ensure_ascii=False) for folder in (top, *top.parents))
    projects = ",".join(f'{name}={{trust_level="untrusted"}}' for name in names)
    return "-c", f"projects={{{projects}}}"


async def environment(launch: Launch) -> dict[str, str]:
    """Hide the repository from Codex itself, whose own `git status` would run the filters."""
    home = await guest_home.build(launch) if launch.is_guest else {}
    return {**home, "GIT_DIR": os.devnull} if launch.is_confined else {}


async def settings(peer: RpcConnection, launch: Launch, theirs: Json) -> Json:
    """The thread's settings. Only the session's skills are on, as `$name` pulls in a skill."""
    if launch.is_aside or not launch.is_confined:
        return {}
    listed = await peer.call("skills/list", {"cwds": [str(real(launch.site.folder))]})
    skills = (skill["path"] for entry in listed["data"] for skill in entry["skills"])
    disabled = [
        {"path": path, "enabled": False} for path in skills if not launch.site.is_in_skills(path)
    ]
    return {**_SETTINGS, "skills.config": disabled, **_git_for_commands(theirs)}


def _git_for_commands(theirs: Json) -> Json:
    """Let a command that a person has allowed find the repository, by dropping our `GIT_DIR`."""
    policy = theirs.get("shell_environment_policy") or {}
    if policy.get("filters"):  # Codex refuses a mix of its two spellings.
        return {"shell_environment_policy.filters.GIT_DIR": "exclude"}
    return {"shell_environment_policy.exclude": [*(policy.get("exclude") or ()), "GIT_DIR"]}
