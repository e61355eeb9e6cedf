"""The policy that makes Gemini ask us about every call that its user has not denied.

It has to outrank what the user allows, and so would outrank what the user denies. So it repeats
the user's rules in their order, with each "allow" turned into "ask".
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import tomli_w

from bot.host.drivers.acp.flavours import gemini_settings
from bot.host.drivers.acp.flavours.gemini_settings import SHELL, GeminiRules, SettingsError
from bot.host.drivers.base import TOOL_SERVER, Json, Launch
from bot.link.messages import Failed

OURS = f"mcp_{TOOL_SERVER}_"
SKILL = "activate_skill"
INTERNAL = (
    *("write_todos", "update_topic", "complete_task", "get_internal_docs"),
    *("list_background_processes", "read_background_output", "tracker_visualize"),
    *("tracker_create_task", "tracker_update_task", "tracker_get_task", "tracker_list_tasks"),
    "tracker_add_dependency",
)

_READING = ("read_file", "grep_search", "list_directory")
_HIGHEST, _LOWEST = 999, 401
"""Priorities. Below these come the tools that the user's settings allow."""
_PATTERNS = {"argsPattern", "commandPrefix", "commandRegex"}
# A command such as `cat` runs unasked, unless the rule that asks about it has a pattern.
_ASK = {"decision": "ask_user", "argsPattern": "."}
_ITS_OWN_PATTERN = re.compile(r"[^*?[]+|\*|mcp_\*|mcp_[^*?[_]+_\*")


def write(folder: Path, launch: Launch, ours: list[str], *, hides_search: bool) -> GeminiRules:
    """Write our policy, and return the user's. Blocks, and raises `SettingsError` or `Failed`.

    Each rule gets a file, because Gemini skips the whole of a file with one wrong rule in it.
    """
    _check_system_policies()
    theirs = gemini_settings.configured(launch)
    rules = _rules(launch, theirs, ours, hides_search=hides_search)
    for number, rule in enumerate(rules):
        ranked = {**rule, "priority": max(_HIGHEST - number, _LOWEST)}
        (folder / f"{number:05}.toml").write_text(tomli_w.dumps({"rule": [ranked]}), "utf-8")
    (folder / "checkers.toml").write_text(
        tomli_w.dumps({"safety_checker": theirs.checkers}), "utf-8"
    )
    return theirs


def _rules(
    launch: Launch, theirs: GeminiRules, ours: list[str], *, hides_search: bool
) -> Iterator[Json]:
    if launch.is_aside:
        yield {"toolName": "*", "decision": "deny"}
        return
    yield from _denied_tools(launch.deny, theirs.trusted_servers)
    # A subagent's requests for permission are not sent over ACP.
    yield {"toolName": "invoke_agent", "decision": "deny"}
    if hides_search:
        yield {"toolName": "grep_search", "decision": "deny"}
    # It hands a search's pattern to git or grep, which would take this for an option.
    yield {"toolName": "grep_search", "argsPattern": '"pattern":"-', "decision": "deny"}
    # Gemini first checks an MCP tool under another name for its server, which no wildcard
    # matches. Only a tool's whole name gets it past a rule that denies the rest.
    our_tools = [OURS + name for name in ours]
    reading = [*_READING, SKILL] if launch.site.skills else _READING
    usable = [*reading, *our_tools] if launch.permissions == "read" else None
    for rule in theirs.rules:
        yield from _tightened(rule, usable)
    yield {"toolName": our_tools if usable else [*our_tools, *INTERNAL], "decision": "allow"}
    yield {"toolName": usable or "*", **_ASK}
    yield {"toolName": "*", "decision": "deny"}


def _tightened(rule: Json, usable: list[str] | None) -> Iterator[Json]:
    if rule.get("decision") == "deny":
        yield rule
        return
    asking = {**rule, "decision": "ask_user"} if _PATTERNS & rule.keys() else rule | _ASK
    if usable is None:
        yield asking
    elif names := [name for name in usable if any(fnmatchcase(name, p) for p in _tools(rule))]:
        yield asking | {"toolName": names}


def _denied_tools(deny: tuple[str, ...], trusted_servers: list[str]) -> Iterator[Json]:
    """Gemini does not ask about a trusted server's tools, so it must know these rules itself."""
    for rule in (rule for rule in deny if rule.startswith("tool:")):
        pattern = rule.removeprefix("tool:").strip()
        start = re.split(r"[*?[]", pattern)[0]
        prefixes = (f"mcp_{server}_" for server in trusted_servers)
        if _ITS_OWN_PATTERN.fullmatch(pattern):
            yield {"toolName": pattern, "decision": "deny"}
        elif any(prefix.startswith(start) or start.startswith(prefix) for prefix in prefixes):
            cause = "Gemini does not ask about the tools of an MCP server that has `trust` set."
            raise Failed("rule_unenforceable", rule, cause)


def _check_system_policies() -> None:
    """Refuse to start if a system policy, which outranks ours, would hide a call from us."""
    for file, policy in gemini_settings.policies([gemini_settings.SYSTEM / "policies"]).items():
        for rule in policy.get("rule", ()):
            is_any_command = {"*", SHELL} & set(_tools(rule)) and not _PATTERNS & rule.keys()
            is_for_us = gemini_settings.is_for_default_mode(rule)
            decision = rule.get("decision")
            if is_for_us and (decision == "allow" or (decision == "ask_user" and is_any_command)):
                raise SettingsError(
                    f"The system policy {file} outranks Crewline's, and lets Gemini use "
                    f"{', '.join(_tools(rule))} without asking. "
                    "Remove that rule, or use another agent."
                )


def _tools(rule: Json) -> list[str]:
    return gemini_settings.listed(rule.get("toolName", []))
