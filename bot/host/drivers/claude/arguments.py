"""How Claude Code is started."""

import json

from bot.host.drivers.base import TOOL_SERVER, Json, Launch
from bot.host.drivers.claude.calls import as_glob
from bot.host.drivers.claude.options import Options
from bot.host.system.symlinks import real

_PROTOCOL = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--include-partial-messages", "--permission-prompt-tool", "stdio"),
    # It asks in every mode. The turn answers for the mode, and so can apply the deny rules.
    *("--permission-mode", "manual", "--system-prompt-snapshot", "off"),
)
_READING = "Read,Grep,Glob,AskUserQuestion"
_REMOVED = (
    # Work at another time, in another checkout or in another session would escape the turn.
    *("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "RemoteTrigger"),
    *("EnterWorktree", "ExitWorktree", "ListAgents", "SendMessage", "PushNotification"),
)
_VARIABLES = {
    # `@path`, in a prompt or in a skill, would put a file before the model with no tool call.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    # In this mode, as with `--bare`, it accepts a hook and never calls it.
    "CLAUDE_CODE_SIMPLE": "0",
    "CLAUDE_CODE_DISABLE_CRON": "1",
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",
}
_TOKEN = "CREWLINE_TOOLS"
MAX_SETTINGS = 100_000
"""Characters, since one argument of a program may have 128 KiB."""


def arguments(
    launch: Launch, options: Options, resume: str | None, *, is_fork: bool, is_hooked: bool
) -> list[str]:
    optional = {
        "resume": resume,
        "model": launch.agent.model,
        "effort": launch.agent.effort or options.effort,
        "append-system-prompt": launch.agent.instructions,
    }
    found = [
        *_PROTOCOL,
        *_confinement(launch, is_hooked=is_hooked),
        *(["--fork-session"] if is_fork else []),
    ]
    found.append(f"--disallowedTools={','.join(_REMOVED)}")
    found += (f"--{flag}={value}" for flag, value in optional.items() if value)
    found += for_skills(launch)
    if launch.tools:
        headers = {"Authorization": f"Bearer ${{{_TOKEN}}}"}
        entry = {"type": "http", "headers": headers, "alwaysLoad": True}
        servers = {name: entry | {"url": url} for name, url in launch.tools.servers.items()}
        found.append(f"--mcp-config={json.dumps({'mcpServers': servers})}")
        found.append(f"--allowedTools=mcp__{TOOL_SERVER}")
    return found


def for_skills(launch: Launch) -> list[str]:
    """The session's skills are a plugin's, which leaves its user's own skills as they are."""
    if not (skills := launch.site.skills):
        return []
    # Under `--restricted` its tools read only the folders that it is given.
    readable = [f"--add-dir={skills.folder}"] if launch.is_confined else []
    return [f"--plugin-dir={skills.root}", *readable]


def settings(launch: Launch, unreadable: list[str]) -> str:
    """The argument that closes the ways around our hook. It outranks the user's own settings."""
    # CLAUDE.md can import any file of the workspace.
    top = real(launch.site.folder)
    excluded = [as_glob(f"{top}/{path}") + end for path in unreadable for end in ("", "/**")]
    # No hook sees a skill's inline shell, which its `allowed-tools` would let run unasked.
    given: Json = {"env": _VARIABLES, "disableSkillShellExecution": True}
    given["useAutoModeDuringPlan"] = False  # A model would decide in place of the rules and people.
    if excluded:
        given["claudeMdExcludes"] = excluded if len(json.dumps(excluded)) < MAX_SETTINGS else ["**"]
    return f"--settings={json.dumps(given)}"


def environment(launch: Launch) -> dict[str, str]:
    return _VARIABLES | ({_TOKEN: launch.tools.token} if launch.tools else {})


def is_bound(launch: Launch) -> bool:
    """Whether something forbids calls that Claude Code would make without asking."""
    return bool(launch.deny) or launch.is_guest or launch.has_policy


def _confinement(launch: Launch, *, is_hooked: bool) -> tuple[str, ...]:
    """The arguments that leave out the user's settings, whose saved rules would bypass us."""
    if launch.is_aside:
        return "--tools=", "--strict-mcp-config", "--no-session-persistence"
    reading = f"{_READING},Skill" if launch.site.skills and is_hooked else _READING
    if launch.permissions == "read":
        shell = ",Bash" if is_hooked else ""  # Our hook must answer each command.
        return f"--tools={reading}{shell}", "--strict-mcp-config", "--restricted"
    if launch.is_guest:
        return f"--tools={reading},Bash,Edit,Write", "--strict-mcp-config", "--restricted"
    return ()
