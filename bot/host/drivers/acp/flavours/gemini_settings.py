"""The rules that Gemini's user and the machine's administrator have configured. It all blocks."""

import json
import logging
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from bot.base import patterns
from bot.host.drivers.acp.sandboxed.documents import parse_jsonc
from bot.host.drivers.base import Json, Launch
from bot.host.permissions import shell

log = logging.getLogger(__name__)

SHELL = "run_shell_command"
SYSTEM = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)
MAX_SETTINGS = 1_000_000

# Gemini's tiers. A rule's priority, from 0 to 999, counts within its tier.
_EXTENSION, _USER, _ADMIN = 2, 4, 5
_TOOL_WITH_PREFIX = re.compile(r"([\w-]+)\((.*)\)")


class SettingsError(Exception):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class GeminiRules:
    rules: list[Json]
    """The first that matches a call decides."""
    checkers: list[Json]
    trusted_servers: list[str]
    """The MCP servers whose tools it runs without asking, unless a rule denies them."""
    has_more_folders: bool = False
    """Its settings or its arguments add folders to the workspace."""

    def denies(self, script: str) -> bool:
        """Whether the user's rules deny a script. Gemini skips them for one that it finds risky."""
        if not any(rule.get("decision") == "deny" for rule in self.rules):
            return False
        try:
            commands = shell.simple_commands(script)
        except shell.Uncheckable:
            return True
        for command in (script, *commands):
            rule = next((rule for rule in self.rules if _covers(rule, command)), {})
            if rule.get("decision") == "deny":
                return True
        return False


def configured(launch: Launch) -> GeminiRules:
    env, site = launch.agent.env, launch.site
    home = Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home())
    layers = list(_settings(launch, home))
    words = [word for argument in launch.agent.command for word in argument.split("=", 1)]

    def paths(key: str, flag: str) -> list[Path]:
        named = [path for layer in layers for path in layer.get(key) or ()]
        named += (p for word, given in pairwise(words) if word == flag for p in given.split(","))
        return [site.folder / re.sub("^~(?=/|$)", lambda _: str(home), path) for path in named]

    tiers = {
        _ADMIN: paths("adminPolicyPaths", "--admin-policy"),
        _USER: [*paths("policyPaths", "--policy"), home / ".gemini/policies"],
        _EXTENSION: sorted(home.glob(".gemini/extensions/*/policies")),
    }
    ranked, checkers = [], []
    for tier, places in tiers.items():
        for policy in policies(places).values():
            ranked += [(tier, rule) for rule in policy.get("rule", ())]
            checkers += policy.get("safety_checker", ())
    ranked += [(_USER, rule) for rule in _rules_of_settings(layers)]
    ranked.sort(key=lambda pair: (pair[0], pair[1].get("priority", 0)), reverse=True)
    servers = {name: s for layer in layers for name, s in (layer.get("mcpServers") or {}).items()}
    return GeminiRules(
        rules=[rule for _, rule in ranked],
        checkers=checkers,
        trusted_servers=[name for name, server in servers.items() if server.get("trust")],
        has_more_folders="--include-directories" in words
        or any((layer.get("context") or {}).get("includeDirectories") for layer in layers),
    )


def policies(places: Iterable[Path]) -> dict[Path, Json]:
    found = {}
    for place in places:
        for file in sorted(place.glob("*.toml")) if place.is_dir() else [place]:
            try:
                if file.is_file():
                    found[file] = tomllib.loads(file.read_text("utf-8-sig"))
            except (OSError, ValueError) as error:
                raise SettingsError(f"{file} cannot be read: {error}") from error
    return found


def listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def is_for_default_mode(rule: Json) -> bool:
    return "default" in (rule.get("modes") or ["default"]) and rule.get("interactive", True)


def _covers(rule: Json, command: str) -> bool:
    is_for_others = rule.keys() & {"mcpName", "subagent", "toolAnnotations"}
    is_for_shell = {"*", SHELL} & set(listed(rule.get("toolName", [])))
    if is_for_others or not (is_for_shell and is_for_default_mode(rule)):
        return False
    if prefixes := listed(rule.get("commandPrefix", [])):
        return any(re.match(rf"{re.escape(prefix)}(\s|$)", command) for prefix in prefixes)
    start = rule.get("commandRegex") and f'"command":"(?:{rule["commandRegex"]})'
    arguments = f'{{\0"command":{json.dumps(command, ensure_ascii=False)}\0}}'
    try:
        return bool(patterns.search(re.compile(start or rule.get("argsPattern", "")), arguments))
    except TimeoutError as error:
        log.warning("A rule of Gemini's could not be checked: %s", error)
        return rule.get("decision") == "deny"
    except re.error:
        return False


def _settings(launch: Launch, home: Path) -> Iterator[Json]:
    """Read Gemini's files of settings. A later one overrides an earlier one."""
    env, site = launch.agent.env, launch.site
    system = Path(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or SYSTEM / "settings.json")
    defaults = env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json"
    project = site.folder / ".gemini/settings.json"
    for file in (Path(defaults), home / ".gemini/settings.json", project, system):
        try:
            is_confined = file is project and site.sandbox
            data = site.read(str(file), limit=MAX_SETTINGS) if is_confined else file.read_bytes()
            yield parse_jsonc(data.decode("utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError) as error:
            raise SettingsError(f"{file} cannot be read: {error}") from error


def _rules_of_settings(layers: list[Json]) -> Iterator[Json]:
    """Turn Gemini's settings into rules, with the priorities that Gemini gives them."""

    def values(section: str, key: str) -> list[list[str]]:
        found = ((layer.get(section) or {}).get(key) for layer in layers)
        return [value for value in found if value is not None]

    for server in (name for names in values("mcp", "excluded") for name in names):
        yield {"toolName": "*", "mcpName": server, "decision": "deny", "priority": 900}
    for tool in (name for names in values("tools", "exclude") for name in names):
        yield {**_calls_of(tool), "decision": "deny", "priority": 400}
    for tools in values("tools", "allowed")[-1:]:
        yield from ({**_calls_of(tool), "decision": "allow", "priority": 300} for tool in tools)
        if any("commandPrefix" in _calls_of(tool) for tool in tools):
            yield {"toolName": SHELL, "decision": "deny", "priority": 290}
    for tools in values("tools", "core")[-1:]:
        yield from ({**_calls_of(tool), "decision": "allow", "priority": 250} for tool in tools)
        yield {"toolName": "*", "decision": "deny", "priority": 240}


def _calls_of(entry: str) -> Json:
    """Turn a tool's name, or an entry such as `run_shell_command(git)`, into a rule's keys."""
    found = _TOOL_WITH_PREFIX.fullmatch(entry)
    tool = found[1] if found else entry
    if tool not in (SHELL, "ShellTool"):
        return {"toolName": tool}
    return {"toolName": SHELL, **({"commandPrefix": found[2]} if found else {})}
