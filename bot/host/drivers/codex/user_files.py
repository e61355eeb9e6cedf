"""Codex's files in its user's home, and what those name elsewhere. It all blocks."""

import io
import json
import tomllib
from collections.abc import Sequence
from pathlib import Path

from bot.host.drivers.base import Json, Launch, Place
from bot.host.drivers.codex import FOLDER
from bot.host.home.mentions import files_in_commands, named

CONFIG = "config.toml"
LOGIN = "auth.json"

_FILE_KEYS = "model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file"


def mentioned(launch: Launch) -> list[Path]:
    """The instructions, roles, hooks' scripts and local marketplaces that the settings name."""
    place = launch.locate(FOLDER)
    config, hooks = place.parsed(CONFIG, tomllib.loads), place.parsed("hooks.json", json.loads)
    roles = (role for role in config.get("agents", {}).values() if isinstance(role, dict))
    paths = [
        *map(config.get, _FILE_KEYS),
        *(role.get("config_file") for role in roles),
    ]
    commands = [hooks, config.get("hooks"), {"command": " ".join(config.get("notify", ()))}]
    return [
        *(named(path, place.source) for path in paths if path),
        *marketplaces(place, config),
        *files_in_commands(commands, {FOLDER.variable: str(place.source)}),
    ]


def marketplaces(place: Place, config: Json) -> list[Path]:
    local = (
        it for it in config.get("marketplaces", {}).values() if it.get("source_type") == "local"
    )
    return [named(market["source"], place.source) for market in local if market.get("source")]


def saved_variables(text: str) -> dict[str, str]:
    """The variables that Codex takes from the `.env` in its folder."""
    from dotenv import dotenv_values

    found = dotenv_values(stream=io.StringIO(text)).items()
    return {name: value for name, value in found if value and not name.startswith("CODEX_")}


def merged(lower: Json, upper: Json) -> Json:
    """Two layers of settings as one."""
    tables = (key for key in upper if isinstance(upper[key], dict))
    both = (key for key in tables if isinstance(lower.get(key), dict))
    return lower | upper | {key: merged(lower[key], upper[key]) for key in both}


def overrides(command: Sequence[str], keys: Sequence[str]) -> tuple[Json, list[str]]:
    """Split a command into what its `-c` options say of these keys, and the rest."""
    found: Json = {}
    rest: list[str] = []
    for word in command:
        key, _, value = word.partition("=")
        if rest[-1:] in (["-c"], ["--config"]) and key.split(".")[0].strip() in keys:
            rest.pop()
            try:
                found = merged(found, tomllib.loads(word))
            except tomllib.TOMLDecodeError:  # Codex then takes the value for a string.
                found = merged(found, tomllib.loads(f"{key}={json.dumps(value)}"))
        else:
            rest.append(word)
    return found, rest
