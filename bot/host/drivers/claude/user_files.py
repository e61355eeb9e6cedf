"""Claude Code's files in its user's home, and what those name elsewhere. It all blocks."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from bot.host.drivers.base import Json, Launch, Place, Site
from bot.host.drivers.claude import FOLDER
from bot.host.home.mentions import files_in_commands, named
from bot.host.home.places import locate
from bot.link.user_folders import UserFolder

SETTINGS = "settings.json"
LOGIN = ".credentials.json"
STATE = ".claude.json"
MAX_IMPORT_DEPTH = 5

# Without the variable, the state is beside the folder and not in it.
_STATE_FOLDER = UserFolder(path="", variable=FOLDER.variable)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?:^|\s)@((?:[^\s\\#]|\\ )+)")


def state_place(site: Site, env: Mapping[str, str]) -> Place:
    return locate(_STATE_FOLDER, site, env, "claude")


def mentioned(launch: Launch) -> list[Path]:
    """What the user's instructions import, their hooks' scripts, and their local marketplaces."""
    place = launch.locate(FOLDER)
    settings = place.parsed(SETTINGS, json.loads)
    instructions = [place.source / "CLAUDE.md", *place.source.glob("rules/**/*.md")]
    return [
        *(path for file in instructions for path in _imports(place, file, MAX_IMPORT_DEPTH, set())),
        *files_in_commands(settings.get("hooks"), {FOLDER.variable: str(place.source)}),
        *marketplaces(place),
    ]


def marketplaces(place: Place) -> list[Path]:
    known: Json = place.parsed("plugins/known_marketplaces.json", json.loads)
    return [Path(path) for market in known.values() if (path := market.get("installLocation"))]


def _imports(place: Place, file: Path, depth: int, seen: set[Path]) -> Iterator[Path]:
    text = _CODE.sub("", (depth and place.read(file, errors="replace")) or "")
    for found in _IMPORT.finditer(text):
        for folder in {file.parent, Path(os.path.realpath(file)).parent}:
            path = named(found[1].replace("\\ ", " "), folder)
            if path not in seen and os.path.isfile(path):  # noqa: PTH113 (never raises)
                seen.add(path)
                yield path
                yield from _imports(place, path, depth - 1, seen)
